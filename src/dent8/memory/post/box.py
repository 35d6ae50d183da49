"""Keeps letters in the log, and works out where each stands.

A letter's record is made from its bytes alone, so it has the same id on every machine. A record
that has been erased is still there, and keeps its letter from being taken in again.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from dent8.core import approvals, letters
from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.body import Body, Evidence, Value
from dent8.core.errors import Refused
from dent8.core.fact import Fact, Kind
from dent8.core.governance import grant_for_key
from dent8.core.letters import Letter
from dent8.core.state import slot_key
from dent8.log.append import Door
from dent8.log.base import Log
from dent8.log.commit import PlannedWrite
from dent8.log.screen import scan, screen_letter
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import commitment

_SOURCE = "source:post"
_DOOR = Door("post")
_EVIDENCE = Evidence(ev.EvidenceKind.EXTERNAL_DOCUMENT, "dent8:post")
_MOST_READ = 2000

Standing = Literal["open", "approved", "rejected", "withdrawn", "expired"]


class Kept(NamedTuple):
    id: str  # of its record
    position: int
    letter: Letter


class Box:
    """The genuine letters of the last two lifetimes, since a verdict outlasts its letter."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        kept = {one.letter.name: one for one in _read(snapshot)}
        self.kept = sorted(kept.values(), key=lambda one: one.position)
        self._verdicts: dict[str, list[Kept]] = {}
        for one in self.kept:
            about = kept.get(one.letter.slip.about or "") if one.letter.slip else None
            if about and self._has_a_say(one.letter, about.letter):
                self._verdicts.setdefault(about.letter.name, []).append(one)

    def open(self) -> list[Kept]:
        asking = (one for one in self.kept if not one.letter.is_verdict)
        return [one for one in asking if self.standing(one.letter) == "open"]

    def verdicts(self, letter: Letter) -> list[Kept]:
        return self._verdicts.get(letter.name, [])

    def standing(self, letter: Letter) -> Standing:
        if self.approver_in_chain(letter):
            return "approved"
        for _, _, verdict in self.verdicts(letter):
            if verdict.kind == "rejected":
                return "withdrawn" if verdict.source == letter.source else "rejected"
            if letter.kind != "request":  # which only the chain can approve
                return "approved"
        return "expired" if is_expired(letter, self._snapshot.now) else "open"

    def approver_in_chain(self, letter: Letter) -> str | None:
        state = self._snapshot.trusted
        if letter.message and letter.message.write.request:
            write = letter.message.write
            return state.read(approvals.request_row(write, letter.message.write.request), str)
        if letter.slip and letter.slip.key:
            grant = grant_for_key(state, letter.slip.key)
            return grant.issuer if grant else None
        if letter.message and _is_in_chain(self._snapshot, letter.message.id):
            return letter.source  # a copy of a write that needed nobody
        return None

    def _has_a_say(self, verdict: Letter, about: Letter) -> bool:
        state = self._snapshot.trusted
        if verdict.source == about.source and about.kind != "join":
            return verdict.kind == "rejected"
        grant = letters.judge_behind(state, verdict)
        return grant is not None and letters.may_judge(state, grant, about, verdict.at)


def is_expired(letter: Letter, now: int) -> bool:
    return now - letter.at > letters.LIFETIME


def has_letters(snapshot: Snapshot) -> bool:
    return any(snapshot.notes.history(slot_key(*ev.LETTER_SLOT)))


def has_record_of(snapshot: Snapshot, data: bytes) -> bool:
    return snapshot.notes.own(_id_of(_record(snapshot, data, _SOURCE))) is not None


def keep(log: Log, letter: Letter) -> str:
    """Returns the id of its record. The write path refuses a secret or hidden text in it."""
    screened = screen_letter(letter)
    if screened and log.scanner:
        scan(log.scanner, screened)

    def plan(snapshot: Snapshot) -> tuple[PlannedWrite | None, str]:
        planned = _record(snapshot, letter.data, log.source or _SOURCE)
        name = _id_of(planned)
        return (None if snapshot.notes.own(name) else planned), name

    return log.write(plan, None, _DOOR)[0]


def letter_in(snapshot: Snapshot, record: Fact) -> Letter | None:
    value = snapshot.value(record) if record.predicate == ev.LETTER else None
    with suppress(Refused):
        return letters.parse(f"{value.text}\n".encode()) if value else None
    return None


def _read(snapshot: Snapshot) -> Iterator[Kept]:
    earliest = snapshot.now - 2 * letters.LIFETIME
    history = snapshot.notes.history(slot_key(*ev.LETTER_SLOT), newest_first=True)
    for number, event in enumerate(history):
        if number >= _MOST_READ or event.origin.time < earliest:
            return
        record = snapshot.notes.own(event.fact) if event.kind is Kind.PROPOSED else None
        letter = letter_in(snapshot, record) if record else None
        if record and letter and _still_counts(snapshot, letter):
            yield Kept(record.id, record.origin.order, letter)


def _still_counts(snapshot: Snapshot, letter: Letter) -> bool:
    if letter.is_verdict and not (letter.slip and letter.slip.consent):
        return letters.judge_behind(snapshot.trusted, letter) is not None
    return letters.is_genuine(snapshot.trusted, letter, snapshot.now)


def _record(snapshot: Snapshot, data: bytes, source: str) -> PlannedWrite:
    # The letter's signature makes this salt as hard to guess as a random one.
    salt = hashlib.sha256(b"dent8.letter-salt.v1" + data).digest()
    salted = Body(Value("json", data.decode().removesuffix("\n")), (_EVIDENCE,)).salted(salt)
    event = ev.Asserted(*ev.LETTER_SLOT, commitment(salted), 0, (_EVIDENCE.kind,), ev.FOREVER)
    write = ev.Write(
        v=snapshot.head.format,
        nonce=letters.name_of(data)[:32],
        at=snapshot.now,
        source=source,
        authority=Authority.LOW,
        path=WritePath.AGENT_NOTE,
        events=(event,),
        project=snapshot.head.project,
        proposed=True,
    )
    return PlannedWrite(write, {0: salted})


def _id_of(record: PlannedWrite) -> str:
    write = record.write
    return ev.fact_id(write.events[0], write.nonce, write.source, write.authority)


def _is_in_chain(snapshot: Snapshot, write_id: str) -> bool:
    stored = snapshot.reader.find(bytes.fromhex(write_id))
    return stored is not None and stored.seq is not None
