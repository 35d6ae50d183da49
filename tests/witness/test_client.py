"""The client against witnesses that misbehave. `test_server` has one that does not."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from signed_logs import SignedLog, signer

from dent8.core.errors import Refused
from dent8.proof.checkpoint import cosign
from dent8.proof.note import Role, VerifierKey
from dent8.witness.client import WitnessClient
from dent8.witness.transport import witness_url

LOG = SignedLog()
KEY = VerifierKey.of("w", Role.WITNESS, signer(b"w").public_key)


def cosignature(size):
    return bytes(cosign(LOG.note(size), "w", signer(b"w"), 1234))


def reply(status, body=b"", headers=b""):
    return lambda out: out.write(b"HTTP/1.0 %d -\r\n%s\r\n%s" % (status, headers, body))


@contextmanager
def scripted(answer, time_limit=30):
    """Yields a client of a server that always answers so, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.path)
            self.rfile.read(int(self.headers.get("content-length", 0)))
            with suppress(OSError):
                answer(self.wfile)

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield WitnessClient(f"127.0.0.1:{server.server_port}/w/", [KEY], time_limit), asked
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (reply(200, cosignature(5)), "cosigned"),
        (reply(200, cosignature(4)), "bad-reply"),
        (reply(200), "bad-reply"),
        (reply(200, b"<html>Sign in</html>"), "bad-reply"),
        (reply(200, cosignature(5)[:9], b"content-length: 99\r\n"), "unreachable"),
        (reply(307, headers=b"location: /elsewhere\r\n"), "bad-reply"),
        (reply(400, b"\x1b[2J\nok"), "bad-reply"),
        (reply(409), "tamper"),
        (reply(409, b"5\n"), "tamper"),
        (reply(429), "unreachable"),
        (reply(503), "unreachable"),
        (lambda out: out.write(b"\x1b[2J not HTTP\r\n"), "unreachable"),
        (lambda out: None, "unreachable"),
    ],
)
def test_every_reply_is_an_outcome_after_one_request(answer, status):
    with scripted(answer) as (client, asked):
        outcome = LOG.submit(client, 5, last_size=5)

    assert (outcome.status, asked) == (status, ["/w/add-checkpoint"])
    assert outcome.message.isprintable()


def test_a_witness_that_never_settles_on_a_size_is_given_up_on():
    with scripted(reply(409, b"2\n")) as (client, asked):
        assert LOG.submit(client, 5).status == "unreachable"
    assert len(asked) == 8


@pytest.mark.parametrize(
    ("chunk", "pause", "time_limit", "cause"),
    [(b"x", 0.02, 0.3, "in time"), (b"x" * 9999, 0, 30, "larger than")],
    ids=["trickle", "flood"],
)
def test_an_endless_reply_is_cut_off(chunk, pause, time_limit, cause):
    def endless(out):
        reply(200)(out)
        while True:
            out.write(chunk)
            time.sleep(pause)

    with scripted(endless, time_limit) as (client, _):
        assert cause in LOG.submit(client, 5).message
        assert cause in client.latest(LOG.origin, [LOG.key]).message


def test_a_witness_that_is_down_is_unreachable():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        client = WitnessClient(f"127.0.0.1:{not_listening.getsockname()[1]}", [KEY])

        assert LOG.submit(client, 5).status == "unreachable"


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("witness.example/a/", "https://witness.example/a"),
        ("127.0.0.1.example", "https://127.0.0.1.example"),
        (" HTTP://Witness.example:81\n", "http://witness.example:81"),
        ("localhost:7380", "http://localhost:7380"),
        ("[::1]:7380", "http://[::1]:7380"),
    ],
)
def test_plain_http_is_for_loopback_or_those_who_ask_for_it(typed, url):
    assert witness_url(typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "ftp://w.example", "https://", "a:b@w.example", "w.example?x", "w.example/\r\nx", "w:x"],
)
def test_an_odd_url_is_refused(typed):
    with pytest.raises(Refused, match="a witness's URL"):
        witness_url(typed)


def test_importing_the_client_loads_no_network_or_server_code():
    code = "import sys, dent8.witness.client; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"http.client", "ssl", "starlette", "apsw"} & set(loaded)
