"""Where a decision applies: reading a scope from a writer's words, and changing one later."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Unpack

from dent8.core import events as ev
from dent8.core import formats
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.core.globs import branch_matches, path_matches
from dent8.core.quoting import quoted
from dent8.core.scope import EVERYWHERE, Scope, check_parts
from dent8.core.typed_globs import branch_globs, path_globs
from dent8.home import Location
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.details import Details, ScopeDetails
from dent8.memory.results import Result, Summary

NOT_KEPT = "Its scope was not kept: this project has none until `dent8 upgrade`."
_MOST_FILES = 200_000  # of a plain folder that are looked at
_GIT_SECONDS = 5


class Named(NamedTuple):
    """What a writer has said of a scope. The parts that it does not name stay as they were."""

    parts: Scope = EVERYWHERE
    afresh: bool = False  # nothing stays

    def over(self, old: Scope) -> Scope:
        if self.afresh:
            return self.parts
        return old.overlaid(self.parts)


NOTHING = Named()


class Rescoped(Result, frozen=True, kw_only=True):
    status: str = "accepted"
    accepted: bool = True
    count: int  # of those whose scope has changed
    facts: tuple[Summary, ...]
    remarks: tuple[str, ...] = ()


def named_scope(given: ScopeDetails, root: str | None) -> Named:
    parts = Scope(
        always=bool(given.get("always")),
        paths=path_globs(given.get("path"), root),
        branches=branch_globs(given.get("branch")),
    )
    refusal = check_parts(parts)
    if refusal:
        raise Refused.of(refusal)
    return Named(parts, afresh=bool(given.get("everywhere")))


def scope_alone(given: ScopeDetails, root: str | None) -> Named:
    """Where nothing else may be given, a misspelt part must not pass for no scope."""
    unknown = given.keys() - ScopeDetails.__optional_keys__
    if unknown:
        raise invalid(f"A scope takes no {', '.join(sorted(unknown))}.")
    return named_scope(given, root)


def as_details(scope: Scope) -> Details:
    """Names every part, so that nothing is inherited."""
    return naming(Named(scope, afresh=True))


def naming(named: Named) -> Details:
    parts = named.parts
    return Details(
        everywhere=named.afresh, always=parts.always, path=parts.paths, branch=parts.branches
    )


def rescoping(builder: WriteBuilder, fact: Fact, named: Named) -> list[ev.Event]:
    """The event that gives a decision the scope that was named, unless it has it already."""
    scope = named.over(fact.scope)
    if scope == fact.scope:
        return []
    if not has_scopes(builder):
        raise needs_upgrade()
    return [ev.Scoped(fact.id, scope)]


def has_scopes(builder: WriteBuilder) -> bool:
    return formats.holds(builder.format, "fact.scoped")


def needs_upgrade() -> Refused:
    return Refused(
        Code.UPGRADE_REQUIRED,
        "This project is in log format 1, which has no scopes, so nothing was written. "
        "An owner can move it on with `dent8 upgrade`.",
    )


def scope(
    caller: Caller,
    ids: str | Sequence[str],
    *,
    authority: str | None = None,
    **given: Unpack[ScopeDetails],
) -> Rescoped:
    """Changes where decisions apply, under one signature. Each keeps its id."""
    named = scope_alone(given, caller.root)
    if named == NOTHING:
        raise invalid("Say where it applies: --always, --everywhere, --path GLOB or --branch GLOB.")
    typed = [ids] if isinstance(ids, str) else list(ids)

    def build(builder: WriteBuilder) -> tuple[list[str], int]:
        builder.signed("Changing a scope")
        facts = {fact.id: fact for fact in map(builder.snapshot.resolve, typed)}
        for fact in facts.values():
            _check_is_a_decision(fact)
            builder.events += rescoping(builder, fact, named)
        return list(facts), len(builder.events)

    (names, changed), _ = caller.write_if_any(build, authority)
    with caller.view() as view:
        facts = tuple(outline(view, view.snapshot.require_fact(name)) for name in names)
    return Rescoped(count=changed, facts=facts, remarks=tuple(unmatched(caller, named.parts)))


def _check_is_a_decision(fact: Fact) -> None:
    name = short(fact.id)
    if fact.internal:
        raise invalid(f"{name} is one of dent8's own records, which no agent is told.")
    if fact.open and not fact.trusted:
        raise Refused(
            Code.NOT_FOUND,
            f"{name} is not signed yet. To sign it with a scope, give `dent8 approve {name}` "
            "the same options.",
        )


def unmatched(caller: Caller, parts: Scope) -> Iterator[str]:
    """A line for each glob that matches nothing here. It may be meant for what is yet to come."""
    location = caller.location
    if location is None:
        return
    for glob in matching_no_file(location, parts.paths):
        yield f"The path {quoted(glob)} matches no file. Globs start at the project's root."
    if parts.branches:
        branches = [location.branch(), *branch_names(location.root)]
        for glob in parts.branches:
            if not any(branch_matches([glob], branch) for branch in branches):
                yield f"The branch {quoted(glob)} matches none that this repository has."


def matching_no_file(location: Location, globs: Iterable[str]) -> Iterator[str]:
    wanted = [glob for glob in dict.fromkeys(globs) if not glob.startswith("!")]
    files = _files(location.root, in_git=bool(location.git)) if wanted else []
    for glob in wanted:
        # Looking for its longest plain part is far quicker than matching every file.
        plain = max(re.split(r"[*?/]|[\[\\].*", glob), key=len)
        if not any(path_matches([glob], file) for file in files if plain in file):
            yield glob


def branch_names(root: str) -> list[str]:
    """Local ones, and each remote's without the remote's name."""
    names = []
    for refs, steps in (("refs/heads", 2), ("refs/remotes", 3)):
        names += _git(root, "for-each-ref", f"--format=%(refname:lstrip={steps})", refs).split()
    return names


def _files(root: str, in_git: bool) -> list[str]:
    if not in_git:
        paths = (os.path.join(at, name) for at, _, names in os.walk(root) for name in names)
        return [os.path.relpath(path, root) for path in islice(paths, _MOST_FILES)]
    tracked = _git(root, "ls-files", "-z", "--recurse-submodules")
    new = _git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return (tracked + new).split("\0")[:-1]


def _git(root: str, *arguments: str) -> str:
    from dent8.git import run_git  # few writes name a scope

    return os.fsdecode(run_git(root, *arguments, seconds=_GIT_SECONDS).out)
