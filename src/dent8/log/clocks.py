"""Wrong clocks: keeping one from signing, and naming the write of one that did.

A long gap since the last write proves nothing, because projects sleep. Another clock does: the
file system's, or a database's. Where none disagrees the write goes in, and the log may then be
ahead of every right clock. `find_fault` says so, and `core/clock.py` is the way back.
"""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from msgspec import Struct

from dent8.core import limits
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused
from dent8.core.fact import short
from dent8.core.times import DAY, show_duration, show_time
from dent8.store.protocol import Reader

TOLERATED = DAY  # more than any mistaken time zone, and little enough to wait out
_PAGE = 64


@runtime_checkable
class Clocked(Protocol):
    """A reader of a store that runs on a clock of its own."""

    def clock(self) -> int: ...


class ClockFault(Struct, frozen=True, kw_only=True):
    """The trusted chain's time is ahead of this machine's clock."""

    source: str  # who signed the first write that is ahead
    write_id: str
    seq: int
    writes: int  # how many are ahead, from that one on
    log_time: int
    now: int
    message: str

    @property
    def lasting(self) -> bool:
        """Whether it calls for `recover`. A smaller one passes by itself."""
        return self.log_time - self.now > TOLERATED


def find_fault(reader: Reader, head_seq: int, now: int) -> ClockFault | None:
    """`head_seq` is that of a chain which has been verified."""
    log_time = _dated(reader.chain(head_seq, 1)[0].data)
    if log_time - now <= limits.CLOCK_SKEW:
        return None
    if log_time - now > TOLERATED:
        seq = _first_after(reader, head_seq, now + TOLERATED)
        advice = "If this machine's date is right, an owner sets the log's back: dent8 recover"
    else:
        seq = _first_after(reader, head_seq, now + limits.CLOCK_SKEW)
        advice = "That passes by itself, once the wrong clock is set."
    first = Entry.parse(reader.chain(seq, 1)[0].data).message
    message = (
        f"The log's time is {show_gap(log_time - now)} ahead of this machine's clock "
        f"({show_time(now)}), since {first.write.source} signed trusted write {seq} "
        f"({short(first.id)}) dated {show_time(first.write.at)}. {advice}"
    )
    return ClockFault(
        source=first.write.source,
        write_id=first.id,
        seq=seq,
        writes=head_seq - seq + 1,
        log_time=log_time,
        now=now,
        message=message,
    )


def refuse_fast(now: int, head_at: int, others: Mapping[str, int]) -> None:
    """`others` are the times by other clocks, each under its name."""
    for name, theirs in others.items():
        # A clock that has not even reached the last write is no judge of the next.
        credible = theirs + TOLERATED >= head_at
        if credible and now - theirs > TOLERATED:
            raise _disagreement(now, name, theirs)


def refuse_slow(now: int, others: Mapping[str, int]) -> None:
    """To a slow clock a sound log looks ahead, and setting that back would spoil its dates."""
    for name, theirs in others.items():
        if theirs - now > TOLERATED:
            raise _disagreement(now, name, theirs)


def show_gap(length: int) -> str:
    """To the nearest day, or under two days to the nearest minute."""
    unit = DAY if length >= 2 * DAY else 60_000
    return show_duration(round(length / unit) * unit)


def _disagreement(now: int, name: str, theirs: int) -> Refused:
    return Refused(
        Code.INVALID_EVENT,
        f"Nothing was written. The write is dated {show_time(now)}, but {name}'s clock says "
        f"{show_time(theirs)}. Set the clock that is wrong, and try again.",
    )


def _first_after(reader: Reader, head_seq: int, limit: int) -> int:
    """Where the chain's last run of writes dated after `limit` starts."""
    first = head_seq
    while first > 0:
        start = max(first - _PAGE, 0)
        for link in reversed(reader.chain(start, first - start)):
            if _dated(link.data) <= limit:
                return (link.seq or 0) + 1
        first = start
    return 0


def _dated(data: bytes) -> int:
    return Entry.parse(data).message.write.at
