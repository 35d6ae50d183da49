"""The decisions that stop calls, as `dent8 rules` lists them, and a box to try a call against."""

from starlette.responses import Response

from dent8.agents.trying_rules import try_call
from dent8.console.visit import Visit
from dent8.render.rules import VERDICTS, stops


def rules(visit: Visit) -> Response:
    found = visit.memory.rules()  # first, so that the guard's file has what was fetched
    call, outside = visit.asked("call"), bool(visit.asked("outside"))
    tried = None
    if call:
        tried = try_call(call, outside, visit.memory.root)
    return visit.page(
        "rules.html",
        found=found,
        stops=stops,
        call=call,
        outside=outside,
        tried=tried,
        verdicts=VERDICTS,
    )
