"""A program in a terminal of tmux, as a person would see it and type at it."""

import os
import re
import shlex
import subprocess
import time

_SECONDS = 60
_SETTLED_SECONDS = 2


class Screen:
    def __init__(self, command, environment):
        self._environment = environment | {"TERM": "xterm-256color"}
        self._socket = os.path.join(os.environ["TMPDIR"], f"tmux{os.urandom(2).hex()}")
        self._tmux("new", "-d", "-x", "200", "-y", "80", f"{shlex.join(command)}; sleep {_SECONDS}")

    def send(self, line):
        """An Enter that comes with the text would be taken for part of a paste."""
        self._tmux("send-keys", "-l", line)
        time.sleep(1)
        self._tmux("send-keys", "Enter")

    def wait_for(self, pattern):
        """Returns the screen a moment after it first shows the pattern."""
        deadline = time.monotonic() + _SECONDS
        while not re.search(pattern, self._text()):
            assert time.monotonic() < deadline, f"No {pattern!r} in:\n{self._text()}"
            time.sleep(0.2)
        time.sleep(_SETTLED_SECONDS)
        return self._text()

    def _text(self):
        return re.sub(r"\n\s*\n", "\n", self._tmux("capture-pane", "-p", "-J"))

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-S", self._socket, *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        return done.stdout
