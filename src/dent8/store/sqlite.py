"""The SQLite store: one file in WAL mode, synced in full at every commit."""

import errno
import os
import stat
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, Self

import apsw

from dent8.core.errors import Code, Refused, invalid
from dent8.core.rows import END, Row
from dent8.store import faults, sqlite_search
from dent8.store.protocol import WAIT_SECONDS, Document, Stored, StoredBody, Tier

_APPLICATION_ID = int.from_bytes(b"dnt8")
_SCHEMA_VERSION = 1
_SIDE_FILES = ("-wal", "-shm")
_SLACK_BYTES = 64 * 1024 * 1024  # a failed write gives back the space that it had taken

_LOG = """
CREATE TABLE entries (
    position INTEGER PRIMARY KEY,
    hash BLOB NOT NULL,
    write_id BLOB NOT NULL UNIQUE,
    seq INTEGER,
    data BLOB NOT NULL
);
CREATE UNIQUE INDEX chain ON entries (seq) WHERE seq IS NOT NULL;
CREATE TABLE bodies (
    position INTEGER NOT NULL,
    event INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (position, event)
) WITHOUT ROWID;
"""
_INDEXES = {
    "rows": "CREATE TABLE rows (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
    **{
        f"search_{tier}": f"CREATE VIRTUAL TABLE search_{tier} "
        "USING fts5(words, fact_id UNINDEXED, tokenize=ascii)"
        for tier in Tier
    },
}
# The casts keep the types right whatever a raw edit has put in a column.
_ENTRY = (
    "SELECT position, CAST(hash AS BLOB), CAST(write_id AS BLOB), CAST(seq AS INTEGER), "
    "CAST(data AS BLOB) FROM entries"
)


