"""The last step of every write, from every door: judge it and store it, in one transaction.

A `WriteTransaction` folds each write into drafts of both layers. The draft of the notes goes to the
store's index at `finish`. The draft of trusted state only gives the verdict and is thrown away: the
chain folds the stored bytes for itself.

`append` is for a write that is new. `append_relayed` is for a trusted write that a teammate's log
has acknowledged, and that this one must therefore not judge by its own clock or releases.
"""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import arrival
from dent8.core import events as ev
from dent8.core.authority import UNSIGNED_PATHS, WritePath
from dent8.core.custody import true_path
from dent8.core.entry import ACCEPTED, Entry, Stamp, Verdict
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fact import Fact, Kind
from dent8.core.fold import Outcome
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.origins import NoteOrigin
from dent8.core.rows import CachedRows
from dent8.log import personal, same_value
from dent8.log.indexes import forget_lost_value, index_entry
from dent8.log.screen import Screened
from dent8.log.snapshot import DraftSnapshot
from dent8.proof.canonical import entry_hash
from dent8.store.protocol import Stored, Writer, rows_under
from dent8.trusted.chain import TrustedChain


class Door(Struct, frozen=True):
    """A way in, and the write paths that it allows a writer with no grant."""

    name: str
    paths: tuple[WritePath, ...] = UNSIGNED_PATHS
    for_agents: bool = False  # it shows no text that is in quarantine, or from outside
    origin: NoteOrigin = NoteOrigin.UNKNOWN  # of the session that is writing through it
    sets_aside: bool = True  # if not, it stores no write as a proposal or in quarantine

    def stamp(self, write: ev.Write, position: int, now: int) -> Stamp:
        stamp = Stamp(position, now, self.name, true_path(write.path, self.paths))
        return stamp.with_origin(self.origin, write.v)


RELAY = Door("sync")  # what the stamp of a relayed write says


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
    opened: tuple[str, ...] = ()  # the facts, proposals and quarantined records that it made


