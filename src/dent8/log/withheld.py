"""Memory as an agent may read it: without a word of what was written after reading outside.

Such text can sit in a value, a reason, a citation or a suggested scope, and in the name of a
subject, a predicate or a source. So it is not taken out of each answer. The records are blanked as
they leave the notes' layer, and no operation that reads this snapshot ever has the text.

A blanked record keeps its id, its dates and its state. It has no body, and its slot is no slot's.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from dent8.core.fact import WITHHELD, Fact, FactEvent, Flag, Origin
from dent8.core.notes.state import Notes
from dent8.core.origins import NoteOrigin
from dent8.core.scope import EVERYWHERE
from dent8.log.snapshot import Snapshot

IsWithheld = Callable[[Fact], bool]


def for_an_agent(snapshot: Snapshot, is_withheld: IsWithheld) -> Snapshot:
    notes = _BlankedNotes(snapshot.notes, is_withheld)
    return Snapshot(snapshot.reader, snapshot.trusted, snapshot.positions, snapshot.now, notes)


class _BlankedNotes(Notes):
    def __init__(self, whole: Notes, is_withheld: IsWithheld) -> None:
        super().__init__(whole.rows, whole.trusted)
        self._whole = whole
        self._is_withheld = is_withheld

    def own(self, fact_id: str) -> Fact | None:
        fact = self._whole.own(fact_id)
        return self._shown(fact) if fact else None

    def facts(self) -> Iterator[Fact]:
        return map(self._shown, self._whole.facts())

    def listed(self, prefix: str, stop: str | None = None, reverse: bool = False) -> Iterator[Fact]:
        return map(self._shown, self._whole.listed(prefix, stop, reverse))

    def history(self, prefix: str, newest_first: bool = False) -> Iterator[FactEvent]:
        return map(self._shown_event, self._whole.history(prefix, newest_first))

    def written_with(self, fact: Fact, order: int) -> Iterator[FactEvent]:
        return map(self._shown_event, self._whole.written_with(fact, order))

    def stream(self, fact: Fact) -> list[FactEvent]:
        return list(map(self._shown_event, self._whole.stream(fact)))

    def _shown(self, fact: Fact) -> Fact:
        if self._is_withheld(fact):
            fact = replace(
                fact,
                subject=WITHHELD,
                predicate=WITHHELD,
                origin=replace(fact.origin, source=WITHHELD),
                body=None,
                scope=EVERYWHERE,
            )
        if not (fact.closed_by or fact.flag or fact.cosigners):
            return fact
        return replace(
            fact,
            closed_by=fact.closed_by and _unnamed(fact.closed_by),
            flag=_unnamed_flag(fact.flag),
            warning=_unnamed_flag(fact.warning),
            cosigners=tuple(map(_unnamed, fact.cosigners)),
        )

    def _shown_event(self, event: FactEvent) -> FactEvent:
        """A record's own first write goes with the record, which a person may have kept."""
        fact = self._whole.fact(event.fact)
        blank = replace(
            event,
            origin=_unnamed(event.origin),
            body=None,
            flag=_unnamed_flag(event.flag),
            scope=None,
        )
        if fact is None or self._is_withheld(fact):
            if fact and fact.origin.position == event.origin.position:
                blank = replace(blank, origin=replace(event.origin, source=WITHHELD))
            return replace(blank, subject=WITHHELD, predicate=WITHHELD)
        opens_it = not fact.trusted and fact.origin.position == event.origin.position
        if event.origin.had_read is NoteOrigin.OUTSIDE and not opens_it:
            return blank
        return replace(event, flag=blank.flag)


def _unnamed(origin: Origin) -> Origin:
    if origin.had_read is NoteOrigin.OUTSIDE:
        return replace(origin, source=WITHHELD)
    return origin


def _unnamed_flag(flag: Flag | None) -> Flag | None:
    return flag and replace(flag, by=_unnamed(flag.by))