class SqliteStore:
    keeps_indexes = True

    def __init__(self, path: str, create: bool = False, wait_seconds: int | None = None) -> None:
        """An empty path gives a scratch store, which SQLite deletes when it is closed."""
        self.path = path
        self._wait_seconds = WAIT_SECONDS if wait_seconds is None else wait_seconds
        with self._named_errors():
            if create and path:
                os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            _reopen_side_files(path)
            self._db = apsw.Connection(path, flags=apsw.SQLITE_OPEN_READWRITE)
            self._db.set_busy_timeout(self._wait_seconds * 1000)
            # What a raw edit adds to the schema must not run.
            self._db.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
            self._db.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
            # With the WAL files left in place, a sandboxed agent can still read.
            keep = array("i", [1])
            self._db.file_control("main", apsw.SQLITE_FCNTL_PERSIST_WAL, keep.buffer_info()[0])
            self._db.execute(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON;"
                "PRAGMA journal_size_limit=8388608; PRAGMA cache_size=-32768"
            ).fetchall()
            if create:
                self._create()
            self._check_format()
        self._reading = _Transaction(self._db, self._name, "BEGIN")
        # Taking the lock first: a read that is upgraded later fails at once under contention.
        self._writing = _Transaction(self._db, self._name, "BEGIN IMMEDIATE")

    def _create(self) -> None:
        self._db.pragma("journal_mode", "wal" if self.path else "memory")
        with self._db:
            self._db.execute(_LOG + ";".join(_INDEXES.values()))
            self._db.pragma("application_id", _APPLICATION_ID)
            self._db.pragma("user_version", _SCHEMA_VERSION)

    def _check_format(self) -> None:
        if self._db.pragma("application_id") != _APPLICATION_ID:
            raise Refused(Code.STORE_UNAVAILABLE, f"{self.path} is not a dent8 store. {_RESTORE}")
        if self._db.pragma("user_version") > _SCHEMA_VERSION:
            raise Refused(Code.UPGRADE_REQUIRED, f"A later dent8 wrote {self.path}. Upgrade dent8.")

    def reading(self) -> AbstractContextManager["_Transaction"]:
        return self._reading

    def writing(self) -> AbstractContextManager["_Transaction"]:
        return self._writing

    def version(self) -> object:
        return self._reading.run("PRAGMA data_version"), self._db.total_changes()

    def scrub(self) -> None:
        with self._named_errors():
            for tier in Tier:
                self._db.execute(f"INSERT INTO search_{tier}(search_{tier}) VALUES ('optimize')")
            # A page that was split or merged can keep stale bytes, so every page is written anew.
            self._db.execute("VACUUM")
            self._db.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except (apsw.Error, OSError) as error:
            raise self._name(error) from error

    def _name(self, error: Exception) -> Refused:
        store = f"The store {self.path}" if self.path else "A scratch store in the temporary folder"
        match error:
            case apsw.BusyError() | apsw.LockedError():
                locked = f"{store} has been locked for {self._wait_seconds} s by another process."
                return Refused(Code.STORE_LOCKED, f"{locked} End that process, or try again.")
            case apsw.ConnectionClosedError():
                return invalid("This memory has been closed. Open it again with `dent8.open`.")
            case apsw.FullError():
                return Refused(Code.COMMIT_FAILED, f"{store} cannot be written: {self._no_room()}")
            case apsw.IOError():
                return self._input_or_output(store, error)
            case apsw.ReadOnlyError() | apsw.PermissionsError():
                why = faults.cause(errno.EACCES, *self._files())
                return Refused(Code.STORE_UNAVAILABLE, f"{store} is read-only here: {why}")
            case apsw.CantOpenError():
                return Refused(Code.STORE_UNAVAILABLE, f"{store} cannot be opened: {self._shut()}")
            case OSError():
                why = faults.cause(error.errno, self.path)
                return Refused(Code.STORE_UNAVAILABLE, f"{store} cannot be opened: {why}")
            case apsw.SQLError() | apsw.CorruptError() if _names_an_index(error):
                message = f"{store} has a damaged index. `dent8 verify --repair` rebuilds it."
                return Refused(Code.CORRUPT_INDEX, message)
        return faults.damaged(f"{store} is damaged: {error}. {_RESTORE}")

    def _files(self) -> list[str]:
        if not self.path:
            return []
        real = os.path.realpath(self.path)
        return [real, *(real + side for side in _SIDE_FILES)]

    def _system_error(self) -> int:
        connected = hasattr(self, "_db")
        return self._db.system_errno if connected else 0

    def _input_or_output(self, store: str, error: Exception) -> Refused:
        """SQLite has one name for a full disk, a broken one, and a file that it may not write."""
        number = self._system_error()
        denied = faults.denial(*self._files())
        if denied and not faults.is_lack_of_room(number):
            return Refused(Code.STORE_UNAVAILABLE, f"{store} cannot be written: {denied}")
        if number == errno.EBADF:
            why = "its files were read-only when this program opened them. Restart the program."
            return Refused(Code.STORE_UNAVAILABLE, f"{store} cannot be written: {why}")
        why = faults.cause(number, *self._files())
        return Refused(Code.COMMIT_FAILED, f"{store} failed ({error}): {why}")

    def _no_room(self) -> str:
        """A rewrite or a large sort goes through the temporary folder, maybe on another disk."""
        with suppress(OSError):
            disk = os.statvfs(self.path)
            if disk.f_bavail * disk.f_frsize > 2 * os.path.getsize(self.path) + _SLACK_BYTES:
                return "the temporary folder is full. Set SQLITE_TMPDIR to one that has room."
        return faults.cause(errno.ENOSPC)

    def _shut(self) -> str:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            return "it is not a regular file. Name a file."
        files = self._files()
        denied = faults.denial(*files, writing=False) or faults.denial(*files[1:])
        return denied or faults.cause(self._system_error() or errno.EACCES)


def _reopen_side_files(path: str) -> None:
    """SQLite gives them the store's mode. Those of a store that was once read-only stay so."""
    if not (path and os.access(path, os.W_OK)):
        return
    for side in _SIDE_FILES:
        name = os.path.realpath(path) + side
        with suppress(OSError):
            mode = os.lstat(name).st_mode
            if stat.S_ISREG(mode) and not mode & stat.S_IWUSR:
                os.chmod(name, stat.S_IMODE(mode) | stat.S_IWUSR)


_RESTORE = "Restore it from a backup with `dent8 restore`."


def _names_an_index(error: Exception) -> bool:
    return any(name in str(error) for name in ("rows", "search_", "fts5"))


