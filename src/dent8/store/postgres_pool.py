"""The connections to one database, shared by all of its projects that this process has open.

A connection is borrowed for one transaction, so an idle project holds none. `psycopg_pool` keeps a
few for the next transaction, and closes those that nobody uses. Two things are added to it:

- It connects in the background, and tells a caller only that it waited in vain. So a caller that
  gets nothing at once connects for itself, and meets the real reason, such as a wrong password.
- Its threads do not survive a fork, and two processes must never share a socket. So each process
  starts a pool of its own, and leaves alone the one that it inherited.

A pooler, such as PgBouncer, may give each transaction to another session of the server. So behind
one, nothing is left in a session: no prepared statement, and no setting.
"""

import atexit
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from dent8.core.errors import invalid
from dent8.store.postgres_pipeline import Connection

T = TypeVar("T")

POOLED = 8
IDLE_SECONDS = 60.0  # the pool closes one unused connection each time that this passes
_PATIENCE_SECONDS = 0.1
# A database that has vanished is noticed in seconds. A URL may say otherwise.
_DEFAULTS = {
    "application_name": "dent8",
    "connect_timeout": "3",
    "tcp_user_timeout": "10000",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
}

# With no handler, Python would print the pool's warnings beside dent8's own refusal.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


def is_behind_a_pooler(connection: psycopg.Connection[Any]) -> bool:
    """A pooler greets a client with a process id of its own, so that cancellations come to it."""
    found = connection.execute("SELECT pg_backend_pid()", prepare=False).fetchone()
    return found != (connection.info.backend_pid,)


def _configure(connection: Connection) -> None:
    connection.keeps_statements = not is_behind_a_pooler(connection)


class Connections:
    _by_url: ClassVar[dict[str, "Connections"]] = {}
    _lock = threading.Lock()

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            # The error quotes the URL, password and all.
            raise invalid("A database's URL is like postgresql://user@host:5432/name.") from None
        self._options: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "UTF8"}
        self._options["autocommit"] = True
        # psycopg would drop all of a session's statements at a rollback, if it had some of its own.
        self._options["prepare_threshold"] = None
        self._pools: dict[int, ConnectionPool[Connection]] = {}  # by process id
        self._users = 0
        atexit.register(self._close_pool)

    @classmethod
    def of(cls, url: str) -> "Connections":
        """Each call is matched by one of `release`."""
        with cls._lock:
            if url not in cls._by_url:
                cls._by_url[url] = cls(url)
            connections = cls._by_url[url]
            connections._users += 1
        return connections

    def release(self) -> None:
        with self._lock:
            self._users = max(self._users - 1, 0)
        if not self._users:
            self._close_pool()

    def connect(self) -> Connection:
        """A connection of the caller's own, which no pool takes back. It prepares nothing."""
        return Connection.connect(**self._options)

    @contextmanager
    def transaction(self, begin: Callable[[Connection], T]) -> Iterator[T]:
        """What `begin` makes of a connection. What the caller does not commit is undone."""
        with self._borrowed() as connection:
            begun = self._begin_if_alive(connection, begin) if connection else None
            if begun is not None:
                yield begun
                return
        connection = self.connect()
        try:
            yield begin(connection)
        finally:
            connection.close()

    @contextmanager
    def _borrowed(self) -> Iterator[Connection | None]:
        pool, connection = self._pool(), None
        if pool:
            with suppress(PoolTimeout, PoolClosed):
                connection = pool.getconn(_PATIENCE_SECONDS)
        try:
            yield connection
        finally:
            if pool and connection:
                with suppress(psycopg.Error):
                    connection.rollback()
                if connection.broken:
                    pool.drain()  # what ended this one has most likely ended the others
                pool.putconn(connection)

    @staticmethod
    def _begin_if_alive(connection: Connection, begin: Callable[[Connection], T]) -> T | None:
        """The pool's own check of an idle connection would cost a round trip each time."""
        try:
            return begin(connection)
        except psycopg.Error:
            if connection.broken:
                return None
            raise

    def _pool(self) -> ConnectionPool[Connection] | None:
        """None once every store has been closed."""
        process = os.getpid()
        with self._lock:
            if self._users and process not in self._pools:
                self._pools[process] = ConnectionPool(
                    connection_class=Connection,
                    kwargs=self._options,
                    configure=_configure,
                    min_size=0,
                    max_size=POOLED,
                    max_idle=IDLE_SECONDS,
                    reconnect_timeout=0,  # the next transaction tries again
                    num_workers=1,
                    open=True,
                )
            return self._pools.get(process)

    def _close_pool(self) -> None:
        with self._lock:
            pool = self._pools.pop(os.getpid(), None)
        if pool:
            pool.close(_PATIENCE_SECONDS)
