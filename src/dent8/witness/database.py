"""The SQLite file in a witness's folder: its tables, and durable transactions on it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from dent8.core.errors import Code, Refused

_BUSY_MILLISECONDS = 5000
_SCHEMA = """
CREATE TABLE IF NOT EXISTS own_keys (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, file TEXT NOT NULL
) STRICT;
CREATE TABLE IF NOT EXISTS logs (
    origin TEXT PRIMARY KEY, origin_hash TEXT NOT NULL UNIQUE, note BLOB
) STRICT;
CREATE TABLE IF NOT EXISTS log_keys (
    origin TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (origin, key)
) STRICT;
CREATE TABLE IF NOT EXISTS evidence (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    origin TEXT NOT NULL, conflict TEXT NOT NULL, size INTEGER NOT NULL, root BLOB NOT NULL,
    time INTEGER NOT NULL, held BLOB, request BLOB NOT NULL,
    UNIQUE (origin, conflict, size, root)
) STRICT;
"""


class Database:
    """One connection, which threads take in turns. Other processes may have their own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._turn = threading.Lock()
        with self._refusing():
            self._connection = apsw.Connection(str(path))
            self._connection.set_busy_timeout(_BUSY_MILLISECONDS)
            # A head that is forgotten after it was cosigned would let a fork through.
            self._connection.pragma("journal_mode", "wal")
            self._connection.pragma("synchronous", "full")
            self._connection.pragma("fullfsync", True)
            self._connection.execute(_SCHEMA)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[apsw.Connection]:
        """A writer holds the lock from its first read, and is on disk when the block ends."""
        with self._turn, self._refusing():
            self._connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield self._connection
                self._connection.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self._connection.execute("ROLLBACK")

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except apsw.BusyError:
            raise Refused(
                Code.STORE_LOCKED, f"another process holds {self._path}; try again"
            ) from None
        except apsw.Error as error:
            raise Refused(
                Code.STORE_UNAVAILABLE,
                f"cannot use {self._path}: {error}; check the file, its permissions and the disk",
            ) from None
