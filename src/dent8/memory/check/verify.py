"""`verify`: reads the whole log as a stranger would, and believes nothing that the store says.

Every entry is inspected (`log/walk.py`) and folded again (`log/replay.py`, `log/scratch.py`).
The result is held against this machine's pin, the store's own indexes and the witnesses. A finding
is something wrong, and fails the check. An advisory is something that a person should look at.
Neither stops it: it goes on to the end of the log.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from enum import StrEnum
from itertools import chain, groupby, zip_longest
from typing import Any

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.entry import Message
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.core.hidden import visible
from dent8.core.origins import NoteOrigin
from dent8.core.rows import walk
from dent8.core.state import SEP
from dent8.core.times import show_time
from dent8.log.base import Log
from dent8.log.clocks import find_fault
from dent8.log.indexes import indexed_size
from dent8.log.replay import Refold
from dent8.log.scratch import ROWS_IN_MEMORY, Scratch, digest_of_document
from dent8.log.signatures_ahead import SignaturesAhead
from dent8.log.snapshot import Snapshot
from dent8.log.walk import (
    Damage,
    Fault,
    Inspected,
    Progress,
    absent_bodies,
    body_back,
    body_missing,
    inspect,
)
from dent8.log.withheld import for_an_agent
from dent8.memory.caller import Caller
from dent8.memory.check.new_entries import (
    NOT_RECHECKED,
    LastVerified,
    Passed,
    Place,
    WhyFull,
    check_new,
)
from dent8.memory.refusal_texts import safe_text
from dent8.memory.results import Result
from dent8.memory.witnessed.report import witness_report
from dent8.memory.witnessed.status import WitnessStatus, alarm_of
from dent8.proof.signatures import checking_once
from dent8.store.faults import Damaged
from dent8.store.protocol import (
    PAGE,
    Reader,
    Stored,
    Tier,
    all_documents,
    log_size,
)
from dent8.trusted.pin import MAKE_WRITABLE, Pin, Pins

_EACH_CODE = 20  # findings of one code that are spelt out
_OUT_OF_THE_CHAIN = (Damage.SIGNATURE_INVALID, Damage.ENTRY_REFUSED)


class Found(StrEnum):
    """What can be wrong around the entries. `Damage` has what can be wrong with one."""

    STORE_DAMAGED = "store-damaged"
    PIN_ROLLBACK = "pin-rollback"
    PIN_MISMATCH = "pin-mismatch"
    PIN_UNWRITABLE = "pin-unwritable"  # only an advisory while the pin is at the newest write
    CLOCK_AHEAD = "clock-ahead"  # only an advisory up to a day
    INDEX_MISMATCH = "index-mismatch"
    SEARCH_MISMATCH = "search-mismatch"
    # Advisories: the log is sound, and a person should look.
    TAINTED = "tainted"
    CONTENT_FLAGGED = "content-flagged"
    UNEARNED_SUPERSESSION = "unearned-supersession"
    HISTORY_LOST = "history-lost"
    CLOCK_SET = "clock-set"
    LOG_CHANGED = "log-changed"
    PLACE_NOT_KEPT = "place-not-kept"


class Finding(Result, frozen=True, kw_only=True):
    code: str
    message: str
    position: int | None = None


class Verification(Result, frozen=True, kw_only=True):
    ok: bool
    summary: str
    entries: int
    trusted_writes: int
    findings: tuple[Finding, ...]
    advisories: tuple[Finding, ...]
    repaired: bool = False
    witnesses: tuple[WitnessStatus, ...] = ()
    # These three are for a check of the new entries.
    checked_from: int = 0  # a position
    not_rechecked: tuple[str, ...] = ()
    why_full: WhyFull | None = None  # if it checked everything after all

    @property
    def status(self) -> str:
        return "ok" if self.ok else alarm_of(self.witnesses) or "integrity_issues"


def verify(
    caller: Caller, *, repair: bool = False, new: bool = False, progress: Progress | None = None
) -> Verification:
    """Checks every hash, signature, grant, verdict and index. `repair` rebuilds the indexes first.

    Nothing repairs the log itself. The witnesses that this machine has accepted are asked too.
    With `new`, it goes on from where this machine last stopped, if it can (`new_entries.py`).
    """
    if repair and new:
        raise invalid("A repair goes through the whole log, so ask for it without --new.")
    repaired = repair and _repair(caller.log)
    # A chain that this process has yet to fold has the same signatures as the log.
    with checking_once():
        report = _verify_new(caller.log, progress) if new else _verify_all(caller.log, progress)[0]
        return _check_surroundings(caller.log, replace(report, repaired=repaired))


def _repair(log: Log) -> bool:
    try:
        log.rebuild_indexes()
    except Refused as error:
        if error.code is not Code.CORRUPT_EVENT:
            raise
        return False
    return True


def _verify_all(log: Log, progress: Progress | None) -> tuple[Verification, str | None]:
    """Also says why the place for the next `--new` could not be kept, if it could not."""
    pin = log.chain.pins.read()
    with log.unchecked() as reader:
        report = verify_log(reader, pin, progress)
        # Damage leaves no place to go on from, or the next `--new` would pass over it.
        end = Place.at_end_of(reader) if report.ok else None
    return report, LastVerified(log.chain.pins).keep(end)


def _verify_new(log: Log, progress: Progress | None) -> Verification:
    last_verified = LastVerified(log.chain.pins)
    outcome = check_new(log, last_verified.read(), progress)
    if isinstance(outcome, Passed):
        report, obstacle = _report_of_new(outcome), last_verified.keep(outcome.end)
    else:
        report, obstacle = _verify_all(log, progress)
        report = replace(report, why_full=outcome)
    if outcome is WhyFull.LOG_CHANGED:
        message = "The log is not the one that this machine last verified: restored, or rewritten."
        report = _adding(report, Finding(code=Found.LOG_CHANGED, message=message), fails=False)
    if obstacle:
        message = visible(f"{obstacle}, so the next `--new` will not know of this check.")
        report = _adding(report, Finding(code=Found.PLACE_NOT_KEPT, message=message), fails=False)
    return report


def _report_of_new(passed: Passed) -> Verification:
    entries = passed.end.position + 1
    new = entries - passed.start
    counted = "1 new entry" if new == 1 else f"{new:,} new entries"
    return Verification(
        ok=True,
        summary=f"Verified {counted}, after the {passed.start:,} that were verified before.",
        entries=entries,
        trusted_writes=passed.trusted_writes,
        findings=(),
        advisories=(),
        checked_from=passed.start,
        not_rechecked=NOT_RECHECKED,
    )


def _check_surroundings(log: Log, report: Verification) -> Verification:
    """The clock, the witnesses and the pin's folder."""
    fault = None
    if report.ok:
        with log.unchecked() as reader:
            fault = find_fault(reader, report.trusted_writes - 1, log.clock())
    witnesses = witness_report(log, ask=True, sound=report.ok).witnesses
    if report.ok:
        report = _check_pin_moves(report, log.chain.pins)
    if fault:
        ahead = Finding(code=Found.CLOCK_AHEAD, message=visible(fault.message))
        report = _adding(report, ahead, fails=fault.lasting)
    if alarm := alarm_of(witnesses):
        rest = f"Its {report.entries:,} entries agree with each other." if report.ok else None
        summary = f"The log is not the one that was witnessed: {alarm}. {rest or report.summary}"
        report = replace(report, ok=False, summary=summary)
    return replace(report, witnesses=witnesses)


