"""Layer 2 of arbitration, which looks behind an event's label, and the entrenchment gate."""

from collections.abc import Callable

from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Kind, Origin, short
from dent8.core.lifecycle import apply_event, signers


def arbitrate(event: FactEvent, find: Callable[[str], Fact | None]) -> Fact | Refusal:
    """Both layers. They need nothing but a way to find a fact by its id."""
    holder = find(event.fact)
    result = apply_event(holder, event)
    if holder and event.kind is Kind.SUPERSEDED and not isinstance(result, Refusal):
        return check_backing(holder, find(event.by) if event.by else None) or result
    return result


def check_backing(holder: Fact, successor: Fact | None) -> Refusal | None:
    """A supersession is as strong as the fact behind it, whatever its own label says."""
    if successor is None or not successor.believed or successor.id == holder.id:
        message = f"No believed fact stands behind the supersession of {short(holder.id)}."
        return Refusal(Code.UNBACKED_SUPERSESSION, message, holder.id)
    if successor.authority < holder.authority:
        message = f"{holder.describe()} cannot be replaced by {successor.describe()}."
        return Refusal(Code.LAUNDERED_AUTHORITY, message, holder.id)
    return None


def entrenchment(fact: Fact) -> int:
    """Signed sources at or above the fact's level, so that no crowd of notes adds to it."""
    return len(signers(fact))


def check_entrenchment(holder: Fact, challenger: Origin) -> Refusal | None:
    """Between equals, one newcomer does not outweigh several signers."""
    if (
        challenger.authority == holder.authority
        and entrenchment(holder) > 1
        and challenger.source not in signers(holder)
        and not holder.in_doubt(challenger.time)
    ):
        return Refusal(
            Code.WEAKER_ENTRENCHMENT,
            f"{holder.describe()} is backed by {entrenchment(holder)} signers. "
            "One of them, or a stronger source, can change it.",
            holder.id,
        )
    return None
