"""Which files coding agents load as instructions or as memory of their own.

It reads `table.py`, and holds paths against it. The guard imports this before every tool call, so
the slow search is in `search.py`.
"""

import os

from dent8 import home, quick_json
from dent8.agents.files import table
from dent8.agents.files.table import Row

_READ = [row for row in table.ROWS if row[1] not in table.WIRING]
_FILE_ROWS = [row for row in _READ if "*" not in row[0]]
_FIXED = [row[0] for row in _FILE_ROWS]

NAMES = tuple(path for path in _FIXED if "/" not in path)
FILES = tuple(path for path in _FIXED if "/" in path and path[0] not in "~/")
USER_FILES = tuple(path[2:] for path in _FIXED if path[0] == "~")
MANAGED_FILES = tuple(path for path in _FIXED if path[0] == "/")
# Each holds a folder per project, with the client's notes on that project under `memory`.
AUTO_MEMORY = {row[0][2:].partition("/*/")[0]: row for row in _READ if "/*/" in row[0]}
# The variables that move a folder out of the user's home, and what the client appends to each.
MOVED_BY = {
    ".claude": ("CLAUDE_CONFIG_DIR", ""),
    ".codex": ("CODEX_HOME", ""),
    ".config": ("XDG_CONFIG_HOME", ""),
    ".copilot": ("COPILOT_HOME", ""),
    ".gemini": ("GEMINI_CLI_HOME", "/.gemini"),
}
IMPORT_DEPTH = 5
IMPORTER_BYTES = 4_000_000


def _by_folder() -> dict[str, list[tuple[str, Row]]]:
    folders: dict[str, list[tuple[str, Row]]] = {}
    for row in _READ:
        folder, is_folder, ending = row[0].removeprefix("~/").partition("/**")
        if is_folder and "*" not in folder:
            folders.setdefault(folder, []).append((ending.removeprefix("/*").lower(), row))
    return folders


# A folder, at any depth of a project or in the user's home, and the endings that load from it.
FOLDERS = _by_folder()
# Other programs keep their files in `.config` and `Library` too.
CLIENT_FOLDERS = tuple(
    {name.partition("/")[0] + "/" for name in FOLDERS} - {".config/", "Library/"}
)
_IN_HOME = (*CLIENT_FOLDERS, f"{table.MAC_CODE.lower()}/")
_ENDINGS = tuple(f"/{name.lower()}" for name in NAMES + FILES)
_FILES_ABOVE = (*NAMES, *(path for path in FILES if path.startswith(".claude/")))
_CLAUDE_SETTINGS = [
    row[0]
    for row in table.ROWS
    if row[1] == table.SETTINGS and row[2][0] == table.CLAUDE and "settings" in row[0]
]


def user_path(relative: str) -> str:
    """Where this user has what is by default at `~/relative`."""
    first, slash, rest = relative.partition("/")
    variable, suffix = MOVED_BY.get(first, ("", ""))
    if variable and (moved := os.environ.get(variable)):
        return os.path.abspath(moved + suffix + slash + rest)
    return os.path.expanduser(f"~/{relative}")


def is_within(path: str, folder: str) -> bool:
    """Letter case is ignored, as macOS ignores it."""
    return (path.lower() + "/").startswith(folder.lower().rstrip("/") + "/")


def ignores_case(folder: str) -> bool:
    """Whether the file system there finds a name in another case. If nothing can tell, it may.

    It writes nothing: it asks for an entry of the nearest folder by the opposite letters.
    """
    for nearest in (folder, *folders_above(folder)):
        try:
            names = os.listdir(nearest)
        except OSError:
            continue
        for name in names:
            other = name.swapcase()
            if name.isascii() and other != name:
                return other not in names and os.path.lexists(os.path.join(nearest, other))
        if os.path.ismount(nearest):
            break
    return True


