"""A witness's HTTP door. It speaks plain HTTP: put a TLS proxy before it to serve other hosts."""

import asyncio
import logging
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from uvicorn.protocols.http.h11_impl import H11Protocol

from dent8.core.errors import Refused, invalid
from dent8.witness.protocol import LARGEST_REQUEST, SIZE_TYPE, TOO_LARGE, Declined, declined
from dent8.witness.state import Witness

DEFAULT_PORT = 7380
PATIENCE = 5.0  # seconds for a request's headers, and as many again for its body
MOST_CONNECTIONS = 512

_TOO_SLOW = declined(408, "too-slow", "the request did not arrive in time")
_NO_CHECKPOINT = declined(404, "no-checkpoint", "this witness has cosigned nothing for that log")
_UNAVAILABLE = declined(503, "unavailable", "the witness cannot use its folder; try again later")


def serve(
    witness: Witness,
    ready: Callable[[str], None],
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
) -> None:
    """Serve until interrupted. `ready` is given the URL once it listens; port 0 picks one."""
    witness.check_keys()
    config = uvicorn.Config(
        application(witness),
        http=_Impatient,
        ws="none",
        lifespan="off",
        log_level="warning",
        server_header=False,
        limit_concurrency=MOST_CONNECTIONS,
        # One request to a connection, so that `_Impatient` times the headers of every request.
        headers=[("connection", "close"), ("x-content-type-options", "nosniff")],
    )
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise invalid(f"cannot listen on {shown}:{port}: {error}; choose another address") from None
    with listener:
        ready(f"http://{shown}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def application(witness: Witness) -> Starlette:
    async def add_checkpoint(request: Request) -> Response:
        body = await _read(request)
        if isinstance(body, Declined):
            return _decline(body)
        answer = await run_in_threadpool(witness.add_checkpoint, body)
        if isinstance(answer, Declined):
            return _decline(answer)
        return PlainTextResponse(b"".join(map(bytes, answer)))

    def checkpoint(request: Request) -> Response:
        note = witness.latest(request.path_params["origin_hash"])
        if note is None:
            return _decline(_NO_CHECKPOINT)
        return PlainTextResponse(bytes(note), headers={"cache-control": "no-store"})

    def unavailable(_: Request, refusal: Exception) -> Response:
        # The cause names local paths, so it is for the operator alone.
        logging.getLogger("uvicorn.error").error("%s", refusal)
        return _decline(_UNAVAILABLE)

    routes = [
        Route("/add-checkpoint", add_checkpoint, methods=["POST"]),
        Route("/{origin_hash}/checkpoint", checkpoint),
    ]
    return Starlette(routes=routes, exception_handlers={Refused: unavailable})


async def _read(request: Request) -> bytes | Declined:
    if int(request.headers.get("content-length", 0)) > LARGEST_REQUEST:
        return TOO_LARGE
    body = bytearray()
    try:
        async with asyncio.timeout(PATIENCE):
            async for chunk in request.stream():
                body += chunk
                if len(body) > LARGEST_REQUEST:
                    return TOO_LARGE
    except (TimeoutError, ClientDisconnect):
        return _TOO_SLOW
    return bytes(body)


def _decline(answer: Declined) -> Response:
    if answer.status == 409:
        # Given as a header, since Starlette would add a charset that clients do not expect.
        return Response(answer.body, 409, {"content-type": SIZE_TYPE})
    return PlainTextResponse(answer.body, answer.status)


class _Impatient(H11Protocol):
    """uvicorn by itself waits for ever for a connection's first headers."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(PATIENCE, self._give_up)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _give_up(self) -> None:
        if self.scope is None:
            head = "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\n\r\n"
            self.transport.write((head + _TOO_SLOW.body).encode())
            self.transport.close()
