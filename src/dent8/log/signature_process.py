"""A second process that checks signatures, so that a long fold has the use of another core.

It is sent a list of checks, and answers with the digests of those that passed. It knows nothing of
grants or of the log. If it cannot start, ends or stalls, nothing has passed, and the fold checks
each signature itself.

A thread would not do: after each signature it would wait for the interpreter's lock, which the fold
holds. Nor would `multiprocessing`, which forks a program that may have threads, or imports its
`__main__` again.
"""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from io import BufferedIOBase

import msgspec

from dent8.proof.signatures import BadSignature, check_signature, checking_once

_PATIENCE_SECONDS = 5
_LENGTH_BYTES = 8

Check = tuple[str, bytes, str]  # a public key, a message and a signature


class SignatureProcess:
    """Take the `answer` before you `ask` again."""

    def __init__(self) -> None:
        self._opened = ExitStack()
        self._stream: BufferedIOBase | None = None
        self._is_asked = False
        if _is_worth_starting():
            with suppress(OSError):  # a sandbox may forbid it
                self._stream = self._start()

    def ask(self, checks: list[Check]) -> None:
        if self._stream is None:
            return
        self._is_asked = True
        try:
            _send(self._stream, checks)
        except OSError:
            self.close()

    def answer(self) -> list[bytes]:
        if self._stream is None or not self._is_asked:
            return []
        self._is_asked = False
        try:
            return msgspec.msgpack.decode(_receive(self._stream), type=list[bytes])
        except (OSError, ValueError):
            self.close()
            return []

    def close(self) -> None:
        self._stream = None
        with suppress(OSError):  # what is still unsent has nowhere to go
            self._opened.close()

    def _start(self) -> BufferedIOBase:
        ours, theirs = socket.socketpair()
        self._opened.enter_context(ours).settimeout(_PATIENCE_SECONDS)
        stream = self._opened.enter_context(ours.makefile("rwb"))
        # Its word is taken, so it must import nothing from a working tree.
        isolation = "-I" if sys.flags.ignore_environment else "-P"
        command = [sys.executable, isolation, "-m", __name__]
        quiet = subprocess.DEVNULL
        with theirs:
            process = subprocess.Popen(
                command, cwd="/", stdin=theirs.fileno(), stdout=quiet, stderr=quiet
            )
        self._opened.callback(process.wait)
        self._opened.callback(process.kill)
        return stream


def _is_worth_starting() -> bool:
    """In a program that embeds Python, `sys.executable` may be that program."""
    is_python = os.path.basename(sys.executable or "").lower().startswith("python")
    return is_python and (os.cpu_count() or 1) > 1


def _send(stream: BufferedIOBase, value: object) -> None:
    data = msgspec.msgpack.encode(value)
    stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)
    stream.flush()


def _receive(stream: BufferedIOBase) -> bytes:
    """Empty once the other side has gone."""
    length = int.from_bytes(stream.read(_LENGTH_BYTES))
    return stream.read(length)


def _serve(stream: BufferedIOBase) -> None:
    while asked := _receive(stream):
        with checking_once() as passed:
            for check in msgspec.msgpack.decode(asked, type=list[Check]):
                with suppress(BadSignature):
                    check_signature(*check)
        _send(stream, list(passed))


if __name__ == "__main__":
    _serve(socket.socket(fileno=sys.stdin.fileno()).makefile("rwb"))
