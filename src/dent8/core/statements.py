"""Applies a write's events about facts to one layer.

There are two ways in. `assert_fact` opens a new fact, and `apply_to_fact` takes any event about one
that exists. Each makes all its checks, then stores the event, and then draws the consequences. If
a later event of the same write is refused, the fold undoes them all.

The order of the checks matters. The first refusal becomes the write's verdict, and decides whether
it is kept as a proposal, so every log depends on that order.
"""

from msgspec.structs import replace

from dent8.core import custody, slots
from dent8.core import events as ev
from dent8.core.arbitration import arbitrate, check_entrenchment
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Flag, Kind, Origin, SetAside, short
from dent8.core.grants import in_scope
from dent8.core.lifecycle import CLOSINGS, REMOVALS, check_rank, hard_alarm, no_such_fact
from dent8.core.policy import check_ttl
from dent8.core.scope import EVERYWHERE
from dent8.core.state import Table, order_key
from dent8.core.step import Step

Targeted = (
    ev.Reinforced
    | ev.Scoped
    | ev.Contradicted
    | ev.Superseded
    | ev.Closing
    | ev.Audit
    | ev.Quarantined
    | ev.Erased
)
_OTHER_SLOT = "The two facts do not have the same subject and predicate."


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
        scope=event.scope or EVERYWHERE,
        imported=event.evidence[0] is ev.EvidenceKind.FILE_SPAN,
    )


def assert_fact(step: Step, event: ev.Asserted, fact: Fact, tainted: bool) -> Refusal | None:
    """Opens `fact`. `tainted` says that a content scanner let its text in with a warning."""
    state = step.state
    parents = [parent for parent in map(state.fact, fact.basis) if parent]
    # The fold sees no values, so the event itself names the barred facts that had this one.
    returning = [old for old in map(state.fact, event.returns) if old and old.barred]

    # 1. No fact has its id.
    verdict = arbitrate(step.event(Kind.ASSERTED, fact, asserted=fact), state.fact)
    if isinstance(verdict, Refusal):
        return verdict
    # 2. The writer may say this. The first of these to refuse gives the verdict.
    refusal = (
        check_subject(step.origin, fact.subject)
        or check_term(step, fact, event.term)
        or _check_basis(step, parents)
        or _check_returning(fact, returning)
        or _check_floor(step, fact)
    )
    if refusal:
        return refusal

    # 3. It is stored, lifts the bars that it passed, and takes on any doubt about its parents.
    step.open(Kind.ASSERTED, fact)
    for old in returning:
        if state.owns(old):
            step.amend(old, replace(old, barred=False))
    if tainted:
        fact = step.cause(Kind.FLAGGED, fact, flag=Flag("content", step.origin))
    for parent in parents:
        custody.link(step, parent.id, fact.id)
        handed = custody.withdrawal(parent)
        if handed:
            # Read afresh, since an earlier parent may have flagged it.
            custody.flag(step, state.own(fact.id) or fact, handed)
    return None


def _check_basis(step: Step, parents: list[Fact]) -> Refusal | None:
    refusal = custody.check_cap(step.origin, parents)
    if refusal:
        return refusal
    # Custody was checked before the write's first event, so this write must have set it aside.
    if any(parent.set_aside for parent in parents):
        return Refusal(Code.INVALID_EVENT, "A write cannot rest on a fact that it quarantines.")
    return None


def _check_returning(fact: Fact, returning: list[Fact]) -> Refusal | None:
    for old in returning:
        if old.slot != fact.slot:
            return Refusal(Code.FACT_SHAPE_MISMATCH, _OTHER_SLOT)
        refusal = slots.check_return(old, fact.authority)
        if refusal:
            return refusal
    return None


def _check_floor(step: Step, fact: Fact) -> Refusal | None:
    """Policy's floor is for holding a slot. Anyone may dispute the holder."""
    rule = step.state.policy.rule(fact.subject, fact.predicate)
    if fact.disputes:
        return None
    return slots.check_floor(rule, fact.authority)


def check_term(step: Step, fact: Fact, term: ev.Term) -> Refusal | None:
    if term.valid_to is not None and term.valid_to <= (term.valid_from or 0):
        return Refusal(Code.INVALID_ARGUMENT, "A fact's valid-to must be after its valid-from.")
    policy = step.state.policy
    rule = policy.rule(fact.subject, fact.predicate)
    refusal = check_ttl(policy, rule, term.ttl)
    if refusal:
        return refusal
    if not term.expires_at:
        return None
    # A date of expiry is a TTL by another name, and has the same ceiling.
    return check_ttl(policy, rule, term.expires_at - term.anchor(step.origin.time))


def check_subject(origin: Origin, subject: str) -> Refusal | None:
    if not in_scope(origin.scope, subject):
        message = (
            f"The grant of {origin.source} covers {', '.join(origin.scope)} and not {subject}. "
            "An owner can widen it with `dent8 identity grant`."
        )
        return Refusal(Code.SCOPE_VIOLATION, message)
    return None


def apply_to_fact(step: Step, event: Targeted, index: int) -> Refusal | None:
    """Applies the write's event number `index` to the fact that it names."""
    fact = step.state.fact(event.fact)
    if fact is None:
        return no_such_fact(event.fact)
    resolved = _resolve(step, event, fact, index)
    # 1. The writer can touch this record at all.
    refusal = check_subject(step.origin, fact.subject) or _check_reach(step, fact, resolved)
    if refusal:
        return refusal
    # 2. The fact can take the event, and the writer is strong enough.
    verdict = arbitrate(resolved, step.state.fact)
    if isinstance(verdict, Refusal):
        return verdict
    # 3. Any other fact that the event names fits, and policy allows it.
    refusal = _check_other_fact(step, fact, resolved) or _check_policy(step, fact, resolved)
    if refusal:
        return refusal
    _apply(step, fact, resolved)
    return None


