"""What has happened, newest first and a page at a time: in the whole log, and in one slot."""

import heapq
from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from dent8.core import events as ev
from dent8.core.admission import was_signed
from dent8.core.authority import Authority
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Kind
from dent8.core.rows import END, walk
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.state import State, Table, decode, order_key, order_of, slot_key, write_key
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.store.protocol import Stored

EXAMINED = 2000  # records that one page looks through, however few of them it wants
_ACTS = 4  # events of one write that are spelt out
_STRIDE = 64

Only = Literal["signed", "refused"]


class Act(Result, frozen=True, kw_only=True):
    kind: str
    fact: Summary | None  # as it is now
    about: str | None  # the source of a grant
    scope: Scope  # that the event gives, or else the fact's
    verdict: str | None  # approved, rejected or settled, if a signer did this in review


class LoggedWrite(Result, frozen=True, kw_only=True):
    """One write."""

    position: int
    at: int
    source: str
    authority: Authority | None  # None unless the verified chain holds the write
    signed: bool  # as a verdict on a note is too, outside the chain. It has been checked.
    door: str
    verdict: str
    code: str | None
    acts: tuple[Act, ...]
    more: int  # events beyond `acts`


class Activity(Result, frozen=True, kw_only=True):
    size: int  # of the log
    writes: tuple[LoggedWrite, ...]
    next: int | None  # pass it as `before`. A page may be short, or empty, and still have one.


class Moment(Result, frozen=True, kw_only=True):
    """One event of a slot."""

    kind: Kind
    at: int
    source: str
    authority: Authority | None  # None unless its signature has been checked
    fact: Summary
    by: Summary | None  # the challenger, rival or successor, or the basis that fell
    cause: str | None
    reason: str | None
    scope: Scope | None  # that the event gives


class SlotHistory(Result, frozen=True, kw_only=True):
    moments: tuple[Moment, ...]
    next: str | None  # pass it as `before`


def activity(
    caller: Caller, *, only: Only | None = None, before: int | None = None, limit: int = 50
) -> Activity:
    """The log's writes. With `only`, the trusted chain, or what was refused or quarantined."""
    arguments.number(limit, "limit", 1, EXAMINED)
    with caller.view() as view:
        snapshot, writes = view.snapshot, list[LoggedWrite]()
        top = snapshot.head.seq + 1 if only == "signed" else snapshot.size
        place = top if before is None else min(top, arguments.number(before, "place", 0, 2**62))
        for stored in islice(backwards(snapshot, place, chain=only == "signed"), EXAMINED):
            place, entry = place - 1, Entry.parse(stored.data)
            if _keeps_a_letter(entry):
                continue
            if only != "refused" or entry.verdict.status != "accepted":
                writes.append(_logged(caller, view, entry))
            if len(writes) == limit:
                break
        return Activity(size=snapshot.size, writes=tuple(writes), next=place or None)


def timeline(
    caller: Caller,
    fact_id: str,
    *,
    as_of: arguments.When | None = None,
    before: str | None = None,
    limit: int = 20,
) -> SlotHistory:
    """The events of a fact's slot. Unlike `replay`, it reads no more of them than it gives."""
    arguments.number(limit, "limit", 1, EXAMINED)
    with caller.view(as_of) as view:
        fact = view.snapshot.resolve(fact_id)
        prefix = Table.HISTORY + slot_key(fact.subject, fact.predicate)
        snapshot, stop = view.snapshot, min(before or END, order_key(size_then(view), 0))
        layers = (_events(snapshot, layer, prefix, stop) for layer in snapshot.notes.layers)
        newest = heapq.merge(*layers, key=lambda found: found[0], reverse=True)
        # A challenge stands for the proposal that made it.
        told = (e for e in newest if e[1].kind is not Kind.PROPOSED or _alone(e[1], fact))
        page = list(islice(told, limit + 1))
        return SlotHistory(
            moments=tuple(_moment(caller, view, *found[1:]) for found in page[:limit]),
            next=page[limit - 1][0] if len(page) > limit else None,
        )


def backwards(snapshot: Snapshot, stop: int, chain: bool = False) -> Iterator[Stored]:
    """The entries before a position, or the trusted ones before a place in their chain."""
    read = snapshot.reader.chain if chain else snapshot.reader.entries
    for end in range(stop, 0, -_STRIDE):
        yield from reversed(read(max(end - _STRIDE, 0), min(end, _STRIDE)))


def size_then(view: AsOf) -> int:
    """How many entries the log had at the view's time."""

    def written_at(position: int) -> int:
        # A date in the future would mislead the search, so such an entry takes the next one's.
        for later in range(position, size):
            at = sum(_time(Entry.parse(one.data)) for one in view.snapshot.reader.entries(later, 1))
            if at <= view.snapshot.now:
                return at
        return view.snapshot.now

    size = view.snapshot.size
    return size if view.as_of is None else bisect_right(range(size), view.as_of, key=written_at)


def fact_of(snapshot: Snapshot, write: ev.Write, event: ev.Event) -> Fact | None:
    """The fact that an event makes or acts on."""
    if isinstance(event, ev.Asserted):
        return snapshot.notes.fact(ev.fact_id(event, write.nonce, write.source, write.authority))
    name = getattr(event, "fact", None)
    return snapshot.notes.fact(name) if name else None


