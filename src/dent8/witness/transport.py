"""One bounded HTTP request to a witness, and the URLs that it may go to."""

import re
import time
from contextlib import closing
from urllib.parse import urlsplit

from dent8.core.errors import invalid
from dent8.net import Reply, Unanswered, is_loopback
from dent8.proof.note import LARGEST as LARGEST_REPLY

_PLAIN = re.compile(r"[A-Za-z0-9._~:/%\[\]-]{1,2000}")


class Unreachable(Exception):
    """No whole reply came in time. The message says why."""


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
    from dent8.net.client import HttpClient

    seconds = deadline - time.monotonic()
    method = "GET" if body is None else "POST"
    try:
        with closing(HttpClient(url, connect_seconds=seconds)) as client:
            return client.exchange(method, "", body, seconds=seconds, largest=LARGEST_REPLY)
    except Unanswered as lost:
        raise Unreachable("it did not answer in time" if lost.late else ascii(lost.why)) from None
