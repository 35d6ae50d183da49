"""A session that starts above a project is in none. Both the agent and the person are told.

The projects are found from this machine's bindings, so the folders below are never searched.
"""

import os
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home, quick_json
from dent8.agents.sessions.events import Event

_NAMED = 5
_UNTOLD = "above-projects"  # in a session's folder, until its first prompt


def notice(event: Event) -> tuple[str, list[str]]:
    """For a start in no project: the text for the agent, and the lines for the person."""
    names = _names_below(event)
    if not names:
        return "", []
    to_person = [
        "This folder is in no project, so the agent has no team decisions, memory tools or guard. "
        f"Start it in {names}."
    ]
    if event.agent or event.text("source") == "compact":
        to_person = []
    if event.client != "gemini":
        return _to_agent(names), to_person
    # Text from its start hook would make a resumed session lose its first prompt.
    if event.session and event.text("source") != "resume":
        with suppress(OSError):
            home.make_private(home.session_folder(event.session))
            with open(_untold_file(event), "wb"):
                pass
    return "", to_person


def with_first_prompt(event: Event, answer: str) -> str:
    """Adds to the answer to a prompt of Gemini CLI what its start has kept back."""
    try:
        os.remove(_untold_file(event))
    except OSError:
        return answer
    names = _names_below(event)
    if not names:
        return answer
    personal = quick_json.loads(answer)["hookSpecificOutput"]["additionalContext"] if answer else ""
    return event.answer("BeforeAgent", _to_agent(names) + personal)


def projects_below(folder: str) -> list[str]:
    """Their paths from the folder."""
    folder = os.path.realpath(folder)
    prefix = os.path.join(folder, "")
    roots = {root for root in _bound_roots() if root.startswith(prefix)}
    paths = sorted(root.removeprefix(prefix) for root in roots if _is_project(root))
    # Everything lies somewhere below these, and a session there is seldom about a project.
    if prefix == os.sep or folder == os.path.realpath(home.user_home()):
        return [path for path in paths if os.sep not in path]
    return paths


def _to_agent(names: str) -> str:
    return (
        "dent8: this session started outside any project, so it has no team decisions and no "
        f"memory tools. Projects below this folder: {names}. Before you work in one, run "
        "`dent8 context` in its folder, and follow the decisions that it prints.\n"
    )


def _names_below(event: Event) -> str:
    paths: list[str] = []
    with suppress(FileNotFoundError):  # the working folder has been removed
        paths = [path for folder in event.folders() for path in projects_below(folder)]
    if not paths:
        return ""
    from dent8.core.quoting import quoted

    names = " or ".join(quoted(f"./{path}") for path in paths[:_NAMED])
    if len(paths) > _NAMED:
        names += f" or one of {len(paths) - _NAMED:,} more"
    return names


def _untold_file(event: Event) -> str:
    return os.path.join(home.session_folder(event.session), _UNTOLD)


def _is_project(root: str) -> bool:
    """A binding stays behind when its folder is moved or removed."""
    place = home.locate(root)
    return os.path.isdir(root) and place.root == root and bool(place.bound and place.project)


def _bound_roots() -> Iterator[str]:
    top, name = os.path.split(home.binding_file("/"))
    for mirror, _, files in os.walk(top):
        if name in files:
            bound = mirror.removeprefix(top)  # a git folder, or a plain folder
            yield bound
            yield os.path.dirname(bound)
            yield from _worktrees(bound)
    with suppress(OSError):
        for named in os.listdir(home.marked_folder("")):
            yield from (binding.signs[0] for binding in home.marked_bindings(named))


def _worktrees(git: str) -> Iterator[str]:
    with suppress(OSError), os.scandir(os.path.join(git, "worktrees")) as entries:
        for entry in entries:
            with suppress(OSError, ValueError), open(f"{entry.path}/gitdir", "rb") as file:
                link = os.path.join(entry.path, os.fsdecode(file.read()).strip())
                yield os.path.realpath(os.path.dirname(link))
