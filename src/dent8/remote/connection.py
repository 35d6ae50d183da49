"""One kept-alive connection to a server. Every wait and every reply is bounded."""

import http.client
import io
import random
import select
import socket
import time
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from dent8.core.errors import Code, Refused, invalid
from dent8.net import is_loopback
from dent8.remote.wire import LARGEST_REPLY, Failure

T = TypeVar("T")
CONNECT_SECONDS = 3.0
REPLY_SECONDS = 25.0  # more than a server waits for its turn and then for the store's lock
RETRY_SECONDS = 2.0  # for a server that is restarting, or that asks for a pause
_SLOWEST = 64 * 1024  # bytes a second
_PASSING = (Code.RATE_LIMITED, Code.SERVER_BUSY)


class _Unanswered(Exception):
    def __init__(self, error: Exception, sent: bool) -> None:
        self.why = getattr(error, "strerror", None) or f"{error!s:.200}" or type(error).__name__
        self.sent = sent
        self.late = isinstance(error, TimeoutError)


class Connection:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url
        self._headers = {"content-type": "application/json"}
        self._http, self._prefix = _unconnected(url)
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
            except _Unanswered as lost:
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
            if self._http.sock:
                self._exchange(method, path, b"", CONNECT_SECONDS)
        except _Unanswered:
            self.close()

    def close(self) -> None:
        self._http.close()

    def _exchange(self, method: str, path: str, body: bytes, seconds: float) -> tuple[int, bytes]:
        link, sent = self._http, False
        try:
            if link.sock and _has_ended(link.sock):
                link.close()
            if link.sock is None:
                link.connect()
            seconds += len(body) / _SLOWEST
            link.sock.settimeout(seconds)
            _Reply.deadline_for(link, time.monotonic() + seconds)
            sent = True
            # A server that refuses at once may close first. Its reply is still there to be read.
            with suppress(BrokenPipeError, ConnectionResetError):
                link.request(method, self._prefix + path, body, self._headers)
            with link.getresponse() as response:
                if (response.length or 0) > LARGEST_REPLY:
                    raise ValueError("its reply is too large")
                data = response.read(response.length or LARGEST_REPLY)
                if response.length or response.read(1):
                    raise ValueError("its reply broke off, or is too large")
                if response.status in (502, 504):
                    raise ValueError(f"its proxy answers {response.status}")
                return response.status, data
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise _Unanswered(error, sent) from None
        except BaseException:
            link.close()
            raise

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


def _unconnected(url: str) -> tuple[http.client.HTTPConnection, str]:
    if url.startswith("unix:"):
        return _UnixConnection(url.removeprefix("unix:")), ""
    try:
        parts = urlsplit(url)
        plain = url.isascii() and url.isprintable() and not set(url) & set(" @?#")
        if plain and parts.hostname and parts.port != 0:
            secure = parts.scheme == "https"
            kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
            return kind(parts.netloc, timeout=CONNECT_SECONDS), parts.path.rstrip("/")
    except (ValueError, http.client.InvalidURL):
        pass
    # The URL is not quoted: it may hold a password.
    raise invalid("A server's URL is like https://dent8.example.com, with no user or query.")


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(CONNECT_SECONDS)
        self.sock.connect(self._path)


def _has_ended(idle: socket.socket) -> bool:
    """A server has nothing to say between requests but goodbye."""
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))


class _Reply(io.RawIOBase):
    """A socket's own timeout starts afresh with each byte, so it would never end a trickle."""

    def __init__(self, sock: socket.socket, deadline: float) -> None:
        self._sock, self._file, self._deadline = sock, sock.makefile("rb", 0), deadline

    @classmethod
    def deadline_for(cls, link: Any, deadline: float) -> None:
        link.response_class = lambda sock, method: http.client.HTTPResponse(
            cls(sock, deadline),  # type: ignore[arg-type]
            method=method,
        )

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError("timed out")
        self._sock.settimeout(left)
        count = self._file.readinto(buffer)
        self._deadline += (count or 0) / _SLOWEST
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
