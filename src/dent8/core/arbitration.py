"""Arbitration: whether an event may change a fact. There are two checks, and one that is optional.

The first, in `lifecycle.py`, compares the authority of the event's writer with the fact's. That is
not enough for a supersession, since a strong writer could name a weak fact as the replacement and
so lend it a rank that it never had. The second check, here, looks at the replacement itself.

Policy can add the *entrenchment gate*: a fact that several sources have signed does not yield to
one newcomer of the same authority.
"""

from collections.abc import Callable

from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Kind, Origin, short
from dent8.core.lifecycle import apply_event, signers


def arbitrate(event: FactEvent, find: Callable[[str], Fact | None]) -> Fact | Refusal:
    """The fact after the event, if both checks pass. `find` gives a fact by its id."""
    holder = find(event.fact)
    result = apply_event(holder, event)
    if isinstance(result, Refusal):
        return result
    if holder and event.kind is Kind.SUPERSEDED:
        successor = find(event.by) if event.by else None
        refusal = check_backing(holder, successor)
        if refusal:
            return refusal
    return result


def check_backing(holder: Fact, successor: Fact | None) -> Refusal | None:
    """A supersession is as strong as the fact behind it, whatever its own label says."""
    if successor is None or not successor.believed or successor.id == holder.id:
        message = f"The write offers no current fact to replace {short(holder.id)} with."
        return Refusal(Code.UNBACKED_SUPERSESSION, message, holder.id)
    if successor.authority < holder.authority:
        message = f"{holder.describe()} cannot be replaced by the weaker {successor.describe()}."
        return Refusal(Code.LAUNDERED_AUTHORITY, message, holder.id)
    return None


def entrenchment(fact: Fact) -> int:
    """Signed sources at or above the fact's level, so that no crowd of notes adds to it."""
    return len(signers(fact))


def check_entrenchment(holder: Fact, challenger: Origin) -> Refusal | None:
    """Between equals, one newcomer does not outweigh several signers."""
    if challenger.authority != holder.authority or entrenchment(holder) <= 1:
        return None
    if challenger.source in signers(holder):
        return None
    if holder.in_doubt(challenger.time):
        return None
    return Refusal(
        Code.WEAKER_ENTRENCHMENT,
        f"{holder.describe()} is backed by {entrenchment(holder)} signers. Changing it takes one "
        "of them or a higher authority, and this write has neither.",
        holder.id,
    )
