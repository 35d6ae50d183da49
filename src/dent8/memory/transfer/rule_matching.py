"""Whether a rule of a file is one that memory has: the same, or an edit of it."""

import re
from collections.abc import Iterator, Sequence
from typing import Protocol

from dent8.core.body import Value
from dent8.log.words import index_words

_ALIKE = 0.5
_PAIRS = 1_000_000  # past this, edits are not looked for: they count as removed and added


class Rule(Protocol):
    @property
    def value(self) -> Value: ...

    @property
    def context(self) -> str: ...


def key_of(value: Value, without: str = "") -> bytes:
    """Equal for a paragraph that was only wrapped anew. In code, every line end counts."""
    if value.kind == "json":
        return value.exact
    text = value.text.removeprefix(without)
    if "```" not in text and "~~~" not in text:
        text = re.sub(r"\n {0,3}(?![-*+|>]\s|\d+[.)]\s|\s)", " ", text)
    return Value("text", text).exact


def own_words(rule: Rule) -> str:
    """Its text, whatever stands over it and however it is indented."""
    return " ".join(rule.value.text.removeprefix(rule.context).split())


def stand_alike(one: Rule, other: Rule) -> bool:
    """Under other headings, the same words may be another rule. A file's title does not count."""
    return not _with_and_without_title(one).isdisjoint(_with_and_without_title(other))


def _with_and_without_title(rule: Rule) -> set[str]:
    spellings = {rule.context}
    if " > " in rule.context:
        spellings.add(rule.context.partition(" > ")[2])
    return spellings


def edits(new: Sequence[Rule], gone: Sequence[Rule]) -> dict[int, int]:
    """Pairs new rules with those that they are edits of, most alike first. Both go by number."""
    found: dict[int, int] = {}
    used = set()
    for _, one, other in sorted(_likeness(new, gone)):
        if one not in found and other not in used:
            found[one] = other
            used.add(other)
    return found


def _likeness(new: Sequence[Rule], gone: Sequence[Rule]) -> Iterator[tuple[float, int, int]]:
    if not 0 < len(new) * len(gone) <= _PAIRS:
        return
    olds = [(rule.context, set(index_words(own_words(rule)))) for rule in gone]
    for one, rule in enumerate(new):
        words = set(index_words(own_words(rule)))
        for other, (context, theirs) in enumerate(olds):
            shared = 2 * len(words & theirs) / (len(words) + len(theirs) or 1)
            score = shared + 0.2 * (context == rule.context)
            if shared and score >= _ALIKE:
                yield -score, one, other
