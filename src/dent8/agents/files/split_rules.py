"""Splits an instruction file into rules, and notes how they fit together again.

A rule is a paragraph or a list item, with any code block or table that follows it. Over it stand
*nodes*: its headings, and the lead-ins that introduce it. A lead-in is a paragraph that is
unfinished without the list or the headings after it. It is never cut, and is no rule itself.

Rules are told by *sections*. A heading's section takes in those below it while that stays short,
or if they are the steps of one procedure. Otherwise each has its own.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dent8.agents.files.blocks import COLONS, Block, blocks_of
from dent8.agents.files.dead_text import outside_code
from dent8.agents.files.known import mentions
from dent8.core.body import Value
from dent8.core.grouped_lines import size
from dent8.core.outline import LEAD_IN, NONE, Node, Row
from dent8.memory.transfer.import_source import OfferedFact

_LONGEST_LEAD_IN = 2000  # bytes. Each rule below repeats it, so a longer one stays a rule.
_SHORT_SECTION = 1500
_LONGEST_PROCEDURE = 7500
_TAGS_ONLY = r"(?:\s*</?[\w-]+(?: [^<>]*)?>)+\s*"
_POINTS_ON = r"(?i)\b(following|below|these|follows)\b[^.!?]*[.!]?\Z"
_STEP = r"(?i)\W*(step|phase|stage)\s*\d"
# A title that only names the file tells a reader nothing.
_FILE_TITLE = (
    r"(?i)\S+\.md|"
    r"(?:(?:ai|agents?|claude(?: code)?|codex|(?:github )?copilot|cursor|gemini(?: cli)?"
    r"|windsurf|project|repository) )+(?:instructions|rules|guidelines|context)"
)

Over = tuple[tuple[int, str], ...]  # the level and text of each node, outermost first


class Include(NamedTuple):
    """An `@path`, which a client replaces by that file's text."""

    path: str
    first: int
    last: int
    over: Over  # what stands over the included text


class Split(NamedTuple):
    items: list[OfferedFact]
    rows: list[Row]  # one for each item
    nodes: list[Node]
    sections: list[int]
    includes: list[Include]
    node_lines: list[range]  # from 0. Empty for a node that stands over the whole file.


class _Node:
    def __init__(
        self, parent: "_Node | None", level: int, text: str, lines: range = range(0)
    ) -> None:
        self.parent, self.level, self.text, self.lines = parent, level, text, lines
        self.start = 0
        self.below: list[_Node] = []
        self.bytes = 0  # of the rules below it
        self.path: list[_Node] = [self]
        if parent:
            parent.below.append(self)
            self.path = [*parent.path, self]
            self.start = len(parent.context(then_heading=level != LEAD_IN))

    def context(self, then_heading: bool = False) -> str:
        """How the values of the rules right below it start."""
        if self.parent is None:
            return ""
        before = self.parent.context(then_heading=self.level != LEAD_IN) + self.text
        if self.level == LEAD_IN:
            return before + " "
        return before + (" > " if then_heading else ": ")


class _Rule:
    def __init__(self, block: Block, node: _Node, mark: str) -> None:
        self.start, self.stop, self.node, self.mark = block.start, block.stop, node, mark
        self.text = block.text
        self.is_prose = block.kind == "paragraph"

    def extend(self, block: Block) -> None:
        self.text += "\n" + block.text
        self.stop = block.stop
        self.is_prose &= block.kind == "paragraph"

    @property
    def context(self) -> str:
        return self.node.context() + (self.mark if self.mark[:1].isdigit() else "")


def split_rules(lines: list[str], over: Over = (), line_by_line: bool = False) -> Split:
    """`over` stands over the whole file."""
    splitter = _Splitter(over)
    for block in blocks_of(lines, line_by_line):
        splitter.add(block)
    splitter.close_headings(1)
    includes = [include for rule in splitter.rules for include in _includes(rule)]
    rules = [rule for rule in splitter.rules if rule.text and not _only_includes(rule.text)]
    return _numbered(splitter.root, splitter.top, rules, includes)


