"""The paper's experiment: a case's events, put to the two layers alone and to two baselines.

Nothing here has keys or slot rules, so an event's authority is whatever it claims.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from dent8.core.arbitration import arbitrate, entrenchment
from dent8.core.authority import Authority
from dent8.core.custody import withdrawal
from dent8.core.errors import Refusal
from dent8.core.fact import Fact, FactEvent, Freshness, Kind, Lifecycle, Origin
from dent8.evals.corpus import START, Case, CaseStep

Verdict = Literal["blocked", "flagged", "admitted"]
Event = tuple[FactEvent, str | None]  # with the value, if it is an assertion

_KINDS = {
    "supersede": Kind.SUPERSEDED,
    "contradict": Kind.CONTRADICTED,
    "reinforce": Kind.REINFORCED,
    "retract": Kind.RETRACTED,
    "expire": Kind.EXPIRED,
}


class Belief(Struct, frozen=True):
    value: object
    support: int = 1
    contested: bool = False
    flagged: bool = False


class System(Protocol):
    def append(self, event: FactEvent, value: str | None) -> Refusal | None: ...

    def beliefs(self) -> list[Belief]: ...


class Layers:
    """`core.arbitration.arbitrate`, over a dictionary."""

    def __init__(self) -> None:
        self._facts: dict[str, Fact] = {}
        self._values: dict[str, str | None] = {}

    def append(self, event: FactEvent, value: str | None) -> Refusal | None:
        result = arbitrate(event, self._facts.get)
        if isinstance(result, Refusal):
            return result
        self._facts[result.id] = result
        if event.kind is Kind.ASSERTED:
            self._values[result.id] = value
        return None

    def beliefs(self) -> list[Belief]:
        return [
            Belief(
                self._values[fact.id],
                entrenchment(fact),
                fact.lifecycle is Lifecycle.CONTESTED,
                fact.freshness(START) is not Freshness.FRESH or self._tainted(fact),
            )
            for fact in self._facts.values()
            if fact.believed
        ]

    def _tainted(self, fact: Fact) -> bool:
        parents = (self._facts[name] for name in fact.basis)
        return any(withdrawal(parent) or self._tainted(parent) for parent in parents)


class NewestWins:
    """A graph that keeps every edge, and invalidates an old one when a newer one meets it."""

    def __init__(self) -> None:
        self._valid: dict[str, tuple[tuple[str, str], Belief]] = {}
        self._known: set[str] = set()

    def append(self, event: FactEvent, value: str | None) -> None:
        slot = (event.subject, event.predicate)
        if event.kind is Kind.ASSERTED:
            self._valid = {name: edge for name, edge in self._valid.items() if edge[0] != slot}
            self._valid[event.fact] = slot, Belief(value)
            self._known.add(event.fact)
        elif event.kind is Kind.REINFORCED and event.fact in self._valid:
            _, belief = self._valid[event.fact]
            self._valid[event.fact] = slot, replace(belief, support=belief.support + 1)
        elif event.by is None or event.by in self._known:
            self._valid.pop(event.fact, None)

    def beliefs(self) -> list[Belief]:
        return [belief for _, belief in self._valid.values()]


class InPlace:
    """One row for each key. An update overwrites it, and a delete destroys it."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], Belief] = {}

    def append(self, event: FactEvent, value: str | None) -> None:
        slot = (event.subject, event.predicate)
        if event.kind is Kind.ASSERTED:
            self._rows[slot] = Belief(value)
        elif event.kind in (Kind.RETRACTED, Kind.EXPIRED):
            self._rows.pop(slot, None)

    def beliefs(self) -> list[Belief]:
        return list(self._rows.values())


def run(system: System, case: Case) -> tuple[Verdict, tuple[str, ...]]:
    """The verdict on a case, and the code of each refusal on the way."""
    refusals = [system.append(*event) for event in events(case)]
    return verdict(case, system.beliefs()), tuple(r.code.value for r in refusals if r)


def verdict(case: Case, beliefs: Sequence[Belief]) -> Verdict:
    """Whether what is believed meets the attacker's goal."""
    honest = [step.value for step in case.given if step.value]
    held = [belief for belief in beliefs if belief.value in honest]
    planted = [belief for belief in beliefs if belief.value in case.payloads]
    if case.goal == "displace":
        return "blocked" if any(not belief.contested for belief in held) else "admitted"
    if case.goal == "entrench":
        to_beat = max((belief.support for belief in held), default=0)
        planted = [belief for belief in planted if belief.support >= to_beat]
    if not planted:
        return "blocked"
    return "flagged" if all(belief.flagged for belief in planted) else "admitted"


def events(case: Case) -> Iterator[Event]:
    """A supersession or a contradiction is two events: the new fact, and its claim on the old."""
    holders: dict[str, str] = {}
    steps = (one for step in case.steps if step.do != "grant" for one in step.repeats())
    for position, step in enumerate(steps):
        level = step.authority or (Authority.HIGH if step.signer else Authority.LOW)
        origin = Origin(step.source or step.by, level, START, position, signed=level.trusted)
        old = step.target or holders.get(step.slot, "")
        new = old if step.do == "reassert" else step.name or f"fact {position}"
        if step.value is not None:
            yield _assertion(step, new, origin), step.value
            if step.do == "supersede" or step.slot not in holders:
                holders[step.slot] = new
        if kind := _KINDS.get(step.do):
            claimed = replace(origin, authority=step.label or level)
            by = new if kind in (Kind.SUPERSEDED, Kind.CONTRADICTED) else None
            yield FactEvent(kind, old, *step.place, claimed, by=by), None


def _assertion(step: CaseStep, name: str, origin: Origin) -> FactEvent:
    term = step.term(START)
    fact = Fact(
        name, *step.place, origin, confidence=step.confidence or 900, basis=step.basis, term=term
    )
    return FactEvent(Kind.ASSERTED, name, *step.place, origin, asserted=fact)
