"""One project's vectors on this machine: a small SQLite file beside the pin.

It holds records in the order that they were added, and one *seal*: an HMAC of them all, under a key
that is kept apart from the file. So a record that is changed, moved, added or lost is noticed, and
the file is then thrown away. A reader keeps the hash of what it has read, and reads only what is
new. When records are removed the file gets a new *epoch*, which tells readers to start again.

This module needs no extra, since an erasure must work where the model does not.
"""

import hashlib
import hmac
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Protocol

import apsw
import msgspec
from msgspec import Struct

from dent8.meaning.choice import chosen

VERSION = b"1"  # of how a text becomes a record. The seal covers it, so older ones are made again.
ID_BYTES = 32  # a record starts with the id of its fact
_PAGE = 2048
_WAIT_MILLISECONDS = 5000
# Removed records are overwritten, and no journal outlasts its transaction.
_SETUP = """
    PRAGMA secure_delete = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA synchronous = NORMAL;
"""
_TABLES = """
    CREATE TABLE IF NOT EXISTS records (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS seal (header BLOB NOT NULL, mac BLOB NOT NULL);
"""
_SIGNS_OF_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.ConstraintError)


class Damaged(Exception):
    """The file was not as it was sealed, and has been removed."""


class Progress(Struct, frozen=True):
    """How far into the search index every fact has a vector."""

    next_trusted: int = 0  # the number of a document
    next_notes: int = 0
    # An entry of the log as it was then. In another history the numbers mean nothing.
    position: int = 0
    entry_hash: bytes = b""


class _Header(Struct, frozen=True):
    epoch: bytes
    progress: Progress


class Follower(Protocol):
    """Holds the records in memory."""

    def clear(self) -> None: ...

    def take(self, records: Sequence[bytes]) -> None: ...

    def has(self, raw_id: bytes) -> bool: ...


class VectorFile:
    """Each method raises `Damaged`, or `OSError` if the file is locked or out of reach."""

    def __init__(self, path: str, key: bytes, follower: Follower | None = None) -> None:
        self._path = path
        self._key = key
        self._follower = follower
        self._start_again(b"")

    def _start_again(self, epoch: bytes) -> None:
        self.progress = Progress()
        self._epoch = epoch
        self._mac = b""
        self._last = 0  # the number of the last record that was read
        self._hash = hashlib.sha256()
        if self._follower:
            self._follower.clear()

    def follow(self) -> None:
        """Hands the follower what other processes have added."""
        if not os.path.exists(self._path):
            self._start_again(b"")
            return
        with self._transaction(writing=False) as database:
            self._read_on(database)

    def add(self, records: Sequence[bytes], since: Progress, progress: Progress) -> None:
        """The records carry it from one to the other, unless it is no longer at the first."""
        with self._transaction(writing=True) as database:
            self._read_on(database)
            follower = self._follower
            new = [one for one in records if not (follower and follower.has(one[:ID_BYTES]))]
            database.executemany("INSERT INTO records (record) VALUES (?)", [(x,) for x in new])
            self._hash_new_records(database)
            self._seal(database, progress if self.progress == since else self.progress)

    def forget(self, raw_ids: Collection[bytes]) -> None:
        with self._transaction(writing=True) as database:
            self._read_on(database)
            rows = database.execute(f"SELECT number, substr(record, 1, {ID_BYTES}) FROM records")
            gone = [(number,) for number, raw_id in rows if raw_id in raw_ids]
            if not gone:
                return
            database.executemany("DELETE FROM records WHERE number = ?", gone)
            progress = self.progress
            self._start_again(os.urandom(16))
            self._hash_new_records(database)
            self._seal(database, progress)

    def _read_on(self, database: apsw.Connection) -> None:
        seals = []
        if database.table_exists("main", "seal"):
            seals = database.execute("SELECT CAST(header AS BLOB), mac FROM seal").fetchall()
        if not seals:
            self._start_again(os.urandom(16))
            has_table = database.table_exists("main", "records")
            if has_table and database.execute("SELECT 1 FROM records LIMIT 1").fetchall():
                raise Damaged
            return
        packed, mac = seals[0]
        if mac == self._mac:
            return
        if not isinstance(packed, bytes):
            raise Damaged
        header = msgspec.json.decode(packed, type=_Header)
        if header.epoch != self._epoch:
            self._start_again(header.epoch)
        self._hash_new_records(database)
        if mac != self._mac_of(packed):
            raise Damaged
        self._mac, self.progress = self._mac_of(packed), header.progress

    def _hash_new_records(self, database: apsw.Connection) -> None:
        query = "SELECT number, record FROM records WHERE number > ? ORDER BY number LIMIT ?"
        while True:
            rows = database.execute(query, (self._last, _PAGE)).fetchall()
            records = [record for _, record in rows if isinstance(record, bytes)]
            if len(records) < len(rows):
                raise Damaged
            if not rows:
                return
            self._hash.update(b"".join(records))
            self._last = int(str(rows[-1][0]))
            if self._follower:
                self._follower.take(records)

    def _seal(self, database: apsw.Connection, progress: Progress) -> None:
        packed = msgspec.json.encode(_Header(self._epoch, progress))
        self._mac, self.progress = self._mac_of(packed), progress
        database.execute("DELETE FROM seal; INSERT INTO seal VALUES (?, ?)", (packed, self._mac))

    def _mac_of(self, header: bytes) -> bytes:
        return hmac.digest(self._key, VERSION + self._hash.digest() + header, "sha256")

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[apsw.Connection]:
        """The file is opened each time, since another process may have replaced it."""
        flags = apsw.SQLITE_OPEN_READWRITE
        if writing:
            os.close(os.open(self._path, os.O_CREAT | os.O_WRONLY, 0o600))
        try:
            with closing(apsw.Connection(self._path, flags)) as database:
                database.set_busy_timeout(_WAIT_MILLISECONDS)
                database.execute(_SETUP).fetchall()
                database.execute("BEGIN IMMEDIATE;" + _TABLES if writing else "BEGIN")
                yield database
                database.execute("COMMIT")
        except (Damaged, ValueError, *_SIGNS_OF_DAMAGE):
            self._start_again(b"")
            _remove(self._path)
            raise Damaged from None
        except apsw.Error as error:
            self._start_again(b"")  # what it has taken may not have been checked, or stored
            raise OSError(f"{self._path}: {error}") from None


def forget_in_file(path: str, fact_ids: Collection[str]) -> None:
    """Destroys these facts' vectors. A file that cannot be sealed again goes whole."""
    choice = chosen()
    with suppress(Damaged, OSError):
        if choice and choice.model:
            VectorFile(path, choice.key).forget(set(map(bytes.fromhex, fact_ids)))
            return
    _remove(path)


def _remove(path: str) -> None:
    for name in (path, f"{path}-journal"):
        with suppress(OSError):  # a sandbox may forbid it
            os.remove(name)
