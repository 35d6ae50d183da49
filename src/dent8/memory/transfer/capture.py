"""Takes writes as JSON Lines, each judged on its own like a write from any other door.

Lines are stored in batches, each under one hold of the write lock. Between two holds, while other
writers have their turn, the next lines are read and planned. Consecutive notes that are new share a
write (`new_notes.py`), and every other line has its own.
"""

import io
import os
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple, cast

from msgspec import Raw, Struct, defstruct
from msgspec.structs import replace

from dent8.core import plan
from dent8.core.authority import Authority
from dent8.core.body import Value
from dent8.core.content import line_holds_secret
from dent8.core.errors import BAD_USAGE, Code, Refusal, Refused, invalid
from dent8.core.fact import MEMO_PREDICATES, short
from dent8.core.origins import NoteOrigin
from dent8.core.quoting import quoted
from dent8.log.append import WriteTransaction
from dent8.memory import arguments, revise
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import OFFERS, Details
from dent8.memory.erasure.written_files import note_written
from dent8.memory.results import Result, Written
from dent8.memory.transfer import failed_lines, new_notes
from dent8.memory.transfer.jsonl import Input, read_records
from dent8.memory.transfer.new_notes import NewNote
from dent8.memory.transfer.queue import Queue, open_queue
from dent8.memory.write import Statement, write_statement

Status = Literal["accepted", "contested", "rejected", "invalid"]
Fate = Literal["stored", "kept", "set_aside", "dropped"]  # of a line of a queue

# SQLite's waiters look for the lock every 25 ms at first, so one of their looks falls in a pause.
_HOLD_SECONDS = 0.1
_PAUSE_SECONDS = 0.025
_READ_AHEAD = 1000
# These are no verdict on a line, so they stop the run and leave the line where it is.
_FAULTS = {
    Code.CANNOT_VERIFY,
    Code.CHAIN_BROKEN,
    Code.COMMIT_FAILED,
    Code.CORRUPT_EVENT,
    Code.CORRUPT_INDEX,
    Code.INVALID_CONFIG,
    Code.KEY_UNUSABLE,
    Code.OPERATION_FAILED,
    Code.SIGNING_CANCELLED,
    Code.STORE_LOCKED,
    Code.STORE_UNAVAILABLE,
    Code.STORE_UNREACHABLE,
    Code.TOKEN_REJECTED,
    Code.RATE_LIMITED,
    Code.SERVER_BUSY,
    Code.UPGRADE_REQUIRED,
    Code.WRITE_CONFLICT,
    Code.WRONG_PASSPHRASE,
}
_STATING: tuple[plan.Verb, ...] = ("assert", "supersede", "contradict")
_REVISING = {
    "reinforce": revise.reinforce,
    "retract": revise.retract,
    "expire": revise.expire,
}
_DETAILS = [name for name, offer in OFFERS.items() if offer.to_capture]
_OF_A_VALUE = ("value", *_DETAILS, "basis")
_NULL = Raw(b"null")


def _field(name: str) -> tuple[str, Any, None]:
    one: Any = OFFERS[name].json_type
    if OFFERS[name].repeats:
        return name, one | list[one] | None, None
    return name, one | None, None


_DetailFields: Any = defstruct("_DetailFields", map(_field, _DETAILS), frozen=True, kw_only=True)


class Line(_DetailFields, Struct, frozen=True, forbid_unknown_fields=True):  # type: ignore[misc]
    """Its authority and source are only claims, which `_Run` holds to the capture's own."""

    subject: str
    predicate: str
    op: str | None = None
    value: Raw = _NULL  # not parsed, so that its numbers stay as written
    decision: str | None = None
    authority: str | None = None
    source: str | None = None
    basis: tuple[str, ...] | None = None


class CapturedLine(Result, frozen=True, kw_only=True):
    line: int
    status: Status
    message: str
    code: str | None = None
    fact_id: str | None = None  # of the fact, or of the quarantined record
    proposal: str | None = None
    kept: bool = False  # it is still in the queue
    set_aside: bool = False  # it has moved to `failed_file`
    dropped: bool = False  # it holds a secret, and is now in no file
    remarks: tuple[str, ...] = ()  # such as that a glob matches no file


class Captured(Result, frozen=True, kw_only=True):
    status: Literal["ok", "rejected", "invalid"]
    code: str | None  # of the first line with that status
    total: int
    accepted: int
    contested: int
    rejected: int
    invalid: int
    consumed: bool
    kept_failed: int
    set_aside: int
    failed_file: str | None = None
    results: tuple[CapturedLine, ...]


Record = tuple[int, Line | Refusal]


