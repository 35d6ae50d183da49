"""Runs the user's own git: never for ever, and never at a prompt that nobody can answer."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import IO, NamedTuple

from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.core.secrets import find_secret
from dent8.keys import agent_marker

SECONDS = 60
SECONDS_AT_A_TERMINAL = 180  # a person may be typing a password
_SAID_BYTES = 16 * 1024
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# A partial clone would otherwise ask its remote for each object that it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# Git sets these for its hooks, where they can name another repository than the folder's.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Ran(NamedTuple):
    ok: bool
    out: bytes
    said: str
    cut_short: bool  # it met the limit of time or of output

    @property
    def why(self) -> str:
        """Git's complaint in one line, safe to show: a remote chooses part of it."""
        if self.cut_short:
            return "git took too long"
        lines = [line.strip() for line in self.said.splitlines() if line.strip()]
        lines = [line for line in lines if not line.startswith(("To ", "Warning: "))]
        line = re.sub("//[^/ ]*@", "//", lines[0] if lines else "git failed")
        return "git failed" if find_secret(line) else visible(line[:200]).rstrip(".")


class Git:
    def __init__(self, folder: str, online: bool) -> None:
        self.folder = folder
        self.online = online
        at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        self._attended = online and at_terminal and not agent_marker(os.environ)
        self._environment = {
            **{name: value for name, value in os.environ.items() if name not in _ELSEWHERE},
            **({} if self._attended else _UNATTENDED),
            **({} if online else _OFFLINE),
            "GIT_NO_REPLACE_OBJECTS": "1",
            "LC_ALL": "C",
        }

    def __call__(self, *arguments: str, given: bytes = b"") -> bytes:
        """The output of a command that has no good reason to fail."""
        ran = self.run(*arguments, given=given)
        if not ran.ok:
            raise Refused(Code.OPERATION_FAILED, f"`git {arguments[0]}` failed: {ran.why}.")
        return ran.out

    def run(self, *arguments: str, given: bytes = b"", limit: int = 2**30) -> Ran:
        # Files and not pipes, which an ssh that outlives git would hold open.
        with _scratch_file() as stdin, _scratch_file() as stderr:
            stdin.write(given)
            stdin.seek(0)
            try:
                process = subprocess.Popen(
                    ["git", *arguments],
                    cwd=self.folder,
                    env=self._environment,
                    stdin=stdin,
                    stdout=subprocess.PIPE,
                    stderr=stderr,
                    start_new_session=not self._attended,  # with no terminal, ssh cannot ask
                )
            except OSError as error:
                return Ran(
                    False, b"", f"git cannot be run in {self.folder}: {error.strerror}", False
                )
            out, cut_short = self._finish(process, limit)
            stderr.seek(0)
            said = stderr.read(_SAID_BYTES).decode(errors="replace")
        return Ran(process.returncode == 0 and not cut_short, out, said, cut_short)

    def _finish(self, process: "subprocess.Popen[bytes]", limit: int) -> tuple[bytes, bool]:
        stopped = threading.Event()

        def stop() -> None:
            stopped.set()
            # On SIGTERM git removes its lock files.
            with suppress(ProcessLookupError, PermissionError):
                (os.kill if self._attended else os.killpg)(process.pid, signal.SIGTERM)

        timer = threading.Timer(SECONDS_AT_A_TERMINAL if self._attended else SECONDS, stop)
        timer.start()
        out = bytearray()
        try:
            with process:
                try:
                    while process.stdout and (chunk := process.stdout.read(64 * 1024)):
                        out += chunk
                        if len(out) > limit:
                            stop()
                            break
                except BaseException:
                    stop()
                    raise
        finally:
            timer.cancel()
        return bytes(out), stopped.is_set() and (process.returncode != 0 or len(out) > limit)


def _scratch_file() -> IO[bytes]:
    """In memory where the system can do that, since a sandbox may leave no folder writable."""
    if hasattr(os, "memfd_create"):
        with suppress(OSError):
            return open(os.memfd_create("dent8"), "w+b")
    return tempfile.TemporaryFile()
