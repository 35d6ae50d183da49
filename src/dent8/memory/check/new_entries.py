"""`verify --new`: checks the entries after the last one that this machine verified.

That place is kept beside the pin, with the entry's hash, which covers the whole log up to there.
What the notes had folded to at that place is not kept. So a new entry is checked for all that needs
no such fold: its hash, its form, its texts, its signature and its grant. The trusted chain is
checked as for any read, with its verdicts and the texts of the decisions in force.

This check can only pass, or give a reason to check everything. So each finding is a full check's.
"""

import os
from contextlib import suppress
from enum import StrEnum

import msgspec

from dent8 import home
from dent8.core import events as ev
from dent8.core.admission import check_signed, signers_grant
from dent8.core.entry import Entry
from dent8.core.errors import Refusal, Refused
from dent8.core.notes.admission import admit_note
from dent8.core.wire import Count
from dent8.disk import write_whole
from dent8.log.base import Log
from dent8.log.snapshot import Snapshot
from dent8.log.walk import Progress, walk_verified
from dent8.memory.recover import holds
from dent8.store.protocol import PAGE, Reader
from dent8.trusted.pin import PinFile, Pins

NOT_RECHECKED = ("earlier-entries", "verdicts-of-notes", "indexes", "advisories")


class WhyFull(StrEnum):
    NEVER_VERIFIED = "never-verified"  # or the last check found damage
    LOG_CHANGED = "log-changed"
    RULES_CHANGED = "rules-changed"
    SIGN_OF_DAMAGE = "sign-of-damage"


class Place(msgspec.Struct, frozen=True):
    """The end of a log that was found sound."""

    position: Count
    entry: str  # its hash

    @classmethod
    def at_end_of(cls, reader: Reader) -> "Place | None":
        last = reader.last()
        return cls(last.position, last.hash.hex()) if last else None

    def is_in(self, reader: Reader) -> bool:
        found = reader.entries(self.position, 1)
        return [Place(stored.position, stored.hash.hex()) for stored in found] == [self]


class Passed(msgspec.Struct, frozen=True):
    start: int  # the first position that was checked
    end: Place
    trusted_writes: int


class LastVerified:
    """A project that lasts only as long as its process keeps none, and is always checked whole."""

    def __init__(self, pins: Pins) -> None:
        self._path = None
        if isinstance(pins, PinFile):
            self._path = os.path.join(home.project_folder(pins.project), "verified")

    def read(self) -> Place | None:
        if self._path is not None:
            with suppress(OSError, ValueError), open(self._path, "rb") as file:
                return msgspec.json.decode(file.read(), type=Place)
        return None

    def keep(self, place: Place | None) -> str | None:
        """With None it forgets. Returns why it could not, as in a sandbox."""
        if self._path is None or place == self.read():
            return None
        try:
            if place is None:
                os.remove(self._path)
            else:
                write_whole(self._path, msgspec.json.encode(place))
        except OSError as error:
            return f"{self._path} cannot be written ({error.strerror})"
        return None


def check_new(log: Log, place: Place | None, progress: Progress | None) -> Passed | WhyFull:
    if place is None:
        return WhyFull.NEVER_VERIFIED
    try:
        with log.unchecked() as reader:
            if not place.is_in(reader):
                return WhyFull.LOG_CHANGED
        pin = log.chain.pins.read()
        with log.stored_snapshot() as snapshot:
            # The walk begins from the hash that this very view of the store has there.
            if not place.is_in(snapshot.reader) or not holds(snapshot.reader, pin):
                return WhyFull.SIGN_OF_DAMAGE
            return _check_after(snapshot, place, progress)
    except Refused:
        # If that was no damage, such as a store out of reach, the full check is refused in turn.
        return WhyFull.SIGN_OF_DAMAGE


def _check_after(snapshot: Snapshot, place: Place, progress: Progress | None) -> Passed | WhyFull:
    start, end = place.position + 1, place
    all_admitted = True
    for stored, entry, _ in walk_verified(snapshot, progress, bodies=True, start=start):
        # Entries are held against today's grants and format, which must be the ones that they met.
        if any(isinstance(event, ev.Governance) for event in entry.message.write.events):
            return WhyFull.RULES_CHANGED
        if not entry.trusted and not _is_admitted(snapshot, entry):
            all_admitted = False
        end = Place(stored.position, stored.hash.hex())
    if not all_admitted or _has_stray_bodies(snapshot) or _has_damaged_decision(snapshot):
        return WhyFull.SIGN_OF_DAMAGE
    return Passed(start, end, snapshot.head.seq + 1)


def _is_admitted(snapshot: Snapshot, entry: Entry) -> bool:
    """For an entry outside the trusted chain."""
    state, message, write = snapshot.trusted, entry.message, entry.message.write
    if write.in_trusted_chain:
        # It was refused and kept as a proposal. The head that it named may have moved on since.
        is_granted = not isinstance(signers_grant(state, write, write.at), Refusal)
        return is_granted and check_signed(state, message) is None
    signed = message.signature is not None
    if isinstance(admit_note(snapshot.notes, write, signed, entry.stamp), Refusal):
        return False
    return not signed or check_signed(state, message) is None


def _has_stray_bodies(snapshot: Snapshot) -> bool:
    """A text that was erased, however old its entry, or one whose entry is gone from the end."""
    reader, size = snapshot.reader, snapshot.size
    erased = (reader.body(position, index) for position, index, _ in snapshot.erased_bodies())
    return any(body is not None for body in erased) or bool(reader.bodies(size, size + PAGE))


def _has_damaged_decision(snapshot: Snapshot) -> bool:
    """However old, since agents would get no brief while this check went on passing."""
    in_force = (fact for fact in snapshot.trusted.believed() if fact.body)
    return any(snapshot.verified_body(fact) is None for fact in in_force)
