"""Notes what the last verdict on this machine changed, so that `undo.py` can take it back."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from dent8.core.authority import Authority
from dent8.core.fact import Fact
from dent8.log.append import Appended
from dent8.memory.caller import Caller


class Verdict(Struct, frozen=True):
    """It holds ids and dates, and no text."""

    items: tuple[str, ...]
    authority: Authority = Authority.LOW
    opened: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    personal: tuple[str, ...] = ()  # the facts that it signed into personal memory
    before: tuple[Fact, ...] = ()  # the decisions that it may have renewed or rescoped
    signed_again: dict[str, str] = {}  # by an undo that was cut short: new ids by old
    obstacle: str | None = None  # why it cannot be taken back


def verdict_of(items: Iterable[str], authority: Authority, written: Sequence[Appended]) -> Verdict:
    return Verdict(
        tuple(items),
        authority,
        opened=tuple(name for one in written for name in one.opened),
        closed=tuple(dict.fromkeys(name for one in written for name in one.closed)),
    )


def note_verdict(caller: Caller, verdict: Verdict | None) -> None:
    caller.log.last_verdict.write(msgspec.json.encode(verdict))


def last_verdict(caller: Caller) -> Verdict | None:
    try:
        return msgspec.json.decode(caller.log.last_verdict.read(), type=Verdict)
    except ValueError:
        return None
