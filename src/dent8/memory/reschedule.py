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
from dent8.memory.as_of import Lens
from dent8.memory.builder import Composer


def end_stand_in(composer: Composer, fact: Fact) -> str | None:
    """If a fact stands only until a plan begins, ends it now. Returns the plan's new id."""
    lens = Lens(composer.view)
    standing = lens.as_read(fact)
    if fact.open or not standing.open:
        return None
    planned = composer.view.need(standing.superseded_by or "")
    if not _can_restate(composer, planned) or len(lens.stand_ins(planned)) > 1:
        return None
    composer.events.append(ev.Expired(planned.id, "policy_retention"))
    composer.events.append(_restated(composer, planned, planned.term))
    return composer.id_of(composer.events[-1])


def keep_stand_ins(
    composer: Composer, planned: Fact, closing: ev.Event, apart_from: Container[str] = ()
) -> list[str]:
    """Call it once the write closes a fact. Returns the ids of what it states again."""
    if not (planned.has_start and planned.believed and _can_restate(composer, planned)):
        return []
    view, kept = composer.view, []
    for standing in schedule.stand_ins(composer.state, planned, view.now):
        old = view.need(standing.id)
        same_value = view.value(old) == view.value(planned)
        withdrawn = old.id in apart_from or (same_value and not isinstance(closing, ev.Expired))
        suspended = old.flag and old.flag.suspends
        if withdrawn or suspended or standing.freshness(view.now) is not Freshness.FRESH:
            continue
        # Its TTL goes on counting from where it did.
        began = old.term.anchor(old.renewed_at or old.origin.at)
        term = replace(old.term, observed_at=began) if old.term.ttl else old.term
        composer.events.append(event := _restated(composer, old, term))
        kept.append(composer.id_of(event))
    return kept


def _can_restate(composer: Composer, planned: Fact) -> bool:
    """The writer can close the plan, and no equal rival would take the slot over."""
    state = composer.state
    if composer.authority < planned.authority or composer.authority.trusted != planned.trusted:
        return False
    if slots.many_valued(state, planned):
        return True
    return plan.closed_with_slot(state, planned.subject, planned.predicate) == [planned]


def _restated(composer: Composer, fact: Fact, term: ev.Term) -> ev.Asserted:
    view, body = composer.view, composer.view.body(fact)
    twins = (
        view.twins(composer.state, fact.subject, fact.predicate, body.value) if body.value else []
    )
    parents = (composer.state.fact(name) for name in fact.basis)
    return ev.Asserted(
        fact.subject,
        fact.predicate,
        composer.commit(body),
        fact.confidence,
        tuple(item.kind for item in body.evidence),
        term,
        tuple(parent.id for parent in parents if parent and not parent.hold),
        plan.returning(twins),
    )
