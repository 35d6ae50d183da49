"""Sends a log's commits to its witnesses from the background, so that no write waits.

What a process has no time to send before it ends, it hands over to `finish_sending.py`.
"""

import atexit
import os
import sys
import threading
from contextlib import suppress

from dent8.core.errors import Refused
from dent8.log.base import Log

NOTES_WAIT = 2.0  # seconds in which notes gather, to be sent as one head
RETRY_WAIT = 60.0
CLOSING_WAIT = 0.2


class Sender:
    def __init__(self, log: Log, project: str, url: str) -> None:
        self._log, self._project, self._url = log, project, url
        self._changed = threading.Condition()
        self._unsent = self._urgent = self._closing = False
        self._thread = threading.Thread(target=self._run, name="dent8-witness", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def committed(self, trusted: bool) -> None:
        with self._changed:
            self._unsent, self._urgent = True, self._urgent or trusted
            self._changed.notify()

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(CLOSING_WAIT)
        if self._thread.is_alive():
            self._hand_over()

    def _run(self) -> None:
        reached = True
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._unsent or self._closing, None if reached else RETRY_WAIT
                )
                self._changed.wait_for(lambda: self._urgent or self._closing, NOTES_WAIT)
                if self._closing and not self._unsent:
                    return
                self._unsent = self._urgent = False
            reached = send_head(self._log)

    def _hand_over(self) -> None:
        from subprocess import DEVNULL, Popen

        # -P, or a repository could plant a module for this to import.
        command = [sys.executable, "-P", "-m", "dent8.project.finish_sending", self._project]
        with suppress(OSError):
            process = Popen(
                command,
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=DEVNULL,
                cwd="/",
                env={**os.environ, "DENT8_STORE_URL": self._url},
                start_new_session=True,
            )
            with suppress(RuntimeError):  # at exit no thread starts, and none is needed
                threading.Thread(target=process.wait, daemon=True).start()


def send_head(log: Log) -> bool:
    """Whether every witness was reached. Any trouble shows as lag in `verify` and `doctor`."""
    from dent8.memory.witnessed.send import Witnesses

    with suppress(Refused, OSError, ValueError):
        return all(witness.status != "unreachable" for witness in Witnesses(log).send().witnesses)
    return False
