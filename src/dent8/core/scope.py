"""Where a decision applies: at every start, in some paths, or on some branches.

A scope decides who is told of a fact, and nothing else. It makes no second slot. It is signed with
the fact, and `fact.scoped` changes it, which takes the authority that a retraction takes. A note's
scope is a suggestion, and never changes.

It also holds the patterns by which a decision stops a call (`patterns.py`), since those are signed,
inherited and narrowed in the same way. They hold in every folder and on every branch.

Like a fact's name, a scope is part of the event, so that the fold can see it. It cannot be erased.
"""

from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import replace

from dent8.core import limits
from dent8.core.errors import Code, Refusal
from dent8.core.wire import Wire

Glob = Annotated[str, Meta(min_length=1, max_length=limits.GLOB_CHARACTERS)]
Globs = Annotated[tuple[Glob, ...], Meta(max_length=limits.GLOBS_PER_SCOPE)]
Pattern = Annotated[
    str, Meta(max_length=limits.GLOB_CHARACTERS + 10, pattern=r"\A(run|edit|read|fetch|tool):.+\Z")
]
Patterns = Annotated[tuple[Pattern, ...], Meta(max_length=limits.PATTERNS_PER_LIST)]


class Scope(Wire, frozen=True):
    """With no field set: at every start, while the brief has room. With both lists: where both."""

    always: bool = False  # it is never left out of the brief
    paths: Globs = ()
    branches: Globs = ()
    deny: Patterns = ()
    ask: Patterns = ()
    when: Literal["outside"] | None = None  # the patterns wait until a session has read outside

    @property
    def limited(self) -> bool:
        return bool(self.paths or self.branches)

    @property
    def has_patterns(self) -> bool:
        return bool(self.deny or self.ask)

    @property
    def place(self) -> "Scope":
        """Who is told, without the patterns."""
        return self.with_patterns_of(EVERYWHERE)

    def with_patterns_of(self, other: "Scope") -> "Scope":
        if (self.deny, self.ask, self.when) == (other.deny, other.ask, other.when):
            return self
        return replace(self, deny=other.deny, ask=other.ask, when=other.when)

    def overlaid(self, named: "Scope") -> "Scope":
        """This scope, with each part that `named` has in place of its own.

        The two lists of patterns are one part.
        """
        place = self
        if named.always:
            place = named
        elif named.limited:
            place = Scope(paths=named.paths or self.paths, branches=named.branches or self.branches)
        if not named.has_patterns:
            return place.with_patterns_of(self)
        return replace(place, deny=named.deny, ask=named.ask, when=named.when or self.when)

    def narrows(self, old: "Scope") -> bool:
        """Whether an agent might go untold, or a call unstopped, that `old` would not let."""
        return self.tells_fewer(old) or self.stops_less(old)

    def tells_fewer(self, old: "Scope") -> bool:
        """It errs towards yes."""
        if old.always and not self.always:
            return True
        return _drops(old.paths, self.paths) or _drops(old.branches, self.branches)

    def stops_less(self, old: "Scope") -> bool:
        """It errs towards yes."""
        if old.has_patterns and self.when and not old.when:
            return True
        return not (set(old.deny) <= set(self.deny) and set(old.ask) <= {*self.deny, *self.ask})


EVERYWHERE = Scope()


def as_written(scope: Scope) -> Scope | None:
    """An assertion leaves out a scope that says nothing, so that it has one spelling."""
    if scope == EVERYWHERE:
        return None
    return scope


def check_parts(scope: Scope) -> Refusal | None:
    if scope.always and scope.limited:
        message = "A decision that is told always has no path or branch. Give one or the other."
        return Refusal(Code.INVALID_ARGUMENT, message)
    if scope.when and not scope.has_patterns:
        message = "--when says when a pattern applies, and there is none. Give --deny or --ask too."
        return Refusal(Code.INVALID_ARGUMENT, message)
    return None


def _drops(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    if not new or new == old:
        return False
    # An exclusion's effect depends on its place in the list.
    excludes = any(glob.startswith("!") for glob in new)
    return not old or excludes or not set(old) <= set(new)
