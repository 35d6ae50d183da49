"""The witness as a process of its own, with its own folder."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from signed_logs import SignedLog, serving
from trees import vectors

from dent8.core.errors import Refused
from dent8.proof.checkpoint import Checkpoint, check_quorum, verify_checkpoint
from dent8.proof.note import Role, VerifierKey, parse_signatures
from dent8.witness.client import WitnessClient
from dent8.witness.protocol import Request
from dent8.witness.server import serve
from dent8.witness.state import WitnessState
from dent8.witness.verdict import compare


class Running:
    def __init__(self, folder, url, witness):
        self.folder, self.url, self.witness = folder, url, witness
        self.client = WitnessClient(url, witness.keys(), time_limit=30)

    def new_log(self):
        log = SignedLog(f"example.com/log/{len(self.witness.logs())}")
        self.witness.add_log(log.origin, log.key)
        return log


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("witness")
    with (
        WitnessState(folder, "witness.example") as witness,
        serving(folder, patience=1) as (url, _),
    ):
        yield Running(folder, url, witness)


def post(url, body):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=30)) as connection:
        connection.request("POST", "/add-checkpoint", body)
        response = connection.getresponse()
        return response.status, response.read(), response.getheader("content-type")


def test_the_published_session_gets_the_published_answers(running, shared_data):
    session = vectors(shared_data, "witness-session")
    key = VerifierKey.parse(session["log_vkey"], Role.LOG)
    running.witness.add_log(key.name, key)
    assert len(session["steps"]) == 9

    for step in session["steps"]:
        status, body, kind = post(running.url, step["request"].encode())

        assert status == step["status"], step
        if status == 409:
            assert (body.decode(), kind) == (step["body"], "text/x.tlog.size")
        if status == 200:
            note = Request.parse(step["request"].encode()).note.adding(parse_signatures(body))
            assert check_quorum(note, running.witness.keys(), 1)


def test_a_log_added_while_it_runs_is_cosigned_as_it_grows(running):
    log = SignedLog("example.com/late")
    assert log.submit(running.client, 3).status == "unknown-log"
    running.witness.add_log(log.origin, log.key)
    assert running.client.latest(log.origin, [log.key]).status == "unknown-log"

    for size, last_size in [(0, 0), (3, 0), (8, 3), (8, 8), (21, 0), (22, 9), (40, 99)]:
        outcome = log.submit(running.client, size, last_size)

        assert (outcome.status, outcome.size) == ("cosigned", size)
        assert verify_checkpoint(outcome.note, log.origin, [log.key]).size == size
        assert check_quorum(outcome.note, running.witness.keys(), 1)
    assert running.client.latest(log.origin, [log.key]) == outcome


def test_a_rewritten_log_is_tamper_and_a_truncated_one_rollback(running):
    log = running.new_log()
    log.submit(running.client, 9)
    fork = log.forked(2)

    assert fork.submit(running.client, 9).status == "tamper"
    assert fork.submit(running.client, 15).status == "tamper"
    rollback = log.submit(running.client, 6, last_size=9)
    assert (rollback.status, rollback.size) == ("rollback", 9)

    head = Checkpoint.parse(running.client.latest(log.origin, [log.key]).note.text)
    assert compare(head, 15, fork.tree.root) == "tamper"
    assert compare(head, 6, log.tree.root) == "rollback"
    assert compare(head, 15, log.tree.root) == "ok"
    kept = [found.conflict for found in running.witness.evidence() if found.origin == log.origin]
    assert kept == ["fork", "failed-proof", "rollback"]


def test_being_overtaken_by_another_writer_is_no_rollback(running):
    log = running.new_log()
    log.submit(running.client, 6)
    heads = iter([log.note(5), log.note(6)])

    outcome = running.client.submit(lambda: next(heads), log.tree.consistency)

    assert (outcome.status, outcome.size) == ("cosigned", 6)


def test_a_wrong_key_on_either_side_is_named(running):
    log = running.new_log()
    stranger = SignedLog(log.origin, seed=b"stranger")
    misled = WitnessClient(running.url, [VerifierKey("w", Role.WITNESS, log.key.point)], 30)

    assert stranger.submit(running.client, 3).status == "unknown-key"
    assert log.submit(misled, 3).status == "bad-reply"
    assert misled.latest(log.origin, [log.key]).status == "bad-reply"
    assert running.client.latest(log.origin, [stranger.key]).status == "bad-reply"


def test_of_eight_requests_at_once_to_two_servers_on_one_folder_one_is_cosigned(running):
    start = threading.Barrier(8)

    def race(url, body):
        start.wait()
        return post(url, body)[0]

    with serving(running.folder) as (second, _), ThreadPoolExecutor(8) as pool:
        for _ in range(5):
            log = running.new_log()
            bodies = [log.request(0, size) for size in range(1, 9)]

            statuses = list(pool.map(race, [running.url, second] * 4, bodies))

            assert sorted(statuses) == [200] + [409] * 7
            assert running.client.latest(log.origin, [log.key]).size == statuses.index(200) + 1


def test_bad_requests_are_refused_by_name_and_change_nothing(running):
    log = running.new_log()
    good = log.request(0, 3)
    before = running.witness.logs(), running.witness.evidence()
    start = b"POST /add-checkpoint HTTP/1.1\r\nhost: witness\r\n"
    raw = [
        (b"", b"408", b"too-slow"),
        (start, b"408", b"too-slow"),
        (start + b"content-length: 9999\r\n\r\n" + good, b"408", b"too-slow"),
        (start + b"content-length: 9999999999\r\n\r\n", b"413", b"too-large"),
        (start + b"transfer-encoding: chunked\r\n\r\n10001\r\n" + bytes(0x10001), b"413", b"large"),
    ]
    malformed = [
        b"",
        b"\xff\xfe",
        good[:-1],
        good.replace(b"old 0", b"old 00"),
        good.replace(b"old 0", b"old 4"),
        good.replace(b"\n", b"\r\n"),
        good.replace(b"\n3\n", b"\nthree\n"),
        bytes(Request(0, (bytes(32),) * 64, log.note(3))),
    ]

    with ExitStack() as stack:
        address = ("127.0.0.1", urlsplit(running.url).port)
        sockets = [stack.enter_context(socket.create_connection(address, 30)) for _ in raw]
        for connection, (data, _, _) in zip(sockets, raw, strict=True):
            connection.sendall(data)
        for connection, (_, status, name) in zip(sockets, raw, strict=True):
            reply = stack.enter_context(connection.makefile("rb")).read()
            assert reply.split()[1] == status and name in reply
    for body in malformed:
        status, reply, _ = post(running.url, body)
        assert (status, reply.split(b":")[0]) == (400, b"malformed"), body

    assert (running.witness.logs(), running.witness.evidence()) == before
    assert post(running.url, good)[0] == 200


def test_a_kill_loses_nothing_that_was_cosigned(witness, log, tmp_path):
    keys = witness.keys()
    witness.close()  # so that each start has to recover the write-ahead log by itself
    acknowledged = 0

    for delay in (0.0, 0.013, 0.047):
        with serving(tmp_path / "witness") as (url, process):
            client = WitnessClient(url, keys, time_limit=30)
            if acknowledged:
                assert client.latest(log.origin, [log.key]).size >= acknowledged
                assert log.forked(0).submit(client, 200).status == "tamper"
            acknowledged += 2  # the request that the kill cut off may have been stored
            assert log.submit(client, acknowledged).status == "cosigned"
            threading.Timer(delay, process.kill).start()
            while (outcome := log.submit(client, min(acknowledged + 1, 190), acknowledged)).note:
                acknowledged = outcome.size
            assert outcome.status == "unreachable"

    with WitnessState(tmp_path / "witness") as restarted:
        assert restarted.logs()[0].head.size >= acknowledged
        assert restarted.keys() == keys


def test_a_port_in_use_is_refused_by_name(running):
    with pytest.raises(Refused, match="cannot listen"):
        serve(running.witness, print, port=urlsplit(running.url).port)
