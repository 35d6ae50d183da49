"""Folded state: what the writes so far add up to, and the questions that can be asked of it.

There are two layers. `TrustedState` is the fold of the trusted chain alone. `Notes`, in
`core/notes/state.py`, lies over it and holds everything else. Each layer is a set of ordered rows,
whose tables are listed below. Neither holds a value: those are in bodies, which can be erased.

A `State` can only be read. Rows are changed by a `Step` (`core/step.py`), in a draft of one layer.
"""

from collections.abc import Iterator
from enum import StrEnum, unique
from functools import cache, lru_cache
from typing import Any, ClassVar, TypeVar

import msgspec

from dent8.core import formats
from dent8.core.authority import WritePath
from dent8.core.errors import Code, Refused
from dent8.core.events import LETTER
from dent8.core.fact import Fact, FactEvent, Record, Tally
from dent8.core.grants import Grant
from dent8.core.policy import Policy
from dent8.core.rows import ReadOnlyRows, Rows, walk

T = TypeVar("T")
SEP = "\x1f"  # no name holds it
ROWS_VERSION = 4  # raise it when rows change shape: stores and caches then fold the log again


@unique
class Table(StrEnum):
    """A row's key is one of these letters, then what the comment says."""

    FACT = "f"  # fact id
    LIVE = "l"  # slot, strength, order: the believed facts, holder first
    PROPOSAL = "p"  # slot, fact id
    BARRED = "w"  # slot, fact id: withdrawn values
    PLAN = "n"  # valid-from, fact id: the believed facts that have one
    PATTERNED = "q"  # fact id: the believed facts that have patterns, or that suggest some
    INBOX = "i"  # why it waits, order
    LOCAL = "o"  # order: the `local` notes that hold their slots, which wait for nobody
    HISTORY = "h"  # slot, order
    RIVAL = "e"  # fact id, order: the facts that contradicted it
    TALLY = "t"  # fact id
    BACKER = "b"  # fact id, source
    DEPENDANT = "d"  # parent id, child id
    BODY = "c"  # fact id, order: the commitment of each later event's body
    ERASED = "x"  # order: bodies that must be gone
    GRANT = "g"  # source
    ISSUED = "j"  # order: every grant that gave a source a new key or more power
    KEY = "k"  # key material: the source that has or had it
    POLICY = "r"  # order: who changed the policy, from what and to what
    THEFT = "u"  # place of the revocation, source: when its key was in the wrong hands
    REQUEST = "y"  # its id: who approved it
    ALARM = "a"  # alarm id
    SINGLE = "s"  # a name: the head, the policy, counts
    VALUE = "v"  # slot, digest of a wording, order, fact id. Made from bodies: no fold reads it.
    TREE = "m"  # level, index: Merkle subtree roots


HEAD_ROW = Table.SINGLE + "head"
POLICY_ROW = Table.SINGLE + "policy"
WAITING_ROW = Table.SINGLE + "waiting"
OUTSIDE_ROW = Table.SINGLE + "outside"  # it is there once any write has come from outside


class Waiting(StrEnum):
    """What can wait for review, most pressing first."""

    ALARM = "alarm"
    REOPENED = "reopened"
    PROPOSAL = "proposal"
    DISPUTE = "dispute"
    FLAGGED = "flagged"
    STALE = "stale"
    BRANCH = "branch"  # a decision whose branch has ended. No fold knows of that.
    NOTE = "note"
    QUARANTINE = "quarantine"


class Head(Record, frozen=True):
    """The newest trusted write."""

    project: str
    id: str
    seq: int
    at: int
    roots: tuple[WritePath, ...]
    format: int = formats.FIRST  # that of the project, and so of its next write
    personal: bool = False  # as its founding says