def rows_for(relative: str) -> list[Row]:
    """The rows by which clients read a file at this path, whatever the case of its letters."""
    path = "/" + relative.lower()
    rows = []
    if path.endswith(_ENDINGS):
        rows += [row for row in _FILE_ROWS if path.endswith(f"/{row[0].lower()}")]
    if "/." not in path and "/library/" not in path:
        return rows
    for folder, endings in FOLDERS.items():
        if f"/{folder.lower()}/" in path:
            rows += [row for ending, row in endings if path.endswith(ending)]
    parts = path.split("/")
    holder = "/".join(parts[1:3])
    if holder in AUTO_MEMORY and parts[4:5] == ["memory"]:
        rows.append(AUTO_MEMORY[holder])
    return rows


def has_instruction_name(relative: str) -> bool:
    """Whether clients may load a file at this path below a project's root or the user's home."""
    return bool(rows_for(relative))


def loads_by_name(path: str, relative: str) -> bool:
    """As `has_instruction_name`, but `docs/agents.md` is a page where the disk tells case apart.

    In the top folder and in a client's own, any spelling counts: some clients ignore case there.
    """
    rows = rows_for(relative)
    if not rows:
        return False
    folder, name = os.path.split(relative)
    if not folder or name in NAMES or any(row[0] not in NAMES for row in rows):
        return True
    return ignores_case(os.path.dirname(path))


def moved_memory(root: str, *starts: str) -> list[str]:
    """Where Claude Code's settings put its memory, for a session in `root` or one of `starts`.

    Every settings file counts, whichever of them wins, and is read as it is now.
    """
    git = home.locate(root).git if root else None
    folders = {root, *starts, os.path.dirname(git or "")} - {""}
    user = os.path.expanduser("~")
    places = []
    for file in _claude_settings(folders):
        named = _memory_named_in(file)
        if not named:
            continue
        # A folder that holds the project or the home folder is not memory through and through.
        if any(is_within(os.path.realpath(each), named) for each in (user, root or user)):
            named = os.path.join(named, "MEMORY.md")
        places.append(named)
    return places


def _claude_settings(folders: set[str]) -> list[str]:
    files = []
    for path in _CLAUDE_SETTINGS:
        if path.endswith("/**"):
            folder = path.removesuffix("/**")
            if os.access(folder, os.R_OK) and os.path.isdir(folder):
                files += [f"{folder}/{name}" for name in os.listdir(folder)]
        elif path.startswith("/"):
            files.append(path)
        else:
            files.append(user_path(path.removeprefix("~/")))
            files += [f"{folder}/{path}" for folder in folders if path[0] != "~"]
    return files


def _memory_named_in(file: str) -> str | None:
    """The client takes nothing from a broken file, and no relative path."""
    text = read_text(file)
    if table.MEMORY_KEY not in text:
        return None
    try:
        settings = quick_json.loads(text)
        named = settings.get(table.MEMORY_KEY) if isinstance(settings, dict) else None
        if isinstance(named, str) and named.startswith(("/", "~/")):
            # The client names files in UTF-8, whatever the locale.
            return os.path.realpath(os.path.expanduser(os.fsdecode(named.encode())))
    except (ValueError, RecursionError):
        pass
    return None


def is_moved_memory(path: str, root: str, *starts: str) -> bool:
    return any(is_within(path, place) for place in moved_memory(root, *starts))


def is_auto_memory(path: str, root: str = "", *starts: str) -> bool:
    """Whether it is among the notes that a client keeps for itself."""
    if is_moved_memory(path, root, *starts):
        return True
    for folder in (os.path.realpath(user_path(name)) for name in AUTO_MEMORY):
        if is_within(path, folder):
            return path[len(folder) :].lower().split("/")[2:3] == ["memory"]
    return is_within(path, os.path.realpath(user_path(".codex/memories")))


