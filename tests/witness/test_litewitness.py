"""Our client against an independent witness. Run it with `make test-litewitness`."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from signed_logs import SignedLog

from dent8.keys import create_key
from dent8.proof.checkpoint import check_quorum
from dent8.proof.note import Role, VerifierKey
from dent8.proof.sshkeys import fingerprint
from dent8.witness.client import WitnessClient

PROGRAMS = os.environ.get("PYTEST_LITEWITNESS")

pytestmark = pytest.mark.skipif(
    not PROGRAMS, reason="PYTEST_LITEWITNESS does not name the folder of litewitness and witnessctl"
)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def litewitness(log):
    """A client of a running litewitness that knows `log`, and that witness's key."""
    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)

        folder = Path(stack.enter_context(TemporaryDirectory()))  # a socket's path must be short
        agent, database = folder / "agent", folder / "witness.db"
        public_key = create_key(str(folder / "key"), None).public_key
        start("ssh-agent", "-D", "-a", agent)
        wait_until(agent.exists)
        environment = {**os.environ, "SSH_AUTH_SOCK": str(agent)}
        subprocess.run(["ssh-add", folder / "key"], env=environment, check=True)
        control, which = f"{PROGRAMS}/witnessctl", ("-db", database, "-origin", log.origin)
        subprocess.run([control, "add-log", *which], check=True)
        subprocess.run([control, "add-key", *which, "-key", str(log.key)], check=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        key = VerifierKey.of("litewitness.example", Role.WITNESS, public_key)
        start(
            *(f"{PROGRAMS}/litewitness", "-db", database, "-name", key.name, "-listen", address),
            *("-ssh-agent", agent, "-key", fingerprint(public_key)),
        )
        client = WitnessClient(address, [key], time_limit=20)
        wait_until(lambda: client.latest(log.origin, [log.key]).status != "unreachable")
        yield client, key


def test_litewitness_cosigns_our_log_and_refuses_our_fork(litewitness, log):
    client, key = litewitness

    for size, last_size in [(1, 0), (5, 1), (13, 0), (13, 13)]:
        outcome = log.submit(client, size, last_size)
        assert (outcome.status, outcome.size) == ("cosigned", size)
        assert check_quorum(outcome.note, [key], 1)

    assert log.forked(2).submit(client, 13).status == "tamper"
    assert log.forked(2).submit(client, 20).status == "tamper"
    assert log.submit(client, 9).status == "rollback"
    assert SignedLog("example.com/other").submit(client, 3).status == "unknown-log"
    assert SignedLog(seed=b"stranger").submit(client, 20).status == "unknown-key"
    assert log.submit(client, 20).status == "cosigned"
