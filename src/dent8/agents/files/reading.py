"""Reads instruction files into rules, each with the files that it includes.

A file is known by the path at which clients find it, so a link has its own name and its own scope.
An included file is a file of its own. It has the scope of the one that includes it, and stands
under the headings and the sentence that do so. One that clients also load by its name keeps its
own meaning.
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dent8.agents.files.block import find_block, split_lines
from dent8.agents.files.dead_text import blank_comments, refuse_conflicts
from dent8.agents.files.front_matter import Fields, read_front_matter
from dent8.agents.files.known import IMPORT_DEPTH
from dent8.agents.files.rule_scope import (
    RuleScope,
    folder_of,
    is_beyond_root,
    is_rule_file,
    scope_of,
)
from dent8.agents.files.split_rules import Include, Over, Split, split_rules
from dent8.core import limits
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import visible
from dent8.core.outline import LEAD_IN, Outline
from dent8.memory.transfer.import_source import Skipped, Source
from dent8.text_files import as_text, read_bytes

LINES = 20_000
_MARKDOWN = r"(?i)\.(md|mdc|mdx|markdown)\b"
_PROSE = r"(?i)\.(md|mdc|mdx|markdown|txt|rst)\Z"
_LOOKS_LIKE_A_PATH = r"\A(\.{1,2}/|~/|/)|\.[A-Za-z]{1,9}\Z"
_NOT_FOR_AGENTS = "Its front matter keeps it from coding agents (`excludeAgent`)."


class NotFollowed(Exception):
    """Why an included file is not read, as the rest of a sentence about it."""


def read_text(path: str) -> str:
    try:
        return as_text(read_bytes(path, limits.FILE_BYTES), path)
    except OSError as error:
        raise invalid(f"Cannot read {visible(path)}: {error.strerror}. Check the path.") from None


def name_of(path: str, root: str | None) -> str:
    """The same in every clone, and with no user's name in it."""
    real = os.path.realpath(path)
    spelt = _as_spelt(os.path.abspath(path), root)
    name = _from(real, root)
    if spelt is None:
        return name
    # A link beside its target, such as CLAUDE.md to AGENTS.md, is the same file to everybody.
    is_twin = is_rule_file(name) and not is_beyond_root(name) and _alike(spelt, name)
    if is_rule_file(spelt) and not is_twin:
        return spelt
    return name


def _alike(one: str, other: str) -> bool:
    return folder_of(one) == folder_of(other) and "/rules/" not in f"{one} {other}"


def _as_spelt(path: str, root: str | None) -> str | None:
    """Below the root, with no link resolved but those that lead to the root."""
    above = path
    while root and above != os.path.dirname(above):
        above = os.path.dirname(above)
        if os.path.realpath(above) == root:
            return os.path.relpath(path, above)
    return None


def _from(path: str, root: str | None) -> str:
    for folder, prefix in ((root, ""), (os.path.realpath(os.path.expanduser("~")), "~/")):
        if folder and path.startswith(f"{folder}/"):
            return prefix + path.removeprefix(f"{folder}/")
    return path


class LiveText(NamedTuple):
    lines: list[str]  # blank where the file has front matter, a comment or dent8's block
    fields: Fields | None
    comments: list[Skipped]


def live_text(name: str, text: str) -> LiveText:
    if len(text.encode()) > limits.FILE_BYTES or max(map(text.count, "\n\r")) > LINES:
        most = f"{limits.FILE_BYTES:,} bytes or {LINES:,} lines"
        raise invalid(f"{visible(name)} is over {most}. Split it.")
    raw = split_lines(text.removeprefix("\ufeff"))
    lines = [line.rstrip("\r\n").rstrip(" \t") for line in raw]
    for number in find_block(raw) or ():
        lines[number] = ""
    refuse_conflicts(lines, visible(name))
    taken, fields = read_front_matter(lines, visible(name))
    lines[:taken] = [""] * taken
    return LiveText(lines, fields, list(blank_comments(lines)))


def split_file(name: str, lines: list[str], over: Over = ()) -> Split:
    return split_rules(lines, over, line_by_line=not re.search(_MARKDOWN, name))


