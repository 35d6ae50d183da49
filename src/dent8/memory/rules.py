"""Lists the decisions that stop calls, and holds a git diff against those about edits."""

import os

from dent8 import rules_file
from dent8.core.errors import Code, Refused, invalid
from dent8.core.globs import path_matches
from dent8.core.patterns import ASK, DENY, EDIT
from dent8.core.quoting import quoted
from dent8.git import run_git
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.trusted.rules import ruling_facts


class Rule(Result, frozen=True, kw_only=True):
    fact: Summary  # its `scope` has the patterns
    denied: int  # calls on this machine
    asked: int
    last_stop: int | None


class Rules(Result, frozen=True, kw_only=True):
    status: str = "ok"
    count: int
    rules: tuple[Rule, ...]


class Touched(Result, frozen=True, kw_only=True):
    path: str
    verdict: str  # deny or ask
    pattern: str
    fact: Summary


class RulesChecked(Result, frozen=True, kw_only=True):
    status: str  # ok, or findings if any is denied
    since: str  # the commit that the diff starts at
    files: int  # that it touches
    touched: tuple[Touched, ...]


def rules(caller: Caller) -> Rules:
    """The team's, and then the user's own."""
    found = []
    for each in filter(None, (caller, caller.personal())):
        for fact in _ruling(each):
            denied, denied_at = rules_file.stops(each.project_id, fact.fact_id, DENY)
            asked, asked_at = rules_file.stops(each.project_id, fact.fact_id, ASK)
            last = max(filter(None, (denied_at, asked_at)), default=None)
            found.append(Rule(fact=fact, denied=denied, asked=asked, last_stop=last))
    return Rules(count=len(found), rules=tuple(found))


def check_rules(caller: Caller, since: str) -> RulesChecked:
    """Takes in the commits since this branch left `since`, and changes to tracked files."""
    if caller.location is None or caller.location.git is None:
        raise invalid("This folder is no git checkout, so it has no diff to check.")
    base = _fork_point(caller.location.root, since)
    paths = _changed(caller.location.root, base)
    touched: list[Touched] = []
    for fact in _ruling(caller):
        # A diff does not say what its writer had read.
        if fact.freshness == "fresh" and not fact.scope.when:
            touched += filter(None, (_touched(fact, path) for path in paths))
    touched.sort(key=lambda one: (one.verdict != DENY, one.path))
    status = "findings" if any(one.verdict == DENY for one in touched) else "ok"
    return RulesChecked(status=status, since=base, files=len(paths), touched=tuple(touched))


def _ruling(caller: Caller) -> list[Summary]:
    with caller.view() as view:
        facts = ruling_facts(view.snapshot.trusted, view.snapshot.now)
        return [outline(view, fact) for fact in facts]


def _touched(fact: Summary, path: str) -> Touched | None:
    for verdict, patterns in ((DENY, fact.scope.deny), (ASK, fact.scope.ask)):
        for pattern in patterns:
            kind, _, glob = pattern.partition(":")
            if kind == EDIT and not glob.startswith("~/") and path_matches([glob], path):
                return Touched(path=path, verdict=verdict, pattern=pattern, fact=fact)
    return None


def _fork_point(root: str, since: str) -> str:
    if since.startswith("-"):  # git would take it for an option
        raise invalid(f"Git knows no commit {quoted(since)}: no name of one starts with a dash.")
    named = run_git(root, "rev-parse", "--verify", f"{since}^{{commit}}")
    if not named.ok:
        raise invalid(f"Git knows no commit {quoted(since)} here. In CI, fetch it first.")
    shared = run_git(root, "merge-base", named.out.decode().strip(), "HEAD")
    if not shared.ok:
        raise invalid(
            f"This checkout shares no commit with {quoted(since)}. If it is a shallow clone, run "
            "`git fetch --unshallow` first."
        )
    return shared.out.decode().strip()


def _changed(root: str, base: str) -> list[str]:
    """A file that was moved counts under both of its names."""
    options = ("--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "-z")
    listed = run_git(root, "diff", *options, "--ignore-submodules=dirty", base, "--")
    if not listed.ok:
        raise Refused(
            Code.OPERATION_FAILED, f"Git could not list the changes: {listed.said!a:.300}"
        )
    return os.fsdecode(listed.out).split("\0")[:-1]
