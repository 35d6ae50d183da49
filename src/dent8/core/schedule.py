"""A replacement that is valid from a later date: until then, the old fact stands.

The fold closes the old fact at once, whatever the dates, so that no verdict depends on a clock.
This is the reader's side of that. A *plan* is a fact whose `valid_from` has not come. While a plan
holds its slot, readers are served its *stand-ins*: the facts that it replaced, shown as believed
until the plan begins. A plan that is replaced before it begins never takes effect, and hands its
stand-ins on. A write that calls a plan off states the stand-in again, as a new fact.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from dent8.core.fact import Fact, FactEvent, Kind, Lifecycle
from dent8.core.rows import END
from dent8.core.state import State, Table

Then = Callable[[Fact], Fact | None]  # a fact as it stood at the time that the reader asks about


def stand_ins(state: State, holder: Fact, at: int) -> list[Fact]:
    """The facts that are served in a holder's place at this time. None, once it has begun."""
    begins = holder.term.valid_from
    if begins is None or at >= begins:
        return []
    found = []
    plans = [holder]
    for plan in plans:  # it grows: a plan that never began hands on what it replaced
        for old in _replaced_by_plan(state, plan):
            if not _had_begun(old, min(at, plan.origin.time)):
                plans.append(old)
            elif not old.set_aside and not old.erased:
                found.append(_standing_until(old, holder, begins))
    return found


def as_stand_in(state: State, closed: Fact, at: int, then: Then) -> Fact | None:
    """A superseded fact as readers are served it, if it still stands."""
    plan = _last_plan(state, closed, then)
    if plan is None or not plan.believed:
        return None
    serving = stand_ins(state, plan, at)
    return next((fact for fact in serving if fact.id == closed.id), None)


def as_dependant(state: State, fact: Fact, at: int, then: Then) -> Fact:
    """A fact as readers are served it, if it was flagged only because a change was planned."""
    flag = fact.flag
    if flag is None or not flag.basis:
        return fact
    blamed = state.fact(flag.basis)
    if blamed is None or not blamed.superseded_by:
        return fact
    if not _still_stands(state, blamed, at, then) or not _all_stand(state, fact, at, then):
        return fact
    cause = "basis_restated"
    if as_stand_in(state, blamed, at, then):
        cause = "basis_to_be_replaced"
    return replace(fact, flag=replace(flag, cause=cause, suspends=False))


def plans_after(state: State, at: int) -> Iterator[Fact]:
    """This layer's believed plans that have not begun, soonest first."""
    return state.listed(f"{Table.PLAN}{max(at + 1, 0):012x}", Table.PLAN + END)


def _all_stand(state: State, dependant: Fact, at: int, then: Then) -> bool:
    """A fact bears one flag, however many of its ancestors have fallen, so all are looked at."""
    pending = list(dependant.basis)
    seen = set(dependant.basis)
    for fact_id in pending:
        ancestor = _as_it_stood(state, fact_id, then)
        if ancestor is None or ancestor.set_aside:
            return False
        above = ancestor.basis
        if ancestor.value_kept and ancestor.superseded_by:
            above = (ancestor.superseded_by,)
        elif not _still_stands(state, ancestor, at, then):
            return False
        pending += (parent for parent in above if parent not in seen)
        seen.update(above)
    return True


def _still_stands(state: State, fact: Fact, at: int, then: Then) -> bool:
    """It is believed, or is a stand-in, or so is the fact that restated it."""
    current: Fact | None = fact
    while current and not current.set_aside:
        if current.open or as_stand_in(state, current, at, then):
            return True
        current = _restatement(state, current, then)
    return False


def _restatement(state: State, closed: Fact, then: Then) -> Fact | None:
    if closed.value_kept:
        return _successor(state, closed, then)
    plan = _last_plan(state, closed, then)
    if plan is None or plan.closed_by is None or plan.superseded_by:
        return None
    for event in _written_with(state, plan, plan.closed_by.order):
        # With the plan's own date it is the plan that was stated again, and not its stand-in.
        if event.kind is Kind.ASSERTED and _start(event) != plan.term.valid_from:
            return _as_it_stood(state, event.fact, then)
    return None


def _as_it_stood(state: State, fact_id: str, then: Then) -> Fact | None:
    stored = state.fact(fact_id)
    if stored is None:
        return None
    return then(stored)


def _last_plan(state: State, closed: Fact, then: Then) -> Fact | None:
    """Follows a fact's successors for as long as each has a starting date."""
    last = None
    successor = _successor(state, closed, then)
    while successor and successor.has_start:
        last = successor
        successor = _successor(state, last, then)
    return last


def _had_begun(fact: Fact, at: int) -> bool:
    return (fact.term.valid_from or 0) <= at


def _replaced_by_plan(state: State, plan: Fact) -> Iterator[Fact]:
    events = _written_with(state, plan, plan.origin.order)
    asserted = [e for e in events if e.kind is Kind.ASSERTED and e.fact == plan.id]
    # A renewal can move a fact's dates. That does not bring back what it replaced long ago.
    if not asserted or _start(asserted[0]) != plan.term.valid_from:
        return
    for event in events:
        if event.kind is Kind.SUPERSEDED and event.by == plan.id:
            old = state.fact(event.fact)
            if old and not old.rival and event.reason != "slot_moved_on":
                yield old


def _written_with(state: State, fact: Fact, order: int) -> list[FactEvent]:
    """The events of one write in a fact's slot and layer."""
    layer = state.trusted if fact.trusted else state
    return list(layer.written_with(fact, order))


def _start(event: FactEvent) -> int | None:
    if event.term is None:
        return None
    return event.term.valid_from


def _standing_until(old: Fact, plan: Fact, begins: int) -> Fact:
    return replace(
        old,
        term=replace(old.term, valid_to=min(old.term.valid_to or begins, begins)),
        lifecycle=Lifecycle.ACTIVE,
        closed_by=None,
        superseded_by=plan.id,
    )


def _successor(state: State, closed: Fact, then: Then) -> Fact | None:
    """The fact of the same layer that replaced it."""
    if not closed.superseded_by:
        return None
    successor = state.fact(closed.superseded_by)
    if successor is None or successor.trusted != closed.trusted:
        return None
    return then(successor)
