"""A replacement that is valid from a later date: until then, the old fact stands.

The fold closes the old fact at once, whatever the dates, so that no verdict depends on a clock.
This is the reader's side of that. A *plan* is a fact that was written before its `valid_from`.
While a plan holds its slot and has not begun, readers are served its *stand-ins*: the facts that it
replaced, shown as believed until the plan begins. A plan that is replaced before it begins never
takes effect, and hands its stand-ins on.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from dent8.core.fact import Fact, FactEvent, Kind, Lifecycle
from dent8.core.state import State, Table, position_key, slot_key

Then = Callable[[Fact], Fact | None]  # a fact as it stood at the time that the reader asks about


def stand_ins(state: State, holder: Fact, at: int) -> list[Fact]:
    begins = holder.term.valid_from
    if begins is None or at >= begins:
        return []
    found, plans = [], [holder]
    for plan in plans:
        for old in _replaced_by_plan(state, plan):
            if plan.origin.at < (old.term.valid_from or 0):
                plans.append(old)
            elif not old.hold and not old.erased:
                found.append(_standing_until(old, holder, begins))
    return found


def as_stand_in(state: State, closed: Fact, at: int, then: Then) -> Fact | None:
    """A superseded fact as readers are served it, if it still stands."""
    successor = _successor(state, closed, then)
    while successor and successor.planned:
        if successor.believed:
            standing = stand_ins(state, successor, at)
            return next((fact for fact in standing if fact.id == closed.id), None)
        successor = _successor(state, successor, then)
    return None


def basis_stands(state: State, flagged: Fact, at: int, then: Then) -> bool:
    """Whether a fact is flagged only because something that it rests on is about to be replaced."""
    blamed = state.fact(flagged.flag.basis or "") if flagged.flag else None
    if blamed is None or as_stand_in(state, blamed, at, then) is None:
        return False
    # A fact bears one flag, however many of its ancestors have fallen, so all are looked at.
    names, seen = list(flagged.basis), set(flagged.basis)
    for name in names:
        stored = state.fact(name)
        ancestor = stored and then(stored)
        if ancestor is None or ancestor.hold:
            return False
        above = ancestor.basis
        if ancestor.value_kept and ancestor.superseded_by:
            above = (ancestor.superseded_by,)
        elif not ancestor.open and as_stand_in(state, ancestor, at, then) is None:
            return False
        names += (parent for parent in above if parent not in seen)
        seen.update(above)
    return True


def plans_after(state: State, at: int) -> Iterator[Fact]:
    """This layer's believed plans that have not begun, soonest first."""
    return state.listed(f"{Table.PLAN}{max(at + 1, 0):012x}", Table.PLAN + "g")


def _replaced_by_plan(state: State, plan: Fact) -> Iterator[Fact]:
    written = slot_key(plan.subject, plan.predicate) + position_key(plan.origin.position)
    layer = state.trusted if plan.trusted else state
    events = list(layer.each(Table.HISTORY + written, FactEvent))
    # A renewal can move a fact's dates. That does not bring back what it replaced long ago.
    terms = (
        event.term for event in events if event.kind is Kind.ASSERTED and event.fact == plan.id
    )
    first_term = next(terms, None)
    if first_term is None or (first_term.valid_from or 0) <= plan.origin.at:
        return
    for event in events:
        if event.kind is Kind.SUPERSEDED and event.by == plan.id:
            old = layer.own(event.fact)
            if old and not old.rival and event.reason != "slot_moved_on":
                yield old


def _standing_until(old: Fact, plan: Fact, begins: int) -> Fact:
    return replace(
        old,
        term=replace(old.term, valid_to=min(old.term.valid_to or begins, begins)),
        lifecycle=Lifecycle.ACTIVE,
        closed_by=None,
        superseded_by=plan.id,
    )


def _successor(state: State, closed: Fact, then: Then) -> Fact | None:
    successor = state.fact(closed.superseded_by) if closed.superseded_by else None
    if successor is None or successor.trusted != closed.trusted:
        return None
    return then(successor)