class _Transaction:
    def __init__(
        self, db: apsw.Connection, name: Callable[[Exception], Refused], begin: str
    ) -> None:
        self._db = db
        self._name = name
        self._begin = begin
        self._moved = array("i", [0])

    def __enter__(self) -> Self:
        self.run(self._begin)
        # A write to a store that a restore has moved aside would be acknowledged, and lost.
        self._db.file_control("main", apsw.SQLITE_FCNTL_HAS_MOVED, self._moved.buffer_info()[0])
        if self._moved[0] and (path := self._db.filename):
            self._roll_back()
            message = f"The store {path} has been replaced or removed. Restart this program."
            raise Refused(Code.STORE_UNAVAILABLE, message)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self.run("COMMIT")
                return
        except BaseException:
            self._roll_back()
            raise
        self._roll_back()

    def _roll_back(self) -> None:
        with suppress(apsw.Error):
            if self._db.in_transaction:
                self._db.execute("ROLLBACK")

    def run(self, sql: str, *values: Any) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise self._name(error) from error

    def _each(self, sql: str, rows: Sequence[Any]) -> list[Any]:
        try:
            return self._db.executemany(sql, rows).fetchall()
        except (apsw.Error, UnicodeDecodeError) as error:
            raise self._name(error) from error

    def _entries(self, where: str, *values: Any) -> list[Stored]:
        return list(map(Stored._make, self.run(f"{_ENTRY} {where}", *values)))

    def last(self) -> Stored | None:
        return next(iter(self._entries("ORDER BY position DESC LIMIT 1")), None)

    def entries(self, start: int, limit: int) -> list[Stored]:
        return self._entries("WHERE position >= ? ORDER BY position LIMIT ?", start, limit)

    def chain(self, start: int, limit: int) -> list[Stored]:
        return self._entries("WHERE seq BETWEEN ? AND 1e18 ORDER BY seq LIMIT ?", start, limit)

    def find(self, write_id: bytes) -> Stored | None:
        return next(iter(self._entries("WHERE write_id = ?", write_id)), None)

    def body(self, position: int, event: int) -> bytes | None:
        sql = "SELECT CAST(data AS BLOB) FROM bodies WHERE position = ? AND event = ?"
        found = self.run(sql, position, event)
        return found[0][0] if found else None

    def bodies(self, start: int, stop: int) -> list[StoredBody]:
        sql = (
            "SELECT position, event, CAST(data AS BLOB) FROM bodies "
            "WHERE position >= ? AND position < ? ORDER BY position, event"
        )
        return list(map(StoredBody._make, self.run(sql, start, stop)))

    def get(self, key: str) -> bytes | None:
        found = self.run("SELECT CAST(value AS BLOB) FROM rows WHERE key = ?", key)
        return found[0][0] if found else None

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        sql = "SELECT key, CAST(value AS BLOB) FROM rows WHERE key >= ? AND key < ? ORDER BY key"
        return self.run(f"{sql} DESC LIMIT ?" if reverse else f"{sql} LIMIT ?", start, stop, limit)

    def rows_under(self, prefixes: Sequence[str], limit: int) -> list[list[Row]]:
        sql = (
            "SELECT ?, key, CAST(value AS BLOB) FROM rows WHERE key >= ? AND key < ? "
            f"ORDER BY key LIMIT {limit:d}"
        )
        asked = [(place, prefix, prefix + END) for place, prefix in enumerate(prefixes)]
        found: list[list[Row]] = [[] for _ in prefixes]
        for place, key, value in self._each(sql, asked):
            found[place].append((key, value))
        return found

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        return sqlite_search.match(self.run, f"search_{tier}", words, limit)

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        sql = f"SELECT rowid, fact_id, words FROM search_{tier} WHERE rowid >= ? ORDER BY rowid"
        return list(map(Document._make, self.run(f"{sql} LIMIT ?", start, limit)))

    def damage(self) -> list[str]:
        # SQLite checks a search table by what this connection last read of it, and so would take
        # another program's note for damage. A read brings that up to date.
        for tier in Tier:
            with suppress(Refused):  # the check meets it again
                self.documents(tier, 0, 1)
        return [row[0] for row in self.run("PRAGMA integrity_check(20)") if row[0] != "ok"]

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        self.run("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", *entry)
        rows = [(entry.position, event, data) for event, data in bodies.items()]
        # A body can be there already only if its entry was deleted from the end of the log.
        self._each("INSERT OR REPLACE INTO bodies VALUES (?, ?, ?)", rows)

    def destroy(self, position: int, event: int) -> None:
        self.run("DELETE FROM bodies WHERE position = ? AND event = ?", position, event)

    def apply(self, changes: Mapping[str, bytes]) -> None:
        kept = [row for row in changes.items() if row[1]]
        self._each("INSERT OR REPLACE INTO rows VALUES (?, ?)", kept)
        if len(kept) < len(changes):
            gone = [(key,) for key, value in changes.items() if not value]
            self._each("DELETE FROM rows WHERE key = ?", gone)

    def add_document(self, tier: Tier, document: Document) -> None:
        sql = f"INSERT OR REPLACE INTO search_{tier} (rowid, fact_id, words) VALUES (?, ?, ?)"
        self.run(sql, *document)

    def drop_document(self, tier: Tier, number: int) -> None:
        self.run(f"DELETE FROM search_{tier} WHERE rowid = ?", number)

    def clear_indexes(self) -> None:
        for name, create in _INDEXES.items():
            self.run(f"DROP TABLE IF EXISTS {name}; {create}")
