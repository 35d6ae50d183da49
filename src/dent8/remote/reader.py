"""One snapshot of a server's store, read in few round trips.

An operation asks for one row or body at a time. So each request also carries what it is likely to
ask next: the facts whose ids it has met, and the bodies and slots of the facts that it has read.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from typing import TypeVar

from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact
from dent8.core.rows import END, FIRST_PAGE, Row, Rows
from dent8.core.state import Table, decode, slot_key
from dent8.remote import wire
from dent8.remote.connection import REPLY_SECONDS, ServerConnection
from dent8.store.protocol import PAGE, Document, Stored, StoredBody, Tier, log_size

T = TypeVar("T")
LONG_SECONDS = 900.0  # for work that grows with the log
_LISTS_OF_IDS = (Table.LIVE, Table.PROPOSAL, Table.INBOX, Table.DEPENDANT, Table.RIVAL)
_GUESSES = 600
_OVERHEAD_BYTES = 200  # of keeping one answer
_KEPT_BYTES = 64 * 1024 * 1024


class RemoteReader:
    def __init__(
        self, connection: ServerConnection, path: str, begin: wire.Begin, begun: wire.Begun
    ) -> None:
        self._connection = connection
        self._path = path
        self._last = begun.last
        self._uses_index = begin.indexed  # if not, no guess may touch the server's index
        self._known: dict[wire.Query, wire.Answer] = {}
        self._known_bytes = 0
        self._page: dict[int, Stored] = {}  # a recent page of entries, by position
        # What the guesses are made from.
        self._named: dict[str, None] = {}  # the ids that lists have named, in order
        self._read: list[tuple[bytes, Mapping[int, int]]] = []  # see `saw_fact`
        self._turn = count()
        self._likely: list[tuple[int, int, int, tuple[wire.Query, ...]]] = []  # a heap
        if begun.chain is not None:
            first_page = wire.Chain(begin.chain_from or 0, PAGE)
            self._remember(first_page, wire.Answer(entries=begun.chain))

    def saw_fact(self, row: bytes, positions: Mapping[int, int]) -> None:
        """Its body is likely to be asked for. `positions` say where the trusted writes are."""
        self._read.append((row, positions))

    def _remember(self, query: wire.Query, answer: wire.Answer) -> None:
        self._known_bytes += _OVERHEAD_BYTES + len(answer.data or b"")
        if self._known_bytes > _KEPT_BYTES:
            self._known = {}
            self._known_bytes = 0
        self._known[query] = answer

    def last(self) -> Stored | None:
        return self._last

    def entries(self, start: int, limit: int) -> list[Stored]:
        held = [self._page.get(start + step) for step in range(min(limit, len(self._page) + 1))]
        if all(held):
            return list(filter(None, held))
        found = self._paged(
            lambda at, most: self._once(wire.Entries(at, most)).entries,
            lambda entry: entry.position,
            start,
            limit,
        )
        if len(found) > len(self._page) // 2:
            self._page = {entry.position: entry for entry in found}
        return found

    def chain(self, start: int, limit: int) -> list[Stored]:
        return self._paged(
            lambda at, most: self._once(wire.Chain(at, most)).entries,
            lambda link: link.seq or 0,
            start,
            limit,
        )

    def find(self, write_id: bytes) -> Stored | None:
        return next(iter(self._once(wire.Find(write_id)).entries), None)

    def body(self, position: int, event: int) -> bytes | None:
        return self._ask(wire.Body(position, event)).data

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        found: list[StoredBody] = []
        stop = min(stop, log_size(self))
        while start < stop:
            page, span = _halving(
                lambda at, most: self._once(wire.Bodies(at, most)).bodies, start, stop - start
            )
            found, start = found + page, start + span
        for body in found:
            self._remember(wire.Body(body.position, body.event), wire.Answer(body.data))
        return found

    def get(self, key: str) -> bytes | None:
        data = self._ask(wire.Get(key)).data
        if data and self._uses_index and key.startswith(Table.FACT):
            self.saw_fact(data, {})
        return data

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        ask = self._ask if self._uses_index else self._once
        rows = ask(wire.Scan(start, stop, min(limit, wire.MOST_PER_PAGE), reverse)).rows
        if not all(start <= key < stop for key, _ in rows):
            raise _nonsense()
        if self._uses_index and start.startswith(_LISTS_OF_IDS):
            with suppress(Refused):
                self._named |= dict.fromkeys(decode(data, str) for _, data in rows)
        if limit > len(rows) == wire.MOST_PER_PAGE:
            if reverse:
                stop = rows[-1][0]
            else:
                start = rows[-1][0] + "\1"
            return rows + self.scan(start, stop, limit - len(rows), reverse)
        return rows

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        names = self._ask(wire.Match(tier, tuple(words), limit)).lines
        if tier is not Tier.TRUSTED:
            self._named |= dict.fromkeys(names)
        return names

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        return self._paged(
            lambda at, most: self._once(wire.Documents(tier, at, most)).documents,
            lambda document: document.number,
            start,
            limit,
        )

    def damage(self) -> list[str]:
        return self._send([wire.Damage()], LONG_SECONDS)[0].lines

    def _paged(
        self, ask: Callable[[int, int], list[T]], number: Callable[[T], int], start: int, limit: int
    ) -> list[T]:
        found: list[T] = []
        while len(found) < limit:
            page, asked = _halving(ask, start, limit - len(found))
            if page and number(page[-1]) < start:
                raise _nonsense()
            found += page
            if len(page) < asked:
                break
            start = number(page[-1]) + 1
        return found

    def _once(self, query: wire.Query) -> wire.Answer:
        return self._known.pop(query, None) or self._send([query])[0]

    def _ask(self, query: wire.Query) -> wire.Answer:
        known = self._known.get(query)
        if known:
            return known
        guesses = (guess for guess in self._guesses() if guess not in self._known)
        queries = list(dict.fromkeys(chain([query], islice(guesses, _GUESSES))))
        answers = self._send(queries)
        for asked, answer in zip(queries, answers, strict=False):
            self._remember(asked, answer)
        return answers[0]

    def _guesses(self) -> Iterator[wire.Query]:
        """Strongest and newest first, which is the order of the brief."""
        for name in list(islice(self._named, _GUESSES)):
            del self._named[name]
            yield wire.Get(Table.FACT + name[:64])
        while self._read:
            row, positions = self._read.pop()
            with suppress(Refused):
                self._expect_reads_of(decode(row, Fact), positions)
        while self._likely:
            yield from heapq.heappop(self._likely)[-1]

    def _expect_reads_of(self, fact: Fact, positions: Mapping[int, int]) -> None:
        position = fact.origin.position
        if position is None:
            position = positions.get(fact.origin.order, 0)
        needs: list[wire.Query] = [wire.Body(position, fact.index)]
        if self._uses_index:
            slot = Table.LIVE + slot_key(fact.subject, fact.predicate)
            needs.append(wire.Scan(slot, slot + END, FIRST_PAGE))
        priority = -fact.authority.rank, -position, next(self._turn)
        heapq.heappush(self._likely, (*priority, tuple(needs)))

    def _send(self, queries: list[wire.Query], seconds: float = REPLY_SECONDS) -> list[wire.Answer]:
        reply = self._connection.call("POST", self._path, wire.Ask(queries), wire.Answers, seconds)
        if not reply.answers:
            raise _nonsense()
        return reply.answers


class Watched:
    """Trusted rows, which tell a reader of each fact that is read from them."""

    def __init__(self, rows: Rows, positions: Mapping[int, int], reader: RemoteReader) -> None:
        self._rows = rows
        self._positions = positions
        self._reader = reader

    def get(self, key: str) -> bytes | None:
        data = self._rows.get(key)
        if data and key.startswith(Table.FACT):
            self._reader.saw_fact(data, self._positions)
        return data

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        return self._rows.scan(start, stop, limit, reverse)


def _halving(ask: Callable[[int, int], list[T]], start: int, limit: int) -> tuple[list[T], int]:
    """As long a page as fits one reply, and how long it was asked to be."""
    limit = min(limit, wire.MOST_PER_PAGE)
    while True:
        try:
            return ask(start, limit), limit
        except Refused as error:
            if error.code is not Code.TOO_LARGE or limit == 1:
                raise
            limit //= 2


def _nonsense() -> Refused:
    message = "The server's answer is not to the question asked. Tell whoever runs it."
    return Refused(Code.STORE_UNAVAILABLE, message)
