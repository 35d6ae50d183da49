"""Which decisions the brief has room for, and what one more would push out."""

from bisect import insort
from collections import Counter
from collections.abc import Collection
from functools import cache

from msgspec.structs import replace

from dent8.core.body import Body, Value
from dent8.core.fact import Fact, Origin
from dent8.core.grouped_lines import Line
from dent8.core.scope import Scope
from dent8.core.state import slot_key
from dent8.memory.as_of import AsOf
from dent8.memory.cataloguing import can_be_told
from dent8.trusted.decisions import (
    CAPPED_BUDGET,
    Candidates,
    Fitted,
    Wanted,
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

    def __init__(self, view: AsOf, found: Candidates | None = None) -> None:
        self._view = view
        self._found = found or candidates(view)
        self.stale = self._found.stale
        self._passages = passages_in(view)
        self._all = in_brief_order(self._passages.of(self._found.in_order))
        self._in_order = [one for one in self._all if one.opens_the_brief]
        self._budget = min(view.snapshot.trusted.policy.brief_budget, CAPPED_BUDGET)
        chosen = fitted(self._in_order, self._passages.lines, self._budget)
        self.served = {fact.id: fact for passage in chosen.served for fact, _ in passage.members}
        self.left_out = self._left_out(chosen)

    def after(self, view: AsOf, changed: Collection[tuple[str, str]]) -> "BriefBudget":
        """For the same memory with one more write, which changed the facts of these slots alone.

        A slot's candidates depend on other slots only through policy and flags.
        """
        before = self._found
        has_flags = before.omitted["flagged"] or any(fact.flag for fact, _ in before.in_order)
        if has_flags or view.snapshot.trusted.policy != self._view.snapshot.trusted.policy:
            return BriefBudget(view)
        in_order = [one for one in before.in_order if one.fact.slot not in changed]
        omitted, stale = Counter(before.omitted), before.stale
        for slot in changed:
            wanted = Wanted(prefix=slot_key(*slot))
            was, now = candidates(self._view, wanted), candidates(view, wanted)
            in_order += now.in_order
            omitted.update(now.omitted)
            omitted.subtract(was.omitted)
            stale += now.stale - was.stale
        in_order.sort(key=place_in_brief)
        return BriefBudget(view, Candidates(in_order, omitted, stale))

    def is_left_out(self, fact_id: str) -> bool:
        """Whether it is out of the brief for want of room alone."""
        return fact_id in self.left_out

    def lost_since(self, earlier: "BriefBudget") -> list[Fact]:
        return [self.left_out[name] for name in earlier.served if name in self.left_out]

    def gained_since(self, earlier: "BriefBudget") -> list[Fact]:
        """Those that had no room then, and have now."""
        return [fact for fact in self.served.values() if earlier.is_left_out(fact.id)]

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
