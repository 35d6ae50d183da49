"""A folder that is no git checkout keeps its memory when it moves, and lends it to no other."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.shell import Repo

from dent8.home import _made_at
from dent8.keys import create_key

DECISION = "Invoices go out on Mondays"
MARKER = ".dent8-folder"


@pytest.fixture
def plain(home):
    create_key(str(home / "key"), None)
    folder = made(home / "client", home / "key")
    folder.id = folder.signed("init", "--agent", "none", "-o", "json").json["project_id"]
    folder.signed("remember", DECISION)
    return folder


@pytest.fixture
def released(plain):
    """As 0.1.0 left it: no marker, and a binding under the folder's path."""
    state = Path(os.environ["XDG_STATE_HOME"], "dent8")
    (plain.path / MARKER).unlink()
    shutil.rmtree(state / "marked")
    (state / "projects" / plain.id / "home").unlink()
    binding = state / "folders" / str(plain.path.resolve()).lstrip("/") / ".dent8-project"
    binding.parent.mkdir(parents=True)
    binding.write_text(f"{plain.id}\n")
    # A file system's clock moves in ticks, and what follows must be later than the binding.
    tick = state / "tick"
    while not tick.exists() or tick.stat().st_mtime <= binding.stat().st_mtime:
        tick.touch()
    return plain


def made(path, key=None):
    path.mkdir()
    return Repo(path, key)


def moved(folder, name="moved"):
    return Repo(folder.path.rename(folder.path.with_name(name)), folder.key)


def copied(folder, target):
    subprocess.run(["cp", "-a", folder.path, target], check=True)
    return Repo(target, folder.key)


def has_brief(folder):
    return DECISION in folder("context").out


def at_start(folder):
    return folder.process("hook", "session-start", "--client", "codex", input="{}").out


def guard(folder, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(folder.path)}
    return folder.process("hook", "guard", "--client", "codex", input=json.dumps(call)).code


def follow(folder, advice):
    assert folder(*re.search("`dent8 (init --project [0-9a-f]{64})`", advice)[1].split()).code == 0


def test_a_moved_folder_keeps_its_brief_and_its_guard(plain):
    there = moved(plain)

    assert guard(there, "echo x >> AGENTS.md") == 2
    assert DECISION in at_start(there)
    assert has_brief(made(moved(there, "again").path / "deep"))


def test_a_new_folder_at_the_old_path_gets_nothing(plain):
    there, newcomer = moved(plain), made(plain.path, plain.key)

    assert (newcomer.json("context")["code"], at_start(newcomer)) == ("no-project", "")
    assert newcomer.signed("init", "-o", "json").json["created"]
    assert (has_brief(newcomer), has_brief(there)) == (False, True)


def test_a_folder_that_is_deleted_and_made_again_starts_afresh(plain):
    shutil.rmtree(plain.path)
    newcomer = made(plain.path, plain.key)

    assert not has_brief(newcomer)
    assert newcomer.signed("init", "-o", "json").json["created"]


def test_two_folders_that_change_places_keep_their_own(plain, home):
    other = made(home / "other", plain.key)
    other.signed("init")

    aside = moved(plain)
    now_client, now_other = moved(other, "client"), moved(aside, "other")

    assert (has_brief(now_client), has_brief(now_other)) == (False, True)
    assert now_client("context").code == 0


@pytest.mark.parametrize("place", ["copy", "client"])
def test_a_copy_is_told_how_to_attach_and_takes_nothing_from_the_original(plain, home, place):
    original = moved(plain)
    copy = copied(original, home / place)

    assert copy.json("remember", "Planted")["code"] == "no-project"
    assert DECISION not in at_start(copy)
    follow(copy, at_start(copy))

    assert has_brief(copy) and has_brief(original)


def test_a_copy_can_start_a_memory_of_its_own(plain, home):
    copy = copied(plain, home / "copy")

    assert copy.signed("init", "--new").code == 0

    assert moved(copy)("context").code == 0
    assert (has_brief(Repo(home / "moved")), has_brief(plain)) == (False, True)


def test_an_archive_does_not_shadow_the_project_that_it_is_unpacked_in(plain, repo, home):
    repo.signed("remember", "Use pnpm")
    archive = shutil.make_archive(str(home / "sent"), "tar", plain.path)
    (repo.path / "vendor").mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", repo.path / "vendor"], check=True)

    brief = Repo(repo.path / "vendor")("context").out

    assert "pnpm" in brief and DECISION not in brief


def test_a_marker_in_a_clone_plants_nothing(plain, home):
    clone = Repo.made(home / "clone")
    shutil.copy2(plain.path / MARKER, clone.path)

    assert (clone.json("context")["code"], at_start(clone)) == ("no-project", "")


def test_a_copied_repository_cannot_bring_a_store_of_its_own(repo, home):
    copy = copied(repo, home / "copy")
    copy.git("config", "dent8.store", f"sqlite:{copy.path}/planted.db")
    shutil.copy(repo.database, copy.path / "planted.db")
    note = repo.json("remember", "Only in the true store")["fact_id"]

    assert [copy("explain", note).code for _ in range(2)] == [0, 0]


def test_a_change_of_permissions_and_then_a_move_lose_nothing(plain):
    subprocess.run(["chmod", "-R", "g+w", plain.path], check=True)

    assert has_brief(plain)
    assert has_brief(moved(plain))


def test_a_moved_folder_keeps_a_store_that_it_was_given_later(plain, home):
    there = moved(plain)
    there("backup", home / "backup")
    there("restore", home / "backup", "--store", f"sqlite:{home}/new.db")
    there.signed("remember", "Signed in the new store")

    assert "Signed in the new store" in moved(there, "client")("context").out


def test_git_init_keeps_the_project(plain):
    plain.git("init", "-q")
    assert has_brief(plain)

    plain.signed("init", "--new")

    assert moved(plain)("context").code == 0
    assert not has_brief(Repo(plain.path.with_name("moved")))


def test_an_agent_may_not_remove_the_marker_and_a_person_who_did_is_told(plain):
    assert guard(plain, f"rm {MARKER}") == 2

    (plain.path / MARKER).unlink()
    follow(plain, plain("context").err)

    assert has_brief(plain)


@pytest.mark.parametrize(
    "put",
    [
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(b"\xff\x00" * 100_000),
        lambda path: path.write_text("../" * 21 + "x"),
        lambda path: path.symlink_to("/dev/zero"),
        os.mkfifo,
        os.mkdir,
    ],
)
def test_a_marker_that_names_no_project_is_none(plain, home, put):
    other = made(home / "other", plain.key)
    put(other.path / MARKER)

    assert other.json("context")["code"] == "no-project"
    assert other.signed("init").code == other("context").code == 0


def test_a_folder_of_the_first_release_opens_and_can_then_move(released):
    assert guard(released, "echo x >> AGENTS.md") == 2
    assert has_brief(released)

    there, newcomer = moved(released), made(released.path)

    assert (has_brief(there), has_brief(newcomer)) == (True, False)


def test_a_folder_of_the_first_release_that_moved_unopened_is_told_the_command(released):
    if not _made_at(str(released.path)):
        pytest.skip("this file system keeps no time of birth")
    there = moved(released)
    advice = there("context").err
    newcomer = made(released.path)

    assert not has_brief(newcomer)
    follow(there, advice)
    assert has_brief(there)
