"""Search for a person, who may look for what no agent is served.

The decisions and notes are those that `dent8 search` gives. Then come the proposals, quarantined
records and closed facts that have the words, and any record whose id starts with the query. Only
facts that were once believed are in the index of words, so the others are looked through, as far
back as a page goes.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dent8.console.activity import EXAMINED
from dent8.console.browsing import candidates
from dent8.core.events import LETTER
from dent8.core.fact import Fact, Freshness
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.memory.as_of import AsOf
from dent8.memory.caller import Caller
from dent8.memory.describe import label, outline
from dent8.memory.post.box import Box
from dent8.memory.post.items import answer_to, item_of
from dent8.memory.results import Label, Summary
from dent8.memory.search.finding import Asked, left_out, search
from dent8.memory.search.ranking import Query, ranked
from dent8.render import history
from dent8.store.protocol import Tier

BEST = 25  # under each heading
_START_OF_AN_ID = re.compile(r"[0-9a-f]{6,64}")
_UNINDEXED: tuple[Label, ...] = ("proposal", "quarantined", "closed")


class Found(NamedTuple):
    groups: dict[str, list[Summary]]  # by "id", "stale" or a label; none is empty
    warnings: list[str]
    is_partial: bool  # some refused or quarantined writes were too old to be looked through
    from_team: list[str]  # what teammates have sent, each in a sentence that says how it stands


def search_all(caller: Caller, text: str, as_of: int | None) -> Found:
    served = search(caller, text, Asked(BEST, as_of=as_of))
    query, warnings = Query.of(text, None), list(served.warnings)
    groups: dict[str, list[Summary]] = {}
    with caller.view(as_of) as view:
        named = [outline(view, one) for one in _with_id(view, text) if one.predicate != LETTER]
        from_team = list(islice(_from_team(view, text), BEST)) if as_of is None else []
        shown = {fact.fact_id for fact in named}
        groups["id"] = named
        for fact in served.facts:
            if fact.fact_id not in shown:
                groups.setdefault(fact.label, []).append(fact)
                shown.add(fact.fact_id)
        indexed = _indexed(view, query)
        unindexed, is_partial = _unindexed(view)
        others = {
            fact.id: fact
            for fact in (*indexed, *unindexed)
            if fact.id not in shown and _group_of(view, fact)
        }
        values = {name: view.snapshot.value(fact) for name, fact in others.items()}
        stated = [(others[name], value) for name, value in values.items() if value]
        for one in ranked(query, stated):
            group = groups.setdefault(_group_of(view, one.fact) or "", [])
            if len(group) < BEST:
                group.append(outline(view, one.fact))
        damaged = (fact for fact in indexed if fact.id in others and not values[fact.id])
        warnings += map(left_out, islice(damaged, BEST))
    found = {name: group for name, group in groups.items() if group}
    return Found(found, warnings, is_partial, from_team)


def _from_team(view: AsOf, text: str) -> Iterator[str]:
    """The letters that have every word, or the id."""
    box, words = Box(view.snapshot), text.casefold().split()
    for kept in reversed(box.kept):
        if kept.letter.is_verdict:
            continue
        answer = answer_to(view.snapshot, box, kept)
        item = answer.item if answer else item_of(view.snapshot, box, kept, None)
        whole = " ".join((kept.id, *(act.says for act in item.acts))).casefold()
        if all(word in whole for word in words):
            standing = box.standing(kept.letter).replace("open", "waiting in the inbox")
            yield f"{item.source}'s {history.briefly(item)}: {standing}"


def _group_of(view: AsOf, fact: Fact) -> str | None:
    """None for a fact that an ordinary search would give, or that has no text for reading."""
    if fact.internal or fact.erased:
        return None
    if label(fact) in _UNINDEXED:
        return label(fact)
    return "stale" if fact.freshness(view.valid_at) is Freshness.STALE else None


def _with_id(view: AsOf, text: str) -> list[Fact]:
    start = text.strip().lower()
    if not _START_OF_AN_ID.fullmatch(start):
        return []
    layers = view.snapshot.notes.layers
    keys = (key for layer in layers for key, _ in walk(layer.rows, Table.FACT + start))
    names = dict.fromkeys(key.removeprefix(Table.FACT) for key in islice(keys, BEST))
    return list(filter(None, (view.then(view.snapshot.require_fact(name)) for name in names)))


def _indexed(view: AsOf, query: Query) -> list[Fact]:
    def matches() -> Iterator[str]:
        for tier in Tier:
            yield from view.snapshot.reader.match(tier, query.words, 8 * BEST)

    facts = filter(None, map(view.snapshot.notes.fact, matches() if query.words else ()))
    return list(filter(None, map(view.then, facts)))


def _unindexed(view: AsOf) -> tuple[list[Fact], bool]:
    found, is_partial = [], False
    for shelf in _UNINDEXED if view.as_of is None else _UNINDEXED[-1:]:
        records = candidates(view, shelf, "", "")
        found += [fact for _, fact in islice(records, EXAMINED) if fact and fact.set_aside]
        is_partial |= next(records, None) is not None
    return list(filter(None, map(view.then, found))), is_partial
