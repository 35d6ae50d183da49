"""The PostgreSQL store: many projects in one database, each under a lock of its own.

A note takes three round trips: one that takes the lock and reads what is expected, one for the ids
that the write turns out to have, and one for its changes and the COMMIT.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from dent8.core.errors import Code, Refused
from dent8.store import faults, postgres_scrub
from dent8.store.postgres_pipeline import Connection, Statement
from dent8.store.postgres_pool import Connections
from dent8.store.postgres_schema import TABLES
from dent8.store.postgres_transaction import Expected, Transaction
from dent8.store.postgres_url import without_password
from dent8.store.protocol import WAIT_SECONDS
from dent8.store.residue import Obstacle, Residue

# Every query has an index, but a plan made while a table was empty would keep scanning it.
# Keys have no statistics, so a bitmap scan could read a whole range to return its first rows,
# and a plan for the values at hand would be no better than the one that is kept.
_SETTINGS = """
SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
    set_config('jit', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true),
    set_config('lock_timeout', %(wait)s, true)
"""
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# READ COMMITTED, or the snapshot would be older than the lock.
_BEGIN_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
# A frozen writer loses its lock.
_WRITERS_SETTINGS = f"""{_SETTINGS},
    set_config('idle_in_transaction_session_timeout', '5min', true),
    CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
