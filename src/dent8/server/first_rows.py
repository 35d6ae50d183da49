"""The indexes as a client on 0.1.0 expects them.

A client reads the notes' rows from the server as they are stored, and their shape belongs to a
release and not to the log's format. While a project is in format 1, a teammate may still be on
0.1.0, which would take two kinds of row for damage. They are put into its shape here.
"""

from dent8.core.rows import Row, walk
from dent8.core.state import SEP, Table, decode, encode
from dent8.log.indexes import REACH_ROW
from dent8.remote import wire
from dent8.store.protocol import Reader


def answer(query: wire.Query, reader: Reader) -> wire.Answer:
    if query == wire.Get(REACH_ROW):
        # Indexes that cover no entry are not compared, so its `verify` checks the log alone.
        return wire.Answer(data=encode((1, 0)))
    if isinstance(query, wire.Scan) and query.start.startswith(Table.VALUE):
        rows = sorted(_by_exact_value(reader, query.start), reverse=query.reverse)
        asked = [row for row in rows if query.start <= row[0] < query.stop]
        return wire.Answer(rows=asked[: query.limit])
    return query.answer(reader)


def _by_exact_value(reader: Reader, start: str) -> list[Row]:
    """One slot's rows. 0.1.0 keys them by the digest that is now their value, and then the id."""
    slot = SEP.join(start.split(SEP)[:2]) + SEP
    rows = []
    for key, data in walk(reader, slot):
        fact_id = key.rpartition(SEP)[2]
        rows.append((slot + decode(data, str) + SEP + fact_id, encode(True)))
    return rows
