"""Tells by `stat` alone whether an instruction file may have changed, or a new one appeared.

It keeps a sign of each file that was found at the start, and of each folder in which a client looks
for more. Only a folder whose own sign has changed is read again. This runs before every tool call.
"""

import os

from dent8.agents.files import known

_MOST_FOLDERS = 500
_NEVER_ENTERED = (".git", "node_modules")
_ALL_OF_IT = "*"  # in place of a folder's name, if its every file counts


class Signs:
    def __init__(self, root: str, files: dict[str, str], folders: dict[str, list[str]]) -> None:
        self.root = root
        self.files = files
        self.folders = folders  # by path: its name to a client, such as `.claude/`, and its sign

    @classmethod
    def taken(cls, root: str, start: str, files: list[str], memories: list[str]) -> "Signs":
        """`files` are those that load now, and `memories` where clients keep notes of their own."""
        paths = {*files, *known.known_files(root, None, start)}
        signs = cls(root, {path: _sign(path) for path in paths}, {})
        folders = dict.fromkeys((root, *known.folders_above(root)), "")
        for top in {place.partition("/")[0] for place in _places()}:
            folders[known.user_path(top)] = f"{top}/"
        folders |= dict.fromkeys(memories, _ALL_OF_IT)
        on_the_way = (start, *known.folders_above(start), *map(os.path.dirname, files))
        for folder in on_the_way:
            if folder.startswith(f"{root}/"):
                folders.setdefault(folder, f"{folder[len(root) + 1 :]}/")
        signs._read(list(folders.items()))
        return signs

    def renew(self) -> tuple[bool, bool]:
        """Whether any sign has changed, and whether a file's has."""
        before = dict(self.files)
        self.files = {path: _sign(path) for path in before}
        moved = [(path, name) for path, (name, sign) in self.folders.items() if _sign(path) != sign]
        if moved:
            self._read(moved)
        files_differ = self.files != before
        return files_differ or bool(moved), files_differ

    def is_unchanged(self, path: str) -> bool:
        return self.files.get(path, "") == _sign(path)

    def add(self, files: list[str]) -> None:
        self.files = {path: _sign(path) for path in files} | self.files

    def _read(self, folders: list[tuple[str, str]]) -> None:
        """Takes in their instruction files, and the folders below that may come to hold some."""
        places = _places()
        for folder, name in folders:  # the list grows meanwhile
            self.folders[folder] = [name, _sign(folder)]
            for entry in self._entries(folder, name):
                path = os.path.join(folder, entry)
                if path in self.folders or entry in _NEVER_ENTERED:
                    continue
                if not os.path.isdir(path):
                    if name == _ALL_OF_IT or known.has_instruction_name(name + entry):
                        self.files.setdefault(path, _sign(path))
                elif max(len(self.folders), len(folders)) >= _MOST_FOLDERS:
                    continue
                elif name == _ALL_OF_IT:
                    folders.append((path, name))
                elif _leads_to_instructions(f"/{name}{entry}/", places):
                    folders.append((path, f"{name}{entry}/"))

    def _entries(self, folder: str, name: str) -> list[str]:
        if not name and folder != self.root:
            # A folder above the project may be as large and as busy as /tmp.
            return [one for one in known.NAMES if os.path.lexists(os.path.join(folder, one))]
        try:
            return os.listdir(folder)
        except OSError:
            return []


def _places() -> set[str]:
    return {*known.FOLDERS, *map(os.path.dirname, known.FILES + known.USER_FILES)}


def _leads_to_instructions(folder: str, places: set[str]) -> bool:
    if any(f"/{name}/" in folder for name in known.FOLDERS):
        return True
    steps = (step for place in places for step in (place, *known.folders_above(f"/{place}")))
    return any(folder.endswith(f"/{step.strip('/')}/") for step in steps)


def _sign(path: str) -> str:
    """No program can set a file's change time back."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"
