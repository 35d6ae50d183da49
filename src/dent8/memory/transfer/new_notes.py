"""Stores many new notes in one write, with the result that a write for each would have had.

Much of what a write costs is the same however many events it holds. But a write has one verdict,
so notes share one only if none of them can bear on another, and all of them are accepted:

1. `plan_ahead` plans each note alone, with no write lock, as if the notes' layer had nothing in
   its slot. It records each range of rows that it thus took to be empty.
2. Under the lock, `sharing_a_write` takes notes for as long as those ranges are empty, no two notes
   rely on the same one, and trusted state has not moved. Their plans are then what they would be
   if they were made one after the other.
3. `write_together` sends them down the one write path, which screens and judges every event.
   Anything but acceptance stores nothing and is not counted, so the notes can be tried apart.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits
from dent8.core.errors import Refused
from dent8.core.notes.state import Notes
from dent8.core.rows import END, Row, Rows
from dent8.core.state import Table
from dent8.log.append import WriteTransaction
from dent8.log.local import LocalLog
from dent8.log.refusals import only_trying
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.results import Written
from dent8.memory.write import Statement, add_statement

# Whoever reads one note's entry reads them all, and the log is read in pages of entries.
MOST_NOTES = 32
_MOST_CHARACTERS = limits.VALUE_BYTES // 4  # so their values are no larger than one may be
# Any other detail rests on another fact or on the checkout.
_PLAIN_DETAILS = frozenset(("authority", "source", "write_path", "ttl", "valid_from", "valid_to"))
_BY_SLOT = (Table.LIVE, Table.VALUE)


class NewNote(Struct, frozen=True):
    """A note, planned as a write of its own."""

    builder: WriteBuilder
    written: Written  # its `fact_id` holds only for that write
    characters: int
    head: str  # the newest trusted write when it was planned
    needs_empty: tuple[str, ...]  # prefixes of the notes' rows

    @property
    def writer(self) -> tuple[str, str, str]:
        """What the events of one write have in common."""
        return self.builder.source, self.builder.authority, self.builder.path


def can_share(caller: Caller) -> bool:
    """A signature, a scanner and a server each take one write at a time."""
    return caller.signer is None and isinstance(caller.log, LocalLog) and not caller.log.scanner


def plan_ahead(caller: Caller, statements: Iterable[Statement | None]) -> list[NewNote | None]:
    """None for each that must be written alone, which is also how it learns of any refusal."""
    # It has no checkout, so the branch is read here, once.
    planner = Caller(caller.log, source=caller.source, door=caller.door)
    provenance = caller.provenance()
    notes: list[NewNote | None] = []
    with caller.log.snapshot() as real:
        rows = _EmptySlots(real.notes.rows)
        supposed = Snapshot(
            real.reader, real.trusted, real.positions, real.now, Notes(rows, real.trusted)
        )
        for statement in statements:
            if statement is None or not _is_plain(statement):
                notes.append(None)
                continue
            on_branch = replace(statement, details={**statement.details, "provenance": provenance})
            notes.append(_plan(planner, supposed, rows, on_branch))
    return notes


def look_ahead(transaction: WriteTransaction, notes: Iterable[NewNote | None]) -> None:
    transaction.look_ahead([prefix for note in notes if note for prefix in note.needs_empty])


def sharing_a_write(snapshot: Snapshot, notes: Iterable[NewNote | None]) -> list[NewNote]:
    """As many of the first notes as can share one."""
    rows, head = snapshot.notes.rows, snapshot.head.id
    sharing: list[NewNote] = []
    relied_on: set[str] = set()
    characters = 0
    for note in islice(notes, MOST_NOTES):
        if note is None or note.head != head:
            break
        if sharing and note.writer != sharing[0].writer:
            break
        characters += note.characters
        if characters > _MOST_CHARACTERS or not relied_on.isdisjoint(note.needs_empty):
            break
        if any(rows.scan(prefix, prefix + END, 1) for prefix in note.needs_empty):
            break
        relied_on.update(note.needs_empty)
        sharing.append(note)
    return sharing


def write_together(caller: Caller, notes: Sequence[NewNote]) -> tuple[str, ...]:
    """The id of each note, in order. Unless all are accepted, `Refused` is raised."""
    source, authority, path = notes[0].writer

    def build(builder: WriteBuilder) -> None:
        builder.path = path
        for note in notes:
            builder.include(note.builder)

    all_or_nothing = caller.through(replace(caller.door, sets_aside=False))
    with only_trying():
        _, appended = all_or_nothing.write(build, authority, source)
    return appended.opened


def _is_plain(statement: Statement) -> bool:
    is_short = len(statement.value.text) <= _MOST_CHARACTERS // 2
    return is_short and not statement.basis and statement.details.keys() <= _PLAIN_DETAILS


def _plan(
    planner: Caller, snapshot: Snapshot, rows: "_EmptySlots", statement: Statement
) -> NewNote | None:
    details = statement.details
    rows.asked.clear()
    try:
        builder = planner.builder(snapshot, details.get("authority"), details.get("source"))
        written = add_statement(planner, builder, statement)
    except Refused:
        return None
    if len(builder.events) > 1 or not isinstance(builder.events[0], ev.Asserted):
        return None  # it has met a decision
    characters = len(statement.value.text)
    return NewNote(builder, written, characters, snapshot.head.id, tuple(rows.asked))


class _EmptySlots:
    """The notes' rows, but with nothing in any slot. It notes the prefixes that it was asked."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self.asked: dict[str, None] = {}

    def get(self, key: str) -> bytes | None:
        return self._rows.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        if start[0] in _BY_SLOT and stop == start + END:
            self.asked[start] = None
            return []
        return self._rows.scan(start, stop, limit, reverse)
