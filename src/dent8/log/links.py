"""Which session wrote each record, and what it had read. This stays on one machine.

The links are a small SQLite file beside the pin, apart from the store and from every backup. They
tell a note that an agent wrote here from one that only says `local` (`core/origins.py`), and answer
"what else came from that page?". A link is added once its write is durable. If that fails, or the
file is lost, a `local` note reads as `unknown` and an `outside` one stays so.
"""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import msgspec

from dent8 import home
from dent8.core.fact import Fact
from dent8.core.origins import Link, NoteOrigin, Session, origin_here
from dent8.trusted.pin import PinFile, Pins

if TYPE_CHECKING:
    import apsw

_WAIT_MILLISECONDS = 5000
# Erased rows are overwritten, and no journal outlasts its transaction.
_SETUP = """
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS links (
        fact TEXT PRIMARY KEY, session BLOB NOT NULL, kept INTEGER NOT NULL DEFAULT 0
    ) WITHOUT ROWID;
"""
_SESSION = msgspec.json.Decoder(Session)


class Links:
    """Under a pin that lasts only as long as its process, so do these."""

    def __init__(self, pins: Pins) -> None:
        self._path = None
        if isinstance(pins, PinFile):
            self._path = home.links_file(pins.project)
        self._connection: apsw.Connection | None = None
        self._lock = threading.RLock()

    def get(self, fact_id: str) -> Link | None:
        for session, kept in self._rows("SELECT session, kept FROM links WHERE fact = ?", fact_id):
            return _link(session, kept)
        return None

    def origin_of(self, record: Fact) -> NoteOrigin | None:
        """What a note or a proposal counts as on this machine. A decision has no origin."""
        stamped = record.origin.had_read
        if record.trusted:
            return None
        if stamped is NoteOrigin.UNKNOWN and not record.kept:
            return stamped  # as for most that programs write, and it saves a query
        return origin_here(stamped, self.get(record.id))

    def all(self) -> dict[str, Link]:
        rows = self._rows("SELECT fact, session, kept FROM links")
        links = {fact: _link(session, kept) for fact, session, kept in rows}
        return {fact: link for fact, link in links.items() if link}

    def add(self, sessions: Mapping[str, Session]) -> None:
        """By fact id. A record's first link stands."""
        rows = [(fact, msgspec.json.encode(session)) for fact, session in sessions.items()]
        self._change("INSERT OR IGNORE INTO links (fact, session) VALUES (?, ?)", rows)

    def keep(self, fact_ids: Iterable[str]) -> None:
        rows = [(fact, msgspec.json.encode(Session())) for fact in fact_ids]
        self._change("INSERT INTO links VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET kept = 1", rows)

    def unkeep(self, fact_ids: Iterable[str]) -> None:
        with suppress(OSError):  # the log no longer has them as kept, which is enough to hold them
            self._change("UPDATE links SET kept = 0 WHERE fact = ?", [(x,) for x in fact_ids])

    def forget(self, fact_ids: Iterable[str]) -> None:
        if self._exists():
            self._change("DELETE FROM links WHERE fact = ?", [(fact,) for fact in fact_ids])

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _exists(self) -> bool:
        return self._connection is not None or bool(self._path and os.path.exists(self._path))

    def _rows(self, query: str, *values: str) -> list[Any]:
        """What cannot be read has no link, which is the safe side."""
        if not self._exists():
            return []
        try:
            with self._connected() as connection:
                return connection.execute(query, values).fetchall()
        except OSError:
            return []

    def _change(self, statement: str, rows: Sequence[tuple[str | bytes, ...]]) -> None:
        """Raises OSError, as where a sandbox forbids it."""
        if rows:
            with self._connected() as connection, connection:
                connection.executemany(statement, rows)

    @contextmanager
    def _connected(self) -> "Iterator[apsw.Connection]":
        import apsw

        with self._lock:
            try:
                if self._connection is None:
                    self._connection = self._open()
                yield self._connection
            except apsw.Error as error:
                raise OSError(f"{self._path}: {error}") from None

    def _open(self) -> "apsw.Connection":
        import apsw

        if self._path and not os.path.exists(self._path):
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = apsw.Connection(self._path or ":memory:")
        connection.set_busy_timeout(_WAIT_MILLISECONDS)
        connection.execute(_SETUP).fetchall()
        return connection


def _link(session: bytes, kept: int) -> Link | None:
    try:
        return Link(_SESSION.decode(session), bool(kept))
    except (ValueError, TypeError):
        return None
