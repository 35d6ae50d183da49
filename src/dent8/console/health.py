"""Health: `doctor`, `verify`, the grants, and how far sync and the witnesses lag."""

from msgspec.structs import replace
from starlette.responses import Response

from dent8.console.browsing import outlines
from dent8.console.state import Console, Notice
from dent8.console.visit import Visit
from dent8.core.errors import Refused
from dent8.doctor.checks import NAMED, Check
from dent8.doctor.examining import Diagnosis, examine
from dent8.log.base import wall_clock
from dent8.log.walk import Progress
from dent8.memory.api import caller_of
from dent8.memory.check.verify import Verification
from dent8.memory.results import Summary
from dent8.render.verification import next_step

_FRESH_MS = 60_000  # checks that are older are made again when the page is opened


def health(visit: Visit) -> Response:
    console, memory = visit.console, visit.memory
    # Read before the witnesses' news, which it brings: it may end while the page is made.
    is_verifying = console.verify.run is not None and console.verify.run.ended is None
    run = console.doctor.run
    if run is None or (run.ended and wall_clock() - run.ended > _FRESH_MS):
        _examine(console)
    try:
        grants, witnessed, error = memory.grants().grants, memory.witness_status(ask=False), None
    except Refused as refused:
        grants, witnessed, error = (), None, refused

    def named(check: Check) -> list[Summary]:
        ids = [fact.fact_id for fact in check.facts[:NAMED]]
        return list(outlines(caller_of(memory), ids).values()) if ids and not error else []

    return visit.page(
        "health.html",
        grants=grants,
        witnessed=witnessed,
        error=error,
        named=named,
        next_step=next_step,
        is_verifying=is_verifying,
    )


def check(visit: Visit) -> Response:
    console = visit.console

    def verify(progress: Progress) -> Verification:
        with console.open_memory() as memory:
            return memory.verify(progress=progress)

    if "verify" in visit.form:
        console.verify.start(verify)
    else:
        _examine(console)
    return visit.go(visit.then("health"))


def lock(visit: Visit) -> Response:
    visit.console.key.lock()
    return visit.go(visit.url(""), Notice("The key is locked."))


def _examine(console: Console) -> None:
    def work(progress: Progress) -> Diagnosis:
        # It outlives the request, so it keeps no value: an erasure must reach them all.
        found = examine(console.memory.root)
        return replace(found, checks=tuple(map(_without_values, found.checks)))

    console.doctor.start(work)


def _without_values(check: Check) -> Check:
    return replace(check, facts=tuple(replace(fact, stored=None) for fact in check.facts))
