"""The Brief page: what `dent8 context --why` prints, moment by moment."""

import os
from typing import Any

from starlette.responses import Response

from dent8 import home
from dent8.agents.clients.table import CLIENTS
from dent8.agents.sessions.supposing import supposed_brief
from dent8.console.visit import Visit
from dent8.core.errors import Code, Refused
from dent8.core.grouped_lines import size
from dent8.memory.api import caller_of
from dent8.memory.context import Brief
from dent8.memory.search.naming import RepositoryPath
from dent8.render.brief import explained


def brief(visit: Visit) -> Response:
    typed = {name: visit.asked(name) for name in ("client", "prompt", "path", "command")}
    form: dict[str, Any] = {"typed": typed, "clients": CLIENTS}
    try:
        found = _asked_for(visit, **typed)
    except Refused as error:
        if error.code is not Code.INVALID_ARGUMENT:
            raise
        return visit.page("brief.html", 400, brief=None, error=error, **form)
    return visit.page(
        "brief.html",
        brief=found,
        size=size(found.at_start),
        explained=explained,
        own={fact.fact_id for fact in (*found.yours, *found.added) if fact.personal},
        **form,
    )


def _asked_for(visit: Visit, path: str | None, **typed: str | None) -> Brief:
    here = visit.memory.location or home.locate()
    paths = []
    if path:
        # A page has no current folder, so its paths are from the root.
        paths.append(os.path.join(here.root, RepositoryPath(path, here.root).name))
    caller = caller_of(visit.memory)
    return supposed_brief(caller, here, path=paths, as_of=visit.as_of, with_untold=True, **typed)
