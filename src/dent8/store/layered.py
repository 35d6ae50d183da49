"""A store whose writes stay in memory, laid over a view of another that is never written.

It lets a process that cannot write a store see what some further writes would make of it. The
layer is good only while the store below holds the entries that it held when the layer was begun.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import chain, zip_longest
from typing import Self

from dent8.core.errors import Code, Refused
from dent8.core.rows import Draft, Row
from dent8.store.in_memory import MemoryStore
from dent8.store.protocol import Document, Reader, Stored, StoredBody, Tier


class _Below:
    """The rows of whichever view the layer lies on now."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader

    def get(self, key: str) -> bytes | None:
        return self.reader.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        return self.reader.scan(start, stop, limit, reverse)


class LayeredStore:
    """Its own reader and writer, for one thread at a time."""

    keeps_indexes = False

    def __init__(self, below: Reader) -> None:
        self._below = _Below(below)
        self._rows = Draft(self._below)
        self._search = MemoryStore()  # only its documents are used
        self._entries: list[Stored] = []
        self._bodies: dict[tuple[int, int], bytes | None] = {}  # None if it is destroyed
        self._dropped: dict[tuple[Tier, int], str] = {}  # documents below, and their facts' ids

    def lay_on(self, below: Reader) -> None:
        """Moves the layer to a newer view of the same entries."""
        self._below.reader = below

    @contextmanager
    def reading(self) -> Iterator[Self]:
        yield self

    @contextmanager
    def writing(self) -> Iterator[Self]:
        before = copy(self._entries), copy(self._bodies), copy(self._dropped)
        self._rows.mark()
        try:
            with self._search.writing():
                yield self
        except BaseException:
            self._entries, self._bodies, self._dropped = before
            self._rows.undo()
            raise

    def version(self) -> None:
        return None

    def scrub(self) -> None:
        """The layer has no files, and those below are not its own."""

    def close(self) -> None:
        """Whoever opened the view below closes it."""

    def last(self) -> Stored | None:
        if self._entries:
            return self._entries[-1]
        return self._below.reader.last()

    def entries(self, start: int, limit: int) -> list[Stored]:
        own = [entry for entry in self._entries if entry.position >= start]
        return (self._below.reader.entries(start, limit) + own)[:limit]

    def chain(self, start: int, limit: int) -> list[Stored]:
        own = [entry for entry in self._entries if entry.seq is not None and entry.seq >= start]
        return (self._below.reader.chain(start, limit) + own)[:limit]

    def find(self, write_id: bytes) -> Stored | None:
        own = (entry for entry in self._entries if entry.write_id == write_id)
        return next(own, None) or self._below.reader.find(write_id)

    def body(self, position: int, event: int) -> bytes | None:
        if (position, event) in self._bodies:
            return self._bodies[position, event]
        return self._below.reader.body(position, event)

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        below = self._below.reader.bodies(start, stop)
        found = {(body.position, body.event): body.data for body in below} | self._bodies
        return sorted(
            StoredBody(position, event, data)
            for (position, event), data in found.items()
            if data is not None and start <= position < stop
        )

    def get(self, key: str) -> bytes | None:
        return self._rows.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        return self._rows.scan(start, stop, limit, reverse)

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        """The two indexes' scores cannot be compared, so their best matches take turns."""
        gone = {fact_id for (its_tier, _), fact_id in self._dropped.items() if its_tier is tier}
        below = self._below.reader.match(tier, words, limit + len(gone))
        kept = [fact_id for fact_id in below if fact_id not in gone]
        in_turn = chain.from_iterable(zip_longest(self._search.match(tier, words, limit), kept))
        return [fact_id for fact_id in in_turn if fact_id is not None][:limit]

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        below = self._below.reader.documents(tier, start, limit + len(self._dropped))
        kept = [found for found in below if (tier, found.number) not in self._dropped]
        return list(heapq.merge(kept, self._search.documents(tier, start, limit)))[:limit]

    def damage(self) -> list[str]:
        return self._below.reader.damage()

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        self._entries.append(entry)
        for event, data in bodies.items():
            self._bodies[entry.position, event] = data

    def destroy(self, position: int, event: int) -> None:
        self._bodies[position, event] = None

    def apply(self, changes: Mapping[str, bytes]) -> None:
        self._rows.apply(changes)

    def add_document(self, tier: Tier, document: Document) -> None:
        self.drop_document(tier, document.number)
        self._search.add_document(tier, document)

    def drop_document(self, tier: Tier, number: int) -> None:
        self._search.drop_document(tier, number)
        for found in self._below.reader.documents(tier, number, 1):
            if found.number == number:
                self._dropped[tier, number] = found.fact_id

    def clear_indexes(self) -> None:
        message = "The store's indexes cannot be rebuilt from here. Run `dent8 verify --repair`."
        raise Refused(Code.STORE_UNAVAILABLE, message)
