"""Applies a write's events about facts to one layer, each through both layers of arbitration."""

from msgspec.structs import replace

from dent8.core import custody, slots
from dent8.core import events as ev
from dent8.core.arbitration import arbitrate, check_entrenchment
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Flag, Kind, Origin, SetAside, short
from dent8.core.grants import in_scope
from dent8.core.lifecycle import CLOSINGS, check_rank, hard_alarm
from dent8.core.policy import check_ttl
from dent8.core.state import Table, order_key
from dent8.core.step import Step

Targeted = (
    ev.Reinforced
    | ev.Contradicted
    | ev.Superseded
    | ev.Closing
    | ev.Audit
    | ev.Quarantined
    | ev.Erased
)


def new_fact(
    event: ev.Asserted, fact_id: str, origin: Origin, index: int, disputes: str | None = None
) -> Fact:
    return Fact(
        fact_id,
        event.subject,
        event.predicate,
        origin,
        index,
        event.body,
        event.confidence,
        len(event.evidence),
        event.basis,
        disputes,
        event.term,
        origin.time,
    )


def assert_fact(step: Step, event: ev.Asserted, fact: Fact, tainted: bool) -> Refusal | None:
    state = step.state
    parents = [parent for parent in map(state.fact, fact.basis) if parent]
    returning = [old for old in map(state.fact, event.returns) if old and old.barred]
    opening = step.event(Kind.ASSERTED, fact, asserted=fact)
    if isinstance(verdict := arbitrate(opening, state.fact), Refusal):
        return verdict
    if refusal := (
        check_scope(step.origin, fact.subject)
        or check_term(step, fact, event.term)
        or custody.check_cap(step.origin, parents)
    ):
        return refusal
    if any(parent.set_aside for parent in parents):
        return Refusal(Code.INVALID_EVENT, "A write cannot rest on a fact that it quarantines.")
    for old in returning:
        if (old.subject, old.predicate) != (fact.subject, fact.predicate):
            return Refusal(Code.FACT_SHAPE_MISMATCH, "A value returns to its own slot only.")
        if refusal := slots.check_return(old, fact.authority):
            return refusal
    rule = state.policy.rule(fact.subject, fact.predicate)
    if not fact.disputes and (refusal := slots.check_floor(rule, fact.authority)):
        return refusal

    step.open(Kind.ASSERTED, fact)
    for old in returning:
        if state.owns(old):
            step.amend(old, replace(old, barred=False))
    if tainted:
        fact = step.cause(Kind.FLAGGED, fact, flag=Flag("content", step.origin))
    for parent in parents:
        custody.link(step, parent.id, fact.id)
        if handed := custody.withdrawal(parent):
            custody.flag(step, state.own(fact.id) or fact, handed)
    return None


def check_term(step: Step, fact: Fact, term: ev.Term) -> Refusal | None:
    if term.valid_to is not None and term.valid_to <= (term.valid_from or 0):
        return Refusal(Code.INVALID_ARGUMENT, "A fact's valid-to must be after its valid-from.")
    policy = step.state.policy
    rule = policy.rule(fact.subject, fact.predicate)
    until = term.expires_at and term.expires_at - term.anchor(step.origin.time)
    return check_ttl(policy, rule, term.ttl) or check_ttl(policy, rule, until)


def check_scope(origin: Origin, subject: str) -> Refusal | None:
    if not in_scope(origin.scope, subject):
        message = (
            f"The grant of {origin.source} covers {', '.join(origin.scope)} and not {subject}. "
            "An owner can widen it with `dent8 identity grant`."
        )
        return Refusal(Code.SCOPE_VIOLATION, message)
    return None


def apply_to_fact(step: Step, event: Targeted, index: int) -> Refusal | None:
    state = step.state
    fact = state.fact(event.fact)
    if fact is None:
        return Refusal(Code.MISSING_INITIAL_ASSERTION, f"There is no fact {short(event.fact)}.")
    resolved = _resolve(step, event, fact, index)
    if refusal := check_scope(step.origin, fact.subject) or _check_reach(step, fact, resolved):
        return refusal
    if isinstance(verdict := arbitrate(resolved, state.fact), Refusal):
        return verdict
    if refusal := _check_policy(step, fact, resolved):
        return refusal

    after = step.apply(fact, resolved)
    if resolved.kind is Kind.REINFORCED and not resolved.repeat:
        step.put(Table.BACKER + fact.id + step.origin.source, True)
    if resolved.kind is Kind.SUPERSEDED and check_entrenchment(fact, step.origin):
        after = step.amend(after, replace(after, unearned=True))
    if fact.open and not after.open:
        slots.after_closing(step, fact, after)
    if resolved.kind is Kind.QUARANTINED:
        after_quarantine(step, fact)
    if resolved.kind is Kind.ERASED:
        mark_bodies_erased(step, fact)
    return None


