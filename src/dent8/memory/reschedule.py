"""Withdraws one half of a planned replacement, and keeps the other.

Until a plan begins, the old fact stands only through the plan (`core/schedule.py`). So to call off
the plan, the old value is stated again. To end the old fact early, the plan is stated again, with
nothing behind it.
"""

from collections.abc import Container

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import plan, schedule, slots
from dent8.core.fact import Fact, Freshness
from dent8.core.scope import as_written
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder


def end_stand_in(builder: WriteBuilder, fact: Fact) -> str | None:
    """If a fact stands only until a plan begins, ends it now. Returns the plan's new id."""
    view = AsOf(builder.snapshot)
    stand_in = view.as_read(fact)
    if fact.open or not stand_in.open:
        return None
    planned = builder.snapshot.require_fact(stand_in.superseded_by or "")
    if not _can_restate(builder, planned) or len(view.stand_ins(planned)) > 1:
        return None
    builder.events.append(ev.Expired(planned.id, "policy_retention"))
    builder.events.append(restated(builder, planned, planned.term))
    return builder.id_of(builder.events[-1])


def keep_stand_ins(
    builder: WriteBuilder, planned: Fact, closing: ev.Event, apart_from: Container[str] = ()
) -> list[str]:
    """Call it once the write closes a fact. Returns the ids of what it states again."""
    if not (planned.has_start and planned.believed and _can_restate(builder, planned)):
        return []
    snapshot, kept = builder.snapshot, []
    for stand_in in schedule.stand_ins(builder.state, planned, snapshot.now):
        old = snapshot.require_fact(stand_in.id)
        same_value = snapshot.value(old) == snapshot.value(planned)
        withdrawn = old.id in apart_from or (same_value and not isinstance(closing, ev.Expired))
        suspended = old.flag and old.flag.suspends
        if withdrawn or suspended or stand_in.freshness(snapshot.now) is not Freshness.FRESH:
            continue
        builder.events.append(event := restated(builder, old, counted_from_then(old)))
        kept.append(builder.id_of(event))
    return kept


def counted_from_then(fact: Fact) -> ev.Term:
    """Its term for a later write, so that its TTL goes on counting from where it did."""
    began = fact.term.anchor(fact.renewed_at or fact.origin.time)
    return replace(fact.term, observed_at=began) if fact.term.ttl else fact.term


def _can_restate(builder: WriteBuilder, planned: Fact) -> bool:
    """The writer can close the plan, and no equal rival would take the slot over."""
    state = builder.state
    if builder.authority < planned.authority or builder.authority.trusted != planned.trusted:
        return False
    if slots.many_valued(state, planned):
        return True
    return plan.closed_with_slot(state, planned.subject, planned.predicate) == [planned]


def restated(builder: WriteBuilder, fact: Fact, term: ev.Term) -> ev.Asserted:
    snapshot, body = builder.snapshot, builder.snapshot.body(fact)
    same_valued = (
        snapshot.with_same_value(builder.state, fact.subject, fact.predicate, body.value)
        if body.value
        else []
    )
    parents = (builder.state.fact(name) for name in fact.basis)
    return ev.Asserted(
        fact.subject,
        fact.predicate,
        builder.commit(body),
        fact.confidence,
        tuple(item.kind for item in body.evidence),
        term,
        tuple(parent.id for parent in parents if parent and not parent.set_aside),
        plan.returning(same_valued),
        as_written(fact.scope),
    )
