"""The files that a call would change or show, as `edit:` and `read:` patterns name them.

A glob starts at the root of the checkout, or of another worktree of the same repository. One that
starts with `/` is also tried from the root of the disk, and one with `~/` from the home folder. A
link counts under its own name and under its target's.
"""

import os
import sys

from dent8 import home
from dent8.agents.guard.effects import (
    READ,
    READ_TREE,
    REPLACE,
    WRITE,
    WRITE_ENDING,
    WRITES_IN,
    Effect,
)
from dent8.agents.guard.payloads import ToolCall

# These are given a file, and show nothing of what is in it.
_SHOW_NOTHING = "rm touch chmod chown mkdir rmdir unlink tee wc file readlink basename dirname find"
_GIT_SHOWS = ("diff", "show", "blame", "grep", "log")
_IGNORES_CASE = sys.platform == "darwin"


class RuledPaths:
    def __init__(
        self, kind: str, call: ToolCall, effects: list[Effect], place: home.Location
    ) -> None:
        self._place = place
        self._by_shell = bool(call.scripts())
        self._is_read = kind == "read"
        self._roots: dict[str, str] = {}
        named = _shown(call, effects) if self._is_read else _changed(effects, place.root)
        # Each path, and whether all below it is meant too.
        self._paths = {
            (spelling, is_whole)
            for path, is_whole in set(named)
            for spelling in (os.path.normpath(path), os.path.realpath(path))
        }
        self._text = "\n".join(path for path, _ in self._paths).lower()
        # A search of the whole checkout is no read of one file, but a removal is an edit of it.
        removed = (path for effect, path in effects if effect == REPLACE and not self._is_read)
        self._folders = sorted({os.path.realpath(path) for path in removed if os.path.isdir(path)})

    def first_match(self, glob: str, clue: str) -> str | None:
        if clue not in self._text and not self._folders:
            return None
        for path, is_whole in sorted(self._paths):
            if clue in path.lower() and self._matches(glob, path, is_whole):
                return path.removeprefix(f"{self._place.root}/")
        for folder in self._folders:
            if self._holds(glob, folder):
                return folder.removeprefix(f"{self._place.root}/")
        return None

    def _matches(self, glob: str, path: str, is_whole: bool) -> bool:
        from dent8.core.globs import folder_matches, path_matches

        is_folder = os.path.isdir(path)
        if self._is_read and self._by_shell and not (os.path.isfile(path) or is_whole):
            return False  # any word of a command may be taken for a path
        for start, pattern in self._starts(glob, path):
            inside = _below(start, path)
            if _IGNORES_CASE:
                pattern, inside = pattern.lower(), inside.lower()
            if inside and path_matches([pattern], inside, is_folder):
                return True
            if is_folder and is_whole and folder_matches([pattern], inside):
                return True
        return False

    def _holds(self, glob: str, folder: str) -> bool:
        """Whether a folder has in it the place where a glob's plain beginning leads."""
        for start, pattern in self._starts(glob, folder):
            names = pattern.strip("/").split("/")
            plain = []
            while names and not any(char in names[0] for char in "*?[\\"):
                plain.append(names.pop(0))
            place = os.path.join(start, *plain)
            if plain and _below(folder, place) and os.path.lexists(place):
                return True
        return False

    def _starts(self, glob: str, path: str) -> list[tuple[str, str]]:
        if glob.startswith("~/"):
            user = home.user_home()
            return [(folder, glob[1:]) for folder in (user, os.path.realpath(user))]
        starts = [(self._root_over(path), glob)]
        if glob.startswith("/") and not _below(starts[0][0], path):
            starts.append(("/", glob))
        return starts

    def _root_over(self, path: str) -> str:
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if folder not in self._roots:
            other = home.locate(folder)
            is_worktree = other.git is not None and other.git == self._place.git
            self._roots[folder] = other.root if is_worktree else self._place.root
        return self._roots[folder]


def _changed(effects: list[Effect], root: str) -> list[tuple[str, bool]]:
    kinds = {WRITE: False, WRITE_ENDING: False, REPLACE: True, WRITES_IN: True}
    return [(os.path.join(root, path), kinds[kind]) for kind, path in effects if kind in kinds]


def _shown(call: ToolCall, effects: list[Effect]) -> list[tuple[str, bool]]:
    skipped: set[int] = set()
    shown = []
    for run in call.runs:
        if run.wraps:
            continue
        own = effects[run.first : run.last]
        is_git_upkeep = run.name == "git" and set(_GIT_SHOWS).isdisjoint(run.arguments)
        if run.name in _SHOW_NOTHING.split() or is_git_upkeep:
            skipped.update(range(run.first, run.last))
            continue
        if run.name == "cp":
            copies = {path for kind, path in own if kind == WRITE}
            skipped.update(at for at, (_, path) in enumerate(own, run.first) if path in copies)
        for word in run.wildcards:
            from dent8.agents.guard.wildcards import MOST_MATCHES, matches

            shown += [(path, False) for path in matches(word, run.folder, MOST_MATCHES)]
    for at, (kind, path) in enumerate(effects):
        if kind in (READ, READ_TREE) and at not in skipped:
            shown.append((path, kind == READ_TREE))
    return shown


def _below(folder: str, path: str) -> str:
    """The path from that folder on, or "" if it is not inside."""
    lead = f"{folder.rstrip('/')}/"
    return path[len(lead) :] if path.startswith(lead) else ""
