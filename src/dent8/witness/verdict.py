"""Comparing a log, as it is now, with a head that was kept elsewhere."""

from collections.abc import Callable
from enum import StrEnum

from dent8.proof.checkpoint import Checkpoint

RootAt = Callable[[int], bytes]  # the log's root over its first so many entries


class HeadVerdict(StrEnum):
    OK = "ok"
    TAMPER = "tamper"  # the entries under the head are not the ones that it was made over
    ROLLBACK = "rollback"  # entries under the head are gone


def compare(head: Checkpoint, size: int, root_at: RootAt) -> HeadVerdict:
    """Read `size` after fetching `head`, or a write in between looks like a rollback."""
    if head.size > size:
        return HeadVerdict.ROLLBACK
    return HeadVerdict.OK if root_at(head.size) == head.root else HeadVerdict.TAMPER
