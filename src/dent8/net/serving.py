"""Listening, and reading requests from strangers: nobody is waited for, or buffered, for long."""

import asyncio
import socket
from http import HTTPStatus
from typing import Any

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from dent8.core.errors import Code, Refused, invalid

PATIENCE = 5.0  # seconds for a request's headers, and as many again for a small body
_SLOWEST_BODY = 256 * 1024  # bytes a second


def listen_tcp(host: str, port: int) -> tuple[socket.socket, str]:
    """A listener and its URL. Port 0 picks one."""
    family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise invalid(f"cannot listen on {shown}:{port}: {error}; choose another address") from None
    # Headers and body are sent apart, and the second must not wait for the first to be answered.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, f"http://{shown}:{listener.getsockname()[1]}"


def configured(app: ASGIApp, protocol: type["Impatient"], **more: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        http=protocol,
        ws="none",
        log_level="warning",
        server_header=False,
        proxy_headers=False,
        **more,
    )


async def read_body(request: Request, largest: int) -> bytes:
    too_large = Refused(Code.TOO_LARGE, f"The request is over {largest:,} bytes. Split it.")
    if int(request.headers.get("content-length", 0)) > largest:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(PATIENCE) as limit:
            due = limit.when() or 0
            async for chunk in request.stream():
                body += chunk
                if len(body) > largest:
                    raise too_large
                limit.reschedule(due + len(body) // _SLOWEST_BODY)
    except (TimeoutError, ClientDisconnect):
        raise Refused(Code.TOO_SLOW, "The request did not arrive in time. Send it again.") from None
    return bytes(body)


def whole_reply(status: int, content_type: str, body: bytes) -> bytes:
    """For a connection that no application has seen."""
    head = (
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nconnection: close\r\n"
        f"content-type: {content_type}\r\ncontent-length: {len(body)}\r\n\r\n"
    )
    return head.encode() + body


class Impatient(H11Protocol):
    """uvicorn by itself waits for ever for headers that have not begun, or that trickle in."""

    too_slow: bytes  # a `whole_reply`

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._timer = self.loop.call_later(PATIENCE, self._give_up)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(PATIENCE, self._give_up)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _give_up(self) -> None:
        if self.cycle is None:
            self.transport.write(self.too_slow)
        if self.cycle is None or self.cycle.response_complete:
            self.transport.close()
