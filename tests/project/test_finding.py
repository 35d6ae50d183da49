"""Which project a folder belongs to."""

import json
import shutil

import pytest
from support.shell import Repo

import dent8

SLOT = ("repo:shop", "database")


@pytest.fixture
def decided(repo):
    repo.git("commit", "--allow-empty", "-qm", "Start")
    repo.signed("assert", *SLOT, "postgres")
    return repo


def test_two_worktrees_share_one_memory(decided, home):
    decided.git("worktree", "add", "-qb", "feature", home / "feature")
    (home / "feature" / "deep").mkdir()
    worktree = Repo(home / "feature" / "deep")

    note = worktree.json("remember", "Tests need Docker")
    assert "postgres" in worktree("context").out
    decided.git("worktree", "remove", "--force", home / "feature")

    assert decided.json("explain", note["fact_id"])["provenance"]["branch"] == "feature"


def test_a_moved_repository_keeps_its_memory(decided, home):
    assert "postgres" in Repo(shutil.move(decided.path, home / "moved"))("context").out


def test_a_clone_is_offered_the_project_and_never_adopts_it(decided, home):
    decided.git("clone", "-q", ".", home / "clone")
    clone = Repo(home / "clone", decided.key)

    assert clone.json("context")["code"] == "no-project"
    offer = clone.signed("init")
    assert (offer.code, f"--project {decided.project}" in offer.err) == (2, True)

    assert clone("init", "--project", decided.project).code == 0
    assert "postgres" in clone("context").out


def test_init_again_keeps_the_project(decided):
    project = decided.project

    assert decided.json("init")["project_id"] == project
    assert "postgres" in decided("context").out


def test_an_edit_of_the_git_config_cannot_swap_the_project(decided, home):
    other = Repo.made(home / "other")
    other.signed("init")
    other.signed("assert", *SLOT, "mongo")

    decided.git("config", "dent8.project", other.project)

    assert decided.json("context")["code"] == "chain-broken"


def test_another_projects_store_is_not_served(decided, home, monkeypatch):
    other = Repo.made(home / "other")
    other.signed("init")
    other.signed("assert", *SLOT, "mongo")

    monkeypatch.setenv("DENT8_STORE_URL", f"sqlite:{other.database}")

    assert decided.json("context")["code"] == "chain-broken"


def test_a_plain_folder_works_with_a_store_of_its_own(repo, home):
    (home / "plain" / "deep").mkdir(parents=True)
    Repo(home / "plain", repo.key).signed("init", "--store", 'sqlite:../the #1; "odd" place.db')

    with dent8.open(repo.key, cwd=home / "plain" / "deep") as memory:
        memory.assert_fact(*SLOT, {"name": "postgres"})
        assert memory.explain(*SLOT).value == {"name": "postgres"}
    assert (home / 'the #1; "odd" place.db').exists()


def test_a_store_url_survives_the_git_config(home):
    repo = Repo.made(home / "shop")
    repo.signed("init", "--store", f'sqlite:{home}/a #1; "odd\\" place.db')

    assert repo.signed("assert", *SLOT, "postgres").code == 0


def test_with_no_project_nothing_is_made(home):
    with pytest.raises(dent8.Refused) as refused:
        dent8.open()

    assert refused.value.code == "no-project"
    assert [path.name for path in home.iterdir()] == [".gitconfig"]


def test_a_submodule_is_a_folder_of_the_project_around_it(decided, home):
    library = Repo.made(home / "library")
    library.git("commit", "--allow-empty", "-qm", "Start")
    decided.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", library.path, "lib")
    call = {"tool_name": "Bash", "tool_input": {"command": "echo x >> ../AGENTS.md"}}
    inside = Repo(decided.path / "lib")

    assert "postgres" in inside("context").out
    payload = json.dumps({**call, "cwd": str(inside.path)})
    assert inside.process("hook", "guard", "--client", "codex", input=payload).code == 2
    assert Repo.made(decided.path / "unrelated").json("context")["code"] == "no-project"


def test_a_store_that_is_gone_or_closed_is_not_called_damaged(decided):
    with dent8.open(cwd=decided.path) as memory:
        pass
    with pytest.raises(dent8.Refused, match="has been closed"):
        memory.get(*SLOT)

    decided.database.unlink()

    assert "dent8 restore FILE" in decided("context").err


def test_a_connection_string_is_not_repeated_in_its_refusal(decided):
    ran = decided("init", "--store", "password=hunter2 host=db")

    assert ran.code == 2 and "hunter2" not in ran.err
