"""Adds to a session's record what a tool call is about to read. The guard runs this on every call.

Most calls stay within the repository and write nothing. For those this reads one small file and
imports no more. An error is raised only if an outside read could not be put on a record that says
`local`, and the guard then denies the call.
"""

import os

from dent8 import home
from dent8.agents.guard import effects as does
from dent8.agents.guard.effects import Effect
from dent8.agents.guard.payloads import ToolCall
from dent8.agents.sessions.events import Event
from dent8.agents.watch.reading import (
    CHECKED,
    KIN,
    PLAN,
    READ,
    SHELL,
    SHOWN,
    SPAWN,
    SPAWNED,
    TRANSCRIPT,
    Reading,
    has_searched,
    state_of,
)

_OF_FILES = (does.READ, does.READ_TREE, does.LOOKS_IN)
_MAKING = (does.WRITE, does.MAKES)
# The clients' own tools that most calls are. None of them reaches outside but by a path or a shell.
_EVERYDAY = frozenset(("bash", "read", "edit", "write", "grep", "glob", "view", "create"))


def note_call(call: ToolCall, effects: list[Effect], event: Event, place: home.Location) -> None:
    if not event.session:
        return
    reading = Reading(event.session)
    try:
        if not reading.exists:
            from dent8.agents.watch.starts import begin_late

            begin_late(reading, event, place)
        _note(reading, call, effects, event, place)
    except OSError as error:
        if reading.is_whole and not reading.of(READ) and _reads(reading, call, effects, place):
            raise ValueError(f"what it reads cannot be put on record: {error}") from None


def note_reads(
    reading: Reading, call: ToolCall, effects: list[Effect], event: Event, place: home.Location
) -> None:
    reading.add(READ, *_reads(reading, call, effects, place))
    if event.client == "codex":
        reading.add(TRANSCRIPT, event.text("transcript_path"))


def _note(
    reading: Reading, call: ToolCall, effects: list[Effect], event: Event, place: home.Location
) -> None:
    note_reads(reading, call, effects, event, place)
    if call.scripts():
        reading.stamp(SHELL)
    if call.tool == "exitplanmode":
        reading.stamp(PLAN)
    for kind, program in effects:
        if kind == does.STARTS_AGENT:
            reading.append(SPAWNED, program)
            reading.stamp(SPAWN)
    if (does.FETCHES_COMMITS, "") in effects:
        reading.add(SHOWN, *(what for kind, what in effects if kind == does.SHOWS_COMMIT))
    if call.server == home.SERVER:
        from dent8.agents.watch import tickets

        tickets.leave(reading.session, *call.mcp_call())
    made = [path for kind, path in effects if kind in _MAKING and path != os.devnull]
    if made and (_may_be_outside(reading) or _any_beyond(made, place.root)):
        from dent8.agents.watch import files

        files.note_written(reading, made, place)


def _reads(
    reading: Reading, call: ToolCall, effects: list[Effect], place: home.Location
) -> list[str]:
    reads = [what for kind, what in effects if kind == does.OUTSIDE]
    if call.tool not in _EVERYDAY:
        from dent8.agents.watch.tools import outside_reads

        reads += outside_reads(call)
    paths = [path for kind, path in effects if kind in _OF_FILES]
    if paths and (_any_beyond(paths, place.root) or os.path.exists(home.outside_files_folder())):
        from dent8.agents.watch import files

        reads += files.outside_reads(reading, effects, place)
    revisions = [what for kind, what in effects if kind == does.SHOWS_COMMIT]
    if place.git and (revisions or state_of(place) not in reading.of(CHECKED)):
        from dent8.agents.watch import commits

        commits.check(reading, place, state_of(place), revisions)
    if not reads:
        return []
    from dent8.agents.watch.allowed import not_allowed

    return not_allowed(reads, place)


def _may_be_outside(reading: Reading) -> bool:
    if not reading.is_whole or any(map(reading.of, (READ, KIN, SPAWNED))):
        return True
    return any(has_searched(path) is not False for path in reading.of(TRANSCRIPT))


def _any_beyond(paths: list[str], root: str) -> bool:
    return not all(f"{os.path.realpath(path)}/".startswith(f"{root}/") for path in set(paths))
