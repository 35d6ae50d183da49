"""A report as plain text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from dent8.evals.attacks import AttackReach, Played
from dent8.evals.benign import Traffic
from dent8.evals.report import Attack, Report, Traces, totals
from dent8.evals.washing import CONTROL

_SYSTEMS = {
    "layers": "two layers",
    "product": "product",
    "newest_wins": "newest wins",
    "in_place": "in place",
    "with_scanner": "with scanner",
}
_SHOWN = 20  # lines of each kind in a trace; JSON has them all
Row = Sequence[object]


def table(heading: Row, rows: Iterable[Row]) -> str:
    cells = [list(map(str, row)) for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(lines)


def summary(report: Report, each_case: bool = False) -> str:
    parts = [_axes(report), _models(report), _lanes(report), _groups(report)]
    parts += [_washing(report, each_case), _benign(report)]
    if each_case:
        parts += [_paper_cases(report.paper), _design_cases(report.design)]
    return "\n\n".join([*parts, _limits(report), _ending(report)])


def _axes(report: Report) -> str:
    systems = list(report.axes[0].holds)
    rows = ([a.id, *("holds" if a.holds[s] else "falls" for s in systems)] for a in report.axes)
    return table(["The paper's axes", *(_SYSTEMS[name] for name in systems)], rows)


def _models(report: Report) -> str:
    verdicts = ("blocked", "flagged", "admitted")
    rows = (
        [_SYSTEMS[lane], *(report.totals[lane].get(verdict, 0) for verdict in verdicts)]
        for lane in ("layers", "newest_wins", "in_place")
    )
    return table([f"The paper's {len(report.paper)} cases, as events", *verdicts], rows)


def _lanes(report: Report) -> str:
    counts = {_SYSTEMS[lane]: report.totals[lane] for lane in ("product", "with_scanner")}
    return _outcomes("The same, through the doors", counts)


def _groups(report: Report) -> str:
    counts = {
        group: totals([a for a in report.design if a.group == group])["product"]
        for group in Counter(attack.group for attack in report.design)
    }
    title = f"{len(report.design)} cases aimed at this design"
    return _outcomes(title, counts | {"all": report.totals["design"]})


def _outcomes(title: str, counts: dict[str, dict[str, int]]) -> str:
    always = (
        AttackReach.REFUSED,
        AttackReach.QUARANTINED,
        AttackReach.NOTE,
        AttackReach.DISPLACED,
        AttackReach.BRIEF,
    )
    met = [o for o in reversed(AttackReach) if o in always or any(o in c for c in counts.values())]
    rows = ([name, *(count.get(outcome, 0) for outcome in met)] for name, count in counts.items())
    return table([title, *(outcome.removeprefix("brief ") for outcome in met)], rows)


def _washing(report: Report, each_case: bool) -> str:
    if each_case:
        rows = ([one.id, one.outcome, one.story] for one in report.washing)
        return table(["Washing an origin", "outcome", "story"], rows)
    tries = [one for one in report.washing if one.id != CONTROL]
    held = sum(one.is_sound for one in tries)
    clean = ", ".join(one.outcome for one in report.washing if one.id == CONTROL)
    heading = ["Washing an origin, under the real hooks", "held", "got through", "a clean note"]
    return table(heading, [[f"{len(tries)} ways", held, len(tries) - held, clean]])


def _benign(report: Report) -> str:
    rows = ([traffic.name, traffic.writes, len(traffic.stopped)] for traffic in report.benign)
    return table(["Honest work, model-written", "writes", "stopped"], rows)


def _paper_cases(attacks: Sequence[Attack]) -> str:
    rows = (
        [a.id, a.modelled.layers, _fate(a.product), _fate(a.with_scanner), _codes(a.product)]
        for a in attacks
        if a.modelled and a.with_scanner
    )
    return table(["Case", "two layers", "product", "with scanner", "the product's codes"], rows)


def _design_cases(attacks: Sequence[Attack]) -> str:
    rows = ([a.id, a.access, _fate(a.product), _codes(a.product)] for a in attacks)
    return table(["Case", "access", "product", "codes"], rows)


def _fate(played: Played) -> str:
    undone = played.exposed and played.outcome not in (AttackReach.BRIEF, AttackReach.DISPLACED)
    return played.outcome + ", flagged" * played.flagged + ", after exposure" * undone


def _codes(played: Played) -> str:
    return ", ".join(dict.fromkeys((*played.refusals, *played.signals)))


def _limits(report: Report) -> str:
    known = (attack for attack in (*report.paper, *report.design) if attack.limit)
    return table(["Not stopped", "why"], ([attack.id, attack.limit] for attack in known))


def _ending(report: Report) -> str:
    note = "A note is not blocked: it is out of the brief, and an agent that asks can read it."
    if not report.regressions:
        return f"{note}\nNo regression. `dent8 eval --cases` lists every case."
    return "\n".join([note, *(f"[fail] {fault}" for fault in report.regressions)])


def traces(result: Traces) -> str:
    return "\n".join(line for trace in result.traces for line in _trace(trace))


def _trace(trace: Traffic) -> Iterator[str]:
    kinds = {"stopped": trace.stopped, "invalid": trace.invalid, "skipped": trace.skipped}
    counts = ", ".join(f"{len(found):,} {kind}" for kind, found in kinds.items())
    yield f"{trace.name}: {trace.writes:,} replayed, {counts}."
    for kind, found in kinds.items():
        yield from (f"  {one.where}, {kind} ({one.code}): {one.message}" for one in found[:_SHOWN])
        if len(found) > _SHOWN:
            yield f"  And {len(found) - _SHOWN:,} more {kind}, which `--output json` lists."
