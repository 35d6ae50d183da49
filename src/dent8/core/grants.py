"""Grants: which key speaks for which source, and how far.

A *source* is a writer's name, such as `user:ada`. Its grant gives it one key, a *ceiling* (the
highest authority that it may sign at), write paths, a *scope* (the subjects that it may write
about) and perhaps an expiry. Grants are made by writes of the trusted chain (`governance.py`), so
no file or setting decides who is trusted. `admission.py` holds each signed write against one.
"""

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
        if self.expires_at is None:
            return math.inf
        return self.expires_at

    def active(self, at: int) -> bool:
        return not self.revoked and at < self.lasts_until

    def covers(self, other: "Grant") -> bool:
        """Whether it gives all that `other` gives."""
        if self.role is Role.MEMBER and other.role is not Role.MEMBER:
            return False
        # The other paths need no grant.
        granted_paths = (path for path in other.paths if path in GRANTED_ROOTS)
        return (
            self.ceiling >= other.ceiling
            and all(path in self.paths for path in granted_paths)
            and covers_scope(self.scope, other.scope)
            and self.lasts_until >= other.lasts_until
        )


def in_scope(scope: tuple[str, ...], subject: str) -> bool:
    """A scope lists subjects, and prefixes that end in `*`. An empty one covers every subject."""
    if not scope:
        return True
    return any(_matches(pattern, subject) for pattern in scope)


def _matches(pattern: str, subject: str) -> bool:
    if pattern.endswith("*"):
        return subject.startswith(pattern[:-1])
    return subject == pattern


def covers_scope(wide: tuple[str, ...], narrow: tuple[str, ...]) -> bool:
    if not wide:
        return True
    if not narrow:
        return False  # it is every subject, and `wide` is not
    return all(in_scope(wide, pattern) for pattern in narrow)


def could_retract(origin: Origin, fact: Fact) -> bool:
    return origin.authority >= fact.authority and in_scope(origin.scope, fact.subject)
