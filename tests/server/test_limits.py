import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from support.server import Hosted, Server

from dent8.remote.wire import LARGEST_WRITE
from dent8.server import limits
from dent8.store.sqlite import SqliteStore


@pytest.fixture(scope="module")
def small():
    with Server("--rate", "5", "--connections", "4") as running:
        yield running


def raw(server, data):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as link:
        link.sendall(data)
        return link.recv(4096) + link.recv(4096)


@pytest.mark.parametrize(
    ("path", "largest"),
    [
        ("remember", limits.LARGEST_REQUEST),
        ("mcp", limits.LARGEST_REQUEST),
        ("log/writes", LARGEST_WRITE),
    ],
)
def test_a_large_body_is_refused_before_it_is_sent(hosted, path, largest):
    said = hosted.server.ask(
        "POST", f"{hosted.path}/{path}", None, hosted.token(), **{"content-length": largest + 1}
    )

    assert (said[0], said[1]["code"]) == (413, "too-large")


def test_a_large_body_in_chunks_is_refused_too(hosted):
    with closing(hosted.server.connect(unix=True)) as link:
        link.request("POST", f"{hosted.path}/remember", iter([b" " * 1024**2] * 3))

        assert json.load(link.getresponse())["code"] == "too-large"


def test_only_a_few_large_writes_are_held_in_memory_at_once(hosted):
    with ExitStack() as held:
        links = [held.enter_context(closing(hosted.server.connect(unix=True))) for _ in range(5)]
        hosted.repo("facts")
        for link in links:
            link.request("POST", f"{hosted.path}/log/writes", None, {"content-length": 9 << 20})
        ready = select.select([link.sock for link in links], [], [], 20)[0]

        assert [b" 503 " in link.recv(4096) for link in ready] == [True]
        assert hosted.repo("remember", "A small one passes").code == 0


@pytest.mark.parametrize("body", [b"{", b"[]", b"\xff", b"[" * 100_000, b'{"text": "\\ud800"}'])
def test_a_malformed_body_is_refused_by_name(hosted, body):
    status, said = hosted.server.ask("POST", f"{hosted.path}/remember", body, unix=True)

    assert (status, said["code"]) == (400, "invalid-argument")


def test_a_flood_of_made_up_tokens_is_slowed_and_leaves_a_true_one_alone(small, home):
    hosted = Hosted(small, home / "shop")
    token = hosted.token()
    assert hosted.call("context", token)[0] == 200

    flood = []
    while len(flood) < 500 and "rate-limited" not in flood:
        flood.append(hosted.call("context", f"dent8_{len(flood):043}")[1]["code"])

    assert set(flood) == {"token-rejected", "rate-limited"}
    assert hosted.call("context", token)[0] == 200


def test_one_connection_too_many_is_refused_by_name(small):
    with ExitStack() as held:
        for _ in range(4):
            held.enter_context(socket.create_connection(("127.0.0.1", small.port)))

        status, said = small.ask("GET", "/healthz")

    assert (status, said["code"]) == (503, "server-busy")


def test_requests_that_never_finish_are_dropped(hosted):
    server, whole = hosted.server, b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n"
    post = (
        f"POST {hosted.path}/remember HTTP/1.1\r\nhost: localhost\r\ncontent-length: 9\r\n"
        f"authorization: Bearer {hosted.token()}\r\n\r\n{{"
    )

    def second_request():
        with closing(server.connect()) as link:
            link.request("GET", "/healthz")
            link.getresponse().read()
            link.sock.sendall(whole[:9])
            return link.sock.recv(9)

    with ThreadPoolExecutor() as pool:
        later = pool.submit(second_request)
        first = pool.map(lambda data: raw(server, data), [b"", whole[:9], post.encode()])

        assert [b" 408 " in said for said in first] == [True] * 3
        assert later.result() == b""


def test_open_reads_are_limited_for_each_caller(hosted):
    greedy, other = hosted.token("source:a"), hosted.token("source:b")

    def begin(token):
        return hosted.server.ask("POST", f"{hosted.path}/log/reads", {}, token)[1]

    held = [(begin(greedy)["read"], greedy) for _ in range(limits.OPEN_READS_PER_CALLER)]
    try:
        assert begin(greedy)["code"] == "server-busy"
        held.append((begin(other)["read"], other))
    finally:
        for read, token in held:
            hosted.server.ask("DELETE", f"{hosted.path}/log/reads/{read}", None, token)

    assert hosted.call("context", greedy)[0] == 200


def test_one_projects_lock_does_not_stall_another(hosted, server, home):
    other = Hosted(server, home / "blog")

    def remember(number):
        body = {"subject": "repo:shop", "predicate": f"p{number}", "value": "x"}
        return server.ask("POST", f"{hosted.path}/assert", body, unix=True)[0]

    with ThreadPoolExecutor(60) as pool:
        with closing(SqliteStore(str(server.store(hosted.project)))) as store, store.writing():
            waiting = [pool.submit(remember, number) for number in range(60)]
            time.sleep(0.5)

            assert other.repo("remember", "Not held up").code == 0
            assert server.ask("GET", "/readyz")[0] == 200
            assert not any(write.done() for write in waiting)

        assert {write.result() for write in waiting} == {200}
