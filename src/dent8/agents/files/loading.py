"""Which rules a client loads by itself from a checkout, as its files are now.

A rule that is listed here is not told to that client, so in any doubt it is left off. Each client's
files were checked against the real client, and `tests/clients` does that again.
"""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from dent8.agents.files.known import folders_above, user_path
from dent8.agents.files.reading import NotFollowed, RuleReader, name_of, read_text
from dent8.agents.files.rule_scope import folder_of
from dent8.agents.files.search import setting
from dent8.core.errors import Refused
from dent8.core.outline import wording
from dent8.delivery.catalog import NO_FOLDER, Load
from dent8.memory.cataloguing import NOTHING_LOADED, Loaded

_CODEX_BYTES = 32_768  # of all its files together. It drops the rest.
_PERSONAL = {
    "claude-code": ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini": ".gemini/GEMINI.md",
}


class _Habit(NamedTuple):
    names: tuple[str, ...]  # that it loads from the root, and from a folder that it starts in
    rule_files: tuple[str, ...] = ()  # globs, from the root
    uses: tuple[str, ...] = ()  # of a file, at which it loads the rules for that file
    includes: bool = True


def loaded_by(client: str, root: str | None, imported: Sequence[str]) -> Loaded:
    """`imported` are the names of the imported files. Only their folders are looked at."""
    habit = _habit(client, root) if root else None
    if root is None or habit is None:
        return NOTHING_LOADED
    folders = sorted({"", *map(folder_of, imported)})
    paths = [path for folder in folders for path in _files_in(client, habit, root, folder)]
    for pattern in habit.rule_files:
        paths += glob.glob(os.path.join(glob.escape(root), pattern), recursive=True)
    if client in _PERSONAL and any(name.startswith(("/", "~/")) for name in imported):
        paths.append(user_path(_PERSONAL[client]))
    reader = RuleReader(root, text_of=read_text if habit.includes else _no_includes)
    for path in paths:
        with suppress(Refused):  # what cannot be read is told
            reader.read(name_of(path, root), read_text(path))

    rules: dict[str, list[tuple[tuple[str, ...], Load]]] = {}
    at_every_start = set()
    for name, source in reader.sources.items():
        outline = source.outline
        if outline is None or outline.told != "as usual":
            continue
        load = _load(habit, name, outline.paths, is_included=bool(outline.included_by))
        if not outline.paths:
            at_every_start.add(name)
        for item, row in zip(source.items, outline.rows, strict=True):
            nodes = [outline.nodes[number] for number in outline.nodes_over(row)]
            for words in {
                wording(item.value.text, nodes, row.start),
                wording(item.value.text, (), 0),
            }:
                rules.setdefault(words, []).append((outline.paths, load))
    read = (os.path.join(root, os.path.expanduser(name)) for name in reader.sources)
    rivals = (os.path.join(root, name) for name in ("CLAUDE.md", "AGENTS.override.md"))
    return Loaded(rules, frozenset(at_every_start), tuple(dict.fromkeys([*read, *rivals])))


def _load(habit: _Habit, name: str, paths: tuple[str, ...], is_included: bool) -> Load:
    if not paths:
        return "", ()
    is_for_its_folder = os.path.basename(name) in habit.names
    if is_for_its_folder:
        return folder_of(name), habit.uses[:1]
    return NO_FOLDER, () if is_included else habit.uses


def _habit(client: str, root: str) -> _Habit | None:
    """None for a client that has not been tried, or whose settings change what it loads."""
    if client == "claude-code" and not _is_set(root, ".claude/settings*.json", "claudeMdExcludes"):
        names = ("CLAUDE.md", ".claude/CLAUDE.md")
        folders = (root, *folders_above(root))
        own = (*names, "CLAUDE.local.md")
        if not any(os.path.exists(os.path.join(at, name)) for at in folders for name in own):
            return _Habit(("AGENTS.md",), (".claude/rules/**/*.md",), ("read", "write"))
        return _Habit(names, (".claude/rules/**/*.md",), ("read", "write"))
    if client == "codex" and not _is_set(root, ".codex/config.toml", "project_doc_max_bytes"):
        return _Habit(("AGENTS.md",), includes=False)
    if client == "gemini" and _gemini_trusts(root):
        named = _is_set(root, ".gemini/settings.json", "context", "fileName") or "GEMINI.md"
        listed = named if isinstance(named, list) else [named]
        return _Habit(tuple(map(str, listed)), uses=("read",))
    if client == "copilot":
        rule_files = (
            ".github/copilot-instructions.md",
            ".github/instructions/**/*.instructions.md",
        )
        return _Habit(("AGENTS.md", "CLAUDE.md", "GEMINI.md"), rule_files, ("read",))
    return None


def _files_in(client: str, habit: _Habit, root: str, folder: str) -> Iterator[str]:
    # Claude Code takes AGENTS.md in place of CLAUDE.md, which was tried at the root alone.
    if client == "claude-code" and folder and habit.names == ("AGENTS.md",):
        names: Sequence[str] = ("CLAUDE.md",)
    else:
        names = habit.names
    for path in (os.path.join(root, folder, name) for name in names):
        if os.path.isfile(path) and (client != "codex" or _codex_reads_all(path, root)):
            yield path


def _codex_reads_all(path: str, root: str) -> bool:
    if os.path.exists(os.path.join(os.path.dirname(path), "AGENTS.override.md")):
        return False
    folders = (at for at in folders_above(path) if f"{at}/".startswith(f"{root}/"))
    files = (
        os.path.join(at, name) for at in folders for name in ("AGENTS.md", "AGENTS.override.md")
    )
    return sum(os.path.getsize(file) for file in files if os.path.isfile(file)) <= _CODEX_BYTES


def _gemini_trusts(root: str) -> bool:
    """In a folder that it does not trust, it loads no file."""
    if _is_set(root, ".gemini/settings.json", "security", "folderTrust", "enabled") is False:
        return True
    listed = user_path(".gemini/trustedFolders.json")
    levels = (setting(listed, folder) for folder in (root, *folders_above(root)))
    return next(filter(None, levels), "") in ("TRUST_FOLDER", "TRUST_PARENT")


def _is_set(root: str, pattern: str, *keys: str) -> object:
    """A setting, from the project's files or else the user's."""
    folder, _, name = pattern.partition("/")
    for place in (os.path.join(root, folder), user_path(folder)):
        for path in sorted(glob.glob(os.path.join(glob.escape(place), name))):
            value = setting(path, *keys)
            if value is not None:
                return value
    return None


def _no_includes(path: str) -> str:
    raise NotFollowed("this client does not load.")
