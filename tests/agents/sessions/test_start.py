import fcntl
import json
import socket
import tempfile
import time

import apsw
import pytest

import dent8
from dent8.agents.files.known import known_files
from dent8.home import project_folder


def start(repo, client="claude-code", **payload):
    ran = repo("hook", "session-start", "--client", client, stdin=json.dumps(payload))
    assert (ran.code, ran.err) == (0, "")
    return ran.json


def context(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_the_agent_gets_the_brief_and_the_person_is_left_in_peace(repo, client):
    repo.signed("remember", "Use pnpm, never npm")

    answer = start(repo, client)

    brief = {"hookEventName": "SessionStart", "additionalContext": repo("context").out}
    assert answer == {"hookSpecificOutput": brief}


def test_clients_with_no_line_to_the_person_are_asked_to_pass_the_word_on(repo):
    repo("remember", "The tests need Redis")

    cursor = start(repo, "claude-code", cursor_version="2", workspace_roots=[str(repo.path)])

    assert list(cursor) == ["additional_context"]
    assert "Tell the person this:\ndent8: Waiting" in cursor["additional_context"]
    assert start(repo, "copilot")["additionalContext"] == cursor["additional_context"]


def test_the_person_hears_of_alarms_and_of_what_waits(repo):
    repo.signed("assert", "repo:shop", "database", "postgres", "--authority", "canonical")
    repo("contradict", "repo:shop", "database", "mongo")
    repo("remember", "The tests need Redis")

    alarm, waiting = start(repo)["systemMessage"].splitlines()

    assert alarm.startswith("dent8: ALARM")
    assert waiting == "dent8: Waiting for `dent8 review`: 1 proposal, 1 note."


def test_a_larger_budget_is_cut_between_facts_to_what_the_client_takes(repo):
    with dent8.open(repo.key, cwd=repo.path) as memory:
        memory.set_policy("brief.budget", "50000")
        for number in range(15):
            memory.assert_fact("repo:shop", f"rule_{number}", "é" * 500)

    capped = context(start(repo, "codex"))

    assert 8_000 < len(capped.encode()) <= 10_000
    assert "Left out for space" in capped
    assert context(start(repo, "gemini")).count("rule_") == 15


def test_the_project_is_the_one_that_the_client_names(repo, home):
    (repo.path / "sub").mkdir()
    (home / "plain").mkdir()
    inside, outside = (json.dumps({"cwd": str(at)}) for at in (repo.path / "sub", home / "plain"))

    assert "Team decisions" in repo.process("hook", "session-start", input=inside).out
    ran = repo.process("hook", "session-start", input=outside)
    assert (ran.code, ran.out, ran.err) == (0, "", "")


@pytest.mark.parametrize("sent", ["", "{", "[1]", '{"cwd": 7}', '{"cwd": "a\\u0000"}', "[" * 9999])
def test_a_payload_that_cannot_be_read_costs_no_brief(repo, sent):
    assert "Team decisions" in context(repo("hook", "session-start", stdin=sent).json)


def test_both_are_told_why_a_damaged_store_gives_no_brief(repo):
    repo.database.write_bytes(b"garbage" * 1000)
    for left in repo.database.parent.glob("*-*"):
        left.unlink()

    answer = start(repo)

    assert "no brief" in context(answer)
    assert "damaged" in context(answer)
    assert "damaged" in answer["systemMessage"]


def test_a_locked_store_is_not_waited_for(repo):
    holder = apsw.Connection(str(repo.database))
    holder.execute("PRAGMA locking_mode=EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
    began = time.monotonic()

    answer = repo.process("hook", "session-start").json

    assert "has been locked for 1 s by another process" in context(answer)
    assert time.monotonic() - began < 10
    holder.close()


def test_nor_is_a_locked_pin(repo):
    with open(f"{project_folder(repo.project)}/pin.json") as pin:
        fcntl.flock(pin, fcntl.LOCK_EX)

        said = repo.process("hook", "session-start").json["systemMessage"]

    assert "no brief" in said and "pin.json is locked" in said


def test_a_store_that_never_answers_meets_the_deadline(repo, monkeypatch):
    monkeypatch.setattr("dent8.agents.sessions.greeting.MOST_SECONDS", 1)
    with socket.socket(socket.AF_UNIX) as silent, tempfile.TemporaryDirectory() as folder:
        silent.bind(f"{folder}/socket")
        silent.listen()
        monkeypatch.setenv("DENT8_STORE_URL", f"unix:{folder}/socket")

        assert "It took over 1 s" in context(start(repo))


def test_the_guard_learns_what_a_distant_file_imports_and_the_log_gains_nothing(repo, monkeypatch):
    (repo.path / "api").mkdir()
    (repo.path / "api/CLAUDE.md").write_text("@style.txt\n")
    (repo.path / "api/style.txt").write_text("tabs\n")
    monkeypatch.setenv("DENT8_KEY", repo.key)
    before = repo.json("verify")

    start(repo)

    root = str(repo.path)
    assert f"{root}/api/style.txt" in known_files(root, repo.project, root)
    assert repo.json("verify") == before


def test_a_withdrawn_fact_in_the_block_of_an_approved_file_is_warned_of(repo):
    file = repo.path / "AGENTS.md"
    file.write_text("Go.\n")
    repo.git("add", ".")
    repo.signed("assert", "repo:shop", "database", "postgres")
    repo("export", "--target", file)
    repo.signed("approve", *(item["id"] for item in repo.json("review")["files"]))
    repo.signed("remember", "Use pnpm")
    assert "systemMessage" not in start(repo)

    repo.signed("retract", "repo:shop", "database")

    answer = start(repo)
    assert "the block in AGENTS.md states a withdrawn fact" in answer["systemMessage"]
    assert "block in your files is out of date" in context(answer)
    assert "dent8 export --target AGENTS.md" in repo("doctor").out
    repo("export", "--target", file)
    assert "systemMessage" not in start(repo)
