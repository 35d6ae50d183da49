"""The decisions whose patterns the guard enforces: a function of the trusted chain and the clock.

A pattern lasts as long as its fact is served, in every folder and on every branch. So a rival's
does nothing, and that of a planned replacement begins when the old decision's ends.
"""

from dent8.core.fact import Fact
from dent8.core.rows import END
from dent8.core.state import Table, TrustedState, slot_key
from dent8.core.timeline import Timeline
from dent8.trusted.decisions import Wanted, candidates


def ruling_facts(state: TrustedState, now: int) -> list[Fact]:
    """Those that hold now or are planned to, strongest first and then oldest first."""
    planned = state.listed(f"{Table.PLAN}{now:012x}", Table.PLAN + END)
    slots = {fact.slot for fact in (*state.listed(Table.PATTERNED), *planned)}
    served = (fact for slot in slots for fact in _served_from(state, slot_key(*slot), now))
    ruling = (fact for fact in served if fact.scope.has_patterns)
    return sorted(ruling, key=lambda fact: (-fact.authority.rank, fact.origin.order, fact.index))


def _served_from(state: TrustedState, slot: str, now: int) -> list[Fact]:
    """Steps through each time at which the clock alone changes what a slot serves."""
    served: dict[str, Fact] = {}
    at: int | None = now
    while at is not None:
        found = candidates(Timeline(state, at), Wanted(prefix=slot, include_stale=True))
        changes = []
        for fact, _ in found.in_order:
            if fact.expires_at is None or fact.expires_at > at:
                served.setdefault(fact.id, fact)
            changes += [fact.term.valid_from or 0, fact.expires_at or 0]
        is_planned = any((fact.term.valid_from or 0) > at for fact, _ in found.in_order)
        at = min(time for time in changes if time > at) if is_planned else None
    return list(served.values())
