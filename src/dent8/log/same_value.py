"""The only part of the write path that compares values, since the fold never sees one.

A value can be erased, so no verdict may depend on reading it later. Instead a writer compares the
values when it plans, and records the result in its events: "this supersession keeps the same
value", "this value was retracted before, as these facts". `check` sees that those claims are true
when the write arrives. `settled_notes` records, in the stamp, what only the log can compare.
`repeated` keeps one proposal from being stored twice.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dent8.core import custody, limits, plan, slots
from dent8.core import events as ev
from dent8.core.body import Body, Value
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Kind, short
from dent8.core.fold import Outcome
from dent8.core.lifecycle import value_mismatch
from dent8.core.notes.unpushed import marked_target, waits_to_be_pushed
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.state import State, Table, slot_key
from dent8.log.screen import Screened
from dent8.log.snapshot import Snapshot, wording_key_of
from dent8.proof.canonical import canonical

_MOVED = Refusal(Code.WRITE_CONFLICT, "The fact changed while the write was made. Write it again.")


def check(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    """The events record how their values compare with the slot's. That must be so, now."""
    return (
        _check_backed_values(snapshot, screened)
        or _check_claims(snapshot, screened)
        or _check_bars(snapshot, screened)
    )


def _layer_of(snapshot: Snapshot, write: ev.Write) -> State:
    return snapshot.trusted if write.in_trusted_chain else snapshot.notes


def _asserted_values(screened: Screened) -> Iterator[tuple[ev.Asserted, Value]]:
    for index, body in screened.bodies.items():
        event = screened.message.write.events[index]
        if isinstance(event, ev.Asserted) and body.value:
            yield event, body.value


