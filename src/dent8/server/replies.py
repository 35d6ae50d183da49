"""Requests parsed and answers sent, in the JSON that every door speaks."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from dent8.core.errors import Code, Refused, invalid
from dent8.net.serving import read_body
from dent8.render.payload import refusal_payload
from dent8.server.limits import LARGEST_REQUEST

T = TypeVar("T")
JSON = "application/json"
REFUSED = 409  # by a rule of memory, and so any code that is not listed below
STATUSES = {
    400: (Code.INVALID_ARGUMENT, Code.INVALID_EVENT),
    401: (Code.TOKEN_REJECTED,),
    403: (Code.ACCESS_DENIED,),
    404: (Code.NO_PROJECT, Code.NOT_FOUND, Code.UNKNOWN_TOOL),
    408: (Code.TOO_SLOW,),
    413: (Code.TOO_LARGE,),
    429: (Code.RATE_LIMITED,),
    503: (
        Code.SERVER_BUSY,
        Code.STORE_UNREACHABLE,
        Code.STORE_UNAVAILABLE,
        Code.STORE_LOCKED,
        Code.COMMIT_FAILED,
        Code.CHAIN_BROKEN,
        Code.CORRUPT_EVENT,
        Code.CORRUPT_INDEX,
    ),
}
_STATUS = {code: status for status, codes in STATUSES.items() for code in codes}
_ADVICE = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}


async def parsed(request: Request, kind: type[T], largest: int = LARGEST_REQUEST) -> T:
    return decoded(await read_body(request, largest), kind)


def decoded(body: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=kind)
    except (ValueError, RecursionError) as error:
        raise invalid(f"The request is not the JSON that this path takes: {error!s:.200}") from None


def reply(result: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(result), status, headers, JSON)


def refusal(error: Refused, status: int | None = None) -> Response:
    status = status or _STATUS.get(error.code, REFUSED)
    return reply(refusal_payload(None, error), status, _ADVICE.get(status))
