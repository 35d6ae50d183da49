"""Requests through a proxy on loopback. Only the proxy knows where `dent8.test` is."""

import select
import socket
import socketserver
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest

from dent8.net import Unanswered
from dent8.net.client import HttpClient
from dent8.net.proxies import proxy_for

CREDENTIALS = "Basic " + b64encode(b"ada:p@ss").decode()


class Relay(socketserver.StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.seen.append(head)
        if CREDENTIALS not in head:
            self.wfile.write(b"HTTP/1.1 407 Who are you\r\ncontent-length: 0\r\n\r\n")
            return
        method, target, _ = head.split(" ", 2)
        port = urlsplit(target if "//" in target else f"//{target}").port
        with socket.create_connection(("127.0.0.1", port)) as onward:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            else:
                forwarded = head.replace(f"http://dent8.test:{port}", "", 1)
                onward.sendall(f"{forwarded}\r\n".encode())
            other = {self.connection: onward, onward: self.connection}
            while True:
                ready = select.select(list(other), [], [])[0][0]
                data = ready.recv(65536)
                if not data:
                    return
                other[ready].sendall(data)


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\n{self.path}\n{self.headers}".encode())


@contextmanager
def running(server):
    with server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def proxy(monkeypatch):
    look_up = socket.getaddrinfo

    def loopback_only(host, *rest, **options):
        if host != "127.0.0.1":
            raise socket.gaierror("there is no way out but the proxy")
        return look_up(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    with running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)) as server:
        server.seen, server.daemon_threads = [], True
        server.address = f"127.0.0.1:{server.server_address[1]}"
        for name in ("HTTPS_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://ada:p%40ss@{server.address}")
        yield server


@pytest.fixture
def tls_port(home, monkeypatch):
    subprocess.run(
        "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem "
        "-subj /CN=dent8.test -addext subjectAltName=DNS:dent8.test",
        shell=True,
        check=True,
        capture_output=True,
    )
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "cert.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    server = HTTPServer(("127.0.0.1", 0), Echo)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with running(server):
        yield server.server_port


def get(url, **headers):
    with closing(HttpClient(url, connect_seconds=30)) as client:
        return client.exchange("GET", "/x", None, seconds=30, largest=999, headers=headers)


def failure(url):
    with pytest.raises(Unanswered) as raised:
        get(url)
    assert not raised.value.sent
    return raised.value.why


def test_https_is_tunnelled_and_neither_side_sees_the_others_secret(proxy, tls_port):
    echoed = get(f"https://dent8.test:{tls_port}/team", authorization="Bearer t0ken").body.decode()

    (seen,) = proxy.seen
    assert seen.startswith(f"CONNECT dent8.test:{tls_port} ") and "t0ken" not in seen
    assert echoed.startswith("/team/x\n") and "t0ken" in echoed and CREDENTIALS not in echoed


def test_the_certificate_is_still_checked_against_the_servers_name(proxy, tls_port):
    assert "Hostname mismatch" in failure(f"https://other.test:{tls_port}")


def test_a_witness_cosigns_through_a_proxy(proxy, repo, served):
    url = served.url.replace("127.0.0.1", "dent8.test")
    added = repo.signed("witness", "add", url, served.key, "-o", "json").json
    served("add-log", added["log_key"])

    assert repo.json("witness", "send")["witnesses"][0]["status"] == "ok"
    assert proxy.seen[-1].startswith(f"POST {url}/add-checkpoint ")


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_refuses_is_named_without_its_password(proxy, monkeypatch, scheme):
    monkeypatch.setenv(f"{scheme}_proxy", f"ada:hunter2@{proxy.address}")

    why = failure(f"{scheme}://dent8.test:1")

    assert f"proxy {proxy.address}" in why and "407" in why and "hunter2" not in why


@pytest.mark.parametrize("setting", ["socks5://a:hunter2@127.0.0.1", "http://a:hunter2", "http://"])
def test_a_setting_that_cannot_be_followed_is_not_gone_round(proxy, monkeypatch, setting):
    monkeypatch.setenv("HTTPS_PROXY", setting)

    assert failure("https://dent8.test") == "HTTPS_PROXY is not like http://proxy.example.com:3128"


@pytest.mark.parametrize(
    ("host", "no_proxy", "direct"),
    [
        ("a.dent8.test", "", False),
        ("a.dent8.test", "other.test, .dent8.test", True),
        ("a.dent8.test:8443", "dent8.test", True),
        ("notdent8.test", "dent8.test", False),
        ("a.dent8.test", "*", True),
        ("192.0.2.7", "192.0.2.0/24", True),
        ("192.0.2.7", "198.51.100.0/24,junk/", False),
        ("localhost:7380", "", True),
        ("[::1]", "", True),
    ],
)
def test_loopback_and_what_no_proxy_lists_are_reached_directly(monkeypatch, host, no_proxy, direct):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)

    assert (proxy_for(urlsplit(f"https://{host}")) is None) is direct
