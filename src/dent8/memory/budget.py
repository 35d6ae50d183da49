"""Which decisions the brief has room for, and what one more would push out."""

from bisect import insort
from collections.abc import Sequence
from functools import cache

from msgspec.structs import replace

from dent8.core.body import Body, Value
from dent8.core.fact import Fact, Origin
from dent8.core.scope import Scope
from dent8.memory.as_of import AsOf
from dent8.trusted.decisions import (
    CAPPED_BUDGET,
    Candidate,
    candidate_line,
    candidates,
    fitted,
    place_in_brief,
)


class BriefBudget:
    """Reads the brief once, and then tries any number of candidates against it.

    Most clients take no more than `CAPPED_BUDGET`, whatever policy allows, so that is what counts.
    """

    def __init__(self, view: AsOf) -> None:
        self._view = view
        eligible, _, self.stale = candidates(view)
        self._in_order = [one for one in eligible if not one.fact.scope.limited]
        self._budget = min(view.snapshot.trusted.policy.brief_budget, CAPPED_BUDGET)
        self._line = cache(self._stored_line)
        _, served, left_out = fitted(self._in_order, self._line, self._budget)
        self.served = {fact.id: fact for fact, _ in served}
        self.left_out = {fact.id: fact for fact, _ in left_out}

    def is_left_out(self, fact_id: str) -> bool:
        """Whether it is out of the brief for want of room alone."""
        return fact_id in self.left_out

    def lost_since(self, earlier: "BriefBudget") -> list[Fact]:
        return [self.left_out[name] for name in earlier.served if name in self.left_out]

    def pushed_out(
        self, fact: Fact, value: Value, scope: Scope, signer: Origin, replaced: Fact | None
    ) -> list[Fact]:
        """If it were signed now. The list holds the fact itself if it would not fit."""
        if scope.limited:
            return []
        newest = replace(signer, position=None, seq=self._view.snapshot.head.seq + 1)
        signed = Candidate(replace(fact, origin=newest, scope=scope, flag=None), disputed=False)
        line = candidate_line(signed, Body(value), self._view.valid_at)
        gives_way = (fact.id, replaced and replaced.id)
        in_order = [one for one in self._in_order if one.fact.id not in gives_way]
        insort(in_order, signed, key=place_in_brief)

        def line_of(candidate: Candidate) -> str:
            return line if candidate is signed else self._line(candidate)

        return self._lost(fact, fitted(in_order, line_of, self._budget).left_out)

    def _lost(self, new: Fact, left_out: Sequence[Candidate]) -> list[Fact]:
        names = {fact.id for fact, _ in left_out}
        lost = [fact for name, fact in self.served.items() if name in names and name != new.id]
        if new.id in names:
            return [new, *lost]
        return lost

    def _stored_line(self, candidate: Candidate) -> str:
        # Review is where damage is dealt with, so it must not be stopped by any.
        body = self._view.snapshot.verified_body(candidate.fact) or Body()
        return candidate_line(candidate, body, self._view.valid_at)
