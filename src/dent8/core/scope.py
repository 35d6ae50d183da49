"""Where a decision applies: at every start, in some paths, or on some branches.

A scope decides who is told of a fact, and nothing else. It makes no second slot. It is signed with
the fact, and `fact.scoped` changes it, which takes the authority that a retraction takes. A note's
scope is a suggestion, and never changes.

Like a fact's name, a scope is part of the event, so that the fold can see it. It cannot be erased.
"""

from typing import Annotated

from msgspec import Meta

from dent8.core import limits
from dent8.core.errors import Code, Refusal
from dent8.core.wire import Wire

Glob = Annotated[str, Meta(min_length=1, max_length=limits.GLOB_CHARACTERS)]
Globs = Annotated[tuple[Glob, ...], Meta(max_length=limits.GLOBS_PER_SCOPE)]


class Scope(Wire, frozen=True):
    """With no field set: at every start, while the brief has room. With both lists: where both."""

    always: bool = False  # it is never left out of the brief
    paths: Globs = ()
    branches: Globs = ()

    @property
    def limited(self) -> bool:
        return bool(self.paths or self.branches)

    def overlaid(self, named: "Scope") -> "Scope":
        """This scope, with each part that `named` has in place of its own."""
        if named.always:
            return named
        if not named.limited:
            return self
        return Scope(paths=named.paths or self.paths, branches=named.branches or self.branches)

    def narrows(self, old: "Scope") -> bool:
        """Whether an agent that `old` tells might go untold. It errs towards yes."""
        if old.always and not self.always:
            return True
        return _drops(old.paths, self.paths) or _drops(old.branches, self.branches)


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
    return None


def _drops(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    if not new or new == old:
        return False
    # An exclusion's effect depends on its place in the list.
    excludes = any(glob.startswith("!") for glob in new)
    return not old or excludes or not set(old) <= set(new)
