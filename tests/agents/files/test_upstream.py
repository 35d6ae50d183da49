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
