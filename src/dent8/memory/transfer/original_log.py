"""Reads a log of the original dent8 (format 2): its chain, its signatures and what it believes."""

import hashlib
from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from dent8.core.arbitration import arbitrate
from dent8.core.authority import Authority
from dent8.core.body import Provenance, Value
from dent8.core.errors import Code, Refusal, Refused, invalid
from dent8.core.events import OWN_PREDICATES, Term
from dent8.core.fact import Fact, FactEvent, Freshness, Kind, Origin
from dent8.memory import arguments
from dent8.memory.details import Details
from dent8.memory.transfer.import_source import OfferedFact, Skipped, Slot, Source
from dent8.memory.transfer.jsonl import read_records
from dent8.proof.canonical import WRITE_TAG, canonical, frame

_KINDS = {kind.name.title().replace("_", ""): kind for kind in Kind}
_Name = Literal[
    "Reinforced",
    "Contradicted",
    "Superseded",
    "Expired",
    "Retracted",
    "Retrieved",
    "UsedInDecision",
    "ChallengeRejected",
]
_One = Meta(min_length=1, max_length=1)


class _Subject(Struct):
    kind: str
    key: str


class _Level(Struct):
    level: Authority
    issuer: str | None = None
    scope: str | None = None


class _Attestation(Struct):
    algorithm: Literal["ed25519"]
    public_key: str
    signature: str


class _Provenance(Struct):
    source: str
    actor: str
    recorded_at: int
    tool: str | None = None
    run_id: str | None = None
    input_digest: str | None = None
    attestation: _Attestation | None = None


class _Evidence(Struct):
    id: str
    kind: str
    locator: str
    digest: str | None = None
    summary: str | None = None


class _Event(Struct):
    event_id: str
    fact_id: str
    kind: Literal["Asserted"] | Annotated[dict[_Name, dict[str, str | None]], _One]
    subject: _Subject
    predicate: str
    confidence: Annotated[int, Meta(ge=0, le=1000)]
    authority: _Level
    ttl: Literal["Never"] | Annotated[dict[Literal["ExpiresAt", "DurationMillis"], int], _One]
    provenance: _Provenance
    evidence: list[_Evidence]
    value: Literal["Redacted"] | Annotated[dict[Literal["Text", "Json"], str], _One] | None = None
    observed_at: int | None = None
    valid_from: int | None = None
    valid_to: int | None = None


class Folded(NamedTuple):
    """The log as the original judges it, by fact id."""

    chain_head: str | None
    facts: dict[str, Fact]
    assertions: dict[str, _Event]
    refused: list[tuple[FactEvent, Refusal]]


def read_log(file: BinaryIO, now: int) -> Source:
    folded = fold_log(file)
    skipped = [
        _skip(event.origin, f"The original refuses this event ({refusal.code}).", refusal.code)
        for event, refusal in folded.refused
    ]
    doubts = dict.fromkeys(tainted(folded.facts), "It rests on a fact that is no longer believed.")
    for event, refusal in folded.refused:
        if refusal.code is Code.UNBACKED_SUPERSESSION:
            doubts[event.fact] = "The log says it was replaced, and lacks what replaced it."
    items: dict[Slot, OfferedFact] = {}
    slots: dict[Slot, None] = {}
    # The sort is stable, so among equals the incumbent holds the slot.
    for fact in sorted(folded.facts.values(), key=lambda fact: -fact.authority.rank):
        try:
            slot = arguments.slot(fact.subject, fact.predicate)
        except Refused as error:
            skipped += [_skip(fact.origin, error.message, error.code)] * fact.believed
            continue
        slots[slot] = None
        if not fact.believed or slot[1].startswith(OWN_PREDICATES):
            continue
        asserted = folded.assertions[fact.id]
        if slot in items:
            skipped.append(
                _skip(fact.origin, f"The fact of line {items[slot].first} outweighs it.")
            )
        elif fact.id in doubts or fact.freshness(now) is Freshness.STALE:
            skipped.append(_skip(fact.origin, doubts.get(fact.id, "Its time is over.")))
        elif isinstance(asserted.value, dict):
            items[slot] = _item(fact, asserted, asserted.value, slot)
        else:
            skipped.append(_skip(fact.origin, "Its value is redacted."))
    in_order = sorted(items.values(), key=lambda item: item.first)
    return Source("dent8_log", in_order, skipped, tuple(slots), chain_head=folded.chain_head)


