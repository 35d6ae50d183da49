"""The team's decisions: the first section of the brief.

`team_decisions` is a function of the trusted chain and the clock. It takes the facts that hold
their slots, leaves out those that are stale or have lost their basis, puts the rest in order, and
keeps as many as the budget holds. Notes, counts and warnings come after it, in the room that it
leaves (`memory/brief.py`). They cannot change what it says, and it is served even if they fail.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from dent8.core import slots
from dent8.core.body import Body
from dent8.core.fact import Fact, Freshness
from dent8.core.fact_text import fact_line
from dent8.core.timeline import Timeline
from dent8.trusted.snapshot import TrustedSnapshot

HEADING = "## Project facts (dent8)\nSigned by the team, strongest first. Follow these.\n"
NO_FACTS = "(none yet)"
# Kept free for the brief's closing lines. It is a constant, so that they never move the cut.
CLOSING_BYTES = 337
_LEFT_OUT_BYTES = 400
_MISSES = 50  # facts too long for the room that is left, before the rest are given up
_NEARLY_FULL = 1000


class Wanted(NamedTuple):
    """What a reader asks for. An agent that starts is given the defaults."""

    as_of: int | None = None
    valid_at: int | None = None
    prefix: str = ""  # of the keys of the slots
    passes: Callable[[Fact], bool] = lambda fact: True
    include_stale: bool = False
    most_bytes: int | None = None  # for a reader that takes less than policy allows


class Candidate(NamedTuple):
    fact: Fact
    disputed: bool  # by a trusted rival


class Candidates(NamedTuple):
    in_order: list[Candidate]
    omitted: dict[str, int]  # why the other holders are not candidates
    stale: int  # the holders that wait for review as stale


class Decisions(NamedTuple):
    text: str
    served: list[tuple[Fact, Body]]
    omitted: dict[str, int]  # stale, not_yet_valid, flagged and over_budget
    left_out: tuple[str, ...]  # the subjects of the facts that did not fit
    stale: int
    budget: int  # of the whole brief


EVERYTHING = Wanted()


def team_decisions(snapshot: TrustedSnapshot, wanted: Wanted = EVERYTHING) -> Decisions:
    timeline = Timeline(snapshot.trusted, snapshot.now, wanted.as_of, wanted.valid_at)
    budget = snapshot.trusted.policy.brief_budget
    if wanted.most_bytes:
        budget = min(budget, wanted.most_bytes)
    # 1. Which facts may be served, and in what order.
    found = candidates(timeline, wanted)
    by_id = {candidate.fact.id: candidate for candidate in found.in_order}

    @cache
    def body_of(fact_id: str) -> Body:
        return snapshot.body(by_id[fact_id].fact)

    def line_of(fact_id: str) -> str:
        return decision_line(by_id[fact_id], body_of(fact_id), timeline.valid_at)

    # 2. As many as fit, each whole, and then the subjects of those that do not.
    lines = fitted(list(by_id), line_of, budget)
    left_out = Counter(fact.subject for fact, _ in found.in_order if fact.id not in lines)
    listed = "".join(lines.values()) + _left_out_line(left_out)
    return Decisions(
        text=HEADING + (listed or NO_FACTS + "\n"),
        served=[(by_id[fact_id].fact, body_of(fact_id)) for fact_id in lines],
        omitted=found.omitted | {"over_budget": left_out.total()},
        left_out=tuple(left_out),
        stale=found.stale,
        budget=budget,
    )


def candidates(timeline: Timeline, wanted: Wanted = EVERYTHING) -> Candidates:
    in_order = []
    omitted = {"stale": 0, "not_yet_valid": 0, "flagged": 0}
    stale = 0
    for holder, disputed in trusted_holders(timeline, wanted):
        if waits_as_stale(holder, timeline.valid_at):
            stale += 1
        # A holder that is valid from a later date is not fresh yet, and what it replaced is.
        for fact in (*timeline.stand_ins(holder), timeline.as_read(holder)):
            freshness = fact.freshness(timeline.valid_at)
            if fact.flag and fact.flag.suspends:
                omitted["flagged"] += 1
            elif freshness is Freshness.FRESH or wanted.include_stale:
                in_order.append(Candidate(fact, disputed))
            else:
                omitted[freshness.value] += 1
    in_order.sort(key=_place_in_brief)
    return Candidates(in_order, omitted, stale)


def trusted_holders(timeline: Timeline, wanted: Wanted = EVERYTHING) -> Iterator[Candidate]:
    """Each trusted fact that holds its slot."""
    trusted = timeline.state.trusted
    policy = trusted.policy
    believed = timeline.listing(trusted, wanted.prefix)
    shown = (fact for fact in believed if wanted.passes(fact) and not fact.internal)
    for slot, group in groupby(shown, key=lambda fact: fact.slot):
        live = list(group)
        if policy.rule(*slot).many_valued:
            disputed = {fact.disputes for fact in live}
            for holder in slots.pick_holders(live, many=True):
                yield Candidate(holder, holder.id in disputed)
        else:
            yield Candidate(live[0], disputed=len(live) > 1)


def waits_as_stale(holder: Fact, now: int) -> bool:
    """A flagged fact waits as flagged, so that nothing is counted twice."""
    return holder.freshness(now) is Freshness.STALE and not holder.flag


def decision_line(candidate: Candidate, body: Body, now: int) -> str:
    fact = candidate.fact
    marks = []
    if candidate.disputed:
        marks.append("disputed")
    if fact.flag:
        marks.append("flagged")
    freshness = fact.freshness(now)
    if freshness is not Freshness.FRESH:
        marks.append(freshness.value)
    return fact_line(fact, body.value, marks)


def fitted(fact_ids: Sequence[str], line_of: Callable[[str], str], budget: int) -> dict[str, str]:
    """The lines that the budget holds, by fact id."""
    room = budget - size(HEADING) - CLOSING_BYTES
    lines = _fit(fact_ids, line_of, room)
    if len(lines) < len(fact_ids):
        # Some are left out, so make room for the line that says which.
        lines = _fit(fact_ids, line_of, room - _LEFT_OUT_BYTES)
    return lines


def size(text: str) -> int:
    return len(text.encode())


def _place_in_brief(candidate: Candidate) -> tuple[int, int, int]:
    """Strongest, then newest. The facts of one write stay in the order that it gave them."""
    fact = candidate.fact
    return -fact.authority.rank, -fact.origin.order, fact.index


def _fit(fact_ids: Sequence[str], line_of: Callable[[str], str], room: int) -> dict[str, str]:
    lines = {}
    misses = 0
    for fact_id in fact_ids:
        line = line_of(fact_id)
        if size(line) <= room:
            lines[fact_id] = line
            room -= size(line)
            continue
        misses += 1
        if misses > _MISSES and room < _NEARLY_FULL:
            break
    return lines


def _left_out_line(subjects: Counter[str]) -> str:
    if not subjects:
        return ""
    line = f"Left out for space ({subjects.total()}; `search` finds them):"
    named = 0
    for subject in subjects:
        if size(line + subject) > _LEFT_OUT_BYTES - 40:  # which leaves room for the count below
            break
        if named:
            line += ","
        line += f" {subject}"
        named += 1
    if named < len(subjects):
        line += f" and {len(subjects) - named} more subjects"
    return line + "\n"
