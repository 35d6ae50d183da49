"""One consistent look at memory: both layers of state, and the bodies behind them."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice

from dent8.core import limits
from dent8.core.body import Body, Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import MEMO_PREDICATES, Fact, Kind, short
from dent8.core.quoting import quoted
from dent8.core.rows import Draft, Rows, walk
from dent8.core.state import SEP, Head, State, Table, damaged_index, decode, slot_key
from dent8.core.wording import loosely
from dent8.proof.canonical import commitment
from dent8.store.protocol import Reader

ID = re.compile(f"[0-9a-f]{{{limits.SHORT_ID},64}}")


class Snapshot:
    def __init__(self, reader: Reader, trusted: Rows, now: int, notes: Rows | None = None) -> None:
        self.reader = reader
        self.now = now
        self.trusted = State(Draft(trusted))
        self.notes = State(Draft(reader if notes is None else notes), self.trusted)

    @property
    def head(self) -> Head:
        if (head := self.trusted.head) is None:
            raise Refused(Code.CHAIN_BROKEN, "The log has no first write. Run `dent8 verify`.")
        return head

    @property
    def size(self) -> int:
        """How many entries the log has."""
        return last.position + 1 if (last := self.reader.last()) else 0

    def verified_body(self, position: int, index: int, committed: str | None) -> Body | None:
        """An event's body, unless it is gone or is not the one that the event commits to."""
        salted = self.reader.body(position, index) if committed else None
        return Body.parse(salted) if salted and commitment(salted) == committed else None

    def body(self, fact: Fact) -> Body:
        """A fact's body, to be served. An erased one is empty; a tampered one is refused."""
        if fact.erased or fact.body is None:
            return Body()
        if (body := self.verified_body(fact.origin.position, fact.index, fact.body)) is None:
            raise Refused(
                Code.CORRUPT_EVENT,
                f"The stored value of {fact.subject} {fact.predicate} ({short(fact.id)}) is not "
                "the one that was written, so it is not served. `dent8 verify` shows the damage.",
            )
        return body

    def value(self, fact: Fact) -> Value | None:
        """A fact's value, to be compared. A lost one equals nothing, so it can be replaced."""
        body = self.verified_body(fact.origin.position, fact.index, fact.body)
        return body.value if body else None

    def twins(self, state: State, subject: str, predicate: str, value: Value) -> list[Fact]:
        """The believed, withdrawn and waiting facts of a slot that have this very value."""
        slot, identity = slot_key(subject, predicate), value.identity
        found = []
        for table in (Table.LIVE, Table.BARRED):
            for fact in self.trusted.listed(table + slot):
                if (own := self.value(fact)) and own.identity == identity:
                    found.append(fact)
        if state.under:
            for fact in self.indexed(wording_key(subject, predicate, value), value):
                if not fact.trusted and fact.predicate == predicate:
                    found.append(fact)
        return found

    def reading_alike(self, subject: str, predicate: str, value: Value) -> Iterator[Fact]:
        """The open and withdrawn records that say this, whatever the case or spacing.

        For a remembered text, they may be under any opaque name.
        """
        for fact in self.trusted.listed(Table.BARRED + slot_key(subject, predicate)):
            own = self.value(fact)
            if own and loosely(own) == loosely(value):
                yield fact
        yield from self.indexed(wording_key(subject, predicate, value))

    def indexed(self, key: str, exactly: Value | None = None) -> Iterator[Fact]:
        """The facts under a key of the value index, oldest first; or those with one exact value.

        It is only a hint, where a trusted fact is concerned.
        """
        wanted = digest_of(exactly.identity) if exactly else None
        for row, data in walk(self.notes.rows, key):
            if wanted is None or decode(data, str) == wanted:
                yield self.require_fact(row.rpartition(SEP)[2])

    def require_fact(self, fact_id: str) -> Fact:
        if (fact := self.notes.fact(fact_id)) is None:
            raise damaged_index()
        return fact

    def resolve(self, typed: str) -> Fact:
        """The fact with this id or short id. Trusted facts come first: no note shadows one."""
        prefix = normal_id(typed)
        for layer in self.notes.layers:
            keys = [key for key, _ in islice(walk(layer.rows, Table.FACT + prefix), 2)]
            if len(keys) > 1:
                raise Refused(
                    Code.AMBIGUOUS_ID, f"Two facts start with {prefix}. Give the full id."
                )
            if keys:
                return self.require_fact(keys[0].removeprefix(Table.FACT))
        raise Refused(Code.NOT_FOUND, f"No fact has the id {prefix}. `dent8 facts` lists them.")


def normal_id(typed: str) -> str:
    if not isinstance(typed, str) or not ID.fullmatch(prefix := typed.strip().lower()):
        raise invalid(
            f"{quoted(str(typed))} is not a fact id, which has {limits.SHORT_ID} hex digits or "
            "more. `dent8 explain SUBJECT PREDICATE` shows a slot's."
        )
    return prefix


def value_prefix(subject: str, predicate: str) -> str:
    """Remembered texts share one key whatever their opaque names, so a repeat finds the first."""
    name = MEMO_PREDICATES if predicate.startswith(MEMO_PREDICATES) else predicate
    return Table.VALUE + slot_key(subject, name)


def wording_key(subject: str, predicate: str, value: Value) -> str:
    """Shared by the values that read alike."""
    return value_prefix(subject, predicate) + digest_of(loosely(value)) + SEP


def wording_key_of(fact: Fact, value: Value | None) -> str | None:
    """A proposal to close a fact has no value, and is known by what it asks."""
    if asks := _asks(fact):
        return value_prefix(fact.subject, fact.predicate) + digest_of(asks.encode()) + SEP
    return wording_key(fact.subject, fact.predicate, value) if value else None


def _asks(fact: Fact) -> str | None:
    """Retracting and expiring are one request, or the second would be a way round a rejection."""
    if fact.hold is None or fact.hold.wants is Kind.ASSERTED:
        return None
    if fact.hold.wants is Kind.REINFORCED:
        return f"reinforce {fact.hold.against}"
    return f"close {fact.hold.against}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
