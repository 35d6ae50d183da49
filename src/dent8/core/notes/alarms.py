"""Alarms: what a person should hear of at once. They live with the notes and decide nothing."""

from msgspec.structs import replace

from dent8.core.fact import Origin, Record
from dent8.core.state import State, Table, Waiting
from dent8.proof.canonical import digest

WINDOW = 10 * 60 * 1000
TOLERATED = 3  # this many breaches of custody in one window are noise

CUSTODY = "custody"
DISSENT = "dissent"
CONTENT = "content"
BRANCH = "branch-"  # starts the cause of each alarm about the shared branch
BRANCH_SOUND = "branch-sound"  # no alarm: it says that the others are over
BRANCH_DOOR = "sync"  # the only door that has looked at the branch


class Alarm(Record, frozen=True):
    id: str
    cause: str
    about: str
    count: int
    since: int
    at: int
    position: int


def sound(state: State, origin: Origin, cause: str, about: str, since: int, count: int) -> None:
    """Raises an alarm, or adds to the open one that has the same cause."""
    # The position makes the id new each time, so that an old dismissal can never clear it.
    key = f"{Table.ALARM}{cause} {about}"
    if alarm := state.read(key, Alarm):
        alarm = replace(alarm, count=alarm.count + count, at=origin.at, position=origin.position)
    else:
        name = digest(b"dent8.alarm.v1", f"{cause} {about} {origin.position}".encode())
        alarm = Alarm(name, cause, about, count, since, origin.at, origin.position)
        state.count(Waiting.ALARM, +1)
    state.put(key, alarm)


def count_breaches(state: State, origin: Origin, records: int) -> None:
    """Counts forged, broken and orphaned records. The window restarts when it sounds."""
    key = Table.SINGLE + "breaches"
    recent = [at for at in state.read(key, list[int]) or () if at > origin.at - WINDOW]
    recent += [origin.at] * records
    sounding = state.read(f"{Table.ALARM}{CUSTODY} ", Alarm)
    if len(recent) > TOLERATED or (sounding and sounding.at > origin.at - WINDOW):
        sound(state, origin, CUSTODY, "", recent[0], len(recent))
        recent = []
    state.put(key, recent)


def close_branch_alarms(state: State) -> None:
    for alarm in list(state.each(Table.ALARM + BRANCH, Alarm)):
        dismiss(state, alarm.id)


def dismiss(state: State, alarm_id: str) -> bool:
    for alarm in state.each(Table.ALARM, Alarm):
        if alarm.id == alarm_id:
            state.rows.drop(f"{Table.ALARM}{alarm.cause} {alarm.about}")
            state.count(Waiting.ALARM, -1)
            return True
    return False