class State:
    """One layer."""

    is_trusted: ClassVar[bool]
    trusted: "TrustedState"  # this layer, or the one that it lies over
    layers: "tuple[State, ...]"  # all that this layer can see, the trusted one first

    def __init__(self, rows: Rows) -> None:
        self.rows: Rows = ReadOnlyRows(rows)

    def read(self, key: str, kind: type[T]) -> T | None:
        data = self.rows.get(key)
        if data is None:
            return None
        return decode(data, kind)

    def each(self, prefix: str, kind: type[T], reverse: bool = False) -> Iterator[T]:
        return (decode(data, kind) for _, data in walk(self.rows, prefix, reverse=reverse))

    @property
    def head(self) -> Head | None:
        return _head(self.trusted.rows.get(HEAD_ROW))

    @property
    def policy(self) -> Policy:
        return _policy(self.trusted.rows.get(POLICY_ROW))

    def grant(self, source: str) -> Grant | None:
        return self.trusted.read(Table.GRANT + source, Grant)

    def grants(self) -> Iterator[Grant]:
        return self.trusted.each(Table.GRANT, Grant)

    def issued(self, newest_first: bool = False) -> Iterator[Grant]:
        """Every grant that ever gave a source a new key or more power, in force or not."""
        return self.trusted.each(Table.ISSUED, Grant, newest_first)

    def own(self, fact_id: str) -> Fact | None:
        """A fact of this layer."""
        return self.read(Table.FACT + fact_id, Fact)

    def fact(self, fact_id: str) -> Fact | None:
        """A fact of any layer that this one can see."""
        return self.own(fact_id)

    def facts(self) -> Iterator[Fact]:
        """Every record of this layer, open or closed, in no useful order."""
        for key, _ in walk(self.rows, Table.FACT):
            fact = self.own(key.removeprefix(Table.FACT))
            if fact:
                yield fact

    def owns(self, fact: Fact) -> bool:
        return fact.trusted == self.is_trusted

    def listed(self, prefix: str, stop: str | None = None, reverse: bool = False) -> Iterator[Fact]:
        """This layer's facts whose ids are the values of these rows."""
        for key, data in walk(self.rows, prefix, stop, reverse):
            fact = self.own(decode(data, str))
            if fact is None or not self._belongs_under(fact, key):
                raise damaged_index()
            yield fact

    def _belongs_under(self, fact: Fact, key: str) -> bool:
        """Trusted rows are folded here and need no check. The notes' come from a store, and do."""
        return True

    def live(self, subject: str, predicate: str) -> Iterator[Fact]:
        """A slot's believed facts: strongest first, and among equals the incumbent first."""
        return self.listed(Table.LIVE + slot_key(subject, predicate))

    def believed(self, prefix: str = "") -> Iterator[Fact]:
        """This layer's believed facts, by slot, in the slots whose keys start with `prefix`."""
        return self.listed(Table.LIVE + prefix)

    def waiting_as(self, kind: Waiting, newest_first: bool = False) -> Iterator[Fact]:
        """This layer's records that wait for review for one reason."""
        return self.listed(f"{Table.INBOX}{kind}{SEP}", reverse=newest_first)

    def rival_ids(self, fact_id: str) -> Iterator[str]:
        """This layer's facts that ever contradicted a fact, though they may have closed since."""
        return self.each(Table.RIVAL + fact_id, str)

    def history(self, prefix: str, newest_first: bool = False) -> Iterator[FactEvent]:
        """This layer's events, by slot, in the slots whose keys start with `prefix`."""
        return self.each(Table.HISTORY + prefix, FactEvent, newest_first)

    def dependants(self, fact_id: str) -> Iterator[Fact]:
        """This layer's facts that rest directly on a fact."""
        return self.listed(Table.DEPENDANT + fact_id)

    def written_with(self, fact: Fact, order: int) -> Iterator[FactEvent]:
        """This layer's events in a fact's slot that one of its writes made."""
        slot = slot_key(fact.subject, fact.predicate)
        return self.each(Table.HISTORY + slot + write_key(order), FactEvent)

    def stream(self, fact: Fact) -> list[FactEvent]:
        """This layer's events of one fact."""
        slot = Table.HISTORY + slot_key(fact.subject, fact.predicate)
        first = fact.origin.order
        last = max(first, self.tally(fact.id).last)
        rows = walk(self.rows, slot + write_key(first), slot + write_key(last + 1))
        events = (decode(data, FactEvent) for _, data in rows)
        return [event for event in events if event.fact == fact.id]

    def bodies(self, fact: Fact) -> Iterator[tuple[int, int, str]]:
        """Each body of a fact's stream in this layer: its write's order, index and commitment."""
        if fact.body and self.owns(fact):
            yield fact.origin.order, fact.index, fact.body
        prefix = Table.BODY + fact.id
        for key, data in walk(self.rows, prefix):
            order, index = order_of(key.removeprefix(prefix))
            yield order, index, decode(data, str)

    def is_erased(self, order: int, index: int) -> bool:
        """Whether the body of an event of one of this layer's writes must be gone."""
        return self.rows.get(Table.ERASED + order_key(order, index)) is not None

    def erased(self) -> Iterator[tuple[int, int, str]]:
        """Each body that must be gone: its write's order, its index and its fact's id."""
        for key, data in walk(self.rows, Table.ERASED):
            order, index = order_of(key.removeprefix(Table.ERASED))
            yield order, index, decode(data, str)

    def tally(self, fact_id: str) -> Tally:
        """What this layer's events of a fact add up to."""
        return self.read(Table.TALLY + fact_id, Tally) or Tally()

    def waiting(self) -> dict[str, int]:
        """How many of each kind wait for review in this layer."""
        return self.read(WAITING_ROW, dict[str, int]) or {}