def _check_pin_moves(report: Verification, pins: Pins) -> Verification:
    obstacle = pins.obstacle()
    if obstacle is None:
        return report
    unpinned = report.trusted_writes - 1 - pins.read().seq
    if unpinned > 0:
        harm = f"A rollback of the last {unpinned:,} of the trusted writes would go unseen."
    else:
        harm = "It is up to date, but no trusted write can be made from here."
    message = visible(f"{obstacle}. {harm} {MAKE_WRITABLE}")
    found = Finding(code=Found.PIN_UNWRITABLE, message=message)
    return _adding(report, found, fails=unpinned > 0)


def _adding(report: Verification, found: Finding, fails: bool) -> Verification:
    """Adds what is wrong around a log whose own entries verify."""
    if not fails:
        return replace(report, advisories=(*report.advisories, found))
    findings = (*report.findings, found)
    summary = _summary(len(findings), report.entries, report.trusted_writes)
    return replace(report, ok=False, summary=summary, findings=findings)


def _summary(findings: int, entries: int, trusted: int) -> str:
    scope = f"{entries:,} entries, {trusted:,} of them trusted"
    if not findings:
        return f"Verified {scope}."
    return f"{findings:,} finding{'s' * (findings != 1)} in {scope}."


def verify_log(reader: Reader, pin: Pin, progress: Progress | None = None) -> Verification:
    with ExitStack() as opened, SignaturesAhead() as ahead:
        audit = _LogCheck(reader, Scratch(opened), pin)
        entries = ahead.of(inspect(reader, bodies=True), _message_in)
        audit.guarded(Found.STORE_DAMAGED, audit.check_engine)
        audit.guarded(Found.STORE_DAMAGED, lambda: audit.check_entries(entries, progress))
        audit.advise()
    findings, head = audit.findings.listed(), audit.refold.snapshot.trusted.head
    trusted, total = head.seq + 1 if head else 0, audit.findings.total
    return Verification(
        ok=not findings,
        summary=_summary(total, audit.size, trusted),
        entries=audit.size,
        trusted_writes=trusted,
        findings=findings,
        advisories=audit.advisories.listed(),
    )


