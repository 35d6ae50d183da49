"""Real OpenSSH tools for tests, and a software stand-in for a FIDO token.

To use the `ssh_agent` fixture, import it into a test module or a conftest.
"""

import hashlib
import os
import socketserver
import subprocess
import tempfile
import threading
from base64 import b64encode
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, utils

from dent8.proof.sshwire import Reader, magnitude, strings, uint32


def run(*command, stdin=b"", check=True):
    return subprocess.run(command, input=stdin, capture_output=True, check=check, timeout=60)


def keygen(path, kind="ed25519", passphrase="", *options):
    """Make a key pair with ssh-keygen, cheap to unlock, and return the private key's path."""
    run("ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-f", path, *options)
    return Path(path)


def public_key_of(path):
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


def key_line(kind, *fields):
    return f"{kind} {b64encode(strings(kind.encode(), *fields)).decode()}"


def unarmour(text):
    return "sshsig:" + "".join(text.splitlines()[1:-1])


def openssh_signs(path, message, namespace="dent8", *options):
    done = run("ssh-keygen", "-Y", "sign", "-n", namespace, "-f", path, *options, stdin=message)
    return unarmour(done.stdout.decode())


def openssh_accepts(public_key, message, signature):
    with tempfile.TemporaryDirectory() as folder:
        signers, armoured = Path(folder, "signers"), Path(folder, "signature")
        signers.write_text(f"ada {public_key}\n")
        body = signature.removeprefix("sshsig:")
        armoured.write_text(f"-----BEGIN SSH SIGNATURE-----\n{body}\n-----END SSH SIGNATURE-----\n")
        command = ("ssh-keygen", "-Y", "verify", "-n", "dent8", "-I", "ada")
        done = run(*command, "-f", signers, "-s", armoured, stdin=message, check=False)
    return done.returncode == 0


class SshAgent:
    """A running ssh-agent. Its askpass program says yes until `decline` is called."""

    def __init__(self, folder):
        self.socket = str(folder / "socket")
        self._askpass = folder / "askpass"
        self._answer(0)
        askpass = {"SSH_ASKPASS": str(self._askpass), "SSH_ASKPASS_REQUIRE": "force"}
        self._process = subprocess.Popen(
            ["ssh-agent", "-D", "-s", "-a", self.socket],
            env={**os.environ, **askpass},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._process.stdout.readline()  # printed once the socket listens

    def add(self, private_key, confirm=False):
        """Add a key that has no passphrase, and return the path of its `.pub` file."""
        options = ["-c"] if confirm else []
        run("env", f"SSH_AUTH_SOCK={self.socket}", "ssh-add", *options, private_key)
        return f"{private_key}.pub"

    def decline(self):
        self._answer(1)

    def lose_askpass(self):
        self._askpass.unlink()

    def hesitate(self):
        """Takes long enough to say yes that signers who start together sign on the same head."""
        self._answer(0, "sleep 0.7")

    def stop(self):
        self._process.terminate()
        self._process.communicate()

    def _answer(self, status, first=":"):
        self._askpass.write_text(f"#!/bin/sh\n{first}\nexit {status}\n")
        self._askpass.chmod(0o700)


@pytest.fixture
def ssh_agent(home, monkeypatch):
    # pytest's own folders can be too long for a socket's address.
    with tempfile.TemporaryDirectory() as folder:
        agent = SshAgent(Path(folder))
        monkeypatch.setenv("SSH_AUTH_SOCK", agent.socket)
        yield agent
        agent.stop()


class SoftToken:
    """Signs as a FIDO token does under OpenSSH's PROTOCOL.u2f, with whatever flags it is given."""

    def __init__(self, curve="ed25519", flags=0x01, application=b"ssh:"):
        self.flags = flags
        self._application = application
        if curve == "ed25519":
            self.kind = "sk-ssh-ed25519@openssh.com"
            self.key = ed25519.Ed25519PrivateKey.generate()
            self._fields = (self.key.public_key().public_bytes_raw(), application)
        else:
            self.kind = "sk-ecdsa-sha2-nistp256@openssh.com"
            self.key = ec.generate_private_key(ec.SECP256R1())
            point = self.key.public_key().public_bytes(
                serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
            )
            self._fields = (b"nistp256", point, application)
        self.blob = strings(self.kind.encode(), *self._fields)
        self.public_key = key_line(self.kind, *self._fields)

    def sign(self, payload):
        tail = bytes([self.flags]) + uint32(7)
        data = hashlib.sha256(self._application).digest() + tail + hashlib.sha256(payload).digest()
        if isinstance(self.key, ed25519.Ed25519PrivateKey):
            raw = self.key.sign(data)
        else:
            r, s = utils.decode_dss_signature(self.key.sign(data, ec.ECDSA(hashes.SHA256())))
            raw = strings(magnitude(r), magnitude(s))
        return strings(self.kind.encode(), raw) + tail

    def write_handle(self, path):
        """Write the private key file that `ssh-keygen -t ed25519-sk` would leave."""
        secret = uint32(1) * 2 + self.blob + b"\x01" + strings(b"handle", b"", b"comment")
        secret += bytes(range(1, 1 + -len(secret) % 8))
        header = b"openssh-key-v1\0" + strings(b"none", b"none", b"") + uint32(1)
        write_private_key(path, header + strings(self.blob, secret))
        return path


def write_private_key(path, data):
    begin, end = (f"-----{edge} OPENSSH PRIVATE KEY-----" for edge in ("BEGIN", "END"))
    path.write_text(f"{begin}\n{b64encode(data).decode()}\n{end}\n")
    path.chmod(0o600)


class TokenAgent(socketserver.StreamRequestHandler):
    """An agent in front of a software token. Its server's `fault` replaces a signature's reply."""

    def handle(self):
        token, fault = self.server.token, self.server.fault
        request = Reader(self.rfile.read(int.from_bytes(self.rfile.read(4))))
        if request.take(1) == b"\x0b":
            self.wfile.write(strings(b"\x0c" + uint32(1) + strings(token.blob, b"comment")))
        elif fault == "silence":
            self.rfile.read()
        elif fault is not None:
            self.wfile.write(fault)
        else:
            _key, payload = request.string(), request.string()
            self.wfile.write(strings(b"\x0e" + strings(token.sign(payload))))


@pytest.fixture
def token_agent(monkeypatch):
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/socket", TokenAgent) as server,
    ):
        server.token, server.fault = SoftToken(), None
        monkeypatch.setenv("SSH_AUTH_SOCK", server.server_address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
