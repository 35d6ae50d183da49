"""Grants: which key speaks for which source, and how far."""

import math

from dent8.core.authority import GRANTED_ROOTS, Authority, WritePath
from dent8.core.events import Role
from dent8.core.fact import Fact, Origin, Record

AGENT = "source:agent"  # the source of a note that names none


class Grant(Record, frozen=True):
    source: str
    key: str
    role: Role
    ceiling: Authority
    paths: tuple[WritePath, ...]
    scope: tuple[str, ...]
    expires_at: int | None
    issuer: str
    seq: int  # where in the trusted chain it was granted
    delegated: bool = False  # issued by a member, so it ends when the member's grant does
    revoked: bool = False

    @property
    def lasts_until(self) -> float:
        return math.inf if self.expires_at is None else self.expires_at

    def active(self, at: int) -> bool:
        return not self.revoked and at < self.lasts_until

    def covers(self, other: "Grant") -> bool:
        """Whether it holds all that `other` gives."""
        return (
            self.ceiling >= other.ceiling
            and (self.role is not Role.MEMBER or other.role is Role.MEMBER)
            and all(path in self.paths for path in other.paths if path in GRANTED_ROOTS)
            and covers_scope(self.scope, other.scope)
            and self.lasts_until >= other.lasts_until
        )


def in_scope(scope: tuple[str, ...], subject: str) -> bool:
    """A scope lists subjects, and prefixes that end in `*`. An empty one holds every subject."""
    return not scope or any(
        subject.startswith(pattern[:-1]) if pattern.endswith("*") else subject == pattern
        for pattern in scope
    )


def covers_scope(wide: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
    return not wide or (bool(narrow) and all(in_scope(wide, pattern) for pattern in narrow))


def could_retract(origin: Origin, fact: Fact) -> bool:
    return origin.authority >= fact.authority and in_scope(origin.scope, fact.subject)
