"""The Merkle tree made anew from the entries' bytes, for checks that must believe no index.

Unlike `log/walk.py`, it checks nothing and parses nothing, so neither damage nor a later format
stops it. An altered entry gives another root, which a witness's head then shows.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from dent8.proof import merkle
from dent8.proof.canonical import entry_hash
from dent8.store.protocol import PAGE, Reader


class Rehashed:
    """It holds 64 bytes for each entry, and reads a page at a time so as to hold up no writer."""

    def __init__(self, reading: Callable[[], AbstractContextManager[Reader]]) -> None:
        self._reading = reading
        self._lock = threading.Lock()
        self._levels = [bytearray() for _ in range(64)]
        self._frontier = merkle.Frontier()
        self._next = 0
        self._previous: bytes | None = None

    def size(self) -> int:
        """Takes in what the log has gained, and counts it."""
        with self._lock:
            while True:
                with self._reading() as reader:
                    page = reader.entries(self._next, PAGE)
                if not page:
                    return self._frontier.size
                for stored in page:
                    self._previous = leaf = entry_hash(stored.data, self._previous)
                    self._levels[0] += leaf
                    for level, _, root in self._frontier.append(leaf):
                        self._levels[level] += root
                self._next = page[-1].position + 1

    def node(self, level: int, index: int) -> bytes:
        start = index * merkle.HASH_SIZE
        return bytes(self._levels[level][start : start + merkle.HASH_SIZE])

    def root(self, size: int) -> bytes:
        return merkle.root(size, self.node)
