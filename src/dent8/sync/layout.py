"""What the branch holds: one file for each trusted write, and nothing that a log stamped on it.

Folders hold 100 entries at most, so one more write adds a file and rewrites three small trees.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.entry import Entry, Envelope
from dent8.core.envelopes import decode, encode
from dent8.core.errors import Code, Refused
from dent8.home import MEMORY_BRANCH
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import SALT_BYTES, commitment

BRANCH = MEMORY_BRANCH
FILE_BYTES = 32 * 1024 * 1024

_NO_SALT = bytes(SALT_BYTES)
_UPGRADE = b'"events":[{"kind":"project.upgraded"}'
_PATH = re.compile(r"\d{3,}/\d\d/(\d{7,12})\.json")


def path_of(seq: int) -> str:
    return f"{seq // 10_000:03}/{seq // 100 % 100:02}/{seq:07}.json"


def seq_of(path: str) -> int | None:
    named = _PATH.fullmatch(path)
    return int(named[1]) if named and path_of(int(named[1])) == path else None


def held(snapshot: Snapshot, seq: int) -> Envelope:
    """A trusted write as this store holds it. A damaged store must not spread its damage."""
    return _held(snapshot, seq)[1]


def _held(snapshot: Snapshot, seq: int) -> tuple[ev.Write, Envelope]:
    (link,) = snapshot.reader.chain(seq, 1)
    message, bodies = Entry.parse(link.data).message, {}
    for index, committed in enumerate(map(ev.body_of, message.write.events)):
        if committed and not snapshot.trusted.is_erased(seq, index):
            salted = snapshot.reader.body(link.position, index)
            if salted is None or commitment(salted) != committed:
                damage = f"The stored text of trusted write {seq} is not the one that was written."
                raise Refused(Code.CORRUPT_EVENT, f"{damage} `dent8 verify` shows the damage.")
            bodies[index] = salted
    return message.write, Envelope(message.data, message.signature, bodies)


def file_of(snapshot: Snapshot, seq: int) -> bytes:
    """A write's file. One from before an upgrade that has lost a text is wrapped in that upgrade.

    A release that cannot read the erasure would take the bare file for a forgery. Wrapped, it is a
    member's write in a newer format, and that release says to upgrade.
    """
    write, envelope = _held(snapshot, seq)
    is_whole = len(envelope.bodies) == sum(bool(ev.body_of(event)) for event in write.events)
    if is_whole or write.v == snapshot.head.format:
        return encode(envelope)

    def format_at(place: int) -> int:
        return Entry.parse(snapshot.reader.chain(place, 1)[0].data).message.write.v

    upgrade = held(snapshot, bisect_right(range(snapshot.head.seq + 1), write.v, key=format_at))
    return encode(replace(upgrade, bodies={0: _NO_SALT + encode(envelope).rstrip()}))


def write_in(data: bytes) -> Envelope | None:
    """Undoes `file_of`."""
    outer = decode(data)
    if outer and _UPGRADE in outer.write and outer.bodies.get(0, b"").startswith(_NO_SALT):
        return decode(outer.bodies[0].removeprefix(_NO_SALT) + b"\n")
    return outer


def files(snapshot: Snapshot, seqs: Iterable[int]) -> dict[str, bytes]:
    made = {path_of(seq): file_of(snapshot, seq) for seq in seqs}
    if any(len(data) > FILE_BYTES for data in made.values()):
        message = f"A shared write is {FILE_BYTES:,} bytes at most, with its text. Split it."
        raise Refused(Code.INVALID_ARGUMENT, message)
    return made
