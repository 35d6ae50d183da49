"""Chain of custody: where a fact came from, and what follows when its basis falls.

A fact has custody if it came by a root write path (`authority.py`), or was derived from parents
that have custody. One that has none is quarantined. A fact is admitted only if its parents were,
and quarantine takes whole subtrees. So a look at the parents alone proves the whole chain, however
deep it is.

When a parent is withdrawn, everything that rests on it is flagged. A flag *suspends* a fact, which
takes it out of the brief, only if whoever withdrew the parent could have retracted that fact too.
So nobody can remove a stronger fact by way of its basis.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec.structs import replace

from dent8.core.authority import DERIVED, Authority, WritePath
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Flag, Kind, Origin, SetAside, short
from dent8.core.grants import could_retract, covers_scope
from dent8.core.state import State, Table
from dent8.core.step import Step


class Cause(StrEnum):
    """Why a record is in quarantine."""

    FORGED_PATH = "forged-path"
    ORPHAN = "orphan"
    BROKEN_CHAIN = "broken-chain"
    UNTRUSTED_ROOT = "untrusted-root"
    HIDDEN_TEXT = "hidden-text"
    ORDERED = "ordered"
    COMPROMISED_KEY = "compromised-key"
    ANCESTOR = "quarantined-ancestor"


BREACHES = (Cause.FORGED_PATH, Cause.ORPHAN, Cause.BROKEN_CHAIN)


def true_path(claimed: str, allowed: Sequence[WritePath]) -> WritePath:
    """The path that a write is stored under: its claim, or else the writer's usual path."""
    # Any writer may own up to the untrusted path.
    if claimed in allowed or claimed == WritePath.TOOL_RESULT:
        return WritePath(claimed)
    return allowed[0]


def check_path(claimed: str, path: WritePath, roots: Sequence[WritePath]) -> Cause | None:
    if claimed != path:
        return Cause.FORGED_PATH
    if path not in roots and path not in DERIVED:
        return Cause.UNTRUSTED_ROOT
    return None


def check_parents(state: State, path: WritePath, basis: Sequence[str]) -> Cause | None:
    if path in DERIVED and not basis:
        return Cause.ORPHAN
    for parent_id in basis:
        parent = state.fact(parent_id)
        if parent is None or parent.set_aside:
            return Cause.BROKEN_CHAIN
    return None


def capped(authority: Authority, path: str, parents: Iterable[Fact]) -> Authority:
    """A derived path carries at most its weakest parent's authority."""
    if path not in DERIVED:
        return authority
    return min([authority, *(parent.authority for parent in parents)])


def check_cap(origin: Origin, parents: Iterable[Fact]) -> Refusal | None:
    cap = capped(origin.authority, origin.path, parents)
    if cap < origin.authority:
        message = (
            f"A {origin.path} can be no stronger than the weakest fact that it rests on: {cap}."
        )
        return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def link(step: Step, parent: str, child: str) -> None:
    """Records that one fact rests on another."""
    step.put(Table.DEPENDANT + parent + child, child)


def withdrawal(fact: Fact) -> Flag | None:
    """The flag that a fact hands down to whatever rests on it."""
    if fact.closed_by and not fact.value_kept:
        return Flag("basis_withdrawn", fact.closed_by, fact.id)
    return _flag_from_basis(fact)


def _flag_from_basis(fact: Fact) -> Flag | None:
    """A scanner's flag is about the fact's own text, and is not handed down."""
    if fact.flag and fact.flag.basis:
        return fact.flag
    return None


def flag(step: Step, fact: Fact, handed: Flag) -> None:
    """Flags a fact, unless it already bears as strong a flag."""
    old = _flag_from_basis(fact)
    if old and _reaches_as_far(old.by, handed.by):
        return
    was_suspended = old is not None and old.suspends
    new = replace(handed, suspends=could_retract(handed.by, fact) or was_suspended)
    if fact.believed:
        step.cause(Kind.FLAGGED, fact, flag=new)
    else:
        # Its history has ended, but it still hands the flag to whatever cites it.
        step.amend(fact, replace(fact, flag=new))


def _reaches_as_far(one: Origin, other: Origin) -> bool:
    return one.authority >= other.authority and covers_scope(one.scope, other.scope)


def flag_dependants(step: Step, root: Fact, handed: Flag) -> None:
    """Flags all in the step's layer that rests on `root`, however far down."""
    if root.superseded_by:
        # A successor may cite the fact that it replaces, and is spared.
        step.doubted.add(root.superseded_by)
    # The walk passes facts that are flagged already, since one below may have been renewed.
    for child_id in list(subtree(step.state, root.id, seen=step.doubted)):
        child = step.state.own(child_id)
        if child:
            flag(step, child, handed)


def subtree(state: State, *roots: str, seen: set[str] | None = None) -> Iterator[str]:
    """The ids of everything in these layers that rests on some facts, each once, nearest first.

    The walk does not enter what is in `seen`, and adds to it all that it finds.
    """
    if seen is None:
        seen = set()
    seen.update(roots)
    pending = deque(roots)
    while pending:
        parent = pending.popleft()
        for layer in state.layers:
            for child in layer.each(Table.DEPENDANT + parent, str):
                if child not in seen:
                    seen.add(child)
                    pending.append(child)
                    yield child


def quarantine(step: Step, fact: Fact, cause: Cause, against: str | None = None) -> Fact:
    set_aside = SetAside(quarantined=True, cause=cause, against=against)
    return step.cause(Kind.QUARANTINED, fact, set_aside=set_aside)


def quarantine_dependants(step: Step, root: str) -> Iterator[Fact]:
    """Quarantines all in this layer that rests on `root`, and yields each fact as it was.

    A fact that the writer could not have retracted is only flagged.
    """
    for child_id in list(subtree(step.state, root, seen=step.swept)):
        child = step.state.own(child_id)
        if child is None or child.quarantined:
            continue
        if could_retract(step.origin, child):
            quarantine(step, child, Cause.ANCESTOR, against=root)
            yield child
        else:
            flag(step, child, Flag("basis_quarantined", step.origin, root))


def check_restating(earlier: Fact) -> Refusal | None:
    """What a signer has put in quarantine is not written again unsigned while it lies there.

    A session that was given the text may still be running. Only an append asks this, and no fold.
    """
    by_order = earlier.set_aside and earlier.set_aside.cause in (Cause.ORDERED, Cause.ANCESTOR)
    if by_order and earlier.quarantined and earlier.open:
        message = f"That text is in quarantine, as {short(earlier.id)}. Only a person can free it."
        return Refusal(Code.WITHDRAWN_VALUE, message)
    return None
