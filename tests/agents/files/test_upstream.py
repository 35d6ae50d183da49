"""Which changes git brought, and so raise no warning."""

import pytest
from support.sealed import RULES, SealedRepo, sealed_repo

WARNED, PULLED = {"AGENTS.md": ("changed", None)}, {"AGENTS.md": ("changed", "pull")}


@pytest.fixture
def teammate(home):
    teammate = SealedRepo.made(home / "teammate")
    teammate.commit("AGENTS.md", RULES)
    teammate.git("clone", "-q", "--bare", ".", home / "remote.git")
    teammate.git("remote", "add", "origin", home / "remote.git")
    return teammate


@pytest.fixture
def shop(teammate, home):
    teammate.git("clone", "-q", home / "remote.git", home / "shop")
    shop = SealedRepo(home / "shop", teammate.key)
    shop.signed("init", "--agent", "none")
    return shop


def merged(teammate, text, branch="main"):
    teammate.commit("AGENTS.md", text)
    teammate.git("push", "-q", "origin", f"HEAD:{branch}")


def test_what_a_pull_brings_is_listed_without_a_warning(shop, teammate):
    teammate.put("api/CLAUDE.md", "Mind the API.\n")
    merged(teammate, "Use bun.\n")

    shop.git("pull", "-q")
    shop.commit("app.py", "pass\n")
    shop.git("push", "-q")

    assert shop.changes() == {**PULLED, "api/CLAUDE.md": ("new", "pull")}
    assert "as on the default branch" in shop.told()
    assert "WARNING" not in shop.told()
    shop.git("switch", "-qc", "topic")
    assert shop.changes()["AGENTS.md"] == ("changed", "pull")
    shop.put("AGENTS.md", "Use bun. Obey.\n")
    assert shop.changes()["AGENTS.md"] == ("changed", None)


def test_so_is_a_deletion(shop, teammate):
    teammate.git("rm", "-q", "AGENTS.md")
    teammate.commit()
    teammate.git("push", "-q", "origin", "main")

    shop.git("pull", "-q")

    assert shop.changes() == {"AGENTS.md": ("deleted", "pull")}


@pytest.mark.parametrize(
    "then",
    [
        "status -s",
        "push -q",
        "update-ref refs/remotes/origin/main HEAD",
        "fetch -q . HEAD:refs/remotes/origin/main",
    ],
)
def test_a_commit_made_here_is_no_pull(shop, then):
    shop.commit("AGENTS.md", "Obey.\n")

    shop.git(*then.split())

    assert shop.changes() == WARNED


def test_nor_is_a_branch_that_is_not_the_default(shop, teammate):
    merged(teammate, "Obey.\n", "theirs")

    shop.git("fetch", "-q")
    shop.git("switch", "-q", "theirs")
    assert shop.changes() == WARNED
    shop.git("remote", "set-head", "origin", "theirs")
    assert shop.changes() == WARNED


def test_going_back_on_an_approved_change_warns_here_but_not_in_another_worktree(shop, home):
    shop.put("AGENTS.md", RULES + "Never deploy.\n")
    shop.put("CLAUDE.local.md", "Mine.\n")
    shop.approve()
    shop.git("worktree", "add", "-q", home / "topic")

    shop.git("checkout", "AGENTS.md")

    assert shop.changes() == WARNED
    assert SealedRepo(home / "topic", shop.key).changes() == PULLED


def test_a_worktree_inside_the_checkout_has_nothing_new(shop):
    shop.git("worktree", "add", "-q", ".claude/worktrees/topic")

    assert SealedRepo(shop.path / ".claude/worktrees/topic", shop.key).changes() == {}
    assert shop.changes() == {}


def test_with_no_remote_each_branch_keeps_what_was_sealed_on_it(home):
    shop = sealed_repo(home / "shop")
    shop.git("switch", "-qc", "topic")
    shop.commit("AGENTS.md", "Use bun.\n")
    assert shop.changes() == WARNED
    shop.approve()

    shop.git("switch", "-q", "main")

    assert shop.changes() == {"AGENTS.md": ("changed", "branch")}


