"""The top-level blocks of a Markdown file, each with its text.

A block's words stay as they are. Only how a list item is indented is made uniform, so that a file
gives the same rules whether it was typed with tabs or with any number of spaces.
"""

import re
import textwrap
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

COLONS = (":", "\uff1a")
_HEADING = 200  # characters: anything longer is a paragraph that happens to be underlined
_MARKER = r"\s*(?:[-*+]|\d+[.)])(?:[ \t]{1,4}|$)"


class Block(NamedTuple):
    kind: Literal["heading", "paragraph", "item", "attachment", "break"]
    start: int
    stop: int
    text: str = ""
    level: int = 0  # of a heading
    number: int | None = None  # of an item


def blocks_of(lines: list[str], line_by_line: bool) -> Iterator[Block]:
    """In plain text, each line may be a rule of its own."""
    # Tags and link definitions are text to an agent, so they are parsed as text.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.disable(["inline", "reference"]).parse("\n".join(lines))
    for node in SyntaxTreeNode(tokens).children:
        start, stop = _span(node, lines)
        if node.type in ("bullet_list", "ordered_list"):
            yield from _items(node, lines)
        elif node.type == "heading":
            yield _heading(node, lines)
        elif node.type == "hr":
            yield Block("break", start, stop)
        elif node.type in ("fence", "code_block", "table"):
            yield Block("attachment", start, stop, _attachment(node, lines))
        else:
            spans = _by_line(lines, start, stop) if line_by_line else [(start, stop)]
            yield from (Block("paragraph", *span, _prose(lines, *span)) for span in spans)


def _span(node: SyntaxTreeNode, lines: list[str]) -> tuple[int, int]:
    start, stop = node.map or (0, 0)
    while stop > start + 1 and not lines[stop - 1]:
        stop -= 1
    return start, stop


def _heading(node: SyntaxTreeNode, lines: list[str]) -> Block:
    start, stop = _span(node, lines)
    title = node.children[0].content
    if len(title) > _HEADING or "\n" in title:
        stop = max(stop - 1, start + 1)
        return Block("paragraph", start, stop, _prose(lines, start, stop))
    return Block("heading", start, stop, title.expandtabs(1), level=int(node.tag[1]))


def _items(node: SyntaxTreeNode, lines: list[str]) -> Iterator[Block]:
    for count, item in enumerate(node.children):
        number = None
        if node.type == "ordered_list":
            number = int(node.attrs.get("start", 1)) + count
        start, stop = _span(item, lines)
        typed, uniform = _as_typed(lines, start, stop), _inside(item, lines)
        # The parser drops what is nested very deeply, and then the item is kept as it was typed.
        loses_nothing = "".join(typed.split()) == "".join(uniform.split())
        yield Block("item", start, stop, uniform if loses_nothing else typed, number=number)


def _inside(item: SyntaxTreeNode, lines: list[str]) -> str:
    text = ""
    for child in item.children:
        if text:
            text += "\n\n" if child.type in ("paragraph", "code_block") else "\n"
        text += _nested(child, lines)
    return text


def _nested(node: SyntaxTreeNode, lines: list[str]) -> str:
    if node.type == "paragraph":
        return "\n".join(line.strip() for line in node.children[0].content.split("\n"))
    if node.type in ("fence", "code_block"):
        return _attachment(node, lines)
    if node.type not in ("bullet_list", "ordered_list"):
        return "\n".join(line.strip() for line in lines[slice(*_span(node, lines))])
    items = []
    for item in node.children:
        marker = f"{item.info}{item.markup} "
        indented = textwrap.indent(_inside(item, lines), " " * len(marker))
        items.append((marker + indented.lstrip(" ")).rstrip(" "))
    return "\n".join(items)


def _attachment(node: SyntaxTreeNode, lines: list[str]) -> str:
    content = node.content.removesuffix("\n") if node.type != "table" else ""
    if node.type == "fence":
        return "\n".join(filter(None, (node.markup + node.info, content, node.markup)))
    if node.type == "code_block":
        return textwrap.indent(content, "    ")
    return "\n".join(line.strip() for line in lines[slice(*_span(node, lines))])


def _prose(lines: list[str], start: int, stop: int) -> str:
    spaced = (re.sub(r"^[ \t]+", lambda gap: gap[0].expandtabs(4), x) for x in lines[start:stop])
    return textwrap.dedent("\n".join(spaced)).strip("\n")


def _as_typed(lines: list[str], start: int, stop: int) -> str:
    first, *rest = lines[start:stop]
    marker = re.match(_MARKER, first)
    if marker:
        indent = f"^ {{1,{marker.end()}}}"
        first, rest = first[marker.end() :], [re.sub(indent, "", line) for line in rest]
    return textwrap.dedent("\n".join([first, *rest])).strip("\n")


def _by_line(lines: list[str], start: int, stop: int) -> Iterator[tuple[int, int]]:
    """Cuts before each line that starts like a sentence, unless the one before it runs on."""
    for number in range(start + 1, stop):
        before, first = lines[number - 1], lines[number][:1]
        ended = before.endswith((".", "!", "?", "。"))
        wrapped = len(before) > 60 or before.endswith((",", ";", "、", *COLONS))
        introduced = lines[start].endswith((">", *COLONS))
        if first.isalpha() and not first.islower() and not introduced and (ended or not wrapped):
            yield start, number
            start = number
    yield start, stop
