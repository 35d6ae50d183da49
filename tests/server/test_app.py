import json
import time

import pytest
from support.postgres import PASSWORD
from support.server import Hosted, Server

from dent8 import Memory
from dent8.keys import load_signer
from dent8.mcp.tools import TOOLS
from dent8.memory.caller import Caller
from dent8.project.logs import open_log
from dent8.server.limits import TOKEN_SECONDS


def test_every_tool_is_a_described_operation(server):
    described = server.ask("GET", "/openapi.json")[1]["paths"]

    for name, tool in TOOLS.items():
        body = described[f"/v1/projects/{{project}}/{name}"]["post"]["requestBody"]
        assert body["content"]["application/json"]["schema"] == tool.schema


def test_the_log_and_the_counters_name_outcomes_and_no_value(hosted):
    token, server = hosted.token(), hosted.server
    hosted.call("assert", token, subject="repo:zebra", predicate="zebra", value="zebra")
    hosted.call("assert", token, subject="repo:zebra", predicate="zebra", value="zebra two")
    server.ask("POST", f"{hosted.path}/zebra?zebra", b"zebra", token)
    server.ask("POST", f"{hosted.path}/mcp", {"zebra": 1}, token, **MCP_HEADERS)
    server.ask("POST", "/v1/projects/zebra/search", {}, unix=True)

    counters = server.ask("GET", "/metrics", unix=True)[1]
    lines = [json.loads(line) for line in server.log.splitlines()]

    labels = f'project="{hosted.project}",route="assert",outcome="uniqueness-violation"'
    assert f"dent8_requests_total{{{labels}}} 1\n" in counters
    ours = [line for line in lines if line.get("project") == hosted.project[:12]]
    assert [line["status"] for line in ours if line["route"] == "assert"] == [200, 409]
    for private in ("zebra", token):
        assert private not in server.log + counters


MCP_HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def test_with_the_database_down_it_is_alive_and_not_ready_and_then_returns(home, postgres):
    with Server(env={"DENT8_STORE_URL": postgres.database()}) as server:
        hosted = Hosted(server, home / "shop")
        postgres.crash()
        try:
            health = [server.ask("GET", path)[0] for path in ("/healthz", "/readyz")]
            down = hosted.repo.json("remember", "While it is down")
        finally:
            postgres.start()

        assert health == [200, 503] and down["code"] == "store-unreachable"
        assert PASSWORD not in down["message"] + server.log
        assert hosted.repo("remember", "Once it is back").code == 0
        assert server.ask("GET", "/readyz")[0] == 200


def test_a_token_revoked_through_another_server_soon_stops_working(hosted):
    token, store = hosted.token("source:ci"), f"sqlite:{hosted.server.store(hosted.project)}"
    assert hosted.call("context", token)[0] == 200

    with Memory(Caller(open_log(hosted.project, store), load_signer(hosted.repo.key))) as elsewhere:
        elsewhere.revoke_token("source:ci")
    time.sleep(TOKEN_SECONDS)

    assert hosted.call("context", token)[0] == 401


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--host 127.0.0.1", "needs --port"),
        ("--allow-user nobody", "needs --socket"),
        ("--socket s --allow-user no-such-user", "no user"),
        ("--store unix:s", "names another server"),
        ("--store file:log.jsonl", "Serve SQLite"),
        ("--store sqlite:absent.db", "is gone"),
        ("--socket .git/HEAD", "Cannot listen"),
        ("--socket {socket}", "Cannot listen"),
        ("--port {port}", "cannot listen"),
    ],
)
def test_a_server_that_cannot_start_says_why(repo, server, monkeypatch, options, said):
    monkeypatch.setattr("dent8.server.records.log_to_stderr", lambda: None)

    ran = repo("serve", *options.format(socket=server.socket, port=server.port).split())

    assert ran.code and said in ran.err
    assert (repo.path / ".git/HEAD").is_file()
