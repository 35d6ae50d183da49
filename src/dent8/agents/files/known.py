"""Which files coding agents load as instructions or as memory of their own.

The guard imports this before every tool call, so the slow search is in `search.py`.
"""

import os

from dent8 import home

NAMES = (
    "AGENTS.md",
    "AGENTS.override.md",
    "AGENT.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    ".cursorrules",
    ".windsurfrules",
)
# A folder, at any depth of a project or in the user's home, and the endings that load from it.
FOLDERS: dict[str, str | tuple[str, ...]] = {
    ".agents/skills": "/skill.md",
    ".claude/agent-memory": "",
    ".claude/agent-memory-local": "",
    ".claude/agents": ".md",
    ".claude/commands": ".md",
    ".claude/rules": ".md",
    ".claude/skills": "/skill.md",
    ".codeium/windsurf/memories": "",
    ".codex/memories": "",
    ".codex/skills": "/skill.md",
    ".copilot/instructions": ".md",
    ".cursor/agents": ".md",
    ".cursor/rules": (".md", ".mdc"),
    ".cursor/skills": "/skill.md",
    ".devin/rules": ".md",
    ".gemini/skills": "/skill.md",
    ".github/instructions": ".md",
    ".opencode/skills": "/skill.md",
    ".windsurf/rules": ".md",
}
FILES = (
    ".claude/AGENTS.md",
    ".claude/CLAUDE.md",
    ".copilot/copilot-instructions.md",
    ".devin/global_rules.md",
    ".gemini/system.md",
    ".github/copilot-instructions.md",
    ".windsurf/global_rules.md",
)
USER_FILES = (
    ".codex/AGENTS.md",
    ".codex/AGENTS.override.md",
    ".config/devin/AGENTS.md",
    ".config/opencode/AGENTS.md",
    ".gemini/GEMINI.md",
)
MANAGED_FILES = ("/etc/claude-code/CLAUDE.md", "/Library/Application Support/ClaudeCode/CLAUDE.md")
# Each holds a folder per project, with the client's notes on that project under `memory`.
AUTO_MEMORY = (".claude/projects", ".gemini/tmp")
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

CLIENT_FOLDERS = tuple({folder.partition("/")[0] + "/" for folder in FOLDERS})
_ENDINGS = tuple(f"/{name.lower()}" for name in NAMES + FILES)


def user_path(relative: str) -> str:
    """Where this user has what is by default at `~/relative`."""
    first, slash, rest = relative.partition("/")
    variable, suffix = MOVED_BY.get(first, ("", ""))
    if variable and (moved := os.environ.get(variable)):
        return os.path.abspath(moved + suffix + slash + rest)
    return os.path.expanduser(f"~/{relative}")


def is_within(path: str, folder: str) -> bool:
    """Letter case is ignored here and throughout, as macOS ignores it."""
    return (path.lower() + "/").startswith(folder.lower().rstrip("/") + "/")


def has_instruction_name(relative: str) -> bool:
    """Whether clients load a file at this path below a project's root or the user's home."""
    path = "/" + relative.lower()
    if path.endswith(_ENDINGS):
        return True
    if any(f"/{folder}/" in path and path.endswith(ends) for folder, ends in FOLDERS.items()):
        return True
    parts = path.split("/")
    return "/".join(parts[1:3]) in AUTO_MEMORY and parts[4:5] == ["memory"]


def is_auto_memory(path: str) -> bool:
    """Whether it is among the notes that a client keeps for itself."""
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
        if is_within(path, folder) and (rest.lower().startswith(CLIENT_FOLDERS) or "/" not in rest):
            return rest
    return None


def is_loaded_as(path: str, root: str, known: set[str]) -> bool:
    """Whether a client in `root` would load `path`, which need not exist. No link is followed."""
    by_name = has_instruction_name(client_relative(path, root) or "")
    return by_name or path.lower() in map(str.lower, known)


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
    paths = [f"{folder.rstrip('/')}/{name}" for folder in folders for name in (*NAMES, *FILES[:2])]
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