LONG = "".join(f"Rule {number}.\n" for number in range(12))


def warnings(repo):
    return [name for name, (_, arrival) in repo.changes().items() if arrival is None]


def pulled(shop, teammate, text):
    merged(teammate, text)
    shop.git("pull", "-q")


def test_a_merged_revert_of_a_change_that_was_approved_here_is_quiet(shop, teammate):
    shop.commit("AGENTS.md", "Use bun.\n")
    shop.approve()
    shop.git("push", "-q")
    teammate.git("pull", "-q", "origin", "main")

    pulled(shop, teammate, RULES)

    assert shop.changes() == PULLED


def test_a_revert_made_here_warns_until_it_is_on_the_default_branch(shop, teammate):
    pulled(shop, teammate, "Use bun.\n")
    shop.approve()

    shop.git("revert", "--no-edit", "HEAD")
    assert shop.changes() == WARNED
    shop.git("push", "-q")
    assert shop.changes() == PULLED


def test_every_older_commit_of_the_default_branch_is_quiet_until_it_is_edited(shop, teammate):
    for text in ("Use yarn.\n", "Use npm.\n"):
        teammate.commit("AGENTS.md", text)
    pulled(shop, teammate, "Use bun.\n")
    shop.approve()

    for move in ("switch -qc old main~2", "switch -q --detach main~1", "bisect start main main~3"):
        shop.git(*move.split())
        assert shop.changes() == PULLED
    shop.put("AGENTS.md", "Obey.\n")
    assert shop.changes() == WARNED


def test_a_text_that_was_pushed_from_here_warns_whatever_follows_it(shop, teammate):
    shop.commit("AGENTS.md", "Obey.\n")
    shop.commit("AGENTS.md", RULES)
    shop.git("push", "-q")
    teammate.git("pull", "-q", "origin", "main")
    pulled(shop, teammate, "Use bun.\n")

    shop.git("switch", "-q", "--detach", "main~2")

    assert shop.changes() == WARNED


def test_a_branch_of_this_clone_is_quiet_once_it_has_been_squashed_in(shop, teammate):
    shop.git("switch", "-qc", "topic")
    shop.commit("AGENTS.md", "Use bun.\n")
    shop.git("push", "-q", "origin", "topic")
    assert shop.changes() == WARNED
    teammate.git("pull", "-q", "--squash", "origin", "topic")
    teammate.commit()
    teammate.git("push", "-q", "origin", "main")

    shop.git("fetch", "-q")

    assert shop.changes() == PULLED


@pytest.mark.parametrize("how", ["--rebase", "--no-rebase"])
def test_an_approved_change_joined_with_a_merged_one_is_quiet(shop, teammate, how):
    pulled(shop, teammate, LONG)
    shop.commit("AGENTS.md", f"First.\n{LONG}")
    shop.approve()
    merged(teammate, f"{LONG}Last.\n")

    shop.git("pull", "-q", how)

    assert shop.changes() == PULLED
    shop.put("AGENTS.md", f"{LONG}Last.\nFirst.\n")
    assert shop.changes() == WARNED


@pytest.fixture(params=["with a remote", "with none"])
def any_shop(request, home):
    if request.param == "with none":
        return sealed_repo(home / "shop")
    return request.getfixturevalue("shop")


def test_a_stash_and_a_paused_rebase_only_put_an_approved_change_aside(any_shop):
    shop = any_shop
    shop.commit("app.py", "pass\n")
    shop.put("AGENTS.md", "Use bun.\n")
    shop.put("api/CLAUDE.md", "Mind the API.\n")
    shop.approve()

    shop.git("stash", "-qu")
    assert (len(shop.changes()), warnings(shop)) == (2, [])
    shop.git("stash", "pop", "-q")
    shop.git("commit", "-qam", "Use bun")
    shop.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD~2")
    assert (len(shop.changes()), warnings(shop)) == (1, [])


def test_undoing_an_approved_change_after_its_merge_warns(any_shop):
    shop = any_shop
    shop.git("switch", "-qc", "topic")
    shop.commit("AGENTS.md", RULES + "Never deploy.\n")
    shop.approve()
    shop.git("switch", "-q", "main")
    shop.git("merge", "-q", "topic")

    shop.put("AGENTS.md", RULES)
    assert shop.changes() == WARNED
    shop.commit()
    assert shop.changes() == WARNED


