"""The app: every route of the server, behind the gate."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing

import anyio
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from dent8.core.errors import Code, Refused
from dent8.remote.wire import Done
from dent8.server.access import admit, need_socket
from dent8.server.endpoints import PROJECT, Endpoint, openapi
from dent8.server.gate import Gate
from dent8.server.limits import Limits
from dent8.server.log_door import LOG_ENDPOINTS
from dent8.server.mcp_door import McpDoor
from dent8.server.operations import OPERATIONS
from dent8.server.projects import Projects
from dent8.server.records import Metrics
from dent8.server.replies import refusal, reply
from dent8.server.snapshots import Snapshots

_PROMETHEUS = "text/plain; version=0.0.4"


def application(projects: Projects, limits: Limits, hosts: Iterable[str]) -> Starlette:
    """`hosts` are the names that it answers to beside loopback's."""
    metrics, snapshots, mcp = Metrics(), Snapshots(), McpDoor()

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        with closing(projects):
            async with mcp.manager.run(), anyio.create_task_group() as tasks:
                tasks.start_soon(snapshots.expire)
                yield
                tasks.cancel_scope.cancel()

    app = Starlette(
        routes=[
            *(endpoint.route for endpoint in ENDPOINTS),
            Route(f"{PROJECT}/mcp", mcp, methods=["GET", "POST", "DELETE"], name="mcp"),
        ],
        middleware=[Middleware(Gate, hosts, limits.rate, metrics)],
        exception_handlers={HTTPException: _no_route},
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    app.state.projects, app.state.snapshots, app.state.metrics = projects, snapshots, metrics
    app.state.openapi, app.state.large_writes = openapi(ENDPOINTS), 0
    return app


async def _alive(request: Request) -> Response:
    return reply(Done())


async def _ready(request: Request) -> Response:
    try:
        await request.app.state.projects.check()
    except Refused as error:
        raise Refused(error.code, "The server cannot use its store.") from None
    return reply(Done())


async def _described(request: Request) -> Response:
    return reply(request.app.state.openapi)


async def _all_metrics(request: Request) -> Response:
    need_socket(request, f"Ask on the server's socket, or at {PROJECT}/metrics.")
    return Response(request.app.state.metrics.text(), media_type=_PROMETHEUS)


async def _own_metrics(request: Request) -> Response:
    project = (await admit(request)).project
    return Response(request.app.state.metrics.text(project.id), media_type=_PROMETHEUS)


async def _no_route(request: Request, error: Exception) -> Response:
    status, headers = getattr(error, "status_code", 404), getattr(error, "headers", None)
    message = "The server has no such path and method. /openapi.json lists them."
    answer = refusal(Refused(Code.UNKNOWN_TOOL, message), status)
    answer.headers.update(headers or {})
    return answer


ENDPOINTS = [
    *OPERATIONS,
    *LOG_ENDPOINTS,
    Endpoint("metrics", "GET", f"{PROJECT}/metrics", "This project's counters.", _own_metrics),
    Endpoint("all_metrics", "GET", "/metrics", "All counters, on the socket.", _all_metrics),
    Endpoint("healthz", "GET", "/healthz", "The server runs.", _alive, gives=Done),
    Endpoint("readyz", "GET", "/readyz", "It can reach its store.", _ready, gives=Done),
    Endpoint("openapi", "GET", "/openapi.json", "This description.", _described, gives=dict),
]
