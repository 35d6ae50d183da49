"""Stops a running program from using a store that this machine has since moved the project from.

It would acknowledge writes that nobody else will ever read, and serve facts that were retracted.
"""

import os

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.log.base import Move
from dent8.project.binding import moved_to
from dent8.store.postgres_url import is_database
from dent8.store.urls import is_server
from dent8.sync.record import signature


class MoveWatch:
    def __init__(self, project: str, url: str) -> None:
        self._project = project
        self._url = url
        self._path = os.path.join(home.project_folder(project), "store")
        self._seen = signature(self._path)
        self._moved_before = moved_to(project, url)  # where to, if it had at the start

    def earlier_move(self) -> Move | None:
        """A checkout that a move has already left behind can still be read, and takes no write."""
        if not self._moved_before:
            return None
        advice = f"This machine moved the project. Run `dent8 init --store {self._moved_before}`."
        # Another URL of a database is often the same log, under another role or behind a server.
        may_be_the_same = is_database(self._url) or is_server(self._url)
        return Move(advice, leaves_a_copy=not may_be_the_same)

    def check(self) -> None:
        """It costs one `stat`, unless the machine's choice of store has been noted again."""
        now = signature(self._path)
        if now == self._seen:
            return
        newer = moved_to(self._project, self._url)
        if newer not in (None, self._moved_before):
            message = f"The project has moved to {newer}. Restart this program to follow it."
            raise Refused(Code.STORE_UNAVAILABLE, message)
        self._seen = now
