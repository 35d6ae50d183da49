"""The part of `recover` that sets the log's time back. `core/clock.py` has the rule."""

import logging
from typing import NamedTuple

from dent8.core import events as ev
from dent8.core import formats
from dent8.core.errors import Code, Refused, invalid
from dent8.core.times import show_time
from dent8.log.clocks import ClockFault, find_fault
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.govern.chain_writes import govern
from dent8.memory.govern.upgrade import NOTICE, Notify, sign_upgrade


class Mended(NamedTuple):
    by: str
    fault: ClockFault
    upgraded: bool = False


def set_clock_back(caller: Caller, notify: Notify | None) -> Mended | None:
    """None if there is nothing to mend. A log that has lost history must get over that first."""
    try:
        with caller.log.snapshot() as snapshot:
            fault = _lasting_fault(snapshot)
            upgrades = not formats.holds(snapshot.head.format, "project.clock_set")
    except Refused as error:
        if error.code is not Code.CHAIN_BROKEN:
            raise
        return None
    if fault is None:
        return None
    notify = notify or logging.getLogger("dent8").warning
    notice = (
        f"This sets the log's time back from {show_time(fault.log_time)} to "
        f"{show_time(fault.now)}, so make sure that this machine's date is right."
    )
    if upgrades:
        notify(f"{notice} The project is upgraded first. {NOTICE}")
        sign_upgrade(caller)
    else:
        notify(notice)
    mended = govern(caller, "Setting the log's time back", _add_clock_set)
    return mended._replace(upgraded=upgrades)


def _add_clock_set(builder: WriteBuilder) -> Mended:
    fault = _lasting_fault(builder.snapshot)
    if fault is None:
        raise invalid("Another owner has already set the log's time back. Nothing is left to do.")
    builder.events.append(ev.ClockSet())
    return Mended(builder.source, fault)


def _lasting_fault(snapshot: Snapshot) -> ClockFault | None:
    fault = find_fault(snapshot.reader, snapshot.head.seq, snapshot.now)
    if fault and fault.lasting:
        return fault
    return None