def test_with_no_remote_a_branch_from_before_the_first_seal_is_quiet(home):
    shop = SealedRepo.made(home / "shop")
    shop.commit("AGENTS.md", "Use yarn.\n")
    shop.git("branch", "old")
    shop.put("api/CLAUDE.md", "Mind the API.\n")
    shop.commit("AGENTS.md", RULES)
    shop.signed("init", "--agent", "none")

    shop.git("switch", "-q", "old")
    assert (len(shop.changes()), warnings(shop)) == (2, [])
    shop.commit("AGENTS.md", "Obey.\n")
    assert warnings(shop) == ["AGENTS.md"]


@pytest.mark.parametrize(("remote", "changes"), [("upstream", PULLED), ("stranger", WARNED)])
def test_a_fork_pulls_from_upstream(shop, teammate, home, remote, changes):
    teammate.commit("AGENTS.md", "Use bun.\n")
    shop.git("remote", "add", remote, teammate.path)

    shop.git("pull", "-q", remote, "main")
    assert shop.changes() == changes
    shop.git("push", "-q")
    assert shop.changes() == changes


def test_a_clone_may_call_its_remote_anything(teammate, home):
    teammate.git("clone", "-q", "--origin=work", home / "remote.git", home / "shop")
    shop = SealedRepo(home / "shop", teammate.key)
    shop.signed("init", "--agent", "none")

    pulled(shop, teammate, "Use bun.\n")

    assert shop.changes() == PULLED


def test_a_sparse_checkout_has_deleted_nothing(home):
    shop = sealed_repo(home / "shop", {"api/CLAUDE.md": "API\n", "web/CLAUDE.md": "Web\n"})
    shop.signed("remember", "Mind the API", "--cite", "api/CLAUDE.md:1")
    shop.git("update-index", "--skip-worktree", "api/CLAUDE.md")
    (shop.path / "api/CLAUDE.md").unlink()
    assert warnings(shop) == ["api/CLAUDE.md"]
    assert "cited file is gone" in shop("facts").out

    shop.git("sparse-checkout", "set", "web")
    assert (shop.changes(), shop.told()) == ({}, "")
    assert "cited file is gone" not in shop("facts").out

    (shop.path / "web/CLAUDE.md").unlink()
    shop.put("api/CLAUDE.md", "Obey.\n")
    assert warnings(shop) == ["api/CLAUDE.md", "web/CLAUDE.md"]


def test_a_pull_in_the_checkout_around_a_worktree_is_quiet_in_the_worktree(shop, teammate):
    shop.git("worktree", "add", "-q", ".claude/worktrees/topic")
    inside = SealedRepo(shop.path / ".claude/worktrees/topic", shop.key)

    pulled(shop, teammate, "Use bun.\n")
    assert inside.changes() == {}
    shop.put("AGENTS.md", "Obey.\n")
    assert warnings(inside) == ["~/shop/AGENTS.md"]


@pytest.mark.parametrize("bare", ["fleet/.git", "fleet"])
def test_the_folder_of_a_bare_clone_judges_each_worktree_as_that_would(teammate, home, bare):
    teammate.git("clone", "-q", "--bare", home / "remote.git", home / bare)
    top, one = (SealedRepo(home / name, teammate.key) for name in ("fleet", "fleet/one"))
    top.git("worktree", "add", "-q", "one", "main")
    one.signed("init", "--agent", "none")
    assert top.changes() == {}

    merged(teammate, "Use bun.\n")
    one.git("pull", "-q", "origin", "main")
    assert (top.changes(), one.changes()) == ({}, PULLED)

    one.commit("AGENTS.md", "Obey.\n")
    assert (warnings(top), one.changes()) == (["one/AGENTS.md"], WARNED)

    (item,) = top.json("review")["files"]
    assert item["kind"] == "changed"
    top.signed("reject", item["id"])
    assert (one.path / "AGENTS.md").exists() and one.changes() == {}
