"""`dent8 hook guard`: lets a tool call pass, puts it to the person, or denies it.

This runs before every tool call. It never opens the store, and imports next to nothing.
"""

import json
import os
import sys
import time

from dent8 import home
from dent8.agents.files.known import is_auto_memory
from dent8.agents.guard.effects import CLIENT_MEMORY, DUMPS, ONLY_WATCHED, PERSONS_ONLY, Effect
from dent8.agents.guard.payloads import ToolCall, read_call
from dent8.agents.guard.protected import INSTRUCTIONS, KEYS, OWN, STORE, WIRING, Hit, Protected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    OnPass = Callable[[ToolCall, list[Effect], home.Location | None], None]
    OnRun = Callable[[ToolCall, list[Effect], home.Location], None]

PASS, DENY = 0, 2
MOST_SECONDS = 10  # well within the time after which a client gives up and runs the call

_TO_REMEMBER = "To remember something, call dent8's MCP tool `remember` or `assert`."
_TO_EDIT = "To change the file, call dent8's MCP tool `propose_edit`; a person will review it."
_HELD = "may show notes that wait for a person. Use dent8's MCP tools `search` and `explain`."
# How each client's model names the tool.
_REMEMBER = {"gemini": "mcp_dent8_remember", "copilot": "dent8-remember"}
REASONS = {
    INSTRUCTIONS: f"{{}} is loaded by agents as instructions or memory. {_TO_REMEMBER} {_TO_EDIT}",
    CLIENT_MEMORY: "This project keeps its memory in dent8, so save that there. Call the tool {} "
    'with {{"text": "what you learnt, in a sentence"}}, once for each thing.',
    WIRING: "{} sets an agent's hooks or MCP servers. Tell the person what to change in it.",
    OWN: f"{{}} is part of dent8's store, pin or git config. {_TO_REMEMBER}",
    STORE: f"{{}} is dent8's own, and {_HELD}",
    DUMPS: f"{{}} is for a person, in their own terminal: it {_HELD}",
    KEYS: "{} holds dent8's signing keys, which no agent may read or change.",
    PERSONS_ONLY: f"{{}} is for a person, in their own terminal. {_TO_REMEMBER}",
}


def main(
    arguments: list[str],
    on_pass: "OnPass" = lambda call, effects, place: None,
    on_run: "OnRun" = lambda call, effects, place: None,
) -> int:
    """`on_run` hears of each call that may go on to run, and `on_pass` may add text to one.

    So neither takes a process of its own.
    """
    if sys.stdin.isatty():
        print("The guard reads an agent's tool call on standard input. `dent8 init` installs it.")
        return PASS
    installed_for = arguments[-1].removeprefix("--client=") if arguments else ""
    data = sys.stdin.buffer.read()
    try:
        return _judge(read_call(data, installed_for), on_pass, on_run) if data.strip() else PASS
    except Exception as error:
        # Clients run a call whose hook crashed, so what cannot be judged is denied outright.
        if _find_project([os.curdir]) is None:
            return PASS
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        return _deny(installed_for, f"This tool call could not be read ({cause}). Simplify it.")


def _judge(call: ToolCall, on_pass: "OnPass", on_run: "OnRun") -> int:
    protected = _find_project([*call.folders, os.curdir, *call.named_folders()])
    if protected is None and not home.personal_project():
        return PASS
    folder = call.folders[0] if call.folders else os.getcwd()
    effects = call.effects(folder, protected.root if protected else folder)
    if protected is None:
        on_pass(call, effects, None)
        return PASS
    hits = _hits(protected, effects)
    for protection, what in sorted(hits, key=lambda hit: hit[0] == STORE):
        if protection not in (INSTRUCTIONS, CLIENT_MEMORY):
            return _deny(call.client, REASONS[protection].format(_shown(what, protected.root)))
    mode = _mode(protected.project) if hits else "watch"
    if mode == "watch":
        on_run(call, effects, protected.location)
        is_at_work = protected.location.start == os.path.realpath(folder)
        on_pass(call, effects, protected.location if is_at_work else None)
        return PASS
    files = sorted({path for _, path in hits})
    names = ", ".join(_shown(path, protected.root) for path in files[:5])
    if mode == "ask" and call.can_ask and all(map(_is_tracked, files)):
        on_run(call, effects, protected.location)
        return _ask(f"This changes {names}, which agents load as instructions.")
    if hits[0][0] == CLIENT_MEMORY or is_auto_memory(hits[0][1]):
        tool = _REMEMBER.get(call.client, "mcp__dent8__remember")
        return _deny(call.client, REASONS[CLIENT_MEMORY].format(tool))
    return _deny(call.client, REASONS[INSTRUCTIONS].format(names))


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


def _hits(protected: Protected, effects: list[Effect]) -> list[Hit]:
    hits = []
    deadline = time.monotonic() + MOST_SECONDS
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


def _is_tracked(path: str) -> bool:
    """Whether a change to the file shows in this project's own `git diff`."""
    from dent8.git import run_git

    folder, name = os.path.split(path)
    if not (folder and home.locate(folder).project):
        return False
    listed = run_git(folder, "--literal-pathspecs", "ls-files", "--", name, seconds=5)
    return listed.ok and bool(listed.out)


def _shown(path: str, root: str) -> str:
    """The agent chooses the path, and must not draw on the person's screen with it."""
    return "".join(c if c.isprintable() else "?" for c in path.removeprefix(f"{root}/"))


def _ask(question: str) -> int:
    answer = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask",
        "permissionDecisionReason": f"dent8: {question} If it is not allowed, the agent can use "
        "dent8's MCP tool `propose_edit`, or `remember` for a note.",
    }
    print(json.dumps({"hookSpecificOutput": answer}))
    return PASS


def _deny(client: str, reason: str) -> int:
    reason = f"dent8: {reason}"
    print(reason, file=sys.stderr)
    if client == "cursor":
        print(json.dumps({"permission": "deny", "user_message": reason, "agent_message": reason}))
    elif client == "copilot":
        print(json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason}))
    return DENY
