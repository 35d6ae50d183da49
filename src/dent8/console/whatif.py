"""What-if: memory with some sources switched off."""

from functools import partial

from starlette.responses import Response

from dent8.console.activity import EXAMINED
from dent8.console.browsing import outlines
from dent8.console.state import Comparison, Console
from dent8.console.visit import Visit
from dent8.core.fact_text import show_scope
from dent8.log.walk import Progress
from dent8.memory.api import caller_of
from dent8.memory.check.diff import Diff
from dent8.memory.check.whatif import WhatIf

_SLOTS = 20_000
_PAGE = 50
_SOURCES = 24  # that are in sight. The next `EXAMINED` are folded away.


def whatif(visit: Visit) -> Response:
    console, run = visit.console, visit.console.whatif.run
    off = console.switched_off if run else ()
    enrolled = [grant.source for grant in visit.memory.grants().grants]
    writers = _writers(console)
    sources = list(dict.fromkeys([*enrolled, *off, *writers[:_SOURCES]]))
    older = [name for name in writers[_SOURCES:] if name not in sources]
    return visit.page(
        "whatif.html",
        sources=sources,
        older=older[:EXAMINED],
        unlisted=len(older[EXAMINED:]),
        first=visit.number("first") or 0,
        page_size=_PAGE,
        enrolled=enrolled,
        off=off,
        run=run,
        outlines=partial(outlines, caller_of(visit.memory)),
    )


def _writers(console: Console) -> list[str]:
    """Far back in a long log, they are looked for beside the pages, and none is known yet."""

    def work(progress: Progress) -> int:
        with console.open_memory() as memory:
            return len(console.sources.catch_up(caller_of(memory), progress))

    def is_near() -> bool:
        return console.pulse().size - console.sources.read <= EXAMINED

    run = console.finding_sources.run
    if not is_near() and (run is None or run.ended):
        console.finding_sources.start(work)
    return console.sources.catch_up(caller_of(console.memory)) if is_near() else []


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
    return visit.go(visit.then("whatif"))


def _outcome(found: WhatIf) -> Comparison:
    changes = {one.fact_id: _change(one.diff) for one in found.diffs}
    for fact in found.approved:
        changes.setdefault(fact.fact_id, ("unchanged", "It would stand, since a person signed it."))
    return Comparison(
        found.removed_writes,
        found.lost,
        found.regained,
        found.unknown_sources,
        changes,
        found.truncated or any(slot.truncated for slot in found.slots),
    )


def _change(diff: Diff) -> tuple[str, str]:
    if diff.kind == "disappeared":
        return "lost", "It would not be in memory."
    if diff.kind == "appeared":
        return "regained", "It would have been let in."
    if diff.served:
        if diff.served.counterfactual:
            return "regained", "It would be the current value."
        return "lost", "It would no longer be the current value."
    if diff.flagged:
        return "changed", f"It would {'' if diff.flagged.counterfactual else 'not '}be flagged."
    if diff.lifecycle:
        was, would = diff.lifecycle.base.lower(), diff.lifecycle.counterfactual.lower()
        return "changed", f"It would be {would}, not {was}."
    if diff.scope:
        return "changed", f"It would apply {show_scope(diff.scope.counterfactual)}."
    if diff.evidence_count:
        return "changed", "It would have other backing."
    return "changed", "Another fact would dispute or replace it."
