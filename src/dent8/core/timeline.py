"""Folded state as a reader asks for it: as it is now, or as it was believed at an earlier time.

Two times are in play. `as_of` picks what had been written by then. `valid_at` is when freshness is
judged, and so decides whether a planned replacement has begun (`core/schedule.py`).
"""

from collections.abc import Iterator
from itertools import takewhile

from dent8.core import schedule
from dent8.core.fact import Fact, FactEvent
from dent8.core.lifecycle import rewind
from dent8.core.rows import END
from dent8.core.state import State, Table, damaged_index, live_key, slot_key


class Timeline:
    """It reads the layers that `state` can see, and no others."""

    def __init__(
        self, state: State, now: int, as_of: int | None = None, valid_at: int | None = None
    ) -> None:
        self.state = state
        self.as_of = as_of
        if valid_at is None:
            valid_at = now if as_of is None else as_of
        self.valid_at = valid_at
        self._streams: dict[tuple[bool, str, str], dict[str, list[FactEvent]]] = {}

    def saw(self, event: FactEvent) -> bool:
        return self.as_of is None or event.origin.time <= self.as_of

    def then(self, fact: Fact) -> Fact | None:
        """The fact as it stood, or None if it had not been written."""
        if self.as_of is None or fact.changed_at <= self.as_of:
            return fact
        if fact.origin.time > self.as_of:
            return None
        stream = list(takewhile(self.saw, self._stream(fact)))
        if not stream:
            raise damaged_index()
        return rewind(fact, stream, self.as_of)

    def listing(
        self, layer: State, prefix: str = "", after: str = "", closed: bool = False
    ) -> Iterator[Fact]:
        """One layer's believed facts by slot, holder first. With `closed`, the past ones too."""
        start = max(Table.LIVE + prefix, after + "\1")
        stop = Table.LIVE + prefix + END
        if self.as_of is None and not closed:
            return layer.listed(start, stop)
        found = []
        for stored in layer.facts():
            fact = self.then(stored)
            if fact is None or fact.set_aside or not start <= live_key(fact) < stop:
                continue
            if fact.open or closed:
                found.append(fact)
        return iter(sorted(found, key=live_key))

    def in_force(self, holder: Fact) -> list[Fact]:
        """What readers are served for a fact: itself, or what stands until it is valid."""
        return self.stand_ins(holder) or [self.as_read(holder)]

    def stand_ins(self, holder: Fact) -> list[Fact]:
        if not (holder.has_start and holder.believed):
            return []
        serving = schedule.stand_ins(self._layer(holder), holder, self.valid_at)
        return [self._as_dependant(fact) for fact in serving]

    def as_read(self, fact: Fact) -> Fact:
        """A replacement that is not valid yet has no effect yet, on a fact or on its dependants."""
        if fact.superseded_by and not fact.open:
            fact = schedule.as_stand_in(self._layer(fact), fact, self.valid_at, self.then) or fact
        return self._as_dependant(fact)

    def _as_dependant(self, fact: Fact) -> Fact:
        if not (fact.believed and fact.flag):
            return fact
        return schedule.as_dependant(self._layer(fact), fact, self.valid_at, self.then)

    def _layer(self, fact: Fact) -> State:
        """A trusted fact's story is told by trusted state alone."""
        return self.state.trusted if fact.trusted else self.state

    def _stream(self, fact: Fact) -> list[FactEvent]:
        """A slot's history is read once, however many of its facts ask."""
        key = (fact.trusted, fact.subject, fact.predicate)
        if key not in self._streams:
            streams = self._streams[key] = {}
            slot = slot_key(fact.subject, fact.predicate)
            for event in self._layer(fact).history(slot):
                streams.setdefault(event.fact, []).append(event)
        return self._streams[key].get(fact.id, [])
