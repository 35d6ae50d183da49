"""Opens a session's record when it starts, and finds the sessions that it may have text from."""

import os
import re
import time
from itertools import dropwhile

from dent8 import home
from dent8.agents.sessions.events import Event
from dent8.agents.watch import commits, files, live, processes
from dent8.agents.watch.reading import (
    CHECKED,
    KIN,
    OWN,
    PLAN,
    READ,
    SHELL,
    SPAWN,
    SPAWNED,
    Reading,
    state_of,
)
from dent8.agents.watch.taint import LOST, outside_reads_of
from dent8.core.outside_reads import DOUBT, SESSION, spelt

# Only on these is it known that the hooks see every call, and which session it is of.
WATCHED_CLIENTS = ("claude-code", "codex", "gemini", "copilot")
_FRESH = ("startup", "clear", "new")
_LATE = spelt(DOUBT, "the hooks had not seen its session start")
_ELSEWHERE = spelt(DOUBT, "its session had been resumed outside the project")
_SPAWN_SECONDS = 120
_PLAN_SECONDS = 3600
_ATTACHMENT = (
    r"(?i)(?<!\S)@\"?([~/.][^\s\"]+)|(?<![^\s'\"])([~/][^\n'\"]*?\.(?:png|jpe?g|gif|webp))"
)
_LONGEST_PROMPT = 10_000


def note_start(event: Event, place: home.Location | None) -> None:
    if not event.session or event.agent:
        return
    reading, source = Reading(event.session), event.text("source")
    if place is None:
        reading.add(READ, _ELSEWHERE)  # the guard watches no call there
        return
    client = _name_of(event)
    begin(reading, event)
    if source == "compact":
        return
    host, others = processes.host_of_hook(), live.running()
    others = [one for one in others if one.session != event.session]
    live.register(event.session, client, place, host)
    for parent in _started_by(host, others):
        reading.add(KIN, parent.session)
        parent.append(KIN, event.session)
    if source == "clear" and host:
        for earlier in (Reading(one.session) for one in others if one.host == host.identity):
            _carry_plan(earlier, reading)
    if place.git and state_of(place) not in reading.of(CHECKED):
        commits.check(reading, place, state_of(place), [])
    files.sweep(place)


def begin(reading: Reading, event: Event) -> None:
    client = _name_of(event)
    is_doubtful = client in WATCHED_CLIENTS and event.text("source") not in _FRESH
    reading.begin(client, LOST if is_doubtful else None)


def begin_late(reading: Reading, event: Event, place: home.Location) -> None:
    """For a call of a session that has no record."""
    client = _name_of(event)
    reading.begin(client, _LATE if client in WATCHED_CLIENTS else None)
    live.register(event.session, client, place, processes.host_of_hook())


def note_attachments(event: Event, place: home.Location) -> None:
    """What the person puts into a prompt is theirs to vouch for."""
    found = re.findall(_ATTACHMENT, event.text("prompt")[:_LONGEST_PROMPT])
    named = (os.path.expanduser("".join(pair).replace("\\ ", " ")) for pair in found)
    paths = (os.path.realpath(os.path.join(place.start, name.rstrip(".,;:?!"))) for name in named)
    Reading(event.session).add(OWN, *map(files.mark_of, filter(os.path.exists, paths)))


def _name_of(event: Event) -> str:
    if event.client == "copilot" and not event.is_copilot_cli:
        return "vs-code"
    return event.client


def _started_by(host: processes.Process | None, others: list[live.Live]) -> list[Reading]:
    """One that was started through tmux or the like has no ancestor, so the time has to tell."""
    line = list(dropwhile(lambda one: one != host, processes.ancestors()))
    above = {one.identity for one in line[1:]}
    readings = {one: Reading(one.session) for one in others}
    parents = [r for one, r in readings.items() if one.host in above and r.stamped_at(SHELL)]
    return parents or list(filter(_awaits_a_child, readings.values()))


def _awaits_a_child(reading: Reading) -> bool:
    is_recent = time.time() - reading.stamped_at(SPAWN) < _SPAWN_SECONDS
    return is_recent and len(reading.of(SPAWNED)) > len(reading.of(KIN))


def _carry_plan(earlier: Reading, reading: Reading) -> None:
    """Claude Code can clear the conversation when a plan is accepted, and start from that plan."""
    planned = earlier.stamped_at(PLAN)
    if planned > earlier.stamped_at(SHELL) and time.time() - planned < _PLAN_SECONDS:
        reads = outside_reads_of(earlier)
        if reads:
            reading.add(READ, spelt(SESSION, earlier.session), *reads)
