"""Memory as lists: by label, and by search."""

from typing import get_args

from starlette.responses import Response

from dent8.console.browsing import browse
from dent8.console.searching import BEST, search_all
from dent8.console.visit import Visit
from dent8.memory.api import caller_of
from dent8.memory.results import Label

SHELVES: tuple[Label, ...] = get_args(Label)


def memory(visit: Visit) -> Response:
    if query := visit.asked("q"):
        matches = search_all(caller_of(visit.memory), query, visit.as_of)
        return visit.page("search.html", query=query, found=matches, best=BEST)
    shelf = visit.choice("shelf", SHELVES) or "trusted"
    wanted = {name: visit.asked(name) for name in ("subject", "source")}
    found = browse(
        caller_of(visit.memory),
        shelf,
        subject=wanted["subject"],
        source=wanted["source"],
        as_of=visit.as_of,
        after=visit.asked("after"),
    )
    return visit.page("memory.html", shelves=SHELVES, shelf=shelf, wanted=wanted, found=found)
