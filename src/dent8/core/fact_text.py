"""A fact as one line of a brief. No value can forge a line, a heading or a label."""

from collections.abc import Iterable

from dent8.core import json_text
from dent8.core.body import Value
from dent8.core.fact import Fact, short
from dent8.core.hidden import visible


def show_value(value: Value | None) -> str:
    """On one line, and text between quotes."""
    if value is None:
        return "(no value)"
    if value.kind == "json":
        return "json:" + visible(json_text.normal_form(value.text).decode())
    escaped = value.text.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{visible(escaped)}"'


def fact_line(fact: Fact, value: Value | None, marks: Iterable[str] = ()) -> str:
    statement = show_value(value)
    if not fact.memo:
        statement = f"{fact.subject} {fact.predicate} = {statement}"
    if not fact.trusted:
        statement = f"[note] {statement}"
    label = ", ".join((fact.authority, fact.origin.source, short(fact.id), *marks))
    return f"- {statement} ({label})\n"