def capture(
    caller: Caller,
    file: Input = "-",
    *,
    consume: bool = False,
    keep_failed: bool = False,
    authority: str | None = None,
    source: str | None = None,
    every_result: bool = True,
) -> Captured:
    """Writes each line of a file. With `consume`, a line leaves the file once it is durable.

    Without `every_result`, a line that is stored with nothing to remark on is only counted.
    """
    path = os.fspath(file) if isinstance(file, str | os.PathLike) and file != "-" else None
    if (consume and path is None) or (keep_failed and not consume):
        raise invalid("--consume needs a FILE, and --keep-failed needs --consume.")
    if caller.signer is None:
        # Nothing says who wrote a queue's lines, or what they had read.
        caller = caller.through(replace(caller.door, origin=NoteOrigin.OUTSIDE))
    with caller.log.snapshot() as snapshot:
        name = arguments.source(source) or caller.source
        writer = WriteBuilder(
            snapshot, caller.signer, caller.door, name, arguments.level(authority)
        )
    run = _Run(caller, writer.authority, name)
    tally = _Tally(every_result)
    if path and not os.path.lexists(path):
        return tally.summed(consume)
    if path:
        note_written(caller, path)
    if not (path and consume):
        for batch in run.batches(read_records(file, Line)):
            tally.add(batch)
        return tally.summed(consumed=False)
    with open_queue(path) as queue:
        return _consume(run, tally, queue, path, keep_failed)


def _consume(run: "_Run", tally: "_Tally", queue: Queue, path: str, keep_failed: bool) -> Captured:
    """A line leaves the queue once it is stored or set aside. Only one with a secret is dropped."""

    def records() -> Iterator[Record]:
        return read_records(io.BytesIO(queue.data), Line)

    def fate(judged: CapturedLine) -> Fate:
        if judged.fact_id:
            return "stored"
        if keep_failed or not is_queue or queue.is_unfinished(judged.line):
            return "kept"
        if judged.proposal:
            return "stored"
        line = queue.line(judged.line).decode(errors="replace")
        record = queue.record_around(judged.line).decode(errors="replace")
        if line_holds_secret(line, record):
            return "dropped"
        # A scanner that is down or missing rejects every line, and the next run tries them again.
        if retrying or judged.code == Code.CONTENT_REJECTED:
            return "kept"
        return "set_aside"

    retrying = path.endswith(failed_lines.SUFFIX)
    # A file with no proposal in it may have been named by mistake.
    is_queue = retrying or any(isinstance(line, Line) for _, line in records())
    failed_file = path + failed_lines.SUFFIX
    for batch in run.batches(records()):
        fates = {judged.line: fate(judged) for judged in batch}
        failed = [number for number in fates if fates[number] == "set_aside"]
        if failed and not failed_lines.set_aside(failed_file, list(map(queue.line, failed))):
            fates.update(dict.fromkeys(failed, "kept"))
        queue.take(number for number in fates if fates[number] != "kept")
        tally.add(_with_fate(judged, fates[judged.line]) for judged in batch)
    consumed = is_queue or not tally.counts
    if consumed:
        queue.shrink()
    done = tally.summed(consumed)
    if done.set_aside:
        return replace(done, failed_file=failed_file)
    return done


def _with_fate(judged: CapturedLine, fate: Fate) -> CapturedLine:
    return replace(
        judged, kept=fate == "kept", set_aside=fate == "set_aside", dropped=fate == "dropped"
    )


class _Waiting(NamedTuple):
    number: int
    line: Line | Refusal
    note: NewNote | None  # if it may share a write


