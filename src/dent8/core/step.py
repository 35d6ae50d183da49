"""One write's work on one layer of state: it makes events happen and keeps a list of them."""

from typing import Any

from msgspec import Struct

from dent8.core.fact import Fact, FactEvent, Kind, Origin
from dent8.core.lifecycle import advance
from dent8.core.state import State


class Change(Struct, frozen=True, gc=False):
    before: Fact | None
    after: Fact
    event: FactEvent | None  # None for bookkeeping that is no part of the fact's stream


class Step:
    def __init__(self, state: State, origin: Origin) -> None:
        self.state = state
        self.origin = origin
        self.changes: list[Change] = []
        # What this write's flags and quarantines have reached, so that no subtree is walked twice.
        self.doubted: set[str] = set()
        self.swept: set[str] = set()

    def event(self, kind: Kind, fact: Fact, **details: Any) -> FactEvent:
        return FactEvent(kind, fact.id, fact.subject, fact.predicate, self.origin, **details)

    def open(self, kind: Kind, fact: Fact) -> None:
        """Starts a fact's stream."""
        event = self.event(
            kind, fact, index=fact.index, body=fact.body, term=fact.term, hold=fact.hold
        )
        self.state.save(None, fact)
        self.state.record(event, len(self.changes), opens=True)
        self.changes.append(Change(None, fact, event))

    def apply(self, fact: Fact, event: FactEvent) -> Fact:
        """A low write's event on a trusted fact joins the notes' history and changes nothing."""
        after = advance(fact, event) if self.state.owns(fact) else fact
        if after is not fact:
            self.state.save(fact, after)
        self.state.record(event, len(self.changes))
        self.changes.append(Change(fact, after, event))
        return after

    def cause(self, kind: Kind, fact: Fact, **details: Any) -> Fact:
        return self.apply(fact, self.event(kind, fact, **details))

    def amend(self, before: Fact, after: Fact) -> Fact:
        self.state.save(before, after)
        self.changes.append(Change(before, after, None))
        return after
