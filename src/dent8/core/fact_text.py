"""A fact as one line of a brief, and the heading that it stands under.

No value can forge a line, a heading or a label: each is quoted, on one line, as are globs.
"""

from collections.abc import Iterable

from dent8.core import json_text
from dent8.core.body import Value
from dent8.core.fact import Fact, short
from dent8.core.hidden import visible
from dent8.core.outline import Outline
from dent8.core.scope import Scope
from dent8.core.topics import topic


def show_value(value: Value | None) -> str:
    """On one line, and text between quotes."""
    if value is None:
        return "(no value)"
    if value.kind == "json":
        return "json:" + visible(json_text.normal_form(value.text).decode())
    return _quoted(value.text)


def clipped(value: Value, characters: int) -> Value:
    if len(value.text) <= characters:
        return value
    return Value("text", value.text[:characters] + "…")


def show_scope(scope: Scope) -> str:
    """Words that follow "applies"."""
    if scope.has_patterns:
        return f"{show_place(scope)}, and {show_patterns(scope)}"
    return show_place(scope)


def show_patterns(scope: Scope) -> str:
    """Words that follow "it"."""
    parts = []
    if scope.deny:
        parts.append("denies " + ", ".join(map(_quoted, scope.deny)))
    if scope.ask:
        parts.append("asks before " + ", ".join(map(_quoted, scope.ask)))
    when = " once a session has read outside content" if scope.when else ""
    return " and ".join(parts) + when or "stops no call"


def show_place(scope: Scope) -> str:
    if scope.always:
        return "always"
    parts = []
    if scope.paths:
        parts.append("in " + ", ".join(map(_quoted, scope.paths)))
    if scope.branches:
        parts.append("on branch " + ", ".join(map(_quoted, scope.branches)))
    return " ".join(parts) or "everywhere"


def statement(fact: Fact, value: Value | None) -> str:
    if fact.memo:
        return show_value(value)
    return f"{fact.subject} {fact.predicate} = {show_value(value)}"


def group_heading(fact: Fact) -> str:
    """Where a decision applies and who signed it. Those that share it are listed together."""
    return _heading(fact.scope, "imported, " if fact.imported else "", fact)


def file_heading(outline: Outline, signed: Fact) -> str:
    return _heading(outline.scope, f"from {_quoted(outline.name)}, ", signed)


def _heading(scope: Scope, whence: str, signed: Fact) -> str:
    said = f"{whence}signed by {signed.origin.source} ({signed.authority}):\n"
    if scope.always:
        return f"Always, {said}"
    if scope.limited:
        return f"Only {show_place(scope)}, {said}"
    return said[0].upper() + said[1:]


def decision_line(fact: Fact, value: Value | None, marks: Iterable[str] = ()) -> str:
    return f"- {statement(fact, value)} ({', '.join((short(fact.id), *marks))})\n"


def note_line(note: Fact, value: Value | None, marks: Iterable[str] = ()) -> str:
    label = ", ".join((note.authority, note.origin.source, short(note.id), *marks))
    return f"- [note] {statement(note, value)} ({label})\n"


def topic_of(fact: Fact, value: Value | None) -> tuple[str, ...]:
    """Words that a search finds the fact by."""
    text = value.text if value else ""
    if not fact.memo:
        text = f"{fact.predicate} {fact.subject.partition(':')[2]} {text}"
    return tuple(map(visible, topic(text)))


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{visible(escaped)}"'
