"""Takes rules out of an instruction file's text, and leaves every other byte as it is.

A rule's headings and lead-ins go with it if nothing else stands under them. Left behind, they would
become rules themselves, or lead in the next paragraph. Comments stay. The result is read again, and
is given up unless all other rules read as before.
"""

from collections.abc import Callable
from typing import NamedTuple

from dent8.agents.files.block import split_lines
from dent8.agents.files.dead_text import comments_on
from dent8.agents.files.reading import LiveText, live_text, split_file
from dent8.agents.files.split_rules import Split
from dent8.core.outline import Outline, wording

_BOM = "\ufeff"


class FileRule(NamedTuple):
    value: str
    own_words: str
    wording: str
    nodes: tuple[int, ...]


class Cut(NamedTuple):
    lines: tuple[tuple[int, str], ...]  # that go, each with its number
    left: str | None  # None if another rule would then read otherwise


def rules_in(name: str, text: str) -> list[FileRule]:
    return _rules(split_file(name, live_text(name, text).lines))


def cut(name: str, text: str, goes: Callable[[FileRule], bool]) -> Cut | None:
    """None if the file has no such rule. A file that cannot be imported is refused."""
    live = live_text(name, text)
    split = split_file(name, live.lines)
    rules = _rules(split)
    going = {number for number, rule in enumerate(rules) if goes(rule)}
    if not going:
        return None
    raw = split_lines(text.removeprefix(_BOM))
    numbers = [at for at in _lines_of(split, rules, going) if live.lines[at] or not raw[at].strip()]
    shown = tuple((at + 1, raw[at].rstrip("\r\n")) for at in numbers)
    for at in numbers:
        raw[at] = _left_of(raw[at], at + 1, live)
    left = _BOM * text.startswith(_BOM) + "".join(raw)
    staying = [rule for number, rule in enumerate(rules) if number not in going]
    if list(map(_reading, rules_in(name, left))) != list(map(_reading, staying)):
        return Cut(shown, None)
    return Cut(shown, left)


def _rules(split: Split) -> list[FileRule]:
    outline, rules = Outline("", nodes=tuple(split.nodes)), []
    for item, row in zip(split.items, split.rows, strict=True):
        text, over = item.value.text, outline.nodes_over(row)
        words = wording(text, (split.nodes[each] for each in over), row.start)
        rules.append(FileRule(text, wording(text, (), row.start), words, tuple(over)))
    return rules


def _reading(rule: FileRule) -> tuple[str, int]:
    """A step may get another number, and a heading may be left as the file's title."""
    return rule.own_words, len(rule.nodes)


def _lines_of(split: Split, rules: list[FileRule], going: set[int]) -> list[int]:
    """From 0: those of the rules that go, and of the nodes that have nothing else under them."""
    in_use = {node for at, rule in enumerate(rules) if at not in going for node in rule.nodes}
    over_includes = {words for include in split.includes for _, words in include.over}
    numbers: set[int] = set()
    for at in going:
        item = split.items[at]
        numbers.update(range(item.first - 1, item.last))
        for number in set(rules[at].nodes) - in_use:
            node = split.nodes[number]
            if item.value.text[node.start : node.end] not in over_includes:
                numbers.update(split.node_lines[number])
    return sorted(numbers)


def _left_of(line: str, number: int, live: LiveText) -> str:
    spans = [(one.first, one.last) for one in live.comments if one.first <= number <= one.last]
    if not spans:
        return ""
    words = line.rstrip("\r\n")
    in_comment = any(first < number for first, _ in spans)
    return " ".join(comments_on(words, in_comment)) + line[len(words) :]
