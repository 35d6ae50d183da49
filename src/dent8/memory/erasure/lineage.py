"""A fact's lineage: the other records that say the same thing, in the same or in other words.

Two records are linked if one was approved from the other, with or without an edit, or took its
place with the value unchanged. A remembered text has a slot of its own, so there every replacement
is a rewording, and so is every proposal or rival that asked to replace it. In a named slot a
replacement is another value, which is only a neighbour.

The walk goes both ways, and takes closed records only. It stops at one that is still open: nobody
asked for that to go, nor for what lies beyond it.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from dent8.core.events import EvidenceKind
from dent8.core.fact import Fact, Kind
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf


class _Link(NamedTuple):
    to: Fact
    same_thing: bool  # if not, the two only followed each other in the slot


class Lineage:
    """It grows from the facts that `add` is given."""

    def __init__(self, snapshot: Snapshot, may_erase: Callable[[Fact], bool]) -> None:
        self.taken: dict[str, Fact] = {}
        self._snapshot, self._may_erase = snapshot, may_erase
        self._met: dict[str, Fact] = {}
        self._slots: set[tuple[str, str]] = set()
        self._links: dict[str, list[_Link]] = {}

    @property
    def spared(self) -> list[Fact]:
        """What borders on the lineage: open, out of the signer's reach, or another value."""
        return [f for f in self._met.values() if f.id not in self.taken and not f.erased]

    def can_take(self, fact: Fact) -> bool:
        is_open = (
            AsOf(self._snapshot).as_read(fact).open
        )  # one that a plan has replaced still stands
        return fact.erased or (self._may_erase(fact) and (not is_open or _is_wish(fact)))

    def add(self, facts: Iterable[Fact]) -> None:
        """An erased record is walked through too, so that a second run finishes a first."""
        pending = list(facts)
        self.taken |= {fact.id: fact for fact in pending}
        while pending:
            for other, same_thing in self._links_of(pending.pop()):
                if other.id in self.taken:
                    continue
                if same_thing and self.can_take(other):
                    self.taken[other.id] = other
                    pending.append(other)
                else:
                    self._met[other.id] = other

    def _links_of(self, fact: Fact) -> list[_Link]:
        # Each seal of a file stands alone.
        if fact.internal:
            return []
        slot = (fact.subject, fact.predicate)
        if slot not in self._slots:
            self._slots.add(slot)
            records = {record.id: record for record in facts_ever_in(self._snapshot, *slot)}
            for record in records.values():
                self._link(record, records)
        return self._links.get(fact.id, [])

    def _link(self, fact: Fact, slot: dict[str, Fact]) -> None:
        def link(start: Fact, end: Fact, same_thing: bool) -> None:
            self._links.setdefault(start.id, []).append(_Link(end, same_thing))

        for cited in filter(None, map(slot.get, self._approved_from(fact))):
            link(fact, cited, True)
            if not _is_wish(cited):
                link(cited, fact, True)
        successor = slot.get(fact.superseded_by or "")
        if successor:
            reworded = fact.memo or fact.value_kept
            link(successor, fact, reworded)
            # A challenger that the slot merely left behind says nothing of what came next.
            if fact.value_kept or not (fact.set_aside or fact.rival):
                link(fact, successor, reworded)
        target = slot.get((fact.set_aside and fact.set_aside.against) or fact.disputes or "")
        if target:
            link(target, fact, fact.memo or _is_wish(fact))

    def _approved_from(self, fact: Fact) -> Iterator[str]:
        """An approval cites its note, in the fact's own body or in that of a reinforcement."""
        if not fact.trusted:
            return
        for seq, index, committed in self._snapshot.trusted.bodies(fact):
            body = self._snapshot.body_at(self._snapshot.positions[seq], index, committed)
            for item in body.evidence if body else ():
                if item.kind is EvidenceKind.DERIVED_FROM:
                    yield item.locator


def _is_wish(fact: Fact) -> bool:
    """A request to retract or renew a fact. It has a reason, and no value of its own."""
    return fact.set_aside is not None and fact.set_aside.action is not Kind.ASSERTED
