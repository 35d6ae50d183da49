"""Writes event rows as JSON Lines, Parquet or W3C PROV-JSON, in bounded memory."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from typing import Any, BinaryIO
from urllib.parse import quote

import msgspec

from dent8.core.fact import Kind
from dent8.extras import needing
from dent8.memory.transfer.export_rows import EventRow

_GROUP_BYTES = 16 * 1024 * 1024
_ROW_BYTES = 1200  # what a row takes in memory, beside its text
_EPOCH = datetime.fromtimestamp(0, UTC)
_CLOSINGS = (Kind.SUPERSEDED, Kind.EXPIRED, Kind.RETRACTED, Kind.QUARANTINED, Kind.ERASED)
_encode = msgspec.json.Encoder().encode


def write_jsonl(file: BinaryIO, rows: Iterable[EventRow], project: str) -> None:
    for row in rows:
        fields = msgspec.structs.asdict(row)
        file.write(_encode({**fields, "recorded_at": _time(row)}) + b"\n")


def write_parquet(file: BinaryIO, rows: Iterable[EventRow], project: str) -> None:
    with needing("parquet"):
        import pyarrow as arrow
        from pyarrow import parquet
    types = {
        "position": arrow.int64(),
        "event": arrow.int32(),
        "recorded_at": arrow.timestamp("ms", "UTC"),
        "trusted": arrow.bool_(),
        "erased": arrow.bool_(),
        "basis": arrow.list_(arrow.string()),
    }
    names = EventRow.__struct_fields__
    fields = [(name, types.get(name, arrow.string())) for name in names]
    schema = arrow.schema(fields, metadata={"dent8.project": project})
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in _groups(rows):
            columns = {name: [getattr(row, name) for row in group] for name in names}
            writer.write_table(arrow.table(columns, schema=schema))


def _groups(rows: Iterable[EventRow]) -> Iterator[list[EventRow]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += _ROW_BYTES + len(row.event_json) + len(row.value or "") + len(row.reason or "")
        if size > _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def write_prov(file: BinaryIO, rows: Iterable[EventRow], project: str) -> None:
    """PROV-JSON groups records by type, so each type waits in a temporary file."""
    prefixes = {name: f"urn:dent8:{project}:{name}:" for name in ("fact", "write", "source")}
    with ExitStack() as stack:
        sections: dict[str, BinaryIO] = {}
        for section, name, record in _records(rows):
            if section not in sections:
                sections[section] = stack.enter_context(tempfile.TemporaryFile())
            spool = sections[section]
            spool.write(b"%b\n%b:%b" % (b"," * bool(spool.tell()), _encode(name), _encode(record)))
        file.write(b'{"prefix":' + _encode({"dent8": "urn:dent8:terms:", **prefixes}))
        for section, spool in sections.items():
            file.write(b",\n%b:{" % _encode(section))
            spool.seek(0)
            shutil.copyfileobj(spool, file)
            file.write(b"}")
        file.write(b"}\n")


_Record = tuple[str, str, dict[str, Any]]


def _records(rows: Iterable[EventRow]) -> Iterator[_Record]:
    """A source is an agent, a write an activity, and a fact an entity."""
    agents = set()
    for row in rows:
        write, agent = f"write:{row.write_id}", f"source:{quote(row.source, safe='')}"
        if agent not in agents:
            agents.add(agent)
            yield "agent", agent, {"prov:label": row.source}
        if row.event == 0:
            described = _terms(row, "position", "authority", "write_path", "verdict", "trusted")
            yield "activity", write, {"prov:endTime": _time(row), **described}
            yield "wasAssociatedWith", f"_:w{row.position}", _prov(activity=write, agent=agent)
        if row.fact_id and (row.kind == Kind.ASSERTED or row.verdict == "accepted"):
            yield from _fact_records(row, write, agent)


def _fact_records(row: EventRow, write: str, agent: str) -> Iterator[_Record]:
    fact, name = f"fact:{row.fact_id}", f"_:{row.position}.{row.event}"
    if row.kind == Kind.ASSERTED:
        shown = "subject", "predicate", "authority", "label", "erased", "value_kind", "scope"
        value = {} if row.value is None else {"prov:value": row.value}
        yield "entity", fact, {**value, **_terms(row, *shown)}
        yield "wasGeneratedBy", name, _prov(entity=fact, activity=write, time=_time(row))
        yield "wasAttributedTo", f"{name}a", _prov(entity=fact, agent=agent)
        for number, parent in enumerate(row.basis):
            link = _prov(generatedEntity=fact, usedEntity=f"fact:{parent}")
            yield "wasDerivedFrom", f"{name}.{number}", link
        return
    relation = "wasInvalidatedBy" if row.kind in _CLOSINGS else "used"
    link = _prov(entity=fact, activity=write, time=_time(row))
    yield relation, name, {**link, **_terms(row, "kind", "scope")}
    if row.kind == Kind.SUPERSEDED:
        revision = {"$": "prov:Revision", "type": "xsd:QName"}
        link = _prov(generatedEntity=f"fact:{row.by_fact}", usedEntity=fact, type=revision)
        yield "wasDerivedFrom", f"{name}r", link


def _prov(**attributes: object) -> dict[str, Any]:
    return {f"prov:{name}": value for name, value in attributes.items()}


def _terms(row: EventRow, *names: str) -> dict[str, Any]:
    return {f"dent8:{name}": value for name in names if (value := getattr(row, name)) is not None}


def _time(row: EventRow) -> datetime:
    return _EPOCH + timedelta(milliseconds=row.recorded_at)


WRITERS: dict[str, Callable[[BinaryIO, Iterable[EventRow], str], None]] = {
    "parquet": write_parquet,
    "jsonl": write_jsonl,
    "prov": write_prov,
}
