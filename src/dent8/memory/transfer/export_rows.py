"""The log as one table, with a row for each event, for tools that do not run dent8."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.entry import Entry
from dent8.log.snapshot import Snapshot
from dent8.log.walk import Sound
from dent8.memory.describe import label
from dent8.proof.canonical import canonical


class EventRow(Struct, kw_only=True, gc=False):
    """docs/reference/backups.md describes each column."""

    position: int
    event: int
    write_id: str
    recorded_at: int
    kind: str
    source: str
    authority: str
    write_path: str
    door: str
    verdict: str
    code: str | None
    trusted: bool
    fact_id: str | None
    subject: str | None
    predicate: str | None
    label: str | None
    erased: bool
    value: str | None
    value_kind: str | None
    reason: str | None
    by_fact: str | None
    basis: tuple[str, ...]
    event_json: str
    scope: str | None


def event_rows(snapshot: Snapshot, entries: Iterable[Sound]) -> Iterator[EventRow]:
    """Read it to its end before using any row: only then is `trusted` vouched for."""
    for _, entry, bodies in entries:
        for index in range(len(entry.message.write.events)):
            yield _row(snapshot, entry, index, bodies.get(index))


def _row(snapshot: Snapshot, entry: Entry, index: int, salted: bytes | None) -> EventRow:
    write, stamp = entry.message.write, entry.stamp
    event = write.events[index]
    body = Body.parse(salted) if salted else Body()
    if isinstance(event, ev.Asserted):
        fact_id = ev.fact_id(event, write.nonce, write.source, write.authority)
    else:
        fact_id = getattr(event, "fact", "")
    fact = snapshot.notes.fact(fact_id) if fact_id else None
    named = event if isinstance(event, ev.Asserted) else fact
    return EventRow(
        position=stamp.position,
        event=index,
        write_id=entry.message.id,
        recorded_at=write.at if entry.trusted else stamp.recorded_at,
        kind=ev.kind_of(event),
        source=write.source,
        authority=write.authority.value,
        write_path=stamp.path.value,
        door=stamp.door_name,
        verdict=entry.verdict.status,
        code=entry.verdict.code,
        trusted=entry.trusted and entry.verdict.status == "accepted",
        fact_id=fact_id or None,
        subject=named.subject if named else None,
        predicate=named.predicate if named else None,
        label=label(fact) if fact else None,
        erased=salted is None and ev.body_of(event) is not None,
        value=body.value.text if body.value else None,
        value_kind=body.value.kind if body.value else None,
        reason=body.reason,
        by_fact=getattr(event, "by", None),
        basis=getattr(event, "basis", ()),
        event_json=canonical(event).decode(),
        scope=_scope(event),
    )


def _scope(event: ev.Event) -> str | None:
    if isinstance(event, ev.Asserted | ev.Scoped) and event.scope is not None:
        return canonical(event.scope).decode()
    return None
