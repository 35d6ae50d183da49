"""`dent8 hook guard`: lets a tool call pass, puts it to the person, or denies it.

`judge` holds a call against dent8's own protections and then against the patterns of signed
decisions, and the strictest answer wins. This runs before every tool call. It never opens the
store, and imports next to nothing.
"""

import os
import sys
import time

from dent8 import home, quick_json, rules_file
from dent8.agents.files.known import is_auto_memory
from dent8.agents.guard.effects import (
    CLIENT_MEMORY,
    DUMPS,
    ONLY_WATCHED,
    PERSONS_ONLY,
    REPLACE,
    SHARED_BRANCH,
    WRITE,
    Effect,
    shown,
)
from dent8.agents.guard.payloads import ToolCall, read_call
from dent8.agents.guard.protected import INSTRUCTIONS, KEYS, OWN, STORE, WIRING, Hit, Protected
from dent8.agents.guard.rulebook import rules_if_current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.agents.guard.rules import Stop

PASS, ASK, DENY = "pass", "ask", "deny"
_DENIED = 2  # the exit code
_MOST_FOLDERS = 20
MOST_SECONDS = 10  # well within the time after which a client gives up and runs the call

_TO_REMEMBER = "To remember something, call dent8's MCP tool `remember`."
_TO_EDIT = "To change the file, call dent8's MCP tool `propose_edit`; a person will review it."
_HELD = "may show notes that wait for a person. Use dent8's MCP tools `search` and `explain`."
_IF_NOT_ALLOWED = (
    "If it is not allowed, the agent can use dent8's MCP tool `propose_edit`, or `remember` for a "
    "note."
)
_RULES_LOST = (
    "The file of the decisions that stop calls is damaged, and could not be made again, so no call "
    "can be checked. Tell the person to run `dent8 doctor`."
)
# How each client's model names the tool.
_REMEMBER = {"gemini": "mcp_dent8_remember", "copilot": "dent8-remember"}
REASONS = {
    INSTRUCTIONS: f"{{}} is loaded by agents as instructions or memory. {_TO_REMEMBER} {_TO_EDIT}",
    CLIENT_MEMORY: "This project keeps its memory in dent8, so save that there. Call the tool {} "
    'with {{"text": "what you learnt, in a sentence"}}, once for each thing.',
    WIRING: "{} sets an agent's hooks or MCP servers. Tell the person what to change in it.",
    OWN: f"{{}} is one of dent8's own files, or holds its git config. {_TO_REMEMBER}",
    STORE: f"{{}} is dent8's own, and {_HELD}",
    DUMPS: f"{{}} is for a person, in their own terminal: it {_HELD}",
    KEYS: "{} holds dent8's signing keys, which no agent may read or change.",
    PERSONS_ONLY: f"{{}} is for a person, in their own terminal. {_TO_REMEMBER}",
    SHARED_BRANCH: "{} would change the branch that holds the team's memory, which only dent8 "
    "writes to. Name the branches that you mean.",
}


class Session:
    """What the guard needs of the other hooks' work, which then takes no process of its own.

    As it stands here it keeps no record, and opens no log.
    """

    def on_run(self, call: ToolCall, effects: list[Effect], place: home.Location) -> None:
        """Hears of each call that may go on to run."""

    def on_pass(self, call: ToolCall, effects: list[Effect], place: home.Location | None) -> None:
        """May add text to a call that passes."""

    def has_read_outside(self, call: ToolCall, place: home.Location) -> bool:
        return True

    def look_again(self, call: ToolCall, project: str, place: home.Location) -> None:
        """Has the file of rules brought up to date, if that can be done in time."""


class Judgement:
    __slots__ = ("effects", "place", "reason", "stops", "verdict")

    def __init__(self, place: home.Location, effects: list[Effect]) -> None:
        self.place = place
        self.effects = effects
        self.verdict, self.reason = PASS, ""
        self.stops: list[Stop] = []  # the patterns that gave the verdict

    def ends(self, verdict: str, reason: str, stops: "list[Stop] | None" = None) -> "Judgement":
        self.verdict, self.reason, self.stops = verdict, reason, stops or []
        return self


def main(arguments: list[str], session: Session | None = None) -> int:
    if sys.stdin.isatty():
        print("The guard reads an agent's tool call on standard input. `dent8 init` installs it.")
        return 0
    installed_for = arguments[-1].removeprefix("--client=") if arguments else ""
    data = sys.stdin.buffer.read()
    try:
        return _answer(read_call(data, installed_for), session or Session()) if data.strip() else 0
    except Exception as error:
        # Clients run a call whose hook crashed, so what cannot be judged is denied outright.
        if _find_project([os.curdir]) is None and not _has_own_rules():
            return 0
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        return _deny(installed_for, f"This tool call could not be read ({cause}). Simplify it.")


def _answer(call: ToolCall, session: Session) -> int:
    found = judge(call, session)
    if found is None:
        return 0
    for stop in found.stops:
        rules_file.count_stop(stop.rule, found.verdict)
    if found.verdict == DENY:
        return _deny(call.client, found.reason)
    session.on_run(call, found.effects, found.place)
    if found.verdict == ASK:
        return _ask(call.client, found.reason)
    is_at_work = found.place.start == os.path.realpath(call.folder)
    has_project = found.place.bound or found.place.project
    session.on_pass(call, found.effects, found.place if is_at_work and has_project else None)
    return 0


