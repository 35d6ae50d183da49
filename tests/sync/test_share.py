import os
import shutil
import subprocess
import sys

import pexpect
import pytest
from support.team import SLOT, TRACKED, all_objects, git

from dent8.agents.files.changes import seal_all
from dent8.memory.api import caller_of
from dent8.sync.layout import BRANCH, path_of, seq_of


def test_what_one_signs_the_others_serve_after_a_sync(team):
    team.bob.decides("runner", "pnpm")
    team.cai.signs("supersede", *SLOT, "postgres 17")
    assert "pnpm" not in team.ada.brief()

    synced = team.ada.json("sync")

    assert (synced["received"], synced["published"]) == (2, 0)
    assert synced["project_id"] == team.project
    assert "pnpm" in team.converges()
    assert "postgres 17" in team.bob.brief()
    assert [member("verify").code for member in team.members] == [0, 0, 0]


def test_notes_unsigned_proposals_and_stamps_never_leave_their_machine(team):
    note = team.bob.json("assert", "repo:shop", "runner", "pnpm")["fact_id"]
    team.bob("remember", "a private hunch")
    team.bob("supersede", *SLOT, "an agent's wish")
    team.bob.signs("remember", "signed, but low", "--authority", "low")
    weak = team.bob.signs("supersede", *SLOT, "too weak a word", "--authority", "medium")
    team.bob.decides("runner", "pnpm")  # its stamp names the note

    team.converges()

    assert weak["code"] == "insufficient-authority"
    pushed = all_objects(team.remote)
    assert b"pnpm" in pushed
    for private in ("hunch", "wish", "but low", note, "recorded_at"):
        assert private.encode() not in pushed
    assert "too weak" in git(team.remote, "show", "refs/dent8/proposals")
    assert "too weak" not in git(team.remote, "log", "--patch", BRANCH)


def test_a_tracked_files_seal_is_shared_and_a_personal_files_is_not(team):
    bob = team.bob
    (bob.path / "AGENTS.md").write_text("Everybody uses pnpm.\n")
    (bob.path / "CLAUDE.local.md").write_text("Call me Bobby.\n")
    bob.git("add", "AGENTS.md")

    with bob.memory() as memory:
        sealed = {change.name for change in seal_all(caller_of(memory))}

    assert sealed == {"AGENTS.md", "CLAUDE.local.md"}
    team.converges()
    assert b"AGENTS.md" in all_objects(team.remote)
    for private in (b"Bobby", b"CLAUDE.local", b"sealed.personal"):
        assert private not in all_objects(team.remote)


def test_the_first_sync_says_what_becomes_visible_and_waits_for_a_yes(unshared):
    asked = unshared.ada("sync")

    assert asked.code == 2
    assert "every decision" in asked.err
    assert "--yes" in asked.err
    unshared.ada.decides("runner", "pnpm")
    assert BRANCH not in git(unshared.remote, "branch")
    assert f"dent8 join {unshared.project}" in unshared.ada("sync", "--yes").out


@pytest.mark.parametrize(("typed", "published"), [("y", True), ("", False)])
def test_a_person_is_asked_at_the_terminal(unshared, typed, published):
    ada = unshared.ada
    terminal = pexpect.spawn("dent8 sync", cwd=ada.path, env=os.environ | ada.environment)
    terminal.expect("Publish")
    terminal.sendline(typed)
    if published:
        terminal.expect("recovery key, in case yours is lost")
        terminal.sendline("n")
    terminal.expect(pexpect.EOF)

    assert (BRANCH in git(unshared.remote, "branch")) == published


def test_a_first_sync_that_cannot_push_leaves_the_project_as_it_was(unshared):
    unshared.hook("pre-receive", "echo read-only >&2; exit 1")

    refused = unshared.ada.json("sync", "--yes")

    assert refused["code"] == "remote-unavailable"
    assert "read-only" in refused["message"]
    unshared.ada.decides("runner", "pnpm")


def test_another_projects_branch_is_never_overwritten(team):
    tip, dan = team.tip, team.clone("dan")
    dan.signs("init", "--new", "--agent", "none")

    assert dan.json("sync", "--yes")["code"] == "branch-damaged"
    assert team.tip == tip