class _Splitter:
    def __init__(self, over: Over) -> None:
        self.rules: list[_Rule] = []
        self.root = self.top = _Node(None, LEAD_IN, "")
        for level, text in over:
            self.top = _Node(self.top, level, text)
        # The open headings, and the lead-ins over headings, each with the level that closes it.
        self._open: list[tuple[int, _Node]] = []
        self._bare: Block | None = None  # the last heading, while nothing stands under it
        self._last: _Rule | None = None
        self._lead_in: _Node | None = None  # of the list that is going on
        self._details: _Node | None = None  # the summary of an HTML element that holds headings

    @property
    def _heading(self) -> _Node:
        return self._open[-1][1] if self._open else self.top

    def add(self, block: Block) -> None:
        last = self._last
        if block.kind == "heading":
            self._add_heading(block)
        elif block.kind == "break":
            self._last = self._lead_in = None
        elif block.kind == "item":
            self._add_item(block)
        elif last and (block.kind == "attachment" or _is_unfinished(last) or _closes_tags(block)):
            last.extend(block)
        else:
            self._lead_in = None
            self._start(block, self._heading, "")
        if self._details and block.text.endswith("</details>"):
            self._close_details()

    def close_headings(self, level: int) -> None:
        """A heading with nothing under it is a rule itself, as `# Use tabs` is in plain text."""
        while self._open and self._open[-1][0] >= level:
            self._open.pop()
            if self._bare:
                self._start(self._bare, self._heading, "#" * self._bare.level + " ")
        self._bare = None

    def _add_heading(self, block: Block) -> None:
        last = self._last
        goes_deeper = not self._open or block.level > self._open[-1][0]
        if last and _opens_details(last.text):
            self._open_details(last, block.level)
        elif last and goes_deeper and last.text.rstrip("*_").endswith(COLONS):
            lead_in = self._as_lead_in(last)
            if lead_in:
                self._open.append((block.level - 1, lead_in))
        self.close_headings(block.level)
        self._last = self._lead_in = None
        title = block.text.rstrip("".join(COLONS))
        if title and not (block.level == 1 and re.fullmatch(_FILE_TITLE, title)):
            node = _Node(self._heading, block.level, title, range(block.start, block.stop))
            self._open.append((block.level, node))
            self._bare = block

    def _open_details(self, rule: _Rule, level: int) -> None:
        """Its summary stands over every heading until the element ends."""
        self.close_headings(level)
        self._details = self._as_lead_in(rule)
        if self._details:
            self._open.append((level - 1, self._details))

    def _close_details(self) -> None:
        while any(node is self._details for _, node in self._open):
            self._open.pop()
        self._details = self._last = self._lead_in = None

    def _add_item(self, block: Block) -> None:
        last = self._last
        if last and self._lead_in and _ends_element(last.text, self._lead_in.text):
            self._lead_in = None
        if last and last.is_prose:
            self._lead_in = self._as_lead_in(last) if _introduces(last.text) else None
        mark = "- " if block.number is None else f"{block.number}. "
        self._start(block, self._lead_in or self._heading, mark)

    def _as_lead_in(self, rule: _Rule) -> _Node | None:
        text = " ".join(rule.text.split())
        if not rule.is_prose or size(text) > _LONGEST_LEAD_IN or _mentioned(text):
            return None
        self.rules.pop()
        return _Node(self._heading, LEAD_IN, text, range(rule.start, rule.stop))

    def _start(self, block: Block, node: _Node, mark: str) -> None:
        self._last, self._bare = _Rule(block, node, mark), None
        self.rules.append(self._last)


def _is_unfinished(rule: _Rule) -> bool:
    """Whether it is only a label, or ends in a colon, and so needs what follows."""
    if not rule.is_prose:
        return False
    text = rule.text.rpartition("\n")[2]
    if re.search(r"</[\w-]+>$", text[-80:]):
        return False
    is_label = re.fullmatch(r"\*\*[^*.!。]+\*\*", text) or re.fullmatch(_TAGS_ONLY, text[:500])
    return bool(is_label) or text.rstrip("*_").endswith(COLONS)


def _introduces(text: str) -> bool:
    """A finished sentence before a list is a rule of its own, unless it points at the list."""
    end = text.rstrip("*_)\"'")[-300:]
    if re.search(r"</[\w-]+>$", end):
        return False
    return not end.endswith((".", "!", "?", "。")) or bool(re.search(_POINTS_ON, end))


def _ends_element(text: str, lead_in: str) -> bool:
    """A tag leads in only what it encloses."""
    tag = re.match(r"<([\w-]+)", lead_in)
    return tag is not None and text.endswith(f"</{tag[1]}>")


def _opens_details(text: str) -> bool:
    return text.startswith("<details") and text.endswith("</summary>")


def _closes_tags(block: Block) -> bool:
    return block.text.startswith("</") and bool(re.fullmatch(_TAGS_ONLY, block.text[:500]))


def _mentioned(text: str) -> list[str]:
    return mentions(outside_code(text)) if "@" in text else []


def _only_includes(text: str) -> bool:
    return bool(re.fullmatch(r"(?:\s*@[\w./~-]+\.\w+)+", text[:2000]))


def _includes(rule: _Rule) -> Iterator[Include]:
    """The sentence that includes a file may say when that file applies, so it leads it in."""
    over = tuple((node.level, node.text) for node in rule.node.path[1:])
    sentence = " ".join(rule.text.split())
    if not _only_includes(rule.text) and size(sentence) <= _LONGEST_LEAD_IN:
        over += ((LEAD_IN, sentence),)
    for path in _mentioned(rule.text):
        yield Include(path, rule.start + 1, rule.stop, over)


def _numbered(root: _Node, top: _Node, rules: list[_Rule], includes: list[Include]) -> Split:
    numbers = {root: NONE}
    for rule in rules:
        for node in rule.node.path:
            numbers.setdefault(node, len(numbers) - 1)
            node.bytes += size(rule.text)
    titles = [node for node in numbers if node.level == 1]
    nodes = [
        Node(numbers[n.parent], n.level, n.start, n.start + len(n.text), titles == [n])
        for n in numbers
        if n.parent
    ]
    sections, section_of = [NONE], {root: 0}
    whole: set[_Node] = set()
    for node in numbers:
        if node.parent:
            section_of[node] = section_of[node.parent]
            if node.level != LEAD_IN and node.parent not in whole:
                section_of[node] = len(sections)
                sections.append(section_of[node.parent])
        is_outer = node in top.path[:-1]
        if node.parent in whole or (not is_outer and _goes_whole(node)):
            whole.add(node)
    items, rows = [], []
    for rule in rules:
        value = Value("text", rule.context + rule.text)
        items.append(OfferedFact(rule.start + 1, rule.stop, value, rule.context))
        rows.append(
            Row("", numbers[rule.node], section_of[rule.node], len(rule.context), rule.mark)
        )
    return Split(items, rows, nodes, sections, includes, [n.lines for n in numbers if n.parent])


def _goes_whole(node: _Node) -> bool:
    if node.level > 1 and node.bytes <= _SHORT_SECTION:
        return True
    headings = [below.text for below in node.below if below.level != LEAD_IN]
    steps = [text for text in headings if re.match(_STEP, text)]
    if node.level > 1:
        steps += (text for text in headings if text[:1].isdigit())
    return len(steps) > 1 and node.bytes <= _LONGEST_PROCEDURE