def _resolve(step: Step, event: Targeted, fact: Fact, index: int) -> FactEvent:
    base = step.event(Kind(ev.kind_of(event)), fact, index=index, body=ev.body_of(event))
    match event:
        case ev.Reinforced():
            key = Table.BACKER + fact.id + step.origin.source
            backs = any(layer.rows.get(key) for layer in step.state.layers)
            return replace(
                base, term=event.term, repeat=backs or step.origin.source == fact.origin.source
            )
        case ev.Contradicted():
            return replace(base, by=event.by, reason=event.reason)
        case ev.Superseded():
            return replace(base, by=event.by, reason=event.reason, same_value=event.same_value)
        case ev.Expired() | ev.Retracted():
            return replace(base, reason=event.reason)
        case ev.Quarantined():
            return replace(base, set_aside=SetAside(True, custody.Cause.ORDERED))
    return base


def _check_reach(step: Step, fact: Fact, event: FactEvent) -> Refusal | None:
    """Which records a write can touch at all, whatever its authority."""
    trusted_writer = step.origin.authority.trusted
    if fact.erased and (event.kind is not Kind.QUARANTINED or event.body):
        return Refusal(Code.TERMINAL_FACT, f"{short(fact.id)} has been erased.")
    if trusted_writer and not step.state.owns(fact):
        return Refusal(Code.INVALID_EVENT, "Only a write in the trusted chain changes its facts.")
    if fact.set_aside and not (trusted_writer and event.kind in (*CLOSINGS, Kind.ERASED)):
        where = "in quarantine" if fact.quarantined else "a proposal"
        message = f"{short(fact.id)} is {where}. A person settles it in `dent8 review`."
        return Refusal(Code.AWAITING_REVIEW, message)
    if fact.internal and fact.origin.signed and not (step.origin.signed or fact.trusted):
        return Refusal(Code.UNAUTHENTICATED_WRITE, "Only a signed write changes this record.")
    return None


def _check_policy(step: Step, fact: Fact, event: FactEvent) -> Refusal | None:
    policy = step.state.policy
    if event.by and (other := step.state.fact(event.by)):
        if (other.subject, other.predicate) != (fact.subject, fact.predicate):
            return Refusal(Code.FACT_SHAPE_MISMATCH, "The two facts are in different slots.")
        if step.made(fact) or not step.made(other):
            return Refusal(Code.INVALID_EVENT, "A write asserts the fact that it puts forward.")
    if event.kind is Kind.CONTRADICTED:
        rival = step.state.own(event.by or "")
        if not rival or rival.disputes != fact.id or rival.authority > fact.authority:
            return Refusal(Code.INVALID_EVENT, "A contradiction needs a rival that is no stronger.")
        if policy.rule(fact.subject, fact.predicate).alarm_on_dissent:
            return hard_alarm(fact)
    if event.kind is Kind.ERASED and (refusal := slots.check_erasure(fact, step.origin.authority)):
        return refusal
    if event.term is not None:
        return check_term(step, fact, event.term)
    # The gate covers every way out of a slot, or a retraction would be the way round it.
    leaves = event.kind in (*CLOSINGS, Kind.QUARANTINED, Kind.ERASED)
    if policy.entrenchment_gate and leaves and fact.believed:
        return check_entrenchment(fact, step.origin)
    return None


def after_quarantine(step: Step, fact: Fact) -> None:
    for taken in [fact, *custody.quarantine_dependants(step, fact.id)]:
        if taken.believed and not taken.rival and step.state.owns(taken):
            slots.close_rivals(step, taken)


def mark_bodies_erased(step: Step, fact: Fact) -> None:
    """Lists the bodies of a fact's whole stream in this layer, for the store to destroy."""
    for order, index, _ in list(step.state.bodies(fact)):
        step.put(Table.ERASED + order_key(order, index), fact.id)


def dismiss(step: Step, event: ev.Dismissed) -> Refusal | None:
    """A person accepts that a fact which a stolen key closed stays closed."""
    fact = step.state.own(event.item)
    if fact is None or not fact.reopened:
        return Refusal(Code.NOT_FOUND, f"Nothing waits under the id {short(event.item)}.")
    refusal = check_scope(step.origin, fact.subject) or check_rank(fact, step.origin.authority)
    if refusal is None:
        step.amend(fact, replace(fact, reopened=False))
    return refusal
