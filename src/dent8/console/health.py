"""Health: `doctor`, `verify`, the grants, and how far sync and the witnesses lag."""

from starlette.responses import Response

from dent8.console.state import Console, Notice
from dent8.console.visit import Visit
from dent8.core.errors import Refused
from dent8.doctor.examining import examine
from dent8.log.walk import Progress
from dent8.memory.check.verify import Verification


def health(visit: Visit) -> Response:
    console, memory = visit.console, visit.memory
    if console.doctor.run is None:
        _examine(console)
    try:
        grants, witnessed, error = memory.grants().grants, memory.witness_status(ask=False), None
    except Refused as refused:
        grants, witnessed, error = (), None, refused
    return visit.page("health.html", grants=grants, witnessed=witnessed, error=error)


def check(visit: Visit) -> Response:
    console = visit.console

    def verify(progress: Progress) -> Verification:
        with console.open_memory() as memory:
            return memory.verify(progress=progress)

    if "verify" in visit.form:
        console.verify.start(verify)
    else:
        _examine(console)
    return visit.go(visit.url("health"))


def lock(visit: Visit) -> Response:
    visit.console.key.lock()
    return visit.go(visit.url(""), Notice("The key is locked."))


def _examine(console: Console) -> None:
    console.doctor.start(lambda progress: examine(console.memory.root))
