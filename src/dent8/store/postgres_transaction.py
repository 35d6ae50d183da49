"""One project's rows in one PostgreSQL transaction. Every statement here names the project."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import psycopg

from dent8.core.errors import Refused
from dent8.core.rows import Row
from dent8.store.protocol import ANY_ENDING, Document, Stored, StoredBody, Tier

_OURS = "project = %(project)s"
_ENTRY = f"SELECT position, hash, write_id, seq, data FROM dent8.entries WHERE {_OURS}"
_TIER = f"{_OURS} AND tier = %(tier)s"
_LONGEST_WORD = 200  # an index cannot hold a word of any length
_AFTER_ALL_LETTERS = "\U0010ffff"
_WORDS = f"""
SELECT left(word, {_LONGEST_WORD}) AS word, count(*)::integer AS count
FROM unnest(string_to_array(words, ' ')) AS word GROUP BY 1
"""
_POSTINGS = "SELECT project, tier, word, number, count, length"
# BM25, with the constants of SQLite's. Rounding makes equal scores equal in any order of adding.
_MATCH = f"""
WITH totals AS MATERIALIZED (
    SELECT count(*)::float8 AS size, avg(length)::float8 AS mean FROM dent8.documents WHERE {_TIER}
), hits AS (
    SELECT number, count, length, count(*) OVER (PARTITION BY low, high)::float8 AS spread
    FROM unnest(%(lows)s::text[], %(highs)s::text[]) AS asked(low, high), LATERAL (
        SELECT number, sum(count) AS count, length FROM dent8.postings
        WHERE {_TIER} AND word COLLATE "C" BETWEEN low AND high GROUP BY number, length
    ) AS postings
), best AS (
    SELECT number, round(1e12 * sum(
        greatest(ln(greatest(size - spread + 0.5, 0.5) / (spread + 0.5)), 1e-6)
        * count * 2.2::float8 / (count + 1.2 * (0.25 + 0.75 * length::float8 / mean))
    )) AS score
    FROM hits, totals GROUP BY number ORDER BY score DESC, number DESC LIMIT %(limit)s
)
SELECT coalesce((SELECT fact_id FROM dent8.documents WHERE {_TIER} AND number = best.number), '')
FROM best ORDER BY score DESC, number DESC
"""
_DRIFT = f"""
WITH due AS ({_POSTINGS} FROM dent8.documents, LATERAL ({_WORDS}) AS w WHERE {_OURS}),
held AS ({_POSTINGS} FROM dent8.postings WHERE {_OURS})
(TABLE due EXCEPT TABLE held) UNION ALL (TABLE held EXCEPT TABLE due) LIMIT 1
"""
_ADD_DOCUMENT = f"""
WITH added AS (
    INSERT INTO dent8.documents
    VALUES (%(project)s, %(tier)s, %(number)s, %(fact_id)s, %(words)s, %(length)s)
    ON CONFLICT DO NOTHING RETURNING *
), posted AS (INSERT INTO dent8.postings {_POSTINGS} FROM added, LATERAL ({_WORDS}) AS w)
SELECT number FROM added
"""
_DROP_DOCUMENT = f"""
WITH gone AS (DELETE FROM dent8.documents WHERE {_TIER} AND number = %(number)s RETURNING words)
DELETE FROM dent8.postings WHERE {_TIER} AND number = %(number)s
AND word = ANY(ARRAY(SELECT word FROM gone, LATERAL ({_WORDS}) AS w))
"""
_APPEND = """
WITH entry AS (
    INSERT INTO dent8.entries
    VALUES (%(project)s, %(position)s, %(hash)s, %(write_id)s, %(seq)s, %(data)s)
)
INSERT INTO dent8.bodies
SELECT %(project)s, %(position)s, * FROM unnest(%(events)s::bigint[], %(bodies)b::bytea[])
"""
_SET_ROWS = """
INSERT INTO dent8.rows SELECT %(project)s, * FROM unnest(%(keys)b::bytea[], %(values)b::bytea[])
ON CONFLICT (project, key) DO UPDATE SET value = excluded.value
"""


class Transaction:
    def __init__(
        self,
        connection: psycopg.Connection[Any],
        project: bytes,
        name: Callable[[Exception], Refused],
    ) -> None:
        self._cursor, self._project, self._name = connection.cursor(binary=True), project, name

    def run(self, sql: str, **values: object) -> list[Any]:
        try:
            self._cursor.execute(sql, {"project": self._project, **values})
            return self._cursor.fetchall() if self._cursor.rownumber is not None else []
        except psycopg.Error as error:
            raise self._name(error) from None

    def script(self, sql: str) -> None:
        self._cursor.connection.execute(sql)

    def clock(self) -> int:
        return int(self.run("SELECT extract(epoch FROM clock_timestamp())")[0][0] * 1000)

    def _entries(self, rest: str, **values: object) -> list[Stored]:
        return list(map(Stored._make, self.run(f"{_ENTRY} {rest}", **values)))

    def last(self) -> Stored | None:
        return next(iter(self._entries("ORDER BY position DESC LIMIT 1")), None)

    def entries(self, start: int, limit: int) -> list[Stored]:
        rest = "AND position >= %(start)s ORDER BY position LIMIT %(limit)s"
        return self._entries(rest, start=start, limit=limit)

    def chain(self, start: int, limit: int) -> list[Stored]:
        rest = "AND seq >= %(start)s ORDER BY seq LIMIT %(limit)s"
        return self._entries(rest, start=start, limit=limit)

    def find(self, write_id: bytes) -> Stored | None:
        return next(iter(self._entries("AND write_id = %(id)s", id=write_id)), None)

    def body(self, position: int, event: int) -> bytes | None:
        sql = f"SELECT data FROM dent8.bodies WHERE {_OURS} AND position = %(p)s AND event = %(e)s"
        found = self.run(sql, p=position, e=event)
        return found[0][0] if found else None

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        sql = (
            f"SELECT position, event, data FROM dent8.bodies WHERE {_OURS} "
            "AND position >= %(start)s AND position < %(stop)s ORDER BY position, event"
        )
        return list(map(StoredBody._make, self.run(sql, start=start, stop=stop)))

    def get(self, key: str) -> bytes | None:
        sql = f"SELECT value FROM dent8.rows WHERE {_OURS} AND key = %(key)s"
        found = self.run(sql, key=key.encode())
        return found[0][0] if found else None

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        sql = (
            f"SELECT key, value FROM dent8.rows WHERE {_OURS} AND key >= %(start)s "
            f"AND key < %(stop)s ORDER BY key {'DESC' if reverse else ''} LIMIT %(limit)s"
        )
        found = self.run(sql, start=start.encode(), stop=stop.encode(), limit=limit)
        return [(key.decode(errors="replace"), value) for key, value in found]

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        if not words:
            return []
        cut = list(dict.fromkeys(word[:_LONGEST_WORD] for word in words))
        lows = [word.removesuffix(ANY_ENDING) for word in cut]
        highs = [word.replace(ANY_ENDING, _AFTER_ALL_LETTERS) for word in cut]
        found = self.run(_MATCH, tier=tier.value, lows=lows, highs=highs, limit=limit)
        return [row[0] for row in found]

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        sql = (
            f"SELECT number, fact_id, words FROM dent8.documents WHERE {_TIER} "
            "AND number >= %(start)s ORDER BY number LIMIT %(limit)s"
        )
        return list(map(Document._make, self.run(sql, tier=tier.value, start=start, limit=limit)))

    def damage(self) -> list[str]:
        drifted = "The words of the search index are wrong. `dent8 verify --repair` rebuilds it."
        return [drifted] if self.run(_DRIFT) else []

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        self.run(_APPEND, **entry._asdict(), events=list(bodies), bodies=list(bodies.values()))

    def destroy(self, position: int, event: int) -> None:
        sql = f"DELETE FROM dent8.bodies WHERE {_OURS} AND position = %(p)s AND event = %(e)s"
        self.run(sql, p=position, e=event)

    def apply(self, changes: Mapping[str, bytes]) -> None:
        if kept := {key.encode(): value for key, value in changes.items() if value}:
            self.run(_SET_ROWS, keys=list(kept), values=list(kept.values()))
        if gone := [key.encode() for key, value in changes.items() if not value]:
            self.run(f"DELETE FROM dent8.rows WHERE {_OURS} AND key = ANY(%(keys)b)", keys=gone)

    def add_document(self, tier: Tier, document: Document) -> None:
        length = document.words.count(" ") + 1
        while not self.run(_ADD_DOCUMENT, tier=tier.value, **document._asdict(), length=length):
            self.drop_document(tier, document.number)

    def drop_document(self, tier: Tier, number: int) -> None:
        self.run(_DROP_DOCUMENT, tier=tier.value, number=number)

    def clear_indexes(self) -> None:
        for table in ("rows", "documents", "postings"):
            self.run(f"DELETE FROM dent8.{table} WHERE {_OURS}")
