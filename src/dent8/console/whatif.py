"""What-if: memory with some sources switched off."""

from functools import partial

from starlette.responses import Response

from dent8.console.activity import recent_sources
from dent8.console.browsing import outlines
from dent8.console.state import Comparison
from dent8.console.visit import Visit
from dent8.core.fact_text import show_scope
from dent8.log.walk import Progress
from dent8.memory.api import caller_of
from dent8.memory.check.diff import Diff
from dent8.memory.check.whatif import WhatIf

_SLOTS = 50
_FACTS = 100
_SOURCES = 24


def whatif(visit: Visit) -> Response:
    console, run = visit.console, visit.console.whatif.run
    off = console.switched_off if run else ()
    enrolled = [grant.source for grant in visit.memory.grants().grants]
    others = [name for name in recent_sources(caller_of(visit.memory)) if name not in enrolled]
    return visit.page(
        "whatif.html",
        sources=dict.fromkeys([*others[:_SOURCES], *enrolled, *off]),
        enrolled=enrolled,
        off=off,
        run=run,
        outlines=partial(outlines, caller_of(visit.memory)),
    )


def start(visit: Visit) -> Response:
    console = visit.console
    off = tuple(filter(None, map(str.strip, visit.form.getlist("off"))))

    def work(progress: Progress) -> Comparison:
        with console.open_memory() as memory:
            return _outcome(memory.whatif(distrust=off, limit=_SLOTS, progress=progress))

    console.switched_off = off
    if off:
        console.whatif.start(work)
    else:
        console.whatif.cancel()
    return visit.go(visit.url("whatif"))


def _outcome(found: WhatIf) -> Comparison:
    return Comparison(
        found.removed_writes,
        found.lost,
        found.regained,
        found.unknown_sources,
        {one.fact_id: _change(one.diff) for one in found.diffs[:_FACTS]},
        found.truncated or len(found.diffs) > _FACTS,
    )


def _change(diff: Diff) -> tuple[str, str]:
    if diff.kind == "disappeared":
        return "lost", "It would not be in memory."
    if diff.kind == "appeared":
        return "regained", "It would have been let in."
    if diff.served:
        if diff.served.counterfactual:
            return "regained", "It would hold its slot."
        return "lost", "It would no longer hold its slot."
    if diff.flagged:
        return "changed", f"It would {'' if diff.flagged.counterfactual else 'not '}be flagged."
    if diff.lifecycle:
        was, would = diff.lifecycle.base.lower(), diff.lifecycle.counterfactual.lower()
        return "changed", f"It would be {would}, not {was}."
    if diff.scope:
        return "changed", f"It would apply {show_scope(diff.scope.counterfactual)}."
    if diff.evidence_count:
        return "changed", "It would have other backing."
    return "changed", "It would have another rival or successor."
