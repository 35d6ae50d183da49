"""What the branch holds: one file for each trusted write, and nothing that a log stamped on it.

Folders hold 100 entries at most, so one more write adds a file and rewrites three small trees.
"""

import re
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Raw

from dent8.core import events as ev
from dent8.core.entry import Entry, Envelope
from dent8.core.errors import Code, Refused
from dent8.core.wire import Count, Hash, Wire
from dent8.home import MEMORY_BRANCH
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import SALT_BYTES, canonical, commitment

BRANCH = MEMORY_BRANCH
FILE_BYTES = 32 * 1024 * 1024

_PATH = re.compile(r"\d{3,}/\d\d/(\d{7,12})\.json")


class _Body(Wire, frozen=True):
    event: Count
    salt: Hash
    body: Raw


class _File(Wire, frozen=True):
    write: Raw
    signature: Annotated[str, Meta(max_length=4096)] | None
    bodies: tuple[_Body, ...] = ()


_DECODE = msgspec.json.Decoder(_File).decode


def path_of(seq: int) -> str:
    return f"{seq // 10_000:03}/{seq // 100 % 100:02}/{seq:07}.json"


def seq_of(path: str) -> int | None:
    named = _PATH.fullmatch(path)
    return int(named[1]) if named and path_of(int(named[1])) == path else None


def encode(envelope: Envelope) -> bytes:
    bodies = tuple(
        _Body(index, salted[:SALT_BYTES].hex(), Raw(salted[SALT_BYTES:]))
        for index, salted in sorted(envelope.bodies.items())
    )
    return canonical(_File(Raw(envelope.write), envelope.signature, bodies)) + b"\n"


def decode(data: bytes) -> Envelope | None:
    """Only the bytes that `encode` makes pass, so a file has no room for anything else."""
    try:
        file = _DECODE(data)
    except (ValueError, RecursionError):
        return None
    bodies = {item.event: bytes.fromhex(item.salt) + bytes(item.body) for item in file.bodies}
    envelope = Envelope(bytes(file.write), file.signature, bodies)
    return envelope if encode(envelope) == data else None


def held(snapshot: Snapshot, seq: int) -> Envelope:
    """A trusted write as this store holds it. A damaged store must not spread its damage."""
    (link,) = snapshot.reader.chain(seq, 1)
    message, bodies = Entry.parse(link.data).message, {}
    for index, committed in enumerate(map(ev.body_of, message.write.events)):
        if committed and not snapshot.trusted.is_erased(seq, index):
            salted = snapshot.reader.body(link.position, index)
            if salted is None or commitment(salted) != committed:
                damage = f"The stored text of trusted write {seq} is not the one that was written."
                raise Refused(Code.CORRUPT_EVENT, f"{damage} `dent8 verify` shows the damage.")
            bodies[index] = salted
    return Envelope(message.data, message.signature, bodies)


def files(snapshot: Snapshot, seqs: Iterable[int]) -> dict[str, bytes]:
    made = {path_of(seq): encode(held(snapshot, seq)) for seq in seqs}
    if any(len(data) > FILE_BYTES for data in made.values()):
        message = f"A shared write is {FILE_BYTES:,} bytes at most, with its text. Split it."
        raise Refused(Code.INVALID_ARGUMENT, message)
    return made
