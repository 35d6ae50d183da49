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
from dent8.remote.connection import REPLY_SECONDS, Connection
from dent8.store.protocol import Document, Stored, StoredBody, Tier

T = TypeVar("T")
LONG_SECONDS = 900.0  # for work that grows with the log
_LISTS_OF_IDS = (Table.LIVE, Table.PROPOSAL, Table.INBOX, Table.DEPENDANT, Table.RIVAL)
_GUESSES = 600
_KEPT_BYTES = 64 * 1024 * 1024


class RemoteReader:
    def __init__(self, connection: Connection, path: str, begun: wire.Begun, guess: bool) -> None:
        self._connection, self._path, self._last, self._guess = connection, path, begun.last, guess
        self._known: dict[wire.Query, wire.Answer] = {}
        self.trusted_positions: Mapping[int, int] = {}  # once the chain has been checked
        self._kept = 0
        self._page: dict[int, Stored] = {}
        self._named: dict[str, None] = {}
        self._read: list[bytes] = []
        self._turn = count()
        self._likely: list[tuple[int, int, int, tuple[wire.Query, ...]]] = []

    def knows(self, query: wire.Query, answer: wire.Answer) -> None:
        self._kept += 200 + len(answer.data or b"")
        if self._kept > _KEPT_BYTES:
            self._known, self._kept = {}, 0
        self._known[query] = answer

    def noticed(self, key: str, data: bytes | None) -> bytes | None:
        if data and self._guess and key.startswith(Table.FACT):
            self._read.append(data)
        return data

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
        stop = min(stop, self._last.position + 1 if self._last else start)
        while start < stop:
            page, span = _halving(
                lambda at, most: self._once(wire.Bodies(at, most)).bodies, start, stop - start
            )
            found, start = found + page, start + span
        for body in found:
            self.knows(wire.Body(body.position, body.event), wire.Answer(body.data))
        return found

    def get(self, key: str) -> bytes | None:
        return self.noticed(key, self._ask(wire.Get(key)).data)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        ask = self._ask if self._guess else self._once
        rows = ask(wire.Scan(start, stop, min(limit, wire.MOST_PER_PAGE), reverse)).rows
        if not all(start <= key < stop for key, _ in rows):
            raise _nonsense()
        if self._guess and start.startswith(_LISTS_OF_IDS):
            with suppress(Refused):
                self._named |= dict.fromkeys(decode(data, str) for _, data in rows)
        if limit > len(rows) == wire.MOST_PER_PAGE:
            start, stop = (start, rows[-1][0]) if reverse else (rows[-1][0] + "\1", stop)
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
        if known := self._known.get(query):
            return known
        guesses = (guess for guess in self._guesses() if guess not in self._known)
        queries = list(dict.fromkeys(chain([query], islice(guesses, _GUESSES))))
        answers = self._send(queries)
        for asked, answer in zip(queries, answers, strict=False):
            self.knows(asked, answer)
        return answers[0]

    def _guesses(self) -> Iterator[wire.Query]:
        """Strongest and newest first, which is the order of the brief."""
        for name in list(islice(self._named, _GUESSES)):
            del self._named[name]
            yield wire.Get(Table.FACT + name[:64])
        while self._read:
            with suppress(Refused):
                fact = decode(self._read.pop(), Fact)
                slot, at = Table.LIVE + slot_key(fact.subject, fact.predicate), fact.origin.position
                if at is None:
                    at = self.trusted_positions.get(fact.origin.order, 0)
                needs = wire.Body(at, fact.index), wire.Scan(slot, slot + END, FIRST_PAGE)
                heapq.heappush(self._likely, (-fact.authority.rank, -at, next(self._turn), needs))
        while self._likely:
            yield from heapq.heappop(self._likely)[-1]

    def _send(self, queries: list[wire.Query], seconds: float = REPLY_SECONDS) -> list[wire.Answer]:
        reply = self._connection.call("POST", self._path, wire.Ask(queries), wire.Answers, seconds)
        if not reply.answers:
            raise _nonsense()
        return reply.answers


class Watched:
    """Trusted rows, which tell a reader of each fact that is read from them."""

    def __init__(self, rows: Rows, reader: RemoteReader) -> None:
        self._rows, self._reader = rows, reader

    def get(self, key: str) -> bytes | None:
        return self._reader.noticed(key, self._rows.get(key))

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
