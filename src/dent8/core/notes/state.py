"""The notes' layer: every record that is not in the trusted chain.

It holds notes, proposals, alarms, and what low writes said about trusted facts. Its rows live in
the store's index, where anyone who can write the store can change them. So each row is checked as
it is read, and none can pass for a trusted fact.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from heapq import merge
from itertools import chain

from dent8.core.fact import Fact
from dent8.core.rows import Draft, Rows
from dent8.core.state import (
    OUTSIDE_ROW,
    State,
    Table,
    TrustedState,
    Waiting,
    damaged_index,
    live_key,
)


class Notes(State):
    """It sees the trusted layer too, and cannot change it."""

    is_trusted = False

    def __init__(self, rows: Rows, trusted: TrustedState) -> None:
        super().__init__(rows)
        self.trusted = trusted
        self.layers = (trusted, self)

    def own(self, fact_id: str) -> Fact | None:
        fact = super().own(fact_id)
        if fact and _poses_as_trusted(fact):
            raise damaged_index()
        return fact

    def fact(self, fact_id: str) -> Fact | None:
        return self.trusted.own(fact_id) or self.own(fact_id)

    def live(self, subject: str, predicate: str) -> Iterator[Fact]:
        return chain(self.trusted.live(subject, predicate), super().live(subject, predicate))

    def local(self, newest_first: bool = False) -> Iterator[Fact]:
        """The notes that the log has as `local`, and that hold their slots."""
        return self.listed(Table.LOCAL, reverse=newest_first)

    def holders(self, newest_first: bool = False) -> Iterator[Fact]:
        """The notes that hold their slots, of any origin."""
        lists = self.local(newest_first), self.waiting_as(Waiting.NOTE, newest_first)
        return merge(*lists, key=_age, reverse=newest_first)

    def has_outside_text(self) -> bool:
        return self.rows.get(OUTSIDE_ROW) is not None

    def _belongs_under(self, fact: Fact, key: str) -> bool:
        if key.startswith(Table.LIVE):
            return fact.believed and key == live_key(fact)
        return True


def _age(note: Fact) -> tuple[int, int]:
    return note.origin.order, note.index


def _poses_as_trusted(fact: Fact) -> bool:
    """A record above `low` can only be here as a proposal, or in quarantine."""
    if fact.trusted or fact.origin.position is None:
        return True
    return fact.authority.trusted and not fact.set_aside


class Drafts:
    """Both layers, with room for changes. The rows that they were made from stay as they are.

    A writer folds into these. Its draft of trusted state only tells it the verdict, and what the
    notes must follow. It is thrown away, and the chain folds the stored write for itself.
    """

    def __init__(self, trusted: Rows, positions: Mapping[int, int], notes: Rows) -> None:
        self.trusted_rows = Draft(trusted)
        self.note_rows = Draft(notes)
        self.trusted = TrustedState(self.trusted_rows)
        self.notes = Notes(self.note_rows, self.trusted)
        self.new_positions: dict[int, int] = {}
        # Where in this log each trusted write is, by its place in the chain.
        self.positions: Mapping[int, int] = ChainMap(self.new_positions, positions)  # type: ignore[arg-type]

    def mark(self) -> None:
        self.trusted_rows.mark()
        self.note_rows.mark()

    def undo(self) -> None:
        """Goes back to the last `mark`."""
        self.trusted_rows.undo()
        self.note_rows.undo()
