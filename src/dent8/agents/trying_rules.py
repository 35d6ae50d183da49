"""`dent8 rules test`: puts a made-up call to the guard's own judge, and counts nothing."""

import os

from dent8 import home
from dent8.agents.guard.hook import PASS, Session, judge
from dent8.agents.guard.payloads import ToolCall
from dent8.core.errors import invalid
from dent8.core.patterns import EDIT, FETCH, READ, RUN, TOOL
from dent8.memory.results import Result


class Match(Result, frozen=True, kw_only=True):
    fact_id: str
    pattern: str
    matched: str  # the command, path, host or tool


class Tried(Result, frozen=True, kw_only=True):
    status: str = "ok"
    verdict: str  # pass, ask or deny
    reason: str  # as the agent or the person would be told it
    matches: tuple[Match, ...]
    after_outside: "Tried | None" = None  # if it would go otherwise once a session has read outside


class _Supposed(Session):
    def __init__(self, is_outside: bool) -> None:
        self._is_outside = is_outside

    def has_read_outside(self, call: ToolCall, place: home.Location) -> bool:
        return self._is_outside


def try_call(typed: str, outside: bool = False, folder: str | None = None) -> Tried:
    """`typed` is a shell command, or a call of another kind, such as `edit:db/schema.sql`."""
    if not typed.strip():
        raise invalid("Give a command to try, such as 'git push'.")
    folder = folder or os.getcwd()
    later = _tried(typed, folder, outside=True)
    now = later if outside else _tried(typed, folder, outside=False)
    if now.verdict == later.verdict:
        return now
    return Tried(verdict=now.verdict, reason=now.reason, matches=now.matches, after_outside=later)


def _tried(typed: str, folder: str, outside: bool) -> Tried:
    call = _call(typed, folder)
    try:
        found = judge(call, _Supposed(outside))
    except (ValueError, RecursionError):
        return Tried(verdict="deny", reason="It is too long or too deep to be read.", matches=())
    if found is None:
        return Tried(verdict=PASS, reason="", matches=())
    matches = tuple(
        Match(fact_id=stop.rule.id, pattern=stop.pattern, matched=stop.matched)
        for stop in found.stops
    )
    return Tried(verdict=found.verdict, reason=found.reason, matches=matches)


def _call(typed: str, folder: str) -> ToolCall:
    kind, what = _kind_and_target(typed)
    calls: dict[str, tuple[str, dict[str, str]]] = {
        RUN: ("Bash", {"command": what}),
        EDIT: ("Edit", {"file_path": what}),
        READ: ("Read", {"file_path": what}),
        FETCH: ("WebFetch", {"url": what if "://" in what else f"https://{what}"}),
        TOOL: (what, {}),
    }
    tool, arguments = calls[kind]
    payload: dict[str, object] = {"tool_name": tool, "tool_input": arguments, "cwd": folder}
    return ToolCall({**payload, "permission_mode": "default"}, "claude-code")


def _kind_and_target(typed: str) -> tuple[str, str]:
    """Whatever names no kind is a shell command."""
    kind, colon, what = (part.strip() for part in typed.partition(":"))
    kind = kind.lower()
    if not colon or kind not in (RUN, EDIT, READ, FETCH, TOOL):
        return RUN, typed
    if not what:
        raise invalid(f"Nothing follows `{kind}:`. Give a call, such as 'edit:db/schema.sql'.")
    return kind, what
