"""Folded state, in two layers: the trusted chain alone, and notes laid over it.

A `State` changes its own layer only. The trusted one is given no way to reach the notes, and the
notes' one no way to change what lies under it. That is why notes cannot touch trusted memory.
"""

from collections.abc import Iterator
from enum import StrEnum, unique
from functools import cache, lru_cache
from itertools import chain
from typing import Any, TypeVar

import msgspec

from dent8.core.authority import WritePath
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Kind, Record, Tally
from dent8.core.grants import Grant
from dent8.core.policy import Policy
from dent8.core.rows import Draft, walk

T = TypeVar("T")
SEP = "\x1f"  # no name holds it
ROWS_VERSION = 2  # raise it when rows change shape: stores and caches then fold the log again


@unique
class Table(StrEnum):
    """A row's key is one of these letters, then what the comment says."""

    FACT = "f"  # fact id
    LIVE = "l"  # slot, strength, age: the believed facts, holder first
    PROPOSAL = "p"  # slot, fact id
    BARRED = "w"  # slot, fact id: withdrawn values
    PLAN = "n"  # valid-from, fact id: the believed facts that have one
    INBOX = "i"  # why it waits, age
    HISTORY = "h"  # slot, age
    RIVAL = "e"  # fact id, age: the facts that contradicted it
    TALLY = "t"  # fact id
    BACKER = "b"  # fact id, source
    DEPENDANT = "d"  # parent id, child id
    BODY = "c"  # fact id, position, event index: the commitment of each later event's body
    ERASED = "x"  # position, event index: bodies that must be gone
    GRANT = "g"  # source
    ISSUED = "j"  # age: every grant that gave a source a new key or more power
    KEY = "k"  # key material: the source that has or had it
    POLICY = "r"  # age: who changed the policy, from what and to what
    THEFT = "u"  # place of the revocation, source: when its key was in the wrong hands
    ALARM = "a"  # alarm id
    SINGLE = "s"  # a name: the head, the policy, counts
    VALUE = "v"  # slot, digest of a wording, age, fact id. Made from bodies: no fold reads it.
    TREE = "m"  # level, index: Merkle subtree roots


_HEAD, _POLICY = Table.SINGLE + "head", Table.SINGLE + "policy"


class Waiting(StrEnum):
    """What can wait for review, most pressing first."""

    ALARM = "alarm"
    REOPENED = "reopened"
    PROPOSAL = "proposal"
    DISPUTE = "dispute"
    FLAGGED = "flagged"
    STALE = "stale"
    NOTE = "note"
    QUARANTINE = "quarantine"


class Head(Record, frozen=True):
    """The newest trusted write."""

    project: str
    id: str
    seq: int
    at: int
    roots: tuple[WritePath, ...]


