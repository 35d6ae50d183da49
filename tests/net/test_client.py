import socket
import threading

import pytest

from dent8.net import Unanswered
from dent8.net.client import HttpClient


def test_a_name_lookup_that_hangs_is_given_up_on(monkeypatch):
    over = threading.Event()

    def hang(*arguments):
        over.wait()
        raise socket.gaierror("no such name")

    monkeypatch.setattr(socket, "getaddrinfo", hang)
    client = HttpClient("http://localhost", connect_seconds=30)

    try:
        with pytest.raises(Unanswered) as raised:
            client.exchange("GET", "/", None, seconds=0.1, largest=100)
    finally:
        over.set()

    assert (raised.value.late, raised.value.sent, client.connected) == (True, False, False)