class WriteTransaction:
    """Writes under one hold of the store's lock. A refused one leaves the others as they are."""

    def __init__(self, writer: Writer, chain: TrustedChain, now: int, gate: bool) -> None:
        self._writer = writer
        self._gate = gate
        self._last = writer.last()
        self._stored_rows = CachedRows(writer)
        self._drafts = Drafts(chain.state.rows, chain.positions, self._stored_rows)
        self._draft = DraftSnapshot(writer, self._drafts, now)
        self._bodiless: list[tuple[Stored, int]] = []  # relayed events that came with no body
        self.snapshot = self._draft.read_only()  # it shows the writes that have been appended
        # What the log has to follow up, once this is committed.
        self.stored = False
        self.links: list[Stored] = []  # the entries that join the trusted chain
        self.erased: list[str] = []  # the ids of the facts
        self.destroyed: dict[str, str] = {}  # the commitment of each body, and its fact's id

    def append(self, screened: Screened, door: Door) -> Appended:
        """A refusal that stores nothing is raised. One that leaves a proposal is in the result."""
        snapshot, write = self.snapshot, screened.message.write
        # 1. The same message sent twice is stored once, and gets the same verdict.
        earlier = self._stored_before(screened)
        if earlier:
            return earlier
        # 2. What the writer says of the time, and of how its values compare, is true.
        _require(arrival.check_date(snapshot.trusted, write, snapshot.now))
        _require(arrival.check_scanned(snapshot.trusted, write, screened.scanned))
        _require(same_value.check(snapshot, screened))
        _require(personal.check_write(snapshot, write, screened.bodies))
        # 3. Identity, arbitration and custody; then the entry, its bodies and the indexes.
        return self._fold_and_store(screened, door)

    def append_relayed(self, screened: Screened) -> Appended:
        """A refusal of any kind is raised, and the transaction must then be given up.

        The write's date is not judged: refusing one that is ahead would keep out all after it.
        """
        appended = self._stored_before(screened)
        if appended is None:
            if not screened.message.write.in_trusted_chain:
                raise Refused(Code.INVALID_EVENT, "The write is not a trusted write.")
            _require(same_value.check(self.snapshot, screened))
            appended = self._fold_and_store(screened, RELAY)
        if appended.refusal:
            raise Refused.of(replace(appended.refusal, proposal=None))
        return appended

    def look_ahead(self, prefixes: Sequence[str]) -> None:
        """Asks the store at once about rows that writes will look for, and mostly not find."""
        for prefix, rows in zip(prefixes, rows_under(self._writer, prefixes, 1), strict=True):
            if not rows:
                self._stored_rows.know_empty(prefix)

    def finish(self) -> None:
        """Hands the notes' rows to the store. The draft of trusted state goes nowhere."""
        for stored, index in self._bodiless:
            if not self.snapshot.is_erased(stored, index):
                raise Refused(Code.INVALID_EVENT, "An event has no body, and nothing erases it.")
        self._writer.apply(self._drafts.note_rows.changes)

    def _stored_before(self, screened: Screened) -> Appended | None:
        stored = self._writer.find(bytes.fromhex(screened.message.id))
        if stored is None:
            return None
        verdict = Entry.parse(stored.data).verdict
        if verdict.status != "refused":
            return Appended(stored.position, verdict)
        code = next((code for code in Code if code == verdict.code), Code.CORRUPT_EVENT)
        refusal = Refusal(code, "This very write was refused before, and is kept.")
        return Appended(stored.position, verdict, refusal)

    def _fold_and_store(self, screened: Screened, door: Door) -> Appended:
        stamp = self._stamp(screened, door)
        self._drafts.mark()
        outcome = fold(self._drafts, screened.message, stamp)
        if isinstance(outcome, Refusal):
            raise Refused.of(outcome)
        refusal = self._check_outcome(screened, outcome, door)
        if refusal:
            self._drafts.undo()
            raise Refused.of(refusal)
        entry = Entry(screened.message, replace(stamp, path=outcome.origin.path), outcome.verdict)
        self._store(entry, screened, outcome)
        return _appended(stamp.position, outcome)

    def _check_outcome(self, screened: Screened, outcome: Outcome, door: Door) -> Refusal | None:
        if not door.sets_aside and outcome.verdict != ACCEPTED:
            return Refusal(Code.AWAITING_REVIEW, "The write would be set aside, and is not stored.")
        refusal = arrival.check_gate(outcome) if self._gate else None
        return refusal or same_value.repeated(self.snapshot, screened, outcome)

    def _stamp(self, screened: Screened, door: Door) -> Stamp:
        # Not `log_size`, which would ask the store again for each write of a batch.
        position = self._last.position + 1 if self._last else 0
        return replace(
            door.stamp(screened.message.write, position, self.snapshot.now),
            hidden_text=screened.hidden_text,
            tainted=screened.tainted,
            twins=same_value.settled_notes(self.snapshot, screened),
        )

    def _store(self, entry: Entry, screened: Screened, outcome: Outcome) -> None:
        data, position = entry.encode(), entry.stamp.position
        hashed = entry_hash(data, self._last.hash if self._last else None)
        stored = Stored(position, hashed, bytes.fromhex(entry.message.id), outcome.origin.seq, data)
        self._writer.append(stored, screened.salted)
        self._last = stored
        self.stored = True
        if entry.trusted:
            self.links.append(stored)
        for index, event in enumerate(entry.message.write.events):
            if ev.body_of(event) and index not in screened.salted:
                self._bodiless.append((stored, index))
        # The indexes find a value by its text, so they come before any text is destroyed.
        index_entry(self._draft, self._writer, position, outcome.changes, screened.bodies)
        for fact in _reached(outcome, Kind.ERASED):
            self._destroy(fact)

    def _destroy(self, fact: Fact) -> None:
        self.erased.append(fact.id)
        forget_lost_value(self._draft, fact)
        for position, index, committed in self.snapshot.bodies_of(fact):
            self._writer.destroy(position, index)
            self.destroyed[committed] = fact.id


def _require(refusal: Refusal | None) -> None:
    if refusal:
        raise Refused.of(refusal)


def _reached(outcome: Outcome, kind: Kind) -> list[Fact]:
    """The facts to which the write did this."""
    changes = outcome.changes
    return [change.after for change in changes if change.event and change.event.kind is kind]


def _ids_reached(outcome: Outcome, kind: Kind) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fact.id for fact in _reached(outcome, kind)))


def _appended(position: int, outcome: Outcome) -> Appended:
    closed = []
    for change in outcome.changes:
        was_open = change.before is not None and change.before.open
        if was_open and not change.after.open:
            closed.append(change.after.id)
    return Appended(
        position,
        outcome.verdict,
        outcome.refusal,
        closed=tuple(closed),
        flagged=_ids_reached(outcome, Kind.FLAGGED),
        quarantined=_ids_reached(outcome, Kind.QUARANTINED),
        erased=_ids_reached(outcome, Kind.ERASED),
        opened=tuple(change.after.id for change in outcome.changes if change.before is None),
    )
