"""The team's decisions: the first section of the brief.

`team_decisions` is a function of the trusted chain and the clock. It takes the facts that hold
their slots and apply everywhere, leaves out those that are stale or have lost their basis, puts the
rest in order, and keeps as many as the budget holds. All else comes after it, in room of its own
(`memory/brief.py`): decisions for one folder or branch, notes, counts and warnings. None of that
can change what it says, and it is served even if they fail.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from dent8.core import slots
from dent8.core.body import Body
from dent8.core.fact import Fact, Freshness
from dent8.core.fact_text import decision_line, group_heading, topic_of
from dent8.core.grouped_lines import GroupedLines, size
from dent8.core.timeline import Timeline
from dent8.core.topics import topics_within
from dent8.trusted.snapshot import TrustedSnapshot

HEADING = "## Team decisions (dent8)\nSigned by the team, strongest first. Follow these.\n"
OWN_HEADING = "## Yours (dent8)\nYour own decisions. A team decision wins.\n"
NO_FACTS = "(none yet)"
# Past 10,000 bytes from a hook, Claude Code hands the model a preview and Codex cuts the middle.
CAPPED_BUDGET = 9500
# These two are kept free whether or not they are used, so that nothing else can move the cut.
CLOSING_BYTES = 337
_LEFT_OUT_BYTES = 300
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
    first: list[Candidate]  # those that are served
    left_out: list[Candidate]  # they apply everywhere, and did not fit
    passed_over: list[tuple[Fact, Body]]  # the first of those
    scoped: list[Candidate]  # they apply to some paths or branches alone
    stale: int
    budget: int
    valid_at: int


class Fitted(NamedTuple):
    text: str
    served: list[Candidate]
    left_out: list[Candidate]


EVERYTHING = Wanted()


def team_decisions(snapshot: TrustedSnapshot, wanted: Wanted = EVERYTHING) -> Decisions:
    timeline = Timeline(snapshot.trusted, snapshot.now, wanted.as_of, wanted.valid_at)
    budget = snapshot.trusted.policy.brief_budget
    if wanted.most_bytes:
        budget = min(budget, wanted.most_bytes)
    # 1. Which facts may be served, and in what order.
    found = candidates(timeline, wanted)
    for_everyone = [one for one in found.in_order if not one.fact.scope.limited]
    body_of = cache(snapshot.body)

    def line_of(candidate: Candidate) -> str:
        return candidate_line(candidate, body_of(candidate.fact), timeline.valid_at)

    # 2. As many as fit, each whole, and then the topics of those that do not.
    listed, served, left_out = fitted(for_everyone, line_of, budget)
    passed_over = [(fact, body_of(fact)) for fact, _ in left_out[:_MISSES]]
    if left_out:
        topics = [topic_of(fact, body.value) for fact, body in passed_over]
        listed += _left_out_line(len(left_out), topics)
    heading = OWN_HEADING if snapshot.head.personal else HEADING
    return Decisions(
        text=heading + (listed or NO_FACTS + "\n"),
        served=[(fact, body_of(fact)) for fact, _ in served],
        omitted=found.omitted | {"over_budget": len(left_out)},
        first=served,
        left_out=left_out,
        passed_over=passed_over,
        scoped=[one for one in found.in_order if one.fact.scope.limited],
        stale=found.stale,
        budget=budget,
        valid_at=timeline.valid_at,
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
    in_order.sort(key=place_in_brief)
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


def candidate_line(candidate: Candidate, body: Body, now: int) -> str:
    fact = candidate.fact
    marks = []
    if candidate.disputed:
        marks.append("disputed")
    if fact.flag:
        marks.append("flagged")
    freshness = fact.freshness(now)
    if freshness is not Freshness.FRESH:
        marks.append(freshness.value)
    return decision_line(fact, body.value, marks)


def room_within(budget: int) -> int:
    """The bytes that a budget has for decisions and their headings."""
    return budget - size(HEADING) - CLOSING_BYTES - _LEFT_OUT_BYTES


def fitted(
    in_order: Sequence[Candidate], line_of: Callable[[Candidate], str], budget: int
) -> Fitted:
    """Those that the budget holds. One that is told always is kept even if it does not."""
    lines = GroupedLines(room_within(budget))
    served = []
    left_out: list[Candidate] = []
    for at, candidate in enumerate(in_order):
        if len(left_out) > _MISSES and lines.room < _NEARLY_FULL:
            left_out += in_order[at:]
            break
        heading, line = group_heading(candidate.fact), line_of(candidate)
        if candidate.fact.scope.always or lines.fits(heading, line):
            lines.add(heading, line)
            served.append(candidate)
        else:
            left_out.append(candidate)
    return Fitted(lines.text(), served, left_out)


def place_in_brief(candidate: Candidate) -> tuple[bool, bool, int, int, int]:
    """Those told always, then what a person wrote or approved, and then what was imported.

    Within each: strongest, then newest. The facts of one write stay in the order that it gave them.
    """
    fact = candidate.fact
    tier = not fact.scope.always, fact.imported
    return *tier, -fact.authority.rank, -fact.origin.order, fact.index


def _left_out_line(count: int, topics: Sequence[Sequence[str]]) -> str:
    line = f"Left out for space: {count:,}. They come when related, and `search` finds them"
    words = topics_within(topics, _LEFT_OUT_BYTES - size(line) - len(" by: .\n"))
    if words:
        line += f" by: {words}"
    return line + ".\n"
