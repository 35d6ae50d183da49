"""Git as `sync` uses it: with the user's own credentials, and with failures fit to be shown."""

import os
import re
import sys
from typing import NamedTuple

from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.core.secrets import find_secret
from dent8.git import LARGEST, run_git
from dent8.keys import agent_marker

SECONDS = 60
SECONDS_AT_A_TERMINAL = 180  # a person may be typing a password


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

    def __call__(self, *arguments: str, given: bytes = b"") -> bytes:
        """The output of a command that has no good reason to fail."""
        ran = self.run(*arguments, given=given)
        if not ran.ok:
            raise Refused(Code.OPERATION_FAILED, f"`git {arguments[0]}` failed: {ran.why}.")
        return ran.out

    def run(self, *arguments: str, given: bytes = b"", limit: int = LARGEST) -> Ran:
        done = run_git(
            self.folder,
            *arguments,
            given=given,
            seconds=SECONDS_AT_A_TERMINAL if self._attended else SECONDS,
            largest=limit,
            online=self.online,
            attended=self._attended,
        )
        return Ran(done.ok, done.out, done.said, done.cut_short)
