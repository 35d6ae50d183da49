"""A witness's HTTP door. It speaks plain HTTP: put a TLS proxy before it to serve other hosts."""

import logging
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from dent8.core.errors import Code, Refused
from dent8.net.serving import Impatient, configured, listen_tcp, read_body, whole_reply
from dent8.witness.protocol import LARGEST_REQUEST, SIZE_TYPE, TOO_LARGE, Declined, declined
from dent8.witness.state import WitnessState

DEFAULT_PORT = 7380
MOST_CONNECTIONS = 512

_TOO_SLOW = declined(408, "too-slow", "the request did not arrive in time")
_NO_CHECKPOINT = declined(404, "no-checkpoint", "this witness has cosigned nothing for that log")
_UNAVAILABLE = declined(503, "unavailable", "the witness cannot use its folder; try again later")


def serve(
    witness: WitnessState,
    ready: Callable[[str], None],
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
) -> None:
    """Serve until interrupted. `ready` is given the URL once it listens; port 0 picks one."""
    witness.check_keys()
    config = configured(
        application(witness),
        _Impatient,
        lifespan="off",
        limit_concurrency=MOST_CONNECTIONS,
        headers=[("connection", "close"), ("x-content-type-options", "nosniff")],
    )
    listener, url = listen_tcp(host, port)
    with listener:
        ready(url)
        uvicorn.Server(config).run([listener])


def application(witness: WitnessState) -> Starlette:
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
    try:
        return await read_body(request, LARGEST_REQUEST)
    except Refused as error:
        return TOO_LARGE if error.code is Code.TOO_LARGE else _TOO_SLOW


def _decline(answer: Declined) -> Response:
    if answer.status == 409:
        # Given as a header, since Starlette would add a charset that clients do not expect.
        return Response(answer.body, 409, {"content-type": SIZE_TYPE})
    return PlainTextResponse(answer.body, answer.status)


class _Impatient(Impatient):
    too_slow = whole_reply(_TOO_SLOW.status, "text/plain", _TOO_SLOW.body.encode())
