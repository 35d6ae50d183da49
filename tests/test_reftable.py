"""A repository that keeps its refs in reftables, which git has made since 2.45."""

import os
import subprocess

import pytest
from support.hooked import Hooked, commit
from support.sealed import sealed_repo

from dent8.home import locate


@pytest.fixture
def shop(home, monkeypatch, reftable_git):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    shop = sealed_repo(home / "shop")
    assert ".invalid" in (shop.path / ".git/HEAD").read_text()
    return shop


def branch(path):
    return locate(str(path)).branch()


@pytest.mark.parametrize("ids", ["sha1", "sha256"])
def test_the_branch_is_the_one_that_git_names(home, reftable_git, ids):
    def git(*arguments, given=None):
        subprocess.run(["git", *arguments], cwd=home, input=given, text=True, check=True)

    git("init", "-q", "--ref-format=reftable", f"--object-format={ids}")
    assert branch(home) == "main"
    git("commit", "-q", "--allow-empty", "-m", "Work")
    for name in ("HEA_HEAD", "AUTO_MERGE", "BISECT_HEAD", "ORIG_HEAD"):
        git("update-ref", name, "main")
    git("update-ref", "--stdin", given="".join(f"create refs/tags/{n} main\n" for n in range(999)))
    for name in ("topic", "équipe/" + "long" * 50):
        git("switch", "-qc", name)
        git("tag", f"after-{len(name)}")
        assert branch(home) == name
        git("pack-refs", "--all")
        assert branch(home) == name
    git("worktree", "add", "-q", "other")
    git("switch", "-q", "--detach")
    assert (branch(home), branch(home / "other")) == (None, "other")


def test_a_damaged_table_names_no_branch_or_the_right_one(shop):
    shop.git("pack-refs", "--all")
    [table] = (shop.path / ".git/reftable").glob("*.ref")

    for length in range(120, -1, -1):
        os.truncate(table, length)
        assert branch(shop.path) in ("main", None)


def test_a_switch_of_branch_raises_no_warning(shop):
    shop.git("switch", "-qc", "topic")
    shop.commit("AGENTS.md", "Use bun.\n")
    shop.approve()

    shop.git("switch", "-q", "main")

    assert shop.changes() == {"AGENTS.md": ("changed", "branch")}


def test_a_note_stays_on_its_branch_until_that_is_squashed_in(shop):
    shop.git("switch", "-qc", "topic")
    commit(shop)
    note = Hooked(shop).note("The cache needs Redis")
    assert shop.json("explain", note)["provenance"]["branch"] == "topic"
    shop.git("switch", "-q", "main")
    assert "Redis" not in Hooked(shop).brief

    shop.git("merge", "-q", "--squash", "topic")
    shop.commit()
    shop.git("branch", "-qD", "topic")

    assert "Redis" in Hooked(shop).brief


def test_a_session_that_passed_through_a_strangers_commit_is_outside(shop):
    shop.git("switch", "-qc", "theirs")
    commit(shop, author="Eve <eve@elsewhere.example>")
    shop.git("switch", "-q", "main")
    session = Hooked(shop)
    assert session.origin() == "local"

    shop.git("switch", "-q", "theirs")
    shop.git("switch", "-q", "main")

    assert (session.origin(), Hooked(shop).origin()) == ("outside", "local")
