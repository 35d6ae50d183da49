"""Clears erased text out of PostgreSQL's files, as far as this role may.

`DELETE` only marks a row, and a plain `VACUUM` leaves its bytes in the page's free space.
`VACUUM FULL` copies the living rows to new files, with their indexes and TOAST, and truncates the
old files. Three things limit it:

- It copies a deleted row too while any snapshot can still see that row. So the scrub first waits
  for older transactions, and afterwards checks from `relfrozenxid` that none held it back.
- It locks the table, which all projects share. So it waits for the lock only briefly, takes less
  time than dent8's other users will wait, and leaves large tables to an operator.
- It skips, with no error, a table that the role may not maintain.

No role but a superuser reaches the write-ahead log.
"""

import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from dent8.store.postgres_pool import is_behind_a_pooler
from dent8.store.postgres_schema import DROP_SAMPLES, NO_SAMPLES, STATISTICS, TEXT_COLUMNS
from dent8.store.residue import Obstacle, Residue

Connection = psycopg.Connection[Any]

PATIENCE_SECONDS = 5.0  # for older transactions to end, and for the tables' locks
LARGEST_BYTES = 256 * 1024 * 1024  # of all the tables, with their indexes
STATEMENT_SECONDS = 8.0
_TIMEOUTS = f"SET lock_timeout = '1s'; SET statement_timeout = '{STATEMENT_SECONDS:g}s'"
_TABLES = list(TEXT_COLUMNS)
_SAMPLED = """
SELECT EXISTS (
    SELECT FROM unnest(%s::text[], %s::text[]) AS ours (name, col)
    JOIN pg_attribute ON attrelid = name::regclass AND attname = col
    WHERE attstattarget IS DISTINCT FROM 0 OR EXISTS (
        SELECT FROM pg_stats WHERE schemaname || '.' || tablename = name AND attname = col))
"""
_MAY_REWRITE = """
SELECT bool_and(pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') OR
    CASE WHEN current_setting('server_version_num')::int >= 170000
    THEN has_table_privilege(pg_class.oid, 'MAINTAIN') ELSE false END),
    sum(pg_total_relation_size(pg_class.oid))
FROM pg_class, pg_database WHERE pg_class.oid = ANY(%s::regclass[]) AND datname = current_database()
"""
# A snapshot counts in its own database. A transaction that has written counts in all of them.
_OLDER = """
SELECT EXISTS (
    SELECT FROM pg_stat_activity WHERE pid <> pg_backend_pid()
    AND (age(backend_xid) >= age(%(mark)s::xid)
        OR datname = current_database() AND age(backend_xmin) >= age(%(mark)s::xid)))
"""
_FILE = """
SELECT pg_relation_filenode(oid), age(relfrozenxid) < age(%s::xid)
FROM pg_class WHERE oid = %s::regclass
"""


def scrub(connection: Connection) -> Obstacle | None:
    """Returns None, or why the tables still hold the text. It may leave timeouts set."""
    obstacle = _lasting_obstacle(connection)
    if obstacle:
        return obstacle
    deadline = time.monotonic() + PATIENCE_SECONDS
    if not is_behind_a_pooler(connection):
        connection.execute(_TIMEOUTS)
    mark = _outlast_older_transactions(connection, deadline)
    for table in _TABLES:
        obstacle = _rewrite(connection, table, mark, deadline)
        if obstacle:
            return obstacle
    if _is_sampled(connection):
        # Whatever stops this, the columns stay marked as sampled, and are listed.
        with suppress(psycopg.DatabaseError):
            _forget_samples(connection, deadline)
    return None


def _lasting_obstacle(connection: Connection) -> Obstacle | None:
    """What is known to rule a rewrite out, before one is tried."""
    allowed, size = _row(connection, _MAY_REWRITE, [_TABLES])
    if not allowed:
        return "not_allowed"
    if size > LARGEST_BYTES:
        return "too_large"
    return None


def residue(connection: Connection, url: str, last: Obstacle | None) -> Residue:
    """`last` is what the last scrub returned."""
    obstacle = _lasting_obstacle(connection) or last
    address = _as_superuser(connection, url)
    return Residue(connection.info.dbname, obstacle, _is_sampled(connection), address)


def _outlast_older_transactions(connection: Connection, deadline: float) -> str:
    """Returns a transaction id that is later than all that was deleted so far."""
    (mark,) = _row(connection, "SELECT (txid_current() % 4294967296)::text")
    while _row(connection, _OLDER, {"mark": mark})[0] and time.monotonic() < deadline:
        time.sleep(0.05)
    return str(mark)


def _rewrite(connection: Connection, table: str, mark: str, deadline: float) -> Obstacle | None:
    old_file, _ = _row(connection, _FILE, [mark, table])
    while True:
        try:
            _run_briefly(connection, f"VACUUM FULL {table}")
            break
        except psycopg.errors.LockNotAvailable:
            if time.monotonic() > deadline:
                return "busy"
        except (psycopg.errors.QueryCanceled, psycopg.errors.DeadlockDetected):
            return "busy"
        except psycopg.errors.DiskFull:
            return "no_room"
    new_file, is_past_mark = _row(connection, _FILE, [mark, table])
    if new_file == old_file:
        return "not_allowed"
    return None if is_past_mark else "held_back"


def _is_sampled(connection: Connection) -> bool:
    """Tables that release 0.1.0 made let `ANALYZE` copy their text into the catalog."""
    columns = [column for column, _ in TEXT_COLUMNS.values()]
    return bool(_row(connection, _SAMPLED, [_TABLES, columns])[0])


def _forget_samples(connection: Connection, deadline: float) -> None:
    for table, (column, _) in TEXT_COLUMNS.items():
        _run_briefly(connection, f"ALTER TABLE {table} ALTER {column} SET STATISTICS -1")
    for statement in DROP_SAMPLES:
        _run_briefly(connection, statement)
    mark = _outlast_older_transactions(connection, deadline)
    if _rewrite(connection, STATISTICS, mark, deadline) is None:
        _run_briefly(connection, ";".join(NO_SAMPLES))


def _as_superuser(connection: Connection, url: str) -> str:
    """The same database, as a superuser: this role if it is one, or else the cluster's first."""
    sql = "SELECT rolname FROM pg_roles WHERE rolsuper ORDER BY rolname <> current_user, oid"
    (user,) = _row(connection, sql)
    given = conninfo_to_dict(url)
    address = {key: given[key] for key in ("host", "port", "service", "sslmode") if key in given}
    return make_conninfo("", dbname=connection.info.dbname, user=user, **address)


def _run_briefly(connection: Connection, sql: str) -> None:
    """Keeps time here too: a pooler keeps no setting, and `VACUUM` cannot follow `SET LOCAL`."""

    def cancel() -> None:
        with suppress(psycopg.Error):
            connection.cancel_safe()

    timer = threading.Timer(STATEMENT_SECONDS, cancel)
    timer.start()
    try:
        connection.execute(sql)
    finally:
        timer.cancel()
        timer.join()  # or a late cancellation could meet the next statement


def _row(connection: Connection, sql: str, values: Any = None) -> Any:
    return connection.execute(sql, values).fetchone()