class State:
    def __init__(self, rows: Draft, under: "State | None" = None) -> None:
        self.rows = rows
        self.under = under
        self.trusted: State = under or self
        self.layers = (under, self) if under else (self,)

    def read(self, key: str, kind: type[T]) -> T | None:
        data = self.rows.get(key)
        return None if data is None else decode(data, kind)

    def each(self, prefix: str, kind: type[T], reverse: bool = False) -> Iterator[T]:
        return (decode(data, kind) for _, data in walk(self.rows, prefix, reverse=reverse))

    def put(self, key: str, record: object) -> None:
        self.rows.put(key, encode(record))

    @property
    def head(self) -> Head | None:
        return _head(self.trusted.rows.get(_HEAD))

    @property
    def policy(self) -> Policy:
        return _policy(self.trusted.rows.get(_POLICY))

    def grant(self, source: str) -> Grant | None:
        return self.trusted.read(Table.GRANT + source, Grant)

    def grants(self) -> Iterator[Grant]:
        return self.trusted.each(Table.GRANT, Grant)

    def own(self, fact_id: str) -> Fact | None:
        fact = self.read(Table.FACT + fact_id, Fact)
        # An index of notes is only a store's word, and nothing in it may pass for trusted.
        if fact and self.under and (fact.trusted or (fact.authority.trusted and not fact.hold)):
            raise damaged_index()
        return fact

    def fact(self, fact_id: str) -> Fact | None:
        return (self.under and self.under.own(fact_id)) or self.own(fact_id)

    def owns(self, fact: Fact) -> bool:
        return fact.trusted == (self.under is None)

    def listed(self, prefix: str, stop: str | None = None, reverse: bool = False) -> Iterator[Fact]:
        """This layer's facts whose ids are the values of these rows."""
        for key, data in walk(self.rows, prefix, stop, reverse):
            fact = self.own(decode(data, str))
            if fact is None or (self.under and key[0] == Table.LIVE and not _is_live(fact, key)):
                raise damaged_index()
            yield fact

    def live(self, subject: str, predicate: str) -> Iterator[Fact]:
        """A slot's believed facts: strongest first, and among equals the incumbent first."""
        prefix = Table.LIVE + slot_key(subject, predicate)
        own = self.listed(prefix)
        return chain(self.under.listed(prefix), own) if self.under else own

    def dependants(self, fact_id: str) -> Iterator[Fact]:
        """This layer's facts that rest directly on a fact."""
        return self.listed(Table.DEPENDANT + fact_id)

    def stream(self, fact: Fact) -> list[FactEvent]:
        """This layer's events of one fact."""
        slot = Table.HISTORY + slot_key(fact.subject, fact.predicate)
        tally = self.read(Table.TALLY + fact.id, Tally)
        last = max(fact.origin.position, tally.position if tally else 0)
        rows = walk(
            self.rows, slot + order_key(fact.origin.position, 0), slot + order_key(last + 1, 0)
        )
        events = (decode(data, FactEvent) for _, data in rows)
        return [event for event in events if event.fact == fact.id]

    def bodies(self, fact: Fact) -> Iterator[tuple[int, int, str]]:
        """The position, index and commitment of each body of a fact's stream in this layer."""
        if fact.body and self.owns(fact):
            yield fact.origin.position, fact.index, fact.body
        for key, data in walk(self.rows, prefix := Table.BODY + fact.id):
            yield *order_of(key.removeprefix(prefix)), decode(data, str)

    def tally(self, fact_id: str) -> Tally:
        counted = (layer.read(Table.TALLY + fact_id, Tally) for layer in self.layers)
        return sum(filter(None, counted), Tally())

    def waiting(self) -> dict[str, int]:
        """How many of each kind wait for review in this layer."""
        return self.read(Table.SINGLE + "waiting", dict[str, int]) or {}

    def count(self, kind: Waiting | None, change: int) -> None:
        if kind:
            counts = self.waiting()
            counts[kind.value] = counts.get(kind.value, 0) + change
            self.put(Table.SINGLE + "waiting", {k: n for k, n in sorted(counts.items()) if n})

    def save(self, before: Fact | None, after: Fact) -> None:
        """Stores a fact of this layer, and moves it between the lists that its state implies."""
        self.put(Table.FACT + after.id, after)
        old, new = _listings(before) if before else set(), _listings(after)
        for key in old - new:
            self.rows.drop(key)
        for key in new - old:
            self.put(key, after.id)
        was, now = waits_as(before) if before else None, waits_as(after)
        if was is not now:
            self.count(was, -1)
            self.count(now, +1)

    def record(self, event: FactEvent, order: int, opens: bool = False) -> None:
        key = slot_key(event.subject, event.predicate) + order_key(event.origin.position, order)
        self.put(Table.HISTORY + key, event)
        if event.kind is Kind.CONTRADICTED:
            self.put(Table.RIVAL + event.fact + order_key(event.origin.position, order), event.by)
        if event.body and not opens:
            place = order_key(event.origin.position, event.index)
            self.put(Table.BODY + event.fact + place, event.body)
        if not opens:
            counted = self.read(Table.TALLY + event.fact, Tally) or Tally()
            self.put(Table.TALLY + event.fact, counted + Tally.of(event))


def waits_as(fact: Fact) -> Waiting | None:
    """Why a fact waits for review. Staleness is not here: it depends on when one asks."""
    if not fact.open:
        return Waiting.REOPENED if fact.reopened else None
    if fact.hold:
        return Waiting.QUARANTINE if fact.hold.quarantined else Waiting.PROPOSAL
    if fact.internal:
        return None
    if fact.rival:
        return Waiting.DISPUTE
    if not fact.trusted:
        return Waiting.NOTE
    return Waiting.FLAGGED if fact.flag else None


def _listings(fact: Fact) -> set[str]:
    slot, age = slot_key(fact.subject, fact.predicate), order_key(fact.origin.position, fact.index)
    keys = set()
    if fact.believed:
        keys.add(live_key(fact))
    if fact.believed and fact.has_start:
        keys.add(f"{Table.PLAN}{fact.term.valid_from:012x}{fact.id}")
    if fact.open and fact.proposed:
        keys.add(Table.PROPOSAL + slot + fact.id)
    if fact.barred and fact.trusted:
        keys.add(Table.BARRED + slot + fact.id)
    if kind := waits_as(fact):
        keys.add(f"{Table.INBOX}{kind}{SEP}{age}")
    return keys


def _is_live(fact: Fact, key: str) -> bool:
    return fact.believed and key == live_key(fact)


def slot_key(subject: str, predicate: str) -> str:
    return f"{subject}{SEP}{predicate}{SEP}"


def live_key(fact: Fact) -> str:
    slot, age = slot_key(fact.subject, fact.predicate), order_key(fact.origin.position, fact.index)
    return f"{Table.LIVE}{slot}{strength_key(fact)}{age}"


def strength_key(fact: Fact) -> int:
    return 9 - fact.authority.rank


def order_key(position: int, index: int) -> str:
    return f"{position:010x}{index:06x}"


def position_key(position: int) -> str:
    """What the ages of one write's events start with."""
    return f"{position:010x}"


def order_of(key: str) -> tuple[int, int]:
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
    return None if data is None else decode(data, Head)


@lru_cache(maxsize=16)
def _policy(data: bytes | None) -> Policy:
    if data is None:
        raise Refused(Code.CHAIN_BROKEN, "The log has no first write. Run `dent8 verify`.")
    return decode(data, Policy)


def damaged_index() -> Refused:
    message = "An index of the store is damaged. `dent8 verify --repair` rebuilds it from the log."
    return Refused(Code.CORRUPT_INDEX, message)