def judge(call: ToolCall, session: Session) -> Judgement | None:
    """None where dent8 has no say: in no project, for a user with no personal memory."""
    protected = _find_project([*call.folders, os.curdir, *call.named_folders()])
    if protected is None and call.scripts():
        protected = _find_project(_reached_by_shell(call))
    personal = home.personal_project()
    if protected is None and not personal:
        return None
    place = protected.location if protected else home.locate(call.folder)
    found = Judgement(place, call.effects(call.folder, place.root))
    deadline = time.monotonic() + MOST_SECONDS
    # 1. What no agent may touch, in any mode.
    hits = _hits(protected, found.effects, deadline) if protected else []
    for protection, what in sorted(hits, key=lambda hit: hit[0] == STORE):
        if protection not in (INSTRUCTIONS, CLIENT_MEMORY):
            return found.ends(DENY, REASONS[protection].format(_named(what, place)))
    # 2. Instruction files, as policy `guard` says.
    if protected and hits:
        _judge_instructions(found, call, hits, _mode(protected.project))
    # 3. Signed patterns, in any mode.
    rules = _rules([protected.project if protected else "", personal], call, place, session)
    if rules is None or rules:
        _judge_by_rules(found, call, rules, session)
    return found


def _judge_instructions(found: Judgement, call: ToolCall, hits: list[Hit], mode: str) -> None:
    if mode == "watch":
        return
    files = sorted({path for _, path in hits})
    names = ", ".join(_named(path, found.place) for path in files[:5])
    if mode == "ask" and call.can_ask and _all_show_in_git(files, found):
        question = f"This changes {names}, which agents load as instructions. {_IF_NOT_ALLOWED}"
        found.ends(ASK, question)
    elif hits[0][0] == CLIENT_MEMORY or is_auto_memory(hits[0][1], found.place.root, *call.folders):
        tool = _REMEMBER.get(call.client, "mcp__dent8__remember")
        found.ends(DENY, REASONS[CLIENT_MEMORY].format(tool))
    else:
        found.ends(DENY, REASONS[INSTRUCTIONS].format(names))


def _judge_by_rules(
    found: Judgement, call: ToolCall, rules: list[rules_file.Rule] | None, session: Session
) -> None:
    from dent8.agents.guard import rules as matching

    if rules is None:
        if not matching.only_runs_dent8(call):
            found.ends(DENY, _RULES_LOST)
        return
    stops = matching.stops_of(
        rules,
        call,
        found.effects,
        found.place,
        lambda: session.has_read_outside(call, found.place),
        time.monotonic() + MOST_SECONDS,
    )
    denying = [stop for stop in stops if stop.verdict == DENY]
    if denying:
        found.ends(DENY, matching.denial(denying), denying)
    elif not stops or found.verdict == DENY:
        return
    elif call.can_ask:
        found.ends(ASK, f"{matching.question(stops)} {found.reason}".rstrip(), stops)
    else:
        found.ends(DENY, matching.left_to_the_person(stops, call), stops)


def _rules(
    projects: list[str], call: ToolCall, place: home.Location, session: Session
) -> list[rules_file.Rule] | None:
    """None if there have been some, and their file is lost. Out of date, they still hold."""
    rules = []
    for project in filter(None, dict.fromkeys(projects)):
        own = rules_if_current(project, place)
        if own is None and os.path.exists(home.pin_file(project)):
            session.look_again(call, project, place)
            own = rules_file.load(project)
        if own is None and os.path.isdir(home.stops_folder(project)):
            return None
        rules += own or []
    return rules


def _has_own_rules() -> bool:
    personal = home.personal_project()
    return bool(personal and rules_file.load(personal))


def _find_project(folders: list[str]) -> Protected | None:
    """An agent that leaves the project's folder is still that project's agent."""
    for folder in folders:
        try:
            location = home.locate(folder)
        except FileNotFoundError:  # the working folder has been removed
            continue
        if project := location.bound or location.project:
            return Protected(location, project)
    return None


def _reached_by_shell(call: ToolCall) -> list[str]:
    """The folders that a script moves to or writes in, as an agent started above a project does."""
    effects = call.effects(call.folder, call.folder)
    written = (os.path.dirname(path) for kind, path in effects if kind in (WRITE, REPLACE))
    folders = dict.fromkeys((*(run.folder for run in call.runs), *written))
    return [folder for folder in folders if folder != call.folder][:_MOST_FOLDERS]


def _hits(protected: Protected, effects: list[Effect], deadline: float) -> list[Hit]:
    hits = []
    for kind, what in dict.fromkeys(effects):
        if time.monotonic() > deadline:
            raise ValueError("it names too many files")
        if kind in REASONS:
            hits.append((kind, what))
        elif kind not in ONLY_WATCHED:
            hits += protected.hits(kind, what)
    return hits


def _mode(project: str) -> str:
    """A word that is no mode neither watches nor asks, so it blocks."""
    try:
        with open(home.guard_mode_file(project), encoding="utf-8-sig", errors="replace") as file:
            return file.read().strip().lower()
    except OSError:
        return "ask"


def _all_show_in_git(files: list[str], found: Judgement) -> bool:
    from dent8.agents.guard.in_git import shows_in_git

    return all(shows_in_git(path, found.place.root, found.effects) for path in files)


def _named(path: str, place: home.Location) -> str:
    return shown(path.removeprefix(f"{place.root}/"))


def _ask(client: str, question: str) -> int:
    decision = {"permissionDecision": "ask", "permissionDecisionReason": f"dent8: {question}"}
    answer: dict[str, object] = {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}
    if client == "copilot":  # Copilot CLI and VS Code each read their own form
        answer |= decision
    print(quick_json.dumps(answer))
    return 0


def _deny(client: str, reason: str) -> int:
    reason = f"dent8: {reason}"
    print(reason, file=sys.stderr)
    if client == "cursor":
        print(
            quick_json.dumps(
                {"permission": "deny", "user_message": reason, "agent_message": reason}
            )
        )
    elif client == "copilot":
        print(quick_json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason}))
    return _DENIED
