"""The search for instruction files that have no fixed place."""

import glob
import os
import re
from typing import Any

from dent8 import home
from dent8.agents.files import known
from dent8.agents.files.known import (
    FOLDERS,
    fixed_files,
    has_instruction_name,
    is_within,
    loads_by_name,
    moved_memory,
    user_path,
    with_imports,
)
from dent8.agents.settings import open_settings
from dent8.core.errors import Refused
from dent8.git import run_git

CLIENT_FOLDERS = {folder.rstrip("/") for folder in known.CLIENT_FOLDERS}
# Where there is no git to say what is ignored.
NOT_THE_PROJECTS = {"node_modules", "venv", "__pycache__", "target", "build", "dist", "vendor"}


def find_instruction_files(root: str) -> list[str]:
    """The instruction and auto-memory files that clients load for `root`, and their imports."""
    root = os.path.realpath(root)
    found = with_imports(fixed_files(root, root) + _search(root))
    return sorted(filter(os.path.isfile, found))


def _search(root: str) -> list[str]:
    location = home.locate(root)
    added = _added_names(root)
    files = _listed_by_git(root) if location.git else None
    if files is None:
        files = _walk(root)
    found = [
        os.path.join(root, path)
        for path in files
        if loads_by_name(f"{root}/{path}", path) or os.path.basename(path) in added
    ]
    for folder in FOLDERS:
        for place in (os.path.join(root, folder), user_path(folder)):
            found += [
                os.path.join(place, path)
                for path in _walk(place)
                if has_instruction_name(f"{folder}/{path}") and not _is_litter(path)
            ]
    found += _moved_memory(root, files)
    return found + _auto_memory(root, location.git) + _named_in_settings(root)


def _is_litter(path: str) -> bool:
    """What a file manager or a lock leaves in a folder whose every file counts."""
    return os.path.basename(path).startswith(".") and not path.endswith((".md", ".mdc", ".toml"))


def _moved_memory(root: str, files: list[str]) -> list[str]:
    """A session that starts in a subfolder goes by that folder's settings."""
    marker = "/.claude/settings"
    starts = {f"{root}/{path.rpartition(marker)[0]}" for path in files if marker in path}
    places = moved_memory(root, *starts)
    # The folder may be one that the person keeps other things in, and the client's notes are `.md`.
    notes = [f"{place}/{path}" for place in places for path in _walk(place) if path.endswith(".md")]
    return [*filter(os.path.isfile, places), *notes]


def _listed_by_git(root: str) -> list[str] | None:
    """Ignored files count, since personal instructions usually are; ignored trees do not."""
    files = []
    for options in (
        ["--cached", "--recurse-submodules"],
        ["--others", "--exclude-standard"],
        ["--others", "--exclude-standard", "--ignored", "--directory"],
    ):
        listed = run_git(root, "ls-files", "-z", *options)
        if not listed.ok:
            return None
        files += os.fsdecode(listed.out).split("\0")
    for path in files[:]:
        if path.endswith("/") and os.path.basename(path[:-1]) in CLIENT_FOLDERS:
            files += [path + inner for inner in _walk(os.path.join(root, path))]
    return [path for path in files if "node_modules/" not in path]


def _walk(top: str) -> list[str]:
    files = []
    seen = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        seen.add(os.path.realpath(folder))
        # Rules and skills are often links into a shared folder; other links lead off the project.
        follow = not CLIENT_FOLDERS.isdisjoint(folder.split("/"))
        folders[:] = [
            name
            for name in folders
            if name not in NOT_THE_PROJECTS
            and (name in CLIENT_FOLDERS or not name.startswith("."))
            and (follow or not os.path.islink(os.path.join(folder, name)))
            and os.path.realpath(os.path.join(folder, name)) not in seen
            and not (name == "worktrees" and follow)
        ]
        files += [os.path.relpath(os.path.join(folder, name), top) for name in names]
    return files


def _auto_memory(root: str, git: str | None) -> list[str]:
    places = memory_folders(root, git)
    return [os.path.join(place, path) for place in places for path in _walk(place)]


def memory_folders(root: str, git: str | None) -> list[str]:
    """Where clients keep their own notes on a project by default. These may not exist yet."""
    # Claude Code's worktrees share the memory of the main checkout.
    checkouts = {root, os.path.dirname(git)} if git else {root}
    folders = [f".claude/projects/{re.sub('[^a-zA-Z0-9]', '-', path)}" for path in checkouts]
    # Gemini CLI takes each folder that it was started in for a project of its own.
    named = setting(user_path(".gemini/projects.json"), "projects")
    for start, name in named.items() if isinstance(named, dict) else ():
        folders += [f".gemini/tmp/{name}"] if is_within(start, root) else []
    return [user_path(f"{folder}/memory") for folder in folders]


def _added_names(root: str) -> set[str]:
    return {
        name
        for file, *keys in (
            (".codex/config.toml", "project_doc_fallback_filenames"),
            (".gemini/settings.json", "context", "fileName"),
        )
        for path in (os.path.join(root, file), user_path(file))
        for name in _names_in(path, *keys)
    }


def _named_in_settings(root: str) -> list[str]:
    patterns = [
        pattern
        for folder in (root, user_path(".config/opencode"))
        for name in ("opencode.json", "opencode.jsonc")
        for pattern in _names_in(os.path.join(folder, name), "instructions")
    ]
    patterns.append(glob.escape(os.environ.get("GEMINI_SYSTEM_MD", "")))
    for folder in filter(None, os.environ.get("COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "").split(",")):
        patterns += [f"{glob.escape(folder)}/{n}" for n in ("AGENTS.md", "**/*.instructions.md")]
    return [
        os.path.normpath(os.path.join(root, path))
        for pattern in patterns
        for path in glob.glob(os.path.expanduser(pattern), root_dir=root, recursive=True)
    ]


def _names_in(path: str, *keys: str) -> list[str]:
    value = setting(path, *keys)
    return [item for item in (value if isinstance(value, list) else [value]) if type(item) is str]


def setting(path: str, *keys: str) -> Any:
    """A client loads nothing by a settings file that is broken."""
    try:
        return open_settings(path, {}).get(*keys) if os.path.isfile(path) else None
    except Refused:
        return None
