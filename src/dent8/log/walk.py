"""The one way to read a stored log through, and the one way to read its trusted chain through.

A store is not believed. Each entry that it gives is checked, with no key and no rule of the fold:

1. It is in the next position, and its hash follows from its bytes and the hash before it.
2. It can be parsed. Every format is hashed alike, so an entry with the right hash and an unknown
   format is a later release's and no damage: the walk ends there with `upgrade-required`.
3. The labels that the store keeps beside it are its own, and a trusted write follows the last one.
4. If bodies are asked for, each is the one that its event committed to.

`inspect` reports what is wrong and goes on, for `verify`. `walk` stops at the first fault, for all
others. Signatures and verdicts are the fold's to check (`replay.py`). A caller that holds a
verified chain can do without that: each trusted write names the one before it, so a walk that
ends at the verified head has met only signed ones (`walk_verified`, `trusted_writes`).
"""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused
from dent8.core.fact import MEMO_PREDICATES
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import commitment, entry_hash
from dent8.store.protocol import (
    ChainReader,
    Reader,
    Stored,
    all_entries,
    entries_with_bodies,
    whole_chain,
)

Progress = Callable[[int, int], None]  # entries done, and entries in all


class Damage(StrEnum):
    """These are codes of `verify`'s findings too."""

    ENTRY_MISSING = "entry-missing"
    HASH_MISMATCH = "hash-mismatch"
    ENTRY_MALFORMED = "entry-malformed"
    SIGNATURE_INVALID = "signature-invalid"
    ENTRY_REFUSED = "entry-refused"
    BODY_TAMPERED = "body-tampered"
    BODY_MISSING = "body-missing"
    BODY_UNEXPECTED = "body-unexpected"


class Fault(NamedTuple):
    damage: Damage
    message: str
    position: int

    def refused(self) -> Refused:
        message = f"Entry {self.position} is damaged. {self.message} `dent8 verify` shows more."
        return Refused(Code.CORRUPT_EVENT, message)


class Inspected(NamedTuple):
    stored: Stored
    entry: Entry | None  # None if it is malformed
    bodies: dict[int, bytes]
    faults: list[Fault]


class Sound(NamedTuple):
    stored: Stored
    entry: Entry
    bodies: dict[int, bytes]


class _Link(NamedTuple):
    """A trusted write's place in the chain, and its id."""

    seq: int
    id: str | None


_BEFORE_THE_FOUNDING = _Link(-1, None)


def inspect(reader: Reader, start: int = 0, *, bodies: bool = False) -> Iterator[Inspected]:
    """Every entry from `start` on, with all that is wrong with it."""
    position, previous = start, _hash_before(reader, start)
    last_link = _BEFORE_THE_FOUNDING if start == 0 else None
    for stored, its_bodies in _read(reader, start, bodies):
        faults = list(_check_hash(stored, position, previous))
        altered = any(fault.damage is Damage.HASH_MISMATCH for fault in faults)
        parsed = _parse(stored, altered)
        if isinstance(parsed, Fault):
            entry = None
            faults.append(parsed)
        else:
            entry = parsed
            faults += _check_labels(stored, entry, last_link)
            if bodies:
                faults += _check_bodies(stored, entry, its_bodies)
        # After a fault it takes the store's word for where it is, so as to report the fault once.
        position, previous = stored.position + 1, stored.hash
        if faults:
            last_link = None
        elif stored.seq is not None:
            last_link = _Link(stored.seq, stored.write_id.hex())
        yield Inspected(stored, entry, its_bodies, faults)


def walk(reader: Reader, start: int = 0, *, bodies: bool = False) -> Iterator[Sound]:
    """Every entry from `start` on. The first fault raises `corrupt-event`."""
    for stored, entry, its_bodies, faults in inspect(reader, start, bodies=bodies):
        if faults or entry is None:
            raise faults[0].refused()
        yield Sound(stored, entry, its_bodies)


def walk_verified(
    snapshot: Snapshot, progress: Progress | None = None, *, bodies: bool = False, start: int = 0
) -> Iterator[Sound]:
    """A snapshot's entries from `start` on. Only at the end are its trusted writes vouched for.

    With `bodies`, a body must also be gone if and only if it was erased.
    """
    size, head = snapshot.size, None
    if snapshot.positions[snapshot.head.seq] < start:
        head = snapshot.head.id
    for sound in walk(snapshot.reader, start, bodies=bodies):
        if bodies:
            _require_erasures(snapshot, sound)
        if sound.entry.trusted:
            head = sound.entry.message.id
        yield sound
        done = sound.stored.position + 1
        if progress:
            progress(done - start, size - start)
        if done == size:
            break
    if head != snapshot.head.id:
        message = "The trusted writes up to it are not the ones that were verified."
        raise Fault(Damage.ENTRY_REFUSED, message, size - 1).refused()


