"""The two closed sets that say how far a write is trusted: its authority and its write path.

*Authority* is the writer's rank, and decides who may overrule whom. Anything above `low` must be
proved by a signature and a grant (`admission.py`).

The *write path* says how the writer came by the value. A *root* path stands by itself: a person
typed the value, a verified tool gave it, or an agent noted it. A *derived* path needs parents that
lead back to a root. A bare `tool_result` is neither, and is quarantined (`custody.py`).
"""

from enum import StrEnum


class Authority(StrEnum):
    """A total order. It compares by rank, and equals its own name."""

    UNKNOWN = "unknown"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"
    CANONICAL = "canonical"

    @property
    def rank(self) -> int:
        return _RANK[self]

    @property
    def trusted(self) -> bool:
        return _RANK[self] > _RANK["low"]

    def __lt__(self, other: str) -> bool:
        return _RANK[self] < _RANK[other]

    def __le__(self, other: str) -> bool:
        return _RANK[self] <= _RANK[other]

    def __gt__(self, other: str) -> bool:
        return _RANK[self] > _RANK[other]

    def __ge__(self, other: str) -> bool:
        return _RANK[self] >= _RANK[other]


_RANK = {level.value: rank for rank, level in enumerate(Authority)}


class WritePath(StrEnum):
    HUMAN_EDIT = "human_edit"
    TOOL_RESULT_VERIFIED = "tool_result_verified"
    AGENT_NOTE = "agent_note"
    REFLECTION = "reflection"
    CACHE_PROMOTION = "cache_promotion"
    TOOL_RESULT = "tool_result"


GRANTED_ROOTS = (WritePath.HUMAN_EDIT, WritePath.TOOL_RESULT_VERIFIED)  # only a grant gives these
ROOTS = (*GRANTED_ROOTS, WritePath.AGENT_NOTE)
DERIVED = (WritePath.REFLECTION, WritePath.CACHE_PROMOTION)
# What a door allows without a grant. The first of such a list is the writer's true path.
UNSIGNED_PATHS = (WritePath.AGENT_NOTE, *DERIVED, WritePath.TOOL_RESULT)


def default_authority(ceiling: Authority) -> Authority:
    """What a signer writes at unless they ask: all that their grant allows, short of canonical."""
    return min(ceiling, Authority.HIGH)
