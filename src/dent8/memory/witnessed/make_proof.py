"""Gathers a receipt: the fact's write and body, the writes that its grant rests on, and proofs."""

from collections.abc import Iterable

from msgspec import Raw

from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.log import tree
from dent8.log.base import Log
from dent8.log.snapshot import Snapshot
from dent8.log.walk import trusted_writes
from dent8.memory.witnessed.check_proof import RECEIPT_VERSION, Extra, Link
from dent8.memory.witnessed.send import Indexed, Witnesses
from dent8.proof.canonical import SALT_BYTES, canonical
from dent8.proof.checkpoint import Checkpoint
from dent8.proof.merkle import inclusion_proof
from dent8.proof.note import SignedNote
from dent8.proof.tlog_proof import TlogProof
from dent8.witness.own_log import Heard


def make_proof(log: Log, fact_id: str) -> bytes:
    with log.stored_snapshot() as snapshot:
        fact = _provable(snapshot, fact_id)
        own_position, positions = snapshot.position(fact.origin), _governance(snapshot, fact)
    witnesses = Witnesses(log)
    if (status := witnesses.send().status) != "ok":
        message = f"A witness reports {status}, so nothing is proved. See `dent8 witness status`."
        raise Refused(Code.CANNOT_VERIFY, message)
    note = _most_cosigned(witnesses.own.heard().values(), max(*positions, own_position))
    note = note or witnesses.signed_head(Indexed(log))
    size = Checkpoint.parse(note.text).size
    with log.stored_snapshot() as snapshot:
        _provable(snapshot, fact.id)
        salted = snapshot.reader.body(own_position, fact.index) or b""
        own = _link(snapshot, own_position, size)
        extra = Extra(
            v=RECEIPT_VERSION,
            log_key=str(witnesses.own.key()),
            fact=Link(own.entry, own.previous),
            event=fact.index,
            salt=salted[:SALT_BYTES].hex(),
            body=Raw(salted[SALT_BYTES:]),
            governance=tuple(_link(snapshot, position, size) for position in positions),
        )
    hashes = tuple(map(bytes.fromhex, own.proof))
    return bytes(TlogProof(own_position, hashes, note, canonical(extra)))


def _provable(snapshot: Snapshot, fact_id: str) -> Fact:
    fact = snapshot.resolve(fact_id)
    if not fact.trusted or fact.set_aside or fact.erased:
        state = "not trusted"
        if fact.erased:
            state = "erased"
        elif fact.quarantined:
            state = "in quarantine"
        raise invalid(f"{short(fact.id)} is {state}. Only a trusted fact has a receipt.")
    snapshot.body(fact)
    return fact


def _governance(snapshot: Snapshot, fact: Fact) -> list[int]:
    """The positions of the present policy, and of all that it and the fact's grant rest on."""
    enrolling, turning_points, policy_set = [], [], None
    for entry in trusted_writes(snapshot):
        events = entry.message.write.events
        if _enrolled(entry):
            enrolling.append(entry)
        if any(isinstance(event, ev.ClockSet | ev.Upgraded) for event in events):
            turning_points.append(entry)
        if any(isinstance(e, ev.PolicySet) and e.policy == snapshot.trusted.policy for e in events):
            policy_set = entry
    own_position = snapshot.position(fact.origin)
    # For each source, the position before which its grants matter.
    needed, chosen = {fact.origin.source: own_position}, {0}

    def take(entry: Entry) -> None:
        chosen.add(position := entry.stamp.position)
        for source in {*entry.message.write.signers, *_enrolled(entry)}:
            needed[source] = max(needed.get(source, 0), position)

    take(Entry.parse(snapshot.reader.entries(own_position, 1)[0].data))
    chosen.discard(own_position)
    if policy_set:
        take(policy_set)
    # Without these, the dates of the other writes could run backwards, or their format change.
    newest = max(*chosen, own_position)
    for entry in turning_points:
        if entry.stamp.position < newest:
            take(entry)
    for entry in reversed(enrolling):
        if any(entry.stamp.position < needed.get(source, 0) for source in _enrolled(entry)):
            take(entry)
    return sorted(chosen)


def _enrolled(entry: Entry) -> set[str]:
    events = entry.message.write.events
    return {event.source for event in events if isinstance(event, ev.Granted | ev.Rotated)}


def _most_cosigned(heard: Iterable[Heard], position: int) -> SignedNote | None:
    notes: dict[str, SignedNote] = {}
    for news in heard:
        if news.size > position and (note := news.note):
            notes[note.text] = notes.get(note.text, note).adding(note.signatures)
    return max(
        notes.values(),
        key=lambda note: (len(note.signatures), Checkpoint.parse(note.text).size),
        default=None,
    )


def _link(snapshot: Snapshot, position: int, size: int) -> Link:
    reader = snapshot.reader
    previous = reader.entries(position - 1, 1)[0].hash.hex() if position else None
    proof = inclusion_proof(position, size, tree.nodes(reader, reader))
    return Link(Raw(reader.entries(position, 1)[0].data), previous, tuple(h.hex() for h in proof))
