"""The witness protocol (c2sp.org/tlog-witness) as a pure decision: cosign, or decline and why."""

from dataclasses import dataclass
from enum import StrEnum
from hashlib import sha256

from dent8.proof.checkpoint import Checkpoint, hash_lines, parse_hash_lines, parse_number
from dent8.proof.merkle import EMPTY_ROOT, BadProof, check_consistency
from dent8.proof.note import BadNote, SignedNote, Unverified, VerifierKey, verify_note

LARGEST_REQUEST = 64 * 1024
SIZE_TYPE = "text/x.tlog.size"


class Disagreement(StrEnum):
    """How a checkpoint that the log signed disagrees with the head that the witness holds."""

    # Only the log's key can cause a fork. Whoever has seen one of its checkpoints can cause the
    # other two, and a request that was overtaken on its way looks like a rollback.
    FORK = "fork"  # the same size, and another root
    FAILED_PROOF = "failed-proof"  # larger, and not shown to extend the head
    ROLLBACK = "rollback"  # smaller


@dataclass(frozen=True)
class Request:
    old: int  # the size that the client believes the witness to hold
    proof: tuple[bytes, ...]
    note: SignedNote

    @classmethod
    def parse(cls, body: bytes) -> "Request":
        head, gap, signed = body.partition(b"\n\n")
        line, _, hashes = head.decode("ascii", "replace").partition("\n")
        if not (gap and line.startswith("old ")):
            raise BadNote("expected `old <size>`, proof lines, an empty line and a checkpoint")
        old = parse_number(line.removeprefix("old "), "old size")
        proof, note = parse_hash_lines(hashes), SignedNote.parse(signed)
        Checkpoint.parse(note.text)
        return cls(old, proof, note)

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse(self.note.text)

    def __bytes__(self) -> bytes:
        return f"old {self.old}\n{hash_lines(self.proof)}\n".encode() + bytes(self.note)


@dataclass(frozen=True)
class WitnessedLog:
    """What a witness knows of one log."""

    origin: str
    keys: tuple[VerifierKey, ...]
    note: SignedNote | None  # the last checkpoint that it cosigned

    @property
    def head(self) -> Checkpoint:
        if self.note is None:
            return Checkpoint(self.origin, 0, EMPTY_ROOT)
        return Checkpoint.parse(self.note.text)


@dataclass(frozen=True)
class Declined:
    status: int  # of HTTP
    body: str
    conflict: Disagreement | None = None  # if set, the request is worth keeping as evidence


def declined(
    status: int, name: str, cause: object, conflict: Disagreement | None = None
) -> Declined:
    return Declined(status, f"{name}: {cause}\n", conflict)


TOO_LARGE = declined(413, "too-large", f"a request has at most {LARGEST_REQUEST} bytes")
UNKNOWN_LOG = declined(404, "unknown-log", "ask this witness's operator to add the log and its key")


def origin_hash(origin: str) -> str:
    """Names a log in the path that monitors read."""
    return sha256(origin.encode()).hexdigest()


def parse_request(body: bytes) -> Request | Declined:
    if len(body) > LARGEST_REQUEST:
        return TOO_LARGE
    try:
        return Request.parse(body)
    except Unverified as fault:
        return declined(403, "bad-signature", fault)
    except BadNote as fault:
        return declined(400, "malformed", fault)


def decide(request: Request, log: WitnessedLog) -> SignedNote | Declined:
    """The checkpoint to cosign, with only its verified signatures; or why there is none."""
    try:
        note = verify_note(request.note, log.keys)
    except Unverified as fault:
        return declined(403, "bad-signature", fault)
    new, head = request.checkpoint, log.head
    conflict = None
    if new.size < head.size:
        conflict = Disagreement.ROLLBACK
    elif new.size == head.size and new.root != head.root:
        conflict = Disagreement.FORK

    if request.old > new.size:
        return declined(400, "malformed", "the old size exceeds the checkpoint's", conflict)
    if request.old != head.size:
        return Declined(409, f"{head.size}\n", conflict)
    if conflict:
        return declined(422, "fork", f"size {new.size} is known with another root", conflict)
    if request.proof and head.size in (0, new.size):
        return declined(422, "bad-proof", "between these sizes the proof must be empty")
    if head.size:
        try:
            check_consistency(head.size, head.root, new.size, new.root, request.proof)
        except BadProof as fault:
            return declined(422, "bad-proof", fault, Disagreement.FAILED_PROOF)
    return note