def test_the_work_tree_the_index_and_head_are_left_alone(team):
    bob = team.bob
    (bob.path / "staged").write_text("one")
    bob.git("add", "staged")
    (bob.path / "staged").write_text("two")
    bob.git("tag", "-a", "-m", "mine", "mine")
    for setting in ("push.followTags", "fetch.prune", "fetch.pruneTags", "commit.gpgSign"):
        bob.git("config", setting, "true")
    (bob.path / ".git/hooks").mkdir()
    (hook := bob.path / ".git/hooks/pre-push").write_text("#!/bin/sh\ntouch ran; exit 1\n")
    hook.chmod(0o755)

    def state():
        files = [bob.path / ".git/index", bob.path / ".git/HEAD", *bob.path.glob("[!.]*")]
        refs = [row for row in bob.git("for-each-ref").splitlines() if TRACKED not in row]
        return [(path, path.read_bytes()) for path in files], refs

    before = state()
    team.ada.decides("runner", "pnpm")
    bob.decides("linter", "ruff")

    assert state() == before
    assert not (bob.path / ".git/FETCH_HEAD").exists()
    assert git(team.remote, "tag") == ""


def test_one_more_write_adds_one_file(team):
    team.bob.decides("runner", "pnpm")

    assert git(team.remote, "diff", "--name-status", f"{BRANCH}~", BRANCH) == f"A\t{path_of(4)}"
    assert [seq_of(path_of(seq)) for seq in (0, 99, 100, 10**7)] == [0, 99, 100, 10**7]
    assert seq_of("000/01/0000004.json") is None


def test_a_second_clone_on_one_machine_shares_the_memory_and_raises_no_alarm(team):
    bob, first = team.bob, team.bob.path
    git(bob.home, "clone", "--quiet", team.remote.as_uri(), "second")
    team.ada.decides("runner", "pnpm")
    bob.decides("linter", "ruff")

    bob.path = bob.home / "second"
    assert bob("init", "--project", team.project, "--agent", "none").code == 0
    assert "ruff" in bob.brief()
    bob.decides("tests", "pytest")
    bob.path = first
    bob.decides("types", "mypy")

    assert "pytest" in team.converges()
    assert bob.alarms() == []


def test_a_store_that_was_set_back_is_filled_from_the_branch(team):
    bob = team.bob
    shutil.copytree(bob.home / "data", bob.home / "backup")
    bob.decides("runner", "pnpm")
    shutil.rmtree(bob.home / "data")
    (bob.home / "backup").rename(bob.home / "data")
    assert bob.json("context")["code"] == "chain-broken"

    assert "The branch had them" in bob("sync").err
    assert "pnpm" in team.converges()


@pytest.mark.parametrize(("who", "way_back"), [("bob", "sync"), ("ada", "recover")])
def test_restoring_an_old_backup_forks_nothing(team, who, way_back):
    member, backup = getattr(team, who), team.folder / "backup.jsonl"
    member("backup", backup)
    member.decides("runner", "pnpm")
    assert "dent8 sync" in member("restore", backup).out
    assert "`dent8 sync`" in member("context").err

    member.signed(way_back)

    assert "pnpm" in member.brief() == team.converges()
    report = member.json("verify")
    assert report["ok"] and not report["advisories"]


def test_a_note_loads_none_of_git_and_a_project_that_does_not_sync_watches_no_ref(unshared):
    script = (
        "import sys, dent8; dent8.open().remember('x');"
        "print(*(m for m in sys.modules if m.startswith('dent8.sync')))"
    )

    def loaded():
        with unshared.ada.at_home():
            command = [sys.executable, "-c", script]
            return subprocess.check_output(command, cwd=unshared.ada.path, text=True).split()

    assert "dent8.sync.fetched" not in loaded()
    unshared.ada("sync", "--yes")
    assert "dent8.sync.fetched" in (modules := loaded())
    assert "dent8.sync.git" not in modules


def test_a_renamed_remote_is_named_as_the_cause(team):
    team.bob.git("remote", "rename", "origin", "upstream")

    assert "--remote NAME" in team.bob("sync").err
    assert team.bob("sync", "--remote", "upstream").code == 0


def test_doctor_passes_once_an_owner_has_repaired_the_branch(team):
    team.ada.git("push", "--quiet", "origin", "--delete", "dent8-memory")
    team.bob("sync")
    assert "[fail] sync" in team.bob("doctor").out

    team.ada.signed("sync", "--repair")
    team.bob("sync")

    assert "[ok]   sync" in team.bob("doctor", "--all").out
