"""A saved fold of the chain, so that a process need not check every signature again.

The cache lies beside the pin, and the pin holds its digest, so it is as safe as the pin is. It
names the entries that it was folded from by a digest too. It is used only if the store still holds
those very entries, byte for byte.
"""

import hashlib

import msgspec

from dent8.core.state import ROWS_VERSION
from dent8.store.protocol import Stored
from dent8.trusted.pin import Pins

_encode = msgspec.msgpack.Encoder().encode


class SavedFold(msgspec.Struct, array_like=True):
    version: int  # of the rows
    links: int  # how many trusted writes it covers
    digest: bytes  # of those, by `LinksDigest`
    rows: dict[str, bytes]


class LinksDigest:
    """Of the chain's entries so far, with the labels that the store keeps them under."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, links: list[Stored]) -> None:
        # Without the list's own header, so that it does not matter how many are added at a time.
        header = len(_encode([None] * len(links))) - len(links)
        self._hash.update(memoryview(_encode(links))[header:])

    def value(self) -> bytes:
        return self._hash.digest()


def load(pins: Pins) -> SavedFold | None:
    """None if there is none, or another release made it."""
    try:
        saved = msgspec.msgpack.decode(pins.read_cache() or b"", type=SavedFold)
    except ValueError:
        return None
    if saved.version != ROWS_VERSION:
        return None
    return saved


def save(pins: Pins, links: int, digest: LinksDigest, rows: dict[str, bytes]) -> None:
    saved = SavedFold(ROWS_VERSION, links, digest.value(), rows)
    pins.write_cache(msgspec.msgpack.encode(saved))
