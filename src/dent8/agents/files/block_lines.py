"""A decision as one line of an exported block, which stays text to everything that reads the file.

A code span is kept as it was written. All else is prose, where a backslash goes before whatever
could open a tag or start a link. The hard part is `@path`, because the clients that replace it by
a file's text do not read Markdown as others do:

- Copilot CLI takes any `@` in prose that is not inside a word, even after a backslash. So that one
  is spelt by its number, as in JSON.
- Gemini CLI takes any `@` after white space, unless it lies between two runs of backticks, which it
  pairs across the whole file. So every backtick of a line is paired, and no span holds a run as
  long as its own. If the text above the block leaves a run open, no span can be relied on, and such
  an `@` is spelt by its number in code too.
- Claude Code parses Markdown, but searches a list item's own text whole, with its code. In a quote
  it does skip code. So a line whose code has an `@` after white space is quoted: `- > "…"`.
"""

import re
from collections.abc import Iterator, Sequence

from dent8.core import json_text
from dent8.core.body import Value
from dent8.core.fact import Fact, short
from dent8.core.hidden import visible

# JavaScript, in which the clients are written, counts a byte order mark as white space.
_MENTION = r"(?<=[\s\ufeff])@"
# The original dent8 and markdownlint look for their comments in code too.
_DIRECTIVE = r"(?i)<!--\s*(?:(?:BEGIN|END)\s+dent8|markdownlint)"
_PLAIN_ADDRESS = r'[("]?[A-Za-z0-9.+-]*[A-Za-z0-9]@[^@]*'  # or a version, as in pnpm@9
_ACTIVE = r"<(?=[A-Za-z/?])|(?<=<)!|(?<=--)>|(?<=\])\("
# Parsers differ on whether a link or emphasis can end inside a span, and so break it open.
_ACTIVE_NEAR_MENTION = _ACTIVE + r"|[*\[<]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])"


def block_line(
    fact: Fact, value: Value | None, marks: Sequence[str] = (), code_is_safe: bool = True
) -> str:
    """Such as `- "Use pnpm" (high, user:ada, fbb87abef92b)`, with no line end."""
    label = ", ".join((fact.authority, fact.origin.source, short(fact.id), *marks))
    # Prose stands at the even places, and code at the odd ones.
    pieces = _value_pieces(value)
    if not fact.memo:
        pieces[0] = _plain(f"{fact.subject} {fact.predicate} = ") + pieces[0]
    pieces[-1] += _plain(f" ({label})")
    if not code_is_safe:
        pieces[1::2] = map(_including_nothing, pieces[1::2])

    code = "".join(pieces[1::2])
    active = _ACTIVE_NEAR_MENTION if "@" in code else _ACTIVE
    pieces[::2] = [_inert(prose, active) for prose in pieces[::2]]
    # A subject may start with what opens a fence, a quote or a link's definition.
    line = re.sub(r"\A[~>\[]", r"\\\g<0>", "".join(pieces))
    if re.search(_MENTION, code):
        return f"- > {line}"
    return f"- {line}"


def leaves_code_open(text: str) -> bool:
    """Whether Gemini CLI might pair one of this text's backticks with one that comes after it."""
    runs, at = re.compile("`+"), 0
    while True:
        opening = runs.search(text, at)
        if opening is None:
            return False
        closing = text.find(opening[0], opening.end())
        if closing < 0:
            return True
        at = closing + len(opening[0])


def _value_pieces(value: Value | None) -> list[str]:
    if value is None:
        return ["(no value)"]
    if value.kind == "json":
        pieces = list(_split_at_code("json:" + json_text.normal_form(value.text).decode()))
    else:
        pieces = list(_split_at_code(value.text))
        pieces[::2] = [_plain(prose).replace('"', '\\"') for prose in pieces[::2]]
        pieces[0] = '"' + pieces[0]
        pieces[-1] += '"'
    return [visible(piece) for piece in pieces]


def _split_at_code(text: str) -> Iterator[str]:
    """Prose and code spans by turns, with prose first and last. Runs pair as in CommonMark."""
    runs = list(re.finditer("`+", text))
    closers: dict[int, int] = {}  # by a run's number, that of the next one of its length
    latest: dict[str, int] = {}
    for number, run in enumerate(runs):
        if run[0] in latest:
            closers[latest[run[0]]] = number
        latest[run[0]] = number
    done = 0
    for number, opening in enumerate(runs):
        if opening.start() < done or number not in closers:
            continue
        closing = runs[closers[number]]
        code = text[opening.end() : closing.start()]
        if re.search(_DIRECTIVE, code):
            closers.pop(closers[number], None)  # so that it opens no span either
            continue
        longest = max(map(len, re.findall("`+", code)), default=0)
        ticks = "`" * max(len(opening[0]), longest + 1)
        yield text[done : opening.start()]
        yield ticks + code + ticks
        done = closing.end()
    yield text[done:]


def _plain(text: str) -> str:
    """So that none of its own backslashes can undo an escape."""
    return text.replace("\\", "\\\\")


def _inert(prose: str, active: str) -> str:
    # Gemini CLI would count a backtick even after a backslash.
    return re.sub(active, r"\\\g<0>", _including_nothing(prose).replace("`", "\\u0060"))


def _including_nothing(text: str) -> str:
    def respelt(word: re.Match[str]) -> str:
        if re.fullmatch(_PLAIN_ADDRESS, word[0]):
            return word[0]
        return word[0].replace("@", "\\u0040")

    return re.sub(r"\S+", respelt, text)
