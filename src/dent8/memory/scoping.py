"""Where a decision applies: reading a scope from a writer's words, and changing one later."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, Unpack, cast

from msgspec.structs import replace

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
from dent8.memory.details import Details, PlaceDetails, ScopeDetails
from dent8.memory.results import Result, Summary

NOT_KEPT = "Its scope was not kept: this project has none until `dent8 upgrade`."
_MOST_FILES = 200_000  # of a plain folder that are looked at
_GIT_SECONDS = 5


class Named(NamedTuple):
    """What a writer has said of a scope. The parts that it does not name stay as they were."""

    parts: Scope = EVERYWHERE
    afresh: bool = False  # nothing of its place stays
    no_patterns: bool = False  # none of its patterns stay
    when: str | None = None  # outside or always

    def over(self, old: Scope) -> Scope:
        if self.no_patterns:
            old = old.place
        if self.afresh:
            old = EVERYWHERE.with_patterns_of(old)
        scope = old.overlaid(self.parts)
        if self.when is None:
            return scope
        scope = replace(scope, when="outside" if self.when == "outside" else None)
        refusal = check_parts(scope)
        if refusal:
            raise Refused.of(refusal)
        return scope

    @classmethod
    def exactly(cls, scope: Scope) -> "Named":
        return cls(scope, afresh=True, no_patterns=True)


NOTHING = Named()


class Rescoped(Result, frozen=True, kw_only=True):
    status: str = "accepted"
    accepted: bool = True
    count: int  # of those whose scope has changed
    facts: tuple[Summary, ...]
    remarks: tuple[str, ...] = ()


def named_scope(given: ScopeDetails, root: str | None) -> Named:
    if ScopeDetails.__optional_keys__.isdisjoint(given):
        return NOTHING
    parts = Scope(
        always=bool(given.get("always")),
        paths=path_globs(given.get("path"), root),
        branches=branch_globs(given.get("branch")),
    )
    refusal = check_parts(parts)
    if refusal:
        raise Refused.of(refusal)
    when = given.get("when") or None
    if when not in (None, "outside", "always"):
        raise invalid("`when` is outside, or always.")
    if given.get("deny") or given.get("ask"):
        parts = parts.with_patterns_of(_named_patterns(given, root))
    return Named(parts, bool(given.get("everywhere")), bool(given.get("no_patterns")), when)


def _named_patterns(given: ScopeDetails, root: str | None) -> Scope:
    from dent8.core.typed_patterns import typed_patterns  # few writes have any

    named = Scope(
        deny=typed_patterns(given.get("deny"), root),
        ask=typed_patterns(given.get("ask"), root),
        when="outside" if given.get("when") == "outside" else None,
    )
    for pattern in named.ask:
        if pattern in named.deny:
            raise invalid(f"The pattern {quoted(pattern)} is under --deny and --ask. Choose one.")
    for pattern in catching_all(named):
        if not given.get("every_call"):
            raise invalid(
                f"The pattern {quoted(pattern)} matches every call of its kind. Narrow it, or if "
                "that is meant, sign it with --every-call."
            )
    return named


def catching_all(scope: Scope) -> list[str]:
    """The patterns that match every call of their kind. A signer must confirm those."""
    if not scope.has_patterns:
        return []
    from dent8.core.patterns import matches_every_call  # few writes have any

    return list(filter(matches_every_call, (*scope.deny, *scope.ask)))


def place_alone(given: PlaceDetails, root: str | None) -> Named:
    """For many facts at once, which have no pattern in common."""
    unknown = given.keys() - PlaceDetails.__optional_keys__
    if unknown:
        raise invalid(f"An import takes no {', '.join(sorted(unknown))}.")
    return named_scope(cast(ScopeDetails, given), root)


def scope_alone(given: ScopeDetails, root: str | None) -> Named:
    """Where nothing else may be given, a misspelt part must not pass for no scope."""
    unknown = given.keys() - ScopeDetails.__optional_keys__
    if unknown:
        raise invalid(f"A scope takes no {', '.join(sorted(unknown))}.")
    return named_scope(given, root)


def as_details(scope: Scope) -> Details:
    """Names every part, so that nothing is inherited."""
    return naming(Named.exactly(scope))


def naming(named: Named) -> Details:
    parts = named.parts
    return Details(
        everywhere=named.afresh,
        always=parts.always,
        path=parts.paths,
        branch=parts.branches,
        no_patterns=named.no_patterns,
        deny=parts.deny,
        ask=parts.ask,
        when=named.when or parts.when,
        every_call=True,  # whoever named these patterns has confirmed them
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
        "This project is in log format 1, which has no scopes or patterns, so nothing was written. "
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
        raise invalid(
            "Say where it applies (--always, --everywhere, --path GLOB or --branch GLOB), or what "
            "it stops (--deny PATTERN, --ask PATTERN or --no-patterns)."
        )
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
    if parts == EVERYWHERE:
        return
    location, by_kind = caller.location, _by_kind(parts)
    for glob in by_kind["run"]:
        if "*" not in glob:
            wider = quoted(f"run:{glob} *")
            yield f"{quoted(f'run:{glob}')} stops that very command. With any arguments: {wider}."
    if location is None:
        return
    in_checkout = (g for g in by_kind["edit"] + by_kind["read"] if not g.startswith(("~", "/")))
    for glob in matching_no_file(location, in_checkout, ignored_too=True):
        yield f"No file matches {quoted(glob)} yet. Patterns start at the project's root."
    for glob in matching_no_file(location, parts.paths):
        yield f"The path {quoted(glob)} matches no file. Globs start at the project's root."
    if parts.branches:
        branches = [location.branch(), *branch_names(location.root)]
        for glob in parts.branches:
            if not any(branch_matches([glob], branch) for branch in branches):
                yield f"The branch {quoted(glob)} matches none that this repository has."


def _by_kind(parts: Scope) -> dict[str, list[str]]:
    globs: dict[str, list[str]] = defaultdict(list)
    for pattern in (*parts.deny, *parts.ask):
        kind, _, glob = pattern.partition(":")
        globs[kind].append(glob)
    return globs


def matching_no_file(
    location: Location, globs: Iterable[str], ignored_too: bool = False
) -> Iterator[str]:
    wanted = [glob for glob in dict.fromkeys(globs) if not glob.startswith("!")]
    files = _files(location.root, in_git=bool(location.git) and not ignored_too) if wanted else []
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
