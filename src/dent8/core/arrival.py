"""The rules that a log applies to a write as it arrives, and never again.

Each rests on something that the entry does not record: the clock, whether a scanner ran, or a
setting of one process. So no fold applies them, and a write that fails one is not stored.
"""

from dent8.core import events as ev
from dent8.core import limits
from dent8.core.arbitration import check_entrenchment
from dent8.core.errors import Code, Refusal
from dent8.core.fold import Outcome
from dent8.core.state import TrustedState


def check_date(state: TrustedState, write: ev.Write, now: int) -> Refusal | None:
    """A trusted write is dated now, or with the chain's time if that is ahead."""
    if not write.in_trusted_chain:
        return None
    head = state.head
    chain_time = head.at if head else 0
    earliest = now - limits.CLOCK_SKEW
    # The skew counts from the clock, or each write could push the chain's time further on.
    latest = max(now + limits.CLOCK_SKEW, chain_time)
    if earliest <= write.at <= latest:
        return None
    message = "The write's time is over 5 minutes off the log's. Check the clock."
    return Refusal(Code.INVALID_EVENT, message)


def check_scanned(state: TrustedState, write: ev.Write, scanned: bool) -> Refusal | None:
    """Policy can require that a scanner has seen every new value."""
    assertions = (event for event in write.events if isinstance(event, ev.Asserted))
    if scanned or all(ev.is_unscanned(event) for event in assertions):
        return None
    if state.head is None or not state.policy.require_scanner:
        return None
    message = "Policy requires a content scanner. Set DENT8_CONTENT_CHECK to its command."
    return Refusal(Code.CONTENT_REJECTED, message)


def check_gate(outcome: Outcome) -> Refusal | None:
    """The entrenchment gate, for a process that turns it on where policy has not."""
    for change in outcome.changes:
        if change.before is None or not change.before.open or change.after.open:
            continue
        refusal = check_entrenchment(change.before, outcome.origin)
        if refusal:
            return refusal
    return None
