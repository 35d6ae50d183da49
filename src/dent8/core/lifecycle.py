"""One event against one fact: whether it may happen, and what the fact is afterwards.

A fact starts active, is contested once a rival disputes it, and *closes* when it is superseded,
expired or retracted. A closed fact never opens again: its value can only return as a new fact.
`TRANSITIONS` is that whole state machine. Outside it, a person who undoes a verdict can restore a
note or a proposal, and never a decision (`notes/restoring.py`).

`check_event` decides. Its main rule is `check_rank`: to close, quarantine or erase a fact, or to
change its scope, a writer must be at least its equal. `advance` then applies the event and decides
nothing, so it also serves to replay a fact's history. This is the first of the two checks in
`arbitration.py`.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Flag, Kind, Lifecycle, Origin, short
from dent8.core.origins import NoteOrigin
from dent8.core.scope import EVERYWHERE

# A pair that is missing here is refused. No pair starts from a terminal state.
TRANSITIONS: dict[tuple[Lifecycle, Kind], Lifecycle] = {
    (Lifecycle.ACTIVE, Kind.REINFORCED): Lifecycle.ACTIVE,
    (Lifecycle.ACTIVE, Kind.SCOPED): Lifecycle.ACTIVE,
    (Lifecycle.ACTIVE, Kind.CHALLENGE_REJECTED): Lifecycle.ACTIVE,
    (Lifecycle.ACTIVE, Kind.CONTRADICTED): Lifecycle.CONTESTED,
    (Lifecycle.ACTIVE, Kind.SUPERSEDED): Lifecycle.SUPERSEDED,
    (Lifecycle.ACTIVE, Kind.EXPIRED): Lifecycle.EXPIRED,
    (Lifecycle.ACTIVE, Kind.RETRACTED): Lifecycle.RETRACTED,
    (Lifecycle.CONTESTED, Kind.REINFORCED): Lifecycle.CONTESTED,
    (Lifecycle.CONTESTED, Kind.SCOPED): Lifecycle.CONTESTED,
    (Lifecycle.CONTESTED, Kind.CHALLENGE_REJECTED): Lifecycle.CONTESTED,
    (Lifecycle.CONTESTED, Kind.CONTRADICTED): Lifecycle.CONTESTED,
    (Lifecycle.CONTESTED, Kind.SUPERSEDED): Lifecycle.SUPERSEDED,
    (Lifecycle.CONTESTED, Kind.EXPIRED): Lifecycle.EXPIRED,
    (Lifecycle.CONTESTED, Kind.RETRACTED): Lifecycle.RETRACTED,
}
CLOSINGS = (Kind.SUPERSEDED, Kind.EXPIRED, Kind.RETRACTED)
AUDITS = (Kind.RETRIEVED, Kind.USED_IN_DECISION)
REMOVALS = (*CLOSINGS, Kind.QUARANTINED, Kind.ERASED)  # every way out of a slot
_ANY_STATE = (*AUDITS, Kind.FLAGGED, Kind.QUARANTINED, Kind.ERASED, Kind.KEPT)
_ONLY_RECORDED = (*AUDITS, Kind.CHALLENGE_REJECTED)


def apply_event(fact: Fact | None, event: FactEvent) -> Fact | Refusal:
    """The fact after the event. `fact` is None if nothing has that id yet."""
    if fact is None:
        if event.asserted is None:
            return no_such_fact(event.fact)
        return event.asserted
    refusal = check_event(fact, event)
    if refusal:
        return refusal
    return advance(fact, event)


def no_such_fact(fact_id: str) -> Refusal:
    return Refusal(Code.MISSING_INITIAL_ASSERTION, f"There is no fact {short(fact_id)}.")


def check_event(fact: Fact, event: FactEvent) -> Refusal | None:
    if event.fact != fact.id:
        return Refusal(Code.FACT_ID_MISMATCH, "The event is about another fact.")
    if (event.subject, event.predicate) != (fact.subject, fact.predicate):
        return Refusal(Code.FACT_SHAPE_MISMATCH, "The event names another subject or predicate.")
    if event.kind not in _ANY_STATE and (fact.lifecycle, event.kind) not in TRANSITIONS:
        if fact.open:
            return Refusal(Code.DUPLICATE_ASSERTION, f"{short(fact.id)} is already asserted.")
        message = (
            f"{short(fact.id)} is {fact.lifecycle.lower()} and cannot change. "
            "To bring it back, write it as a new fact."
        )
        return Refusal(Code.TERMINAL_FACT, message)
    if event.kind is Kind.REINFORCED and not event.same_value:
        return value_mismatch(fact)
    if event.kind is Kind.CONTRADICTED and fact.authority is Authority.CANONICAL:
        return hard_alarm(fact)
    if event.kind in REMOVALS or event.kind is Kind.SCOPED:
        return check_rank(fact, event.origin.authority) or check_origin(fact, event.origin)
    return None


def check_origin(note: Fact, writer: Origin) -> Refusal | None:
    """What was learnt from the repository does not yield to what was read outside it."""
    if not _yields_to(note, writer):
        message = (
            f"{note.describe()} was learnt from the repository, and this write may rest on "
            "something from outside it."
        )
        return Refusal(Code.OUTSIDE_ORIGIN, message, note.id)
    return None


def _yields_to(note: Fact, writer: Origin) -> bool:
    from_outside = writer.had_read is NoteOrigin.OUTSIDE and not writer.authority.trusted
    return not (note.local and from_outside)


def check_rank(holder: Fact, offered: Authority) -> Refusal | None:
    """Ties pass, so a source can correct itself. Confidence is never consulted."""
    if offered >= holder.authority:
        return None
    name = holder.describe_with_names()
    lack = f"takes {holder.authority} authority, and this write has {offered}."
    if holder.trusted:
        message = f"{name} is a signed decision. Changing it {lack}"
    else:
        message = f"Changing {name} {lack}"
    return Refusal(Code.INSUFFICIENT_AUTHORITY, message, holder.id)


def value_mismatch(fact: Fact) -> Refusal:
    message = "A reinforcement cannot change the value. Use `supersede` to replace it."
    return Refusal(Code.REINFORCEMENT_VALUE_MISMATCH, message, fact.id)


def hard_alarm(holder: Fact) -> Refusal:
    """Refuses to dispute a fact that is canonical, or that policy guards. An alarm follows."""
    return Refusal(
        Code.CANONICAL_CONTRADICTION,
        f"{holder.describe_with_names()} may not be disputed. It can be replaced with "
        f"`supersede` at {holder.authority} authority, but this write only disputes it.",
        holder.id,
    )


def advance(fact: Fact, event: FactEvent) -> Fact:
    """The fact after an event that has been admitted."""
    if event.kind in _ONLY_RECORDED:
        return fact
    origin = event.origin
    fact = replace(
        fact,
        lifecycle=TRANSITIONS.get((fact.lifecycle, event.kind), fact.lifecycle),
        changed_at=max(fact.changed_at, origin.time),
    )
    match event.kind:
        case Kind.REINFORCED:
            return _cosigned(_renewed(fact, event), origin)
        case Kind.SCOPED:
            return replace(fact, scope=event.scope or EVERYWHERE, rescoped=True)
        case Kind.SUPERSEDED:
            same = event.same_value
            return replace(fact, closed_by=origin, superseded_by=event.by, value_kept=same)
        case Kind.EXPIRED:
            return replace(fact, closed_by=origin)
        case Kind.RETRACTED:
            return replace(fact, closed_by=origin, barred=True)
        case Kind.FLAGGED:
            return _flagged(fact, event.flag)
        case Kind.KEPT:
            return replace(fact, kept=True)
        case Kind.RESTORED:
            return _restored(fact, event.by)
        case Kind.QUARANTINED:
            return replace(fact, set_aside=event.set_aside)
        case Kind.ERASED:
            if fact.open:
                fact = replace(fact, lifecycle=Lifecycle.RETRACTED, closed_by=origin)
            # With the value gone, there is nothing left to bar or to review.
            return replace(fact, erased=True, barred=False, reopened=False)
    return fact


def _restored(note: Fact, against: str | None) -> Fact:
    if note.open:
        return replace(note, kept=False)
    if note.flag and note.flag.basis and note.flag.basis == note.superseded_by:
        note = replace(note, flag=note.warning)  # it fell with its own approval
    if against and note.set_aside:
        note = replace(note, set_aside=replace(note.set_aside, against=against))
    elif against and note.rival:
        note = replace(note, disputes=against)
    note = replace(note, lifecycle=Lifecycle.ACTIVE, closed_by=None, barred=False, reopened=False)
    return replace(note, superseded_by=None, value_kept=False)


def _renewed(fact: Fact, event: FactEvent) -> Fact:
    """A reinforcement with a term, by an equal or better, restarts the term and clears the flag."""
    origin = event.origin
    if event.term is None or origin.authority < fact.authority:
        return fact
    if not _yields_to(fact, origin):
        return fact  # a short term would end it
    # A renewal is not scanned, so a note must not shed a warning by repeating itself.
    warning = None if origin.authority.trusted else fact.warning
    return replace(fact, term=event.term, renewed_at=origin.time, flag=warning, warning=warning)


def _flagged(fact: Fact, flag: Flag | None) -> Fact:
    """A scanner's flag is also kept apart, so that a later flag does not wipe it out."""
    if flag and not flag.basis:
        return replace(fact, flag=flag, warning=flag)
    return replace(fact, flag=flag)


