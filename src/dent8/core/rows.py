"""Ordered keys and values: the one shape that folded state has, in memory or in a store.

`Rows` can do two things: get a key, and scan a range of keys in order. The rules ask for nothing
more, so the same rules run over a dict, SQLite or PostgreSQL. `state.py` says what the keys are.

A `Draft` is the only thing here that the fold writes to. It keeps its changes to itself, so a write
that is refused half-way is undone by forgetting them.
"""

import heapq
from bisect import bisect_left, insort
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Protocol

END = "\U0010ffff"  # sorts after every key
GONE = b""  # in a set of changes, a deleted row; no real row is empty
FIRST_PAGE = 4  # most walks want only a slot's first row or two
_PAGE_GROWTH = 8
_LARGEST_PAGE = 2048

Row = tuple[str, bytes]


class Rows(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        """At most `limit` rows with start <= key < stop, in order of code points."""
        ...


def walk(rows: Rows, start: str, stop: str | None = None, reverse: bool = False) -> Iterator[Row]:
    """The rows of a range, or of a prefix, fetched in pages that start small and grow."""
    if stop is None:
        stop = start + END
    page = rows.scan(start, stop, FIRST_PAGE, reverse)
    if len(page) < FIRST_PAGE:
        return iter(page)
    return _pages(rows, page, start, stop, reverse)


def _pages(rows: Rows, page: list[Row], start: str, stop: str, reverse: bool) -> Iterator[Row]:
    size = FIRST_PAGE
    yield from page
    while len(page) == size:
        last_key, _ = page[-1]
        if reverse:
            stop = last_key
        else:
            start = last_key + "\1"  # the next possible key, since none holds a NUL
        size = min(size * _PAGE_GROWTH, _LARGEST_PAGE)
        page = rows.scan(start, stop, size, reverse)
        yield from page


class SortedRows:
    """Rows in memory. Each table, a key's first letter, is sorted only when it is scanned."""

    def __init__(self, values: dict[str, bytes] | None = None) -> None:
        self.values = values or {}
        self._sorted: dict[str, list[str]] = {}

    def get(self, key: str) -> bytes | None:
        return self.values.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        """A range lies within one table, as every range in dent8 does."""
        table = start[0]
        keys = self._sorted.get(table)
        if keys is None:
            keys = self._sorted[table] = sorted([key for key in self.values if key[0] == table])
        low = bisect_left(keys, start)
        if low == len(keys) or keys[low] >= stop:
            return []
        high = bisect_left(keys, stop, low)
        if reverse:
            found = keys[max(low, high - limit) : high][::-1]
        else:
            found = keys[low : min(high, low + limit)]
        return [(key, self.values[key]) for key in found]

    def set(self, key: str, value: bytes | None) -> None:
        """A value of None deletes the row."""
        keys = self._sorted.get(key[0])  # None until its table is first scanned
        if value is not None:
            if keys is not None and key not in self.values:
                insort(keys, key)
            self.values[key] = value
        elif key in self.values:
            del self.values[key]
            if keys is not None:
                del keys[bisect_left(keys, key)]

    def apply(self, changes: Mapping[str, bytes]) -> None:
        for key, value in changes.items():
            self.set(key, value or None)


class ReadOnlyRows:
    """The reading half of some rows, so that whoever holds it cannot change them."""

    def __init__(self, rows: Rows) -> None:
        self.get = rows.get
        self.scan = rows.scan


class CachedRows:
    """Rows that will not change, so that no question need reach a store twice."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._values: dict[str, bytes | None] = {}
        self._empty: set[tuple[str, str]] = set()

    def get(self, key: str) -> bytes | None:
        if key not in self._values:
            self._values[key] = self._rows.get(key)
        return self._values[key]

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        table = start[0]
        if (start, stop) in self._empty or (table, table + END) in self._empty:
            return []
        found = self._rows.scan(start, stop, limit, reverse)
        if not found:
            self._empty.add((start, stop))
        return found

    def know_empty(self, prefix: str) -> None:
        """For a prefix under which the same rows have been found to hold nothing."""
        self._empty.add((prefix, prefix + END))
        self._values[prefix] = None


class Draft:
    """Changes laid over rows that stay as they are, with a way back to the last `mark`."""

    def __init__(self, base: Rows) -> None:
        self._base = base
        self._own = SortedRows()
        self._undo: dict[str, bytes | None] = {}

    @property
    def changes(self) -> Mapping[str, bytes]:
        return self._own.values

    def get(self, key: str) -> bytes | None:
        own = self._own.values.get(key)
        if own is None:
            return self._base.get(key)
        if own == GONE:
            return None
        return own

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        changed = self._own.values
        if not changed:
            return self._base.scan(start, stop, limit, reverse)
        own = self._own.scan(start, stop, limit, reverse)
        base = self._base.scan(start, stop, limit, reverse)
        if not own:
            return base
        if not base:
            return own  # none is GONE, since only a row of the base can be
        kept = (row for row in walk(self._base, start, stop, reverse) if row[0] not in changed)
        added = (row for row in walk(self._own, start, stop, reverse) if row[1] != GONE)
        return list(islice(heapq.merge(kept, added, reverse=reverse), limit))

    def put(self, key: str, value: bytes) -> None:
        self._undo.setdefault(key, self._own.values.get(key))
        self._own.set(key, value)

    def drop(self, key: str) -> None:
        self._undo.setdefault(key, self._own.get(key))
        if self._base.get(key) is None:
            # A row that only ever lived in the draft leaves no marker for scans to step over.
            self._own.set(key, None)
        else:
            self._own.set(key, GONE)

    def apply(self, changes: Mapping[str, bytes]) -> None:
        for key, value in changes.items():
            if value == GONE:
                self.drop(key)
            else:
                self.put(key, value)

    def mark(self) -> None:
        self._undo = {}

    def undo(self) -> None:
        for key, value in self._undo.items():
            self._own.set(key, value)
        self.mark()

    def clear(self) -> None:
        """Call once the changes have been applied to the base."""
        self._own = SortedRows()
        self.mark()
