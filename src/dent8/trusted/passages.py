"""Puts decisions together in *passages*, each of which is told whole or not at all.

What a person wrote is a passage by itself. The rules of an imported file are put back into their
sections, by the file's signed outline (`core/outline.py`). A section comes with the opening words
of the sections around it, and every line of it is quoted with `>`, so it can forge no line of the
brief. An outline arranges only facts that its signer could have retracted.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from dent8.core.body import Body
from dent8.core.fact import FILES, Fact, Freshness, short
from dent8.core.fact_text import decision_line, file_heading, group_heading
from dent8.core.grouped_lines import Line, Piece
from dent8.core.hidden import visible
from dent8.core.outline import LEAD_IN, OUTLINE, Outline, Row, wording
from dent8.core.scope import Scope
from dent8.core.state import slot_key
from dent8.core.timeline import Timeline

GAP = "[withdrawn]"


class Candidate(NamedTuple):
    fact: Fact
    disputed: bool  # by a trusted rival


class ImportedFile:
    def __init__(self, signed: Fact, outline: Outline, rules: Sequence[Candidate]) -> None:
        self.signed = signed
        self.outline = outline
        listed = {row.fact for row in outline.rows}
        self.rules = {
            short(one.fact.id): one
            for one in rules
            if short(one.fact.id) in listed and self._governs(one.fact)
        }

    def _governs(self, rule: Fact) -> bool:
        """A rule whose scope a person has narrowed leaves its section."""
        is_narrowed = rule.scope.narrows(self.outline.scope)
        return rule.authority <= self.signed.authority and not is_narrowed

    @cached_property
    def rows_by_section(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for number, row in enumerate(self.outline.rows):
            found.setdefault(row.section, []).append(number)
        return found

    @cached_property
    def first_rows(self) -> dict[int, int]:
        """The first row below each node."""
        found: dict[int, int] = {}
        for number, row in enumerate(self.outline.rows):
            for node in self.outline.nodes_over(row):
                found.setdefault(node, number)
        return found


class Passage(NamedTuple):
    members: tuple[Candidate, ...]
    file: ImportedFile | None = None
    section: int = 0

    @property
    def scope(self) -> Scope:
        if self.file:
            return self.file.outline.scope
        return self.members[0].fact.scope

    @property
    def told(self) -> str:
        if self.file:
            return self.file.outline.told
        return "as usual"

    @property
    def opens_the_brief(self) -> bool:
        """Whether it belongs in the first section, if there is room."""
        return not self.scope.limited and self.told == "as usual"

    @property
    def heading(self) -> str:
        if self.file:
            return file_heading(self.file.outline, self.file.signed)
        return group_heading(self.members[0].fact)


class Passages:
    """It reads a text only when a passage's lines are asked for."""

    def __init__(self, timeline: Timeline, body_of: Callable[[Fact], Body]) -> None:
        self._timeline = timeline
        self.body_of = body_of
        self._lines: dict[tuple[str, bool], list[Line]] = {}

    def of(self, in_order: Sequence[Candidate]) -> list[Passage]:
        """Those of one file stay together, in the file's order."""
        passages = []
        by_file: dict[str, list[Candidate]] = {}
        for one in in_order:
            if one.fact.imported and one.fact.subject.startswith(FILES):
                by_file.setdefault(one.fact.subject, []).append(one)
            else:
                passages.append(Passage((one,)))
        for subject in sorted(by_file):
            passages += self._of_file(subject, by_file[subject])
        return passages

    def file_of(self, subject: str, rules: Sequence[Candidate]) -> ImportedFile | None:
        trusted = self._timeline.state.trusted
        signed = next(self._timeline.listing(trusted, slot_key(subject, OUTLINE)), None)
        outline = Outline.read(self.body_of(signed).value) if signed else None
        if signed is None or outline is None:
            return None
        return ImportedFile(signed, outline, rules)

    def _of_file(self, subject: str, rules: list[Candidate]) -> Iterator[Passage]:
        file = self.file_of(subject, rules)
        if file is None:
            yield from self._without_outline(subject, rules)
            return
        apart = {}
        for one in rules:
            if short(one.fact.id) not in file.rules or one.fact.scope.place != file.outline.scope:
                apart[one.fact.id] = Passage((one,))
        yield from apart.values()
        for section, numbers in file.rows_by_section.items():
            names = dict.fromkeys(file.outline.rows[number].fact for number in numbers)
            members = tuple(file.rules[name] for name in names if name in file.rules)
            if any(one.fact.id not in apart for one in members):
                yield Passage(members, file, section)

    def _without_outline(self, subject: str, rules: list[Candidate]) -> Iterator[Passage]:
        """As after approving an agent's import. Only the steps of one list are kept together."""
        if subject.endswith((".jsonl", ".ndjson")):
            yield from (Passage((one,)) for one in rules)
            return

        def list_of(one: Candidate) -> object:
            over = "".join(span.summary or "" for span in self.body_of(one.fact).evidence[:1])
            number = re.search(r"[0-9]{1,10}\. \Z", over[-12:])
            if number is None:
                return one.fact.id
            return over.removesuffix(number[0]), group_heading(one.fact)

        yield from (Passage(tuple(steps)) for _, steps in groupby(rules, key=list_of))

    def lines(self, passage: Passage) -> list[Line]:
        name = passage.members[0].fact.id, passage.file is None
        if name not in self._lines:
            if passage.file:
                self._lines[name] = list(self._section(passage.file, passage.section))
            else:
                alone = len(passage.members) == 1
                self._lines[name] = [self.line(one, alone) for one in passage.members]
        return self._lines[name]

    def line(self, candidate: Candidate, alone: bool = True, body: Body | None = None) -> Line:
        """A decision on one line, with its id."""
        fact = candidate.fact
        value = (body or self.body_of(fact)).value
        text = decision_line(fact, value, self._marks(candidate))
        words = ""
        if fact.imported and fact.memo and value:
            words = wording(value.text, (), 0)
        return Line(short(fact.id), text, words, alone)

    def _section(self, file: ImportedFile, section: int) -> Iterator[Line]:
        for each in (*file.outline.sections_over(section), section):
            numbers = file.rows_by_section.get(each, [])
            rows = [file.outline.rows[number] for number in numbers]
            nodes_in_use = {row.node for row in rows if row.fact in file.rules}
            for number, row in zip(numbers, rows, strict=True):
                if row.fact in file.rules:
                    yield self._rule(file, number, row)
                elif row.mark != "- " and row.node in nodes_in_use:
                    yield Line("", _quoted(row.mark + GAP), place=_place(number))

    def _rule(self, file: ImportedFile, number: int, row: Row) -> Line:
        outline, candidate = file.outline, file.rules[row.fact]
        value = self.body_of(candidate.fact).value
        whole = value.text if value else ""
        numbers = outline.nodes_over(row)
        over = tuple(_node(file, each, depth, whole) for depth, each in enumerate(numbers))
        text = row.mark + whole[row.start :].replace("\n", "\n" + " " * len(row.mark))
        if not row.mark and not _opens_a_node(file, number):
            text = "\n" + text
        marks = self._marks(candidate)
        if marks:
            text += f"\n({', '.join((row.fact, *marks))})"
        words = wording(whole, (outline.nodes[each] for each in numbers), row.start)
        return Line(row.fact, _quoted(text), words, row.mark == "- ", _place(number), over)

    def _marks(self, candidate: Candidate) -> list[str]:
        marks = []
        if candidate.disputed:
            marks.append("disputed")
        if candidate.fact.flag:
            marks.append("flagged")
        freshness = candidate.fact.freshness(self._timeline.valid_at)
        if freshness is not Freshness.FRESH:
            marks.append(freshness.value)
        return marks


def _node(file: ImportedFile, number: int, depth: int, whole: str) -> Piece:
    node, first_row = file.outline.nodes[number], file.first_rows[number]
    text = whole[node.start : node.end]
    if node.level != LEAD_IN:
        text = f"{'#' * node.level} {text}"
    elif first_row != file.first_rows.get(node.parent, 0):
        text = "\n" + text
    return f"{first_row:08}{depth:04}", _quoted(text)


def _opens_a_node(file: ImportedFile, number: int) -> bool:
    return number == file.first_rows.get(file.outline.rows[number].node, 0)


def _place(number: int) -> str:
    """It sorts after the nodes that begin with this row."""
    return f"{number:08}~"


def _quoted(text: str) -> str:
    """A tab stays, since a Makefile needs it. Nothing else that is unseen does."""
    lines = ("\t".join(map(visible, line.split("\t"))) for line in text.split("\n"))
    return "".join(f"> {line}".rstrip(" ") + "\n" for line in lines)
