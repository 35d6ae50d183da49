"""Which decisions the brief has room for, and what one more would push out."""

from bisect import insort
from functools import cache

from msgspec.structs import replace

from dent8.core.body import Body, Value
from dent8.core.fact import Fact, Origin
from dent8.core.grouped_lines import Line
from dent8.core.scope import Scope
from dent8.memory.as_of import AsOf
from dent8.memory.cataloguing import can_be_told
from dent8.trusted.decisions import (
    CAPPED_BUDGET,
    Fitted,
    candidates,
    fitted,
    in_brief_order,
    place_in_brief,
)
from dent8.trusted.passages import Candidate, Passage, Passages


class BriefBudget:
    """Reads the brief once, and then tries any number of candidates against it.

    Most clients take no more than `CAPPED_BUDGET`, whatever policy allows, so that is what counts.
    """

    def __init__(self, view: AsOf) -> None:
        self._view = view
        found = candidates(view)
        eligible, self.stale = found.in_order, found.stale
        self._passages = passages_in(view)
        self._all = in_brief_order(self._passages.of(eligible))
        self._in_order = [one for one in self._all if one.opens_the_brief]
        self._budget = min(view.snapshot.trusted.policy.brief_budget, CAPPED_BUDGET)
        chosen = fitted(self._in_order, self._passages.lines, self._budget)
        self.served = {fact.id: fact for passage in chosen.served for fact, _ in passage.members}
        self.left_out = self._left_out(chosen)

    def is_left_out(self, fact_id: str) -> bool:
        """Whether it is out of the brief for want of room alone."""
        return fact_id in self.left_out

    def lost_since(self, earlier: "BriefBudget") -> list[Fact]:
        return [self.left_out[name] for name in earlier.served if name in self.left_out]

    def too_long(self) -> list[Fact]:
        """The decisions that no hook has room for, by themselves or in their section."""
        return [
            fact
            for passage in self._all
            if not can_be_told(passage.heading, self._passages.lines(passage))
            for fact, _ in passage.members
        ]

    def pushed_out(
        self, fact: Fact, value: Value, scope: Scope, signer: Origin, replaced: Fact | None
    ) -> list[Fact]:
        """If it were signed now. The list holds the fact itself if it would not fit."""
        if scope.limited:
            return []
        newest = replace(signer, position=None, seq=self._view.snapshot.head.seq + 1)
        signed = Candidate(replace(fact, origin=newest, scope=scope, flag=None), disputed=False)
        new, line = Passage((signed,)), self._passages.line(signed, body=Body(value))
        gives_way = {fact.id, replaced and replaced.id}
        in_order = [
            one for one in self._in_order if one.file or one.members[0].fact.id not in gives_way
        ]
        insort(in_order, new, key=lambda passage: place_in_brief(passage.members[0]))

        def lines_of(passage: Passage) -> list[Line]:
            return [line] if passage is new else self._passages.lines(passage)

        left_out = self._left_out(fitted(in_order, lines_of, self._budget))
        lost = [self.served[name] for name in left_out if name in self.served.keys() - gives_way]
        if fact.id in left_out:
            return [fact, *lost]
        return lost

    def _left_out(self, chosen: Fitted) -> dict[str, Fact]:
        return {fact.id: fact for fact, _ in chosen.left_out_facts()}


def passages_in(view: AsOf) -> Passages:
    """Review is where damage is dealt with, so a text that is lost counts as empty."""
    return Passages(view, cache(lambda fact: view.snapshot.verified_body(fact) or Body()))