def _message_in(inspected: Inspected) -> Message | None:
    return inspected.entry.message if inspected.entry else None


class _Findings:
    def __init__(self) -> None:
        self.found: list[Finding] = []
        self._counts: dict[str, int] = {}

    def add(self, code: Found | Damage, message: str, position: int | None = None) -> None:
        self._counts[code] = self._counts.get(code, 0) + 1
        if self._counts[code] <= _EACH_CODE:
            where = "" if position is None else f"Entry {position}: "
            self.found.append(
                Finding(code=code, message=visible(where + message), position=position)
            )

    def add_fault(self, fault: Fault) -> None:
        self.add(fault.damage, fault.message, fault.position)

    @property
    def total(self) -> int:
        return sum(self._counts.values())

    def listed(self) -> tuple[Finding, ...]:
        rest = ((code, count - _EACH_CODE) for code, count in self._counts.items())
        return (
            *self.found,
            *(Finding(code=c, message=f"And {n:,} more.") for c, n in rest if n > 0),
        )


class _LogCheck:
    def __init__(self, reader: Reader, scratch: Scratch, pin: Pin) -> None:
        self.reader, self.scratch, self.pin = reader, scratch, pin
        self.refold = Refold(reader, scratch, rows_in_memory=ROWS_IN_MEMORY)
        self.findings, self.advisories = _Findings(), _Findings()
        self.size = 0
        self._absent: list[tuple[Stored, int]] = []
        self._pinned = False

    def guarded(self, code: Found, check: Callable[[], None]) -> None:
        try:
            check()
        except Refused as error:
            if not _shows_damage(error):
                raise
            self.findings.add(code, error.message)

    def check_engine(self) -> None:
        for line in self.reader.damage():
            self.findings.add(Found.STORE_DAMAGED, line)

    def check_entries(self, entries: Iterable[Inspected], progress: Progress | None) -> None:
        total, reach = log_size(self.reader), self._reach()
        # 1. Each entry is the one that was stored, and its signature, grant and verdict hold.
        for inspected in entries:
            # Indexes may lag, as a file store's do. They are compared where they stop.
            if self.size == reach and reach:
                self._compare_indexes()
            self.size = inspected.stored.position + 1
            self._check_entry(inspected)
            if progress:
                progress(self.size, total)
        left_behind = self.reader.bodies(self.size, self.size + PAGE)
        for position in sorted({body.position for body in left_behind}):
            self.findings.add(Damage.ENTRY_MISSING, "It is gone, and its body is left.", position)
        # 2. A body is gone if and only if it was erased.
        self._check_erasures()
        # 3. The chain still runs through the write that this machine pinned.
        if not self._pinned:
            message = f"The signed writes stop short of write {self.pin.seq}, seen here before."
            self.findings.add(Found.PIN_ROLLBACK, message)
        elif self.pin.restored:
            message = "A restore has lost history. An owner can accept that with `dent8 recover`."
            self.findings.add(Found.PIN_ROLLBACK, message)
        # 4. The indexes are what the log folds to.
        if reach is None or reach >= self.size:
            self._compare_indexes()

    def _reach(self) -> int | None:
        """How many entries the indexes claim. With 0 they are built anew before any use."""
        try:
            return indexed_size(self.reader)
        except Refused as error:
            if not _shows_damage(error):
                raise
            return None

    def _compare_indexes(self) -> None:
        # Indexes of a damaged log would only echo the damage.
        if not self.findings.found:
            self.guarded(Found.INDEX_MISMATCH, self.check_indexes)

    def _check_entry(self, inspected: Inspected) -> None:
        stored, entry, bodies, faults = inspected
        if entry:
            refusal = self.refold.add(stored, entry, None if faults else bodies)
            if refusal:
                # The fold knows best why an entry does not belong where it is.
                others = [fault for fault in faults if fault.damage is not Damage.ENTRY_REFUSED]
                faults = [*others, refusal]
        for fault in faults:
            self.findings.add_fault(fault)
        if entry is None:
            return
        belongs = not any(fault.damage in _OUT_OF_THE_CHAIN for fault in faults)
        if belongs and entry.trusted and stored.seq in (0, self.pin.seq):
            self._check_pin(stored)
        self._advise_of_write(entry.message.write, stored.position)
        for index in absent_bodies(entry, bodies):
            self._absent.append((stored._replace(data=b""), index))

    def _advise_of_write(self, write: ev.Write, position: int) -> None:
        for event in write.events:
            if isinstance(event, ev.Recovered):
                lost = f"An owner accepted the loss of trusted writes up to {event.lost_seq}."
                self.advisories.add(Found.HISTORY_LOST, lost, position)
            if isinstance(event, ev.ClockSet):
                set_back = f"{write.source} set the log's time back to {show_time(write.at)}."
                self.advisories.add(Found.CLOCK_SET, set_back, position)

    def _check_pin(self, stored: Stored) -> None:
        pin, write_id = self.pin, stored.write_id.hex()
        if stored.seq == 0 and write_id != pin.project:
            self.findings.add(Found.PIN_MISMATCH, "The store holds another project.", 0)
        if stored.seq == pin.seq:
            self._pinned = True
            if write_id != pin.head or pin.entry not in (None, stored.hash.hex()):
                message = "The log up to here is not the one that this machine has seen."
                self.findings.add(Found.PIN_MISMATCH, message, stored.position)

    def _check_erasures(self) -> None:
        snapshot = self.refold.snapshot
        for stored, index in self._absent:
            if not snapshot.is_erased(stored, index):
                self.findings.add_fault(body_missing(stored.position))
        for position, index, _ in snapshot.erased_bodies():
            if self.reader.body(position, index) is not None:
                self.findings.add_fault(body_back(position))

    def check_indexes(self) -> None:
        advice = "`dent8 verify --repair` rebuilds it."
        for table, rebuilt in self.scratch.tables(self.refold.snapshot.drafts.note_rows):
            for key in differing(walk(self.reader, table), rebuilt):
                has_names = SEP in key and self.refold.snapshot.notes.has_outside_text()
                named = "of a slot" if has_names else key[1:81].replace(SEP, " ")
                row = f"{table.name.lower()} {named}"
                self.findings.add(Found.INDEX_MISMATCH, f"The index row {row} is wrong. {advice}")
        for tier in Tier:
            stored = ((d.number, digest_of_document(d)) for d in all_documents(self.reader, tier))
            for number in differing(stored, self.scratch.documents(tier)):
                self.findings.add(
                    Found.SEARCH_MISMATCH, f"It is indexed wrongly. {advice}", number >> 16
                )

    def advise(self) -> None:
        """A report is often passed on, so it has no name that came from outside."""
        snapshot = for_an_agent(self.refold.snapshot, _is_from_outside)
        for fact in (fact for layer in snapshot.notes.layers for fact in layer.facts()):
            if fact.believed and fact.flag and fact.flag.basis:
                name, basis = _named(snapshot, fact.id), _named(snapshot, fact.flag.basis)
                self.advisories.add(Found.TAINTED, f"{name} rests on {basis}, which fell.")
            elif fact.believed and fact.flag:
                message = f"The scanner warned of {_named(snapshot, fact.id)}."
                self.advisories.add(Found.CONTENT_FLAGGED, message)
            if fact.unearned and fact.closed_by:
                name, closer = _named(snapshot, fact.id), fact.closed_by.source
                message = f"{name} had several signers, and {closer} alone replaced it."
                self.advisories.add(Found.UNEARNED_SUPERSESSION, message)


