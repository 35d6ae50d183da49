"""Whether a change to an instruction file is one that git will show, so that a person may allow it.

That holds for a tracked file, for its new place when its folder moves, and for a skill or a command
that git would offer to add. A new AGENTS.md is none of these: it loads unasked in every session.
"""

import os

from dent8 import home
from dent8.agents.files import table
from dent8.agents.files.known import rows_for
from dent8.agents.guard.effects import REPLACE, WRITE, Effect
from dent8.git import run_git

_SECONDS = 5
_NOT_IGNORED = 1  # the exit code of `git check-ignore`


def shows_in_git(path: str, root: str, effects: list[Effect]) -> bool:
    if _is_tracked(path):
        return True
    is_home = root == os.path.realpath(os.path.expanduser("~"))
    if is_home or not path.startswith(f"{root}/"):
        return False
    kinds = {row[1] for row in rows_for(path.removeprefix(f"{root}/"))}
    is_called_for = bool(kinds) and kinds <= {table.SKILLS, table.COMMANDS}
    if not (is_called_for or any(map(_is_tracked, _moved_from(path, effects)))):
        return False
    return run_git(root, "check-ignore", "-q", "--", path, seconds=_SECONDS).code == _NOT_IGNORED


def _moved_from(path: str, effects: list[Effect]) -> list[str]:
    """Where the file is now, if a folder that the call takes away brings it to `path`."""
    if os.path.lexists(path):
        return []
    taken = {os.path.realpath(what) for kind, what in effects if kind == REPLACE}
    made = {os.path.realpath(what) for kind, what in effects if kind == WRITE}
    inside = [path.removeprefix(folder) for folder in made if path.startswith(f"{folder}/")]
    return [folder + rest for folder in taken for rest in inside if os.path.lexists(folder + rest)]


def _is_tracked(path: str) -> bool:
    """Whether a change to the file shows in this project's own `git diff`."""
    folder, name = os.path.split(path)
    if not (folder and home.locate(folder).project):
        return False
    listed = run_git(folder, "--literal-pathspecs", "ls-files", "--", name, seconds=_SECONDS)
    return listed.ok and bool(listed.out)
