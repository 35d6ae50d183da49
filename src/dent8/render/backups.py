"""Backups, restores and recoveries as text."""

from dent8.core import formats
from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.core.times import show_time
from dent8.log.clocks import ClockFault
from dent8.memory.recover import Recovery
from dent8.memory.transfer.backup import Copied
from dent8.render.facts import counted


def entries(number: int) -> str:
    return f"{number:,} {'entry' if number == 1 else 'entries'}"


def backed_up(done: Copied) -> str:
    return (
        f"Backed up {entries(done.entries)} to {visible(done.path)}.\n"
        "It holds every value in clear, and no private key. Keep it off this machine."
    )


def moved_from(store: str) -> str:
    return f"It used {visible(store)} before. If that is another copy, no erasure reaches it now."


def recovery(done: Recovery) -> str:
    if done.clock and done.upgraded:
        return f"The project is now in log format {formats.LATEST}.\n{_clock_set(done.clock)}"
    if done.clock:
        return _clock_set(done.clock)
    came_back = f"{counted(done.refilled, 'trusted write')} came back from your team's branch."
    if done.accepted_by is None:
        return f"{came_back} No trusted write is lost, and reads work again."
    lines = [
        f"The log records that {done.accepted_by} accepts the loss. "
        f"This machine goes on from signed write {done.seq}, and reads work again.",
    ]
    if done.refilled:
        lines.append(came_back)
    if done.revoked:
        sources = ", ".join(done.revoked)
        lines.append(
            f"Revoked {sources}, whose grants the lost writes had ended or changed. "
            "`dent8 identity grant` enrols them afresh."
        )
    lines += (
        f"{source} has a key or a power back that it had lost. An owner must change that grant."
        for source in done.unrevoked
    )
    lines.append("A revocation that this machine never saw is lost: check `dent8 identity list`.")
    if done.format and done.format < formats.LATEST:
        lines.append(
            f"The restored log is in format {done.format}. If the project had been upgraded, "
            "run `dent8 upgrade` again."
        )
    if done.erased:
        lines.append(f"Erased again: {counted(len(done.erased), 'fact')}.")
    lines += (
        "An erased fact is back, and this key cannot erase it. An owner must run: "
        f"dent8 erase {short(fact)}"
        for fact in done.unerased
    )
    if done.log_key:
        lines.append(
            "Witnesses keep the old history, so the log has a new name. On each of them, run:\n"
            f"  dent8 witness add-log {done.log_key}"
        )
    return "\n".join(lines)


def _clock_set(fault: ClockFault) -> str:
    return (
        f"The log's time is set back to {show_time(fault.now)}, which is now the date of the "
        f"{counted(fault.writes, 'trusted write')} from {short(fault.write_id)} on.\n"
        "Expiries and other dates that were given in them stay as signed. "
        "To see those writes: dent8 identity writes"
    )
