"""Requests to a dent8 server: JSON both ways, sent again while that may help, refused by name."""

import random
import time
from contextlib import suppress
from typing import TypeVar
from urllib.parse import urlsplit

import msgspec

from dent8.core.errors import Code, Refused, invalid
from dent8.net import Reply, Unanswered, is_loopback
from dent8.net.client import HttpClient
from dent8.remote.wire import LARGEST_REPLY, Failure

T = TypeVar("T")
CONNECT_SECONDS = 3.0
REPLY_SECONDS = 25.0  # more than a server waits for its turn and then for the store's lock
RETRY_SECONDS = 2.0  # for a server that is restarting, or that asks for a pause
_SLOWEST = 64 * 1024  # bytes a second
_PASSING = (Code.RATE_LIMITED, Code.SERVER_BUSY)


class ServerConnection:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url
        self._headers = {"content-type": "application/json"}
        self._http = _client(url)
        if token:
            if url.startswith("http:") and not is_loopback(self._http.host):
                raise invalid(f"A token is not sent in the clear to {url}. Use https.")
            self._headers["authorization"] = f"Bearer {token}"

    def call(
        self, method: str, path: str, request: object, kind: type[T], seconds: float = REPLY_SECONDS
    ) -> T:
        """Sends the very same bytes again if a reply is lost: every request is safe to repeat."""
        body = b"" if request is None else msgspec.json.encode(request)
        sent, pause, patience = False, 0.01, RETRY_SECONDS
        while True:
            try:
                return self._parsed(*self._exchange(method, path, body, seconds), kind)
            except Unanswered as lost:
                self.close()
                sent |= lost.sent
                if not sent or lost.late or patience <= 0:
                    raise self._unreachable(lost.why, sent and path.endswith("/writes")) from None
            except Refused as error:
                if error.code not in _PASSING or patience <= 0:
                    raise
            time.sleep(random.uniform(pause / 2, pause))
            patience, pause = patience - pause, min(2 * pause, 0.5)

    def tell(self, method: str, path: str) -> None:
        """Once, and only if still connected: for what the server does anyway in time."""
        try:
            if self._http.connected:
                self._exchange(method, path, b"", CONNECT_SECONDS)
        except Unanswered:
            self.close()

    def close(self) -> None:
        self._http.close()

    def _exchange(self, method: str, path: str, body: bytes, seconds: float) -> Reply:
        reply = self._http.exchange(
            method, path, body, seconds=seconds, largest=LARGEST_REPLY, headers=self._headers
        )
        if len(reply.body) > LARGEST_REPLY:
            raise Unanswered("its reply is too large", sent=True)
        if reply.status in (502, 504):
            raise Unanswered(f"its proxy answers {reply.status}", sent=True)
        return reply

    def _parsed(self, status: int, data: bytes, kind: type[T]) -> T:
        try:
            if status == 200:
                return msgspec.json.decode(data, type=kind)
            failure = msgspec.json.decode(data, type=Failure)
        except (ValueError, RecursionError):
            moved = " It redirects, which dent8 does not follow." if status // 100 == 3 else ""
            message = f"{self.url} answers HTTP {status}, and not as this dent8's server would."
            raise Refused(Code.STORE_UNREACHABLE, f"{message}{moved} Check the URL.") from None
        if failure.code is Code.UNKNOWN_TOOL:
            message = f"The server has no such route under {self.url}. Give its URL with no /v1."
            raise Refused(Code.STORE_UNREACHABLE, message)
        raise Refused(failure.code, failure.message[:4000], failure.holder, failure.proposal)

    def _unreachable(self, why: str, in_doubt: bool) -> Refused:
        message = f"The dent8 server at {self.url} does not answer ({why})."
        if in_doubt:
            advice = "The write may have been stored. Look for it once the server is back."
            return Refused(Code.COMMIT_FAILED, f"{message} {advice}")
        advice = "Check that `dent8 serve` is running, and the URL."
        return Refused(Code.STORE_UNREACHABLE, f"{message} {advice}")


def _client(url: str) -> HttpClient:
    with suppress(ValueError):
        if url.startswith("unix:") or _is_plain(url):
            return HttpClient(url, CONNECT_SECONDS, _SLOWEST)
    # The URL is not quoted: it may hold a password.
    raise invalid("A server's URL is like https://dent8.example.com, with no user or query.")


def _is_plain(url: str) -> bool:
    if not (url.isascii() and url.isprintable()) or set(url) & set(" @?#"):
        return False
    parts = urlsplit(url)
    return bool(parts.hostname) and parts.port != 0
