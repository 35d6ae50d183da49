"""Holds a call against the patterns of signed decisions.

The call is laid out once for each kind of pattern that some rule has: its commands, the files that
it would change or show, its hosts, its tool. Most patterns are then ruled out by their clue, a
piece of plain text, so a call that passes seldom loads the code that matches globs.

dent8's own tools and commands match nothing. An agent can therefore always look a rule up, and
propose to end it.
"""

import time

from dent8 import home
from dent8.agents.guard.effects import OUTSIDE, Effect, shown
from dent8.agents.guard.payloads import ToolCall
from dent8.rules_file import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from dent8.agents.guard.ruled_paths import RuledPaths

_DENT8 = ("dent8", "dent8-firewall")
_MOST_QUOTED = 3


class Stop:
    """One pattern that has matched."""

    __slots__ = ("matched", "pattern", "rule", "verdict")

    def __init__(self, rule: Rule, verdict: str, pattern: str, matched: str) -> None:
        self.rule = rule
        self.verdict = verdict
        self.pattern = pattern
        self.matched = matched  # the command, path, host or tool. The agent chose that text.


def stops_of(
    rules: list[Rule],
    call: ToolCall,
    effects: list[Effect],
    place: home.Location,
    has_read_outside: "Callable[[], bool]",
    deadline: float,
) -> list[Stop]:
    """For each rule that the call breaks, its first pattern to match. Denials come first."""
    if call.server == home.SERVER:
        return []
    layout, now, stops = _Layout(call, effects, place), time.time() * 1000, []
    for rule in rules:
        if not rule.starts <= now < rule.ends:
            continue
        for verdict, kind, glob, clue in rule.patterns:
            if time.monotonic() > deadline:
                raise ValueError("it has too many commands or files")
            matched = layout.first_match(kind, glob, clue)
            if matched:
                stops.append(Stop(rule, verdict, f"{kind}:{glob}", matched))
                break
    if any(stop.rule.only_outside for stop in stops) and not has_read_outside():
        stops = [stop for stop in stops if not stop.rule.only_outside]
    return sorted(stops, key=lambda stop: stop.verdict != "deny")


def only_runs_dent8(call: ToolCall) -> bool:
    runs = [run for run in call.runs if not run.wraps]
    return call.server == home.SERVER or (bool(runs) and all(run.name in _DENT8 for run in runs))


class _Layout:
    def __init__(self, call: ToolCall, effects: list[Effect], place: home.Location) -> None:
        self._call, self._effects, self._place = call, effects, place
        self._paths: dict[str, RuledPaths] = {}
        self._commands: list[tuple[str, str, bool]] | None = None
        self._all_commands = ""
        self._hosts: list[str] | None = None
        self._tools: list[str] | None = None

    def first_match(self, kind: str, glob: str, clue: str) -> str | None:
        if kind == "run":
            return self._command(glob, clue) if self._call.runs else None
        if kind == "fetch":
            return self._host(glob)
        if kind == "tool":
            return self._tool(glob)
        if kind not in self._paths:
            from dent8.agents.guard.ruled_paths import RuledPaths

            self._paths[kind] = RuledPaths(kind, self._call, self._effects, self._place)
        return self._paths[kind].first_match(glob, clue)

    def _command(self, glob: str, clue: str) -> str | None:
        if self._commands is None:
            from dent8.agents.guard.spellings import spelt_commands

            runs = [run for run in self._call.runs if run.name not in _DENT8]
            self._commands = spelt_commands(runs)
            self._all_commands = "\n".join(spelling for spelling, _, _ in self._commands)
        if clue not in self._all_commands:
            return None
        from dent8.core.patterns import command_matches

        for spelling, typed, only_mentions in self._commands:
            is_passed_over = only_mentions and glob.startswith(("*", "?"))
            if clue in spelling and not is_passed_over and command_matches(glob, spelling):
                return typed
        return None

    def _host(self, glob: str) -> str | None:
        if self._hosts is None:
            self._hosts = _hosts(self._call, self._effects)
        if not self._hosts:
            return None
        from dent8.core.globs import text_matches

        return next((host for host in self._hosts if text_matches(glob, host)), None)

    def _tool(self, glob: str) -> str | None:
        from dent8.core.patterns import tool_matches

        if self._tools is None:
            self._tools = [] if only_runs_dent8(self._call) else _tool_names(self._call)
        return next((name for name in self._tools if tool_matches(glob, name)), None)


def _hosts(call: ToolCall, effects: list[Effect]) -> list[str]:
    reads = [what for kind, what in effects if kind == OUTSIDE]
    if call.may_use_the_web() or "url" in call.arguments:
        from dent8.agents.guard.addresses import pages_in

        reads += pages_in(call.addresses())
    if not reads:
        return []
    from dent8.core.outside_reads import host_of

    return list(dict.fromkeys(filter(None, map(host_of, reads))))


def _tool_names(call: ToolCall) -> list[str]:
    from dent8.core.patterns import tool_name

    if call.server:
        return [f"mcp__{call.server}__{call.mcp_call()[0]}"]
    if call.scripts():
        return ["Bash"]
    names = [tool_name(call.name)]
    if "patch" in call.tool and "*** Add File:" in str(call.arguments):
        names.append("Write")  # Codex has one tool for both
    return names


def denial(stops: list[Stop]) -> str:
    return f"{_why(stops)} Follow that decision, and do not look for a way round it."


def question(stops: list[Stop]) -> str:
    return f"{_why(stops)} It needs a person's yes."


def left_to_the_person(stops: list[Stop], call: ToolCall) -> str:
    """For a client that cannot ask."""
    script = "; ".join(call.scripts())
    step = "Tell the person what you meant to do, so that they can do it."
    if script:
        step = f"Ask the person to run it in their own terminal: {shown(script, 2000)}"
    return f"{_why(stops)} It needs a person's yes, which this client cannot ask for. {step}"


def _why(stops: list[Stop]) -> str:
    """Quotes each decision, its signer and its id."""
    said = []
    for stop in stops[:_MOST_QUOTED]:
        rule = stop.rule
        whose = "personal" if rule.project == home.personal_project() else "team"
        name = f"{rule.text} ({rule.id[:12]}, signed by {rule.signer})".lstrip()
        when = ", as this session has read outside content" * rule.only_outside
        match = f"`{shown(stop.matched)}` matches its pattern `{stop.pattern}`{when}"
        said.append(f"A {whose} decision stops this: {name}. {match}.")
    return " ".join(said)
