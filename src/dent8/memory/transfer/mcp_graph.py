"""Reads the memory.jsonl of MCP's reference memory server: each observation and relation."""

from typing import BinaryIO, Literal

from msgspec import Struct

from dent8.core.body import Value
from dent8.core.errors import Code, Refusal
from dent8.memory.transfer.import_source import OfferedFact, Skipped, Source
from dent8.memory.transfer.jsonl import read_records


class _Line(Struct, rename={"start": "from", "kind": "entityType", "verb": "relationType"}):
    type: Literal["entity", "relation"]
    name: str = ""
    kind: str = ""
    observations: tuple[str, ...] = ()
    start: str = ""
    verb: str = ""
    to: str = ""


def read_graph(file: BinaryIO) -> Source:
    items, skipped = [], []
    for number, line in read_records(file, _Line):
        if isinstance(line, Refusal):
            skipped.append(Skipped(number, number, line.message, line.code))
        elif said := _sentences(line):
            items += [
                OfferedFact(number, number, Value("text", lead + text), lead) for lead, text in said
            ]
        else:
            reason = "An entity needs `name`; a relation, `from`, `relationType` and `to`."
            skipped.append(Skipped(number, number, reason, Code.INVALID_ARGUMENT))
    return Source("memory_graph", items, skipped, complete=not skipped)


def _sentences(line: _Line) -> list[tuple[str, str]]:
    """An entity's name goes in the value, where it can be erased: it may be a person's."""
    if line.type == "relation":
        parts = [part.strip() for part in (line.start, line.verb, line.to)]
        return [("", " ".join(parts))] if all(parts) else []
    if not (name := line.name.strip()):
        return []
    entity = f"{name} ({line.kind.strip()})" if line.kind.strip() else name
    seen = [(f"{entity}: ", text.strip()) for text in line.observations if text.strip()]
    return seen or [("", entity)]
