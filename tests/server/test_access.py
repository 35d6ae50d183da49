"""What a token allows, and who may reach the server at all."""

import msgspec
import pytest
from support.server import Hosted
from support.world import refusal

from dent8.memory.api import caller_of
from dent8.remote import wire
from dent8.server.app import ENDPOINTS


def test_a_token_writes_notes_under_its_own_source_and_no_more(hosted):
    hosted.repo.signed("assert", "repo:shop", "database", "postgres")
    token, slot = hosted.token("source:ci"), {"subject": "repo:shop", "predicate": "database"}

    status, note = hosted.call("remember", token, text="Hi", authority="high", source="user:ada")
    assert (status, note["source"], note["authority"]) == (200, "source:ci", "low")

    status, refused = hosted.call("supersede", token, **slot, value="mongo")
    assert (status, refused["code"]) == (409, "insufficient-authority")
    assert hosted.call("explain", token, **slot)[1] == hosted.repo.json("explain", *slot.values())


def test_a_client_cannot_write_under_another_name_than_its_tokens(hosted, monkeypatch):
    hosted.use_http(monkeypatch, hosted.token("source:ci"))

    assert hosted.repo.json("remember", "Hi", "--source", "source:x")["code"] == "access-denied"
    assert hosted.repo.json("remember", "Hi")["source"] == "source:ci"
    assert hosted.repo.json("remember", "Yes", "--key", hosted.repo.key)["source"] == "user:ada"


def test_a_made_up_signature_does_not_free_a_write_from_its_token(hosted, monkeypatch):
    hosted.use_http(monkeypatch, hosted.token("source:ci"))

    with hosted.open() as memory:
        submit = caller_of(memory).log.submit
        caller_of(memory).log.submit = lambda envelope, door: submit(
            msgspec.structs.replace(envelope, signature="made up"), door
        )
        for source in ("source:other", "user:ada"):
            assert refusal(memory.remember, "Hi", source=source).code == "identity-rejected"
        assert memory.facts().count == 0


def test_a_read_only_token_changes_nothing(hosted, monkeypatch):
    hosted.use_http(monkeypatch, token := hosted.token("source:board", "--read-only"))

    assert hosted.call("search", token, query="anything")[0] == 200
    assert hosted.call("remember", token, text="Hi")[0] == 403
    assert hosted.repo.json("remember", "Hi", "--key", hosted.repo.key)["code"] == "access-denied"
    assert hosted.repo.json("verify", "--repair")["code"] == "access-denied"
    assert hosted.repo.json("verify")["entries"] == 2


def test_a_revoked_token_is_refused_at_once(hosted):
    token = hosted.token("source:ci")
    assert hosted.call("context", token)[0] == 200
    assert "source:ci (writes notes" in hosted.repo("token", "list").out

    hosted.repo.signed("token", "revoke", "source:ci")

    assert hosted.call("context", token)[0] == 401
    assert hosted.repo("token", "list").out == "No tokens.\n"


def test_one_projects_token_reads_nothing_of_anothers(hosted, server, home):
    other = Hosted(server, home / "blog")
    theirs, ours = other.token(), hosted.token()
    read = server.ask("POST", f"{other.path}/log/reads", {}, theirs)[1]["read"]
    paths = [(e.method, e.path) for e in ENDPOINTS if "{project}" in e.path]
    paths += [(method, "/v1/projects/{project}/mcp") for method in ("GET", "POST")]

    for method, path in paths:
        answers = [
            server.ask(method, path.format(project=project, read=read), None, token)
            for project in (other.project, "0" * 64)
            for token in (ours, None)
        ]
        assert answers[0][0] in (401, 403, 404), path
        assert answers == [answers[0]] * 4, "a project that exists must look like one that does not"

    assert server.ask("POST", f"{hosted.path}/log/reads/{read}", {"queries": []}, ours)[0] == 404
    assert server.ask("GET", "/metrics", token=ours)[0] == 403
    assert other.project not in server.ask("GET", f"{hosted.path}/metrics", token=ours)[1]


def test_a_write_is_for_one_project(hosted, server, home):
    other, sent = Hosted(server, home / "blog"), []
    with hosted.open() as memory:
        submit = caller_of(memory).log.submit
        caller_of(memory).log.submit = lambda envelope, door: (
            sent.append(envelope) or submit(envelope, door)
        )
        memory.remember("Ours")

    def post(path, body):
        return server.ask("POST", path, msgspec.json.encode(body), unix=True)[1]["code"]

    assert post(f"{other.path}/log/writes", wire.Submit(sent[0])) == "invalid-event"
    assert post(f"{hosted.path}/log/writes", wire.Submit(sent[0], ["human_edit"])) == (
        "invalid-argument"
    )
    assert post(f"/v1/projects/{'1' * 64}/log/founding", sent[0]) == "invalid-event"
    assert not server.store("1" * 64).parent.exists()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1"}, 200),
        ({"host": "Dent8.test"}, 200),
        ({"host": "dent8.test", "origin": "https://dent8.test"}, 200),
        ({"host": "rebound.test"}, 403),
        ({"host": "localhost.rebound.test"}, 403),
        ({"origin": "https://other.test"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_another_name_or_site_is_refused(server, headers, status):
    assert server.ask("GET", "/healthz", **headers)[0] == status


def test_tcp_is_loopback_by_default_and_the_socket_is_its_owners(server):
    assert server.http.startswith("http://127.0.0.1:")
    assert (server.folder / "s").stat().st_mode & 0o777 == 0o600
