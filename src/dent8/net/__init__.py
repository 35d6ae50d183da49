"""Network plumbing that the witness, the server and their clients share. It knows no memory.

`client` is the one way that dent8 asks anything over HTTP, and `serving` has what its servers
share. Both are slow to import, so what a caller needs before it uses the network is here. `proxies`
reads the user's choice of a proxy.
"""

from ipaddress import ip_address
from typing import NamedTuple


class Reply(NamedTuple):
    status: int
    body: bytes  # cut one byte past the caller's limit, so that the caller can tell


class Unanswered(Exception):
    """No whole reply came."""

    def __init__(self, why: str, sent: bool, late: bool = False) -> None:
        super().__init__(why)
        self.why = why
        self.sent = sent  # whether the other side may have acted on the request
        self.late = late  # whether the time ran out


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
