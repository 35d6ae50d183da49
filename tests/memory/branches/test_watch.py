"""Review asks about a decision once its branch has been merged or deleted, and not before."""

import shutil
from pathlib import Path

import pytest
from support.team import git
from support.world import refusal

import dent8
from dent8 import home
from dent8.core.scope import Scope
from dent8.memory.branches import refs

RULE = "Only fixes go in"


def commit(repo, name):
    (repo.path / name).write_text(name)
    repo.git("add", name)
    repo.git("commit", "-qm", name)


@pytest.fixture
def shop(repo):
    commit(repo, "start")
    return repo


@pytest.fixture
def ada(shop):
    with dent8.open(shop.key, cwd=shop.path) as memory:
        yield memory


@pytest.fixture
def teammate(shop, tmp_path):
    """Another clone of the same remote, with no dent8."""
    git(tmp_path, "clone", "-q", "--bare", shop.path, "remote.git")
    shop.git("remote", "add", "origin", tmp_path / "remote.git")
    shop.git("fetch", "-q")
    shop.git("remote", "set-head", "origin", "main")
    git(tmp_path, "clone", "-q", "remote.git", "bob")
    return lambda *arguments: git(tmp_path / "bob", *arguments)


def work_on(repo, branch):
    repo.git("checkout", "-qb", branch)
    commit(repo, branch.replace("/", "-"))
    repo.git("checkout", "-q", "-")


def asked(memory):
    """Each ended branch that review names, and whether it was merged. The counts must agree."""
    items = memory.inbox(kind="branch").items
    assert memory.waiting().get("branch", 0) == len(items)
    assert memory.context().waiting.get("branch", 0) == len(items)
    return {branch.name: branch.merged for item in items for branch in item.ended}


@pytest.mark.parametrize("how", ["--ff-only", "--no-ff"])
@pytest.mark.parametrize("looked_meanwhile", [False, True])
def test_a_merged_branch_is_asked_about(shop, ada, how, looked_meanwhile):
    shop.git("checkout", "-qb", "cart")
    ada.remember(RULE, branch="cart")
    commit(shop, "cart.py")
    if looked_meanwhile:
        assert asked(ada) == {}

    shop.git("checkout", "-q", "main")
    shop.git("merge", "-q", how, "-m", "Merge", "cart")

    assert asked(ada) == {"cart": True}


def test_a_branch_that_is_rebased_and_then_merged_is_asked_about(shop, ada):
    work_on(shop, "cart")
    ada.remember(RULE, branch="cart")
    commit(shop, "meanwhile")

    shop.git("rebase", "-q", "main", "cart")
    shop.git("checkout", "-q", "main")
    shop.git("merge", "-q", "--ff-only", "cart")

    assert asked(ada) == {"cart": True}


def test_a_branch_that_takes_in_the_default_again_after_its_merge_is_asked_about(shop, ada):
    shop.git("branch", "cart")
    ada.remember(RULE, branch="cart")
    shop.git("checkout", "-q", "cart")
    commit(shop, "cart.py")
    shop.git("checkout", "-q", "main")
    shop.git("merge", "-q", "--no-ff", "-m", "Merge", "cart")
    shop.git("checkout", "-q", "cart")
    shop.git("merge", "-q", "main")

    assert asked(ada) == {"cart": True}


def test_a_squashed_branch_is_asked_about_once_it_is_deleted(shop, ada):
    work_on(shop, "cart")
    ada.remember(RULE, branch="cart")
    shop.git("merge", "-q", "--squash", "cart")
    shop.git("commit", "-qm", "Cart")
    assert asked(ada) == {}

    shop.git("branch", "-qD", "cart")

    assert asked(ada) == {"cart": False}


@pytest.mark.parametrize("how", ["remember", "scope", "approve", "import", "capture"])
def test_a_branch_that_was_never_checked_out_is_missed_however_it_was_named(shop, how):
    shop.git("branch", "cart")
    (shop.path / "rules.md").write_text(f"- {RULE}\n")
    line = f'{{"subject": "repo:shop", "predicate": "rule", "value": "{RULE}", "branch": "cart"}}'
    if how == "scope":
        shop.signed("remember", RULE)
        shop.signed("scope", shop.json("facts")["facts"][0]["fact_id"], "--branch", "cart")
    elif how == "approve":
        shop.signed("approve", shop.json("remember", RULE, "--branch", "cart")["fact_id"])
    elif how == "capture":
        shop.signed("capture", stdin=line)
    else:
        shop.signed(how, RULE if how == "remember" else "rules.md", "--branch", "cart")

    shop.git("branch", "-qd", "cart")

    listed = shop("review").out
    assert RULE in listed and '"cart" is gone' in listed and "dent8 leave ID" in listed
    assert "Will apply  everywhere" in listed
    assert shop("context").out.endswith("Waiting for review: 1 branch decision.\n")


