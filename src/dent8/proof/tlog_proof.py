"""The proof file (c2sp.org/tlog-proof): a leaf's place under a cosigned checkpoint.

    c2sp.org/tlog-proof@v1
    extra <base64>         optional, and not signed
    index <number>         the leaf's place in the tree
    <base64>               the inclusion proof, one hash to a line
                           an empty line
    <checkpoint>           as a signed note

The file holds no key that is believed. Whoever verifies it brings the log's and the witnesses'.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from dent8.proof.checkpoint import (
    Checkpoint,
    check_quorum,
    hash_lines,
    parse_hash_lines,
    parse_number,
    verify_checkpoint,
)
from dent8.proof.merkle import check_inclusion
from dent8.proof.note import BadNote, SignedNote, VerifierKey
from dent8.proof.sshwire import Malformed, from_base64, to_base64

HEADER = "c2sp.org/tlog-proof@v1"
LARGEST = 64 * 1024 * 1024
MOST_LINES = 1000


@dataclass(frozen=True)
class TlogProof:
    index: int
    hashes: tuple[bytes, ...]
    note: SignedNote
    extra: bytes | None = None  # not authenticated: trust only what goes into the leaf hash

    @classmethod
    def parse(cls, data: bytes) -> "TlogProof":
        """Read a file, verifying nothing. Raises `BadNote`."""
        head, gap, note = _tidy_text(data).partition("\n\n")
        header, _, rest = head.partition("\n")
        if header != HEADER:
            raise BadNote(f"the proof's first line is not `{HEADER}`")
        if not gap:
            raise BadNote("the proof ends before its checkpoint")
        extra = None
        if rest.startswith("extra "):
            extra_line, _, rest = rest.partition("\n")
            extra = _parse_extra(extra_line)
        index_line, _, hashes = rest.partition("\n")
        if not index_line.startswith("index "):
            raise BadNote("the proof has no `index` line")
        index = parse_number(index_line.removeprefix("index "), "index")
        return cls(index, parse_hash_lines(hashes), SignedNote.parse(note.encode()), extra)

    def __bytes__(self) -> bytes:
        head = f"{HEADER}\n"
        if self.extra is not None:
            head += f"extra {to_base64(self.extra)}\n"
        head += f"index {self.index}\n{hash_lines(self.hashes)}\n"
        return head.encode() + bytes(self.note)

    def verify(
        self,
        leaf: bytes,
        origin: str,
        log_keys: Iterable[VerifierKey],
        witnesses: Iterable[VerifierKey],
        quorum: int,
    ) -> tuple[Checkpoint, dict[VerifierKey, int]]:
        """The checkpoint that holds this leaf hash, and who cosigned it when.

        Raises `BadNote` or `BadProof`.
        """
        # 1. The log signed the checkpoint.
        checkpoint = verify_checkpoint(self.note, origin, log_keys)
        # 2. Enough witnesses cosigned it.
        counted = check_quorum(self.note, witnesses, quorum)
        # 3. The tree that it names holds the leaf.
        check_inclusion(leaf, self.index, checkpoint.size, self.hashes, checkpoint.root)
        return checkpoint, counted


def _tidy_text(data: bytes) -> str:
    """Undoing what an editor did to line ends is safe: signatures are checked on the result."""
    if len(data) > LARGEST:
        raise BadNote(f"the proof is larger than {LARGEST} bytes")
    if max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES:
        raise BadNote(f"the proof has more than {MOST_LINES} lines")
    tidy = b"\n".join(line.rstrip() for line in data.splitlines())
    try:
        return tidy.decode("utf-8-sig").strip() + "\n"
    except UnicodeDecodeError:
        raise BadNote("the proof is not UTF-8") from None


def _parse_extra(line: str) -> bytes:
    try:
        return from_base64(line.removeprefix("extra "))
    except Malformed as fault:
        raise BadNote(f"the proof's `extra` line {fault}") from None
