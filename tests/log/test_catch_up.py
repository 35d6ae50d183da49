"""Indexes that are behind are built in steps, and never keep an agent from the team's decisions."""

import io
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing, contextmanager
from unittest import mock

import apsw
import pytest
from support.server import Hosted
from support.team import SLOT, Team

import dent8
from dent8.core.state import ROWS_VERSION, encode
from dent8.log import catch_up, replay
from dent8.log.indexes import REACH_ROW, indexed_size
from dent8.memory.api import caller_of
from dent8.store import sqlite
from dent8.store.protocol import log_size
from dent8.store.sqlite import SqliteStore

STEP = 10
NOTES = 35
DECISION = "Use pnpm, never npm"
KILLED_IN_THE_THIRD_STEP = f"""
import os, signal, sys
from dent8.cli.main import run
from dent8.log import catch_up, replay

catch_up.STEP, add = {STEP}, replay.Refold.add

def add_or_die(refold, stored, entry):
    if stored.position == {2 * STEP + 5}:
        os.kill(os.getpid(), signal.SIGKILL)
    return add(refold, stored, entry)

replay.Refold.add = add_or_die
run(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def short_steps_and_no_patience(monkeypatch):
    monkeypatch.setattr(catch_up, "STEP", STEP)
    monkeypatch.setattr("dent8.memory.brief.PATIENCE", 0)


def fill(repo):
    """Signed writes lie among the notes, so that each step needs the trusted state of its time."""
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.set_policy("brief.notes", "all")
        owner.remember(DECISION)
        agent = owner.signing_with(None)
        for number in range(NOTES):
            if number % 5:
                agent.assert_fact("repo:shop", f"note_{number}", f"seen {number}")
            else:
                owner.supersede("repo:shop", "release", f"v{number}")


def age_index(database):
    with closing(SqliteStore(str(database))) as store, store.writing() as writer:
        writer.apply({REACH_ROW: encode((ROWS_VERSION - 1, log_size(writer)))})


def drop_index(database):
    with closing(apsw.Connection(str(database))) as connection:
        connection.execute("DROP TABLE rows")


def indexed(database):
    with closing(SqliteStore(str(database))) as store, store.reading() as reader:
        return indexed_size(reader)


@pytest.fixture
def upgraded(repo):
    fill(repo)
    repo.whole_brief = repo("context").out
    age_index(repo.database)
    return repo


def start(repo):
    answer = repo("hook", "session-start", "--client", "codex", stdin="{}").json
    return answer["hookSpecificOutput"]["additionalContext"]


@contextmanager
def counting_folds():
    """How often each entry is indexed, and how many trusted writes are folded besides."""
    add, fold = replay.Refold.add, catch_up.fold_trusted
    with (
        mock.patch.object(replay.Refold, "add", autospec=True, side_effect=add) as added,
        mock.patch.object(catch_up, "fold_trusted", side_effect=fold) as folded,
    ):
        yield added, folded


def test_each_start_has_the_decisions_and_moves_the_rebuild_on(upgraded):
    for steps in (1, 2, 3):
        brief = start(upgraded)

        assert DECISION in brief and "being rebuilt" in brief
        assert indexed(upgraded.database) == steps * STEP

    assert start(upgraded) == upgraded.whole_brief
    assert upgraded.json("verify")["status"] == "ok"


def test_context_does_not_wait_for_the_rebuild_and_the_command_that_it_names_ends_it(upgraded):
    brief = upgraded("context")

    assert brief.code == 0 and DECISION in brief.out
    assert "`dent8 facts` finishes that" in brief.out
    assert upgraded("facts").code == 0
    assert upgraded("context").out == upgraded.whole_brief


def test_a_rebuild_folds_each_entry_once(upgraded):
    with counting_folds() as (added, folded):
        assert upgraded("facts").code == 0

    positions = [call.args[1].position for call in added.call_args_list]
    assert positions == list(range(indexed(upgraded.database)))
    assert len(positions) > 3 * STEP and folded.call_count == 0


def test_a_rebuild_that_is_killed_loses_one_step(upgraded):
    command = [sys.executable, "-c", KILLED_IN_THE_THIRD_STEP, "facts"]

    assert subprocess.run(command, cwd=upgraded.path).returncode == -signal.SIGKILL
    with counting_folds() as (added, _):
        assert upgraded("facts").code == 0

    assert added.call_args_list[0].args[1].position == 2 * STEP
    assert upgraded("context").out == upgraded.whole_brief
    assert upgraded.json("verify")["status"] == "ok"


def test_two_programs_take_turns_at_one_rebuild(upgraded):
    with dent8.open(cwd=upgraded.path) as one, dent8.open(cwd=upgraded.path) as other:
        briefs = [memory.context() for memory in (one, other, one, other)]

    assert [brief.incomplete is None for brief in briefs] == [False, False, False, True]
    assert upgraded.json("verify")["status"] == "ok"


def test_a_write_finishes_the_rebuild_first(upgraded):
    refused = upgraded.json("assert", "repo:shop", "note_34", "something else")

    assert refused["code"] == "uniqueness-violation"
    assert upgraded("remember", "The tests need Redis").code == 0
    assert upgraded.json("verify")["status"] == "ok"


def test_a_store_that_cannot_be_written_still_gives_the_decisions(upgraded):
    command = [sys.executable, "-m", "dent8", "hook", "session-start"]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    folder = upgraded.database.parent
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)

    ran = subprocess.run(command, cwd=upgraded.path, input="{}", capture_output=True, text=True)

    subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    answer = json.loads(ran.stdout)
    assert DECISION in answer["hookSpecificOutput"]["additionalContext"]
    assert "read-only" in answer["systemMessage"]
    assert indexed(upgraded.database) == 0


def test_so_does_one_whose_write_lock_another_process_holds(upgraded):
    with closing(SqliteStore(str(upgraded.database))) as store, store.writing():
        answer = upgraded.process("hook", "session-start").json

    assert DECISION in answer["hookSpecificOutput"]["additionalContext"]
    assert "locked" in answer["systemMessage"]


def test_a_repair_that_cannot_finish_keeps_the_indexes_that_work(repo):
    fill(repo)
    with closing(apsw.Connection(str(repo.database))) as connection:
        connection.execute("UPDATE entries SET hash = zeroblob(32) WHERE position = 25")

    assert repo("verify", "--repair").code == 1

    assert repo.json("explain", "repo:shop", "note_34")["value"]["text"] == "seen 34"


def test_a_store_that_keeps_no_index_is_indexed_whole_for_each_brief(repo, tmp_path, monkeypatch):
    fill(repo)
    whole_brief = repo("context").out
    assert repo("backup", tmp_path / "log.jsonl").code == 0
    monkeypatch.setenv("DENT8_STORE_URL", f"file:{tmp_path}/log.jsonl")

    assert start(repo) == whole_brief


def test_the_hook_reads_each_body_once(repo):
    fill(repo)
    start(repo)  # the first one after a signed write also makes the catalog
    body = sqlite._Transaction.body

    with mock.patch.object(sqlite._Transaction, "body", autospec=True, side_effect=body) as read:
        assert "seen 34" in start(repo)

    assert set(Counter(call.args[1:] for call in read.call_args_list).values()) == {1}


@pytest.mark.parametrize("spoil", [age_index, drop_index])
def test_a_pulled_retraction_is_honoured_with_no_index(tmp_path, spoil):
    team = Team(tmp_path).published()
    bob = team.joined("bob")
    for number in range(2 * STEP):
        bob("remember", f"Note {number}")
    team.ada.signs("retract", *SLOT)
    for number in range(STEP):  # enough to complete a subtree, whose other half is in the index
        team.ada.decides(f"rule_{number}", "pnpm")
    bob.git("pull", "--quiet")
    with bob.at_home():
        spoil(bob.database)

    brief = start(bob)

    assert "postgres" not in brief and brief.count("pnpm") == STEP
    assert "Notes and what waits for review are missing" in brief


@pytest.mark.parametrize("spoil", [age_index, drop_index])
def test_a_server_gives_the_decisions_with_no_index(server, tmp_path, monkeypatch, spoil):
    hosted = Hosted(server, tmp_path / "shop")
    hosted.repo.signed("remember", DECISION)
    hosted.use_http(monkeypatch, hosted.token())
    database = server.store(hosted.project)
    spoil(database)

    with hosted.open() as agent, caller_of(agent).log.trusted_snapshot() as trusted:
        assert trusted.head.seq == 2
    if spoil is age_index:
        assert indexed(database) == 0
    assert DECISION in start(hosted.repo)


def test_entries_that_hold_many_notes_make_a_step_no_longer(world, monkeypatch):
    lines = ({"subject": f"svc:{n}", "predicate": "port", "value": "80"} for n in range(128))
    world.agent.capture(io.BytesIO("\n".join(map(json.dumps, lines)).encode()))
    monkeypatch.setattr(catch_up, "_STEP_BYTES", 8000)

    with mock.patch.object(catch_up, "fold_range", wraps=catch_up.fold_range) as steps:
        caller_of(world.owner).log.rebuild_indexes()

    assert world.entries() < STEP and steps.call_count > 1 and world.owner.verify().ok
