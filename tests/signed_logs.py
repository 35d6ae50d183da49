"""A log that signs its checkpoints, and a witness in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from trees import Tree

from dent8.keys import KeySigner
from dent8.proof.checkpoint import Checkpoint, sign_checkpoint
from dent8.proof.note import Role, VerifierKey
from dent8.witness.protocol import Request

SERVE = """
import functools, pathlib, sys
from dent8.witness import server, state
server.PATIENCE = float(sys.argv[2])
witness = state.WitnessState(pathlib.Path(sys.argv[1]))
server.serve(witness, functools.partial(print, flush=True), port=0)
"""


def signer(seed):
    return KeySigner(Ed25519PrivateKey.from_private_bytes(seed.ljust(32)))


class SignedLog:
    def __init__(self, origin="example.com/log", rewritten=None, seed=b"log"):
        self.origin = origin
        self.tree = Tree.of(200, rewritten)
        self.signer = signer(seed)
        self.key = VerifierKey.of(origin, Role.LOG, self.signer.public_key)

    def forked(self, at):
        return SignedLog(self.origin, rewritten=at)

    def note(self, size):
        return sign_checkpoint(Checkpoint(self.origin, size, self.tree.root(size)), self.signer)

    def request(self, old, size):
        proof = self.tree.consistency(old, size) if old <= size else ()
        return bytes(Request(old, tuple(proof), self.note(size)))

    def submit(self, client, size, last_size=0):
        return client.submit(lambda: self.note(size), self.tree.consistency, last_size)


@contextmanager
def serving(folder, patience=5):
    """Yields the URL and the process."""
    command = [sys.executable, "-c", SERVE, str(folder), str(patience)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process
        finally:
            process.kill()
