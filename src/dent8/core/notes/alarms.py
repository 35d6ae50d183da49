"""Alarms: what a person should hear of at once. They live with the notes and decide nothing.

An alarm has a cause and says what it is about. While it is open, a repeat only adds to its count.
It closes when a person dismisses it, or, for the shared branch, once that is found sound.
"""

from msgspec.structs import replace

from dent8.core.fact import Record
from dent8.core.state import State, Table, Waiting
from dent8.core.step import Step
from dent8.proof.canonical import digest

WINDOW = 10 * 60 * 1000
TOLERATED = 3  # this many breaches of custody in one window are noise

CUSTODY = "custody"  # too many forged, broken or orphaned records
DISSENT = "dissent"  # somebody tried to dispute a fact that may not be disputed
CONTENT = "content"  # the log's scanner warned of a trusted fact's text
BRANCH = "branch-"  # starts the cause of each alarm about the shared branch
BRANCH_SOUND = "branch-sound"  # no alarm: it says that the others are over
BRANCH_DOOR = "sync"  # the only door that has looked at the branch
_BREACHES_ROW = Table.SINGLE + "breaches"


class Alarm(Record, frozen=True):
    id: str
    cause: str
    about: str
    count: int
    since: int
    at: int
    position: int


def sound(step: Step, cause: str, about: str, since: int | None = None, count: int = 1) -> None:
    """Raises an alarm, or adds to the open one that has the same cause."""
    now = step.origin.time
    position = step.origin.order
    if since is None:
        since = now
    alarm = step.state.read(_key(cause, about), Alarm)
    if alarm:
        alarm = replace(alarm, count=alarm.count + count, at=now, position=position)
    else:
        # The position makes the id new each time, so that an old dismissal can never clear it.
        name = digest(b"dent8.alarm.v1", f"{cause} {about} {position}".encode())
        alarm = Alarm(name, cause, about, count, since, now, position)
        step.count(Waiting.ALARM, +1)
    step.put(_key(cause, about), alarm)


def count_breaches(step: Step, records: int) -> None:
    """Counts forged, broken and orphaned records. The window restarts when it sounds."""
    now = step.origin.time
    earlier = step.state.read(_BREACHES_ROW, list[int]) or []
    recent = [at for at in earlier if at > now - WINDOW] + [now] * records
    alarm = step.state.read(_key(CUSTODY, ""), Alarm)
    still_sounding = alarm is not None and alarm.at > now - WINDOW
    if still_sounding or len(recent) > TOLERATED:
        sound(step, CUSTODY, "", since=recent[0], count=len(recent))
        recent = []
    step.put(_BREACHES_ROW, recent)


def open_alarms(notes: State, cause: str = "") -> list[Alarm]:
    """Those whose cause starts with `cause`."""
    return list(notes.each(Table.ALARM + cause, Alarm))


def close_branch_alarms(step: Step) -> None:
    for alarm in open_alarms(step.state, BRANCH):
        _close(step, alarm)


def dismiss(step: Step, alarm_id: str) -> bool:
    for alarm in open_alarms(step.state):
        if alarm.id == alarm_id:
            _close(step, alarm)
            return True
    return False


def redate(step: Step, now: int) -> None:
    """Once the log's time is set back, no alarm is dated after `now`."""
    for alarm in open_alarms(step.state):
        redated = replace(alarm, since=min(alarm.since, now), at=min(alarm.at, now))
        step.put(_key(alarm.cause, alarm.about), redated)


def _close(step: Step, alarm: Alarm) -> None:
    step.draft.drop(_key(alarm.cause, alarm.about))
    step.count(Waiting.ALARM, -1)


def _key(cause: str, about: str) -> str:
    return f"{Table.ALARM}{cause} {about}"
