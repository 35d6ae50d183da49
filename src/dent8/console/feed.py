"""Activity, and the part of any page that keeps it up to date."""

from typing import get_args

from starlette.responses import Response

from dent8.console.activity import Only, activity
from dent8.console.visit import Visit
from dent8.core.state import Waiting
from dent8.memory.api import caller_of

_ALARMS = 3


def feed(visit: Visit) -> Response:
    only, before = visit.choice("only", get_args(Only)), visit.number("before")
    found = activity(caller_of(visit.memory), only=only, before=before)
    sounding = Waiting.ALARM in visit.console.pulse().waiting
    alarms = visit.memory.inbox(kind=Waiting.ALARM, limit=_ALARMS).items if sounding else ()
    return visit.page(
        "activity.html",
        only=only,
        before=before,
        found=found,
        alarms=alarms,
        unlogged=caller_of(visit.memory).log.refusals.read(),
    )


def pulse(visit: Visit) -> Response:
    return visit.part("pulse.html", unlogged=caller_of(visit.memory).log.refusals.read())