class _Run:
    def __init__(self, caller: Caller, level: Authority, source: str | None) -> None:
        self._caller = caller
        self._level = level
        self._source = source

    def batches(self, records: Iterator[Record]) -> Iterator[list[CapturedLine]]:
        """Each batch is durable when it is yielded. No input is awaited under the write lock."""
        waiting: deque[_Waiting] = deque()
        others_turn_ends = 0.0
        while True:
            waiting += self._planned(list(islice(records, _READ_AHEAD - len(waiting))))
            if not waiting:
                return
            time.sleep(max(0.0, others_turn_ends - time.monotonic()))
            with self._caller.log.batch(self._caller.signer) as held:
                batch = self._judge_for_a_while(waiting, held)
            others_turn_ends = time.monotonic() + _PAUSE_SECONDS
            yield batch

    def _planned(self, records: list[Record]) -> list[_Waiting]:
        notes: list[NewNote | None] = [None] * len(records)
        if len(records) > 1 and new_notes.can_share(self._caller):
            statements = (self._statement_if_sound(line) for _, line in records)
            notes = new_notes.plan_ahead(self._caller, statements)
        return [_Waiting(*record, note) for record, note in zip(records, notes, strict=True)]

    def _judge_for_a_while(self, waiting: deque[_Waiting], held: object) -> list[CapturedLine]:
        """Takes lines from the front of `waiting`, one at least."""
        until = time.monotonic() + _HOLD_SECONDS
        transaction = held if isinstance(held, WriteTransaction) else None
        if transaction:
            new_notes.look_ahead(transaction, (one.note for one in waiting))
        batch: list[CapturedLine] = []
        while waiting and not (batch and time.monotonic() > until):
            notes = []
            if transaction:
                ahead = (one.note for one in waiting)
                notes = new_notes.sharing_a_write(transaction.snapshot, ahead)
            if notes:
                lines = [waiting.popleft() for _ in notes]
                batch += self._judge_together(lines, notes)
            else:
                batch.append(self._judge(waiting.popleft()))
        return batch

    def _judge_together(self, lines: list[_Waiting], notes: list[NewNote]) -> list[CapturedLine]:
        """If they are refused, each half is tried, until the lines at fault stand alone."""
        if len(lines) == 1:
            return [self._judge(lines[0])]
        try:
            ids = new_notes.write_together(self._caller, notes)
        except Refused as error:
            if error.code in _FAULTS:
                raise
            half = len(lines) // 2
            first = self._judge_together(lines[:half], notes[:half])
            return first + self._judge_together(lines[half:], notes[half:])
        return [
            _stored(line.number, replace(note.written, fact_id=fact_id))
            for line, note, fact_id in zip(lines, notes, ids, strict=True)
        ]

    def _judge(self, waiting: _Waiting) -> CapturedLine:
        number, line, _ = waiting
        if isinstance(line, Refusal):
            return CapturedLine(line=number, status="invalid", message=line.message, code=line.code)
        try:
            return _stored(number, self._write(line))
        except Refused as error:
            if error.code in _FAULTS:
                raise
            return CapturedLine(
                line=number,
                status="invalid" if error.code in BAD_USAGE else "rejected",
                message=f"Line {number}: {error.message}",
                code=error.code,
                proposal=error.proposal,
            )

    def _write(self, line: Line) -> Written:
        op, slot = _operation(line), (line.subject, line.predicate)
        if op in _STATING:
            return write_statement(self._caller, self._statement(op, line))
        level, source = self._claims(line)
        if op in _REVISING:
            return _REVISING[op](self._caller, *slot, authority=level, source=source)
        decision = line.decision or ""
        return revise.used_in_decision(self._caller, *slot, decision=decision, source=source)

    def _statement_if_sound(self, line: Line | Refusal) -> Statement | None:
        if isinstance(line, Refusal):
            return None
        try:
            op = _operation(line)
            return self._statement(op, line) if op in _STATING else None
        except Refused:
            return None

    def _statement(self, verb: plan.Verb, line: Line) -> Statement:
        level, source = self._claims(line)
        given = {name: part for name in _DETAILS if (part := getattr(line, name)) is not None}
        details = cast(Details, {**given, "authority": level, "source": source})
        value = Value.of(line.value)
        return Statement(verb, line.subject, line.predicate, value, details, line.basis or ())

    def _claims(self, line: Line) -> tuple[Authority, str | None]:
        level = arguments.level(line.authority or None) or self._level
        if self._caller.signer and level > self._level:
            message = f"It claims {level}, and this capture signs at {self._level} at most."
            raise Refused(Code.AUTHORITY_CEILING, f"{message} Give --authority to allow more.")
        return level, line.source or self._source


def _stored(number: int, done: Written) -> CapturedLine:
    is_sentence = done.predicate.startswith(MEMO_PREDICATES)
    name = "its sentence" if is_sentence else f"{done.subject} {done.predicate}"
    what = f"{name} ({done.authority}, {short(done.fact_id)})"
    held = done.status == "quarantined"
    return CapturedLine(
        line=number,
        status="rejected" if done.status == "quarantined" else done.status,
        message=f"Line {number}: {'quarantined' if held else done.action} {what}.",
        code=done.code,
        fact_id=done.fact_id,
        remarks=done.remarks,
    )


def _operation(line: Line) -> str:
    op = "assert" if line.op is None else line.op.strip().lower()
    if op not in (known := (*_STATING, *_REVISING, "used_in_decision")):
        raise invalid(f"{quoted(op)} is no op. Give one of {', '.join(known)}.")
    takes = _OF_A_VALUE if op in _STATING else () if op in _REVISING else ("decision",)
    if takes and not _gives(line, takes[0]):
        raise invalid(f"`{op}` needs a `{takes[0]}`.")
    for field in ("decision",) if op in _STATING else (*_OF_A_VALUE, "decision"):
        if field not in takes and _gives(line, field):
            raise invalid(f"`{op}` takes no `{field}`. Leave it out.")
    return op


def _gives(line: Line, field: str) -> bool:
    return getattr(line, field) not in (None, _NULL)


class _Tally:
    def __init__(self, every_result: bool) -> None:
        self.counts = Counter[Status]()
        self._results: list[CapturedLine] = []
        self._every_result = every_result

    def add(self, batch: Iterable[CapturedLine]) -> None:
        for judged in batch:
            self.counts[judged.status] += 1
            if self._every_result or judged.code or judged.remarks:
                self._results.append(judged)

    def summed(self, consumed: bool) -> Captured:
        counts, results = self.counts, self._results
        worst: Literal["ok", "rejected", "invalid"] = "ok"
        if counts["invalid"]:
            worst = "invalid"
        elif counts["rejected"]:
            worst = "rejected"
        return Captured(
            status=worst,
            code=next((judged.code for judged in results if judged.status == worst), None),
            total=counts.total(),
            accepted=counts["accepted"],
            contested=counts["contested"],
            rejected=counts["rejected"],
            invalid=counts["invalid"],
            consumed=consumed,
            kept_failed=sum(judged.kept for judged in results),
            set_aside=sum(judged.set_aside for judged in results),
            results=tuple(results),
        )
