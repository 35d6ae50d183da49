"""The write path. Every write, from every door, is appended by `WriteTransaction.append` alone."""

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits
from dent8.core.arbitration import check_entrenchment
from dent8.core.authority import UNSIGNED_PATHS, WritePath
from dent8.core.custody import true_path
from dent8.core.entry import Entry, Stamp, Verdict
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fact import Fact, Kind
from dent8.core.fold import Outcome
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.rows import CachedRows
from dent8.log import personal, same_value
from dent8.log.indexes import forget_lost_value, index_entry
from dent8.log.screen import Screened
from dent8.log.snapshot import DraftSnapshot
from dent8.proof.canonical import entry_hash
from dent8.store.protocol import Stored, Writer
from dent8.trusted.chain import TrustedChain


class Door(Struct, frozen=True):
    """A way in, and the write paths that it allows a writer with no grant."""

    name: str
    paths: tuple[WritePath, ...] = UNSIGNED_PATHS
    relays: bool = False  # it brings trusted writes that another log has already acknowledged
    for_agents: bool = False  # it shows that a record is in quarantine, and never its text


class Appended(Struct, frozen=True):
    """A write's place in the log, and the facts that it reached beyond those it names."""

    position: int
    verdict: Verdict
    refusal: Refusal | None = None
    closed: tuple[str, ...] = ()
    flagged: tuple[str, ...] = ()
    quarantined: tuple[str, ...] = ()
    erased: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # from the scanner


class WriteTransaction:
    """Writes under one hold of the store's lock. A refused one leaves the others as they are."""

    def __init__(self, writer: Writer, chain: TrustedChain, now: int, gate: bool) -> None:
        self._drafts = Drafts(chain.state.rows, chain.positions, CachedRows(writer))
        self._draft = DraftSnapshot(writer, self._drafts, now)
        self.snapshot = self._draft.read_only()  # it shows the writes that have been appended
        self.links: list[Stored] = []
        self.stored = self.erased = False
        self.destroyed: dict[str, str] = {}  # the commitment of each body, and its fact's id
        self._writer = writer
        self._gate = gate
        self._last = writer.last()
        self._bodiless: list[tuple[Stored, int]] = []

    def append(self, screened: Screened, door: Door) -> Appended | Refusal:
        snapshot, message = self.snapshot, screened.message
        # 1. The same message sent twice is stored once, and gets the same verdict.
        if stored := self._writer.find(bytes.fromhex(message.id)):
            return _as_before(stored)
        # 2. What the writer says of the time, and of how its values compare, is true.
        if refusal := self._check_door(screened, door) or same_value.check(snapshot, screened):
            return refusal
        refusal = personal.check_write(snapshot, message.write, screened.bodies)
        if refusal and not door.relays:
            return refusal
        # 3. Identity, arbitration and custody.
        stamp = self._stamp(screened, door)
        self._drafts.mark()
        outcome = fold(self._drafts, message, stamp)
        if isinstance(outcome, Refusal):
            return outcome
        if refusal := self._check_gate(outcome) or same_value.repeated(snapshot, screened, outcome):
            self._drafts.undo()
            return refusal
        # 4. The entry, its bodies and the indexes.
        self._store(
            Entry(message, replace(stamp, path=outcome.origin.path), outcome.verdict),
            screened,
            outcome,
        )
        return _appended(stamp.position, outcome)

    def finish(self) -> None:
        """Hands the notes' rows to the store. The draft of trusted state goes nowhere."""
        if not all(self.snapshot.is_erased(*place) for place in self._bodiless):
            raise Refused(Code.INVALID_EVENT, "An event has no body, and nothing erases it.")
        self._writer.apply(self._drafts.note_rows.changes)

    def _check_door(self, screened: Screened, door: Door) -> Refusal | None:
        write, now, head = screened.message.write, self.snapshot.now, self.snapshot.trusted.head
        if door.relays:
            # Its date is not judged: refusing one that is ahead would keep out all that follow it.
            if not write.in_trusted_chain:
                return Refusal(Code.INVALID_EVENT, "The write is not a trusted write.")
            return None
        # The skew counts from the clock, or each write could push the chain's time further on.
        latest = max(now + limits.CLOCK_SKEW, head.at if head else 0)
        if write.in_trusted_chain and not now - limits.CLOCK_SKEW <= write.at <= latest:
            message = "The write's time is over 5 minutes off the log's. Check the clock."
            return Refusal(Code.INVALID_EVENT, message)
        has_value = any(isinstance(e, ev.Asserted) and not ev.is_unscanned(e) for e in write.events)
        if (
            head
            and has_value
            and not screened.scanned
            and self.snapshot.trusted.policy.require_scanner
        ):
            message = "Policy requires a content scanner. Set DENT8_CONTENT_CHECK to its command."
            return Refusal(Code.CONTENT_REJECTED, message)
        return None

    def _check_gate(self, outcome: Outcome) -> Refusal | None:
        """The environment can turn the gate on for one process. That is not logged, nor is this."""
        for change in outcome.changes if self._gate else ():
            closed = change.before if not change.after.open else None
            if closed and closed.open and (refusal := check_entrenchment(closed, outcome.origin)):
                return refusal
        return None

    def _stamp(self, screened: Screened, door: Door) -> Stamp:
        return Stamp(
            position=self._last.position + 1 if self._last else 0,
            recorded_at=self.snapshot.now,
            door=door.name,
            path=true_path(screened.message.write.path, door.paths),
            hidden_text=screened.hidden_text,
            tainted=screened.tainted,
            twins=same_value.note_twins(self.snapshot, screened),
        )

    def _store(self, entry: Entry, screened: Screened, outcome: Outcome) -> None:
        data, position = entry.encode(), entry.stamp.position
        hashed = entry_hash(data, self._last.hash if self._last else None)
        stored = Stored(position, hashed, bytes.fromhex(entry.message.id), outcome.origin.seq, data)
        self._writer.append(stored, screened.salted)
        self._last, self.stored = stored, True
        if entry.trusted:
            self.links.append(stored)
        for index, event in enumerate(entry.message.write.events):
            if ev.body_of(event) and index not in screened.salted:
                self._bodiless.append((stored, index))
        index_entry(self._draft, self._writer, position, outcome.changes, screened.bodies)
        for fact in _reached(outcome, Kind.ERASED):
            self._destroy(fact)

    def _destroy(self, fact: Fact) -> None:
        self.erased = True
        forget_lost_value(self._draft, fact)
        for position, index, committed in self.snapshot.bodies_of(fact):
            self._writer.destroy(position, index)
            self.destroyed[committed] = fact.id


def _reached(outcome: Outcome, kind: Kind) -> list[Fact]:
    return [c.after for c in outcome.changes if c.event and c.event.kind is kind]


def _appended(position: int, outcome: Outcome) -> Appended:
    closed = (c.after for c in outcome.changes if c.before and c.before.open and not c.after.open)
    flagged, quarantined, erased = (
        tuple(dict.fromkeys(fact.id for fact in _reached(outcome, kind)))
        for kind in (Kind.FLAGGED, Kind.QUARANTINED, Kind.ERASED)
    )
    ids = tuple(fact.id for fact in closed)
    return Appended(position, outcome.verdict, outcome.refusal, ids, flagged, quarantined, erased)


def _as_before(stored: Stored) -> Appended:
    verdict = Entry.parse(stored.data).verdict
    refusal = None
    if verdict.status == "refused":
        code = next((code for code in Code if code == verdict.code), Code.CORRUPT_EVENT)
        refusal = Refusal(code, "This very write was refused before, and is kept.")
    return Appended(stored.position, verdict, refusal)
