"""Where an agent works, and which of the repository's files a prompt or a tool call is about."""

import os

from dent8 import home
from dent8.core.globs import branch_matches, folder_matches, path_matches
from dent8.delivery.catalog import Globs

MOST_PATHS = 200  # of one prompt or call that are looked at
_LONGEST_PATH = 1000
_AROUND_PATHS = str.maketrans(dict.fromkeys("\"'`<>,;|=\u2018\u2019\u201c\u201d", " "))

Touched = tuple[str, bool]  # a path from the root, and whether it is a folder


class Place:
    __slots__ = ("branch", "folder", "root", "start")

    def __init__(self, location: home.Location | None) -> None:
        """Memory that was opened in no folder has no location."""
        self.root = location.root if location else ""
        self.start = location.start if location else ""
        self.branch = location.branch() if location else None
        self.folder = self._from_root(self.start) or ""

    def is_on(self, branches: Globs) -> bool:
        return not branches or branch_matches(branches, self.branch)

    def is_in(self, paths: Globs) -> bool:
        return not paths or folder_matches(paths, self.folder)

    def touched(self, paths: list[str]) -> list[Touched]:
        """Those that lie in the repository. A link counts by its own name and by its target's."""
        found: dict[str, bool] = {}
        for path in list(dict.fromkeys(paths))[:MOST_PATHS]:
            if len(path) > _LONGEST_PATH or "\0" in path:
                continue
            full = os.path.normpath(os.path.join(self.start, path))
            for spelling in (full, os.path.realpath(full)) if self.root else (full,):
                inside = self._from_root(spelling)
                if inside and inside not in found:
                    found[inside] = os.path.isdir(spelling)
        return list(found.items())

    def named_in(self, text: str) -> list[str]:
        """The words of a text that look like paths. People give them from here or from the root."""
        paths = []
        for word in dict.fromkeys(text.translate(_AROUND_PATHS).split()):
            word = word.lstrip("@([*").partition("](")[0].partition("#")[0]
            if "://" in word:
                continue
            word = word.partition(":")[0].rstrip(".!?)]*")
            if "/" not in word and "." not in word:
                continue
            from_root = os.path.join(self.root, word)
            here = os.path.join(self.start, word)
            top = os.path.join(self.root, word.partition("/")[0])
            if self.folder and not os.path.exists(here) and os.path.exists(top):
                paths.append(from_root)
            else:
                paths.append(here)
            if len(paths) == MOST_PATHS:
                break
        return paths

    def _from_root(self, path: str) -> str | None:
        if not self.root:
            return None if path.startswith(("/", "..")) else path
        if path.startswith(f"{self.root}/"):
            return path[len(self.root) + 1 :]
        return None


def first_match(paths: Globs, touched: list[Touched]) -> str | None:
    for path, is_folder in touched:
        if path_matches(paths, path) or (is_folder and folder_matches(paths, path)):
            return path
    return None