def test_a_branch_with_no_commits_of_its_own_is_not_merged(shop, ada):
    work_on(shop, "earlier")
    shop.git("merge", "-q", "--no-ff", "-m", "Merge", "earlier")
    shop.git("branch", "fresh")
    shop.git("branch", "off-earlier", "earlier")
    ada.remember(RULE, branch="fresh")
    ada.remember("Keep it small", branch="off-earlier")
    assert asked(ada) == {}

    for catch_up in (("merge", "-q", "main"), ("rebase", "-q", "main")):
        commit(shop, catch_up[0])
        assert asked(ada) == {}
        shop.git("checkout", "-q", "fresh")
        shop.git(*catch_up)
        shop.git("checkout", "-q", "main")
        assert asked(ada) == {}


def test_a_fresh_branch_is_not_merged_with_the_one_that_it_was_made_from(shop, ada):
    work_on(shop, "cart")
    shop.git("branch", "checkout", "cart")
    ada.remember(RULE, branch="checkout")

    shop.git("merge", "-q", "cart")

    assert asked(ada) == {}


def test_work_that_was_thrown_away_is_no_merge(shop, ada):
    shop.git("checkout", "-qb", "cart")
    commit(shop, "cart.py")
    ada.remember(RULE, branch="cart")

    shop.git("reset", "-q", "--hard", "main")

    assert asked(ada) == {}


def test_a_branch_that_this_clone_never_had_is_not_gone(shop, ada):
    work_on(shop, "cart")
    ada.remember(RULE, branch="bobs-local-branch")
    ada.remember("Keep it small", branch=["cart", "release/*"])

    shop.git("branch", "-qD", "cart")

    assert asked(ada) == {}


def test_another_clone_on_this_machine_does_not_miss_this_ones_branch(shop, ada, tmp_path):
    work_on(shop, "cart")
    ada.remember(RULE, branch="cart")
    git(tmp_path, "clone", "-q", "--single-branch", shop.path, "second")
    second = type(shop)(tmp_path / "second", shop.key)
    assert second("init", "--project", shop.project, "--agent", "none").code == 0

    assert RULE in second("facts").out
    assert second.json("review")["count"] == 0
    assert asked(ada) == {}


@pytest.mark.parametrize("glob", ["main", "ma*", "*"])
def test_a_rule_for_the_default_branch_is_never_asked_about(shop, ada, teammate, glob):
    work_on(shop, "maybe")
    ada.remember(RULE, branch=glob)
    shop.git("merge", "-q", "maybe")
    shop.git("push", "-q", "origin", "main")
    assert asked(ada) == {}

    shop.git("branch", "-qd", "maybe")
    shop.git("checkout", "-q", "--detach")
    shop.git("branch", "-qD", "main")

    assert asked(ada) == {}


def test_the_default_branch_is_the_one_that_the_remote_names(shop, ada, teammate):
    shop.git("checkout", "-qb", "next")
    commit(shop, "next.py")
    shop.git("push", "-q", "origin", "next")
    shop.git("remote", "set-head", "origin", "next")
    work_on(shop, "cart")
    ada.remember(RULE, branch="cart")
    ada.remember("Keep it green", branch="next")
    ada.remember("Tag each commit", branch="main")

    shop.git("merge", "-q", "cart")

    assert asked(ada) == {"cart": True}


def test_a_live_match_keeps_it_quiet_whether_local_or_remote(shop, ada, teammate):
    for branch in ("release/1", "release/2"):
        work_on(shop, branch)
    shop.git("push", "-q", "origin", "release/2")
    ada.remember(RULE, branch="release/*")
    shop.git("merge", "-q", "release/1")
    assert asked(ada) == {}
    shop.git("branch", "-qD", "release/2")
    assert asked(ada) == {}

    teammate("push", "-q", "origin", ":release/2")
    shop.git("fetch", "-q", "--prune")

    assert asked(ada) == {"release/1": True, "release/2": False}


@pytest.mark.parametrize(("how", "looked_meanwhile"), [("--ff-only", True), ("--no-ff", False)])
def test_a_teammates_merge_is_noticed_from_a_fetch(shop, ada, teammate, how, looked_meanwhile):
    teammate("checkout", "-qb", "cart")
    teammate("push", "-q", "origin", "cart")
    shop.git("fetch", "-q")
    ada.remember(RULE, branch="cart")
    assert asked(ada) == {}
    teammate("commit", "-q", "--allow-empty", "-m", "Cart")
    teammate("push", "-q", "origin", "cart")
    if looked_meanwhile:
        shop.git("fetch", "-q")
        assert asked(ada) == {}

    teammate("checkout", "-q", "main")
    teammate("merge", "-q", how, "-m", "Merge", "cart")
    teammate("push", "-q", "origin", "main")
    shop.git("fetch", "-q")

    assert asked(ada) == {"cart": True}


