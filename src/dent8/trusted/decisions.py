"""The team's decisions: the first section of the brief.

`team_decisions` is a function of the trusted chain, the clock and the client's name. It takes the
facts that hold their slots and apply everywhere, leaves out those that are stale or have lost their
basis, puts the rest in order, and keeps as many as the budget holds. An imported rule goes with its
whole section (`passages.py`). All else comes after it, in room of its own (`memory/brief.py`):
decisions for one folder or branch, notes, counts and warnings. None of that can change what it
says, and it is served even if they fail.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from dent8.core import slots
from dent8.core.body import Body
from dent8.core.client_files import would_load
from dent8.core.fact import FILES, Fact, Freshness
from dent8.core.fact_text import topic_of
from dent8.core.grouped_lines import GroupedLines, Line, size, unknown
from dent8.core.policy import MOST_BUDGET
from dent8.core.timeline import Timeline
from dent8.core.topics import topics_within
from dent8.trusted.passages import Candidate, Passage, Passages
from dent8.trusted.snapshot import TrustedSnapshot

HEADING = "## Team decisions (dent8)\nSigned by the team, strongest first. Follow these.\n"
OWN_HEADING = "## Yours (dent8)\nYour own decisions. A team decision wins.\n"
NO_FACTS = "(none yet)"
# Past 10,000 bytes from a hook, Claude Code hands the model a preview and Codex cuts the middle.
CAPPED_BUDGET = 9500
# These two are kept free whether or not they are used, so that nothing else can move the cut.
CLOSING_BYTES = 337
_LEFT_OUT_BYTES = 300
MISSES = 50  # facts too long for the room that is left, before the rest are given up
_NEARLY_FULL = 1000


class Wanted(NamedTuple):
    """What a reader asks for. An agent that starts is given the defaults."""

    as_of: int | None = None
    valid_at: int | None = None
    prefix: str = ""  # of the keys of the slots
    passes: Callable[[Fact], bool] = lambda fact: True
    include_stale: bool = False
    most_bytes: int | None = None  # for a reader that takes less than policy allows
    client: str = ""


class Candidates(NamedTuple):
    in_order: list[Candidate]
    omitted: dict[str, int]  # why the other holders are not candidates
    stale: int  # the holders that wait for review as stale
    rest: Sequence[str] = ()  # the short ids of more, which are known not to fit (`shortlist.py`)


class Decisions(NamedTuple):
    text: str
    served: list[tuple[Fact, Body]]
    omitted: dict[str, int]  # stale, not_yet_valid, flagged and over_budget
    left_out: list[Candidate]  # they apply everywhere, and did not fit
    rest: Sequence[str]  # as in `Candidates`: these were left out too
    passed_over: list[tuple[Fact, Body]]  # the first that were left out
    scoped: list[Candidate]  # they apply to some paths or branches alone
    stale: int
    budget: int
    heading: str
    first: list[Passage]  # those that are served
    later: list[Passage]  # all others that may be told unasked
    passages: Passages


class Fitted(NamedTuple):
    text: str
    served: list[Passage]
    left_out: list[Passage]

    def left_out_facts(self) -> list[Candidate]:
        served = {one.fact.id for passage in self.served for one in passage.members}
        members = (one for passage in self.left_out for one in passage.members)
        return [one for one in members if one.fact.id not in served]


EVERYTHING = Wanted()


def team_decisions(
    snapshot: TrustedSnapshot, wanted: Wanted = EVERYTHING, found: Candidates | None = None
) -> Decisions:
    """`found` is for a caller that has the candidates already."""
    timeline = Timeline(snapshot.trusted, snapshot.now, wanted.as_of, wanted.valid_at)
    budget = snapshot.trusted.policy.brief_budget
    if wanted.most_bytes:
        budget = min(budget, wanted.most_bytes)
    # 1. Which facts may be served, in which passages, and in what order.
    found = found or candidates(timeline, wanted)
    body_of = cache(snapshot.body)
    passages = Passages(timeline, body_of)
    in_order = in_brief_order(passages.of(found.in_order), wanted.client)
    # 2. As many as fit, each whole, and then the topics of those that do not.
    chosen = fitted([one for one in in_order if one.opens_the_brief], passages.lines, budget)
    served = {fact.id: fact for passage in chosen.served for fact, _ in passage.members}
    left_out = chosen.left_out_facts()
    others = [one for one in in_order if not one.opens_the_brief and one.told != "asked"]
    heading = OWN_HEADING if snapshot.head.personal else HEADING
    listed = chosen.text + _left_out_line(chosen.left_out, len(found.rest), body_of)
    return Decisions(
        text=heading + (listed or NO_FACTS + "\n"),
        served=[(fact, body_of(fact)) for fact in served.values()],
        omitted=found.omitted | {"over_budget": len(left_out) + len(found.rest)},
        left_out=left_out,
        rest=found.rest,
        passed_over=[(fact, body_of(fact)) for fact, _ in left_out[:MISSES]],
        scoped=[one for one in found.in_order if one.fact.scope.limited],
        stale=found.stale,
        budget=budget,
        heading=heading,
        first=chosen.served,
        later=chosen.left_out + others,
        passages=passages,
    )


def retold(decisions: Decisions, is_loaded: Callable[[Line], bool], files: Container[str]) -> str:
    """The section's text without the imported rules that a client has loaded in that wording.

    It is applied after the section is chosen, so what is on disk can bring nothing else in or out.
    `files` are the names of those that the client starts with.
    """
    if not files:
        return decisions.text
    passages = decisions.passages

    def lines_of(passage: Passage) -> list[Line]:
        if passage.scope.always:
            return passages.lines(passage)
        return unknown(passages.lines(passage), is_loaded)

    left_out = [
        one
        for one in decisions.later
        if one.opens_the_brief and not (one.file and one.file.outline.name in files)
    ]
    listed = fitted(decisions.first, lines_of, MOST_BUDGET * 2).text
    listed += _left_out_line(left_out, len(decisions.rest), passages.body_of)
    if not listed and decisions.first:
        listed = "(none but those in your instruction files)\n"
    return decisions.heading + (listed or NO_FACTS + "\n")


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


def room_within(budget: int) -> int:
    """The bytes that a budget has for decisions and their headings."""
    return budget - size(HEADING) - CLOSING_BYTES - _LEFT_OUT_BYTES


def fitted(
    in_order: Sequence[Passage], lines_of: Callable[[Passage], list[Line]], budget: int
) -> Fitted:
    """Those that the budget holds. One that is told always is kept even if it does not."""
    laid_out = GroupedLines(room_within(budget))
    served: list[Passage] = []
    left_out: list[Passage] = []
    said_by: dict[str, str] = {}  # by a rule's wording, the fact that has given it
    for at, passage in enumerate(in_order):
        if len(left_out) > MISSES and laid_out.room < _NEARLY_FULL:
            left_out += in_order[at:]
            break
        heading = passage.heading
        lines = _unsaid(lines_of(passage), said_by)
        if passage.scope.always or laid_out.fits(heading, lines):
            laid_out.add(heading, lines)
            served.append(passage)
            said_by |= {line.wording: line.fact for line in lines if line.wording}
        else:
            left_out.append(passage)
    return Fitted(laid_out.text(), served, left_out)


def _unsaid(lines: list[Line], said_by: dict[str, str]) -> list[Line]:
    """A rule that two files have is given once."""
    return unknown(lines, lambda line: said_by.get(line.wording, line.fact) != line.fact)


def in_brief_order(passages: list[Passage], client: str = "") -> list[Passage]:
    """Of imported rules, those that the client would not load by itself come first."""

    def place(passage: Passage) -> tuple[bool, bool, bool, int]:
        fact, file = passage.members[0].fact, passage.file
        name = file.outline.name if file else fact.subject.replace(FILES, "", 1)
        loads = fact.imported and would_load(client, name)
        authority = file.signed.authority if file else fact.authority
        return not passage.scope.always, fact.imported, loads, -authority.rank

    return sorted(passages, key=place)


def place_in_brief(candidate: Candidate) -> tuple[bool, bool, int, int, int]:
    """Those told always, then what a person wrote or approved, and then what was imported.

    Within each: strongest, then newest. The facts of one write stay in the order that it gave them.
    """
    fact = candidate.fact
    tier = not fact.scope.always, fact.imported
    return *tier, -fact.authority.rank, -fact.origin.order, fact.index


def _left_out_line(left_out: Sequence[Passage], more: int, body_of: Callable[[Fact], Body]) -> str:
    if not left_out:
        return ""
    count = more + sum(len(passage.members) for passage in left_out)
    firsts = (passage.members[0].fact for passage in left_out[:MISSES])
    topics = [topic_of(fact, body_of(fact).value) for fact in firsts]
    line = f"Left out for space: {count:,}. They come when related, and `search` finds them"
    words = topics_within(topics, _LEFT_OUT_BYTES - size(line) - len(" by: .\n"))
    if words:
        line += f" by: {words}"
    return line + ".\n"