def _cosigned(fact: Fact, origin: Origin) -> Fact:
    """Keeps each signer's first reinforcement at the fact's level or above."""
    if not origin.signed or origin.authority < fact.authority:
        return fact
    if origin.source in signers(fact):
        return fact
    return replace(fact, cosigners=(*fact.cosigners, origin))


def signers(fact: Fact) -> set[str]:
    return {origin.source for origin in (fact.origin, *fact.cosigners) if origin.signed}


def rewind(fact: Fact, stream: Iterable[FactEvent], at: int) -> Fact:
    """The fact as it stood at a time, given the events of its stream until then."""
    first, *later = stream
    past = Fact(
        fact.id,
        fact.subject,
        fact.predicate,
        fact.origin,
        fact.index,
        fact.body,
        fact.confidence,
        fact.evidence,
        fact.basis,
        fact.disputes,
        term=first.term or fact.term,
        changed_at=fact.origin.time,
        set_aside=first.set_aside,
        scope=first.scope or EVERYWHERE,
        imported=fact.imported,
    )
    for event in later:
        past = advance(past, event)
    # A rival's promotion is no event of its stream.
    if fact.promoted_at is not None and fact.promoted_at <= at:
        past = replace(past, promoted_at=fact.promoted_at)
    # An erasure reaches into the past too.
    return replace(past, erased=fact.erased)
