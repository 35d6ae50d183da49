"""A Merkle tree in memory, hashed straight from the definition in RFC 6962."""

import json
from functools import cache
from hashlib import sha256

from dent8.proof import merkle


def leaf_hash(data):
    return sha256(b"\x00" + data).digest()


def vectors(shared_data, name):
    return json.loads((shared_data / "tlog-vectors" / f"{name}.json").read_bytes())


class Tree:
    def __init__(self, leaves):
        self.leaves = list(leaves)
        self.span = cache(self._span)

    @classmethod
    def of(cls, size, rewritten=None):
        """Numbered leaves. Trees that differ in `rewritten` fork at that leaf."""
        return cls(leaf_hash(b"forged" if n == rewritten else b"event %d" % n) for n in range(size))

    def _span(self, start, end):
        if end - start < 2:
            return self.leaves[start] if end > start else sha256().digest()
        half = 1
        while half * 2 < end - start:
            half *= 2
        left, right = self.span(start, start + half), self.span(start + half, end)
        return sha256(b"\x01" + left + right).digest()

    def node(self, level, index):
        return self.span(index << level, (index + 1) << level)

    def root(self, size):
        return self.span(0, size)

    def consistency(self, old, size):
        return merkle.consistency_proof(old, size, self.node)
