import json
import subprocess
import sys
import threading

import pytest
from support.server import Hosted, Server
from support.shell import Repo
from support.world import refusal

import dent8
from dent8.memory.api import caller_of
from dent8.remote import wire

STORY = [
    (True, "assert repo:shop database postgres", "accepted"),
    (False, "supersede repo:shop database mongo", "insufficient-authority"),
    (False, "assert repo:shop cache redis", "accepted"),
    (False, "assert repo:shop cache memcached", "uniqueness-violation"),
    (False, "contradict repo:shop cache memcached", "contested"),
    (False, "derive repo:shop driver psycopg --basis repo:shop database", "accepted"),
    (False, "assert repo:shop runtime node --authority high", "unauthenticated-write"),
    (False, "conflicts", "contested"),
    (True, "retract repo:shop database", "accepted"),
    (False, "explain repo:shop driver", "ok"),
    (False, "replay repo:shop database", "ok"),
    (False, "search redis", "ok"),
    (False, "context --as-of -1s", "ok"),
    (False, "verify --repair", "ok"),
]


@pytest.mark.parametrize("scheme", ["unix", "http"])
def test_the_commands_work_unchanged(hosted, monkeypatch, scheme):
    if scheme == "http":
        hosted.use_http(monkeypatch, hosted.token())

    for signs, command, expected in STORY:
        said = hosted.repo.json(*command.split(), *(("--key", hosted.repo.key) if signs else ()))
        assert (said.get("code") or said["status"]) == expected, command

    assert not hosted.repo.database.exists()


def test_another_machine_attaches_with_the_project_id(hosted, home, monkeypatch):
    hosted.repo.signed("remember", "Use pnpm")
    monkeypatch.setenv("DENT8_TOKEN", token := hosted.token())
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "elsewhere"))
    clone = Repo.made(home / "clone")

    assert clone("init", "--project", hosted.project, "--store", hosted.server.http).code == 0

    assert "Use pnpm" in clone("context").out
    assert token not in (clone.path / ".git/config").read_text()
    assert clone.json("init", "--project", "a" * 64, "--store", hosted.server.unix)["code"]


def test_the_hook_and_a_wired_source_work_under_a_token(hosted, monkeypatch):
    hosted.repo.signed("remember", "Use pnpm")
    hosted.use_http(monkeypatch, hosted.token("source:ci"))
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(hosted.repo.path)})

    assert (
        "Use pnpm"
        in hosted.repo("hook", "session-start", "--client", "claude-code", stdin=event).out
    )
    with dent8.open(cwd=hosted.repo.path, source="source:codex") as wired:
        assert wired.remember("Wired under another name").source == "source:ci"


def test_an_ingester_keeps_its_narrow_path(hosted):
    with dent8.open(cwd=hosted.repo.path, write_path="tool_result") as ingester:
        forged = ingester.assert_fact("web:page", "says", "hi", write_path="agent_note")

    assert forged.status == "quarantined"


def test_a_server_takes_no_relayed_write(hosted):
    with hosted.open() as memory:
        assert "its store" in refusal(caller_of(memory).log.append_relayed, []).message


def test_round_trips_do_not_grow_with_the_facts_that_are_read(hosted, relay):
    with hosted.open(signed=True) as owner:
        agent = owner.signing_with(None)
        for number in range(30):
            owner.assert_fact("repo:shop", f"p{number}", f"cache {number}")
            agent.assert_fact("repo:blog", f"p{number}", f"cache {number}")

        def trips(operation, *arguments):
            before = len(relay.requests)
            operation(*arguments)
            return len(relay.requests) - before

        counted = {
            "context": trips(agent.context),
            "search": trips(agent.search, "cache"),
            "facts": trips(agent.facts),
            "explain": trips(agent.explain, "repo:shop", "p1"),
            "assert": trips(agent.assert_fact, "repo:blog", "new", "value"),
            "signed": trips(owner.assert_fact, "repo:shop", "new", "value"),
        }
        assert max(counted.values()) <= 8, counted


def test_verify_and_backup_are_right_while_others_write(hosted, home, monkeypatch):
    done, failures = threading.Event(), []

    def churn(signed):
        with hosted.open(signed) as memory:
            for number in range(10_000):
                if done.is_set():
                    return
                try:
                    memory.supersede("repo:shop", f"slot {signed} {number % 3}", f"value {number}")
                except dent8.Refused as error:
                    failures.append(error)

    writers = [threading.Thread(target=churn, args=(signed,)) for signed in (False, True)]
    for writer in writers:
        writer.start()
    try:
        with hosted.open() as memory:
            reports = [memory.verify() for _ in range(4) if memory.facts()]
            taken = memory.backup(home / "busy.jsonl")
    finally:
        done.set()
        for writer in writers:
            writer.join()

    assert [report.findings for report in reports] == [()] * 4 and not failures
    assert reports[0].entries < reports[-1].entries <= taken.entries
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "elsewhere"))
    restored = Repo.made(home / "copy")("restore", home / "busy.jsonl")
    assert restored.code == 0, restored


def test_a_page_too_large_for_one_reply_comes_in_halves(hosted, relay):
    with hosted.open() as memory:
        for number in range(9):
            memory.remember(f"Note number {number}")

        def answer(path, body, forward):
            asked = json.loads(body or "{}").get("queries", [{}])[0]
            if asked.get("ask") in ("entries", "bodies", "documents") and asked["limit"] > 4:
                return 413, {"code": "too-large", "message": "Ask for less."}
            return forward()

        relay.answer = answer
        assert memory.verify().summary == "Verified 11 entries, 2 of them trusted."


def test_long_lists_are_read_past_the_limit_of_a_page(hosted, monkeypatch):
    monkeypatch.setattr(wire, "MOST_PER_PAGE", 3)
    with hosted.open() as memory:
        for number in range(9):
            memory.assert_fact("repo:shop", f"p{number}", "x")

        assert memory.facts().count == 9 and memory.verify().ok


def test_with_the_server_down_commands_fail_by_name_and_service_returns(home):
    with Server() as server:
        hosted = Hosted(server, home / "shop")
        with hosted.open() as memory:
            memory.remember("Before")
            server.kill()

            assert refusal(memory.remember, "During").code == "store-unreachable"
            assert server.socket in hosted.repo("context").err
            call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": "."}
            for hook in ("guard", "session-start"):
                ran = hosted.repo.process(
                    "hook", hook, "--client", "claude-code", input=json.dumps(call)
                )
                assert ran.code == 0 and "deny" not in ran.out

            server.start()
            assert memory.remember("After").accepted


def test_an_owner_recovers_through_a_server_whose_store_was_restored(home):
    with Server() as server:
        repo = (hosted := Hosted(server, home / "shop")).repo
        repo("backup", home / "old.jsonl")
        repo.signed("remember", "This is lost")
        server.kill()
        operator = {"cwd": server.folder, "env": {"HOME": str(server.folder)}}
        subprocess.run([sys.executable, "-m", "dent8", "restore", home / "old.jsonl"], **operator)
        (server.folder / ".local/state/dent8/projects" / hosted.project / "pin.json").unlink()
        server.start()

        assert repo.json("context")["code"] == "chain-broken"
        assert repo.signed("recover").code == 0
        assert repo("verify").code == 0


def test_the_client_imports_nothing_heavy(hosted):
    script = "import sys, dent8; dent8.open().context(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=hosted.repo.path).split()

    assert not {b"asyncio", b"starlette", b"mcp", b"psycopg", b"apsw"} & set(loaded)
