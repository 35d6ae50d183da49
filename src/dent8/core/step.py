"""One write's work on one layer of state. Nothing else changes a layer's rows.

A `Step` is given a draft of one layer. It stores facts, keeps the lists and counts that follow from
them, and records each event in its slot's history. `changes` then says what the write did.
"""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dent8.core.fact import Fact, FactEvent, Kind, Origin, Tally
from dent8.core.lifecycle import advance
from dent8.core.rows import Draft
from dent8.core.scope import EVERYWHERE
from dent8.core.state import (
    WAITING_ROW,
    State,
    Table,
    Waiting,
    encode,
    listings,
    order_key,
    slot_key,
    waits_as,
)


class Change(Struct, frozen=True, gc=False):
    before: Fact | None
    after: Fact
    event: FactEvent | None  # None for bookkeeping that is no part of the fact's stream

    @property
    def kind(self) -> Kind | None:
        if self.event is None:
            return None
        return self.event.kind


class Step:
    def __init__(self, state: State, draft: Draft, origin: Origin) -> None:
        """`state` reads the rows of `draft`."""
        self.state = state
        self.draft = draft
        self.origin = origin
        self.changes: list[Change] = []
        # What this write's flags and quarantines have reached, so that no subtree is walked twice.
        self.doubted: set[str] = set()
        self.swept: set[str] = set()

    def made(self, fact: Fact) -> bool:
        """Whether it was this write that asserted a fact."""
        return self.state.owns(fact) and fact.origin.order == self.origin.order

    def event(self, kind: Kind, fact: Fact, **details: Any) -> FactEvent:
        return FactEvent(kind, fact.id, fact.subject, fact.predicate, self.origin, **details)

    def open(self, kind: Kind, fact: Fact) -> None:
        """Starts a fact's stream."""
        event = self.event(
            kind, fact, index=fact.index, body=fact.body, term=fact.term, set_aside=fact.set_aside
        )
        if fact.scope != EVERYWHERE:
            event = replace(event, scope=fact.scope)
        self._save(None, fact)
        self._add_to_history(event)
        self.changes.append(Change(None, fact, event))

    def apply(self, fact: Fact, event: FactEvent) -> Fact:
        """Stores an event that has passed the rules, and returns the fact after it.

        A low write's event on a trusted fact joins the notes' history and changes nothing.
        """
        after = fact
        if self.state.owns(fact):
            after = advance(fact, event)
        if after is not fact:
            self._save(fact, after)
        self._add_to_history(event)
        self._add_to_stream(event)
        self.changes.append(Change(fact, after, event))
        return after

    def cause(self, kind: Kind, fact: Fact, **details: Any) -> Fact:
        """Applies an event that nobody wrote, but that follows from this write."""
        return self.apply(fact, self.event(kind, fact, **details))

    def amend(self, before: Fact, after: Fact) -> Fact:
        """Changes a fact with no event in its stream."""
        self._save(before, after)
        self.changes.append(Change(before, after, None))
        return after

    def put(self, key: str, record: object) -> None:
        self.draft.put(key, encode(record))

    def count(self, kind: Waiting | None, change: int) -> None:
        """Changes how many items of a kind wait for review."""
        if kind is None:
            return
        counts = self.state.waiting()
        counts[kind.value] = counts.get(kind.value, 0) + change
        self.put(WAITING_ROW, {name: count for name, count in sorted(counts.items()) if count})

    def _save(self, before: Fact | None, after: Fact) -> None:
        """Stores a fact, and moves it between the lists that its state implies."""
        self.put(Table.FACT + after.id, after)
        old: set[str] = set()
        waited = None
        if before:
            old = listings(before)
            waited = waits_as(before)
        new = listings(after)
        waits = waits_as(after)
        for key in old - new:
            self.draft.drop(key)
        for key in new - old:
            self.put(key, after.id)
        if waited is not waits:
            self.count(waited, -1)
            self.count(waits, +1)

    def _add_to_history(self, event: FactEvent) -> None:
        order = order_key(self.origin.order, len(self.changes))
        self.put(Table.HISTORY + slot_key(event.subject, event.predicate) + order, event)
        if event.kind is Kind.CONTRADICTED:
            self.put(Table.RIVAL + event.fact + order, event.by)

    def _add_to_stream(self, event: FactEvent) -> None:
        """For each event after a fact's first: where its body is, and what it counts for."""
        if event.body:
            place = order_key(self.origin.order, event.index)
            self.put(Table.BODY + event.fact + place, event.body)
        self.put(Table.TALLY + event.fact, self.state.tally(event.fact) + Tally.of(event))
