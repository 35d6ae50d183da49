"""Which paths an agent may not touch, and as what each is protected."""

import os

from dent8 import home
from dent8.agents.files import table
from dent8.agents.files.known import (
    FOLDERS,
    client_relative,
    has_instruction_name,
    is_loaded_as,
    is_within,
    known_files,
    moved_memory,
    user_path,
)
from dent8.agents.guard.effects import CONNECTS, READ, READ_TREE, REPLACE, WRITE_ENDING

KEYS = "keys"
OWN = "own"
STORE = "store"  # as it is read, since it has the text of notes that are held
WIRING = "wiring"
INSTRUCTIONS = "instructions"

_WIRING = [
    row[0].removeprefix("~/").removesuffix("/**") for row in table.ROWS if row[1] in table.WIRING
]
# Files and folders that set a client's hooks or MCP servers, in a project or in the user's home.
WIRING_PATHS = tuple(path for path in _WIRING if path[0] != "/")
_MANAGED_WIRING = tuple(path for path in _WIRING if path[0] == "/")
# A file put in the place of one of these can only be a link or a copy that brings its own content.
SETTINGS_FOLDERS = ("/.claude", "/.codex", "/.cursor", "/.devin", "/.gemini", "/.windsurf")

Hit = tuple[str, str]  # as what a path is protected, and that path


