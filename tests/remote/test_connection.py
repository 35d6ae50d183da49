import os
import shutil
import ssl
import subprocess
import time
from contextlib import suppress

import pytest
from support.world import refusal

from dent8.remote import connection, wire
from dent8.remote.connection import ServerConnection


def lose_replies(relay, count):
    lost = []

    def answer(path, body, forward):
        reply = forward()
        if path.endswith("/writes") and len(lost) < count:
            lost.append(reply)
            return lambda out: None
        return reply

    relay.answer = answer
    return lost


@pytest.mark.parametrize("signed", [False, True])
def test_a_retry_after_a_lost_reply_stores_the_write_once(hosted, relay, signed):
    lost = lose_replies(relay, 2)

    with hosted.open(signed) as memory:
        written = memory.assert_fact("repo:shop", "database", "postgres")

        assert len(lost) == 2 and written.accepted
        assert memory.replay("repo:shop", "database").event_count == 1


def test_a_write_whose_replies_never_come_is_said_to_be_in_doubt(hosted, relay, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.05)
    lose_replies(relay, 1000)

    refused = hosted.repo.json("remember", "Perhaps")

    assert refused["code"] == "commit-failed" and "may have been stored" in refused["message"]


def test_a_reply_that_trickles_is_given_up_on(relay):
    def trickle(out):
        with suppress(OSError):
            out.write(b"HTTP/1.1 200 OK\r\nx: ")
            while True:
                out.write(b"a")
                time.sleep(0.02)

    relay.answer = lambda *request: trickle

    late = refusal(ServerConnection(relay.url).call, "POST", "/", None, wire.Done, seconds=0.2)

    assert late.code == "store-unreachable" and "timed out" in late.message


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (b"307 X\r\nlocation: /elsewhere\r\ncontent-length: 0\r\n\r\n", "redirects"),
        (b"200 X\r\ncontent-length: 99999999999\r\n\r\n", "too large"),
        (b"200 X\r\nconnection: close\r\n\r\n" + b" " * 2000, "too large"),
        (b"200 X\r\ncontent-length: 50\r\n\r\n{}", "broke off"),
        (b"200 X\r\ncontent-length: 6\r\n\r\n<html>", "Check the URL"),
        (b"502 X\r\ncontent-length: 0\r\n\r\n", "proxy"),
    ],
)
def test_a_reply_that_is_no_answer_is_refused_by_name(hosted, relay, monkeypatch, reply, said):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0)
    monkeypatch.setattr(connection, "LARGEST_REPLY", 1000)
    relay.answer = lambda *request: lambda out: out.write(b"HTTP/1.1 " + reply)

    refused = hosted.repo.json("context")

    assert refused["code"] == "store-unreachable" and said in refused["message"]
    assert len(relay.requests) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_over_tls_the_token_goes_only_to_a_server_whose_certificate_holds(
    hosted, relay, monkeypatch
):
    made = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    names = ("-addext", "subjectAltName=IP:127.0.0.1")
    subprocess.run(["openssl", *made.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("cert.pem", "key.pem")
    relay.listener.socket = context.wrap_socket(relay.listener.socket, server_side=True)
    monkeypatch.setenv("DENT8_STORE_URL", relay.url.replace("http:", "https:"))

    assert "certificate" in hosted.repo.json("context")["message"] and relay.requests == []

    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("cert.pem"))
    assert hosted.repo("remember", "Over TLS").code == 0


def test_a_token_is_not_sent_in_the_clear_to_another_host():
    assert "https" in refusal(ServerConnection, "http://dent8.example.com", "dent8_token").message


@pytest.mark.parametrize(
    "url", ["https://ada:s3cret@x", "https://", "https://x:y", "https://x/?s3cret", "http://[x"]
)
def test_a_url_that_is_not_plain_is_refused_unquoted(url):
    refused = refusal(ServerConnection, url)

    assert refused.code == "invalid-argument" and "s3cret" not in refused.message


def test_nothing_goes_to_a_url_that_only_the_git_config_names(hosted, relay, monkeypatch):
    monkeypatch.delenv("DENT8_STORE_URL")
    hosted.repo.git("config", "dent8.store", relay.url)

    for command in ("context", "init"):
        assert hosted.repo.json(command)["code"] == "invalid-config"
    assert relay.requests == []


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n", "\n  {}  \n\n"])
def test_a_token_comes_from_a_private_file(hosted, home, monkeypatch, saved):
    token, file = hosted.token(), home / "config/dent8/tokens" / hosted.project
    monkeypatch.setenv("DENT8_STORE_URL", hosted.server.http)
    assert str(file) in hosted.repo.json("context")["message"]

    file.parent.mkdir(parents=True)
    file.write_text(saved.format(token))
    file.chmod(0o644)
    assert "chmod 600" in hosted.repo.json("context")["message"]

    file.chmod(0o600)
    assert hosted.repo("context").code == 0
