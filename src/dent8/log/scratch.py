"""Where `verify` puts the indexes that it builds, only to compare them with the store's.

A refold keeps its rows in memory until there are `ROWS_IN_MEMORY`, and only then hands them over.
So most logs need no database. A longer one gets a temporary one, which keeps memory bounded.
Nobody searches here, so a document is one more row, which holds its digest.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack

from dent8.core.rows import END, Draft, Row, walk
from dent8.core.state import Table, encode
from dent8.store.protocol import Document, Tier, Writer

ROWS_IN_MEMORY = 150_000  # those of about 30,000 notes


class Scratch:
    def __init__(self, opened: ExitStack) -> None:
        """`opened` closes the database, if one comes to be needed."""
        self._opened = opened
        self._disk: Writer | None = None
        self._documents = Draft(self)

    def get(self, key: str) -> bytes | None:
        if self._disk is None:
            return None
        return self._disk.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        if self._disk is None:
            return []
        return self._disk.scan(start, stop, limit, reverse)

    def apply(self, changes: Mapping[str, bytes]) -> None:
        """Moves the rows to disk, and the documents so far with them."""
        if self._disk is None:
            from dent8.store.sqlite import SqliteStore

            store = SqliteStore("", create=True)
            self._opened.callback(store.close)
            self._disk = self._opened.enter_context(store.writing())
        # In the order of their keys, rows touch each page of the database once.
        self._disk.apply({key: changes[key] for key in sorted(changes)})
        self._disk.apply(self._documents.changes)
        self._documents.clear()

    def add_document(self, tier: Tier, document: Document) -> None:
        self._documents.put(_key(tier, document.number), digest_of_document(document))

    def drop_document(self, tier: Tier, number: int) -> None:
        self._documents.drop(_key(tier, number))

    def tables(self, rows: Draft) -> Iterator[tuple[Table, Iterable[Row]]]:
        """Each table's rows in order. `rows` is the refold's draft over this."""
        if self._disk is not None:
            self.apply(rows.changes)
            rows.clear()
            yield from ((table, walk(self, table)) for table in sorted(Table))
            return
        values = rows.changes
        keys = sorted(values)
        for table in sorted(Table):
            own = keys[bisect_left(keys, table) : bisect_left(keys, table + END)]
            yield table, ((key, values[key]) for key in own)

    def documents(self, tier: Tier) -> Iterator[tuple[int, bytes]]:
        """The number and digest of each, in order."""
        prefix = _prefix(tier)
        for key, digest in walk(self._documents, prefix):
            yield int(key.removeprefix(prefix), 16), digest


def digest_of_document(document: Document) -> bytes:
    return hashlib.sha256(encode(document)).digest()


def _prefix(tier: Tier) -> str:
    """The keys of the index's own tables begin in lower case."""
    return tier.upper()


def _key(tier: Tier, number: int) -> str:
    return f"{_prefix(tier)}{number:020x}"
