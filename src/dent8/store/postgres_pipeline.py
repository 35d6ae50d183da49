"""A connection that sends many statements in one round trip, by libpq's pipeline mode.

The server runs them in order. After an error it skips the rest, so a COMMIT that follows a failed
statement never runs. Values travel as parameters, since the text of a statement can end up in the
server's log, which no erasure reaches.

`Connection.pipeline` of psycopg is not used. It makes several system calls for each statement, and
ends with a Flush after the Sync, for which PgBouncer gives an idle client one of its sessions.
"""

import itertools
import re
import select
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import psycopg
import psycopg.abc
from psycopg.adapt import PyFormat, Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGresult

_PARAMETER = re.compile(r"%\((\w+)\)s")
_NUMBERS = itertools.count()
_Shape = tuple[bytes, tuple[int, ...]]  # a statement's text, and the types of its parameters


class Statement:
    """`sql` names its values as in `%(name)s`. The rest is set once the server has answered."""

    def __init__(self, sql: str, values: Mapping[str, object] | None = None) -> None:
        self.sql = sql
        self.values = values or {}
        self.rows: list[Any] = []
        self.failed = False


class Connection(psycopg.Connection[Any]):
    keeps_statements = False  # whether it is worth preparing them, and safe to

    def exchange(self, statements: Sequence[Statement]) -> None:
        """One round trip. Raises the first error."""
        results: list[PGresult] = []
        awaited: list[Statement | _Shape] = []
        lost = None
        try:
            self.pgconn.enter_pipeline_mode()
            for statement in statements:
                self._send(statement, awaited)
            self.pgconn.pipeline_sync()
            self._receive(results)
            self.pgconn.exit_pipeline_mode()
        except psycopg.OperationalError as error:
            self.pgconn.finish()
            lost = error  # the server's last words, if it had any, say more
        except BaseException:
            self.pgconn.finish()  # or its next user would get these answers
            raise
        self._hand_out(awaited, results)
        if lost:
            raise lost

    def has_spoken_unasked(self) -> bool:
        """A server does that when it ends a session."""
        return self._wait(select.POLLIN, milliseconds=0)

    @cached_property
    def _transformer(self) -> psycopg.abc.Transformer:
        return Transformer(self)

    @cached_property
    def _statement_names(self) -> dict[_Shape, bytes]:
        return {}

    def _send(self, statement: Statement, awaited: list[Statement | _Shape]) -> None:
        sql, names = _numbered(statement.sql)
        values = [statement.values[name] for name in names]
        data = self._transformer.dump_sequence(values, [PyFormat.BINARY] * len(values))
        types, formats = self._transformer.types or (), self._transformer.formats
        if self.keeps_statements:
            name = self._name_of((sql, types), awaited)
            self.pgconn.send_query_prepared(name, data, formats, Format.BINARY)
        else:
            self.pgconn.send_query_params(sql, data, types, formats, Format.BINARY)
        awaited.append(statement)

    def _name_of(self, shape: _Shape, awaited: list[Statement | _Shape]) -> bytes:
        """Prepares the statement in the same round trip, if this session does not have it."""
        if shape not in self._statement_names:
            name = self._statement_names[shape] = b"dent8_%d" % next(_NUMBERS)
            self.pgconn.send_prepare(name, *shape)
            awaited.append(shape)
        return self._statement_names[shape]

    def _receive(self, results: list[PGresult]) -> None:
        # A server whose answers are not read stops reading, so they are taken in while sending.
        while self.pgconn.flush():
            self._wait(select.POLLIN | select.POLLOUT)
            self.pgconn.consume_input()
        while True:
            while self.pgconn.is_busy():
                self._wait(select.POLLIN)
                self.pgconn.consume_input()
            result = self.pgconn.get_result()
            if result is None:  # it comes between two statements' results
                if self.broken:
                    raise psycopg.OperationalError("the connection is lost")
            elif result.status == ExecStatus.PIPELINE_SYNC:
                return
            else:
                results.append(result)

    def _hand_out(self, awaited: list[Statement | _Shape], results: list[PGresult]) -> None:
        for place, (asked, result) in enumerate(zip(awaited, results, strict=False)):
            if result.status == ExecStatus.FATAL_ERROR:
                self._give_up(awaited[place:])
                raise error_from_result(result)
            if isinstance(asked, Statement) and result.ntuples:
                self._transformer.set_pgresult(result)
                asked.rows = self._transformer.load_rows(0, result.ntuples, tuple)

    def _give_up(self, undone: list[Statement | _Shape]) -> None:
        """The first of these failed, and the server skipped the others."""
        for asked in undone:
            if not isinstance(asked, Statement):
                del self._statement_names[asked]
        next(asked for asked in undone if isinstance(asked, Statement)).failed = True

    def _wait(self, events: int, milliseconds: int | None = None) -> bool:
        poll = select.poll()
        poll.register(self.pgconn.socket, events)
        return bool(poll.poll(milliseconds))


@cache
def _numbered(sql: str) -> tuple[bytes, list[str]]:
    """The statement with $1, $2 and so on, and the names that they stand for."""
    names = list(dict.fromkeys(_PARAMETER.findall(sql)))
    return _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", sql).encode(), names
