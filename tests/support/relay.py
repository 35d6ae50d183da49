"""A relay between clients and the tests' PostgreSQL, which counts round trips and can fail."""

import os
import select
import socket
import tempfile
import threading
from contextlib import suppress

_SOCKET = ".s.PGSQL.5432"


class Relay:
    """A round trip is the server's answer to what a client has sent since its last answer."""

    def __init__(self, postgres):
        self.round_trips = 0
        self.cut_after = None  # bytes: a client that sends them is heard, and gets no answer
        self._server = postgres.folder
        self._folder = tempfile.mkdtemp(dir=postgres.folder)
        self._listener = socket.create_server(
            os.path.join(self._folder, _SOCKET), family=socket.AF_UNIX
        )
        threading.Thread(target=self._accept, daemon=True).start()

    def url(self, direct):
        return direct.replace(self._server, self._folder)

    def count(self, work, *arguments):
        before = self.round_trips
        work(*arguments)
        return self.round_trips - before

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(os.path.join(self._server, _SOCKET))
            asked = b""
            while True:
                sender = select.select([server, client], [], [])[0][0]
                data = sender.recv(1 << 20)
                if not data:
                    return
                if sender is client:
                    asked += data
                    server.sendall(data)
                    continue
                if self.cut_after and self.cut_after in asked:
                    return
                self.round_trips += bool(asked)
                asked = b""
                client.sendall(data)