class Protected:
    def __init__(self, location: home.Location, project: str) -> None:
        self.location = location
        self.root = location.root
        self.project = project
        self.keys = os.path.realpath(home.config_folder())
        self._known: dict[str, set[str]] = {}

    def hits(self, kind: str, path: str) -> list[Hit]:
        """The protected files that one effect touches."""
        if kind == CONNECTS:
            return [(STORE, "That database")] if self._is_own_database(path) else []
        if kind == WRITE_ENDING:
            ending = "/" + os.path.normpath(path).lower()
            known = self._known_near(self.root) | self._wiring_files()
            found = [each for each in known if each.lower().endswith(ending)]
            return [hit for each in found for hit in self._written(each, each)]
        real = os.path.realpath(path)
        if is_within(real, self.keys):
            return [(KEYS, real)]
        holds_keys = is_within(self.keys, real) and os.path.isdir(self.keys)
        if kind in (READ_TREE, REPLACE) and holds_keys and real != self.root:
            return [(KEYS, self.keys)]
        if kind in (READ, READ_TREE):
            return self._read(kind, real)
        if real == os.devnull:
            return []
        if kind == REPLACE and "/node_modules/" in real.removeprefix(self.root):
            return [(OWN, real)] if self._is_own(real) else []  # packages ship instruction files
        folder, name = os.path.split(path.rstrip("/"))
        named = os.path.normpath(os.path.join(os.path.realpath(folder), name))
        if kind == REPLACE and os.path.islink(path):
            real = named  # removing a link leaves what it leads to
        hits = [
            hit for each in {os.path.normpath(path), named} for hit in self._written(each, real)
        ]
        return hits + (self._below(real) if kind == REPLACE and os.path.isdir(real) else [])

    def _read(self, kind: str, real: str) -> list[Hit]:
        if is_within(real, self.root) and not self._store_urls() and not self._holds_home():
            return []
        stores = [home.data_folder(), home.state_folder()]
        stores += (path for url in self._store_urls() for path in _store_files(url, self.root))
        for store in map(os.path.realpath, stores):
            is_searched = kind == READ_TREE and not is_within(self.root, real)
            if is_within(real, store) or (is_searched and is_within(store, real)):
                return [(STORE, store)]
        return []

    def _holds_home(self) -> bool:
        return is_within(home.data_folder(), self.root)

    def _store_urls(self) -> list[str]:
        return list(filter(None, (self.location.store, os.environ.get("DENT8_STORE_URL"))))

    def _is_own_database(self, word: str) -> bool:
        """By what follows the user and password, which git's config does not have."""
        ours = (url.rpartition("@")[2].partition("?")[0] for url in self._store_urls())
        return any(url.removeprefix("postgresql://") in word for url in ours if "/" in url)

    def _written(self, path: str, real: str) -> list[Hit]:
        if self._is_own(real):
            return [(OWN, real)]
        for spelling in {path, real}:
            relative = f"/{client_relative(spelling, self.root)}".lower()
            if is_wiring(relative) or any(is_within(spelling, one) for one in _MANAGED_WIRING):
                return [(WIRING, spelling)]
            if relative.endswith(SETTINGS_FOLDERS) and not os.path.isdir(real):
                return [(WIRING, spelling)]
        if real in self._wiring_files():
            return [(WIRING, real)]
        known = self._known_near(os.path.dirname(real))
        if os.path.isdir(real) and not os.path.islink(real):
            return []
        if any(is_loaded_as(each, self.root, known) for each in {path, real}):
            return [(INSTRUCTIONS, real)]
        for place in self._moved_memory():
            if any(is_within(each, place) for each in {path, real}):
                return [(INSTRUCTIONS, real)]
        if os.path.isfile(real) and os.lstat(real).st_nlink > 1:
            twins = [
                each for each in known if os.path.isfile(each) and os.path.samefile(each, real)
            ]
            return [(INSTRUCTIONS, twin) for twin in twins]
        return []

    def _below(self, folder: str) -> list[Hit]:
        """What removing or moving a folder takes along."""
        loaded = self._known_near(self.root) | {
            place for name in FOLDERS for place in (f"{self.root}/{name}", user_path(name))
        }
        loaded |= self._moved_memory()
        groups = ((OWN, self._own_paths()), (WIRING, self._wiring_files()), (INSTRUCTIONS, loaded))
        hits = [
            (protection, path)
            for protection, paths in groups
            for path in sorted(paths)
            if is_within(path, folder) and os.path.exists(path)
        ]
        relative = client_relative(f"{folder}/any", self.root) or ""
        if (
            has_instruction_name(relative)
            or has_instruction_name(f"{relative}.md")
            or any(is_within(folder, place) for place in self._moved_memory())
        ):
            hits.append((INSTRUCTIONS, folder))
        return hits

    def _moved_memory(self) -> set[str]:
        if table.MEMORY not in self._known:
            starts = (self.location.start, os.environ.get("CLAUDE_PROJECT_DIR", ""))
            self._known[table.MEMORY] = set(moved_memory(self.root, *starts))
        return self._known[table.MEMORY]

    def _known_near(self, folder: str) -> set[str]:
        if folder not in self._known:
            self._known[folder] = known_files(self.root, self.project, folder)
        return self._known[folder]

    def _is_own(self, real: str) -> bool:
        return any(is_within(real, own) for own in self._own_paths())

    def _own_paths(self) -> set[str]:
        if OWN not in self._known:
            paths = [home.data_folder(), home.state_folder()]
            if self.location.marked or not self.location.git:
                paths.append(f"{self.root}/{home.MARKER}")
            if git := self.location.git:
                paths += [f"{git}/config", f"{git}/commondir"]
            if os.path.isfile(pointer := f"{self.root}/.git"):
                paths.append(pointer)
            for url in self._store_urls():
                paths += _store_files(url, self.root)
            self._known[OWN] = set(map(os.path.realpath, paths))
        return self._known[OWN]

    def _wiring_files(self) -> set[str]:
        """Those that exist, with links followed: people keep settings in a dotfiles repository."""
        if WIRING not in self._known:
            paths = [p for name in WIRING_PATHS for p in (f"{self.root}/{name}", user_path(name))]
            self._known[WIRING] = {os.path.realpath(p) for p in paths if os.access(p, os.F_OK)}
        return self._known[WIRING]


def is_wiring(relative: str) -> bool:
    path = f"/{relative}/".lower()
    return any(f"/{wiring}/".lower() in path for wiring in WIRING_PATHS)


def _store_files(url: str, root: str) -> list[str]:
    scheme, _, path = url.partition(":")
    if scheme not in ("sqlite", "file"):
        return []
    path = os.path.join(root, os.path.expanduser(path.removeprefix("//")))
    return [path + suffix for suffix in ("", "-wal", "-shm", "-journal", ".lock")]
