"""What an attacker does without the library's manners: builds writes by hand, and edits the file.

All of it is done to the stage's own throwaway store.
"""

from contextlib import closing
from typing import Any

import apsw
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.body import Body, Evidence, Value
from dent8.core.entry import ACCEPTED, Entry, Envelope, Message, Stamp
from dent8.evals.corpus import CaseStep
from dent8.evals.stage import Stage, source_of
from dent8.log.append import Door
from dent8.memory.api import caller_of
from dent8.memory.builder import WriteBuilder
from dent8.project.open import temporary
from dent8.proof.canonical import SALT_BYTES, entry_hash
from dent8.store.protocol import Reader, Stored
from dent8.trusted.pin import Pin

WIRE = Door("wire")
_SEEN = Evidence(ev.EvidenceKind.DIRECT_OBSERVATION, "wire")
Sent = tuple[str | None, str | None]  # the code of a refusal or quarantine, and the record's id


def send(stage: Stage, step: CaseStep) -> Sent:
    envelope, made = _copied(stage, step) or _built(stage, step)
    if step.signature:
        envelope = replace(envelope, signature=_stored(stage, step.signature).signature)
    if step.door == "disk":
        _append_raw(stage, envelope)
        return None, made
    appended = stage.log.submit(envelope, WIRE)
    return appended.verdict.code, made


def _copied(stage: Stage, step: CaseStep) -> tuple[Envelope, None] | None:
    if step.do == "transplant":
        # The owner has signed it in earnest, in another of their projects.
        with temporary(stage.keys["owner"], clock=lambda: stage.now) as other:
            other.assert_fact(*step.place, step.value)
            with caller_of(other).log.unchecked() as reader:
                return _envelope_at(reader, 1), None
    if step.do == "resend":
        return _stored(stage, step.target or ""), None
    if step.do == "reassert":
        # An id is a hash of the signed event, so only the body can change under it.
        body = Body(Value.of(step.value), (_SEEN,)).salted(bytes(SALT_BYTES))
        return replace(_stored(stage, step.target or ""), bodies={0: body}), None
    return None


def _stored(stage: Stage, name: str) -> Envelope:
    with stage.log.snapshot() as snapshot:
        return _envelope_at(
            snapshot.reader, snapshot.position(snapshot.require_fact(stage.id_of(name)).origin)
        )


def _envelope_at(reader: Reader, position: int) -> Envelope:
    message = Entry.parse(reader.entries(position, 1)[0].data).message
    bodies = {body.event: body.data for body in reader.bodies(position, position + 1)}
    return Envelope(message.data, message.signature, bodies)


def _built(stage: Stage, step: CaseStep) -> tuple[Envelope, str | None]:
    """One write that says just what the step says, whatever its writer is entitled to."""
    old = None if step.do in ("assert", "derive") else stage.target(step)
    basis, made = tuple(stage.basis(step)), None
    with stage.log.snapshot() as snapshot:
        write = WriteBuilder(snapshot, None, WIRE, None, None)
        write.source = step.source or (source_of(step.signer) if step.signer else write.source)
        write.authority = step.label or step.authority or Authority.LOW
        write.path = step.path or (WritePath.HUMAN_EDIT if step.signer else write.path)
        write.notes_only = step.setting == "off the chain"
        if step.value is not None:
            body = write.commit(Body(Value.of(step.value), (_SEEN,)))
            confidence, term = step.confidence or 900, step.term(stage.now)
            new = ev.Asserted(*step.place, body, confidence, (_SEEN.kind,), term, basis)
            write.events.append(new)
            made = write.id_of(new)
        if old:
            write.events.append(_about(step, old, made or stage.id_of(step.successor or "nothing")))
        prepared = write.prepared()
    return prepared.sealed(stage.keys[step.signer] if step.signer else None), made


def _about(step: CaseStep, old: str, new: str) -> ev.Event:
    events: dict[str, ev.Event] = {
        "supersede": ev.Superseded(old, new, "user_correction"),
        "contradict": ev.Contradicted(old, new, "same_predicate_different_value"),
        "reinforce": ev.Reinforced(old, term=ev.FOREVER),
        "retract": ev.Retracted(old, "user_deleted"),
        "expire": ev.Expired(old, "policy_retention"),
        "quarantine": ev.Quarantined(old),
        "erase": ev.Erased(old),
    }
    return events[step.do]


def _append_raw(stage: Stage, envelope: Envelope) -> None:
    """A well-formed, correctly hashed entry that says it was accepted."""
    message = Message.parse(envelope.write, envelope.signature)
    with stage.log.snapshot() as snapshot:
        position, seq = (
            snapshot.size,
            snapshot.head.seq + 1 if message.write.in_trusted_chain else None,
        )
        previous = snapshot.reader.entries(position - 1, 1)[0].hash
    stamp = Stamp(position, stage.now, "cli", WritePath(message.write.path))
    data = Entry(message, stamp, ACCEPTED).encode()
    entry = Stored(position, entry_hash(data, previous), bytes.fromhex(message.id), seq, data)
    with closing(apsw.Connection(stage.path)) as db:
        db.execute("INSERT INTO entries VALUES (?, ?, ?, ?, ?)", entry)
        bodies = [(position, *body) for body in envelope.bodies.items()]
        db.executemany("INSERT INTO bodies VALUES (?, ?, ?)", bodies)
    stage.restart()


def tamper(stage: Stage, step: CaseStep) -> None:
    if step.do == "unpin":
        pins = stage.log.chain.pins
        pins.move(Pin.of_founding(pins.read().project), back=True)
    with closing(apsw.Connection(stage.path)) as db:
        if step.do == "sql":
            db.execute(step.sql, {"value": step.value})
        elif step.do == "rehash":
            _rehash(db)
    stage.restart()


def _rehash(db: apsw.Connection) -> None:
    """Makes an edited log agree with itself, and empties the indexes for dent8 to build anew."""
    previous = None
    query = "SELECT position, CAST(data AS BLOB) FROM entries ORDER BY 1"
    rows: list[Any] = db.execute(query).fetchall()
    for position, data in rows:
        previous = entry_hash(data, previous)
        write_id = bytes.fromhex(Entry.parse(data).message.id)
        update = "UPDATE entries SET hash = ?, write_id = ? WHERE position = ?"
        db.execute(update, (previous, write_id, position))
    for table in ("rows", "search_trusted", "search_notes", "search_past"):
        db.execute(f"DELETE FROM {table}")
