"""The `local` notes that are given to agents unasked, and those that might become decisions.

Such a note waits for nobody. It is given on its own branch, and elsewhere once that is merged,
until it has gone unused for 30 days. One that keeps being used comes to review.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, takewhile

from dent8.core.body import Body
from dent8.core.errors import Refused
from dent8.core.fact import Fact, Freshness, short
from dent8.core.origins import NoteOrigin
from dent8.core.state import Table, waits_as
from dent8.core.times import DAY
from dent8.delivery import note_uses
from dent8.delivery.place import is_on
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller

UNUSED_DAYS = 30
USEFUL_DAYS = 3  # on which it was used, beside the one on which it was written


def in_use(view: AsOf) -> Iterator[Fact]:
    """The notes that the log has as `local`, newest first, and then older ones still in use."""
    since, uses = view.snapshot.now - UNUSED_DAYS * DAY, _uses(view)
    notes = view.snapshot.notes.local(newest_first=True)
    recent = takewhile(lambda note: note.origin.time >= since, notes)
    lately_used = (name for name, used in reversed(uses.items()) if used.last >= since // DAY)
    older = (note for note in _named(view, lately_used) if note.origin.time < since)
    return chain(recent, older)


def is_given(view: AsOf, note: Fact, body: Body) -> bool:
    """For a note that counts as `local` on this machine."""
    return view.other_branch(note, body) is None and is_on(note.scope.branches, view.branch)


def is_sound(note: Fact, now: int) -> bool:
    if note.flag or note.rival or note.internal:
        return False
    return note.freshness(now) is Freshness.FRESH


def useful(view: AsOf) -> dict[str, int]:
    """The notes that might become decisions: they suggest patterns, or keep being used.

    Each is given by its id, with the number of days on which it was used if that is why.
    """
    often = {name: used for name, used in _uses(view).items() if len(used.days) >= USEFUL_DAYS}
    suggesting = view.snapshot.notes.listed(Table.PATTERNED)
    found = {note.id: 0 for note in suggesting if waits_as(note) is None and not note.kept}
    for note in _named(view, often):
        days = len(often[short(note.id)].days - {note.origin.time // DAY})
        if days >= USEFUL_DAYS and view.origin_of(note) is NoteOrigin.LOCAL:
            found[note.id] = days
    return found


def note_use(caller: Caller, found: Iterable[tuple[str, NoteOrigin | None]]) -> None:
    """`found` are the ids and origins of what an agent has been given, or has confirmed."""
    if caller.location and (caller.watch or caller.door.for_agents):
        used = (short(name) for name, origin in found if origin is NoteOrigin.LOCAL)
        note_uses.add(caller.project_id, used, caller.log.clock())


def _uses(view: AsOf) -> dict[str, note_uses.Uses]:
    if view.location is None:
        return {}
    return note_uses.read(view.snapshot.head.project)


def _named(view: AsOf, names: Iterable[str]) -> Iterator[Fact]:
    for name in names:
        with suppress(Refused):
            note = view.snapshot.resolve(name)
            if note.local and note.holds_slot and not note.internal:
                yield note
