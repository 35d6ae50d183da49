"""Splits an instruction file into rules that each make sense alone. Their text is kept as it is."""

import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt

from dent8.agents.files.block import find_block, split_lines
from dent8.agents.files.front_matter import read_front_matter
from dent8.core.body import Value
from dent8.memory.transfer.import_source import OfferedFact, Skipped, Source

_HEADING = 200  # characters: anything longer is a paragraph that happens to be underlined
_LEAD_IN = 300
_COLONS = (":", "\uff1a")
_MARKER = r"\s*(?:[-*+]|\d+[.)])(?:[ \t]{1,4}|$)"
_TAGS_ONLY = r"(?:\s*</?[\w-]+(?: [^<>]*)?>)+\s*"
# A title that only names the file tells a reader nothing, and would be paid for in every rule.
_FILE_TITLE = (
    r"(?i)\S+\.md|"
    r"(?:(?:ai|agents?|claude(?: code)?|codex|(?:github )?copilot|cursor|gemini(?: cli)?"
    r"|windsurf|project|repository) )+(?:instructions|rules|guidelines|context)"
)


class _Block(NamedTuple):
    kind: str  # heading, paragraph, item, attachment or break
    start: int
    stop: int
    level: int = 0  # of a heading
    label: str = ""  # a heading's title, or an item's number


class _Rule:
    def __init__(self, block: _Block, context: str, text: str) -> None:
        self.start, self.stop, self.context, self.parts = block.start, block.stop, context, [text]
        self.is_paragraph = block.kind == "paragraph"

    @property
    def is_bare_tag(self) -> bool:
        return self.is_paragraph and all(re.fullmatch(r"<[\w-]+>", part) for part in self.parts)

    def extend(self, block: _Block, text: str) -> None:
        self.parts.append(text)
        self.stop = block.stop
        self.is_paragraph &= block.kind == "paragraph"

    def item(self) -> OfferedFact:
        value = Value("text", self.context + "\n".join(self.parts))
        return OfferedFact(self.start + 1, self.stop, value, self.context)


def read_rules(text: str, folder: str = "", line_by_line: bool = False) -> Source:
    """`folder` is where the rules apply. In plain text, each line may be a rule of its own."""
    raw = split_lines(text.removeprefix("\ufeff"))
    lines = [line.rstrip("\r\n").rstrip(" \t") for line in raw]
    size, scope = read_front_matter(lines)
    for number in (*range(size), *(find_block(raw) or ())):
        lines[number] = ""
    skipped = list(_blank_comments(lines))
    splitter = _Splitter(lines, (f"In {folder}/: " if folder else "") + scope)
    for block in _blocks(lines):
        is_lines = line_by_line and block.kind == "paragraph"
        for part in _by_line(lines, block) if is_lines else [block]:
            splitter.add(part)
    splitter.close_sections(1)
    rules = (rule for rule in splitter.rules if not rule.is_bare_tag)
    return Source("instructions", [rule.item() for rule in rules], skipped + splitter.skipped)


class _Splitter:
    def __init__(self, lines: list[str], scope: str) -> None:
        self.rules: list[_Rule] = []
        self.skipped: list[Skipped] = []
        self._lines, self._scope = lines, scope
        self._headings: list[_Block] = []
        self._bare = False  # nothing stands under the last heading yet
        self._last: _Rule | None = None
        self._lead = ""

    def add(self, block: _Block) -> None:
        text = self._text(block)
        if block.kind == "heading":
            self.close_sections(block.level)
            self._headings.append(block)
            self._bare = True
        if block.kind in ("heading", "break"):
            self._last, self._lead = None, ""
        elif re.fullmatch(r"(?:\s*@[\w./~-]+)+", text) and block.kind == "paragraph":
            self._add_include(block, text)
        elif block.kind == "item":
            self._add_item(block, text)
        elif self._last and (block.kind == "attachment" or _leads_in(self._last)):
            self._last.extend(block, text)
        elif text.lstrip().startswith("</") and re.fullmatch(_TAGS_ONLY, text):
            self._last, self._lead = None, ""
        else:
            self._lead = ""
            self._start(block, self._context(), text)

    def close_sections(self, level: int) -> None:
        """A heading with nothing under it is a rule itself, as `# Use tabs` is in plain text."""
        while self._headings and self._headings[-1].level >= level:
            heading = self._headings.pop()
            if self._bare and heading.label and not _names_the_file(heading):
                self._start(heading, self._context(), heading.label)
            self._bare = False

    def _add_include(self, block: _Block, text: str) -> None:
        if self._last and _leads_in(self._last):
            self._last.extend(block, text)
        reason = "The file that it includes is not followed. Import that one too."
        self.skipped.append(Skipped(block.start + 1, block.stop, reason))
        self._last, self._bare = None, False

    def _add_item(self, block: _Block, text: str) -> None:
        if (last := self._last) and last.is_paragraph:
            whole = " ".join(line.strip() for part in last.parts for line in part.split("\n"))
            self._lead = _lead_in(whole)
            if self._lead == whole:
                self.rules.pop()
            last.is_paragraph = False
        if text or self._lead:
            lead = "".join(f"{part} " for part in (self._lead, block.label) if part)
            self._start(block, self._context() + lead, text)

    def _start(self, block: _Block, context: str, text: str) -> None:
        self._last, self._bare = _Rule(block, context, text), False
        self.rules.append(self._last)

    def _context(self) -> str:
        titles = [h.label for h in self._headings if h.label and not _names_the_file(h)]
        return self._scope + (" > ".join(titles).rstrip("".join(_COLONS)) + ": " if titles else "")

    def _text(self, block: _Block) -> str:
        first, *rest = self._lines[block.start : block.stop]
        if block.kind == "item" and (marker := re.match(_MARKER, first)):
            indent = f"^ {{1,{marker.end()}}}"
            first, rest = first[marker.end() :], [re.sub(indent, "", line) for line in rest]
        return textwrap.dedent("\n".join([first, *rest])).strip("\n")


