"""What an erasure looks for, and how it describes a copy that it must leave.

A text turns up in other spellings: escaped inside JSON or Markdown, wrapped over lines, or in
another letter case. So both sides are flattened before they are compared. A short text counts only
as a whole word, or erasing "US" would name every fact that says "use".
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Literal, Protocol

from msgspec import Struct

from dent8.core.body import Body

_DISTINCTIVE = 6  # characters from which a text counts inside a longer word too

CopyKind = Literal[
    "fact",  # another record that holds the text, or another wording of it
    "seal",
    "file",
    "backup",  # or an export, a receipt, or a store that is no longer used
    "git",
    "teammates",
    "database",
]


class Copy(Struct, frozen=True):
    """A place that an erasure does not reach."""

    kind: CopyKind
    place: str  # a fact's id, a path, or the name of a branch or database
    detail: str  # a sentence: what holds the text, and who can remove it
    command: str | None = None  # for a POSIX shell, where one command does it


class Texts:
    """Some texts to look for.

    `labels` stand in for texts that are erased already: each is what a brief prints beside one.
    """

    def __init__(self, texts: Iterable[str], labels: Iterable[str] = ()) -> None:
        self._known = set(filter(None, map(_flattened, texts)))
        self._flat = sorted(self._known | set(map(_flattened, labels)))

    def __bool__(self) -> bool:
        """Whether any text itself is known."""
        return bool(self._known)

    def clues(self) -> set[bytes]:
        """For a quick first pass: lower-cased bytes that hold a text hold one of these too."""
        runs = (re.findall("[a-z0-9]+", text) for text in self._flat)
        return {max(each, key=len, default="").encode() for each in runs}

    def found_in(self, text: str) -> bool:
        return next(self._spans(_flattened(text)), None) is not None

    def lines_in(self, lines: Sequence[str]) -> list[int]:
        """The numbers, from 1, of the lines that hold a text or a part of one that is wrapped."""
        flat = {number: _flattened(line) for number, line in enumerate(lines, 1)}
        numbers = [number for number, line in flat.items() if line]
        starts = list(accumulate((len(flat[number]) + 1 for number in numbers), initial=0))
        found: set[int] = set()
        for start, stop in self._spans(" ".join(flat[number] for number in numbers)):
            found.update(numbers[bisect_right(starts, start) - 1 : bisect_right(starts, stop - 1)])
        return sorted(found)

    def _spans(self, flat: str) -> Iterator[tuple[int, int]]:
        for text in self._flat:
            if text not in flat:
                continue
            pattern = re.escape(text)
            if len(text) < _DISTINCTIVE:
                pattern = f"(?<![a-z0-9]){pattern}(?![a-z0-9])"
            yield from (match.span() for match in re.finditer(pattern, flat))


class Sought(Struct, frozen=True):
    """How to know the erased records in a file."""

    named: str  # the short id that the erasure was asked for by
    texts: Texts
    ids: frozenset[str]  # short, as an exported block has them
    salts: frozenset[bytes]  # of their bodies
    written_at: int  # when the first was written
    erased_at: int | None  # when the last was erased, of those that an earlier run took
    trusted: bool
    imported_from: tuple[str, ...]
    emptied: frozenset[str]  # subjects of seals, with no record left
    personal: tuple[tuple[str, Body], ...] = ()  # by subject, the records that name a kept text
    in_chain: frozenset[tuple[int, int]] = frozenset()  # the trusted ones: their write and event


class Swept(Struct, frozen=True):
    cleared: tuple[str, ...] = ()
    copies: tuple[Copy, ...] = ()


class RuleText(Struct, frozen=True):
    """How to know an imported rule in a file."""

    file: str  # that it was imported from, by today's name
    own_words: str  # without its headings and lead-ins
    wordings: frozenset[str]  # with them: as `outline.wording` gives it, and its whole value
    over: tuple[str, ...] = ()  # those headings and lead-ins, outermost first


class RuleLines(Struct, frozen=True):
    """Where a rule stands in a file now."""

    path: str
    name: str  # as it is shown
    lines: tuple[tuple[int, str], ...]  # each with its number
    is_loaded: bool  # by clients, without dent8
    can_go: bool  # every other rule of the file would read as before
    is_sealed: bool  # the file is as a person last approved it


class Deleted(Struct, frozen=True):
    paths: tuple[str, ...] = ()
    seals: tuple[str, ...] = ()  # the ids of those files' earlier seals, which hold the rule
    remarks: tuple[str, ...] = ()


class RulesInFiles(Protocol):
    def found(self) -> list[RuleLines]: ...

    def delete(self) -> Deleted: ...


def _flattened(text: str) -> str:
    """With escapes of any depth undone, in lower case, and with one space between words."""
    if "\\" in text:
        text = re.sub(r"\\+", r"\\", text)
        text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), text)
        # JSON spells a character beyond the first 65,536 as two halves.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = re.sub(r"\\[nrt]", " ", text).replace("\\", "")
    return " ".join(unicodedata.normalize("NFC", text).lower().split())
