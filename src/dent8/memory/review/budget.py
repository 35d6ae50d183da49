"""What one more signed fact would push out of the brief."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cache

from msgspec.structs import replace

from dent8.core.body import Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Origin
from dent8.core.fact_text import fact_line
from dent8.memory.as_of import AsOf
from dent8.trusted.decisions import candidates, decision_line, fitted


class BriefBudget:
    """Reads the brief once, and then tries any number of candidates against it."""

    def __init__(self, view: AsOf) -> None:
        self._lens = view
        eligible, _, self.stale = candidates(view)
        self._facts = {pair[0].id: pair for pair in eligible}
        self._names = list(self._facts)
        self._ranks = [-fact.authority.rank for fact, _ in eligible]
        self._budget = view.snapshot.trusted.policy.brief_budget
        self._line = cache(self._stored_line)
        self.served = fitted(self._names, self._line, self._budget)

    def pushed_out(
        self, fact: Fact, value: Value, signer: Origin, replaced: Fact | None
    ) -> list[Fact]:
        """If it were signed now. The list holds the fact itself if it would not fit."""
        line = fact_line(replace(fact, origin=signer), value)
        names = [name for name in self._names if name != fact.id]
        names.insert(bisect_left(self._ranks, -signer.authority.rank), fact.id)
        if replaced and replaced.id in self._facts:
            names.remove(replaced.id)
        kept = fitted(names, lambda n: line if n == fact.id else self._line(n), self._budget)
        spared = (fact.id, replaced and replaced.id)
        lost = [self._facts[n][0] for n in self.served if n not in kept and n not in spared]
        return lost if fact.id in kept else [fact, *lost]

    def left_out(self, names: Iterable[str]) -> tuple[str, ...]:
        """Of these facts, those that are out of the brief for want of room alone."""
        return tuple(name for name in names if name in self._facts and name not in self.served)

    def _stored_line(self, name: str) -> str:
        candidate = self._facts[name]
        fact = candidate.fact
        try:
            return decision_line(candidate, self._lens.body(fact), self._lens.valid_at)
        except Refused as error:
            # Review is where damage is dealt with, so it must not be stopped by any.
            if error.code is not Code.CORRUPT_EVENT:
                raise
            return fact_line(fact, None)
