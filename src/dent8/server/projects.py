"""The projects that a server holds, opened on first use. Each has threads of its own."""

import hashlib
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeVar

import anyio

from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused
from dent8.log.append import Door
from dent8.log.base import Surroundings
from dent8.log.local import LocalLog
from dent8.log.personal import entries_hold_personal_text, personal_texts
from dent8.memory.govern.tokens import Token, recognise
from dent8.project.logs import local_log_over, witness_sender
from dent8.project.mine import founds_personal_log, is_personal_log
from dent8.server import limits
from dent8.store.in_memory import MemoryStore
from dent8.store.postgres_url import is_database
from dent8.store.protocol import Reader, Store, Stored
from dent8.store.urls import default_url, open_store
from dent8.trusted.pin import HeldPin, Pin, PinFile

T = TypeVar("T")
_NO_PROJECT = "0" * 64


async def in_thread(work: Callable[[], T]) -> T:
    """For callers that bound their own number. A shared pool would let one stall the others."""
    return await anyio.to_thread.run_sync(work, limiter=anyio.CapacityLimiter(math.inf))


class Lane:
    """A few threads, and a bounded wait for one of them."""

    def __init__(self) -> None:
        self._turns = anyio.Semaphore(limits.WORKERS_PER_PROJECT)

    async def run(self, work: Callable[[], T]) -> T:
        with anyio.move_on_after(limits.TURN_SECONDS) as wait:
            await self._turns.acquire()
        if wait.cancelled_caught:
            message = f"The store has been busy for {limits.TURN_SECONDS:.0f} s. Try again."
            raise Refused(Code.STORE_LOCKED, message)
        try:
            return await in_thread(work)
        finally:
            self._turns.release()


class Project:
    def __init__(self, project: str, url: str, local_log: LocalLog) -> None:
        self.id, self.local_log, self._url = project, local_log, url
        self.run = Lane().run
        self._private = False  # once true it stays so, since the log takes no new personal text
        self._accepted: dict[str, tuple[Token, Stored | None, float]] = {}

    async def token(self, secret: str) -> Token | None:
        """The log's answer is kept for a moment, unless this server sees the chain move."""
        digest = hashlib.sha256(secret.encode()).hexdigest()
        if kept := self._accepted.get(digest):
            token, head, until = kept
            if head is self.local_log.chain.last and time.monotonic() < until:
                return token

        def look_up() -> Token | None:
            until = time.monotonic() + limits.TOKEN_SECONDS
            with self.local_log.trusted_snapshot() as snapshot:
                if token := recognise(snapshot, secret):
                    self._accepted[digest] = token, self.local_log.chain.last, until
                return token

        return await self.run(look_up)

    async def holds_personal_text(self) -> bool:
        def look() -> bool:
            if self.local_log.indexes_are_current():
                with self.local_log.snapshot() as snapshot:
                    return bool(personal_texts(snapshot))
            with self.local_log.snapshot_without_indexes() as snapshot:
                return entries_hold_personal_text(snapshot)

        if not self._private:
            self._private = not await self.run(look)
        return not self._private

    def snapshot(self) -> AbstractContextManager[Reader]:
        return _own_connection(self._url, self.id)


@contextmanager
def _own_connection(url: str, project: str) -> Iterator[Reader]:
    """A view of the store that keeps nobody waiting, however long it lasts."""
    with closing(open_store(url, project)) as store, store.reading() as reader:
        yield reader


class Projects:
    def __init__(self, store: str | None = None) -> None:
        """With no `store`, each project has its SQLite file in this user's data folder."""
        self._store = store
        self._open: dict[str, Project] = {}
        self._lock = threading.Lock()
        self._founding = threading.Lock()
        self._lane = Lane()

    async def get(self, project: str) -> Project:
        return self._open.get(project) or await self._lane.run(lambda: self._opened(project))

    async def found(self, project: str, envelope: Envelope, door: Door) -> None:
        await self._lane.run(lambda: self._found(project, envelope, door))

    async def check(self) -> None:
        """Raises if the store is out of reach."""
        await self._lane.run(self.check_store)

    def check_store(self) -> None:
        if self._store:
            with closing(open_store(self._store, _NO_PROJECT)) as store, store.reading() as reader:
                reader.last()

    def close(self) -> None:
        for project in self._open.values():
            project.local_log.close()

    def _url(self, project: str) -> str:
        return self._store or default_url(project)

    def _opened(self, project: str) -> Project:
        absent = Refused(
            Code.NO_PROJECT, "The server holds no such project. Check the id and the store's URL."
        )
        url = self._url(project)
        if not re.fullmatch("[0-9a-f]{64}", project):
            raise absent
        if not (self._store or os.path.exists(url.removeprefix("sqlite:"))):
            raise absent
        with ExitStack() as unused:
            store = unused.enter_context(closing(open_store(url, project)))
            if _project_in(store) != project:
                raise absent
            with self._lock:
                if project not in self._open:
                    PinFile(project).create()
                    surroundings = Surroundings(
                        observe=witness_sender(project, url),
                        second_reader=partial(_own_connection, url, project),
                    )
                    local_log = local_log_over(store, project, surroundings=surroundings)
                    self._open[project] = Project(project, url, local_log)
                    unused.pop_all()
        return self._open[project]

    def _found(self, project: str, envelope: Envelope, door: Door) -> None:
        founding = Message.parse(envelope.write, envelope.signature)
        if founding.id != project:
            raise Refused(Code.INVALID_EVENT, "A project's id is the id of its first write.")
        if founds_personal_log(founding.write):
            raise Refused(Code.ACCESS_DENIED, "A server holds no personal memory.")
        if self._store and not is_database(self._store):
            message = "This server stands over one project's store. Start it with no --store."
            raise Refused(Code.ACCESS_DENIED, message)
        # Tried in memory first, so that a bad write leaves no file.
        LocalLog(MemoryStore(), HeldPin(Pin.of_founding(project))).found(envelope, door)
        with self._founding:
            with suppress(Refused):
                self._opened(project)
                return
            with closing(open_store(self._url(project), project, create=True)) as store:
                LocalLog(store, HeldPin(Pin.of_founding(project))).found(envelope, door)


def _project_in(store: Store) -> str | None:
    """A personal memory may lie in the same data folder. To a server it is not there."""
    with store.reading() as reader:
        with suppress(Refused):  # damage is for the log to report
            if is_personal_log(reader):
                return None
        return next((entry.write_id.hex() for entry in reader.entries(0, 1)), None)
