import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Relay:
    """Stands between a client and a real server. `answer` decides what the client is told."""

    def __init__(self, server):
        self.server, self.requests = server, []
        self.answer = lambda path, body, forward: forward()

    def handle(self, client):
        body = client.rfile.read(int(client.headers.get("content-length", 0)))
        token = client.headers.get("authorization", "").removeprefix("Bearer ")
        self.requests.append((client.path, token))
        answer = self.answer(
            client.path, body, lambda: self.server.ask(client.command, client.path, body, token)
        )
        if callable(answer):
            client.close_connection = True
            return answer(client.wfile)
        data = json.dumps(answer[1]).encode()
        head = f"HTTP/1.1 {answer[0]} X\r\ncontent-length: {len(data)}\r\n\r\n"
        return client.wfile.write(head.encode() + data)


@pytest.fixture
def relay(hosted, monkeypatch):
    """The repository's commands go through it, with a token."""
    relay = Relay(hosted.server)

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            relay.handle(self)

        do_DELETE = do_POST

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        relay.listener = listener
        relay.url = f"http://127.0.0.1:{listener.server_port}"
        hosted.use_http(monkeypatch, hosted.token(), relay.url)
        yield relay
        listener.shutdown()
