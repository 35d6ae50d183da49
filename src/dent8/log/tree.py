"""The Merkle tree over the log, for checkpoints and proofs. Its leaves are the entry hashes.

A node is named by its level and its index there, and covers 2**level entries. The index keeps the
root of each complete subtree of 16 entries or more. Lower nodes are hashed anew when asked for.
"""

from collections.abc import Collection

from dent8.core.rows import Draft, Rows
from dent8.core.state import Table, damaged_index
from dent8.proof.merkle import Node, node_hash, subtree_root
from dent8.store.protocol import Reader

_LOWEST_KEPT = 4
LEAVES = 1 << _LOWEST_KEPT  # under the smallest subtree that is kept


def nodes(reader: Reader, rows: Rows) -> Node:
    def node(level: int, index: int) -> bytes:
        if level < _LOWEST_KEPT:
            return _from_leaves(reader, level, index)
        root = rows.get(_key(level, index))
        if root is None:
            raise damaged_index()
        return root

    return node


def grow(reader: Reader, rows: Draft, size: int, newest: Collection[bytes] = ()) -> None:
    """Keeps the roots of the subtrees that the newest of `size` entries has completed.

    `newest` are the hashes of the last `LEAVES` entries in order, if the caller has them at hand.
    """
    if size % LEAVES:
        return
    level, node = _LOWEST_KEPT, nodes(reader, rows)
    while size % (1 << level) == 0:
        index = (size >> level) - 1
        if level == _LOWEST_KEPT and len(newest) == LEAVES:
            root = subtree_root(list(newest))
        elif level == _LOWEST_KEPT:
            root = _from_leaves(reader, level, index)
        else:
            root = node_hash(node(level - 1, 2 * index), node(level - 1, 2 * index + 1))
        rows.put(_key(level, index), root)
        level += 1


def read_to_grow(size: int) -> tuple[list[str], int]:
    """The keys of the roots that `grow` will join to new ones, and how many leaves it will read."""
    if size % LEAVES:
        return [], 0
    levels = [level for level in range(_LOWEST_KEPT, size.bit_length()) if size % (2 << level) == 0]
    return [_key(level, (size >> level) - 2) for level in levels], LEAVES


def _from_leaves(reader: Reader, level: int, index: int) -> bytes:
    return subtree_root([entry.hash for entry in reader.entries(index << level, 1 << level)])


def _key(level: int, index: int) -> str:
    return f"{Table.TREE}{level:02x}{index:010x}"