"""
_LOCK = "SELECT true FROM pg_advisory_xact_lock(%(lock)s::bigint)"


class PostgresStore:
    """It borrows a connection for each transaction, so an outage ends when the database is back."""

    keeps_indexes = True

    def __init__(
        self, url: str, project: str, create: bool = False, wait_seconds: int | None = None
    ) -> None:
        self._connections = Connections.of(url)
        self._shown = without_password(url)
        self._project = bytes.fromhex(project)
        self._wait_seconds = WAIT_SECONDS if wait_seconds is None else wait_seconds
        self._unscrubbed: Obstacle | None = None  # why the last scrub left text in the tables
        self._expected = Expected()
        if create:
            self._create()

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._within(self._begin_reading)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._within(self._begin_writing, writes=True)

    def expect(self, prefixes: Iterable[str], newest: int = 0) -> None:
        self._expected.add(prefixes, newest)

    def version(self) -> None:
        return None

    def scrub(self) -> None:
        self._unscrubbed = "cut_short"
        with self._outside_transactions() as connection:
            self._unscrubbed = postgres_scrub.scrub(connection)

    def residue(self) -> Residue:
        with self._outside_transactions() as connection:
            return postgres_scrub.residue(connection, self._shown, self._unscrubbed)

    def close(self) -> None:
        self._connections.release()

    def _create(self) -> None:
        with self._within(self._begin_creating, writes=True) as transaction:
            if transaction.run("SELECT to_regclass('dent8.entries') IS NULL") == [(True,)]:
                transaction.script(TABLES)

    def _begin_reading(self, connection: Connection) -> Transaction:
        transaction = Transaction(connection, self._project, self._name, self._expected)
        transaction.queue(_BEGIN_READING)
        transaction.queue(_SETTINGS, wait=f"{self._wait_seconds}s")
        # The decisions are served even if the index cannot be read, so it is not touched yet.
        transaction.begin(with_rows=False)
        return transaction

    def _begin_writing(self, connection: Connection) -> Transaction:
        transaction = self._asking_for_lock(connection, int.from_bytes(self._project[:7]))
        transaction.begin(with_rows=True)
        return transaction

    def _begin_creating(self, connection: Connection) -> Transaction:
        transaction = self._asking_for_lock(connection, 0)
        transaction.send()
        return transaction

    def _asking_for_lock(self, connection: Connection, lock: int) -> Transaction:
        transaction = Transaction(connection, self._project, self._name, self._expected)
        transaction.queue(_BEGIN_WRITING)
        transaction.queue(_WRITERS_SETTINGS, wait=f"{self._wait_seconds}s")
        transaction.queue(_LOCK, lock=lock)
        return transaction

    @contextmanager
    def _within(
        self, begin: Callable[[Connection], Transaction], writes: bool = False
    ) -> Iterator[Transaction]:
        try:
            with self._connections.transaction(begin) as transaction:
                yield transaction
                if writes:
                    self._commit(transaction)
                else:
                    self._end_reading(transaction)
        except psycopg.Error as error:
            raise self._name(error) from None
        finally:
            self._expected.forget()

    @contextmanager
    def _outside_transactions(self) -> Iterator[Connection]:
        """A connection of its own, so that its settings reach nobody else."""
        try:
            with self._connections.connect() as connection:
                yield connection
        except psycopg.Error as error:
            raise self._name(error) from None

    def _commit(self, transaction: Transaction) -> None:
        connection = transaction.connection
        if connection.pgconn.transaction_status == TransactionStatus.INERROR:
            # The caller let an error pass. COMMIT would roll back, and report none.
            raise Refused(Code.COMMIT_FAILED, f"{self._shown} undid the write. Try again.")
        if connection.has_spoken_unasked():
            # The session has most likely ended. With no COMMIT sent, the outcome is certain.
            transaction.send()
        commit = transaction.queue("COMMIT")
        try:
            transaction.send()
        except psycopg.OperationalError as error:
            stopped_before_commit = not (commit.failed or connection.broken)
            if stopped_before_commit or (error.sqlstate or "").startswith(_SERVER_FAULTS):
                raise  # it answered, so the write is not stored
            message = f"The database {self._shown} went away during a commit."
            advice = "The write may have been stored. Look for it once the database is back."
            raise Refused(Code.COMMIT_FAILED, f"{message} {advice}") from None

    def _end_reading(self, transaction: Transaction) -> None:
        with suppress(psycopg.OperationalError):  # what was read stands
            transaction.connection.exchange([Statement("COMMIT")])

    def _name(self, error: Exception) -> Refused:
        store = f"The database {self._shown}"
        # Only the first line: the details of a broken constraint quote the row.
        cause = str(error).partition("\n")[0][:300]
        match error:
            case errors.LockNotAvailable():
                message = f"{store} has had this project locked for {self._wait_seconds} s."
                return Refused(Code.STORE_LOCKED, f"{message} Try again.")
            case errors.DiskFull():
                return Refused(Code.COMMIT_FAILED, f"{store} is full ({cause}). Free some space.")
            case errors.ReadOnlySqlTransaction():
                message = f"{store} is read-only: it is a standby, or is set to be ({cause})."
                return Refused(Code.STORE_UNAVAILABLE, f"{message} Write to the primary.")
            case errors.InsufficientPrivilege() if error.diag.source_file in _FILE_LAYER:
                # The same code stands for a file that the server's own user may not open.
                return Refused(Code.STORE_UNAVAILABLE, f"{store} says: {cause}. {_OPERATOR}")
            case errors.UndefinedTable() | errors.InvalidSchemaName():
                return faults.damaged(f"{store} lacks dent8's tables. {_SCHEMA}")
            case errors.DataCorrupted() | errors.IndexCorrupted():
                return faults.damaged(f"{store} is damaged ({cause}). {_OPERATOR}")
            case errors.InsufficientPrivilege():
                return Refused(Code.STORE_UNAVAILABLE, f"{store} says: {cause}. {_SCHEMA}")
            case errors.QueryCanceled():
                message = f"{store} stopped the request ({cause})."
                advice = "Try again, or raise its statement_timeout."
                return Refused(Code.STORE_UNAVAILABLE, f"{message} {advice}")
            case errors.DeadlockDetected() | errors.SerializationFailure():
                return Refused(
                    Code.STORE_LOCKED, f"{store} gave way to other work ({cause}). Try again."
                )
            case psycopg.Error(sqlstate=str(state)) if state.startswith(_SERVER_FAULTS):
                return Refused(Code.STORE_UNAVAILABLE, f"{store} says: {cause}. {_OPERATOR}")
            case psycopg.OperationalError(sqlstate=None) if _TURNED_AWAY.search(cause):
                message = f"{store} turned this user away ({cause})."
                return Refused(Code.STORE_UNREACHABLE, f"{message} Check the URL and ~/.pgpass.")
            case psycopg.OperationalError() | errors.IdleInTransactionSessionTimeout():
                message = f"{store} cannot be reached ({cause}). Check that it runs, and the URL."
                return Refused(Code.STORE_UNREACHABLE, message)
        return Refused(Code.STORE_UNAVAILABLE, f"{store} refused: {cause}. {_OPERATOR}")


_SCHEMA = "Have its owner run what `dent8 schema postgres` prints, and grant you dent8_writer."
_OPERATOR = "Tell whoever runs the database."
_FILE_LAYER = ("md.c", "fd.c")  # the parts of the server that open its files, in any language
_SERVER_FAULTS = ("53", "54", "58")  # SQLSTATE classes: resources, limits, input and output
# A connection that fails has no SQLSTATE.
_TURNED_AWAY = re.compile(
    "password|pg_hba|does not exist|not permitted to log in|permission denied"
)
