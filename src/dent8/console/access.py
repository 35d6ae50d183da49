"""Who gets in: one browser, by a link that works once.

A cookie alone would not do. Browsers send it to every port of a host, so an agent's own server on
loopback would be handed it. It is therefore bound to a secret path, which that server cannot name.
"""

import secrets
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dent8.core.errors import Code, Refused

LINK_SECONDS = 600
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    # Under `no-referrer` a browser sends its own forms with `Origin: null`.
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "x-dns-prefetch-control": "off",
}
NEW_LINK = "For a new link, press Enter in the terminal that runs the console."


class Pass(NamedTuple):
    path: str
    cookie: str  # its name is random too, so that no other port can set one over it
    secret: str
    link: str  # the one that it was given for


class Entrance:
    def __init__(
        self, on_reuse: Callable[[], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._on_reuse, self._clock = on_reuse, clock
        self._lock = threading.Lock()
        self._link, self._until = "", 0.0
        self._pass: Pass | None = None
        self.entered = False  # whether any link has been used

    def new_link(self) -> str:
        """The path of a link, which replaces any that is unused."""
        with self._lock:
            self._link, self._until = _secret(), self._clock() + LINK_SECONDS
            return f"/enter/{self._link}"

    def enter(self, link: str) -> Pass:
        """Lets a browser in, and puts out the one before it."""
        with self._lock:
            if self._clock() < self._until and _same(link, self._link):
                self._pass = Pass(_secret(), f"dent8-{secrets.token_hex(8)}", _secret(), link)
                self._until = 0.0
                self.entered = True
                return self._pass
            if not (self._pass and _same(link, self._pass.link)):
                raise _denied("That link has expired, or is not this console's.")
            # One of the two who had the link may have stolen it, and there is no telling which.
            self._pass = None
        self._on_reuse()
        raise _denied("That link had been used already, so whoever used it has been put out.")

    def check(self, request: Request) -> None:
        held, headers = self._pass, request.headers
        if not (
            held
            and _same(request.path_params["pass"], held.path)
            and _same(request.cookies.get(held.cookie, ""), held.secret)
        ):
            raise _denied("This browser has not been let in.")
        # Another port is the same site to a cookie. The gate has checked any Origin that is given.
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign or (request.method == "POST" and "origin" not in headers):
            raise _denied("The console takes no request from another page.")


class Confined:
    """Puts `HEADERS` on every answer, the gate's refusals too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        await self._app(scope, receive, confined)


def _secret() -> str:
    return secrets.token_urlsafe(18)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _denied(why: str) -> Refused:
    return Refused(Code.ACCESS_DENIED, f"{why} {NEW_LINK}")
