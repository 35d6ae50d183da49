"""The only part of the write path that compares values, since the fold never sees one."""

from collections.abc import Iterator

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import plan, slots
from dent8.core.body import Value
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Kind, short
from dent8.core.fold import Outcome
from dent8.core.lifecycle import value_mismatch
from dent8.core.set_aside import marked_target, waits_to_be_pushed
from dent8.core.state import Table, slot_key
from dent8.log.screen import Screened
from dent8.log.snapshot import Snapshot, wording_key_of

_MOVED = Refusal(Code.WRITE_CONFLICT, "The slot changed while the write was made. Write it again.")


def check(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    """The events record how their values compare with the slot's. That must be so, now."""
    return (
        _check_backed_values(snapshot, screened)
        or _check_claims(snapshot, screened)
        or _check_bars(snapshot, screened)
    )


def _check_claims(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    write = screened.message.write
    state = snapshot.trusted if write.in_trusted_chain else snapshot.notes
    if write.project is None or write.proposed:
        return None
    replaced = {e.fact: e for e in write.events if isinstance(e, ev.Superseded)}
    for index, event in enumerate(write.events):
        body = screened.bodies.get(index)
        if not (isinstance(event, ev.Asserted) and body and body.value):
            continue
        twins = snapshot.with_same_value(state, event.subject, event.predicate, body.value)
        # A fact whose body is lost cannot be compared, and may stay listed.
        listed = [f.id for f in map(state.fact, event.returns) if f and snapshot.value(f)]
        if listed != list(plan.returning(twins)):
            return _MOVED
        if any(t.id in replaced and not replaced[t.id].same_value for t in twins):
            return _MOVED
    values = {
        ev.fact_id(write.events[i], write.nonce, write.source, write.authority): body.value
        for i, body in screened.bodies.items()
        if replaced
    }
    for claim in replaced.values():
        old = state.fact(claim.fact) if claim.same_value else None
        was, now = old and snapshot.value(old), values.get(claim.by)
        if was and now and was.identity != now.identity:
            return _MOVED
    return None


def _check_bars(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    """A withdrawn value does not return as a note by a change of case, spacing or opaque name."""
    write = screened.message.write
    if write.authority.trusted:
        return None
    for index, body in screened.bodies.items():
        event = write.events[index]
        if not (isinstance(event, ev.Asserted) and body.value):
            continue
        # The fold judges the bars that an event names, except in a write that is only proposed.
        named = () if write.proposed else event.returns
        for old in snapshot.reading_alike(event.subject, event.predicate, body.value):
            if old.id not in named and (refusal := slots.check_return(old, write.authority)):
                return refusal
    return None


def _check_backed_values(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    write = screened.message.write
    state = snapshot.trusted if write.in_trusted_chain else snapshot.notes
    for index, body in screened.bodies.items():
        event = write.events[index]
        if body.value is None or isinstance(event, ev.Asserted):
            continue
        if not isinstance(event, ev.Reinforced):
            return Refusal(Code.INVALID_EVENT, f"{ev.kind_of(event)} carries no value.")
        fact = state.fact(event.fact)
        if fact and (held := snapshot.value(fact)) and held.identity != body.value.identity:
            return value_mismatch(fact)
    return None


def settled_notes(snapshot: Snapshot, screened: Screened) -> tuple[str, ...]:
    """The notes and proposals whose value a trusted write signs or erases, for its stamp."""
    write = screened.message.write
    if write.prev is None:
        return ()
    found: list[Fact] = []
    erased = [snapshot.trusted.own(e.fact) for e in write.events if isinstance(e, ev.Erased)]
    if erased:
        values = [(fact, value) for fact in erased if fact and (value := snapshot.value(fact))]
        found += (copy for fact, value in values for copy in copies(snapshot, fact, value))
    else:
        for about, value, term in _signed_values(snapshot, screened):
            for other in snapshot.reading_alike(about.subject, about.predicate, value):
                if _is_settled_by(snapshot, other, write, value, term):
                    found.append(other)
    return tuple(dict.fromkeys(fact.id for fact in found if not fact.trusted))


def _is_settled_by(
    snapshot: Snapshot, other: Fact, write: ev.Write, value: Value, term: ev.Term
) -> bool:
    """Whether signing a value leaves nothing to decide about a record that reads like it.

    For a note, case and spacing do not count. What a person signed is meant to the letter.
    """
    if not other.authority.trusted:
        return True
    own = snapshot.value(other)
    if own is None or own.exact != value.exact:
        return False
    if not waits_to_be_pushed(other) or other.origin.source == write.source:
        return True
    # A teammate who never saw it has decided the same only with the same dates, and as strongly.
    same_dates = replace(other.term, observed_at=None) == replace(term, observed_at=None)
    return same_dates and other.authority <= write.authority


def _signed_values(
    snapshot: Snapshot, screened: Screened
) -> Iterator[tuple[ev.Asserted | Fact, Value, ev.Term]]:
    for index, body in screened.bodies.items():
        event = screened.message.write.events[index]
        if body.value is None:
            continue
        if isinstance(event, ev.Asserted):
            yield event, body.value, event.term
        elif isinstance(event, ev.Reinforced) and (fact := snapshot.trusted.own(event.fact)):
            yield fact, body.value, event.term or fact.term


def copies(snapshot: Snapshot, fact: Fact, value: Value) -> Iterator[Fact]:
    """Every record of a fact's slot, open or closed, that has this value."""
    for other in facts_ever_in(snapshot, fact.subject, fact.predicate):
        if (own := snapshot.value(other)) and own.exact == value.exact:
            yield other


def facts_ever_in(snapshot: Snapshot, subject: str, predicate: str) -> Iterator[Fact]:
    prefix = Table.HISTORY + slot_key(subject, predicate)
    for layer in snapshot.notes.layers:
        names = dict.fromkeys(event.fact for event in layer.each(prefix, FactEvent))
        yield from filter(None, map(layer.own, names))


def repeated(snapshot: Snapshot, screened: Screened, outcome: Outcome) -> Refusal | None:
    """A proposal is not stored again while the writer's own still waits, or once it is rejected."""
    if outcome.refusal is None:
        return None
    earlier = []
    for new in (c.after for c in outcome.changes if c.event and c.event.kind is Kind.PROPOSED):
        body = screened.bodies.get(new.index)
        value = body.value if body else None
        if refusal := _check_rejected(snapshot, screened, new, value, outcome.refusal):
            return refusal
        same = (
            old
            for old in _indexed(snapshot, new, value, exactly=value)
            if old.open
            and (old.origin.source, old.authority, old.set_aside)
            == (new.origin.source, new.authority, new.set_aside)
            and marked_target(old, snapshot.verified_body(old)) == marked_target(new, body)
        )
        if (first := next(same, None)) is None:
            return None
        earlier.append(first.id)
    return replace(outcome.refusal, proposal=earlier[0])


def _check_rejected(
    snapshot: Snapshot, screened: Screened, new: Fact, value: Value | None, refusal: Refusal
) -> Refusal | None:
    if screened.message.write.proposed and new.authority.trusted:
        return None  # signed offline: nothing refused it, and it must not be lost
    for old in _indexed(snapshot, new, value, exactly=None):
        if old.proposed and old.closed_by and slots.check_return(old, new.authority):
            # A note must not change the verdict on a trusted write, so that one keeps its code.
            code = refusal.code if new.authority.trusted else Code.WITHDRAWN_VALUE
            message = (
                f"{refusal.message} {old.closed_by.source} has rejected this proposal "
                f"({short(old.id)}), so it does not go to review again."
            )
            return Refusal(code, message, refusal.holder)
    return None


def _indexed(
    snapshot: Snapshot, like: Fact, value: Value | None, exactly: Value | None
) -> Iterator[Fact]:
    if key := wording_key_of(like, value):
        yield from snapshot.indexed(key, exactly)
