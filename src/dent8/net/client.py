"""The one HTTP client: a connection that is kept alive, on which every wait and reply is bounded.

A socket's own timeout is not enough. It does not cover the lookup of a name, so that is done in a
thread which can be left behind. It also starts afresh with each byte, so a reply is read against a
deadline. No redirect is followed and nothing is sent twice: whether a request is safe to repeat is
for the caller to say.

Through a proxy, https goes in a tunnel, so the proxy learns only the host and the port.
"""

import http.client
import io
import math
import select
import socket
import threading
import time
from contextlib import suppress
from http import HTTPStatus
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import SplitResult, urlsplit

from dent8.net import Reply, Unanswered
from dent8.net.proxies import Proxy, proxy_for

_FAILURES = (OSError, ValueError, http.client.HTTPException)


class HttpClient:
    def __init__(self, url: str, connect_seconds: float, slowest: float = math.inf) -> None:
        """`url` is http, https or `unix:PATH`, and raises `ValueError` if it is malformed.

        A request is given one more second for every `slowest` bytes that are sent or received.
        """
        self._url = url
        self._connect_seconds = connect_seconds
        self._slowest = slowest
        self._is_unix = url.startswith("unix:")
        self._prefix = "" if self._is_unix else urlsplit(url).path.rstrip("/")
        self._proxy: Proxy | None = None
        self._proxy_headers: dict[str, str] = {}  # for each request, where there is no tunnel
        try:
            self._link = self._unconnected()
        except http.client.InvalidURL:
            raise ValueError("its URL is malformed") from None
        self.host = self._link.host
        self._is_routed = self._is_unix

    @property
    def connected(self) -> bool:
        return self._link.sock is not None

    def close(self) -> None:
        self._link.close()

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes | None,
        *,
        seconds: float,
        largest: int,
        headers: dict[str, str] | None = None,
    ) -> Reply:
        """One request, and its reply of any status. With no whole reply it raises `Unanswered`."""
        deadline = time.monotonic() + seconds + len(body or b"") / self._slowest
        sent = False
        try:
            self._route()
            self._connect(deadline)
            self._link.sock.settimeout(_left(deadline))
            sent = True
            # A server that refuses at once may close first. Its reply is still there to be read.
            with suppress(BrokenPipeError, ConnectionResetError):
                all_headers = {**self._proxy_headers, **(headers or {})}
                self._link.request(method, self._prefix + path, body, all_headers)
            reply = self._read_reply(deadline, largest)
            if self._proxy and reply.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
                sent = False
                raise ValueError("407 Proxy Authentication Required")
            return reply
        except _FAILURES as error:
            self.close()
            why = getattr(error, "strerror", None) or f"{error!s:.200}" or type(error).__name__
            if self._proxy:
                why = f"through the proxy {self._proxy.host}:{self._proxy.port}: {why}"
            raise Unanswered(why, sent, late=isinstance(error, TimeoutError)) from None
        except BaseException:
            self.close()
            raise

    def _route(self) -> None:
        """Chooses the proxy at the first request, so that a bad setting is a failure to connect."""
        if self._is_routed:
            return
        parts = urlsplit(self._url)
        self._proxy = proxy_for(parts)
        if self._proxy:
            self._link = self._unconnected()
        if self._proxy and parts.scheme == "http":
            self._prefix = f"http://{parts.netloc}{self._prefix}"
            self._proxy_headers = self._proxy.headers
        self._is_routed = True

    def _unconnected(self) -> http.client.HTTPConnection:
        if self._is_unix:
            return _UnixConnection(self._url.removeprefix("unix:"), self._connect_seconds)
        parts = urlsplit(self._url)
        if self._proxy:
            return _by_proxy(self._proxy, parts, self._connect_seconds)
        if parts.scheme == "https":
            return http.client.HTTPSConnection(parts.netloc, timeout=self._connect_seconds)
        return http.client.HTTPConnection(parts.netloc, timeout=self._connect_seconds)

    def _connect(self, deadline: float) -> None:
        if self.connected and _has_ended(self._link.sock):
            self.close()
        if self.connected:
            return
        link, seconds = self._link, _left(deadline)
        outcome: SimpleQueue[Exception | None] = SimpleQueue()
        try:
            threading.Thread(target=_open, args=(link, outcome), daemon=True).start()
        except RuntimeError:  # no thread starts once the interpreter is exiting
            _open(link, outcome)
        try:
            failure = outcome.get(timeout=seconds)
        except BaseException as error:
            self._link = self._unconnected()  # the thread still has the old one
            if isinstance(error, Empty):
                raise TimeoutError("timed out") from None
            raise
        if failure:
            raise failure

    def _read_reply(self, deadline: float, largest: int) -> Reply:
        def timed_response(sock: socket.socket, method: str) -> http.client.HTTPResponse:
            timed: Any = _TimedSocket(sock, deadline, self._slowest)
            return http.client.HTTPResponse(timed, method=method)

        self._link.response_class = timed_response  # type: ignore[assignment]
        with self._link.getresponse() as response:
            promised = response.length or 0
            data = response.read(largest + 1)
        if len(data) > largest:
            self.close()  # the rest would be taken for the next reply
        elif promised > largest:
            raise ValueError("its reply is too large")
        elif len(data) < promised:
            raise ValueError("its reply broke off")
        return Reply(response.status, data)


def _by_proxy(proxy: Proxy, url: SplitResult, seconds: float) -> http.client.HTTPConnection:
    if url.scheme == "http":
        return http.client.HTTPConnection(proxy.host, proxy.port, timeout=seconds)
    link = http.client.HTTPSConnection(proxy.host, proxy.port, timeout=seconds)
    link.set_tunnel(url.netloc, headers=proxy.headers)
    return link


def _open(link: http.client.HTTPConnection, outcome: "SimpleQueue[Exception | None]") -> None:
    try:
        link.connect()
    except Exception as error:
        outcome.put(error)
    else:
        outcome.put(None)


def _left(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError("timed out")
    return seconds


def _has_ended(idle: socket.socket) -> bool:
    """A server has nothing to say between requests but goodbye."""
    poll = select.poll()
    poll.register(idle, select.POLLIN)
    return bool(poll.poll(0))


class _UnixConnection(http.client.HTTPConnection):
    def __init__(self, path: str, seconds: float) -> None:
        super().__init__("localhost", timeout=seconds)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class _TimedSocket(io.RawIOBase):
    """What `HTTPResponse` needs of a socket, with one deadline for all of its reads."""

    def __init__(self, sock: socket.socket, deadline: float, slowest: float) -> None:
        self._sock = sock
        self._file = sock.makefile("rb", 0)
        self._deadline = deadline
        self._slowest = slowest

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        self._sock.settimeout(_left(self._deadline))
        count = self._file.readinto(buffer)
        self._deadline += (count or 0) / self._slowest
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
