"""Which held notes a session's person was last shown, and whether there is a person to show."""

import os

from dent8 import home, quick_json
from dent8.agents.sessions.events import Event, project_of
from dent8.agents.watch.reading import Reading

_HEADLESS = {"-p", "--print", "--prompt", "exec", "e"}
_HAS_A_SCREEN = ("claude-code", "codex", "gemini")  # and Copilot CLI, but not VS Code
LOOKED = "looked"  # a stamp beside the session's record


def may_have_news(event: Event, location: home.Location) -> bool:
    """Most turns write no note, and for those no store is opened."""
    reading = Reading(event.session)
    try:
        changed = os.stat(home.links_file(project_of(location))).st_mtime
    except OSError:
        return False
    return reading.exists and changed >= reading.stamped_at(LOOKED) and attended(event) is not None


def attended(event: Event) -> str | None:
    """The identity of the client's process, if a person is at it."""
    if event.agent or not (event.client in _HAS_A_SCREEN or event.is_copilot_cli):
        return None
    from dent8.agents.watch import processes  # most turns end without this question

    host = processes.host_of_hook()
    if host is None:
        return None
    said = os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") if event.client == "claude-code" else None
    if said is not None:
        return host.identity if said == "1" else None
    options = {word.partition("=")[0] for word in host.words}
    return host.identity if _HEADLESS.isdisjoint(options) else None


def last_shown(event: Event) -> list[str]:
    """The ids, in their order. None, if that was by an earlier run of the client."""
    from contextlib import suppress

    with suppress(OSError, ValueError, TypeError), open(_path(event), "rb") as file:
        host, ids = quick_json.loads(file.read())
        if host == attended(event):
            return list(map(str, ids))
    return []


def note_shown(event: Event, ids: list[str]) -> None:
    from dent8.disk import write_whole

    write_whole(_path(event), quick_json.dumps([attended(event), ids]).encode())


def _path(event: Event) -> str:
    return os.path.join(home.session_folder(event.session), "shown")