def _keeps_a_letter(entry: Entry) -> bool:
    """Nobody made that write: it is how this machine stores what a teammate has sent."""
    first = entry.message.write.events[0]
    return isinstance(first, ev.Asserted) and first.predicate == ev.LETTER


def _time(entry: Entry) -> int:
    return entry.message.write.at if entry.trusted else entry.stamp.recorded_at


def _logged(caller: Caller, view: AsOf, entry: Entry) -> LoggedWrite:
    write, position = entry.message.write, entry.stamp.position
    if entry.trusted and not caller.log.has_verified(entry.message.id):
        message = f"Entry {position} claims to be signed, and is not. `dent8 verify` shows more."
        raise Refused(Code.CORRUPT_EVENT, message)
    signed = entry.trusted or _is_signed(view.snapshot, entry)
    acts = [_act(view, entry, event, signed) for event in write.events[:_ACTS]]
    return LoggedWrite(
        position=position,
        at=_time(entry),
        source=write.source,
        authority=write.authority if entry.trusted else None,
        signed=signed,
        door=entry.stamp.door_name,
        verdict=entry.verdict.status,
        code=entry.verdict.code,
        acts=tuple(acts),
        more=len(write.events) - len(acts),
    )


def _is_signed(snapshot: Snapshot, entry: Entry) -> bool:
    """Above `low`. Outside the chain that is only the store's word, so it is checked here."""
    if not entry.message.write.authority.trusted:
        return False
    return was_signed(snapshot.trusted, entry.message, entry.stamp.recorded_at)


def _verdict(snapshot: Snapshot, event: ev.Event, fact: Fact) -> str | None:
    """What a signed event amounts to, if it answers a note or a proposal."""
    if isinstance(event, ev.Asserted) and fact.trusted:
        body = snapshot.verified_body(fact)
        evidence = body.evidence if body else ()
        cited = (one.locator for one in evidence if one.kind is ev.EvidenceKind.DERIVED_FROM)
        records = filter(None, map(snapshot.notes.fact, cited))
        # One that only rests on a note cites it too.
        is_approval = any(not record.trusted and record.id not in fact.basis for record in records)
        return "approved" if is_approval else None
    if fact.trusted:
        return None
    if isinstance(event, ev.Retracted):
        return "rejected"
    return "settled" if isinstance(event, ev.Expired) else None


def _act(view: AsOf, entry: Entry, event: ev.Event, signed: bool) -> Act:
    fact = fact_of(view.snapshot, entry.message.write, event)
    scope = fact.scope if fact else EVERYWHERE
    if isinstance(event, ev.Asserted | ev.Scoped):
        scope = event.scope or EVERYWHERE
    return Act(
        kind=ev.kind_of(event),
        fact=outline(view, fact) if fact else None,
        about=getattr(event, "source", None),
        scope=scope,
        verdict=_verdict(view.snapshot, event, fact) if signed and fact else None,
    )


def _events(
    snapshot: Snapshot, layer: State, prefix: str, stop: str
) -> Iterator[tuple[str, FactEvent, bool]]:
    """A layer's events before the mark `stop`, newest first, each with its own mark.

    Both layers number a write's events from zero, so a mark ends in its layer.
    """
    last = stop
    if layer.is_trusted:
        seqs = range(snapshot.head.seq + 1)
        last = write_key(bisect_right(seqs, stop, key=lambda s: write_key(snapshot.positions[s])))
    for key, data in walk(layer.rows, prefix, prefix + last, reverse=True):
        order, number = order_of(key.removeprefix(prefix))
        mark = order_key(snapshot.position_in(layer, order), number) + "10"[layer.is_trusted]
        if mark < stop:
            yield mark, decode(data, FactEvent), layer.is_trusted


def _alone(proposed: FactEvent, asked: Fact) -> bool:
    return proposed.fact == asked.id or not (proposed.set_aside and proposed.set_aside.against)


def _cause(event: FactEvent) -> str | None:
    if event.reason:
        return event.reason
    if event.flag:
        return event.flag.cause
    return event.set_aside.cause if event.set_aside else None


def _moment(caller: Caller, view: AsOf, event: FactEvent, trusted: bool) -> Moment:
    snapshot, origin, flag = view.snapshot, event.origin, event.flag
    fact = snapshot.require_fact(event.fact)
    other = snapshot.notes.fact(event.by or (flag and flag.basis) or "")
    withheld = fact.erased or (fact.quarantined and caller.door.for_agents)
    body = None if withheld else snapshot.verified_body(event)
    entries = snapshot.reader.entries(snapshot.position(origin), 1) if origin.signed else ()
    signed = trusted or any(_is_signed(snapshot, Entry.parse(one.data)) for one in entries)
    return Moment(
        kind=event.kind,
        at=origin.time,
        source=origin.source,
        authority=origin.authority if signed else None,
        fact=outline(view, view.then(fact) or fact),
        by=outline(view, view.then(other) or other) if other else None,
        cause=_cause(event),
        reason=body.reason if body else None,
        scope=event.scope,
    )
