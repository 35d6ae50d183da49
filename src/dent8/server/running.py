"""Runs an app on a Unix socket or a TCP port, and decides which connections reach it."""

import asyncio
import logging
import os
import socket
import stat
import struct
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp

from dent8.core.errors import Code, Refused, invalid
from dent8.net.serving import Impatient, configured, whole_reply
from dent8.server.limits import Limits
from dent8.server.records import record
from dent8.server.replies import JSON, refusal

_LINGER_SECONDS = 1.0  # closing on unread bytes would reset the connection, and lose the refusal


def run(
    app: ASGIApp, listeners: Sequence[socket.socket], limits: Limits, users: Collection[int] = ()
) -> None:
    """Serves until SIGINT or SIGTERM. On a Unix socket, `users` are let in beside its owner."""

    class Guarded(_Guarded):
        allowed = frozenset({os.geteuid(), *users})
        most = limits.connections

    config = configured(
        app, Guarded, lifespan="on", log_config=None, access_log=False, timeout_graceful_shutdown=3
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run(list(listeners))


@contextmanager
def listen_unix(path: str, shared: bool) -> Iterator[socket.socket]:
    """With `shared` any user may connect, and is then let in or turned away by their uid."""
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            os.makedirs(os.path.dirname(path), mode=0o755 if shared else 0o700, exist_ok=True)
            if _abandoned(path):
                os.remove(path)
            listener.bind(path)
            os.chmod(path, 0o666 if shared else 0o600)
            listener.listen()
        except OSError as error:
            why = "it is a file" if os.path.isfile(path) else error.strerror or error
            raise invalid(f"Cannot listen on {path}: {why}. Give another --socket.") from None
        yield listener


def _abandoned(path: str) -> bool:
    """Whether it is the socket of a server that has ended."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        if stat.S_ISSOCK(os.lstat(path).st_mode):
            try:
                probe.connect(path)
            except ConnectionRefusedError:
                return True
    return False


def peer_uid(peer: socket.socket) -> int:
    """The user at the other end, on the kernel's word."""
    if sys.platform == "darwin":
        # SOL_LOCAL and LOCAL_PEERCRED give a struct xucred: its version, the uid, then groups.
        return int(struct.unpack_from("II", peer.getsockopt(0, 1, 76))[1])
    found = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return int(struct.unpack("iII", found)[1])


def _whole(code: Code, message: str) -> bytes:
    answer = refusal(Refused(code, message))
    return whole_reply(answer.status_code, JSON, bytes(answer.body))


class _Guarded(Impatient):
    allowed: frozenset[int]
    most: int
    too_slow = _whole(Code.TOO_SLOW, "The request did not arrive in time. Send it again.")
    _refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        peer = transport.get_extra_info("socket")
        uid = peer_uid(peer) if peer.family == socket.AF_UNIX else None
        if uid is not None and uid not in self.allowed:
            message = f"This server does not let in user {uid}. It needs --allow-user {uid}."
            self._turn_away(Code.ACCESS_DENIED, message, uid)
        elif len(self.connections) > self.most:
            message = f"The server has {self.most:,} connections already. Try again."
            self._turn_away(Code.SERVER_BUSY, message, uid)
        self.app_state = {**self.app_state, "uid": uid, "users": self.allowed}

    def data_received(self, data: bytes) -> None:
        if not self._refused:
            super().data_received(data)

    def _turn_away(self, code: Code, message: str, uid: int | None) -> None:
        record("turned-away", logging.WARNING, outcome=code, uid=uid)
        self._refused = True
        self.connections.discard(self)
        self.transport.write(_whole(code, message))
        self.loop.call_later(_LINGER_SECONDS, self.transport.close)
