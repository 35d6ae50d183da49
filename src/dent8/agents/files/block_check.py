"""Holds the block that a file has against the log: is it current, out of date, or edited?

A block is read as Markdown, into *passages*: each paragraph, list item or heading, with its place.
Where its lines break, and which bullet it has, make no difference. A passage is signed if it is
dent8's own, or if it ends in the id of a decision and is what an export would write of that
decision, now or in release 0.1.0. So a block stays signed through a formatter and through a merge.
"""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from dent8.agents.files.block import parts_of
from dent8.agents.files.block_content import DIVIDER, HEADING, LEAD, TOOLS_OFF, TOOLS_ON, content_in
from dent8.agents.files.block_lines import block_line, leaves_code_open
from dent8.agents.files.reading import name_of
from dent8.core.body import Value
from dent8.core.fact import Fact, Kind, short
from dent8.core.fact_text import show_value, statement
from dent8.core.hidden import visible
from dent8.core.timeline import Timeline
from dent8.memory.caller import Caller
from dent8.proof.canonical import canonical
from dent8.trusted.decisions import candidates
from dent8.trusted.snapshot import TrustedSnapshot

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# "behind": all that it says still holds, but an export would write something else.
# "withdrawn": every line was signed, and one is no longer a decision for everywhere.
BlockState = Literal["current", "behind", "withdrawn", "edited"]

_OWN_TEXT = (
    f"## {HEADING}",
    LEAD,
    # Release 0.1.0 wrote these.
    "## Project facts (dent8)",
    "Signed by the team, strongest first. Follow these.",
    "Signed by the team, strongest first. Follow these. (none yet)",
    "(none yet)",
)
_LEFT_OUT_IN_0_1_0 = (
    r"Left\s+out\s+for\s+space\s+\(\d+;\s+`search`\s+finds\s+them\):"
    r"(?P<subjects>[^`]*?)(?:\sand\s+\d+\s+more\s+subjects)?\s*\Z"
)
_LABEL_END = r" ([0-9a-f]{12})((?:, disputed)?(?:, flagged)?)\)\Z"
_DEEPEST = 4  # the text of a quote in a list item. The parser drops what lies very deep.
_UNSPACED = r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]"  # a line may break anywhere between these


class _Passage(NamedTuple):
    place: tuple[str, ...]  # the tags around it, such as ul, li and p
    words: str


def block_state(caller: Caller, path: str, text: str) -> BlockState | None:
    """None if the text has no block."""
    parts = parts_of(text)
    if parts is None:
        return None
    with caller.log.trusted_snapshot() as snapshot:
        due = content_in(snapshot, name_of(path, caller.root), text).text
        if parts.inside == due:
            return "current"
        if any(map(_could_include, parts.inside.split("\n"))):
            return "edited"
        signed = _Signed(snapshot, code_is_safe=not leaves_code_open(parts.before))
        held = list(_passages(signed.without_left_out(parts.inside)))
        wanted = list(_passages(due))
        if held == wanted:
            return "current"
        known = {*wanted, *_passages("\n\n".join(_OWN_TEXT))}
        states = {signed.state_of(passage) for passage in set(held) - known}
    if "edited" in states:
        return "edited"
    if "withdrawn" in states:
        return "withdrawn"
    return "behind"


def _could_include(line: str) -> bool:
    """However it is wrapped, a word that starts with `@` stays in its quote (`block_lines.py`)."""
    is_quoted = re.match(r"(?:[-*+] {1,3}| {2,4})>", line)
    return not is_quoted and re.search(r"(?:^|\s)@", line) is not None


