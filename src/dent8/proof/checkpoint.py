"""Checkpoints (c2sp.org/tlog-checkpoint) and their cosignatures (c2sp.org/tlog-cosignature).

A log signs its size and root. A witness cosigns that text to say: at this time, this was the
largest tree that I had seen of this log, and it extends all the others.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dent8.proof.merkle import HASH_SIZE
from dent8.proof.note import (
    LONGEST_ML_DSA_NAME,
    BadNote,
    Role,
    Signature,
    SignedNote,
    Signer,
    Unverified,
    VerifierKey,
    bare_signature,
    sign_note,
    verify_note,
)
from dent8.proof.sshwire import Malformed, from_base64, to_base64

LARGEST_NUMBER = 2**63 - 1
LONGEST_PROOF = 63  # hashes: one for each level of the largest tree
_TIME_BYTES = 8  # a cosignature is the witness's time, and then its signature

_NUMBER = re.compile(r"0|[1-9][0-9]{0,18}")


@dataclass(frozen=True)
class Checkpoint:
    origin: str  # names the log; like a URL without its scheme
    size: int
    root: bytes

    @classmethod
    def parse(cls, text: str) -> "Checkpoint":
        """Read a note's text, verifying nothing. Extension lines are allowed and passed over."""
        *lines, unfinished = text.split("\n")
        if unfinished or len(lines) < 3 or "" in lines:
            raise BadNote("a checkpoint has lines for origin, size and root, and no empty line")
        origin, size, root = lines[:3]
        return cls(origin, parse_number(size, "size"), parse_hash(root, "root"))

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{to_base64(self.root)}\n"


def sign_checkpoint(checkpoint: Checkpoint, signer: Signer) -> SignedNote:
    """Sign under the origin's name. Sign only what is durably committed: it cannot be unsaid."""
    return sign_note(checkpoint.text, checkpoint.origin, signer)


def verify_checkpoint(note: SignedNote, origin: str, keys: Iterable[VerifierKey]) -> Checkpoint:
    """The checkpoint, if it is of this log and one of the log's keys signed it."""
    checkpoint = Checkpoint.parse(note.text)
    if checkpoint.origin != origin:
        raise BadNote(f"the checkpoint is of the log {checkpoint.origin[:200]!a}, not {origin!a}")
    verify_note(note, keys)
    return checkpoint


def cosign(note: SignedNote, name: str, signer: Signer, time: int) -> Signature:
    """A witness's line for this checkpoint. `time` is in Unix seconds."""
    key = VerifierKey.of(name, Role.WITNESS, signer.public_key)
    stated_time = time.to_bytes(_TIME_BYTES)
    signature = bare_signature(signer, _cosigned(note, time))
    return Signature(name, key.id, stated_time + signature)


def cosigners(note: SignedNote, witnesses: Iterable[VerifierKey]) -> dict[VerifierKey, int]:
    """Which of these keys cosigned, and when. A bad line by one of them rejects the note."""
    times = {}
    for key in witnesses:
        if key.role is not Role.WITNESS:
            continue
        for line in note.by(key):
            time = int.from_bytes(line.value[:_TIME_BYTES])
            if time > LARGEST_NUMBER:
                raise Unverified(f"the cosignature of {key.name!a} has a time out of range")
            if key.is_ml_dsa:
                message = _cosigned_subtree(note, key.name, time)
            else:
                message = _cosigned(note, time)
            key.check(message, line.value[_TIME_BYTES:])
            times[key] = time
    return times


def check_quorum(
    note: SignedNote, witnesses: Iterable[VerifierKey], quorum: int
) -> dict[VerifierKey, int]:
    """Require `quorum` distinct witnesses. Returns those that were counted, with their times.

    Ed25519 cosignatures do not cover the name, so one public key counts once, whatever its name.
    One name counts once too: a witness that is rotating its key cosigns with both.
    """
    counted: dict[VerifierKey, int] = {}
    for key, time in cosigners(note, witnesses).items():
        already_counted = any(key.point == one.point or key.name == one.name for one in counted)
        if not already_counted:
            counted[key] = time
    if len(counted) < quorum:
        raise Unverified(f"only {len(counted)} of the {quorum} witnesses needed have cosigned")
    return counted


def parse_number(text: str, what: str) -> int:
    if not _NUMBER.fullmatch(text) or int(text) > LARGEST_NUMBER:
        raise BadNote(f"the {what} is not a decimal number below 2^63 without leading zeros")
    return int(text)


def parse_hash(text: str, what: str) -> bytes:
    try:
        digest = from_base64(text)
    except Malformed as fault:
        raise BadNote(f"the {what} {fault}") from None
    if len(digest) != HASH_SIZE:
        raise BadNote(f"the {what} is not {HASH_SIZE} bytes long")
    return digest


def parse_hash_lines(text: str) -> tuple[bytes, ...]:
    """A Merkle proof, one hash to a line, with no final newline."""
    if text.count("\n") >= LONGEST_PROOF:
        raise BadNote(f"the proof has more than {LONGEST_PROOF} hashes")
    if not text:
        return ()
    lines = text.split("\n")
    return tuple(parse_hash(line, f"proof's hash {n}") for n, line in enumerate(lines, 1))


def hash_lines(proof: Iterable[bytes]) -> str:
    return "".join(f"{to_base64(digest)}\n" for digest in proof)


def _cosigned(note: SignedNote, time: int) -> bytes:
    """The bytes that a witness signs with Ed25519."""
    return f"cosignature/v1\ntime {time}\n{note.text}".encode()


def _cosigned_subtree(note: SignedNote, witness: str, time: int) -> bytes:
    """The bytes that a witness signs with ML-DSA-44: the subtree from leaf 0 to the log's size."""
    if time == 0:
        raise Unverified(
            f"the cosignature of {witness!a} does not say that this head is the newest"
        )
    checkpoint = Checkpoint.parse(note.text)
    name, origin = witness.encode(), checkpoint.origin.encode()
    if len(origin) > LONGEST_ML_DSA_NAME:
        raise Unverified(f"the origin is too long for {witness!a} to have cosigned it")
    fields = (
        b"subtree/v1\n\0",
        bytes([len(name)]) + name,
        time.to_bytes(_TIME_BYTES),
        bytes([len(origin)]) + origin,
        (0).to_bytes(8),
        checkpoint.size.to_bytes(8),
        checkpoint.root,
    )
    return b"".join(fields)
