"""After `git pull`, every read sees what the pull brought, whether or not it may store it."""

import contextlib
import fcntl
import json
import os
import subprocess
import sys
from unittest import mock

import pytest
from support.shell import Repo
from support.team import SLOT, TRACKED, git

import dent8
from dent8 import home
from dent8.core.errors import Refused
from dent8.memory.api import caller_of
from dent8.sync.git import Git


def retracted_and_pulled(team, member):
    team.ada.signs("retract", *SLOT)
    member.git("pull", "--quiet")


def stored_entries(member):
    with member.memory(signed=False) as memory, caller_of(memory).log.unchecked() as reader:
        return reader.last().position + 1


@contextlib.contextmanager
def counting_git():
    with mock.patch.object(Git, "run", autospec=True, side_effect=Git.run) as run:
        yield run


@contextlib.contextmanager
def while_another_process_syncs(team, member):
    with member.at_home(), open(f"{home.sync_file(team.project)}.lock", "ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.mark.parametrize("read", [("context",), ("search", "postgres"), ("facts",)])
def test_a_command_serves_no_fact_that_a_pulled_write_retracts(team, read):
    assert "postgres" in team.bob(*read).out
    retracted_and_pulled(team, team.bob)

    with team.bob.offline():
        answer = team.bob(*read)

    assert answer.code == 0
    assert "postgres" not in answer.out.replace('"postgres".', "")


def test_a_handle_that_was_open_before_the_pull_sees_it(team):
    with team.bob.memory(signed=False) as memory:
        assert memory.get(*SLOT).value == "postgres"
        retracted_and_pulled(team, team.bob)

        assert memory.get(*SLOT) is None


def test_an_agents_note_is_judged_by_what_was_pulled(team):
    with team.bob.memory(signed=False) as memory:
        team.ada.decides("runner", "pnpm")
        team.bob.git("pull", "--quiet")

        with pytest.raises(Refused) as refused:
            memory.assert_fact("repo:shop", "runner", "yarn")

    assert refused.value.code == "insufficient-authority"


def test_a_running_mcp_server_sees_the_pull(team):
    server = subprocess.Popen(
        ["dent8", "mcp", "serve", "--read-only"],
        cwd=team.bob.path,
        env=os.environ | team.bob.environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    def search(number):
        asked = {"name": "search", "arguments": {"query": "database"}}
        send(id=number, method="tools/call", params=asked)
        return json.loads(server.stdout.readline())["result"]["content"][0]["text"]

    with server:
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        send(id=1, method="initialize", params=hello)
        server.stdout.readline()
        send(method="notifications/initialized")
        assert "postgres" in search(2)
        retracted_and_pulled(team, team.bob)

        assert "postgres" not in search(3)


def test_identity_use_knows_a_grant_that_was_pulled(team):
    dan = team.joined("dan")
    team.ada.enrols(dan)
    dan.git("pull", "--quiet")

    assert dan.json("identity", "use", dan.key)["source"] == "user:dan"


def test_a_ref_that_git_has_packed_since_is_still_seen(team):
    with team.bob.memory(signed=False) as memory:
        team.bob.git("pack-refs", "--all")
        assert memory.get(*SLOT)
        retracted_and_pulled(team, team.bob)
        team.bob.git("pack-refs", "--all")

        assert not (team.bob.path / ".git/refs/remotes" / TRACKED).exists()
        assert memory.get(*SLOT) is None


def test_a_worktree_sees_a_pull_made_in_the_main_checkout(team):
    team.bob.git("worktree", "add", "--quiet", "-b", "side", side := team.bob.home / "side")
    with team.bob.at_home(), dent8.open(cwd=side) as memory:
        assert memory.get(*SLOT)
        retracted_and_pulled(team, team.bob)

        assert memory.get(*SLOT) is None


def test_a_clone_that_keeps_its_refs_in_a_reftable_sees_the_pull(reftable_git, team):
    dan = team.clone("dan", "--ref-format=reftable")
    assert dan("join", team.project, "--agent", "none").code == 0

    with dan.memory(signed=False) as memory:
        assert memory.get(*SLOT)
        retracted_and_pulled(team, dan)
        assert memory.get(*SLOT) is None
    with counting_git() as run:
        dan.brief()

    assert run.call_count == 0


@pytest.mark.parametrize("packed", [False, True])
def test_when_nothing_came_a_read_runs_no_git_and_opens_no_ref(team, packed):
    retracted_and_pulled(team, team.bob)
    team.bob.brief()
    if packed:
        team.bob.git("pack-refs", "--all")

    with counting_git() as run, team.bob.memory(signed=False) as memory:
        memory.get(*SLOT)
        with mock.patch("builtins.open", side_effect=open) as opened:
            memory.get(*SLOT)

    assert (run.call_count, opened.call_count) == (0, 0)


def test_a_second_clone_with_an_old_fetch_is_looked_at_once(team):
    git(team.bob.home, "clone", "--quiet", team.remote.as_uri(), "second")
    with team.bob.at_home():
        second = Repo(team.bob.home / "second", team.bob.key)
        assert second("init", "--project", team.project, "--agent", "none").code == 0
        team.bob.decides("runner", "pnpm")
        assert "pnpm" in second("context").out

        with counting_git() as run:
            assert "pnpm" in second("context").out

    assert (run.call_count, team.bob.alarms()) == (0, [])


def test_a_read_waits_for_no_sync_and_answers_as_it_will_afterwards(team):
    team.bob("assert", "repo:shop", "runner", "yarn")
    team.ada.decides("runner", "pnpm")
    team.ada.signs("erase", team.ada.decides("password_hint", "a pet"), "--yes")
    retracted_and_pulled(team, team.bob)
    before = stored_entries(team.bob)

    def answers(memory):
        found = memory.search("pnpm yarn postgres pet").facts
        return memory.context().text, [fact.value for fact in found], memory.waiting()

    with team.bob.memory(signed=False) as memory:
        with while_another_process_syncs(team, team.bob):
            meanwhile = answers(memory)
            assert stored_entries(team.bob) == before

        assert answers(memory) == meanwhile
    assert meanwhile[1] == ["pnpm"]
    assert stored_entries(team.bob) == before + 4


def test_a_backup_holds_only_what_is_stored(team):
    retracted_and_pulled(team, team.bob)

    with while_another_process_syncs(team, team.bob), team.bob.memory() as memory:
        assert memory.backup(team.folder / "backup.jsonl").entries == stored_entries(team.bob)


def sandboxed(member, *arguments):
    """Runs dent8 with no right to write any of the member's files."""
    command = [sys.executable, "-m", "dent8", *arguments]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    subprocess.run(["chmod", "-R", "a-w", member.home], check=True)
    try:
        environment = os.environ | member.environment
        return subprocess.run(
            command, cwd=member.path, env=environment, capture_output=True, text=True
        )
    finally:
        subprocess.run(["chmod", "-R", "u+w", member.home], check=True)


def test_a_reader_that_may_write_nothing_is_served_what_was_pulled(team):
    team.ada.decides("runner", "pnpm")
    retracted_and_pulled(team, team.bob)
    before = stored_entries(team.bob)

    brief = sandboxed(team.bob, "context")
    found = sandboxed(team.bob, "search", "runner database")

    for answer in (brief, found):
        assert "pnpm" in answer.stdout, answer.stderr
        assert "postgres" not in answer.stdout
    assert stored_entries(team.bob) == before


def test_a_reader_that_may_not_write_believes_no_forged_write(team):
    with team.by_hand() as folder:
        newest = max(folder.glob("000/00/*"))
        (newest.parent / "0000004.json").write_bytes(newest.read_bytes())
    brief = team.ada.brief()
    team.bob.git("pull", "--quiet")

    with while_another_process_syncs(team, team.bob):
        assert team.bob.brief() == brief


def test_a_pull_that_cannot_be_read_stops_reads_and_says_why(team, monkeypatch):
    retracted_and_pulled(team, team.bob)
    monkeypatch.setenv("PATH", "")

    answer = team.bob("context")

    assert (answer.code, answer.out) == (1, "")
    assert "git cannot be run" in answer.err
