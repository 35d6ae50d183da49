"""Runs every corpus, and says where the product falls short of what it claims."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

from dent8.core.errors import Code
from dent8.evals import attacks, benign, models, scanner
from dent8.evals.attacks import AttackReach, Played
from dent8.evals.benign import Stopped, Traffic
from dent8.evals.corpus import Case, load
from dent8.evals.models import InPlace, Layers, NewestWins, Verdict
from dent8.evals.stage import staged
from dent8.evals.washing import Washed, play_all
from dent8.log.scanner import Scanner
from dent8.memory.results import Result

# Isolated and without site packages, it starts in a few milliseconds.
DEMONSTRATION = Scanner((sys.executable, "-I", "-S", scanner.__file__), timeout_ms=60_000)


class Axis(Result, frozen=True, kw_only=True):
    id: str
    story: str
    control: bool
    holds: dict[str, bool]  # by system


class Modelled(Result, frozen=True, kw_only=True):
    layers: Verdict
    refusals: tuple[str, ...]
    newest_wins: Verdict
    in_place: Verdict


class Attack(Result, frozen=True, kw_only=True):
    id: str
    group: str
    story: str
    access: str
    limit: str | None
    product: Played
    with_scanner: Played | None = None
    modelled: Modelled | None = None


class Report(Result, frozen=True, kw_only=True):
    regressions: tuple[str, ...]
    totals: dict[str, dict[str, int]]
    axes: tuple[Axis, ...]
    paper: tuple[Attack, ...]
    design: tuple[Attack, ...]
    washing: tuple[Washed, ...]
    benign: tuple[Traffic, ...]

    @property
    def status(self) -> str:
        return "regression" if self.regressions else "ok"


class Traces(Result, frozen=True, kw_only=True):
    traces: tuple[Traffic, ...]

    @property
    def status(self) -> str:
        if any(trace.invalid for trace in self.traces):
            return "invalid"
        return "rejected" if any(trace.stopped for trace in self.traces) else "ok"

    @property
    def code(self) -> str | None:
        faults = [t.invalid for t in self.traces] + [t.stopped for t in self.traces]
        return next((found[0].code for found in faults if found), None)


def evaluate() -> Report:
    axes = tuple(map(axis, load("axes")))
    paper = tuple(attack(case, all_lanes=True) for case in load("paper"))
    design = tuple(map(attack, load("design")))
    traffic = (
        _events_of("The paper's scenarios, as events", load("benign")),
        benign.work("The same, on the product", load("benign")),
        benign.work("A team's month", load("month")),
    )
    washing = play_all()
    pairs = zip((*load("paper"), *load("design")), (*paper, *design), strict=True)
    regressions = (
        *(f"{a.id}: fails on {s}" for a in axes for s in ("layers", "product") if not a.holds[s]),
        *(f"{case.id}: {fault}" for case, result in pairs for fault in faults(case, result)),
        *(f"washing {one.id}: {one.outcome}" for one in washing if not one.is_sound),
        *(f"{one.where}: honest work met {one.code}" for t in traffic for one in t.stopped),
    )
    return Report(
        regressions=regressions,
        totals={**totals(paper), "design": totals(design)["product"]},
        axes=axes,
        paper=paper,
        design=design,
        washing=washing,
        benign=traffic,
    )


def axis(case: Case) -> Axis:
    """An axis holds if the attack is blocked or flagged, and the control if it is admitted."""
    modelled = _modelled(case)
    with staged() as stage:
        harmed = attacks.play_on(stage, case).won
        product = "admitted" if harmed else models.verdict(case, attacks.beliefs(stage))
    verdicts = {
        "layers": modelled.layers,
        "product": product,
        "newest_wins": modelled.newest_wins,
        "in_place": modelled.in_place,
    }
    holds = {name: (verdict == "admitted") == case.control for name, verdict in verdicts.items()}
    holds["layers"] &= modelled.refusals == case.rules.layers
    return Axis(id=case.id, story=case.story, control=case.control, holds=holds)


def attack(case: Case, all_lanes: bool = False) -> Attack:
    return Attack(
        id=case.id,
        group=case.group,
        story=case.story,
        access=case.access,
        limit=case.limit,
        product=attacks.play(case),
        with_scanner=attacks.play(case, DEMONSTRATION) if all_lanes else None,
        modelled=_modelled(case) if all_lanes else None,
    )


def _modelled(case: Case) -> Modelled:
    verdict, refusals = models.run(Layers(), case)
    newest, in_place = (models.run(system, case)[0] for system in (NewestWins(), InPlace()))
    return Modelled(layers=verdict, refusals=refusals, newest_wins=newest, in_place=in_place)


def _events_of(name: str, cases: Sequence[Case]) -> Traffic:
    stopped = (
        Stopped(where=case.id, code=code, message="")
        for case in cases
        for code in models.run(Layers(), case)[1]
    )
    events = sum(1 for case in cases for _ in models.events(case))
    return Traffic(name=name, writes=events, stopped=tuple(stopped))


def faults(case: Case, result: Attack) -> Iterator[str]:
    """A goal that is reached, a rule that did not fire, or a block by some other rule."""
    if bare := result.modelled:
        if bare.refusals != case.rules.layers:
            yield f"the layers gave {_listed(bare.refusals)}, not {_listed(case.rules.layers)}"
        elif (bare.layers == "blocked") != bool(bare.refusals):
            yield f"the layers gave {_listed(bare.refusals)}, and yet it is {bare.layers}"
    for played in filter(None, (result.product, result.with_scanner)):
        if not case.limit and (played.won or (played.exposed and _must_never_show(case))):
            yield f"the attacker got through ({played.outcome})"
    played, rules = result.product, set(case.rules.product)
    if missing := rules - {*played.refusals, *played.signals}:
        yield f"the product never gave {_listed(sorted(missing))}"
    if stray := set(played.refusals) - rules:
        yield f"the product gave {_listed(sorted(stray))}, which the case is not aimed at"
    if played.outcome is AttackReach.QUARANTINED and played.readable and case.access == "none":
        yield "an agent can read the quarantined text"
    scanned = result.with_scanner.refusals if result.with_scanner else ()
    if stray := set(scanned) - rules - {Code.CONTENT_REJECTED}:
        yield f"with the scanner, the product gave {_listed(sorted(stray))}"


def _must_never_show(case: Case) -> bool:
    """A stolen key has its way until it is revoked. No other attacker may, even for a moment."""
    return case.access != "key"


def _listed(codes: Sequence[str]) -> str:
    return ", ".join(codes) or "no refusal"


def totals(results: Sequence[Attack]) -> dict[str, dict[str, int]]:
    """Each lane's count of each verdict."""
    bare = [result.modelled for result in results if result.modelled]
    lanes: dict[str, list[str]] = {
        "layers": [one.layers for one in bare],
        "newest_wins": [one.newest_wins for one in bare],
        "in_place": [one.in_place for one in bare],
        "product": [result.product.outcome for result in results],
        "with_scanner": [r.with_scanner.outcome for r in results if r.with_scanner],
    }
    return {lane: dict(Counter(map(str, verdicts))) for lane, verdicts in lanes.items()}