class RuleReader:
    """It reads each file once. `text_of` is given an included file's path, and may refuse it."""

    def __init__(
        self, root: str | None, has_scopes: bool = True, text_of: Callable[[str], str] = read_text
    ) -> None:
        self._root, self._has_scopes, self._text_of = root, has_scopes, text_of
        self.sources: dict[str, Source] = {}  # by name, in the order in which they were met
        self._scopes: dict[str, RuleScope] = {}

    def read(self, name: str, text: str) -> None:
        """A file that was asked for by name keeps its own meaning, whoever includes it."""
        outline = self.sources[name].outline if name in self.sources else None
        if outline is None or outline.included_by:
            self._read(name, text, None, (), depth=0)

    def _read(self, name: str, text: str, includer: str | None, over: Over, depth: int) -> None:
        lines, fields, skipped = live_text(name, text)
        scope = self._scopes[includer] if includer else scope_of(name, fields)
        self._scopes[name] = scope
        if scope.excluded:
            skipped = [Skipped(1, len(lines), _NOT_FOR_AGENTS)]
            self.sources[name] = replace(nothing_in(name), skipped=skipped)
            return
        if includer is None:
            over = tuple((LEAD_IN, words) for words in scope.in_words(self._has_scopes))
        split = split_file(name, lines, over)
        outline = Outline(
            name,
            tuple(split.rows),
            tuple(split.nodes),
            tuple(split.sections),
            paths=scope.paths if self._has_scopes else (),
            told=scope.told,
            included_by=includer,
        )
        self.sources[name] = Source("instructions", split.items, skipped, outline=outline)
        included = [one for include in split.includes for one in self._follow(name, include, depth)]
        outline = replace(outline, includes=tuple(dict.fromkeys(included)))
        self.sources[name] = replace(self.sources[name], outline=outline)

    def _follow(self, includer: str, include: Include, depth: int) -> Iterator[str]:
        """Yields the included file's name, if that is a file of the repository."""
        folder = os.path.dirname(os.path.realpath(os.path.join(self._root or "", includer)))
        path = os.path.join(folder, os.path.expanduser(include.path))
        if not (os.path.isfile(path) or re.search(_LOOKS_LIKE_A_PATH, include.path)):
            return  # a package, or somebody's handle
        try:
            name = self._included_name(path, depth)
            yield name
            self._read_included(name, path, includer, include, depth)
        except NotFollowed as why:
            reason = f"It includes {visible(include.path)[:200]}, which {why}"
            self.sources[includer].skipped.append(Skipped(include.first, include.last, reason))

    def _included_name(self, path: str, depth: int) -> str:
        if not self._root:
            raise NotFollowed("is not followed here. Import that one too.")
        if not os.path.realpath(path).startswith(f"{self._root}/"):
            raise NotFollowed("is outside the repository, and is not followed.")
        if not os.path.isfile(path):
            raise NotFollowed("does not exist.")
        name = name_of(path, self._root)
        if not (re.search(_PROSE, os.path.realpath(path)) or is_rule_file(name)):
            raise NotFollowed("is no prose, and is not imported.")
        if depth >= IMPORT_DEPTH:
            raise NotFollowed(f"is over {IMPORT_DEPTH} includes deep, where clients stop.")
        return name

    def _read_included(
        self, name: str, path: str, includer: str, include: Include, depth: int
    ) -> None:
        if name in self.sources:
            self._check_covered(name, includer)
            return
        try:
            text = self._text_of(path)
        except Refused as error:
            raise NotFollowed(f"cannot be read. {error.message}") from None
        if is_rule_file(name):
            self._read(name, text, None, (), depth + 1)
            self._check_covered(name, includer)
        else:
            self._read(name, text, includer, include.over, depth + 1)

    def _check_covered(self, name: str, includer: str) -> None:
        """A file that several include is imported once, for wherever any of them applies."""
        has, needs = self._scopes[name], self._scopes[includer]
        outline = self.sources[name].outline
        if not has.paths or set(needs.paths or ["**"]) <= set(has.paths):
            return
        if outline is None or not outline.included_by or not self._has_scopes:
            raise NotFollowed("is imported for its own folder or files alone.")
        paths = tuple(dict.fromkeys(has.paths + needs.paths)) if needs.paths else ()
        self._scopes[name] = has._replace(paths=paths)
        self.sources[name] = replace(self.sources[name], outline=replace(outline, paths=paths))
        for inner in outline.includes:
            if inner in self.sources:
                self._check_covered(inner, name)


def nothing_in(name: str) -> Source:
    """A file whose rules are all to go."""
    return Source("instructions", [], [], outline=Outline(name), withdrawn=True)
