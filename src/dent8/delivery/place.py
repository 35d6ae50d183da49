"""Where an agent works, and which of the repository's files a prompt or a tool call is about."""

import os

from dent8 import home
from dent8.core.globs import branch_matches, folder_matches, path_matches
from dent8.delivery.catalog import Globs

MOST_PATHS = 200  # of one prompt or call that are looked at
_LONGEST_PATH = 1000
_QUOTES = "`\"'"
_AROUND_PATHS = str.maketrans(dict.fromkeys(_QUOTES + "<>,;:|=\u2018\u2019\u201c\u201d", " "))

# A path from the root of its checkout, whether it is a folder, and that checkout's branch.
Touched = tuple[str, bool, str | None]


class Place:
    __slots__ = ("_checkouts", "_git", "branch", "folder", "root", "start")

    def __init__(self, location: home.Location | None) -> None:
        """Memory that was opened in no folder has no location."""
        self.root = location.root if location else ""
        self.start = location.start if location else ""
        self.branch = location.branch() if location else None
        self.folder = self.start[len(self.root) + 1 :]
        self._git = location.git if location else None
        self._checkouts: dict[str, tuple[str, str | None]] = {}

    def is_on(self, branches: Globs) -> bool:
        return is_on(branches, self.branch)

    def is_in(self, paths: Globs) -> bool:
        return not paths or folder_matches(paths, self.folder)

    def touched(self, paths: list[str]) -> list[Touched]:
        """Those in any worktree of the repository. A link counts by both of its names."""
        found: dict[Touched, None] = {}
        for path in list(dict.fromkeys(paths))[:MOST_PATHS]:
            if len(path) > _LONGEST_PATH or "\0" in path:
                continue
            full = os.path.normpath(os.path.join(self.start, path))
            if not self.root:
                if not full.startswith(("/", "..")):
                    found[full, False, None] = None
                continue
            for spelling in {full: None, os.path.realpath(full): None}:
                is_folder = os.path.isdir(spelling)
                root, branch = self._checkout_of(
                    spelling if is_folder else os.path.dirname(spelling)
                )
                if f"{spelling}/".startswith(f"{root}/"):
                    found[spelling[len(root) + 1 :], is_folder, branch] = None
        return list(found)

    def named_in(self, text: str) -> list[str]:
        """The parts of a text that look like paths. People give them from here or from the root."""
        quoted = [part for mark in _QUOTES for part in text.split(mark)[1:-1:2] if " " in part]
        words = [word for word in text.split() if "://" not in word]
        words = " ".join(words).replace("](", " ").translate(_AROUND_PATHS).split()
        paths = []
        for word in dict.fromkeys(words):
            word = word.lstrip("@([").partition("#")[0].rstrip(".!?)]")
            if "/" in word or "." in word:
                paths += self._meant_by(word)
            if len(paths) >= MOST_PATHS:
                break
        spaced = (path for part in quoted[:MOST_PATHS] for path in self._meant_by(part))
        return [*filter(os.path.lexists, spaced), *paths]

    def _meant_by(self, word: str) -> list[str]:
        if word.startswith("**") and word.endswith("**"):
            word = word.strip("*")  # Markdown's bold
        path = os.path.join(self.start, word)
        top = os.path.join(self.root, word.partition("/")[0])
        if self.folder and not os.path.exists(path) and os.path.exists(top):
            path = os.path.join(self.root, word)
        if "*" not in word:
            return [path]
        # One folder's files are listed. Anything wider stands for the folder that it starts from.
        folder, name = os.path.split(path)
        if "*" in folder or "**" in name or not os.path.isdir(folder):
            return [os.path.dirname(path.partition("*")[0]), path]
        matching = (one for one in os.listdir(folder) if path_matches([name], one))
        return [path, *(os.path.join(folder, one) for one in matching)]

    def _checkout_of(self, folder: str) -> tuple[str, str | None]:
        """The root and branch of the worktree that a folder is in, or else this one's."""
        if folder == self.root or folder == os.path.dirname(folder) or not self._git:
            return self.root, self.branch
        if folder not in self._checkouts:
            other = home.locate(folder) if os.path.exists(os.path.join(folder, ".git")) else None
            if other and other.git == self._git:
                self._checkouts[folder] = other.root, other.branch()
            else:
                self._checkouts[folder] = self._checkout_of(os.path.dirname(folder))
        return self._checkouts[folder]


def is_on(branches: Globs, branch: str | None) -> bool:
    return not branches or branch_matches(branches, branch)


def first_match(paths: Globs, branches: Globs, touched: list[Touched]) -> str | None:
    for path, is_folder, branch in touched:
        if not is_on(branches, branch):
            continue
        if not paths:
            return path
        if path and (path_matches(paths, path) or (is_folder and folder_matches(paths, path))):
            return path
    return None
