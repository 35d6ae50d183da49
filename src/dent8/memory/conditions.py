"""What stands around an imported rule, for a reader who has found that rule alone.

Its value has its headings and lead-ins. But a finished sentence before it can govern it too, as
"Only in an emergency." does. So a search also gives the paragraphs that open its section and the
sections around that, and for a step, the steps before it.
"""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from dent8.core.fact import FILES, MEMO_PREDICATES, Fact, short
from dent8.core.outline import NONE, OUTLINE, Outline, Row
from dent8.core.state import SEP, slot_key
from dent8.memory.as_of import AsOf
from dent8.memory.results import Summary

S = TypeVar("S", bound=Summary)
_MOST_CHARACTERS = 1000


def with_conditions(view: AsOf, facts: Iterable[S]) -> tuple[S, ...]:
    files: dict[str, _File] = {}
    described = []
    for fact in facts:
        if fact.trusted and fact.subject.startswith(FILES):
            if fact.subject not in files:
                files[fact.subject] = _File(view, fact.subject)
            fact = replace(fact, conditions=files[fact.subject].conditions(short(fact.fact_id)))
        described.append(fact)
    return tuple(described)


class _File:
    def __init__(self, view: AsOf, subject: str) -> None:
        trusted = view.snapshot.trusted
        signed = next(view.listing(trusted, slot_key(subject, OUTLINE)), None)
        self._view = view
        self._outline = Outline.read(view.snapshot.value(signed) if signed else None) or Outline("")
        self._numbers = {row.fact: number for number, row in enumerate(self._outline.rows)}
        rules = view.listing(trusted, subject + SEP + MEMO_PREDICATES) if signed else ()
        self._rules: dict[str, Fact] = {short(fact.id): fact for fact in rules}
        self._paragraphs: dict[int, list[int]] = {}
        for number, row in enumerate(self._outline.rows):
            if not row.mark:
                self._paragraphs.setdefault(row.node, []).append(number)

    def conditions(self, name: str) -> tuple[str, ...]:
        """In the file's order. If they are long, the nearest, and a word that there are more."""
        if name not in self._numbers:
            return ()
        kept, room = [], _MOST_CHARACTERS
        for number in sorted(self._governing(self._numbers[name]), reverse=True):
            text = self._text(self._outline.rows[number])
            if len(text) > room:
                kept.append(f"(More comes before it in {self._outline.name}.)")
                break
            kept += [text] if text else []
            room -= len(text)
        return tuple(reversed(kept))

    def _governing(self, number: int) -> list[int]:
        rows = self._outline.rows
        row = rows[number]
        nodes = (NONE, *self._outline.nodes_over(row))
        found = [at for node in nodes for at in self._paragraphs.get(node, ()) if at < number]
        step = number - 1
        while row.mark[:1].isdigit() and step >= 0 and rows[step].node == row.node:
            if not rows[step].mark[:1].isdigit():
                break
            found.append(step)
            step -= 1
        return found

    def _text(self, row: Row) -> str:
        fact = self._rules.get(row.fact)
        value = self._view.snapshot.value(fact) if fact else None
        return row.mark + value.text[row.start :] if value else ""