class TrustedState(State):
    """The fold of the trusted chain. It has no way to reach a note."""

    is_trusted = True

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self.trusted = self
        self.layers = (self,)


def waits_as(fact: Fact) -> Waiting | None:
    """Why a fact waits for review. Staleness is not here: it depends on when one asks."""
    if not fact.open:
        if fact.reopened:
            return Waiting.REOPENED
        return None
    if fact.predicate == LETTER:
        return None  # whom it waits for, and whether it still does, is worked out when it is read
    if fact.set_aside:
        if fact.set_aside.quarantined:
            return Waiting.QUARANTINE
        return Waiting.PROPOSAL
    if fact.internal:
        return None
    if fact.rival:
        return Waiting.DISPUTE
    if fact.local:
        return None
    if not fact.trusted:
        return Waiting.NOTE
    if fact.flag:
        return Waiting.FLAGGED
    return None


def listings(fact: Fact) -> set[str]:
    """The keys of the rows that list a fact, as it stands."""
    slot = slot_key(fact.subject, fact.predicate)
    keys = set()
    if fact.believed:
        keys.add(live_key(fact))
    if fact.believed and fact.has_start:
        keys.add(f"{Table.PLAN}{fact.term.valid_from:012x}{fact.id}")
    if fact.believed and fact.scope.has_patterns:
        keys.add(Table.PATTERNED + fact.id)
    if fact.open and fact.proposed:
        keys.add(Table.PROPOSAL + slot + fact.id)
    if fact.barred and fact.trusted:
        keys.add(Table.BARRED + slot + fact.id)
    if fact.local and fact.holds_slot and not fact.internal:
        keys.add(Table.LOCAL + order_key(fact.origin.order, fact.index))
    waits = waits_as(fact)
    if waits:
        keys.add(f"{Table.INBOX}{waits}{SEP}{order_key(fact.origin.order, fact.index)}")
    return keys


def slot_key(subject: str, predicate: str) -> str:
    return f"{subject}{SEP}{predicate}{SEP}"


def live_key(fact: Fact) -> str:
    """Sorts a slot's believed facts so that its holder is first: by strength, then by age."""
    slot = slot_key(fact.subject, fact.predicate)
    order = order_key(fact.origin.order, fact.index)
    return f"{Table.LIVE}{slot}{strength_key(fact)}{order}"


def strength_key(fact: Fact) -> int:
    """One digit, which is lower for a stronger fact."""
    return 9 - fact.authority.rank


def order_key(order: int, index: int) -> str:
    """Sorts one layer's events: by their write (`Origin.order`), and then within it."""
    return f"{write_key(order)}{index:06x}"


def write_key(order: int) -> str:
    """What the order keys of one write's events start with."""
    return f"{order:010x}"


def order_of(key: str) -> tuple[int, int]:
    """Undoes `order_key`."""
    return int(key[:10], 16), int(key[10:], 16)


encode = msgspec.msgpack.Encoder().encode


@cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind)


def decode(data: bytes, kind: type[T]) -> T:
    try:
        record: T = _decoder(kind).decode(data)  # type: ignore[arg-type]
    except (ValueError, TypeError):
        raise damaged_index() from None
    return record


@lru_cache(maxsize=16)
def _head(data: bytes | None) -> Head | None:
    if data is None:
        return None
    return decode(data, Head)


@lru_cache(maxsize=16)
def _policy(data: bytes | None) -> Policy:
    if data is None:
        raise no_first_write()
    return decode(data, Policy)


def no_first_write() -> Refused:
    return Refused(Code.CHAIN_BROKEN, "The log has no first write. Run `dent8 verify`.")


def damaged_index() -> Refused:
    message = "An index of the store is damaged. `dent8 verify --repair` rebuilds it from the log."
    return Refused(Code.CORRUPT_INDEX, message)