def _names_the_file(heading: _Block) -> bool:
    return heading.level == 1 and bool(re.fullmatch(_FILE_TITLE, heading.label))


def _leads_in(rule: _Rule) -> bool:
    """Whether it is only a label, or ends in a colon, and so needs what follows."""
    text = rule.parts[-1]
    if not rule.is_paragraph or re.search(r"</[\w-]+>$", text):
        return False
    labels = text.rstrip("*_").endswith(_COLONS) or re.fullmatch(r"\*\*[^*.!。]+\*\*", text)
    return bool(labels or re.fullmatch(_TAGS_ONLY, text))


def _lead_in(text: str) -> str:
    """What each item of a list repeats: the paragraph before it, or the end of a long one."""
    if len(text) <= _LEAD_IN:
        return text
    end = text[-_LEAD_IN:]
    starts = [match.end() for match in re.finditer(r"(?:[.!?] |。)(?=.)", end)]
    return end[starts[-1] :] if starts else "…" + end


def _parser() -> MarkdownIt:
    """Tags and link definitions are text to an agent, so they are parsed as text."""
    parser = MarkdownIt("commonmark", {"html": False})
    return parser.enable("table").disable(["inline", "reference"])


def _blocks(lines: list[str]) -> Iterator[_Block]:
    tokens = _parser().parse("\n".join(lines))
    number = None
    for index, token in enumerate(tokens):
        if token.map is None or token.level > (token.type == "list_item_open"):
            continue
        start, stop = token.map
        while stop > start + 1 and not lines[stop - 1]:
            stop -= 1
        match token.type:
            case "bullet_list_open":
                number = None
            case "ordered_list_open":
                number = int(token.attrs.get("start", 1))
            case "list_item_open":
                yield _Block("item", start, stop, label="" if number is None else f"{number}.")
                number = None if number is None else number + 1
            case "heading_open":
                title = tokens[index + 1].content
                if len(title) > _HEADING or "\n" in title:
                    yield _Block("paragraph", start, max(stop - 1, start + 1))
                else:
                    yield _Block("heading", start, stop, int(token.tag[1]), title)
            case "hr":
                yield _Block("break", start, stop)
            case "fence" | "code_block" | "table_open":
                yield _Block("attachment", start, stop)
            case _:
                yield _Block("paragraph", start, stop)


def _by_line(lines: list[str], block: _Block) -> Iterator[_Block]:
    """Cuts before each line that starts like a sentence, unless the one before it runs on."""
    start = block.start
    for number in range(block.start + 1, block.stop):
        before, first = lines[number - 1], lines[number][:1]
        ended = before.endswith((".", "!", "?", "。"))
        wrapped = len(before) > 60 or before.endswith((",", ";", "、", *_COLONS))
        introduced = lines[start].endswith((">", *_COLONS))
        if first.isalpha() and not first.islower() and not introduced and (ended or not wrapped):
            yield block._replace(start=start, stop=number)
            start = number
    yield block._replace(start=start)


def _blank_comments(lines: list[str]) -> Iterator[Skipped]:
    """A rule that was commented out must not come back to life as a signed fact."""
    if not any("<!--" in line for line in lines):
        return
    spans = (t.map for t in _parser().parse("\n".join(lines)) if t.type == "fence")
    code = {number for span in spans if span for number in range(*span)}
    start = None
    for number, line in enumerate(lines):
        if start is None and number not in code and line.lstrip().startswith("<!--"):
            start = number
        if start is not None and "-->" in line:
            lines[start : number + 1] = [""] * (number - start) + [line.partition("-->")[2].strip()]
            yield Skipped(start + 1, number + 1, "It is an HTML comment.")
            start = None