class _Signed:
    """Every decision that a block could ever have listed."""

    def __init__(self, snapshot: TrustedSnapshot, code_is_safe: bool) -> None:
        self._snapshot = snapshot
        self._code_is_safe = code_is_safe

    @cached_property
    def _facts(self) -> dict[str, Fact]:
        ever = self._snapshot.trusted.facts()
        return {short(fact.id): fact for fact in ever if not (fact.internal or fact.rival)}

    @cached_property
    def _in_force(self) -> set[str]:
        found = candidates(Timeline(self._snapshot.trusted, self._snapshot.now, None, None))
        return {fact.id for fact, _ in found.in_order if not fact.scope.limited}

    def state_of(self, passage: _Passage) -> BlockState:
        label = re.search(_LABEL_END, passage.words)
        fact = self._facts.get(label[1]) if label else None
        if label is None or fact is None:
            return "edited"
        was_never_for_everywhere = fact.scope.limited and not fact.rescoped
        marks = label[2].split(", ")[1:]
        if was_never_for_everywhere or not self._has_had(fact, marks):
            return "edited"
        value = self._snapshot.value(fact)
        if value is None:  # erased, so nothing shows that these were its words
            return "edited"
        lines = [block_line(fact, value, marks, safe) for safe in (self._code_is_safe, False)]
        lines.append(_line_in_0_1_0(fact, value, marks))
        if not any([passage] == list(_passages(line)) for line in lines):
            return "edited"
        return "behind" if self._holds(fact) else "withdrawn"

    def _holds(self, fact: Fact) -> bool:
        """Signing the same words again, at a higher authority, withdraws nothing."""
        while fact.id not in self._in_force:
            successor = self._facts.get(short(fact.superseded_by or ""))
            if successor is None or not fact.value_kept:
                return False
            fact = successor
        return True

    def _has_had(self, fact: Fact, marks: list[str]) -> bool:
        if not marks:
            return True
        events = self._snapshot.trusted.stream(fact)
        had = {
            "disputed": any(event.kind is Kind.CONTRADICTED for event in events),
            "flagged": bool(fact.flag) or any(event.flag for event in events),
        }
        return all(had[mark] for mark in marks)

    def without_left_out(self, inside: str) -> str:
        """Release 0.1.0 ended a full block with the subjects of what did not fit."""
        line = re.search(_LEFT_OUT_IN_0_1_0, inside)
        if line is None:
            return inside
        subjects = {_escaped_in_0_1_0(fact.subject) for fact in self._facts.values()}
        if all(word in subjects or word[:-1] in subjects for word in line["subjects"].split()):
            return inside[: line.start()]
        return inside


def _passages(markdown: str) -> Iterator[_Passage]:
    place: list[str] = []
    for token in _parser().parse(markdown):
        if token.level > _DEEPEST:
            yield _Passage(tuple(place), "")
        if token.nesting > 0:
            place.append(token.tag)
        elif token.nesting < 0:
            place.pop()
        elif token.type == "inline":
            yield _Passage(tuple(place), _words(token.content))
        elif token.content.strip() not in (*TOOLS_OFF, DIVIDER, *TOOLS_ON):
            yield _Passage((*place, token.type), token.content)


def _words(text: str) -> str:
    """The text without what a formatter may change: its spaces, and its spelling of `*` and `_`."""
    text = re.sub(r"[ \t\n]+", " ", text)
    text = re.sub(f"(?<={_UNSPACED}) (?={_UNSPACED})", "", text)
    if re.search(r"(?<![A-Za-z0-9])@", text):
        return text  # every backslash in it may be what keeps this `@` inside its code span
    words = []
    for token in _inline_parser().parseInline(text)[0].children or ():
        if token.tag == "em":
            words.append("\0")  # the parser leaves none in any text
        elif token.type == "text_special" and token.content in "*_[]#&~|$":
            words.append(token.content)
        elif token.type == "code_inline":
            words.append(token.markup + token.content + token.markup)
        else:
            words.append(token.markup or token.content)
    return "".join(words)


@cache
def _parser() -> "MarkdownIt":
    """A link's definition would leave no token, so it is read as text."""
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "reference"])


@cache
def _inline_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis", "escape"]).disable("text_join")


def _line_in_0_1_0(fact: Fact, value: Value, marks: list[str]) -> str:
    said = statement(fact, value)
    if value.kind == "json":  # it wrote 3.10 as 3.1
        plain = "json:" + visible(canonical(value.plain).decode())
        said = said.removesuffix(show_value(value)) + plain
    label = ", ".join((fact.authority, fact.origin.source, short(fact.id), *marks))
    return _escaped_in_0_1_0(f"- {said} ({label})")


def _escaped_in_0_1_0(line: str) -> str:
    runs = re.findall("`+", line)
    if runs[::2] != runs[1::2] or line.startswith("- `"):
        line = line.replace("`", "\\u0060")
    return re.sub(r"@|<(?=[A-Za-z/?])|(?<=<)!|(?<=--)>|(?<=^- )[~>\[]", r"\\\g<0>", line)
