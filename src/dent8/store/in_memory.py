"""A store that lasts as long as its process."""

import heapq
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from dent8.core.errors import Code, Refused
from dent8.core.rows import Row, SortedRows
from dent8.store.protocol import ANY_ENDING, Document, Stored, StoredBody, Tier


class MemoryStore:
    """Its own reader and writer: one lock serves both, and a failed write is undone."""

    keeps_indexes = False

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._undo: list[Callable[[], object]] = []
        self._entries: list[Stored] = []
        self._chain: list[Stored] = []
        self._by_id: dict[bytes, Stored] = {}
        self._bodies: list[dict[int, bytes]] = []
        self._rows = SortedRows()
        self._search = {tier: _WordIndex() for tier in Tier}

    @contextmanager
    def reading(self) -> Iterator["MemoryStore"]:
        with self._lock:
            yield self

    @contextmanager
    def writing(self) -> Iterator["MemoryStore"]:
        with self._lock:
            try:
                yield self
            except BaseException:
                for undo in reversed(self._undo):
                    undo()
                raise
            finally:
                self._undo = []

    def version(self) -> None:
        return None

    def scrub(self) -> None:
        """There are no files."""

    def close(self) -> None:
        """There is nothing to release."""

    def last(self) -> Stored | None:
        return self._entries[-1] if self._entries else None

    def entries(self, start: int, limit: int) -> list[Stored]:
        return self._entries[start : start + limit]

    def chain(self, start: int, limit: int) -> list[Stored]:
        return self._chain[start : start + limit]

    def find(self, write_id: bytes) -> Stored | None:
        return self._by_id.get(write_id)

    def body(self, position: int, event: int) -> bytes | None:
        return self._bodies[position].get(event) if position < len(self._bodies) else None

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        return [
            StoredBody(position, event, data)
            for position, bodies in enumerate(self._bodies[start:stop], start)
            for event, data in sorted(bodies.items())
        ]

    def get(self, key: str) -> bytes | None:
        return self._rows.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        return self._rows.scan(start, stop, limit, reverse)

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        return self._search[tier].match(words, limit)

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        documents = self._search[tier].documents.values()
        return heapq.nsmallest(limit, (found for found in documents if found.number >= start))

    def damage(self) -> list[str]:
        return []

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        follows = entry.position == len(self._entries) and entry.seq in (None, len(self._chain))
        if not follows or entry.write_id in self._by_id:
            raise Refused(Code.STORE_UNAVAILABLE, "An entry does not follow the one before it.")
        self._entries.append(entry)
        self._bodies.append(dict(bodies))
        self._by_id[entry.write_id] = entry
        self._undo += (
            self._entries.pop,
            self._bodies.pop,
            partial(self._by_id.pop, entry.write_id),
        )
        if entry.seq is not None:
            self._chain.append(entry)
            self._undo.append(self._chain.pop)

    def destroy(self, position: int, event: int) -> None:
        if (data := self.body(position, event)) is not None:
            del self._bodies[position][event]
            self._undo.append(partial(self._bodies[position].__setitem__, event, data))

    def apply(self, changes: Mapping[str, bytes]) -> None:
        before = {key: self._rows.get(key) or b"" for key in changes}
        self._undo.append(partial(self._rows.apply, before))
        self._rows.apply(changes)

    def add_document(self, tier: Tier, document: Document) -> None:
        self.drop_document(tier, document.number)
        self._search[tier].add(document)
        self._undo.append(partial(self._search[tier].drop, document.number))

    def drop_document(self, tier: Tier, number: int) -> None:
        if dropped := self._search[tier].drop(number):
            self._undo.append(partial(self._search[tier].add, dropped))

    def clear_indexes(self) -> None:
        self._undo.append(partial(vars(self).update, _rows=self._rows, _search=self._search))
        self._rows = SortedRows()
        self._search = {tier: _WordIndex() for tier in Tier}


class _WordIndex:
    """Ranks by BM25, with the constants that SQLite's FTS5 uses."""

    def __init__(self) -> None:
        self.documents: dict[int, Document] = {}
        self._postings: dict[str, dict[int, int]] = {}
        self._lengths: dict[int, int] = {}
        self._total = 0

    def add(self, document: Document) -> None:
        words = document.words.split()
        self.documents[document.number] = document
        self._lengths[document.number] = len(words)
        self._total += len(words)
        for word, count in Counter(words).items():
            self._postings.setdefault(word, {})[document.number] = count

    def drop(self, number: int) -> Document | None:
        if document := self.documents.pop(number, None):
            self._total -= self._lengths.pop(number)
            for word in set(document.words.split()):
                del self._postings[word][number]
                if not self._postings[word]:
                    del self._postings[word]
        return document

    def match(self, words: Sequence[str], limit: int) -> list[str]:
        size = len(self.documents)
        scores: dict[int, float] = {}
        for word in words:
            posting = self._posting(word)
            rarity = max(math.log((size - len(posting) + 0.5) / (len(posting) + 0.5)), 1e-6)
            for number, count in posting.items():
                length = self._lengths[number] * size / self._total
                weight = count * 2.2 / (count + 1.2 * (0.25 + 0.75 * length))
                scores[number] = scores.get(number, 0) + rarity * weight
        best = heapq.nlargest(limit, scores, key=lambda number: (scores[number], number))
        return [self.documents[number].fact_id for number in best]

    def _posting(self, word: str) -> Mapping[int, int]:
        """How often each document has a word."""
        if not word.endswith(ANY_ENDING):
            return self._postings.get(word, {})
        start, counts = word.removesuffix(ANY_ENDING), Counter[int]()
        for whole, posting in self._postings.items():
            if whole.startswith(start):
                counts.update(posting)
        return counts
