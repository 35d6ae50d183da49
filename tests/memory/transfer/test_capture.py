import json
import os
import subprocess
import sys
import threading
import time
from unittest import mock

import pytest
from support.shell import Repo
from support.world import refusal

import dent8
import dent8.memory.transfer.capture
from dent8.log.scanner import Scanner
from dent8.memory.api import caller_of

SLOT = {"subject": "repo:shop", "predicate": "database"}
shrinks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has file leases")


def lines(*records):
    return "".join(f"{r if isinstance(r, str) else json.dumps(r)}\n" for r in records)


def numbered(number):
    return {"subject": f"svc:{number}", "predicate": "port", "value": str(number)}


@pytest.fixture
def queue(home):
    return home / "queue.jsonl"


def capture(memory, queue, *records, **options):
    queue.write_text(lines(*records))
    return memory.capture(queue, **options)


def test_every_op_reaches_the_write_path(world, queue):
    other = {**SLOT, "predicate": "cache"}
    done = capture(
        world.agent,
        queue,
        {**SLOT, "value": "sqlite", "ttl": "7d", "source": "source:codex"},
        {**SLOT, "op": "supersede", "value": "postgres", "valid_from": world.now},
        {**SLOT, "op": "Reinforce"},
        {**SLOT, "op": "used_in_decision", "decision": "chose a driver"},
        {**SLOT, "op": "contradict", "value": "mysql"},
        {**other, "value": "redis", "valid_to": "2026-04-01"},
        {**other, "op": "expire"},
        {**SLOT, "op": "retract"},
    )

    assert (done.status, done.accepted, done.contested) == ("ok", 7, 1)
    assert world.agent.explain(done.results[0].fact_id).source == "source:codex"
    assert world.agent.facts().count == 0 and world.agent.verify().ok


@pytest.mark.parametrize(
    "bad",
    [
        "not json",
        {**SLOT, "value": "x", "colour": "red"},
        {**SLOT},
        {**SLOT, "op": "derive", "value": "x"},
        {**SLOT, "op": "retract", "value": "x"},
        {**SLOT, "op": "used_in_decision"},
        {**SLOT, "value": "x", "decision": "y"},
        {**SLOT, "value": "x", "authority": "root"},
        {**SLOT, "value": "x", "basis": ["repo:shop"]},
        {**SLOT, "subject": "shop", "value": "x"},
    ],
)
def test_a_bad_line_is_named_and_the_rest_go_on(world, queue, bad):
    done = capture(world.agent, queue, numbered(1), "", bad, numbered(2))

    assert [(r.line, r.status) for r in done.results] == [
        (1, "accepted"),
        (3, "invalid"),
        (4, "accepted"),
    ]
    assert done.results[1].message.startswith("Line 3") and world.agent.facts().count == 2


def test_a_lines_authority_source_and_path_are_only_claims(world, queue):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    change = {**SLOT, "op": "supersede", "value": "mongo"}

    done = capture(
        world.agent,
        queue,
        {**change, "authority": "high"},
        {**change, "source": "user:owner"},
        {**change, "write_path": "human_edit"},
        change,
    )

    unproved = ["unauthenticated-write"] * 2
    assert [r.code for r in done.results] == [*unproved, "forged-path", "insufficient-authority"]
    assert done.rejected == 4 and done.results[3].proposal
    assert world.believes("repo:shop", "database") == "postgres"


def test_under_a_key_a_line_can_lower_its_authority_and_never_raise_it(world, queue):
    claims = [{**numbered(n), "authority": a} for n, a in enumerate([None, "low", "canonical"])]

    done = capture(world.owner, queue, *claims)

    assert [fact.authority for fact in world.agent.facts().facts] == ["high", "low"]
    assert done.results[2].code == "authority-ceiling"


def test_a_basis_gives_a_line_its_custody(world, queue):
    parent = world.agent.assert_fact("repo:shop", "database", "postgres").fact_id

    done = capture(
        world.agent,
        queue,
        {**numbered(1), "basis": [parent]},
        {**numbered(2), "write_path": "cache_promotion"},
        {**numbered(3), "basis": ["f" * 64]},
    )

    child = world.agent.explain("svc:1", "port")
    assert (child.basis, child.write_path) == ((parent,), "reflection")
    assert [r.code for r in done.results] == [None, "orphan", "broken-chain"]


def test_the_command_keeps_the_originals_json_and_exit_codes(repo):
    repo.signed("assert", "repo:shop", "database", "postgres")
    refused = {**SLOT, "value": "mongo"}

    assert repo("capture", stdin=lines(numbered(1))).code == 0
    assert repo("capture", stdin=lines(numbered(1), refused)).code == 1
    assert repo("capture", "missing.jsonl", "--consume").code == 0
    assert repo("capture", "--consume").code == repo("capture", "q", "--keep-failed").code == 2
    ran = repo("capture", "-o", "json", stdin=lines(numbered(2), refused, "{"))

    counts = {"total": 3, "accepted": 1, "contested": 0, "rejected": 1, "invalid": 1}
    shape = {"status": "invalid", "tool": "capture", "consumed": False, "kept_failed": 0, **counts}
    assert ran.code == 2 and shape.items() <= ran.json.items()
    assert {"line", "status", "message"} <= ran.json["results"][0].keys()


