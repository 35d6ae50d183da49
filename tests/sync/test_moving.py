"""A team leaves the branch for a server."""

import shutil
import subprocess

import pytest
from support.server import Server
from support.shell import Repo

from dent8.core.errors import Refused


@pytest.fixture
def server(team):
    """It holds a backup of the team's project."""
    team.ada("backup", backup := team.folder / "backup.jsonl")
    with Server() as server:
        (folder := server.folder / "shop").mkdir()
        restore = ["env", "-i", f"HOME={server.folder}", shutil.which("dent8"), "restore", backup]
        subprocess.run(restore, cwd=folder, check=True, capture_output=True)
        yield server


def deletes_the_branch(member):
    member.git("push", "--quiet", "origin", "--delete", "dent8-memory")


def test_nobody_moves_while_teammates_can_still_sign_on_the_branch(team, server, monkeypatch):
    assert "would split your team" in team.ada("init", "--store", server.unix).err

    team.ada.decides("runner", "pnpm")
    assert "pnpm" in team.converges()
    monkeypatch.setenv("DENT8_STORE_URL", server.unix)
    assert "would split your team" in team.ada.signed("remember", "Use yarn").err


def test_the_team_follows_once_the_branch_is_gone(team, server):
    deletes_the_branch(team.ada)

    for member in (team.ada, team.bob):
        assert "no erasure reaches it" in member("init", "--store", server.unix).out
    team.bob.decides("runner", "pnpm")

    assert "pnpm" in team.ada.brief()
    assert team.cai.signs("assert", "repo:shop", "runner", "yarn")["code"] == "awaiting-review"


def test_a_checkout_that_was_left_behind_is_sent_after_the_project(team, server):
    team.ada.git("clone", "--quiet", team.remote, path := team.ada.home / "second")
    with team.ada.at_home():
        second = Repo(path, team.ada.key)
        assert second("join", team.project, "--agent", "none").code == 0
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)
        team.ada.decides("runner", "pnpm")

        for refused in (second("context"), second.signed("recover")):
            assert f"dent8 init --store {server.unix}" in refused.err
        assert second("init", "--store", server.unix).code == 0
        assert "pnpm" in second("context").out


def test_a_program_that_was_running_at_the_move_stops_using_the_old_store(team, server):
    with team.ada.memory() as memory:
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)

        for use in (memory.context, lambda: memory.remember("Use pnpm")):
            with pytest.raises(Refused, match=f"moved to {server.unix}"):
                use()

    team.ada.decides("runner", "yarn")


def test_a_checkout_that_was_left_behind_takes_no_write(team, server):
    team.ada.git("clone", "--quiet", team.remote, path := team.ada.home / "second")
    with team.ada.at_home():
        second = Repo(path, team.ada.key)
        assert second("join", team.project, "--agent", "none").code == 0
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)

        for refused in (second("remember", "a note"), second.signed("remember", "Use pnpm")):
            assert f"dent8 init --store {server.unix}" in refused.err

    team.ada.decides("runner", "yarn")