def walk_chain(reader: ChainReader, start: int = 0) -> Iterator[tuple[Stored, Entry]]:
    """The trusted writes from `seq` `start` on, each after the one it names, or `chain-broken`."""
    last_link = _BEFORE_THE_FOUNDING if start == 0 else None
    for seq, stored in enumerate(whole_chain(reader, start), start):
        entry = _parse(stored)
        if isinstance(entry, Fault) or not entry.trusted:
            raise chain_altered()
        if stored.seq != seq or any(_check_labels(stored, entry, last_link)):
            raise chain_altered()
        last_link = _Link(seq, entry.message.id)
        yield stored, entry


def trusted_writes(snapshot: Snapshot) -> Iterator[Entry]:
    """The chain in order. Read it to its end: only the verified head vouches for the rest."""
    for _, entry in walk_chain(snapshot.reader):
        yield entry
        if entry.message.id == snapshot.head.id:
            return
    raise chain_altered()


def absent_bodies(entry: Entry, bodies: dict[int, bytes]) -> Iterator[int]:
    """The events that committed to a body which is not there. Each must have been erased."""
    for index, event in enumerate(entry.message.write.events):
        if ev.body_of(event) is not None and index not in bodies:
            yield index


def body_missing(position: int) -> Fault:
    return Fault(Damage.BODY_MISSING, "A body is gone, and was not erased.", position)


def body_back(position: int) -> Fault:
    return Fault(Damage.BODY_UNEXPECTED, "An erased body is back.", position)


def chain_altered() -> Refused:
    message = "A trusted write has been altered in the store. `dent8 verify` shows the damage."
    return Refused(Code.CHAIN_BROKEN, message)


def _read(reader: Reader, start: int, bodies: bool) -> Iterator[tuple[Stored, dict[int, bytes]]]:
    if bodies:
        return entries_with_bodies(reader, start)
    return ((stored, {}) for stored in all_entries(reader, start))


def _hash_before(reader: Reader, position: int) -> bytes | None:
    if position == 0:
        return None
    return next((stored.hash for stored in reader.entries(position - 1, 1)), None)


def _parse(stored: Stored, altered: bool = False) -> Entry | Fault:
    """Raises `upgrade-required` for an entry of a later format, unless damage made it so."""
    try:
        return Entry.parse(stored.data)
    except Refused as error:
        if error.code is Code.UPGRADE_REQUIRED and altered:
            return Fault(Damage.ENTRY_MALFORMED, "It cannot be read.", stored.position)
        if error.code is not Code.INVALID_EVENT:
            raise
        return Fault(Damage.ENTRY_MALFORMED, error.message, stored.position)


def _check_hash(stored: Stored, position: int, previous: bytes | None) -> Iterator[Fault]:
    if stored.position != position:
        yield Fault(Damage.ENTRY_MISSING, "It is gone from the log.", position)
    elif stored.hash != entry_hash(stored.data, previous):
        yield Fault(Damage.HASH_MISMATCH, "Its bytes have changed.", position)


def _check_labels(stored: Stored, entry: Entry, last_link: _Link | None) -> Iterator[Fault]:
    """`last_link` is the trusted write before this entry, if the walk knows it."""
    labels = (stored.position, stored.write_id.hex(), stored.seq is not None)
    in_place = labels == (entry.stamp.position, entry.message.id, entry.trusted)
    if in_place and entry.trusted and last_link is not None:
        in_place = (stored.seq, entry.message.write.prev) == (last_link.seq + 1, last_link.id)
    if not in_place:
        message = "It is stored under another position, id or place in the chain than its own."
        yield Fault(Damage.ENTRY_REFUSED, message, stored.position)


def _check_bodies(stored: Stored, entry: Entry, bodies: dict[int, bytes]) -> Iterator[Fault]:
    named = 0
    for index, event in enumerate(entry.message.write.events):
        committed = ev.body_of(event)
        if committed is None or index not in bodies:
            continue
        named += 1
        if commitment(bodies[index]) != committed:
            message = f"The stored text of {_name(event)} is not what was written."
            yield Fault(Damage.BODY_TAMPERED, message, stored.position)
    if named < len(bodies):
        yield Fault(Damage.BODY_UNEXPECTED, "It has a body that no event names.", stored.position)


def _name(event: ev.Event) -> str:
    if not isinstance(event, ev.Asserted):
        return "an event"
    if event.predicate.startswith(MEMO_PREDICATES):
        return "a remembered fact"
    return f"{event.subject} {event.predicate}"


def _require_erasures(snapshot: Snapshot, sound: Sound) -> None:
    stored, entry, bodies = sound
    for index in absent_bodies(entry, bodies):
        if not snapshot.is_erased(stored, index):
            raise body_missing(stored.position).refused()
    for index in bodies:
        if snapshot.is_erased(stored, index):
            raise body_back(stored.position).refused()
