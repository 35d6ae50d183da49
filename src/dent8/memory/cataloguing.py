"""Makes the catalog that agents are told from (`delivery/`), out of the trusted chain.

One thing in it comes from the working tree: which imported rules the client loads by itself, in
that very wording. Those are not told again.
"""

import zlib
from collections.abc import Callable, Container, Sequence
from functools import cache
from typing import NamedTuple

from dent8.core import slots
from dent8.core.body import Body, Value
from dent8.core.fact import Fact, short
from dent8.core.fact_text import (
    clipped,
    decision_line,
    group_heading,
    show_place,
    statement,
    topic_of,
)
from dent8.core.grouped_lines import Line, size_together
from dent8.core.scope import Scope
from dent8.core.times import DAY
from dent8.delivery.catalog import Catalog, Contents, Entry, Gone, Load, Standing
from dent8.delivery.place import Place
from dent8.memory.citations import imported_files
from dent8.trusted.decisions import CAPPED_BUDGET, Decisions, Wanted, retold, room_within
from dent8.trusted.passages import Passage
from dent8.trusted.snapshot import TrustedSnapshot

# The most that one passage and its heading may take, in a brief or in any later message.
LONGEST_TOLD = room_within(CAPPED_BUDGET)
UNCAPPED = ("gemini",)  # the clients that pass on a hook's text however long it is
_NAMED_FOR = 30 * DAY  # a decision that went longer ago is named by its id alone
_NAMING_CHARACTERS = 200


class Loaded(NamedTuple):
    """What a client reads of the instruction files by itself."""

    # By a rule's wording: the paths that the client applies it to, and when it loads it.
    rules: dict[str, list[tuple[tuple[str, ...], Load]]]
    names: frozenset[str] = frozenset()  # of the files that every session starts with
    signs: tuple[str, ...] = ()  # the files that all this was read from


NOTHING_LOADED = Loaded({})
Loads = Callable[[list[str]], Loaded]  # is given the names of the imported files


class Catalogued(NamedTuple):
    catalog: Catalog
    read: list[tuple[Fact, Body]]  # its decisions
    signs: tuple[str, ...]


def wanted_by(client: str) -> Wanted:
    if client in UNCAPPED:
        return Wanted(client=client)
    return Wanted(client=client, most_bytes=CAPPED_BUDGET)


def can_be_told(heading: str, lines: Sequence[Line]) -> bool:
    return size_together(heading, lines) <= LONGEST_TOLD


def can_be_told_alone(fact: Fact, value: Value | None) -> bool:
    return can_be_told(group_heading(fact), [Line("", decision_line(fact, value))])


def catalog_for_start(
    snapshot: TrustedSnapshot, decisions: Decisions, place: Place, loads: Loads | None
) -> Catalogued:
    """Only what a start in one place needs. It reads no other decision's text."""
    here = [
        one
        for one in decisions.later
        if one.scope.limited and place.is_on(one.scope.branches) and place.is_in(one.scope.paths)
    ]
    return _Cataloguer(snapshot, decisions, here, loads, whole=False).catalogued()


def whole_catalog(
    snapshot: TrustedSnapshot, decisions: Decisions, loads: Loads | None
) -> Catalogued:
    return _Cataloguer(snapshot, decisions, decisions.later, loads, whole=True).catalogued()


def named(fact: Fact, value: Value | None) -> str:
    return f"{statement(fact, value and clipped(value, _NAMING_CHARACTERS))} ({short(fact.id)})"