def _named(snapshot: Snapshot, fact_id: str) -> str:
    """A sentence has no name, so it is quoted. A note is not, since it may be held from agents."""
    fact, name = snapshot.notes.fact(fact_id), short(fact_id)
    if fact is None:
        return f"an unknown fact ({name})"
    if fact.withheld:
        return f"a note from outside (see `dent8 explain {name}`)"
    if not fact.memo:
        return f"{fact.subject} {fact.predicate} ({name})"
    if fact.erased:
        return f"an erased sentence ({name})"
    if not fact.trusted:
        return f"a note, which this report does not quote (see `dent8 explain {name}`)"
    is_warned_of = fact.warning or (fact.flag and not fact.flag.basis)
    text = None if is_warned_of else safe_text(snapshot, fact_id)
    if text is None:
        return f"a decision that is not safe to quote here (see `dent8 explain {name}`)"
    return f"{text} ({name})"


def _shows_damage(error: Refused) -> bool:
    """A store that declines to answer may be sound, so that stops the check and is no finding."""
    return isinstance(error, Damaged) or error.code is Code.CORRUPT_INDEX


def _is_from_outside(fact: Fact) -> bool:
    return fact.origin.had_read is NoteOrigin.OUTSIDE and not fact.kept


def differing(left: Iterable[tuple[Any, ...]], right: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    """Of two lists sorted by their first field, the keys whose rows are not alike in both."""
    left, right = iter(left), iter(right)
    # Most lists are alike to their ends, and comparing in step is much quicker than merging.
    for one, other in zip_longest(left, right):
        if one != other:
            left = chain([one] if one else [], left)
            right = chain([other] if other else [], right)
            break
    for key, group in groupby(heapq.merge(left, right, key=lambda row: row[0]), lambda row: row[0]):
        rows = list(group)
        if len(rows) != 2 or rows[0] != rows[1]:
            yield key
