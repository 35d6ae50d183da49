"""One consistent look at memory: both layers of state, and the bodies behind them.

A `Snapshot` adds the notes' layer to a `TrustedSnapshot`. The notes' rows come from the store's
index, inside one read transaction, so a snapshot is good only in the block that opened it.

The keys of the value index are made here, since both its writer (`indexes.py`) and its readers need
them: the slot, then a digest of the value with case and spacing ignored, then the fact.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from dent8.core import limits
from dent8.core.body import Body, Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import MEMO_PREDICATES, Fact, Kind, Origin
from dent8.core.notes.state import Drafts, Notes
from dent8.core.quoting import quoted
from dent8.core.rows import walk
from dent8.core.state import SEP, State, Table, TrustedState, damaged_index, decode, slot_key
from dent8.core.wording import loosely
from dent8.proof.canonical import commitment
from dent8.store.protocol import Reader, Stored, log_size
from dent8.trusted.snapshot import TrustedSnapshot

ID = re.compile(f"[0-9a-f]{{{limits.SHORT_ID},64}}")


class Snapshot(TrustedSnapshot):
    """It can only be read. To try a write out, take a `draft` of it."""

    def __init__(
        self,
        reader: Reader,
        trusted: TrustedState,
        positions: Mapping[int, int],
        now: int,
        notes: Notes | None = None,
    ) -> None:
        super().__init__(trusted, positions, reader, now)
        self.reader = reader
        self.notes = notes or Notes(reader, trusted)

    @staticmethod
    def without_notes(trusted: TrustedSnapshot) -> "Snapshot":
        """Trusted state over an empty store, to describe facts whose bodies are at hand."""
        from dent8.store.in_memory import MemoryStore

        with MemoryStore().reading() as nothing:
            return Snapshot(nothing, trusted.trusted, trusted.positions, trusted.now)

    def draft(self, salted: Iterable[bytes] = ()) -> "DraftSnapshot":
        """`salted` are the bodies of the writes that will be tried out, which no store has."""
        drafts = Drafts(self.trusted.rows, self.positions, self.notes.rows)
        unstored = {commitment(body): body for body in salted}
        return DraftSnapshot(self.reader, drafts, self.now, unstored)

    @property
    def size(self) -> int:
        """How many entries the log has."""
        return log_size(self.reader)

    def expect(self, facts: Iterable[Fact]) -> None:
        """Names facts that are about to be described, so that a server is asked for all at once."""
        for fact in facts:
            self.notes.fact(fact.id)

    def log_order(self, fact: Fact) -> tuple[int, int]:
        """Sorts facts of both layers, oldest first."""
        return self.position(fact.origin), fact.index

    def order_in(self, layer: State, origin: Origin) -> int:
        """What a layer sorts a write by. Only a trusted write is in the trusted layer."""
        return origin.order if layer.is_trusted else self.position(origin)

    def position_in(self, layer: State, order: int) -> int:
        return self.positions[order] if layer.is_trusted else order

    def bodies_of(self, fact: Fact) -> Iterator[tuple[int, int, str]]:
        """The position, index and commitment of each body of a fact's stream, in both layers."""
        for layer in self.notes.layers:
            for order, index, committed in layer.bodies(fact):
                yield self.position_in(layer, order), index, committed

    def is_erased(self, stored: Stored, index: int) -> bool:
        """Whether the body of one of an entry's events must be gone."""
        if stored.seq is None:
            return self.notes.is_erased(stored.position, index)
        return self.trusted.is_erased(stored.seq, index)

    def erased_bodies(self) -> Iterator[tuple[int, int, str]]:
        """The position and index of each body that must be gone, and the id of its fact."""
        for layer in self.notes.layers:
            for order, index, fact_id in layer.erased():
                yield self.position_in(layer, order), index, fact_id

    def with_same_value(
        self, state: State, subject: str, predicate: str, value: Value
    ) -> list[Fact]:
        """The believed, withdrawn and waiting facts of a slot that have this very value."""
        slot, identity = slot_key(subject, predicate), value.identity
        found = []
        for table in (Table.LIVE, Table.BARRED):
            for fact in self.trusted.listed(table + slot):
                own = self.value(fact)
                if own and own.identity == identity:
                    found.append(fact)
        if not state.is_trusted:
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
        fact = self.notes.fact(fact_id)
        if fact is None:
            raise damaged_index()
        return fact

    def resolve(self, typed: str) -> Fact:
        """The fact with this id or short id. Trusted facts come first: no note shadows one."""
        prefix = normal_id(typed)
        for layer in self.notes.layers:
            keys = [key for key, _ in islice(walk(layer.rows, Table.FACT + prefix), 2)]
            if len(keys) > 1:
                message = f"Two facts have an id that starts with {prefix}. Give the full id."
                raise Refused(Code.AMBIGUOUS_ID, message)
            if keys:
                return self.require_fact(keys[0].removeprefix(Table.FACT))
        raise Refused(Code.NOT_FOUND, f"No fact has the id {prefix}. `dent8 facts` lists them.")


class DraftSnapshot(Snapshot):
    """A snapshot that shows the writes which have been folded into its drafts."""

    def __init__(
        self, reader: Reader, drafts: Drafts, now: int, unstored: dict[str, bytes] | None = None
    ) -> None:
        super().__init__(reader, drafts.trusted, drafts.positions, now, drafts.notes)
        self.drafts = drafts
        self._unstored = unstored or {}  # salted bodies, by their commitments

    def draft(self, salted: Iterable[bytes] = ()) -> "DraftSnapshot":
        return super().draft([*self._unstored.values(), *salted])

    def body_at(self, position: int, index: int, committed: str | None) -> Body | None:
        if committed in self._unstored:
            return Body.parse(self._unstored[committed])
        return super().body_at(position, index, committed)

    def read_only(self) -> Snapshot:
        return Snapshot(self.reader, self.trusted, self.positions, self.now, self.notes)


def is_id(typed: str) -> bool:
    return ID.fullmatch(typed.strip().lower()) is not None


def normal_id(typed: str) -> str:
    prefix = typed.strip().lower() if isinstance(typed, str) else ""
    if not ID.fullmatch(prefix):
        raise invalid(
            f"{quoted(str(typed))} is not a fact id, which has {limits.SHORT_ID} hex digits or "
            "more. `dent8 search WORDS` finds a fact and its id."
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
    asks = _asks(fact)
    if asks:
        return value_prefix(fact.subject, fact.predicate) + digest_of(asks.encode()) + SEP
    return wording_key(fact.subject, fact.predicate, value) if value else None


def _asks(fact: Fact) -> str | None:
    """Retracting and expiring are one request, or the second would be a way round a rejection."""
    if fact.set_aside is None or fact.set_aside.action is Kind.ASSERTED:
        return None
    if fact.set_aside.action is Kind.REINFORCED:
        return f"reinforce {fact.set_aside.against}"
    return f"close {fact.set_aside.against}"


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