def client_relative(path: str, root: str) -> str | None:
    """`path` as a client working in `root` would name it, or None where no client looks."""
    if is_within(path, root):
        return path[len(root) + 1 :]
    for name in MOVED_BY:
        for folder in (user_path(name), os.path.realpath(user_path(name))):
            if is_within(path, folder):
                return name + path[len(folder) :]
    if (other := home.locate(os.path.dirname(path))).project and is_within(path, other.root):
        return path[len(other.root) + 1 :]
    user = os.path.expanduser("~")
    for folder in (user, os.path.realpath(user), *folders_above(root)):
        rest = path[len(folder.rstrip("/")) + 1 :]
        if is_within(path, folder) and (rest.lower().startswith(_IN_HOME) or "/" not in rest):
            return rest
    return None


def is_loaded_as(path: str, root: str, known: set[str]) -> bool:
    """Whether a client in `root` would load `path`, which need not exist. No link is followed."""
    if path in known or loads_by_name(path, client_relative(path, root) or ""):
        return True
    return path.lower() in map(str.lower, known) and ignores_case(os.path.dirname(path))


def known_files(root: str, project: str | None, near: str) -> set[str]:
    """The instruction files that can be named without a search, and where their links lead.

    These are the last recorded list, the files at fixed places in and above `root` and `near`,
    and what those import today. An import counts even while its file is missing.
    """
    found = with_imports(fixed_files(root, near))
    found |= {os.path.realpath(path) for path in found}
    if project:
        listed = read_text(_record_file(project)).split("\0")
        found |= {os.path.join(root, path) for path in listed if path}
    return found


def fixed_files(root: str, near: str) -> list[str]:
    """The instruction files that exist at fixed places."""
    folders = {root, near, *folders_above(root), *folders_above(near)}
    paths = [f"{folder.rstrip('/')}/{name}" for folder in folders for name in _FILES_ABOVE]
    paths += [f"{root}/{name}" for name in FILES]
    paths += [*map(user_path, FILES + USER_FILES), *MANAGED_FILES]
    return [path for path in paths if os.access(path, os.F_OK)]


def folders_above(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) or "/" for end in range(len(parts) - 1, 0, -1)]


def with_imports(files: list[str]) -> set[str]:
    found = level = set(files)
    for _ in range(IMPORT_DEPTH):
        level = {imported for path in level for imported in _imports(path)} - found
        found = found | level
    return found


def _imports(path: str) -> set[str]:
    """The `@path` mentions outside code, which clients replace by the file's text."""
    text = read_text(path)
    if "@" not in text:
        return set()
    names: set[str] = set()
    fenced = False
    for line in text.split("\n"):
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        elif "@" in line and not fenced:
            names.update(mentions(" ".join(line.split("`")[::2])))
    folders = {os.path.dirname(path), os.path.dirname(os.path.realpath(path))}
    return {
        os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
        for folder in folders
        for name in names
    }


def mentions(prose: str) -> list[str]:
    """The names after each `@` that starts a word."""
    words = (word.lstrip("(*_") for word in prose.replace("\\ ", "\0").split())
    names = (word[1:].partition("#")[0] for word in words if word.startswith("@"))
    return [*filter(None, (name.rstrip(".,;:!?)*_").replace("\0", " ") for name in names))]


def read_text(path: str) -> str:
    """The start of a regular file, or nothing: a pipe or a device must not stall the guard."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            text = file.read(IMPORTER_BYTES).decode(errors="surrogateescape")
    except OSError:
        return ""
    return text.removeprefix("\ufeff")


def record_instruction_files(project: str, root: str, files: list[str]) -> None:
    """Leave what the search found for the guard, which has no time to search."""
    root = os.path.realpath(root)
    paths = {*files, *map(os.path.realpath, files)}
    listed = "\0".join(sorted(path.removeprefix(f"{root}/") for path in paths))
    os.makedirs(home.project_folder(project), mode=0o700, exist_ok=True)
    draft = f"{_record_file(project)}.{os.getpid()}"
    with open(draft, "wb") as file:
        file.write(os.fsencode(listed))
    os.replace(draft, _record_file(project))


def _record_file(project: str) -> str:
    return os.path.join(home.project_folder(project), "instruction-files")
