"""Review as functions of a memory: other names for `Memory.inbox`, `approve` and `reject`."""

from dent8.memory.api import Memory
from dent8.memory.review.decide import Ids, Judged
from dent8.memory.review.inbox import Inbox


def review(
    memory: Memory, *, kind: str | None = None, limit: int = 100, after: str | None = None
) -> Inbox:
    """What waits: the changed files and proposed edits in `files`, and the rest in `items`."""
    return memory.inbox(kind=kind, limit=limit, after=after)


def approve(
    memory: Memory, ids: Ids, value: object = None, *, authority: str | None = None
) -> Judged:
    """Seals changed files as they were shown, applies edits, and approves the other items."""
    return memory.approve(ids, value, authority=authority)


def reject(memory: Memory, ids: Ids, *, authority: str | None = None) -> Judged:
    """Restores changed files, keeping a copy of each, and rejects the other items."""
    return memory.reject(ids, authority=authority)
