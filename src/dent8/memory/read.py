"""The reads: one fact, one slot's history, and lists. Trusted facts always come first."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from dent8.core.body import Body, Provenance
from dent8.core.errors import invalid
from dent8.core.events import FOREVER
from dent8.core.fact import Fact, FactEvent, Kind
from dent8.core.fact_text import show_scope
from dent8.core.names import normal_name, normal_predicate
from dent8.core.origins import NoteOrigin
from dent8.core.state import SEP, Waiting, live_key, slot_key
from dent8.memory import arguments
from dent8.memory.arguments import When
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.conditions import with_conditions
from dent8.memory.describe import SHOWN, names_of, receipt, rivals, summary
from dent8.memory.local_notes import note_use
from dent8.memory.results import (
    NAMED,
    Conflict,
    Conflicts,
    Held,
    HistoryEvent,
    Listing,
    Receipt,
    Replay,
)
from dent8.memory.tracing import Whence

MOST = 1_000_000


def get(caller: Caller, subject: str, predicate: str) -> Held | None:
    """What a slot holds now, if anything. `explain` adds its rivals, citations and custody."""
    slot = arguments.slot(subject, predicate)
    with caller.log.snapshot() as snapshot:
        if (fact := next(snapshot.notes.live(*slot), None)) is None:
            return None
        if fact.has_start or caller.log.links.origin_of(fact) is NoteOrigin.OUTSIDE:
            snapshot = caller.shown(snapshot)
            fact = snapshot.require_fact(fact.id)
        if fact.has_start:
            fact = AsOf(snapshot).in_force(fact)[0]
        return Held(
            stored=snapshot.body(fact).value,
            fact_id=fact.id,
            trusted=fact.trusted,
            authority=fact.authority,
            source=fact.origin.source,
            freshness=fact.freshness(snapshot.now),
            flagged=fact.flag is not None,
            origin=caller.log.links.origin_of(fact),
            withheld=fact.withheld,
        )


def explain(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    as_of: When | None = None,
    valid_at: When | None = None,
) -> Receipt:
    """What a slot holds, or the fact with an id, and whether it can be trusted."""
    with caller.view(as_of, valid_at) as view:
        [found] = with_conditions(view, [receipt(view, view.served(subject, predicate))])
        others = [*found.supersedes[:NAMED], *found.dependants[:NAMED], found.superseded_by or ""]
        names = names_of(view, filter(None, others), beside=(found.subject, found.predicate))
    note_use(caller, [(found.fact_id, found.origin)])
    return replace(found, fact_names=names)


def replay(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    as_of: When | None = None,
    valid_at: When | None = None,
    limit: int = 1000,
) -> Replay:
    """A slot's history, oldest first. Past `limit` events, the newest."""
    arguments.number(limit, "limit", 1, MOST)
    with caller.view(as_of, valid_at) as view:
        fact = view.served(subject, predicate)
        position = view.snapshot.position
        history = sorted(_history(view, fact), key=lambda pair: position(pair[0].origin))
        shown = enumerate(history[-limit:], max(len(history) - limit, 0))
        events = tuple(_happened(view, number, *pair) for number, pair in shown)
        met = (name for one in events for name in (one.fact_id, one.details.get("by")) if name)
        return Replay(
            subject=fact.subject,
            predicate=fact.predicate,
            event_count=len(history),
            events=events,
            current=receipt(view, fact),
            fact_names=names_of(view, met, beside=fact.slot),
        )


def _history(view: AsOf, fact: Fact) -> Iterator[tuple[FactEvent, bool]]:
    """A challenge stands for the proposal that made it, unless that proposal was asked for."""
    proposals = set()
    for layer in view.snapshot.notes.layers:
        for event in layer.history(slot_key(fact.subject, fact.predicate)):
            if event.kind is Kind.PROPOSED and event.fact != fact.id:
                proposals.add(event.fact)
            if event.fact not in proposals and view.saw(event):
                yield event, layer.is_trusted


def _happened(view: AsOf, number: int, event: FactEvent, trusted: bool) -> HistoryEvent:
    snapshot, origin, fact = view.snapshot, event.origin, view.snapshot.require_fact(event.fact)
    position = snapshot.position(origin)
    with_the_fact = position == snapshot.position(fact.origin)
    opens = event.kind is Kind.ASSERTED or (with_the_fact and bool(event.body))
    body = view.body(fact) if opens else snapshot.verified_body(event)
    body = body or Body()
    shown = (
        snapshot.require_fact(event.by)
        if event.kind is Kind.CHALLENGE_REJECTED and event.by
        else None
    )
    details = {
        "by": event.by,
        "reason": event.reason
        or (event.flag and event.flag.cause)
        or (event.set_aside and event.set_aside.cause),
        "text": body.reason,
        "applies": event.scope and show_scope(event.scope),
    }
    provenance, term = body.provenance or Provenance(), event.term or FOREVER
    return HistoryEvent(
        stored=view.body(shown).value if shown else body.value if opens else None,
        event_id=f"event:{number}",
        kind=event.kind,
        fact_id=event.fact,
        subject=event.subject,
        predicate=event.predicate,
        trusted=trusted,
        authority=origin.authority,
        source=origin.source,
        write_path=origin.path,
        recorded_at=origin.time,
        position=position,
        details={name: text for name, text in details.items() if isinstance(text, str)},
        actor=provenance.actor,
        tool=provenance.tool,
        run_id=provenance.run_id,
        observed_at=term.observed_at,
        valid_from=term.valid_from,
        evidence_count=len(body.evidence),
        derived_from=fact.basis if opens else (),
    )


