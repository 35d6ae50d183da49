"""A log as JSON Lines: the form of a backup and of the file store (docs/reference/format.md).

A header comes first. Each entry is a line, followed by a line for each of its bodies. An `end` line
commits what stands before it. A backup has one; the file store adds one with each transaction.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Raw, Struct

from dent8.core import limits
from dent8.core.errors import Code, Refused
from dent8.core.wire import Count, Hash
from dent8.proof.canonical import SALT_BYTES
from dent8.store.protocol import Stored

Whole = tuple[Stored, Mapping[int, bytes]]  # an entry with its bodies
FILE_VERSION = 1  # of the lines. The entries in them may be of any format.
LONGEST_LINE = 2 * limits.WRITE_BYTES


class BadLine(ValueError):
    """The message names the line and what is wrong with it."""


class CommitLine(NamedTuple):
    """An `end` line."""

    offset: int  # of the byte after it
    line: int
    entries: int


START = CommitLine(0, 0, 0)


class _Line(Struct, tag_field="kind", omit_defaults=True, forbid_unknown_fields=True):
    pass


class _Header(_Line, tag="dent8.log", forbid_unknown_fields=False):
    v: int


class _Entry(_Line, tag="entry"):
    position: Count
    hash: Hash
    id: Hash
    entry: Raw
    seq: Count | None = None


class _Body(_Line, tag="body"):
    event: Count
    salt: Hash
    body: Raw


class _End(_Line, tag="end"):
    entries: Count


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(_Header | _Entry | _Body | _End).decode


def write_log(file: BinaryIO, entries: Iterable[Whole]) -> int:
    """Returns how many entries it wrote."""
    file.write(_encode(_Header(FILE_VERSION)) + b"\n")
    return write_commit(file, entries, 0)


def write_commit(file: BinaryIO, entries: Iterable[Whole], size: int) -> int:
    for stored, bodies in entries:
        hashes = stored.hash.hex(), stored.write_id.hex()
        file.write(_encode(_Entry(stored.position, *hashes, Raw(stored.data), stored.seq)) + b"\n")
        for event, salted in sorted(bodies.items()):
            salt, body = salted[:SALT_BYTES].hex(), Raw(salted[SALT_BYTES:])
            file.write(_encode(_Body(event, salt, body)) + b"\n")
        size += 1
    file.write(_encode(_End(size)) + b"\n")
    return size


def read_log(file: BinaryIO, after: CommitLine = START) -> Iterator[Whole | CommitLine | None]:
    """Entries and commits in order, then None if the file does not stop at a commit.

    The file must stand at `after.offset`. Only the form is checked, and nothing that it says.
    """
    offset, number, size = after
    begun = whole = after != START
    stored: Stored | None = None
    bodies: dict[int, bytes] = {}
    while data := file.readline(LONGEST_LINE):
        offset, number = offset + len(data), number + 1
        if data.isspace():
            continue
        line = _parse(data, number, begun)
        whole = isinstance(line, _End)
        if stored and isinstance(line, _Entry | _End):
            yield stored, bodies
            stored = None
        match line:
            case None:
                break
            case _Header() if not begun:
                begun = True
            case _Entry() if line.position == size:
                hashes = bytes.fromhex(line.hash), bytes.fromhex(line.id)
                stored, bodies = Stored(size, *hashes, line.seq, bytes(line.entry)), {}
                size += 1
            case _Body() if stored and line.event not in bodies:
                bodies[line.event] = bytes.fromhex(line.salt) + bytes(line.body)
            case _End() if line.entries == size:
                yield CommitLine(offset, number, size)
            case _:
                raise BadLine(f"line {number} is out of place: lines are missing or repeated")
    if not whole:
        yield None


def _parse(data: bytes, number: int, begun: bool) -> _Line | None:
    """None for a last line that breaks off."""
    line: _Line | None = None
    try:
        line = _decode(data if begun else data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as fault:
        if len(data) == LONGEST_LINE:
            raise BadLine(f"line {number} is over {LONGEST_LINE:,} bytes") from None
        if begun and data.endswith(b"\n"):
            raise BadLine(f"line {number} is malformed ({str(fault)[:120]!a})") from None
    if not begun and not isinstance(line, _Header):
        raise BadLine("it does not start with the header of a dent8 log, in UTF-8")
    if isinstance(line, _Header) and line.v != FILE_VERSION:
        message = f"This dent8 does not know version {line.v} of the log's file. Upgrade dent8."
        raise Refused(Code.UPGRADE_REQUIRED, message)
    return line
