"""Counts the refused writes that leave no entry in the log, by code and source.

A write that is only too weak is kept as a proposal. One that holds a secret, claims an authority
with no signature or brings back a withdrawn value is not stored at all, so a person would never
hear of it. This machine counts those in a small file beside the pin. It holds no part of a write
but its source, and nothing relies on it: it is not synced, and a damaged one starts again.

The file has a row for each code and source. Once there are too many, the row that was added to
longest ago is merged into one for its code alone, so a flood of names loses no count.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from weakref import WeakSet

import msgspec
from msgspec import Struct

from dent8 import disk
from dent8.core.errors import Code, Refused
from dent8.log.beside_pin import path_beside
from dent8.trusted.pin import Pins

NAMED_ROWS = 100
_RECENT_WRITES = 32
_LARGEST_FILE = 1024 * 1024
_PATIENCE_SECONDS = 0.25  # a writer waits no longer for its turn

# What a rule says of a write. A typing slip, a lost race or a store that is down is not counted.
COUNTED = frozenset(
    {
        Code.ACCESS_DENIED,
        Code.AUTHORITY_CEILING,
        Code.AWAITING_REVIEW,
        Code.BELOW_AUTHORITY_FLOOR,
        Code.BRIEF_FULL,
        Code.CANONICAL_CONTRADICTION,
        Code.CONTENT_REJECTED,
        Code.IDENTITY_REJECTED,
        Code.INSUFFICIENT_AUTHORITY,
        Code.LAUNDERED_AUTHORITY,
        Code.OUTSIDE_ORIGIN,
        Code.PERSONAL_TEXT,
        Code.REINFORCEMENT_VALUE_MISMATCH,
        Code.SCOPE_VIOLATION,
        Code.TERMINAL_FACT,
        Code.TTL_CEILING_EXCEEDED,
        Code.UNAUTHENTICATED_WRITE,
        Code.UNBACKED_SUPERSESSION,
        Code.UNIQUENESS_VIOLATION,
        Code.WEAKER_ENTRENCHMENT,
        Code.WITHDRAWN_VALUE,
    }
)
_accounted_for: WeakSet[BaseException] = WeakSet()
_is_only_tried = ContextVar("is_only_tried", default=False)


class RefusalCount(Struct, frozen=True):
    code: str
    source: str | None  # None for the sources that have no row of their own
    count: int
    last_at: int
    last_door: str


class _Counts(Struct):
    rows: list[RefusalCount] = []  # the one that was added to last is at the end
    # A server and its client may share this file, and both hear of one refusal.
    writes: list[str] = []

    def add(self, new: RefusalCount, write_id: str | None) -> None:
        if write_id in self.writes:
            return
        if write_id:
            self.writes = [*self.writes, write_id][-_RECENT_WRITES:]
        self._merge(new)
        named = [row for row in self.rows if row.source is not None]
        for row in named[:-NAMED_ROWS]:
            self.rows.remove(row)
            self._merge(msgspec.structs.replace(row, source=None))

    def _merge(self, new: RefusalCount) -> None:
        for row in self.rows:
            if (row.code, row.source) == (new.code, new.source):
                self.rows.remove(row)
                new = msgspec.structs.replace(new, count=row.count + new.count)
                break
        self.rows.append(new)


def accounted_for(error: Refused) -> Refused:
    """Marks a refusal that is not to be counted, or not again."""
    _accounted_for.add(error)
    return error


@contextmanager
def only_trying() -> Iterator[None]:
    """For a block that asks what a write would do. Nobody has been refused anything by it."""
    token = _is_only_tried.set(True)
    try:
        yield
    finally:
        _is_only_tried.reset(token)


class Refusals:
    """Under a pin that lasts only as long as its process, so do the counts."""

    def __init__(self, pins: Pins, clock: Callable[[], int]) -> None:
        self._clock = clock
        self._in_memory = _Counts()
        self._lock = threading.Lock()
        self._path = path_beside(pins, "refusals")

    @contextmanager
    def counting(
        self, source: Callable[[], str | None], door: str, write_id: str | None = None
    ) -> Iterator[None]:
        """Counts a refusal that leaves the block, once, however many such blocks it leaves."""
        try:
            yield
        except Refused as error:
            if error.code in COUNTED and not (_is_only_tried.get() or _is_accounted_for(error)):
                accounted_for(error)
                self._add(RefusalCount(error.code, source(), 1, self._clock(), door), write_id)
            raise

    def read(self) -> list[RefusalCount]:
        """The newest first."""
        counts = self._in_memory
        if self._path is not None:
            with suppress(OSError), self._locked(self._path, os.O_RDONLY) as descriptor:
                counts = _parsed(descriptor)
        return sorted(counts.rows, key=lambda row: row.last_at)[::-1]

    def _add(self, new: RefusalCount, write_id: str | None) -> None:
        if self._path is None:
            with self._lock:
                self._in_memory.add(new, write_id)
            return
        # A sandbox may forbid it. It is written in place and not synced, to cost the writer little.
        with suppress(OSError), self._locked(self._path, os.O_RDWR | os.O_CREAT) as descriptor:
            counts = _parsed(descriptor)
            counts.add(new, write_id)
            os.ftruncate(descriptor, os.pwrite(descriptor, msgspec.json.encode(counts), 0))

    @staticmethod
    @contextmanager
    def _locked(path: str, flags: int) -> Iterator[int]:
        descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
        try:
            disk.lock(descriptor, shared=flags == os.O_RDONLY, seconds=_PATIENCE_SECONDS)
            yield descriptor
        finally:
            os.close(descriptor)


def _parsed(descriptor: int) -> _Counts:
    try:
        return msgspec.json.decode(os.pread(descriptor, _LARGEST_FILE, 0), type=_Counts)
    except (ValueError, RecursionError):
        return _Counts()


def _is_accounted_for(error: Refused) -> bool:
    """On its way out, a refusal may be raised again in other words."""
    earlier: BaseException | None = error
    while isinstance(earlier, Refused) and earlier.code is error.code:
        if earlier in _accounted_for:
            return True
        earlier = earlier.__context__
    return False
