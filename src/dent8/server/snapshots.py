"""The reads that clients have open. Each is one transaction, kept across its requests."""

import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TypeVar

import anyio

from dent8.core.errors import Code, Refused
from dent8.log.indexes import indexed_size
from dent8.remote import wire
from dent8.server import limits
from dent8.server.projects import Project, in_thread
from dent8.store.protocol import PAGE, Reader, log_size

T = TypeVar("T")
_SMALL_PAGE = 8 * 1024 * 1024


class OpenRead:
    reader: Reader

    def __init__(self, project: Project, credential: str, caller: str) -> None:
        self.id = secrets.token_hex(16)
        self.project, self.credential, self.caller = project, credential, caller
        self.lock = anyio.Lock(fast_acquire=True)
        self.began = self.used = time.monotonic()
        self._held = ExitStack()

    def begin(self, begin: wire.Begin, source: str | None) -> wire.Begun | None:
        """None, if the indexes are wanted and do not cover the log."""
        self.reader = reader = self._held.enter_context(self.project.snapshot())
        last = reader.last()
        if begin.indexed and indexed_size(reader) != log_size(reader):
            self.end()
            return None
        chain = None if begin.chain_from is None else reader.chain(begin.chain_from, PAGE)
        if chain and sum(len(link.data) for link in chain) > _SMALL_PAGE:
            chain = None
        return wire.Begun(self.id, last, source, chain)

    def end(self) -> None:
        with suppress(Refused):
            self._held.close()


class Snapshots:
    def __init__(self) -> None:
        self._open: dict[str, OpenRead] = {}

    async def begin(self, snapshot: OpenRead, begin: wire.Begin, source: str | None) -> wire.Begun:
        if not self._has_room_for(snapshot):
            raise Refused(Code.SERVER_BUSY, "The server has too many reads open. Try again.")
        self._open[snapshot.id] = snapshot
        try:
            log = snapshot.project.local_log
            is_checked = begin.indexed or begin.chain_from is not None
            if is_checked and log.in_git:
                # A snapshot is of the store alone, so what git has fetched goes in first.
                await snapshot.project.run(lambda: log.take_in_fetched(begin.patience))
            while not (begun := await self.use(snapshot, lambda: snapshot.begin(begin, source))):
                await snapshot.project.run(lambda: log.catch_up_indexes(begin.patience))
        except BaseException:
            await self.end(snapshot)
            raise
        return begun

    def _has_room_for(self, new: OpenRead) -> bool:
        reads = self._open.values()
        of_its_project = sum(read.project is new.project for read in reads)
        of_its_caller = sum(read.credential == new.credential for read in reads)
        return (
            len(reads) < limits.OPEN_READS
            and of_its_project < limits.OPEN_READS_PER_PROJECT
            and of_its_caller < limits.OPEN_READS_PER_CALLER
        )

    def find(self, read: str, project: str, credential: str) -> OpenRead:
        found = self._open.get(read)
        if found is None or (found.project.id, found.credential) != (project, credential):
            raise _gone()
        return found

    async def use(self, snapshot: OpenRead, work: Callable[[], T]) -> T:
        async with snapshot.lock:
            if snapshot.id not in self._open:
                raise _gone()
            try:
                return await in_thread(work)
            finally:
                snapshot.used = time.monotonic()

    async def end(self, snapshot: OpenRead) -> None:
        with anyio.CancelScope(shield=True):
            async with snapshot.lock:
                await in_thread(snapshot.end)
                self._open.pop(snapshot.id, None)

    async def expire(self) -> None:
        """Runs as long as the server does, and ends the reads of clients that have gone."""
        try:
            while True:
                await anyio.sleep(limits.READ_IDLE_SECONDS / 10)
                now = time.monotonic()
                for read in [read for read in self._open.values() if not read.lock.locked()]:
                    idle, age = now - read.used, now - read.began
                    if idle > limits.READ_IDLE_SECONDS or age > limits.READ_SECONDS:
                        await self.end(read)
        finally:
            for read in list(self._open.values()):
                await self.end(read)


def _gone() -> Refused:
    message = "The server has restarted, or has given up on this read. Try again."
    return Refused(Code.NOT_FOUND, message)
