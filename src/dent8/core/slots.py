"""The slot rules: who holds a slot, and what else closes when a holder does.

A slot's believed facts are listed strongest first, and among equals oldest first. The first is the
holder, and the others are its rivals. If policy makes the predicate many-valued, each fact holds
the slot unless it disputes another that is still believed.

When a holder is superseded, all its rivals close: the dispute is settled. When it leaves in any
other way, its weaker rivals close and an equal one takes over. So removing a fact never hands its
slot to a weaker writer.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from dent8.core import custody
from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Kind, short
from dent8.core.lifecycle import check_rank
from dent8.core.policy import Rule
from dent8.core.rows import END
from dent8.core.state import State, Table, slot_key, strength_key
from dent8.core.step import Step


def many_valued(state: State, fact: Fact) -> bool:
    return state.policy.rule(fact.subject, fact.predicate).many_valued


def pick_holders(live: Iterable[Fact], many: bool) -> list[Fact]:
    """Of a slot's believed facts, strongest and oldest first, those that a read serves."""
    if not many:
        return list(islice(live, 1))
    facts = {fact.id: fact for fact in live}
    return [fact for fact in facts.values() if fact.disputes not in facts]


def holders(state: State, subject: str, predicate: str) -> list[Fact]:
    many = state.policy.rule(subject, predicate).many_valued
    return pick_holders(state.live(subject, predicate), many)


def check_floor(rule: Rule, authority: Authority) -> Refusal | None:
    if authority < rule.floor:
        message = (
            f"By this project's policy, a value for {rule.predicate} takes {rule.floor} authority, "
            f"and this write has {authority}."
        )
        return Refusal(Code.BELOW_AUTHORITY_FLOOR, message)
    return None


def check_return(withdrawn: Fact, authority: Authority) -> Refusal | None:
    """A barred value returns only at the authority that withdrew it, or above."""
    closer = withdrawn.closed_by
    if withdrawn.barred and closer and authority < closer.authority:
        return Refusal(
            Code.WITHDRAWN_VALUE,
            f"{closer.source} withdrew {short(withdrawn.id)}. Bringing it back takes "
            f"{closer.authority} authority, and this write has {authority}.",
        )
    return None


def check_erasure(fact: Fact, authority: Authority) -> Refusal | None:
    """Erasing lifts a bar, so it is no way round one for a writer whom the bar binds."""
    closer = fact.closed_by
    # A rejected note bars its value from notes only.
    binds = fact.trusted or not authority.trusted
    if fact.barred and binds and closer and authority < closer.authority:
        return Refusal(
            Code.INSUFFICIENT_AUTHORITY,
            f"{closer.source} withdrew {short(fact.id)}. Erasing it would let its value return, "
            f"so that takes {closer.authority} authority, and this write has {authority}.",
        )
    return None


def check_unique(state: State, new: Fact) -> Refusal | None:
    """Once a write's events are applied, a new fact stands alone in its slot or is a rival."""
    if new.disputes or many_valued(state, new):
        return None
    holder = _other_holder(state, new)
    if holder is None:
        return None
    too_weak = check_rank(holder, new.authority)
    if too_weak:
        return too_weak
    return Refusal(
        Code.UNIQUENESS_VIOLATION,
        f"There is a value already: {holder.describe_with_names()}. "
        "Use `supersede` to replace it, or `contradict` to dispute it.",
        holder.id,
    )


def _other_holder(state: State, new: Fact) -> Fact | None:
    """The strongest believed fact in the slot that is neither `new` nor a rival of it."""
    for fact in state.live(new.subject, new.predicate):
        if fact.id != new.id and fact.disputes != new.id:
            return fact
    return None


def after_closing(step: Step, before: Fact, after: Fact) -> None:
    """Everything that follows in this layer when a believed fact leaves its slot."""
    if before.holds_slot:
        close_rivals(step, after)
    settle_dependants(step, after)


def settle_dependants(step: Step, closed: Fact) -> None:
    if closed.value_kept and closed.superseded_by and not closed.set_aside:
        # What rested on the old fact now falls with its successor.
        custody.link(step, closed.superseded_by, closed.id)
        return
    handed = custody.withdrawal(closed)
    if handed:
        custody.flag_dependants(step, closed, handed)


def close_rivals(step: Step, holder: Fact) -> None:
    """A supersession closes all rivals. Otherwise the weaker close, and an equal takes over."""
    successor = holder.superseded_by
    for rival in list(_rivals(step.state, holder, weaker_only=successor is None)):
        if rival.id != successor:
            close_with(step, rival.id, successor)
    _promote_heirs(step, holder)


def _promote_heirs(step: Step, holder: Fact) -> None:
    """The oldest rival that is left takes the slot. A many-valued slot has room for them all."""
    heirs = _rivals(step.state, holder, weaker_only=False)
    if not many_valued(step.state, holder):
        heirs = islice(heirs, 1)
    now = step.origin.time
    for heir in list(heirs):
        if heir.rival:
            step.amend(heir, replace(heir, promoted_at=now, changed_at=max(heir.changed_at, now)))


def close_with(step: Step, fact_id: str, successor: str | None, same_value: bool = False) -> None:
    """Closes a fact because its slot moved on. Nobody judged its value, so it is not barred."""
    fact = step.state.own(fact_id)
    if fact is None or not fact.open:
        return
    kind = Kind.SUPERSEDED if successor else Kind.EXPIRED
    closed = step.cause(kind, fact, by=successor, reason="slot_moved_on", same_value=same_value)
    settle_dependants(step, closed)


def _rivals(state: State, holder: Fact, weaker_only: bool) -> Iterator[Fact]:
    """This layer's believed facts that stood behind a holder, strongest first."""
    slot = Table.LIVE + slot_key(holder.subject, holder.predicate)
    strength = strength_key(holder)
    if weaker_only:
        strength += 1  # a weaker fact has a higher key
    facts = state.listed(f"{slot}{strength:x}", slot + END)
    if many_valued(state, holder):
        return (fact for fact in facts if fact.disputes == holder.id)
    return facts
