"""Makes the catalog that agents are told from (`delivery/`), out of the trusted chain alone."""

import zlib
from collections.abc import Container
from functools import cache
from typing import NamedTuple

from dent8.core import slots
from dent8.core.body import Body, Value
from dent8.core.fact import Fact, short
from dent8.core.fact_text import (
    decision_line,
    group_heading,
    show_scope,
    statement,
    topic_of,
)
from dent8.core.grouped_lines import size
from dent8.core.scope import Scope
from dent8.core.times import DAY, MAX_TIME
from dent8.delivery.catalog import Catalog, Contents, Entry, Gone
from dent8.delivery.place import Place
from dent8.trusted.decisions import (
    CAPPED_BUDGET,
    Candidate,
    Decisions,
    candidate_line,
    room_within,
)
from dent8.trusted.snapshot import TrustedSnapshot

# The most that one decision and its heading may take, in a brief or in any later message.
LONGEST_TOLD = room_within(CAPPED_BUDGET)
UNCAPPED = ("gemini",)  # the clients that pass on a hook's text however long it is
_NAMED_FOR = 30 * DAY  # a decision that went longer ago is named by its id alone
_NAMING_CHARACTERS = 200


def most_bytes_for(client: str) -> int | None:
    if client in UNCAPPED:
        return None
    return CAPPED_BUDGET


def can_be_told(fact: Fact, value: Value | None) -> bool:
    return size(group_heading(fact) + decision_line(fact, value)) <= LONGEST_TOLD


class Catalogued(NamedTuple):
    catalog: Catalog
    read: list[tuple[Fact, Body]]  # its decisions, by number


def catalog_for_start(snapshot: TrustedSnapshot, decisions: Decisions, place: Place) -> Catalogued:
    """Only what a start in one place needs. It reads no other decision's text."""
    here = [
        one
        for one in decisions.scoped
        if place.is_on(one.fact.scope.branches) and place.is_in(one.fact.scope.paths)
    ]
    return _catalog(snapshot, decisions, here, whole=False)


def whole_catalog(snapshot: TrustedSnapshot, decisions: Decisions) -> Catalogued:
    return _catalog(snapshot, decisions, [*decisions.left_out, *decisions.scoped], whole=True)


def next_change(snapshot: TrustedSnapshot) -> int:
    """When the clock alone will next change what is told."""
    times: list[int | None] = []
    for fact in snapshot.trusted.facts():
        if not fact.erased:
            times += (fact.term.valid_from, fact.expires_at)
    return min((time for time in times if time and time > snapshot.now), default=MAX_TIME)


def _catalog(
    snapshot: TrustedSnapshot, decisions: Decisions, later: list[Candidate], whole: bool
) -> Catalogued:
    entries = []
    scopes: dict[Scope, list[int]] = {}
    read = [*decisions.served, *((fact, snapshot.body(fact)) for fact, _ in later)]
    for number, candidate in enumerate([*decisions.first, *later]):
        fact, body = read[number]
        where = ""
        if fact.scope.limited:
            where = show_scope(fact.scope)
            scopes.setdefault(fact.scope, []).append(number)
        heading, line = group_heading(fact), candidate_line(candidate, body, decisions.valid_at)
        if number >= len(decisions.first) and not can_be_told(fact, body.value):
            heading = "Too long to give here. Read it with `explain` and its id:\n"
            line = f"- {named(fact, body.value)}\n"
        entries.append(Entry(short(fact.id), where, heading, line, topic_of(fact, body.value)))
    stems = [_stems(fact, body.value) if whole else [] for fact, body in read]
    told = [entry.id for entry in entries]
    catalog = Catalog(
        log=snapshot.head.project,
        version=f"{short(snapshot.head.id)}.{zlib.crc32(''.join(told).encode()):x}",
        own=snapshot.head.personal,
        opening=decisions.text,
        contents=Contents.of(entries, stems),
        first=len(decisions.first),
        scopes=[(scope.paths, scope.branches, numbers) for scope, numbers in scopes.items()],
        gone=_gone(snapshot, set(told)) if whole else {},
    )
    return Catalogued(catalog, read)


def _stems(fact: Fact, value: Value | None) -> list[str]:
    from dent8.delivery.stems import telling_stems

    text = " ".join(value.strings()) if value else ""
    if not fact.memo:
        text = f"{fact.subject.partition(':')[2]} {fact.predicate} {text}"
    return telling_stems(text)


def _gone(snapshot: TrustedSnapshot, told: set[str]) -> dict[str, Gone]:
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


def named(fact: Fact, value: Value | None) -> str:
    if value and len(value.text) > _NAMING_CHARACTERS:
        value = Value("text", value.text[:_NAMING_CHARACTERS] + "…")
    return f"{statement(fact, value)} ({short(fact.id)})"
