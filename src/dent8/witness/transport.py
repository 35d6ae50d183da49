"""One bounded HTTP request to a witness, and the URLs that it may go to."""

import re
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urlsplit

from dent8.core.errors import invalid
from dent8.net import is_loopback
from dent8.proof.note import LARGEST as LARGEST_REPLY

if TYPE_CHECKING:
    from http.client import HTTPResponse

_PLAIN = re.compile(r"[A-Za-z0-9._~:/%\[\]-]{1,2000}")


class Unreachable(Exception):
    """No whole reply came in time. The message says why."""


class Reply(NamedTuple):
    status: int
    body: bytes  # cut one byte past the limit, so that whatever parses it refuses it


def witness_url(text: str) -> str:
    """The URL as it will be contacted. With no scheme it is https, but for loopback."""
    text = text.strip()
    # The text is not quoted: it may hold a password.
    refusal = invalid(
        "a witness's URL is like https://witness.example.com/path, in ASCII, "
        "with no user, query or fragment"
    )
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        host = (parts.hostname or "").encode("idna").decode()
        if not (_PLAIN.fullmatch(text) and host) or parts.port == 0:
            raise refusal
    except ValueError:
        raise refusal from None
    scheme = parts.scheme or ("http" if is_loopback(host) else "https")
    if scheme not in ("http", "https"):
        raise refusal
    return f"{scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def exchange(url: str, body: bytes | None, deadline: float) -> Reply:
    """POST `body`, or GET. Redirects are not followed. `deadline` is in `time.monotonic()`."""
    import http.client
    import socket

    parts = urlsplit(url)
    remaining = deadline - time.monotonic()
    if remaining <= 0:
        raise Unreachable("it did not answer in time")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=remaining)
    results: list[Reply | Unreachable] = []
    sockets: list[socket.socket] = []

    def talk() -> None:
        try:
            connection.connect()
            sockets.append(connection.sock)
            if time.monotonic() < deadline:
                connection.request("GET" if body is None else "POST", parts.path, body)
                with connection.getresponse() as response:
                    results.append(_read(response))
        except TimeoutError:
            pass
        except (OSError, ValueError, http.client.HTTPException) as error:
            results.append(Unreachable(ascii(str(error)[:200])))
        finally:
            connection.close()

    # A socket's timeout covers neither the name lookup nor a reply that trickles in.
    thread = threading.Thread(target=talk, daemon=True)
    thread.start()
    thread.join(remaining)
    result = results[0] if results else Unreachable("it did not answer in time")
    for open_socket in sockets:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)
    if isinstance(result, Unreachable):
        raise result
    return result


def _read(response: "HTTPResponse") -> Reply | Unreachable:
    data = response.read(LARGEST_REPLY + 1)
    if response.length and len(data) <= LARGEST_REPLY:
        return Unreachable("its reply broke off")
    return Reply(response.status, data)
