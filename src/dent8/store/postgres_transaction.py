"""One project's rows in one PostgreSQL transaction. Every statement here names the project.

It makes as few round trips as it can, in two ways:

- A change is queued, and is sent ahead of the next question, or of the COMMIT. So the server still
  runs everything in the order of the calls, but a change's error is raised by a later call.
- Each trip also fetches what is `Expected`, and later questions are answered from that. It cannot
  go stale: a reader has a snapshot, and a writer has the lock and allows for its own changes.
  Nothing is kept from one transaction to the next, so a wrong guess costs only time.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import psycopg

from dent8.core.errors import Refused
from dent8.core.rows import END, Row
from dent8.core.state import Table
from dent8.store import postgres_search
from dent8.store.known_rows import KnownRows
from dent8.store.postgres_pipeline import Connection, Statement
from dent8.store.protocol import PAGE, Document, Stored, StoredBody, Tier

_LONGEST_QUEUE = 256  # statements
_FEW_ROWS = 16  # a prefix that has as many is not fetched ahead
_MOST_KNOWN = 10_000  # prefixes
_MOST_NEWEST = 16  # entries
_MOST_BODIES = 32  # to fetch ahead

_OURS = "project = %(project)s"
_ENTRY = f"SELECT position, hash, write_id, seq, data FROM dent8.entries WHERE {_OURS}"
_NEWEST = f"{_ENTRY} ORDER BY position DESC LIMIT %(limit)s"
_CHAIN = f"{_ENTRY} AND seq >= %(start)s ORDER BY seq LIMIT %(limit)s"
# No byte of UTF-8 is as large as \xff.
_UNDER_PREFIXES = f"""
SELECT place - 1, key, value
FROM unnest(%(prefixes)s::bytea[]) WITH ORDINALITY AS p (prefix, place),
LATERAL (
    SELECT key, value FROM dent8.rows
    WHERE {_OURS} AND key >= prefix AND key < prefix || decode('ff', 'hex')
    ORDER BY key LIMIT %(limit)s
) AS found
"""
_BODY = f"SELECT data FROM dent8.bodies WHERE {_OURS} AND position = %(p)s AND event = %(e)s"
_ADD_ENTRY = """
INSERT INTO dent8.entries
VALUES (%(project)s, %(position)s, %(hash)s, %(write_id)s, %(seq)s, %(data)s)
"""
_ADD_BODY = "INSERT INTO dent8.bodies VALUES (%(project)s, %(position)s, %(event)s, %(data)s)"
_SET_ROWS = """
INSERT INTO dent8.rows SELECT %(project)s, * FROM unnest(%(keys)s::bytea[], %(values)s::bytea[])
ON CONFLICT (project, key) DO UPDATE SET value = excluded.value
"""
_DROP_ROW = f"DELETE FROM dent8.rows WHERE {_OURS} AND key = %(key)s"


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.prefixes: set[str] = set()  # of rows
        self.newest = 0  # how many of the log's last entries


class Expected:
    """What is likely to be asked of a store next."""

    def __init__(self) -> None:
        self.chain_end: int | None = None  # as last seen. A reader of the chain goes on from there.
        self.by_thread = _OfThread()

    def add(self, prefixes: Iterable[str] = (), newest: int = 0) -> None:
        self.by_thread.prefixes.update(prefixes)
        self.by_thread.newest = min(max(self.by_thread.newest, newest), _MOST_NEWEST)

    def forget(self) -> None:
        self.by_thread.prefixes.clear()
        self.by_thread.newest = 0


class Transaction:
    def __init__(
        self,
        connection: Connection,
        project: bytes,
        name: Callable[[Exception], Refused],
        expected: Expected,
    ) -> None:
        self.connection = connection
        self._project = project
        self._name = name
        self._expected = expected
        self._queue: list[Statement] = []
        self._rows = KnownRows()
        self._uses_rows = False
        self._newest: deque[Stored] = deque(maxlen=_MOST_NEWEST)  # the log's end, oldest first
        self._chain_pages: dict[tuple[int, int], list[Stored]] = {}  # by start and limit
        self._expected_bodies: list[tuple[int, int]] = []  # positions and events
        self._bodies: dict[tuple[int, int], bytes] = {}

    # Round trips

    def queue(self, sql: str, **values: object) -> Statement:
        values["project"] = self._project
        self._queue.append(Statement(sql, values))
        return self._queue[-1]

    def send(self) -> None:
        """Sends the queue and no more. Its errors are psycopg's."""
        statements, self._queue = self._queue, []
        self.connection.exchange(statements)

    def begin(self, with_rows: bool) -> None:
        """Sends the queue, and fetches what nearly every transaction starts by reading."""
        self._expected.add(newest=1)
        if with_rows:
            self._use_rows()
        start = self._expected.chain_end
        if start is None:
            self._send_with_expected()
            return
        links = self.queue(_CHAIN, start=start, limit=PAGE)
        self._send_with_expected()
        self._chain_pages[start, PAGE] = list(map(Stored._make, links.rows))

    def run(self, sql: str, **values: object) -> list[Any]:
        statement = self.queue(sql, **values)
        self._round_trip()
        return statement.rows

    def script(self, sql: str) -> None:
        self._round_trip()
        self.connection.execute(sql)

    def _change(self, sql: str, **values: object) -> None:
        self.queue(sql, **values)
        if len(self._queue) >= _LONGEST_QUEUE:
            self._round_trip()

    def _round_trip(self) -> None:
        try:
            self._send_with_expected()
        except psycopg.Error as error:
            raise self._name(error) from None

    def _send_with_expected(self) -> None:
        expected, newest, rows = self._expected.by_thread, None, None
        if expected.newest > len(self._newest):
            newest = self.queue(_NEWEST, limit=expected.newest)
        prefixes = []
        if self._uses_rows:
            prefixes = [prefix for prefix in expected.prefixes if not self._rows.covers(prefix)]
        if prefixes:
            rows = self._queue_rows_under(prefixes, _FEW_ROWS)
        self.send()
        expected.newest = 0
        if self._uses_rows:
            expected.prefixes.clear()
        if newest:
            self._newest.clear()
            self._newest.extend(map(Stored._make, reversed(newest.rows)))
        if rows:
            self._learn(prefixes, _by_prefix(rows), _FEW_ROWS)

    def _use_rows(self) -> None:
        """From now on, a round trip may touch the index."""
        if not self._uses_rows:
            self._uses_rows = True
            self._expected.add([Table.SINGLE])

    def _queue_rows_under(self, prefixes: Sequence[str], limit: int) -> Statement:
        encoded = [prefix.encode() for prefix in prefixes]
        return self.queue(_UNDER_PREFIXES, prefixes=encoded, limit=limit)

    def _learn(self, prefixes: Sequence[str], found: Mapping[int, list[Row]], limit: int) -> None:
        """Keeps the answers, by their prefixes' places, that are short and that no limit cut."""
        if len(self._rows.prefixes) > _MOST_KNOWN:
            self._rows = KnownRows()
        for place, prefix in enumerate(prefixes):
            rows = found.get(place, [])
            if prefix and len(rows) < min(limit, _FEW_ROWS):
                self._rows.learn(prefix, rows)

    # Reading

    def clock(self) -> int:
        return int(self.run("SELECT extract(epoch FROM clock_timestamp())")[0][0] * 1000)

    def _entries(self, sql: str, **values: object) -> list[Stored]:
        return list(map(Stored._make, self.run(sql, **values)))

    def last(self) -> Stored | None:
        if not self._newest:
            self._expected.add(newest=1)
            self._round_trip()
        return self._newest[-1] if self._newest else None

    def entries(self, start: int, limit: int) -> list[Stored]:
        if self._newest and self._newest[0].position <= start:
            return [entry for entry in self._newest if entry.position >= start][:limit]
        sql = f"{_ENTRY} AND position >= %(start)s ORDER BY position LIMIT %(limit)s"
        return self._entries(sql, start=start, limit=limit)

    def chain(self, start: int, limit: int) -> list[Stored]:
        links = self._chain_pages.pop((start, limit), None)
        if links is None:
            links = self._entries(_CHAIN, start=start, limit=limit)
        if 0 < len(links) < limit:
            self._expected.chain_end = links[-1].seq
        return links

    def find(self, write_id: bytes) -> Stored | None:
        return next(iter(self._entries(f"{_ENTRY} AND write_id = %(id)s", id=write_id)), None)

    def body(self, position: int, event: int) -> bytes | None:
        if (position, event) not in self._bodies:
            self._fetch_bodies({(position, event), *self._expected_bodies})
        return self._bodies.get((position, event))

    def _fetch_bodies(self, places: set[tuple[int, int]]) -> None:
        asked = {place: self.queue(_BODY, p=place[0], e=place[1]) for place in places}
        self._expected_bodies.clear()
        self._round_trip()
        if len(self._bodies) > _MOST_BODIES:
            self._bodies.clear()  # or a long read would keep every text
        for place, statement in asked.items():
            if statement.rows:
                self._bodies[place] = statement.rows[0][0]

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        sql = (
            f"SELECT position, event, data FROM dent8.bodies WHERE {_OURS} "
            "AND position >= %(start)s AND position < %(stop)s ORDER BY position, event"
        )
        return list(map(StoredBody._make, self.run(sql, start=start, stop=stop)))

    def get(self, key: str) -> bytes | None:
        if self._rows.covers(key):
            return self._rows.get(key)
        self._use_rows()
        sql = f"SELECT value FROM dent8.rows WHERE {_OURS} AND key = %(key)s"
        found = self.run(sql, key=key.encode())
        return found[0][0] if found else None

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        if self._rows.covers(start, stop):
            return self._rows.scan(start, stop, limit, reverse)
        self._use_rows()
        sql = (
            f"SELECT key, value FROM dent8.rows WHERE {_OURS} AND key >= %(start)s "
            f"AND key < %(stop)s ORDER BY key {'DESC' if reverse else ''} LIMIT %(limit)s"
        )
        found = self.run(sql, start=start.encode(), stop=stop.encode(), limit=limit)
        rows = [(key.decode(errors="replace"), value) for key, value in found]
        if stop == start + END:
            self._learn([start], {0: rows}, limit)
        return rows

    def rows_under(self, prefixes: Sequence[str], limit: int) -> list[list[Row]]:
        if not prefixes:
            return []
        self._use_rows()
        statement = self._queue_rows_under(prefixes, limit)
        self._round_trip()
        found = _by_prefix(statement)
        self._learn(prefixes, found, limit)
        return [found.get(place, []) for place in range(len(prefixes))]

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        if not words:
            return []
        values = postgres_search.values_to_match(words, limit)
        found = self.run(postgres_search.MATCH, tier=tier.value, **values)
        # The best matches are read next. A document is numbered by its body's position and event.
        for number, name in found[:_MOST_BODIES]:
            self._expected_bodies.append(divmod(number, 1 << 16))
            if name and tier is not Tier.TRUSTED:
                self._expected.add([Table.FACT + name])
        return [name for _, name in found]

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        sql = (
            f"SELECT number, fact_id, words FROM dent8.documents WHERE {_OURS} "
            "AND tier = %(tier)s AND number >= %(start)s ORDER BY number LIMIT %(limit)s"
        )
        return list(map(Document._make, self.run(sql, tier=tier.value, start=start, limit=limit)))

    def damage(self) -> list[str]:
        drifted = "The words of the search index are wrong. `dent8 verify --repair` rebuilds it."
        return [drifted] if self.run(postgres_search.DRIFT) else []

    # Writing

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        self._chain_pages.clear()
        if self._newest and self._newest[-1].position < entry.position:
            self._newest.append(entry)
        else:
            self._newest.clear()
        self._change(_ADD_ENTRY, **entry._asdict())
        for event, data in bodies.items():
            self._change(_ADD_BODY, position=entry.position, event=event, data=data)

    def destroy(self, position: int, event: int) -> None:
        sql = f"DELETE FROM dent8.bodies WHERE {_OURS} AND position = %(p)s AND event = %(e)s"
        self._change(sql, p=position, e=event)
        self._bodies.pop((position, event), None)

    def apply(self, changes: Mapping[str, bytes]) -> None:
        kept = {key.encode(): value for key, value in changes.items() if value}
        if kept:
            self._change(_SET_ROWS, keys=list(kept), values=list(kept.values()))
        for key, value in changes.items():
            if not value:
                self._change(_DROP_ROW, key=key.encode())
        self._rows = KnownRows()

    def add_document(self, tier: Tier, document: Document) -> None:
        self.drop_document(tier, document.number)
        values = {**document._asdict(), "length": document.words.count(" ") + 1}
        self._change(postgres_search.ADD_DOCUMENT, tier=tier.value, **values)

    def drop_document(self, tier: Tier, number: int) -> None:
        self._change(postgres_search.DROP_DOCUMENT, tier=tier.value, number=number)

    def clear_indexes(self) -> None:
        for table in ("rows", "documents", "postings"):
            self._change(f"DELETE FROM dent8.{table} WHERE {_OURS}")
        self._rows = KnownRows()


def _by_prefix(statement: Statement) -> dict[int, list[Row]]:
    """The answer to `_UNDER_PREFIXES`, by each prefix's place."""
    found: dict[int, list[Row]] = {}
    for place, key, value in sorted(statement.rows):
        found.setdefault(place, []).append((key.decode(errors="replace"), value))
    return found