def ended_rule(shop, ada, **where):
    work_on(shop, "release/1")
    rule = ada.remember(RULE, branch="release/*", **where).fact_id
    shop.git("merge", "-q", "release/1")
    return rule


def test_approving_drops_the_branches_and_keeps_the_paths_and_the_id(shop, ada):
    rule = ended_rule(shop, ada, path="api/**")

    answer = shop.signed("approve", rule).out

    assert answer.startswith(f'Kept "{RULE}" ({rule[:12]}), to apply in "api/**"')
    assert ada.explain(rule).scope == Scope(paths=("api/**",))
    assert [event.kind for event in ada.replay(rule).events] == ["fact.asserted", "fact.scoped"]
    assert asked(ada) == {} and ada.verify().ok


def test_rejecting_expires_it_and_takes_a_signature(shop, ada):
    rule = ended_rule(shop, ada)
    assert refusal(ada.signing_with(None).reject, rule).code == "unauthenticated-write"

    assert ada.reject(rule).decisions[0].action == "expired"

    assert ada.explain(rule).lifecycle == "Expired" and asked(ada) == {}


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_an_answer_is_refused_if_the_scope_has_changed_since_it_was_shown(shop, ada, answer):
    rule = ended_rule(shop, ada)
    shown = ada.inbox_item(rule).shown

    ada.scope(rule, branch="hotfix/*")

    assert "does not wait" in refusal(getattr(ada, answer), shown).message
    assert ada.explain(rule).scope.branches == ("hotfix/*",)


def test_a_standing_rule_that_is_left_waits_for_the_next_branch_to_end(shop, ada):
    rule = ended_rule(shop, ada)
    other = ada.remember("Bump the version", branch="release/*").fact_id

    left = shop("leave", rule)

    assert left.code == 0 and f'Left "{RULE}"' in left.out
    assert [item.id for item in ada.inbox(kind="branch").items] == [other]
    ada.approve(other, branch="release/*")
    shop.git("branch", "-qd", "release/1")
    ada.remember("Only small fixes go in", replaces=rule)
    assert asked(ada) == {}
    shop.git("branch", "release/1")
    assert asked(ada) == {}
    shop.git("branch", "-qd", "release/1")
    assert ada.inbox(kind="branch").count == 2


def test_only_a_decision_whose_branch_has_ended_can_be_left(shop, ada):
    note = ada.signing_with(None).remember("A hunch").fact_id

    assert "Approve or reject" in refusal(ada.leave, note).message
    assert ada.waiting() == {"note": 1}


def test_a_new_decision_is_not_about_a_branch_that_went_before_it(shop, ada):
    ada.reject(ended_rule(shop, ada))
    shop.git("branch", "-qd", "release/1")

    ada.remember("Bump the version", branch="release/*")

    assert asked(ada) == {}


def test_a_stale_decision_waits_once_as_stale(shop, ada):
    ended_rule(shop, ada, valid_to="2020-01-01")

    assert ada.waiting() == {"stale": 1}


def test_an_ended_branch_changes_nothing_in_the_first_section(shop, ada):
    ada.remember("Use pnpm")
    before = ada.context().trusted_text

    ended_rule(shop, ada)

    assert asked(ada) and ada.context().trusted_text == before


def test_a_start_runs_no_git_without_a_branch_decision_and_once_with_some(shop, ada, monkeypatch):
    ran, real = [], refs.run_git
    monkeypatch.setattr(refs, "run_git", lambda *a, **k: ran.append(a) or real(*a, **k))
    ada.remember("Use pnpm", path="start")
    ada.context()
    assert ran == []
    ended_rule(shop, ada)
    ada.context()
    ran.clear()

    assert ada.context().waiting == {"branch": 1}

    assert len(ran) == 1


def test_when_git_fails_no_branch_is_taken_for_gone(shop, ada, monkeypatch):
    work_on(shop, "cart")
    ada.remember(RULE, branch="cart")

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        assert ada.context().waiting == {} and not ada.context().incomplete

    assert asked(ada) == {}


@pytest.mark.parametrize("damage", [b"", b"\xff\xfe", b'{"branches": 3}', b"[" * 100_000, None])
def test_a_damaged_record_is_begun_again(shop, ada, damage):
    ended_rule(shop, ada)
    (record,) = Path(home.project_folder(shop.project)).glob("branches-" + "?" * 16)
    record.unlink()
    if damage is None:
        record.mkdir()
    else:
        record.write_bytes(damage)

    assert asked(ada) == {"release/1": True}
    if damage is None:
        assert "cannot be written" in refusal(ada.leave, ada.inbox().items[0].id).message
        shutil.rmtree(record)


def test_a_branch_whose_name_is_not_utf_8_is_followed_too(shop, ada):
    shop.git("branch", "fix/caf\udce9")
    ada.remember(RULE, branch="fix/*")
    assert asked(ada) == {}

    shop.git("branch", "-qd", "fix/caf\udce9")

    assert asked(ada) == {"fix/caf\\xe9": False}
