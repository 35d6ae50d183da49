"""Chain of custody: which writes close at a root, and what follows when a basis falls.

A fact is admitted only if its parents were, and quarantine takes whole subtrees. So a look at the
parents alone proves the whole chain, however deep it is.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from msgspec.structs import replace

from dent8.core.authority import DERIVED, Authority, WritePath
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Flag, Kind, Origin, SetAside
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
    """Any writer may own up to the untrusted path."""
    return WritePath(claimed) if claimed in (*allowed, WritePath.TOOL_RESULT) else allowed[0]


def check_path(claimed: str, path: WritePath, roots: Sequence[WritePath]) -> Cause | None:
    if claimed != path:
        return Cause.FORGED_PATH
    return None if path in roots or path in DERIVED else Cause.UNTRUSTED_ROOT


def check_parents(state: State, path: WritePath, basis: Sequence[str]) -> Cause | None:
    if path in DERIVED and not basis:
        return Cause.ORPHAN
    if any(parent is None or parent.set_aside for parent in map(state.fact, basis)):
        return Cause.BROKEN_CHAIN
    return None


def capped(authority: Authority, path: str, parents: Iterable[Fact]) -> Authority:
    """A derived path carries at most its weakest parent's authority."""
    return min([authority, *(p.authority for p in parents)]) if path in DERIVED else authority


def check_cap(origin: Origin, parents: Iterable[Fact]) -> Refusal | None:
    if (cap := capped(origin.authority, origin.path, parents)) < origin.authority:
        message = f"A {origin.path} carries at most its weakest parent's authority, here {cap}."
        return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def link(step: Step, parent: str, child: str) -> None:
    step.put(Table.DEPENDANT + parent + child, child)


def withdrawal(fact: Fact) -> Flag | None:
    """The flag that a fact hands down to whatever rests on it."""
    if fact.closed_by and not fact.value_kept:
        return Flag("basis_withdrawn", fact.closed_by, fact.id)
    return fact.flag if fact.flag and fact.flag.basis else None


def flag(step: Step, fact: Fact, handed: Flag) -> None:
    """Flags a fact, unless it already bears as strong a flag."""
    old = fact.flag if fact.flag and fact.flag.basis else None
    if (
        old
        and old.by.authority >= handed.by.authority
        and covers_scope(old.by.scope, handed.by.scope)
    ):
        return
    new = replace(handed, suspends=could_retract(handed.by, fact) or bool(old and old.suspends))
    if fact.believed:
        step.cause(Kind.FLAGGED, fact, flag=new)
    else:
        step.amend(fact, replace(fact, flag=new))


def flag_dependants(step: Step, root: Fact, handed: Flag) -> None:
    """A successor may cite the fact that it replaces, and is spared."""
    if root.superseded_by:
        step.doubted.add(root.superseded_by)
    # The walk passes facts that are flagged already, since one below may have been renewed.
    for child_id in list(subtree(step.state, root.id, seen=step.doubted)):
        if child := step.state.own(child_id):
            flag(step, child, handed)


def subtree(state: State, *roots: str, seen: set[str] | None = None) -> Iterator[str]:
    """The ids of everything in these layers that rests on some facts, each once, nearest first."""
    order, seen = list(roots), set() if seen is None else seen
    seen.update(roots)
    for parent in order:
        for layer in state.layers:
            for child in layer.each(Table.DEPENDANT + parent, str):
                if child not in seen:
                    seen.add(child)
                    order.append(child)
                    yield child


def quarantine(step: Step, fact: Fact, cause: Cause, against: str | None = None) -> Fact:
    return step.cause(Kind.QUARANTINED, fact, set_aside=SetAside(True, cause, against=against))


def quarantine_dependants(step: Step, root: str) -> Iterator[Fact]:
    """Takes this layer's subtree, and yields each fact as it was. What outranks it is flagged."""
    for child_id in list(subtree(step.state, root, seen=step.swept)):
        child = step.state.own(child_id)
        if child is None or child.quarantined:
            continue
        if could_retract(step.origin, child):
            quarantine(step, child, Cause.ANCESTOR, against=root)
            yield child
        else:
            flag(step, child, Flag("basis_quarantined", step.origin, root))
