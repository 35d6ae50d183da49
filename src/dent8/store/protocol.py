"""What dent8 asks of a store. tests/store/test_contract.py holds every store to it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import NamedTuple, Protocol, runtime_checkable

from dent8.core.rows import END, Row, Rows

ANY_ENDING = "*"
WAIT_SECONDS = 10  # for a lock, unless whoever opens the store gives another time


class Stored(NamedTuple):
    """An entry as a store keeps it. A store never looks inside `data`."""

    position: int
    hash: bytes
    write_id: bytes
    seq: int | None  # its place in the trusted chain
    data: bytes


class StoredBody(NamedTuple):
    position: int
    event: int
    data: bytes


class Tier(StrEnum):
    """Search keeps these apart, so that no flood of notes crowds out or reorders trusted facts."""

    TRUSTED = "trusted"
    NOTES = "notes"
    PAST = "past"


class Document(NamedTuple):
    number: int  # unique, and larger for a newer fact
    fact_id: str
    words: str  # separated by single spaces


class ChainReader(Protocol):
    """All that the trusted chain asks of a store."""

    def chain(self, start: int, limit: int) -> list[Stored]:
        """The trusted entries, from `seq` `start` on."""
        ...

    def body(self, position: int, event: int) -> bytes | None: ...


class Reader(ChainReader, Protocol):
    """One consistent view of a store."""

    def last(self) -> Stored | None: ...

    def entries(self, start: int, limit: int) -> list[Stored]:
        """From position `start` on."""
        ...

    def find(self, write_id: bytes) -> Stored | None: ...

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        """All bodies of the entries with start <= position < stop, in order."""
        ...

    def get(self, key: str) -> bytes | None:
        """A row of the index."""
        ...

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]: ...

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        """The ids of facts that have any of the words, best first; among equals, newest first.

        A word that ends in `ANY_ENDING` stands for all that begin so. If thousands of facts, and
        more than `limit`, have the word itself, a store may look no further.
        """
        ...

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        """From number `start` on."""
        ...

    def damage(self) -> list[str]:
        """What the storage engine's own checks find wrong."""
        ...


@runtime_checkable
class ReadsManyAtOnce(Protocol):
    """A reader for which one long question costs less than many short ones."""

    def rows_under(self, prefixes: Sequence[str], limit: int) -> list[list[Row]]: ...


class IndexWriter(Rows, Protocol):
    """All that building an index asks of the place where it goes."""

    def apply(self, changes: Mapping[str, bytes]) -> None:
        """Sets rows of the index; an empty value deletes one."""
        ...

    def add_document(self, tier: Tier, document: Document) -> None: ...

    def drop_document(self, tier: Tier, number: int) -> None: ...


class Writer(Reader, IndexWriter, Protocol):
    """A reader that holds the write lock and sees its own changes."""

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None: ...

    def destroy(self, position: int, event: int) -> None:
        """Deletes a body."""
        ...

    def clear_indexes(self) -> None:
        """Drops every row and document, and keeps the entries and bodies."""
        ...


class Store(Protocol):
    """One project's log. It raises `Refused` when it is locked, damaged, full or out of reach."""

    keeps_indexes: bool  # for the next process. If not, each one builds its own.

    def reading(self) -> AbstractContextManager[Reader]: ...

    def version(self) -> object | None:
        """Call it while reading. It equals an earlier answer only if nothing was written since.

        None if the store cannot tell that cheaply.
        """
        ...

    def writing(self) -> AbstractContextManager[Writer]:
        """Durable when the block ends; if it raises, nothing has changed."""
        ...

    def scrub(self) -> None:
        """Leaves no trace of destroyed bodies or dropped documents in the files that it reaches."""
        ...

    def close(self) -> None: ...


@runtime_checkable
class Distant(Protocol):
    """A store to which each question is a round trip."""

    def expect(self, prefixes: Iterable[str], newest: int = 0) -> None:
        """This thread may soon read the rows under the prefixes, and so many of the last entries.

        It holds for the transaction that is open, or else for the next. It changes no answer.
        """
        ...


PAGE = 512


def log_size(reader: Reader) -> int:
    last = reader.last()
    return last.position + 1 if last else 0


def rows_under(rows: Rows, prefixes: Sequence[str], limit: int) -> list[list[Row]]:
    """For each prefix in turn, the first `limit` rows whose keys start with it."""
    if isinstance(rows, ReadsManyAtOnce):
        return rows.rows_under(prefixes, limit)
    return [rows.scan(prefix, prefix + END, limit) for prefix in prefixes]


def all_entries(reader: Reader, start: int = 0) -> Iterator[Stored]:
    while page := reader.entries(start, PAGE):
        yield from page
        start = page[-1].position + 1


def whole_chain(reader: ChainReader, start: int = 0) -> Iterator[Stored]:
    while True:
        page = reader.chain(start, PAGE)
        yield from page
        if len(page) < PAGE:
            return
        start = (page[-1].seq or 0) + 1


def entries_with_bodies(
    reader: Reader, start: int = 0
) -> Iterator[tuple[Stored, dict[int, bytes]]]:
    while page := reader.entries(start, PAGE):
        start = page[-1].position + 1
        found: dict[int, dict[int, bytes]] = {}
        for body in reader.bodies(page[0].position, start):
            found.setdefault(body.position, {})[body.event] = body.data
        for entry in page:
            yield entry, found.get(entry.position, {})


def all_documents(reader: Reader, tier: Tier) -> Iterator[Document]:
    start = -(2**63)
    while page := reader.documents(tier, start, PAGE):
        yield from page
        start = page[-1].number + 1
