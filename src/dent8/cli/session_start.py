"""`dent8 hook session-start`. It runs in every folder, so it loads little without a project."""

import json
import os
import sys

from dent8 import home


def main(arguments: list[str]) -> int:
    """Always 0: no fault of dent8's may keep an agent from starting."""
    payload = _payload()
    location = _project_of(payload)
    if location is None:
        return 0

    from dent8.agents.session_start import LOCK_SECONDS, greet, hook_answer
    from dent8.log.append import Door
    from dent8.memory.api import caller_of
    from dent8.memory.caller import Caller
    from dent8.project.open import open_memory

    def opened() -> Caller:
        door = Door("hook", for_agents=True)
        return caller_of(open_memory(door, cwd=location.root, wait_seconds=LOCK_SECONDS))

    client = arguments[-1].removeprefix("--client=") if arguments else ""
    if "cursor_version" in payload:  # Cursor also runs the hooks that are Claude Code's
        client = "cursor"
    greeting = greet(location, opened, client)
    print(json.dumps(hook_answer(greeting, client)), flush=True)
    return 0


def _payload() -> dict[str, object]:
    """It only helps to find the project, so one that cannot be read is no reason to stop."""
    try:
        payload = json.loads(sys.stdin.buffer.read()) if not sys.stdin.isatty() else None
    except (ValueError, RecursionError):
        return {}
    return payload if isinstance(payload, dict) else {}


def _project_of(payload: dict[str, object]) -> home.Location | None:
    roots = payload.get("workspace_roots")
    named = [payload.get("cwd"), *(roots if isinstance(roots, list) else [])]
    folders = [folder for folder in named if isinstance(folder, str) and os.path.isdir(folder)]
    try:
        places = [home.locate(folder) for folder in folders or [os.curdir]]
    except FileNotFoundError:  # the working folder has been removed
        return None
    asked = os.environ.get("DENT8_PROJECT")  # in a fresh clone, nothing else names the project
    return next((at for at in places if at.project or (asked and at.git)), None)
