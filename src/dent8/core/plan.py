"""From what a writer asks to the events that say it: the table for writing into a held slot.

A plan grants nothing. The fold judges its events like any others.
"""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits, slots
from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, short
from dent8.core.state import State

Verb = Literal["assert", "supersede", "contradict"]


def returning(twins: Collection[Fact]) -> tuple[str, ...]:
    """Of the facts with a new assertion's value, the withdrawn ones; the highest bars first."""
    barred = sorted(
        (-twin.closed_by.authority.rank, twin.id)
        for twin in twins
        if twin.barred and twin.closed_by
    )
    return tuple(name for _, name in barred[: limits.PARENTS_PER_FACT])


def plan_statement(
    state: State,
    verb: Verb,
    new: ev.Asserted,
    new_id: str,
    authority: Authority,
    at: int,
    twins: Collection[Fact],
    replaces: Fact | None = None,
    term_given: bool = False,
    respelt: Collection[Fact] = (),
) -> list[ev.Event] | Refusal:
    """`state` is the layer that the write is judged in, and `twins` its facts of the same value.

    `respelt` are those whose numbers are the same floats in other digits, like 3.1 for 3.10. They
    are other values, but format 1 requires an event that replaces one to call it the same.
    """
    many = state.policy.rule(new.subject, new.predicate).many_valued
    held = slots.pick_holders(state.live(new.subject, new.predicate), many)
    same = {twin.id for twin in twins if twin.believed}
    logged_same = same | {fact.id for fact in respelt}

    def supersede(olds: Sequence[Fact]) -> list[ev.Event]:
        # A rival that had this value is named too, or what rests on it would be flagged.
        alike = [t for t in twins if olds and t.believed and t.authority <= authority]
        named = {old.id: old for old in (*closing_order(alike), *olds)}.values()
        return [new, *(_superseded(old, new_id, authority, old.id in logged_same) for old in named)]

    def reinforce(fact: Fact) -> list[ev.Event]:
        return [reinforced(fact, new.body, authority, at, new.term if term_given else None)]

    if replaces is not None:
        if refusal := _check_unmoved(state, replaces, held, many):
            return refusal
        held = [fact for fact in held if fact.id == replaces.id]
    if verb == "supersede" or not held:
        return supersede(held)

    holder = next((fact for fact in held if fact.id in same), held[0])
    if verb == "contradict":
        if authority > holder.authority:
            return supersede([holder])
        if holder.id in same:
            message = f"That is the value of {holder.describe()}. Give the value that disputes it."
            return Refusal(Code.INVALID_ARGUMENT, message, holder.id)
        rival = next((t for t in twins if t.believed and t.authority >= authority), None)
        if rival:
            return reinforce(rival)
        return [new, ev.Contradicted(holder.id, new_id, "same_predicate_different_value")]

    if holder.id in same:
        # A reinforcement has no parents, so only a new fact can rest on the new basis.
        regrounds = authority == holder.authority and holder.flag and new.basis
        # A renewal with a later start would empty the slot until then.
        starts_later = authority == holder.authority and (new.term.valid_from or 0) > at
        if authority > holder.authority or regrounds or starts_later:
            return supersede([holder])
        return reinforce(holder)
    replaceable = authority == holder.authority and holder.in_doubt(at)
    if not many and (authority > holder.authority or replaceable):
        return supersede([holder])
    return [new]


def reinforced(
    fact: Fact, body: str | None, authority: Authority, at: int, term: ev.Term | None = None
) -> ev.Reinforced:
    """An equal renews a fact in doubt: its TTL starts again, and ends that have passed go."""
    if term is None and authority >= fact.authority and fact.in_doubt(at):
        old = fact.term
        anchors_ttl = old.ttl is not None and (old.valid_from or 0) <= at
        term = ev.Term(
            old.ttl,
            old.expires_at if (old.expires_at or 0) > at else None,
            valid_from=None if anchors_ttl else old.valid_from,
            valid_to=old.valid_to if (old.valid_to or 0) > at else None,
        )
    return ev.Reinforced(fact.id, body, term)


def with_default_ttl(state: State, subject: str, predicate: str, term: ev.Term) -> ev.Term:
    return replace(term, ttl=state.policy.rule(subject, predicate).default_ttl)


def closing_order(facts: Collection[Fact]) -> list[Fact]:
    """Newest first: a rival before its holder, and a dependant before its basis.

    Notes come before trusted facts, since no trusted fact rests on a note or disputes one.
    """

    def age(fact: Fact) -> tuple[bool, int, int]:
        return not fact.trusted, fact.origin.order, fact.index

    return sorted(facts, key=age, reverse=True)


def closed_with_slot(state: State, subject: str, predicate: str) -> list[Fact]:
    """What must be named to empty a slot. Weaker rivals close with their holder."""
    many = state.policy.rule(subject, predicate).many_valued
    named: list[Fact] = []
    for fact in state.live(subject, predicate):
        if named and not many and fact.authority < named[0].authority:
            break
        named.append(fact)
    return closing_order(named)


def _superseded(old: Fact, by: str, authority: Authority, same_value: bool) -> ev.Superseded:
    if authority > old.authority:
        return ev.Superseded(old.id, by, "higher_authority", same_value)
    if authority.trusted:
        return ev.Superseded(old.id, by, "user_correction", same_value)
    return ev.Superseded(old.id, by, "newer_observation", same_value)


def _check_unmoved(state: State, replaces: Fact, held: list[Fact], many: bool) -> Refusal | None:
    # A trusted write does not see notes, so to it a note's slot is still an empty one.
    unseen = state.is_trusted and not replaces.trusted
    if replaces.believed and (many or not held if unseen else replaces.id in {f.id for f in held}):
        return None
    now = f"It is now held by {held[0].describe()}" if held else "Nothing holds it now"
    return Refusal(
        Code.WRITE_CONFLICT,
        f"{short(replaces.id)} does not hold {replaces.subject} {replaces.predicate}. "
        f"{now}. Read it again before you replace it.",
        held[0].id if held else None,
    )