def test_only_a_key_on_the_command_line_signs(repo, monkeypatch):
    monkeypatch.setenv("DENT8_KEY", repo.key)

    repo("capture", stdin=lines(numbered(1)))
    repo.signed("capture", stdin=lines(numbered(2)))

    assert repo.json("capture", "-a", "high")["code"] == "unauthenticated-write"
    labels = {fact["subject"]["key"]: fact["label"] for fact in repo.json("facts")["facts"]}
    assert labels == {"1": "note", "2": "trusted"}


@shrinks
@pytest.mark.parametrize(("keep_failed", "left"), [(False, ""), (True, "bad\nworse\n")])
def test_consume_empties_the_file_or_leaves_the_failed_lines(world, queue, keep_failed, left):
    held = {**numbered(2), "write_path": "human_edit"}

    done = capture(
        world.agent, queue, numbered(1), "bad", held, "worse", consume=True, keep_failed=keep_failed
    )

    assert (done.consumed, done.kept_failed) == (True, left.count("\n"))
    assert queue.read_text() == left


def test_a_writer_that_holds_the_file_open_loses_nothing(world, queue):
    first, second = lines(numbered(1)).encode(), lines(numbered(2)).encode()
    with open(queue, "ab", buffering=0) as writer:
        writer.write(first + second[:20])
        assert world.agent.capture(queue, consume=True).kept_failed == 1
        writer.write(second[20:] + lines(numbered(3)).encode())

    assert world.agent.capture(queue, consume=True).accepted == 2
    assert world.agent.facts().count == 3 and not queue.read_text().strip()


def test_lines_appended_during_many_consumes_are_each_stored_once(world, queue):
    script = (
        "import sys, time\n"
        "for line in sys.argv[2:]:\n"
        "    with open(sys.argv[1], 'a') as file: file.write(line)\n"
        "    time.sleep(0.0005)\n"
    )
    queued = [lines(numbered(number)) for number in range(400)]
    with subprocess.Popen([sys.executable, "-c", script, queue, *queued]) as writer:
        while writer.poll() is None:
            world.agent.capture(queue, consume=True)
    world.agent.capture(queue, consume=True)

    assert world.agent.facts().count == 400
    assert all(world.history(f"svc:{n}", "port") == ["fact.asserted"] for n in range(400))


@pytest.mark.parametrize("store", ["sqlite", "file", "postgres"])
def test_a_capture_that_is_killed_loses_no_line_and_doubles_none(home, queue, request, store):
    url = request.getfixturevalue("database") if store == "postgres" else f"{store}:{home}/store"
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--store", url).code == 0
    queue.write_text(lines(*map(numbered, range(1500))))
    with subprocess.Popen(["dent8", "capture", queue, "--consume"], cwd=repo.path) as process:
        while queue.read_bytes().startswith(b"{") and process.poll() is None:
            time.sleep(0.002)
        process.kill()

    assert 0 < repo.json("capture", queue, "--consume")["accepted"] < 1500
    assert repo.json("facts", "--limit", 2000)["count"] == 1500


@shrinks
def test_kept_lines_survive_a_death_while_the_file_shrinks(world, queue):
    with mock.patch.object(os, "ftruncate", side_effect=KeyboardInterrupt):
        queue.write_text(lines(numbered(1), "bad"))
        with pytest.raises(KeyboardInterrupt):
            world.agent.capture(queue, consume=True, keep_failed=True)

    assert set(queue.read_text().split()) == {"bad"}


def test_a_store_that_fails_takes_no_line_of_its_batch(world, queue):
    full = dent8.Refused(dent8.Code.COMMIT_FAILED, "The disk is full.")
    records = numbered(1), numbered(2), {**numbered(1), "op": "supersede", "value": "other"}

    with mock.patch.multiple(
        dent8.memory.transfer.capture, write_statement=mock.Mock(side_effect=full), _HOLD_SECONDS=60
    ):
        assert refusal(capture, world.agent, queue, *records, consume=True) is full

    assert queue.read_text() == lines(*records) and world.entries() == 1


def test_a_scanner_that_is_down_does_not_empty_the_queue(world, queue):
    caller_of(world.agent).log.scanner = Scanner.from_environment({"DENT8_CONTENT_CHECK": "false"})
    secret = {**SLOT, "value": "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1z2C"}

    done = capture(world.agent, queue, numbered(1), secret, consume=True)

    assert done.rejected == 2 and queue.read_text().strip() == lines(numbered(1)).strip()


def test_consume_never_empties_a_file_that_is_no_queue(world, queue, home):
    (rules := home / "AGENTS.md").write_text("# Rules\n\nUse pnpm.\n")
    queue.symlink_to(rules)
    os.mkfifo(home / "pipe")

    assert not world.agent.capture(rules, consume=True).consumed
    for path in (queue, home / "pipe", home):
        assert "regular file" in refusal(world.agent.capture, path, consume=True).message
    assert rules.read_text() == "# Rules\n\nUse pnpm.\n"


def test_another_writer_gets_in_between_batches(repo, queue):
    queue.write_text(lines(*map(numbered, range(3000))))
    with dent8.open(cwd=repo.path) as bulk, dent8.open(cwd=repo.path) as other:
        thread = threading.Thread(target=bulk.capture, args=[queue])
        thread.start()
        while thread.is_alive() and not other.facts(limit=1).count:
            time.sleep(0.005)
        written = other.remember("In between")
        thread.join()

        last = other.explain("svc:2999", "port")
        assert other.explain(written.fact_id).replay_position < last.replay_position
