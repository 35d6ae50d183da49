"""Which rules a client loads by itself from a checkout, as its files are now.

A rule that is listed here is not told to that client, so in any doubt it is left off. Each client's
files were checked against the real client, and `tests/clients` does that again.
"""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from dent8.agents.files.known import folders_above, user_path
from dent8.agents.files.reading import NotFollowed, RuleReader, name_of, read_text
from dent8.agents.files.rule_scope import folder_of, is_beyond_root
from dent8.agents.files.search import setting
from dent8.core.client_files import CLAUDE_BELOW_ROOT
from dent8.core.errors import Refused
from dent8.core.outline import Outline, wording
from dent8.delivery.catalog import NO_FOLDER, Load
from dent8.memory.cataloguing import NOTHING_LOADED, Loaded
from dent8.memory.transfer.import_source import Source

_CODEX_BYTES = 32_768  # of all its files together. It drops the rest.
_ANY_USE = ("read", "write")
_CLAUDES_RULES = ".claude/rules/**/*.md"
_COPILOTS_OWN = ".github/copilot-instructions.md"
_PERSONAL = {
    "claude-code": ".claude/CLAUDE.md",
    CLAUDE_BELOW_ROOT: ".claude/CLAUDE.md",
    "codex": ".codex/AGENTS.md",
    "gemini": ".gemini/GEMINI.md",
}


class _Habit(NamedTuple):
    names: tuple[str, ...]  # that it loads from the root, and from a folder that it starts in
    rule_files: tuple[str, ...] = ()  # globs, from the root or from a folder
    uses: tuple[str, ...] = ()  # of a file, at which it loads the rules for that file
    folder_uses: tuple[str, ...] = ()  # and those at which it loads the `names` of its folder
    follows_includes: tuple[str, ...] = ()  # in the files whose names end so


def loaded_by(client: str, root: str | None, imported: Sequence[str]) -> Loaded:
    """`imported` are the names of the imported files. Only their folders are looked at."""
    habit = _habit(client, root) if root else None
    if root is None or habit is None:
        return NOTHING_LOADED
    folders = sorted({"", *map(folder_of, imported)})
    paths = [path for folder in folders for path in _files_in(client, habit, root, folder)]
    if client in _PERSONAL and any(is_beyond_root(name) for name in imported):
        paths.append(user_path(_PERSONAL[client]))

    rules: dict[str, list[tuple[tuple[str, ...], Load]]] = {}
    read: list[str] = []
    at_every_start = set()
    for path in paths:
        own, sources = name_of(path, root), _read(habit, root, path)
        read += sources
        is_for_a_part = any(
            one.outline and one.outline.paths for one in islice(sources.values(), 1)
        )
        for name, source in sources.items():
            outline = source.outline
            if outline is None or outline.told != "as usual":
                continue
            if is_for_a_part and not outline.paths:
                continue  # it applies everywhere, and the client has it only with its includer
            if not outline.paths:
                at_every_start.add(name)
            load = _load(habit, own, outline.paths)
            for words in _wordings(source, outline):
                rules.setdefault(words, []).append((outline.paths, load))
    files = (os.path.join(root, os.path.expanduser(name)) for name in read)
    rivals = (os.path.join(root, name) for name in ("CLAUDE.md", "AGENTS.override.md"))
    return Loaded(rules, frozenset(at_every_start), tuple(dict.fromkeys([*files, *rivals])))


def _read(habit: _Habit, root: str, path: str) -> dict[str, Source]:
    """A file, and those that come with it."""
    reader = RuleReader(root, text_of=_no_includes)
    if path.endswith(habit.follows_includes):
        reader = RuleReader(root, text_of=read_text)
    with suppress(Refused):  # what cannot be read is told
        reader.read(name_of(path, root), read_text(path))
    return reader.sources


def _wordings(source: Source, outline: Outline) -> Iterator[str]:
    for item, row in zip(source.items, outline.rows, strict=True):
        nodes = [outline.nodes[number] for number in outline.nodes_over(row)]
        yield from {wording(item.value.text, nodes, row.start), wording(item.value.text, (), 0)}


def _load(habit: _Habit, name: str, paths: tuple[str, ...]) -> Load:
    if not paths:
        return "", ()
    if os.path.basename(name) in habit.names:
        return folder_of(name), habit.folder_uses
    return NO_FOLDER, habit.uses


def _habit(client: str, root: str) -> _Habit | None:
    """None for a client that has not been tried, or whose settings change what it loads."""
    if client == "claude-code":
        return _claude_habit(root, follows_includes=("",))
    if client == CLAUDE_BELOW_ROOT:  # it skips an include from outside the folder that it starts in
        return _claude_habit(root, follows_includes=())
    if client == "codex" and not _is_set(root, ".codex/config.toml", "project_doc_max_bytes"):
        return _Habit(("AGENTS.md",))
    if client == "gemini" and _gemini_trusts(root):
        named = _is_set(root, ".gemini/settings.json", "context", "fileName") or "GEMINI.md"
        listed = named if isinstance(named, list) else [named]
        return _Habit(tuple(map(str, listed)), folder_uses=_ANY_USE, follows_includes=("",))
    if client == "copilot":
        return _Habit(
            ("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
            (_COPILOTS_OWN, ".github/instructions/**/*.instructions.md", _CLAUDES_RULES),
            uses=("read",),
            folder_uses=("read",),
            follows_includes=("/AGENTS.md", "/CLAUDE.md", _COPILOTS_OWN),
        )
    return None


def _claude_habit(root: str, follows_includes: tuple[str, ...]) -> _Habit | None:
    if _is_set(root, ".claude/settings*.json", "claudeMdExcludes"):
        return None
    names = ("CLAUDE.md", ".claude/CLAUDE.md")
    habit = _Habit(names, (_CLAUDES_RULES,), _ANY_USE, _ANY_USE, follows_includes)
    folders, own = (root, *folders_above(root)), (*names, "CLAUDE.local.md")
    if any(os.path.exists(os.path.join(at, name)) for at in folders for name in own):
        return habit
    return habit._replace(names=("CLAUDE.md", "AGENTS.md"), folder_uses=("read",))


def _files_in(client: str, habit: _Habit, root: str, folder: str) -> Iterator[str]:
    paths = [os.path.join(root, folder, name) for name in habit.names]
    paths = list(filter(os.path.isfile, paths))
    if client.startswith("claude-code") and "AGENTS.md" in habit.names:
        paths = paths[:1]  # it takes AGENTS.md only in place of CLAUDE.md
    yield from (path for path in paths if client != "codex" or _codex_reads_all(path, root))
    for pattern in habit.rule_files:
        if not folder or pattern == _CLAUDES_RULES:
            place = glob.escape(os.path.join(root, folder))
            yield from glob.glob(os.path.join(place, pattern), recursive=True)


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
