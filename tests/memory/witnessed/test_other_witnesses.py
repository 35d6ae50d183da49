"""A witness unlike dent8's own, written from the standard: an ML-DSA-44 key, and two URLs."""

import struct
import threading
from base64 import b64decode, b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PrivateKey
from support.backups import signs

from dent8.project import witness_sender

NAME = b"witness.example/pq"


class Witness(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        note = request.partition(b"\n\n")[2]
        origin, size, root = note.split(b"\n")[:3]
        server = self.server
        message = b"subtree/v1\n\0" + struct.pack(
            f">{len(NAME) + 1}pQ{len(origin) + 1}pQQ32s",
            *(NAME, server.time, origin, 0, int(size) + server.miscount, b64decode(root)),
        )
        signature = server.key_id + struct.pack(">Q", server.time) + server.private.sign(message)
        line = "\N{EM DASH} ".encode() + NAME + b" " + b64encode(signature) + b"\n"
        server.latest = note + line
        self.answer("/submit/", line)

    def do_GET(self):
        self.answer("/monitor/", self.server.latest)

    def answer(self, prefix, body):
        self.server.asked.append((self.command, self.path.split("/")[1]))
        status = 200 if self.path.startswith(prefix) else 404
        self.wfile.write(b"HTTP/1.0 %d -\r\n\r\n%b" % (status, body))


@pytest.fixture
def witness(monkeypatch):
    monkeypatch.setattr(witness_sender, "CLOSING_WAIT", 30)
    with HTTPServer(("127.0.0.1", 0), Witness) as server:
        server.private = MLDSA44PrivateKey.generate()
        typed = b"\x06" + server.private.public_key().public_bytes_raw()
        server.key_id = sha256(NAME + b"\n" + typed).digest()[:4]
        server.key = f"{NAME.decode()}+{server.key_id.hex()}+{b64encode(typed).decode()}"
        server.url = f"http://127.0.0.1:{server.server_port}/submit"
        server.monitor = f"http://127.0.0.1:{server.server_port}/monitor"
        server.time, server.miscount, server.asked = 1_700_000_000, 0, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def add(repo, witness, *options):
    added = repo.signed("witness", "add", witness.url, witness.key, *options, "-o", "json").json
    return added["witnesses"][0]["status"]


def test_an_ml_dsa_cosignature_makes_a_receipt_witnessed(repo, witness):
    assert add(repo, witness) == "ok"
    fact = signs(repo, "database", "postgres")

    assert repo("prove", fact).code == 0

    (receipt,) = repo.path.glob("*.tlog-proof")
    assert repo.json("verify", "--proof", receipt, "--project", repo.project)["witnessed"]


@pytest.mark.parametrize(("field", "value"), [("miscount", 1), ("time", 0)])
def test_one_of_another_size_or_with_no_time_does_not_count(repo, witness, field, value):
    setattr(witness, field, value)

    assert add(repo, witness) == "bad-reply"


def test_an_ml_dsa_key_that_is_cut_short_is_refused(repo, witness):
    refused = repo.signed("witness", "add", witness.url, witness.key[:-8], "-o", "json").json

    assert "1312 bytes long" in refused["message"]


def test_checkpoints_are_read_from_the_monitoring_url_until_the_witness_is_removed(repo, witness):
    add(repo, witness, "--monitor", witness.monitor)
    repo("witness", "accept", witness.url)
    witness.asked.clear()

    assert repo.json("witness", "status")["witnesses"][0]["status"] == "ok"
    assert witness.asked == [("GET", "monitor")]

    repo.signed("witness", "remove", witness.url)
    add(repo, witness)
    repo("witness", "status")
    assert ("GET", "submit") in witness.asked
