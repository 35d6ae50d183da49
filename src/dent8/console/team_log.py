"""The team's log: what `dent8 log` prints, a page at a time, with each fact as a link."""

import re
from collections.abc import Iterator
from typing import Any

from starlette.responses import Response

from dent8.console.visit import Visit
from dent8.core.errors import Code, Refused
from dent8.core.fact import short
from dent8.memory.acts import Act
from dent8.memory.history import Logged
from dent8.render.history import afterword

PAGE = 50
# An act names a fact by its text and then its id, and joins two with one of these words.
_ID = re.compile(r"\((\w+)\)")
_JOINTS = (" with ", " and ")


def team_log(visit: Visit) -> Response:
    typed = {name: visit.asked(name) for name in ("since", "source", "path")}
    signers = [grant.source for grant in visit.memory.grants().grants]
    form: dict[str, Any] = {"typed": typed, "signers": signers}
    try:
        found = visit.memory.log(**typed, limit=PAGE, before=visit.number("before"))
    except Refused as error:
        if error.code not in (Code.INVALID_ARGUMENT, Code.NOT_FOUND):
            raise
        return visit.page("log.html", 400, found=None, error=error, **form)
    return visit.page("log.html", found=found, pieces=pieces, afterword=afterword, **form)


def pieces(write: Logged, act: Act) -> Iterator[tuple[str, str | None]]:
    """What an act says, in runs. One that names a fact of the write comes with that fact's id."""
    ids = {short(name): name for name in write.fact_ids}
    start = 0
    for found in _ID.finditer(act.says):
        if found[1] not in ids:
            continue
        run = act.says[start : found.end()]
        joint = next((word for word in _JOINTS if run.startswith(word)), "")
        yield joint, None
        yield run.removeprefix(joint), ids[found[1]]
        start = found.end()
    yield act.says[start:], None
