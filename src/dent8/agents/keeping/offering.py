"""Shows a person the notes that are held, each whole or not at all."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from dent8 import home
from dent8.agents.keeping.shown import LOOKED, note_shown
from dent8.agents.sessions.events import Event
from dent8.agents.watch.reading import Reading
from dent8.core.errors import Refused
from dent8.core.fact import Fact
from dent8.core.notes.keeping import check_can_be_kept
from dent8.core.origins import Link, NoteOrigin
from dent8.memory.caller import Caller
from dent8.memory.review.inbox import record_item
from dent8.render import held

Opener = Callable[[], Caller]
_MOST_NOTES = 5
_MOST_CHARACTERS = 2500  # in all. More would scroll away unread.


def at_turn_end(event: Event, open_memory: Opener) -> str:
    """All that this session has written and that is still held, if any of it is new."""
    reading = Reading(event.session)
    reading.stamp(LOOKED)
    with open_memory() as caller:
        waiting = _held(caller, lambda link: event.session in link.session.ids)
        if not _first_time(os.path.join(reading.folder, "offered"), waiting):
            return ""
        return _offer(event, caller, waiting)


def at_start(event: Event, open_memory: Opener) -> str:
    """What earlier sessions have left. Each note is shown at one start, and then only in review."""
    Reading(event.session).stamp(LOOKED)
    with open_memory() as caller:
        offered = os.path.join(home.project_folder(caller.project_id), "offered")
        waiting = _first_time(offered, _held(caller, lambda link: True))
        return _offer(event, caller, waiting) if waiting else ""


def _held(caller: Caller, is_wanted: Callable[[Link], bool]) -> list[Fact]:
    """The newest first."""
    links = caller.log.links.all().items()
    ids = [
        name
        for name, link in links
        if link.session.origin is NoteOrigin.OUTSIDE and not link.kept and is_wanted(link)
    ]
    with caller.log.snapshot(patience=0) as snapshot:
        records = filter(None, map(snapshot.notes.fact, ids))
        found = [record for record in records if check_can_be_kept(record) is None]
        return sorted(found, key=snapshot.log_order, reverse=True)


def _first_time(path: str, records: Iterable[Fact]) -> list[Fact]:
    """Those that a file does not list. It then lists all of them, and no others."""
    records, before = list(records), set()
    with suppress(FileNotFoundError), open(path, encoding="ascii", errors="replace") as file:
        before = set(file.read().split())
    with open(path, "w", encoding="ascii") as file:
        file.write(" ".join(record.id for record in records))
    return [record for record in records if record.id not in before]


def _offer(event: Event, caller: Caller, waiting: list[Fact]) -> str:
    person, room = caller.as_person(NoteOrigin.UNKNOWN), _MOST_CHARACTERS
    texts: dict[str, str] = {}
    for record in waiting[:_MOST_NOTES]:
        with suppress(Refused):
            item = record_item(person, record.id)
            text = held.note(item)
            is_odd = item.hidden or item.damaged or record.flag
            needs_a_closer_look = is_odd or record.rival or item.wants
            if len(text) <= room and not needs_a_closer_look:
                texts[record.id] = text
                room -= len(text)
    in_order = list(reversed(texts))
    if in_order:
        note_shown(event, in_order)
    return held.offer([texts[name] for name in in_order], len(waiting) - len(texts))
