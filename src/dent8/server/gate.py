"""What every request passes, whatever its route: Host, Origin, rate, and a line in the log.

A route raises `Refused` to refuse. It may set `caller`, `project` and `outcome` on the request's
state, which are logged and counted.
"""

import hashlib
import logging
import time
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dent8.core.errors import Code, Refused
from dent8.server.records import Metrics, failure, record
from dent8.server.replies import refusal

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_REMEMBERED = 10_000
_SAFE_HEADERS = {"x-content-type-options": "nosniff", "cache-control": "no-store"}


class Gate:
    def __init__(self, app: ASGIApp, hosts: Iterable[str], rate: int, metrics: Metrics) -> None:
        self._app, self._rate, self._metrics = app, rate, metrics
        self._hosts = {*_LOOPBACK, *(_host_name(host) for host in hosts)}
        self._buckets: dict[str, tuple[float, float]] = {}
        self._proved: set[str] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        state, began, started = scope.setdefault("state", {}), time.monotonic(), False
        state["credential"] = credential = _credential(scope)

        async def noting(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                for name, value in _SAFE_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
                self._note(scope, message["status"], time.monotonic() - began)
            await send(message)

        try:
            self._check_names(Headers(scope=scope))
            # A token that has not yet been accepted is a stranger's, who could make up any number.
            known = state.get("uid") is not None or credential in self._proved
            self._spend(credential if known else (scope.get("client") or ("",))[0])
            return await self._app(scope, receive, noting)
        except Refused as error:
            state["outcome"], answer = error.code, refusal(error)
        except Exception as error:
            record("failure", logging.ERROR, **failure(error))
            fault = Refused(Code.OPERATION_FAILED, "The server failed. Its log says where.")
            state["outcome"], answer = fault.code, refusal(fault, 500)
        if not started:
            await answer(scope, receive, noting)
        return None

    def _check_names(self, headers: Headers) -> None:
        """A web page can send requests here, and can point a name of its own at this address."""
        host = headers.get("host", "").lower()
        if _host_name(host) not in self._hosts:
            message = "The server does not answer to that name. Start it with --allow-host NAME."
            raise Refused(Code.ACCESS_DENIED, message)
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            raise Refused(Code.ACCESS_DENIED, "The server takes no request from another site.")

    def _spend(self, caller: str) -> None:
        now, full = time.monotonic(), 2.0 * self._rate
        saved, then = self._buckets.pop(caller, (full, now))
        saved = min(full, saved + (now - then) * self._rate)
        self._buckets[caller] = (saved - (saved >= 1), now)
        if len(self._buckets) > _REMEMBERED:
            del self._buckets[next(iter(self._buckets))]
        if saved < 1:
            message = f"That is over {self._rate:,} requests a second. Slow down, and try again."
            raise Refused(Code.RATE_LIMITED, message)

    def _note(self, scope: Scope, status: int, seconds: float) -> None:
        state = scope["state"]
        route, project = getattr(scope.get("route"), "name", "none"), state.get("project", "")
        outcome = state.get("outcome") or ("ok" if status < 400 else str(status))
        if caller := state.get("caller"):
            self._proved.add(state["credential"])
        elif outcome == Code.TOKEN_REJECTED:
            self._proved.discard(state["credential"])
        self._metrics.count(project, route, outcome, seconds)
        record(
            "request",
            route=route,
            project=project[:12] or None,
            caller=caller,
            status=status,
            outcome=outcome,
            ms=round(seconds * 1000, 1),
        )


def _credential(scope: Scope) -> str:
    """Tells callers apart, and proves nothing."""
    if (uid := scope["state"].get("uid")) is not None:
        return f"uid:{uid}"
    return hashlib.sha256(Headers(scope=scope).get("authorization", "").encode()).hexdigest()


def _host_name(host: str) -> str:
    name, colon, port = host.strip().lower().rpartition(":")
    return name if colon and port.isdigit() else name + colon + port