def _check_claims(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    write = screened.message.write
    if write.project is None or write.proposed:
        return None
    layer = _layer_of(snapshot, write)
    supersessions = {e.fact: e for e in write.events if isinstance(e, ev.Superseded)}
    for event, value in _asserted_values(screened):
        same_valued = snapshot.with_same_value(layer, event.subject, event.predicate, value)
        # 1. It names every withdrawn fact whose value it brings back.
        if _comparable_ids(snapshot, layer, event.returns) != list(plan.returning(same_valued)):
            return _MOVED
        # 2. It does not pass off the same value as a change.
        for fact in same_valued:
            if fact.id in supersessions and not supersessions[fact.id].same_value:
                return _MOVED
    # 3. Nor a change as the same value.
    if _hides_a_change(snapshot, screened, supersessions.values()):
        return _MOVED
    return None


def _comparable_ids(snapshot: Snapshot, layer: State, fact_ids: Iterable[str]) -> list[str]:
    """A fact whose body is lost cannot be compared, so a writer may name it or not."""
    return [fact.id for fact in map(layer.fact, fact_ids) if fact and snapshot.value(fact)]


def _hides_a_change(
    snapshot: Snapshot, screened: Screened, supersessions: Iterable[ev.Superseded]
) -> bool:
    claims = [event for event in supersessions if event.same_value]
    if not claims:
        return False
    write = screened.message.write
    new_values = {}
    for index, body in screened.bodies.items():
        fact_id = ev.fact_id(write.events[index], write.nonce, write.source, write.authority)
        new_values[fact_id] = body.value
    for claim in claims:
        old = _layer_of(snapshot, write).fact(claim.fact)
        old_value = snapshot.value(old) if old else None
        new_value = new_values.get(claim.by)
        if old_value and new_value and old_value.identity != new_value.identity:
            return True
    return False


def _check_bars(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    """A withdrawn or quarantined value does not return as a note, in any case or spacing."""
    write = screened.message.write
    if write.authority.trusted:
        return None
    for event, value in _asserted_values(screened):
        # The fold judges the bars that an event names, except in a write that is only proposed.
        left_to_the_fold = () if write.proposed else event.returns
        for old in snapshot.reading_alike(event.subject, event.predicate, value):
            if old.id in left_to_the_fold:
                continue
            refusal = slots.check_return(old, write.authority) or custody.check_restating(old)
            if refusal:
                return refusal
    return None


def _check_backed_values(snapshot: Snapshot, screened: Screened) -> Refusal | None:
    """A reinforcement may state the value that it backs, which must then be the fact's."""
    write = screened.message.write
    for index, body in screened.bodies.items():
        event = write.events[index]
        if body.value is None or isinstance(event, ev.Asserted):
            continue
        if not isinstance(event, ev.Reinforced):
            return Refusal(Code.INVALID_EVENT, f"{ev.kind_of(event)} carries no value.")
        fact = _layer_of(snapshot, write).fact(event.fact)
        if fact is None:
            continue
        held = snapshot.value(fact)
        if held and held.identity != body.value.identity:
            return value_mismatch(fact)
    return None


def settled_notes(snapshot: Snapshot, screened: Screened) -> tuple[str, ...]:
    """The notes and proposals whose value a trusted write signs or erases, for `Stamp.twins`."""
    write = screened.message.write
    if write.prev is None:
        return ()
    erasures = [event for event in write.events if isinstance(event, ev.Erased)]
    if erasures:
        found = _copies_of_erased(snapshot, erasures)
    else:
        found = _settled_by_signing(snapshot, screened)
    return tuple(dict.fromkeys(fact.id for fact in found if not fact.trusted))


def _copies_of_erased(snapshot: Snapshot, erasures: list[ev.Erased]) -> Iterator[Fact]:
    for event in erasures:
        fact = snapshot.trusted.own(event.fact)
        value = snapshot.value(fact) if fact else None
        if fact and value:
            yield from copies(snapshot, fact, value)
    yield from _letters_of(snapshot, erasures)


def _letters_of(snapshot: Snapshot, erasures: list[ev.Erased]) -> Iterator[Fact]:
    """The letters that asked for these facts."""
    records = list(facts_ever_in(snapshot, *ev.LETTER_SLOT))
    facts = filter(None, (snapshot.trusted.own(event.fact) for event in erasures if records))
    erased = [(fact, snapshot.verified_body(fact)) for fact in facts]
    for record in records:
        text = snapshot.value(record)
        if text and any(_asked_for(record, text.text, fact, body) for fact, body in erased):
            yield record


def _asked_for(record: Fact, letter: str, fact: Fact, body: Body | None) -> bool:
    if fact.body and fact.body in letter:
        return True  # the very request
    slot = canonical({"predicate": fact.predicate}).decode().strip("{}")
    is_in_slot = slot in letter and canonical(fact.subject).decode() in letter
    if body is None or body.value is None:
        # It came here erased already, so only its slot and its time can tell.
        return is_in_slot and record.origin.time <= fact.origin.time + limits.CLOCK_SKEW
    is_cited = any(item.locator == record.id for item in body.evidence)
    return is_cited or ((is_in_slot or fact.memo) and canonical(body.value).decode() in letter)


def _settled_by_signing(snapshot: Snapshot, screened: Screened) -> Iterator[Fact]:
    for about, value, term in _signed_values(snapshot, screened):
        for other in snapshot.reading_alike(about.subject, about.predicate, value):
            scope = about.scope or EVERYWHERE
            if _is_settled_by(snapshot, other, screened.message.write, value, term, scope):
                yield other


def _is_settled_by(
    snapshot: Snapshot, other: Fact, write: ev.Write, value: Value, term: ev.Term, scope: Scope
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
    # A teammate who never saw it has decided the same only on the same terms, and as strongly.
    same_dates = replace(other.term, observed_at=None) == replace(term, observed_at=None)
    return same_dates and other.scope == scope and other.authority <= write.authority


def _signed_values(
    snapshot: Snapshot, screened: Screened
) -> Iterator[tuple[ev.Asserted | Fact, Value, ev.Term]]:
    for index, body in screened.bodies.items():
        event = screened.message.write.events[index]
        if body.value is None:
            continue
        if isinstance(event, ev.Asserted):
            yield event, body.value, event.term
        elif isinstance(event, ev.Reinforced):
            fact = snapshot.trusted.own(event.fact)
            if fact:
                yield fact, body.value, event.term or fact.term


def copies(snapshot: Snapshot, fact: Fact, value: Value) -> Iterator[Fact]:
    """Every record of a fact's slot, open or closed, that has this value."""
    for other in facts_ever_in(snapshot, fact.subject, fact.predicate):
        own = snapshot.value(other)
        if own and own.exact == value.exact:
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
    for change in outcome.changes:
        if change.event is None or change.event.kind is not Kind.PROPOSED:
            continue
        new = change.after
        body = screened.bodies.get(new.index)
        value = body.value if body else None
        refusal = _check_rejected(snapshot, screened, new, value, outcome.refusal)
        if refusal:
            return refusal
        waiting = _waiting_already(snapshot, new, body)
        if waiting is None:
            return None
        earlier.append(waiting.id)
    return replace(outcome.refusal, proposal=earlier[0])


def _waiting_already(snapshot: Snapshot, new: Fact, body: Body | None) -> Fact | None:
    """The open proposal in which the same writer has asked for the same thing."""
    value = body.value if body else None
    request = (new.origin.source, new.authority, new.set_aside)
    for old in _indexed(snapshot, new, value, exactly=value):
        if not old.open or (old.origin.source, old.authority, old.set_aside) != request:
            continue
        if old.scope != new.scope or old.origin.had_read is not new.origin.had_read:
            continue
        if marked_target(old, snapshot.verified_body(old)) == marked_target(new, body):
            return old
    return None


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
    key = wording_key_of(like, value)
    if key:
        yield from snapshot.indexed(key, exactly)
