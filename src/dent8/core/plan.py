"""From what a writer asks to the events that say it.

What "assert this value" should mean depends on who holds the slot, and with what value:

    the writer is   the same value           another value
    stronger        supersedes               supersedes
    equal           reinforces or renews     is refused, unless the holder is stale or flagged
    weaker          reinforces               is refused, and kept as a proposal

`supersede` always tries to replace the holder, and `contradict` adds a rival unless the writer is
stronger. In an empty slot all three only assert.

A plan grants nothing. The fold judges its events like any others, so where the table says
"refused" the plan is a bare assertion, and it is the fold that refuses it.
"""

from collections.abc import Collection, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits, slots
from dent8.core.authority import Authority
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, short
from dent8.core.state import State

Verb = Literal["assert", "supersede", "contradict"]


def returning(same_value: Collection[Fact]) -> tuple[str, ...]:
    """Of the facts with a new assertion's value, the withdrawn ones; the highest bars first."""
    barred = sorted(
        (-fact.closed_by.authority.rank, fact.id)
        for fact in same_value
        if fact.barred and fact.closed_by
    )
    return tuple(fact_id for _, fact_id in barred[: limits.PARENTS_PER_FACT])


def plan_statement(
    state: State,
    verb: Verb,
    new: ev.Asserted,
    new_id: str,
    authority: Authority,
    at: int,
    same_value: Collection[Fact],
    replaces: Fact | None = None,
    term_given: bool = False,
    respelt: Collection[Fact] = (),
) -> list[ev.Event] | Refusal:
    """`state` is the layer that the write is judged in, and `same_value` its facts with this value.

    `respelt` are those whose numbers are the same floats in other digits, like 3.1 for 3.10. They
    are other values, but format 1 requires an event that replaces one to call it the same.
    """
    many = state.policy.rule(new.subject, new.predicate).many_valued
    holders = slots.pick_holders(state.live(new.subject, new.predicate), many)
    if replaces is not None:
        if not _can_replace(state, replaces, holders, many):
            return _slot_has_moved_on(replaces, holders)
        holders = [fact for fact in holders if fact.id == replaces.id]
    if not holders:
        return [new]

    agreeing = {fact.id: fact for fact in same_value if fact.believed}
    planner = _Planner(new, new_id, authority, at, term_given, agreeing, respelt)
    if verb == "supersede":
        return planner.supersede(holders)
    # Of several holders, the write is about the one that has its value, or else the first.
    holder = next((fact for fact in holders if fact.id in agreeing), holders[0])
    if verb == "contradict":
        return planner.contradict(holder)
    if holder.id in agreeing:
        return planner.restate(holder)
    if many:
        return [new]
    return planner.challenge(holder)


class _Planner(Struct, frozen=True):
    """One new assertion, and the events for each thing that it can do to a holder."""

    new: ev.Asserted
    new_id: str
    authority: Authority
    at: int
    term_given: bool
    agreeing: dict[str, Fact]  # the slot's believed facts that have its value, by id
    respelt: Collection[Fact]

    def supersede(self, holders: Sequence[Fact]) -> list[ev.Event]:
        # A rival that had this value is named too, or what rests on it would be flagged.
        alike = [fact for fact in self.agreeing.values() if fact.authority <= self.authority]
        replaced = {fact.id: fact for fact in (*closing_order(alike), *holders)}
        logged_as_same = {*self.agreeing, *(fact.id for fact in self.respelt)}
        events: list[ev.Event] = [self.new]
        for old in replaced.values():
            events.append(_superseded(old, self.new_id, self.authority, old.id in logged_as_same))
        return events

    def contradict(self, holder: Fact) -> list[ev.Event] | Refusal:
        if self.authority > holder.authority:
            return self.supersede([holder])
        if holder.id in self.agreeing:
            message = f"That is the value of {holder.describe()}. Give the value that disputes it."
            return Refusal(Code.INVALID_ARGUMENT, message, holder.id)
        for rival in self.agreeing.values():
            if rival.authority >= self.authority:
                return self._reinforce(rival)
        return [self.new, ev.Contradicted(holder.id, self.new_id, "same_predicate_different_value")]

    def restate(self, holder: Fact) -> list[ev.Event]:
        """The holder has this very value. A reinforcement says so, if that loses nothing."""
        if self.authority > holder.authority:
            return self.supersede([holder])
        # A reinforcement has no parents, so only a new fact can rest on the new basis.
        gives_new_basis = holder.flag and self.new.basis
        # A renewal with a later start would empty the slot until then.
        starts_later = _if_still_ahead(self.new.term.valid_from, self.at) is not None
        if self.authority == holder.authority and (gives_new_basis or starts_later):
            return self.supersede([holder])
        return self._reinforce(holder)

    def challenge(self, holder: Fact) -> list[ev.Event]:
        """The holder has another value, and the slot has room for one."""
        if self.authority > holder.authority:
            return self.supersede([holder])
        if self.authority == holder.authority and holder.in_doubt(self.at):
            return self.supersede([holder])
        return [self.new]

    def _reinforce(self, fact: Fact) -> list[ev.Event]:
        term = self.new.term if self.term_given else None
        return [reinforced(fact, self.new.body, self.authority, self.at, term)]


def reinforced(
    fact: Fact, body: str | None, authority: Authority, at: int, term: ev.Term | None = None
) -> ev.Reinforced:
    """An equal's reinforcement of a stale or flagged fact renews it, even with no term given."""
    if term is None and authority >= fact.authority and fact.in_doubt(at):
        term = _renewed_term(fact.term, at)
    return ev.Reinforced(fact.id, body, term)


def _renewed_term(old: ev.Term, at: int) -> ev.Term:
    """The TTL starts again, and ends that have passed go."""
    valid_from = old.valid_from
    if old.ttl is not None:
        # A TTL counts from the start, so a start in the past would keep it from running anew.
        valid_from = _if_still_ahead(valid_from, at)
    return ev.Term(
        old.ttl,
        expires_at=_if_still_ahead(old.expires_at, at),
        valid_from=valid_from,
        valid_to=_if_still_ahead(old.valid_to, at),
    )


def _if_still_ahead(moment: int | None, now: int) -> int | None:
    if moment is not None and moment > now:
        return moment
    return None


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


def _can_replace(state: State, target: Fact, holders: list[Fact], many_valued: bool) -> bool:
    """Whether the slot is still as the writer saw it."""
    if not target.believed:
        return False
    if state.is_trusted and not target.trusted:
        # A trusted write cannot see notes, so it only needs the slot to have room.
        return many_valued or not holders
    return any(holder.id == target.id for holder in holders)


def _slot_has_moved_on(target: Fact, holders: list[Fact]) -> Refusal:
    lost = f"{short(target.id)} is not current."
    if not holders:
        message = f"{lost} Nothing has taken its place, so write yours as a new fact."
        return Refusal(Code.WRITE_CONFLICT, message)
    holder = holders[0]
    message = f"{lost} The current fact is {holder.describe_with_names()}. Read that one first."
    return Refusal(Code.WRITE_CONFLICT, message, holder.id)
