"""Reads HEAD from a repository that keeps its refs in reftables, where the file is a placeholder.

The guard asks for the branch before every tool call, and has no time to start git. `tables.list`
names the tables, oldest first, and the newest that has HEAD decides. A table's refs are sorted, and
only git's own few, such as AUTO_MERGE, come before HEAD, so it is in the first block.
The format is at https://git-scm.com/docs/reftable.
"""

import os

_HEADER_BYTES = {b"REFT\x01": 24, b"REFT\x02": 28}
_SYMBOLIC = 3  # the other kinds of value are that many object ids
_ATTEMPTS = 3
_LARGEST_BLOCK = 64 * 1024  # git's usual one is 4 KiB


def head(listing: str) -> str:
    """What the file HEAD would hold: `ref: NAME`, or else nothing. `listing` is `tables.list`."""
    for _ in range(_ATTEMPTS):
        try:
            return _newest_head(listing)
        except FileNotFoundError:
            continue  # git has merged some tables since the list was read
        except (OSError, LookupError, ValueError):
            break
    return ""


def _newest_head(listing: str) -> str:
    for name in reversed(_bytes_of(listing, 1024 * 1024).split()):
        table = os.path.join(os.path.dirname(listing), os.fsdecode(name))
        found = _head_in(_bytes_of(table, _LARGEST_BLOCK))
        if found is not None:
            return found
    return ""


def _head_in(table: bytes) -> str | None:
    at = _HEADER_BYTES[table[:5]]
    id_bytes = 32 if table[24:at] == b"s256" else 20
    if table[at : at + 1] != b"r":
        return None  # it holds only reflogs
    end = int.from_bytes(table[at + 1 : at + 4])
    if end > len(table):
        raise ValueError("the table is cut short")
    end -= 2 + 3 * int.from_bytes(table[end - 2 : end])  # the block ends in an index
    at += 4
    name = b""
    while at < end and name < b"HEAD":
        shared, at = _number(table, at)
        length_and_kind, at = _number(table, at)
        length, kind = divmod(length_and_kind, 8)
        name = name[:shared] + table[at : at + length]
        _, at = _number(table, at + length)  # which update wrote it
        size = kind * id_bytes
        if kind == _SYMBOLIC:
            size, at = _number(table, at)
        if name == b"HEAD":
            return f"ref: {os.fsdecode(table[at : at + size])}" if kind == _SYMBOLIC else ""
        at += size
    return None


def _number(table: bytes, at: int) -> tuple[int, int]:
    """One of git's numbers of varying length, and where it ends."""
    value = table[at] & 0x7F
    while table[at] & 0x80:
        at += 1
        value = (value + 1) << 7 | table[at] & 0x7F
    return value, at + 1


def _bytes_of(path: str, most: int) -> bytes:
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(most) or b""