class Filter:
    """Narrows a list by the halves of the subject and by the predicate."""

    def __init__(self, kind: str | None, key: str | None, predicate: str | None) -> None:
        self.kind = None if kind is None else normal_name(kind, "kind")
        self.key = None if key is None else normal_name(key, "key")
        self.predicate = None if predicate is None else normal_predicate(predicate)

    @property
    def prefix(self) -> str:
        if not (self.kind and self.key):
            return f"{self.kind}:" if self.kind else ""
        return f"{self.kind}:{self.key}{SEP}" + (self.predicate + SEP if self.predicate else "")

    def passes(self, fact: Fact) -> bool:
        key = fact.subject.partition(":")[2]
        return self.key in (None, key) and self.predicate in (None, fact.predicate)


def facts(
    caller: Caller,
    *,
    kind: str | None = None,
    key: str | None = None,
    predicate: str | None = None,
    only: Literal["trusted", "note"] | None = None,
    include_closed: bool = False,
    include_diagnostics: bool = False,
    left_out: bool = False,
    session: str | None = None,
    source: str | None = None,
    host: str | None = None,
    since: When | None = None,
    as_of: When | None = None,
    valid_at: When | None = None,
    limit: int = 1000,
    after: str | None = None,
) -> Listing:
    """The believed facts by subject and predicate: the trusted ones, and then the notes."""
    arguments.number(limit, "limit", 1, MOST)
    if only not in (None, "trusted", "note"):
        raise invalid('`only` is "trusted" or "note".')
    wanted, cursor = Filter(kind, key, predicate), arguments.cursor(after)
    whence = Whence.typed(session, source, host)
    earliest = arguments.moment(since, caller.log.clock())
    if left_out and (only == "note" or include_closed or earliest or whence != Whence()):
        raise invalid("What the brief leaves out are decisions in force. Ask for that alone.")
    with caller.view(as_of, valid_at) as view:
        if left_out:
            return _left_out(view, wanted, limit, cursor)
        whence.check_session(view)
        withheld: list[str] = []
        layers = {"0": view.snapshot.trusted, "1": view.snapshot.notes}
        found = (
            (mark, fact)
            for mark, layer in layers.items()
            if mark >= cursor[:1] and only != ("note" if layer.is_trusted else "trusted")
            for fact in view.listing(
                layer, wanted.prefix, cursor[1:] if mark == cursor[:1] else "", include_closed
            )
            if fact.origin.time >= (earliest or 0)
            and whence.led_to(view, fact)
            and _is_shown(fact, withheld)
            and wanted.passes(fact)
            and (include_diagnostics or not fact.internal)
        )
        page = list(islice(found, limit + 1))
        more = page[limit - 1][0] + live_key(page[limit - 1][1]) if len(page) > limit else None
        listed = _with_stand_ins(view, (fact for _, fact in page[:limit]))
        shown = tuple(summary(view, fact) for fact in listed if _is_shown(fact, withheld))
        return Listing(
            count=len(shown),
            facts=shown,
            next=more and more.encode().hex(),
            withheld=tuple(withheld[:limit]),
        )


def _is_shown(fact: Fact, withheld: list[str]) -> bool:
    """A withheld note takes no place on a page, so no flood of them hides another."""
    if fact.withheld:
        withheld.append(fact.id)
    return not fact.withheld


def _left_out(view: AsOf, wanted: Filter, limit: int, cursor: str) -> Listing:
    from dent8.memory.budget import BriefBudget  # few lists need it

    if cursor and not re.fullmatch("[0-9]{1,9}", cursor):
        raise arguments.bad_cursor()
    found = [
        fact
        for fact in BriefBudget(view).left_out.values()
        if wanted.passes(fact) and slot_key(*fact.slot).startswith(wanted.prefix)
    ]
    start = int(cursor or 0)
    end = start + limit
    shown = tuple(summary(view, fact) for fact in found[start:end])
    more = str(end).encode().hex() if found[end:] else None
    return Listing(count=len(shown), facts=shown, next=more)


def _with_stand_ins(view: AsOf, facts: Iterable[Fact]) -> list[Fact]:
    """A fact that is not valid yet comes after what stands until it is."""
    listed = (each for fact in facts for each in (*view.stand_ins(fact), view.as_read(fact)))
    return list({fact.id: fact for fact in listed}.values())


def conflicts(
    caller: Caller, *, as_of: When | None = None, valid_at: When | None = None, limit: int = 1000
) -> Conflicts:
    """The slots in dispute, each with its holder and then its rivals."""
    arguments.number(limit, "limit", 1, MOST)
    with caller.view(as_of, valid_at) as view:
        found = list(islice(_conflicts(view), limit + 1))
        shown = tuple(found[:limit])
        return Conflicts(count=len(shown), conflicts=shown, truncated=len(found) > limit)


def _conflicts(view: AsOf) -> Iterator[Conflict]:
    seen = set()
    for layer in view.snapshot.notes.layers:
        waiting = layer.waiting_as(Waiting.DISPUTE)
        for rival in waiting if view.as_of is None else view.listing(layer):
            # A withheld rival has no slot to show, and the fact that it disputes may have one.
            slot = (view.snapshot.notes.fact(rival.disputes or "") or rival).slot
            if not rival.disputes or slot in seen:
                continue
            seen.add(slot)
            for holder in view.holders(*slot):
                if against := rivals(view, holder, SHOWN):
                    sides = tuple(summary(view, fact) for fact in (holder, *against))
                    yield Conflict(subject=slot[0], predicate=slot[1], rivals=sides)