def _apply(step: Step, fact: Fact, event: FactEvent) -> None:
    """Stores an event that has passed, and all that follows from it in this layer."""
    after = step.apply(fact, event)
    if event.kind is Kind.REINFORCED and not event.repeat:
        step.put(_backer_key(fact, step.origin), True)
    if event.kind is Kind.SUPERSEDED and check_entrenchment(fact, step.origin):
        # The gate is off, or it would have refused this. Readers are told all the same.
        after = step.amend(after, replace(after, unearned=True))
    if fact.open and not after.open:
        slots.after_closing(step, fact, after)
    if event.kind is Kind.QUARANTINED:
        after_quarantine(step, fact)
    if event.kind is Kind.ERASED:
        mark_bodies_erased(step, fact)


def _resolve(step: Step, event: Targeted, fact: Fact, index: int) -> FactEvent:
    """An event as it was written, in the form that a fact's stream keeps."""
    base = step.event(Kind(ev.kind_of(event)), fact, index=index, body=ev.body_of(event))
    match event:
        case ev.Reinforced():
            return replace(base, term=event.term, repeat=_already_backs(step, fact))
        case ev.Scoped():
            return replace(base, scope=event.scope)
        case ev.Contradicted():
            return replace(base, by=event.by, reason=event.reason)
        case ev.Superseded():
            return replace(base, by=event.by, reason=event.reason, same_value=event.same_value)
        case ev.Expired() | ev.Retracted():
            return replace(base, reason=event.reason)
        case ev.Quarantined():
            return replace(base, set_aside=SetAside(quarantined=True, cause=custody.Cause.ORDERED))
    return base


def _already_backs(step: Step, fact: Fact) -> bool:
    """Whether the writer's source asserted this fact, or has reinforced it before."""
    if step.origin.source == fact.origin.source:
        return True
    key = _backer_key(fact, step.origin)
    return any(layer.rows.get(key) for layer in step.state.layers)


def _backer_key(fact: Fact, backer: Origin) -> str:
    return Table.BACKER + fact.id + backer.source


def _check_reach(step: Step, fact: Fact, event: FactEvent) -> Refusal | None:
    """Which records a write can touch at all, whatever its authority."""
    # What rests on an erased fact can still be quarantined, but no text may be added to it.
    bare_quarantine = event.kind is Kind.QUARANTINED and not event.body
    if fact.erased and not bare_quarantine:
        return Refusal(Code.TERMINAL_FACT, f"{short(fact.id)} has been erased.")
    # A signed verdict on notes is judged among the notes, where its rank must not reach the chain.
    trusted_writer = step.origin.authority.trusted
    if trusted_writer and not step.state.owns(fact):
        return Refusal(Code.INVALID_EVENT, "A verdict on notes cannot change a decision.")
    settles_it = trusted_writer and event.kind in (*CLOSINGS, Kind.ERASED)
    if fact.set_aside and not settles_it:
        where = "in quarantine" if fact.quarantined else "a proposal"
        message = f"{short(fact.id)} is {where}. A person settles it in `dent8 review`."
        return Refusal(Code.AWAITING_REVIEW, message)
    # One of dent8's own records that was signed at low has no rank to protect it.
    signed_among_notes = fact.internal and fact.origin.signed and not fact.trusted
    if signed_among_notes and not step.origin.signed:
        return Refusal(Code.UNAUTHENTICATED_WRITE, "Only a signed write changes this record.")
    return None


def _check_other_fact(step: Step, fact: Fact, event: FactEvent) -> Refusal | None:
    """A successor or a rival is in the same slot, and is asserted by this very write."""
    other = step.state.fact(event.by) if event.by else None
    if other:
        if other.slot != fact.slot:
            return Refusal(Code.FACT_SHAPE_MISMATCH, _OTHER_SLOT)
        if step.made(fact) or not step.made(other):
            return Refusal(Code.INVALID_EVENT, "A write asserts the fact that it puts forward.")
    if event.kind is Kind.CONTRADICTED:
        rival = step.state.own(event.by or "")
        if rival is None or rival.disputes != fact.id or rival.authority > fact.authority:
            message = "A contradiction must assert the value that disputes, and be no stronger."
            return Refusal(Code.INVALID_EVENT, message)
    return None


def _check_policy(step: Step, fact: Fact, event: FactEvent) -> Refusal | None:
    policy = step.state.policy
    disputed = event.kind is Kind.CONTRADICTED
    if disputed and policy.rule(fact.subject, fact.predicate).alarm_on_dissent:
        return hard_alarm(fact)
    if event.kind is Kind.ERASED:
        refusal = slots.check_erasure(fact, step.origin.authority)
        if refusal:
            return refusal
    if event.term is not None:
        return check_term(step, fact, event.term)
    # The gate covers every way out of a slot, or a retraction would be the way round it.
    takes_away = event.kind in REMOVALS or (event.scope and event.scope.narrows(fact.scope))
    if policy.entrenchment_gate and takes_away and fact.believed:
        return check_entrenchment(fact, step.origin)
    return None


def after_quarantine(step: Step, fact: Fact) -> None:
    """Quarantines what rests on a fact too, and settles each slot that this empties."""
    for taken in [fact, *custody.quarantine_dependants(step, fact.id)]:
        if taken.holds_slot and step.state.owns(taken):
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
    refusal = check_subject(step.origin, fact.subject) or check_rank(fact, step.origin.authority)
    if refusal is None:
        step.amend(fact, replace(fact, reopened=False))
    return refusal
