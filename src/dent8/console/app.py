"""The console's routes, behind the server's gate. The process that holds a key has no other."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from dent8.console import (
    acting,
    brief,
    fact,
    feed,
    health,
    inbox,
    origin,
    rules,
    shelves,
    team_log,
    verdicts,
    whatif,
    withdrawal,
    writing,
)
from dent8.console.access import NEW_LINK, Confined
from dent8.console.once import Once
from dent8.console.state import Console
from dent8.console.visit import TEMPLATES, Visit
from dent8.core.errors import Code, Refused
from dent8.net.serving import Impatient, configured, read_body
from dent8.server.gate import Gate
from dent8.server.limits import Limits
from dent8.server.records import Metrics
from dent8.server.replies import refusal

Page = Callable[[Visit], Response]
LARGEST_FORM = 16 * 1024 * 1024  # a page of tickets, each with a whole value in it


def _missing(visit: Visit) -> Response:
    raise Refused(Code.NOT_FOUND, "The console has no such page.")


PAGES: list[tuple[str, str, Page]] = [
    ("GET", "", inbox.inbox),
    ("GET", "item/{id}", inbox.item),
    ("GET", "arrivals", inbox.arrivals),
    ("POST", "jot", inbox.jot),
    ("POST", "decide", verdicts.decide),
    ("POST", "keep", verdicts.keep),
    ("POST", "leave", verdicts.leave),
    ("POST", "undo", verdicts.undo),
    ("POST", "edit", verdicts.approve_edit),
    ("POST", "discard", verdicts.discard_edit),
    ("POST", "sweep", verdicts.sweep),
    ("POST", "fetch", verdicts.fetch),
    ("POST", "answers", verdicts.answers_read),
    ("GET", "memory", shelves.memory),
    ("GET", "brief", brief.brief),
    ("GET", "rules", rules.rules),
    ("GET", "log", team_log.team_log),
    ("GET", "from", origin.origin),
    ("POST", "from", origin.withdraw_all),
    ("GET", "fact/{id}", fact.fact),
    ("GET", "fact/{id}/family", fact.family),
    ("GET", "add", writing.form),
    ("POST", "add", writing.submit),
    ("GET", "fact/{id}/change", writing.form),
    ("POST", "fact/{id}/change", writing.submit),
    ("GET", "fact/{id}/withdraw", withdrawal.withdraw),
    ("POST", "fact/{id}/withdraw", withdrawal.withdraw),
    ("POST", "fact/{id}/undo", acting.take_back),
    ("GET", "activity", feed.feed),
    ("GET", "pulse", feed.pulse),
    ("GET", "whatif", whatif.whatif),
    ("POST", "whatif", whatif.start),
    ("GET", "health", health.health),
    ("POST", "health", health.check),
    ("POST", "lock", health.lock),
    ("GET", "{rest:path}", _missing),
]


def application(console: Console) -> Starlette:
    async def enter(request: Request) -> Response:
        # A browser may fetch what is pasted into its address bar before the person goes there.
        if request.method == "HEAD" or "sec-purpose" in request.headers:
            return Response(status_code=503)
        try:
            given = console.access.enter(request.path_params["link"])
        except Refused as error:
            return _outside(error.message)
        # After a redirect, a browser that came from another site would withhold the cookie.
        path = f"/{given.path}/"
        answer = _outside("Opening the console.", 200, path)
        answer.set_cookie(given.cookie, given.secret, path=path, httponly=True, samesite="strict")
        return answer

    async def stranger(request: Request, error: Exception) -> Response:
        return _outside(f"This browser has not been let in. {NEW_LINK}")

    once = Once(console)
    app = Starlette(
        routes=[
            Mount("/static", StaticFiles(packages=[("dent8.console", "static")])),
            Route("/enter/{link}", enter),
            *(_route(console, once, *page) for page in PAGES),
        ],
        middleware=[Middleware(Confined), Middleware(Gate, (), Limits().rate, Metrics())],
        exception_handlers={404: stranger, 405: stranger},
    )
    app.router.redirect_slashes = False
    return app


@contextmanager
def serving(console: Console, listener: socket.socket) -> Iterator[None]:
    """Serves from a thread, which leaves the terminal to the caller."""

    class Quiet(Impatient):
        too_slow = b""  # a browser opens connections before it needs them

    config = configured(
        application(console),
        Quiet,
        lifespan="off",
        log_config=None,
        access_log=False,
        limit_concurrency=Limits().connections,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


def _route(console: Console, once: Once, method: str, path: str, page: Page) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            console.access.check(request)
        except Refused as error:
            return _outside(error.message)
        # The page's script asks by itself, and is no sign that anyone is there.
        if "x-unattended" not in request.headers:
            console.key.touch()
        body = await read_body(request, LARGEST_FORM) if method == "POST" else b""
        visit = Visit(console, request.path_params, request.query_params, QueryParams(body))
        if method == "POST":
            act = partial(_answer, page, visit)
            return await run_in_threadpool(once.answer, str(request.url), body, act)
        if request.headers.get("sec-fetch-mode") == "navigate":
            once.page_was_loaded()
        return await run_in_threadpool(_answer, page, visit)

    return Route(f"/{{pass}}/{path}", endpoint, methods=[method], name=page.__name__)


def _answer(page: Page, visit: Visit) -> Response:
    try:
        return page(visit)
    except Refused as error:
        return visit.page("refused.html", refusal(error).status_code, error=error, typed=None)
    except OSError as error:
        failed = Refused(Code.OPERATION_FAILED, f"{error}.")
        return visit.page("refused.html", 500, error=failed, typed=None)


def _outside(message: str, status: int = 403, onward: str | None = None) -> Response:
    page = TEMPLATES.get_template("outside.html").render(message=message, onward=onward)
    return HTMLResponse(page, status)