def fold_log(file: BinaryIO) -> Folded:
    head, seen = None, set()
    facts: dict[str, Fact] = {}
    assertions: dict[str, _Event] = {}
    refused = []
    for number, event in read_records(file, _Event):
        if isinstance(event, Refusal):
            raise _damaged(event.message)
        if event.event_id in seen:
            raise _damaged(f"Line {number} repeats the id of an earlier event.")
        if event.kind == "Asserted" and not (event.value and event.evidence):
            raise _damaged(f"Line {number} asserts with no value or no evidence.")
        seen.add(event.event_id)
        head = _chained(_checked_bytes(event, number), head)
        judged = _fact_event(event, number, assertions.get(event.fact_id))
        if isinstance(result := arbitrate(judged, facts.get), Refusal):
            if result.code in (Code.MISSING_INITIAL_ASSERTION, Code.FACT_SHAPE_MISMATCH):
                raise _damaged(f"Line {number} fits no fact that was asserted before it.")
            refused.append((judged, result))
        else:
            facts[result.id] = result
            assertions.setdefault(result.id, event)
    return Folded(head.hex() if head else None, facts, assertions, refused)


def tainted(facts: dict[str, Fact]) -> Iterator[str]:
    """The believed facts that rest, at any depth, on one that is not."""
    children: dict[str, list[str]] = {}
    for fact in facts.values():
        for parent in fact.basis:
            children.setdefault(parent, []).append(fact.id)
    fallen = [name for name, fact in facts.items() if not fact.believed]
    seen = set(fallen)
    for parent in fallen:
        for child in children.get(parent, ()):
            if child not in seen:
                seen.add(child)
                fallen.append(child)
                yield child


def _checked_bytes(event: _Event, number: int) -> bytes:
    """The original's canonical form, once the event's signature, if any, is seen to cover it."""
    plain: dict[str, Any] = msgspec.to_builtins(event)
    if event.valid_to is None:
        del plain["valid_to"]
    if isinstance(event.kind, dict):
        ((name, members),) = event.kind.items()
        plain["kind"] = {name: {key: text for key, text in members.items() if text is not None}}
    attestation = plain["provenance"].pop("attestation")
    if event.provenance.attestation:
        if not _attests(event.provenance.attestation, canonical(plain)):
            raise _damaged(f"Line {number} is not what its writer signed.")
        plain["provenance"]["attestation"] = attestation
    return canonical(plain)


def _attests(attestation: _Attestation, data: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(attestation.public_key))
        key.verify(bytes.fromhex(attestation.signature), frame(WRITE_TAG, data))
    except (InvalidSignature, ValueError):
        return False
    return True


def _chained(data: bytes, previous: bytes | None) -> bytes:
    link = b"\0" if previous is None else b"\1" + previous
    return hashlib.sha256(b"\0\2" + len(data).to_bytes(8) + data + link).digest()


def _fact_event(event: _Event, number: int, assertion: _Event | None) -> FactEvent:
    """The line number stands as the position."""
    who, subject = event.provenance, f"{event.subject.kind}:{event.subject.key}"
    origin = Origin(who.source, event.authority.level, who.recorded_at, number)
    about = event.fact_id, subject, event.predicate, origin
    if isinstance(event.kind, dict):
        ((name, members),) = event.kind.items()
        same = event.value is None or (assertion is not None and event.value == assertion.value)
        return FactEvent(_KINDS[name], *about, by=members.get("by"), same_value=same)
    ttl = event.ttl if isinstance(event.ttl, dict) else {}
    times = event.observed_at, event.valid_from, event.valid_to
    term = Term(ttl.get("DurationMillis"), ttl.get("ExpiresAt"), *times)
    basis = tuple(item.locator for item in event.evidence if item.kind == "DerivedFrom")
    return FactEvent(Kind.ASSERTED, *about, asserted=Fact(*about, basis=basis, term=term))


def _item(
    fact: Fact, event: _Event, value: dict[Literal["Text", "Json"], str], slot: Slot
) -> OfferedFact:
    ((kind, text),) = value.items()
    details = Details(
        confidence=event.confidence,
        observed_at=event.observed_at,
        valid_from=event.valid_from,
        valid_to=fact.expires_at,  # so that its TTL does not start again
        provenance=Provenance(actor=event.provenance.source.strip() or None),
    )
    line, stored = fact.origin.order, Value("text" if kind == "Text" else "json", text)
    return OfferedFact(line, line, stored, slot=slot, ceiling=fact.authority, details=details)


def _skip(origin: Origin, reason: str, code: Code | None = None) -> Skipped:
    return Skipped(origin.order, origin.order, reason, code)


def _damaged(fault: str) -> Refused:
    return invalid(f"{fault} It may have withdrawn a fact, so nothing is imported. Mend the log.")
