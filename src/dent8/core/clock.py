"""Setting the chain's time back: the way out once a write was signed under a fast clock.

No trusted write may be dated before the one that it follows. That is what keeps an expired key
from dating a write back, and it is also why one write that is a year ahead dates all later ones
ahead. The one exception is a write that holds `project.clock_set` and nothing else. Its signer is
an owner whose grant is in force at the chain's old time, so no key comes back to life by its own
act. Folded state then counts every later date as that write's, which keeps their order. The
entries keep the dates that were signed, and so do the ends of terms and grants, which may have
been meant.
"""

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, FactEvent, Flag, Origin
from dent8.core.grants import Grant
from dent8.core.lifecycle import check_rank
from dent8.core.rows import walk
from dent8.core.state import Table, decode
from dent8.core.step import Step


def sets_clock(write: ev.Write) -> bool:
    return any(isinstance(event, ev.ClockSet) for event in write.events)


def check_date(write: ev.Write, head_at: int) -> Refusal | None:
    """A trusted write's date, against that of the write before it."""
    if sets_clock(write):
        if len(write.events) > 1:
            return Refusal(Code.INVALID_EVENT, "A write that sets the time does nothing else.")
    elif write.at < head_at:
        return Refusal(Code.INVALID_EVENT, "A signed write is dated before the one it follows.")
    return None


def set_back(step: Step, signer: Grant | None) -> Refusal | None:
    """Applies `project.clock_set` to trusted state. Admission has checked the new time."""
    state = step.state
    head = state.head
    if head is None or signer is None:
        return Refusal(Code.INVALID_EVENT, "A log starts with its founding.")
    if not signer.active(head.at):
        message = (
            f"The grant of {signer.source} has expired by the log's time, so it cannot set that "
            "time back. Ask an owner whose grant has no expiry."
        )
        return Refusal(Code.IDENTITY_REJECTED, message)
    # An earlier date ends a TTL sooner, which takes the authority to expire the fact.
    for fact in state.believed():
        ends_sooner = _fact(fact, step.origin.time).expires_at != fact.expires_at
        if ends_sooner and check_rank(fact, step.origin.authority):
            message = (
                f"Setting the time back would end {fact.describe()} sooner, which takes "
                f"{fact.authority} authority. Ask an owner of that level."
            )
            return Refusal(Code.AUTHORITY_CEILING, message)
    redate(step, step.origin.time)
    return None


def redate(step: Step, now: int) -> None:
    """Whatever one layer dates after `now` is dated `now`."""
    for key, data in list(walk(step.state.rows, Table.FACT)):
        fact = decode(data, Fact)
        _amend(step, key, fact, _fact(fact, now))
    for key, data in list(walk(step.state.rows, Table.HISTORY)):
        event = decode(data, FactEvent)
        _amend(step, key, event, _event(event, now))


def _amend(step: Step, key: str, before: object, after: object) -> None:
    if after != before:
        step.put(key, after)


def _fact(fact: Fact, now: int) -> Fact:
    if fact.closed_by:
        fact = replace(fact, closed_by=_origin(fact.closed_by, now))
    return replace(
        fact,
        origin=_origin(fact.origin, now),
        term=_term(fact.term, now),
        changed_at=min(fact.changed_at, now),
        renewed_at=_moment(fact.renewed_at, now),
        promoted_at=_moment(fact.promoted_at, now),
        cosigners=tuple(_origin(origin, now) for origin in fact.cosigners),
        flag=_flag(fact.flag, now),
        warning=_flag(fact.warning, now),
    )


def _event(event: FactEvent, now: int) -> FactEvent:
    if event.term:
        event = replace(event, term=_term(event.term, now))
    return replace(event, origin=_origin(event.origin, now), flag=_flag(event.flag, now))


def _term(term: ev.Term, now: int) -> ev.Term:
    """Nothing has been observed in the future, though it may well be valid from then."""
    return replace(term, observed_at=_moment(term.observed_at, now))


def _flag(flag: Flag | None, now: int) -> Flag | None:
    if flag is None:
        return None
    return replace(flag, by=_origin(flag.by, now))


def _origin(origin: Origin, now: int) -> Origin:
    return replace(origin, time=min(origin.time, now))


def _moment(at: int | None, now: int) -> int | None:
    if at is None:
        return None
    return min(at, now)
