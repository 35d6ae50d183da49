"""The RFC 6962 Merkle tree, over leaves that are already hashed.

Each node is the hash of its two children, so the root stands for every leaf. The left child of a
node is always a *complete* subtree: it has a power of two leaves. So any tree is a row of complete
subtrees, its *peaks*, one for each bit that is set in its size. Seven leaves have peaks of 4, 2
and 1. A *span* is a range of leaves, given as (start, end).

A proof lists the roots of the spans beside a path up the tree, lowest first. The prover and the
checker both work out those spans from the sizes alone, so a proof cannot choose its own shape.

Provers read the tree through a `Node` and ask it for logarithmically many subtrees. Checkers need
no tree at all. A proof does not authenticate a size: take sizes and roots from a signed checkpoint.
"""

from collections.abc import Callable, Sequence
from hashlib import sha256

HASH_SIZE = 32
EMPTY_ROOT = sha256(b"").digest()

# (level, index) -> the root of the 2**level leaves that start at leaf index * 2**level.
# Level 0 is the leaves. Only subtrees that are complete in the tree at hand are asked for.
Node = Callable[[int, int], bytes]


class BadProof(ValueError):
    """A proof does not show what it is said to show. The message names the cause."""


def node_hash(left: bytes, right: bytes) -> bytes:
    """A leaf's hash starts from a zero byte, so a node can never pass for a leaf."""
    return sha256(b"\x01" + left + right).digest()


def subtree_root(leaves: Sequence[bytes]) -> bytes:
    """The root over these leaves, of any number."""
    frontier = Frontier()
    for leaf in leaves:
        frontier.append(leaf)
    return frontier.root()


class Frontier:
    """The root of a stream of leaves, in logarithmic memory."""

    def __init__(self) -> None:
        self.size = 0
        self._peaks: list[bytes] = []  # the largest complete subtrees, left to right

    def append(self, leaf: bytes) -> list[tuple[int, int, bytes]]:
        """Add a leaf. Returns (level, index, root) of each subtree above it that it completes."""
        completed = []
        level = 0
        index = self.size
        top = leaf
        # An odd index is a right child. With the peak on its left, it completes their parent.
        while index % 2 == 1:
            top = node_hash(self._peaks.pop(), top)
            level += 1
            index //= 2
            completed.append((level, index, top))
        self._peaks.append(top)
        self.size += 1
        return completed

    def root(self) -> bytes:
        return _join(self._peaks)


def root(size: int, node: Node) -> bytes:
    """The root over the first `size` leaves."""
    if size < 0:
        raise ValueError(f"a tree cannot have {size} leaves")
    return _span_root(0, size, node)


def inclusion_proof(index: int, size: int, node: Node) -> list[bytes]:
    """The hashes that lead from leaf `index` up to the root over `size` leaves."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} leaves has no leaf {index}")
    return [_span_root(start, end, node) for start, end in _siblings(index, index + 1, size)]


def consistency_proof(old: int, size: int, node: Node) -> list[bytes]:
    """The hashes that show `size` leaves to begin with the first `old`. Empty if `old` is 0."""
    if not 0 <= old <= size:
        raise ValueError(f"a tree of {size} leaves does not extend one of {old}")
    if old in (0, size):
        return []
    return [_span_root(start, end, node) for start, end in _consistency_spans(old, size)]


def check_inclusion(
    leaf: bytes, index: int, size: int, proof: Sequence[bytes], root: bytes
) -> None:
    """Raise `BadProof` unless `leaf` stands at `index` in the tree of this size and root."""
    if not 0 <= index < size:
        raise BadProof(f"a tree of {size} leaves has no leaf {index}")
    spans = _siblings(index, index + 1, size)
    _check_shape(proof, len(spans), leaf, root)
    reached = leaf
    for (start, _), sibling in zip(spans, proof, strict=True):
        if start < index:
            reached = node_hash(sibling, reached)
        else:
            reached = node_hash(reached, sibling)
    if reached != root:
        raise BadProof("the proof does not lead from the leaf to the root")


def check_consistency(
    old: int, old_root: bytes, size: int, root: bytes, proof: Sequence[bytes]
) -> None:
    """Raise `BadProof` unless the tree of `size` leaves begins with the tree of `old` leaves.

    An `old` of 0 is refused: every tree extends the empty one, so that would prove nothing.
    """
    if old < 1:
        raise BadProof("there is no proof from an empty tree")
    if old > size:
        raise BadProof(f"a tree of {size} leaves does not extend one of {old}")
    if old == size:
        _check_shape(proof, 0)
        if old_root != root:
            raise BadProof(f"two trees of {size} leaves have different roots")
        return
    spans = _consistency_spans(old, size)
    _check_shape(proof, len(spans), old_root, root)
    steps = list(zip(spans, proof, strict=True))
    # Both roots are rebuilt from the old tree's last peak. If it has only one, that is its root.
    last_peak = old_root
    if old.bit_count() > 1:
        _, last_peak = steps.pop(0)
    reached_old = reached_new = last_peak
    for (start, _), sibling in steps:
        # What lies to the left is in both trees. What lies to the right is only in the new one.
        if start < old:
            reached_old = node_hash(sibling, reached_old)
            reached_new = node_hash(sibling, reached_new)
        else:
            reached_new = node_hash(reached_new, sibling)
    if reached_old != old_root:
        raise BadProof("the proof does not lead to the old root")
    if reached_new != root:
        raise BadProof("the proof does not lead to the new root")


def _check_shape(proof: Sequence[bytes], needed: int, *others: bytes) -> None:
    if len(proof) != needed:
        length = "short" if len(proof) < needed else "long"
        raise BadProof(f"the proof is too {length}: it has {len(proof)} hashes and needs {needed}")
    if any(len(digest) != HASH_SIZE for digest in (*proof, *others)):
        raise BadProof(f"a hash is not {HASH_SIZE} bytes long")


def _siblings(start: int, end: int, size: int) -> list[tuple[int, int]]:
    """The spans of leaves beside the path from the subtree `start:end` up to the root."""
    spans = []
    low, high = 0, size
    while high - low > end - start:
        middle = low + _largest_power_of_two_below(high - low)
        if start < middle:
            spans.append((middle, high))
            high = middle
        else:
            spans.append((low, middle))
            low = middle
    return spans[::-1]


def _largest_power_of_two_below(count: int) -> int:
    return 1 << ((count - 1).bit_length() - 1)


def _consistency_spans(old: int, size: int) -> list[tuple[int, int]]:
    """The old tree's last peak, unless that is all of it, and then the spans beside its path."""
    start = old & (old - 1)  # clears the lowest bit, which is the size of the last peak
    siblings = _siblings(start, old, size)
    if start == 0:
        return siblings
    return [(start, old), *siblings]


def _span_root(start: int, end: int, node: Node) -> bytes:
    peaks = []
    while start < end:
        level = (end - start).bit_length() - 1  # of the largest complete subtree that fits
        peaks.append(node(level, start >> level))
        start += 1 << level
    return _join(peaks)


def _join(peaks: Sequence[bytes]) -> bytes:
    """The root over a row of peaks, which are joined from the right."""
    if not peaks:
        return EMPTY_ROOT
    top = peaks[-1]
    for peak in reversed(peaks[:-1]):
        top = node_hash(peak, top)
    return top