class _Cataloguer:
    def __init__(
        self,
        snapshot: TrustedSnapshot,
        decisions: Decisions,
        later: Sequence[Passage],
        loads: Loads | None,
        whole: bool,
    ) -> None:
        self._whole = whole
        self._snapshot = snapshot
        self._decisions = decisions
        self._body_of = decisions.passages.body_of
        self._all = [*decisions.first, *later]
        self._first_with: dict[str, str] = {}  # by wording, the first fact that has it
        names = sorted({name for passage in self._all for name in self._file_names(passage)})
        self._loaded = loads(names) if loads and names else NOTHING_LOADED

    def catalogued(self) -> Catalogued:
        whole = self._whole
        snapshot, first = self._snapshot, len(self._decisions.first)
        entries = [self._entry(one, is_first=at < first) for at, one in enumerate(self._all)]
        scopes: dict[Scope, list[int]] = {}
        standing: dict[str, Standing] = {}
        stems, read = [], {}
        for number, passage in enumerate(self._all):
            if passage.scope.limited:
                scopes.setdefault(passage.scope.place, []).append(number)
            for candidate in passage.members:
                fact, body = candidate.fact, self._body_of(candidate.fact)
                read[fact.id] = fact, body
                if whole:
                    stems.append((short(fact.id), number, stems_of(fact, body.value)))
                    standing.setdefault(short(fact.id), self._standing(fact, body.value))
            read |= self._opening_words(passage, entries[number])
        told = "".join(entry.id for entry in entries).encode()
        catalog = Catalog(
            Contents.of(entries, stems, standing, _gone(snapshot, standing) if whole else {}),
            log=snapshot.head.project,
            version=f"{short(snapshot.head.id)}.{zlib.crc32(told):x}",
            own=snapshot.head.personal,
            opening=retold(self._decisions, self._is_loaded_by_all, self._loaded.names),
            first=first,
            scopes=[(scope.paths, scope.branches, numbers) for scope, numbers in scopes.items()],
        )
        return Catalogued(catalog, list(read.values()), self._loaded.signs)

    def _opening_words(self, passage: Passage, entry: Entry) -> dict[str, tuple[Fact, Body]]:
        """The rules that a section is told with, from those around it."""
        rules = passage.file.rules if passage.file else {}
        facts = (rules[line.fact].fact for line in entry.lines if line.fact in rules)
        return {fact.id: (fact, self._body_of(fact)) for fact in facts}

    def _file_names(self, passage: Passage) -> list[str]:
        fact = passage.members[0].fact
        if passage.file:
            return [passage.file.outline.name]
        if fact.imported and fact.memo:
            return list(imported_files(self._body_of(fact)))
        return []

    def _entry(self, passage: Passage, is_first: bool) -> Entry:
        heading, lines = passage.heading, self._decisions.passages.lines(passage)
        fact = passage.members[0].fact
        value = self._body_of(fact).value
        own = tuple(short(one.fact.id) for one in passage.members)
        loaded = {}
        if not passage.scope.always:
            loads = ((line.fact, self._load_of(line, passage.scope)) for line in lines)
            loaded = {name: load for name, load in loads if load}
        if is_first or can_be_told(heading, lines):
            lines = list(map(self._without_wording, lines))
        else:
            heading = "Too long to give here. Read it with `explain` or `search`, or in its file:\n"
            where = f"{passage.file.outline.name!a}, from " if passage.file else ""
            lines = [Line(own[0], f"- {where}{named(fact, value)}\n")]
        return Entry(
            id=_id_of(own, is_section=passage.file is not None),
            facts=own,
            where=show_place(passage.scope) if passage.scope.limited else "",
            heading=heading,
            lines=lines,
            topic=topic_of(fact, value) if self._may_be_left_out(is_first) else (),
            loaded=loaded,
        )

    def _may_be_left_out(self, is_first: bool) -> bool:
        """A start gives the team's first section whole, so it needs no topics of that."""
        return self._whole or not is_first or self._snapshot.head.personal

    def _without_wording(self, line: Line) -> Line:
        """A session's record must hold no text, so a wording goes by the id of its first fact."""
        first = self._first_with.setdefault(line.wording, line.fact) if line.wording else ""
        return Line(line.fact, line.text, first, line.alone, line.place, line.over)

    def _load_of(self, line: Line, scope: Scope) -> Load | None:
        """The client's copy counts only if it applies wherever ours does."""
        copies = self._loaded.rules.get(line.wording, ())
        return min((load for paths, load in copies if paths in ((), scope.paths)), default=None)

    def _is_loaded_by_all(self, line: Line) -> bool:
        return any(not paths for paths, _ in self._loaded.rules.get(line.wording, ()))

    def _standing(self, fact: Fact, value: Value | None) -> Standing:
        where = show_place(fact.scope) if fact.scope.limited else ""
        if not can_be_told_alone(fact, value):
            return where, named(fact, value)
        return where, f"{statement(fact, value)} ({short(fact.id)})"


def _id_of(facts: tuple[str, ...], is_section: bool) -> str:
    """As long as a short id. A section's changes with its rules, and is no fact's."""
    if len(facts) == 1 and not is_section:
        return facts[0]
    return f"={facts[0][:3]}{zlib.crc32(''.join(facts).encode()):08x}"


def stems_of(fact: Fact, value: Value | None) -> list[str]:
    from dent8.delivery.stems import telling_stems

    text = " ".join(value.strings()) if value else ""
    if not fact.memo:
        text = f"{fact.subject.partition(':')[2]} {fact.predicate} {text}"
    return telling_stems(text)


def _gone(snapshot: TrustedSnapshot, told: Container[str]) -> dict[str, Gone]:
    """The decisions that a running session may have heard, and that no longer hold."""
    value_of = cache(snapshot.value)
    gone = {}
    for fact in snapshot.trusted.facts():
        ended = max(fact.changed_at, fact.expires_at or 0)
        if fact.internal or short(fact.id) in told or ended < snapshot.now - _NAMED_FOR:
            continue
        name = f"the decision {short(fact.id)}"
        if not (fact.erased or fact.quarantined):
            name = named(fact, value_of(fact))
        newer = _last_successor(snapshot, fact, told)
        if newer:
            gone[short(fact.id)] = name, short(newer.id), value_of(newer) == value_of(fact)
        else:
            gone[short(fact.id)] = name, "", False
    return gone


def _last_successor(snapshot: TrustedSnapshot, fact: Fact, told: Container[str]) -> Fact | None:
    """A slot's decisions follow one another, so the last is found by its slot and not by steps."""
    newer = snapshot.trusted.own(fact.superseded_by or "")
    if newer is None or short(newer.id) in told:
        return newer
    if slots.many_valued(snapshot.trusted, fact):
        return None
    return next(snapshot.trusted.live(*fact.slot), None)
