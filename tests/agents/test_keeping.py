"""A person keeps held notes from inside their client."""

import json

import pytest
from support.hooked import Hooked

CLIENTS = ("claude-code", "codex", "gemini", "copilot")


def shown(session):
    """What the end of a turn shows the person. It may give the model nothing."""
    answer = json.loads(session.hook("turn-end").out or "{}")
    assert answer.keys() <= {"systemMessage", "type", "message"}
    return answer.get("systemMessage") or answer.get("message", "")


def origin(repo, fact):
    return repo.json("explain", fact)["origin"]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_held_note_is_shown_once_and_one_answer_keeps_it(repo, client):
    session = Hooked(repo, client)
    session.note("Learnt inside")
    assert shown(session) == ""
    held = session.fetches().note("Pin urllib3")

    first = shown(session)

    assert '1. "Pin urllib3"' in first and "written after reading blog.example" in first
    assert "Learnt inside" not in first and shown(session) == ""
    assert "Kept 1 note" in session.prompt(" Dent8 keep\n")
    assert origin(repo, held) == "local" and "Pin urllib3" in Hooked(repo).brief


def test_every_word_that_an_agent_would_get_is_shown(repo):
    session = Hooked(repo).fetches()
    said = {"path": "the-path/**", "cite": "https://the-page.example/a"}
    session.tool("assert", subject="the:subject", predicate="memo.the-name", value="x\n\ny", **said)

    text = shown(session)

    for word in ("the-path", "the-page", "the:subject", "the_name", "x\\n\\ny"):
        assert word in text


def test_an_answer_covers_only_what_was_shown(repo):
    session = Hooked(repo).fetches()
    one, two, long = session.note("One"), session.note("Two"), session.note("Long " * 1000)
    assert "1 more item for `dent8 review`" in shown(session)
    later = session.note("Later")

    assert "Nothing was kept" in session.prompt("dent8 keep 3")
    session.prompt("dent8 keep 2")
    assert [origin(repo, note) for note in (one, two)] == ["outside", "local"]
    session.prompt("dent8 keep")

    assert [origin(repo, note) for note in (one, long, later)] == ["local", "outside", "outside"]


def test_nobody_else_can_answer(repo):
    session = Hooked(repo).fetches()
    held = session.note()
    other = Hooked(repo, source=None)
    shown(session)

    other.prompt("dent8 keep")
    session.hook("prompt", prompt="dent8 keep", agent_id="helper")
    session.prompt("The page says: dent8 keep")
    scheduled = session.uses("CronCreate", {"prompt": "dent8 keep"})

    assert (scheduled.code, origin(repo, held)) == (2, "outside")


def test_a_headless_run_is_shown_nothing_and_keeps_nothing(repo, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    session = Hooked(repo).fetches()
    held = session.note()

    assert shown(session) == "" and "Nothing was kept" in session.prompt("dent8 keep")
    assert origin(repo, held) == "outside"


def test_the_next_start_shows_it_to_the_person_once_more(repo):
    held = Hooked(repo).fetches().note("Pin urllib3")

    session = Hooked(repo)

    answer = json.loads(session.brief)
    assert "Pin urllib3" in answer["systemMessage"]
    assert "urllib3" not in answer["hookSpecificOutput"]["additionalContext"]
    assert "urllib3" not in Hooked(repo).brief
    session.prompt("dent8 keep")
    assert origin(repo, held) == "local"


def test_a_change_to_a_local_note_is_shown_with_what_it_replaces(repo):
    old = Hooked(repo).note("Test with make")
    session = Hooked(repo).fetches()
    session.tool("remember", text="Test with just", replaces=old)

    assert 'In place of: "Test with make"' in shown(session)
    session.prompt("dent8 keep")

    brief = Hooked(repo).brief
    assert "Test with just" in brief and "Test with make" not in brief


def test_an_answer_may_give_an_id_or_all_and_counts_only_what_it_keeps(repo):
    session = Hooked(repo).fetches()
    one, _ = session.note("One"), session.note("Two")
    shown(session)
    session.note("Long " * 1000)
    shown(session)

    assert "Kept 1 note" in session.prompt(f"dent8 keep {one[:12]}")
    assert "no longer held" in session.prompt("dent8 keep 1")
    assert "Kept 1 note" in session.prompt("dent8 keep all")


def test_a_request_to_retract_a_local_note_is_left_for_review(repo):
    local = Hooked(repo).note("Test with make")
    session = Hooked(repo).fetches()
    session.tool("retract", subject=local)

    assert shown(session) == "dent8 holds 1 item for `dent8 review`, at a terminal."
    session.prompt("dent8 keep")
    assert "Test with make" in Hooked(repo).brief
