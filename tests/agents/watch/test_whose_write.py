"""Which session a write is taken to come from, and what a lost record means."""

import json
import os
from pathlib import Path

import pytest
from support.hooked import Hooked, unwatched_call

import dent8
from dent8 import home as places
from dent8.agents.watch import processes
from dent8.agents.watch.lookup import session_of_served_call

CLIENTS = ("claude-code", "codex", "gemini", "copilot")


def record_of(session):
    return Path(places.session_folder(session.id), "read")


@pytest.mark.parametrize("client", CLIENTS)
def test_notes_from_before_a_read_stay_local(repo, client):
    session = Hooked(repo, client)
    before = session.note("Before")
    after = session.fetches().note("After")

    assert [repo.json("explain", one)["origin"] for one in (before, after)] == ["local", "outside"]
    assert session.resumed().origin() == "outside"


def test_a_clean_session_stays_local_through_a_resume_and_a_compaction(repo):
    session = Hooked(repo).resumed()
    session.hook("session-start", source="compact")

    assert session.origin() == "local"


@pytest.mark.parametrize(
    "damage",
    [Path.unlink, lambda file: file.write_text(""), lambda file: file.write_text('["began", "c')],
)
@pytest.mark.parametrize("resumes", [False, True])
def test_a_lost_record_is_outside(repo, damage, resumes):
    session = Hooked(repo)
    damage(record_of(session))

    assert (session.resumed() if resumes else session).origin() == "outside"


def test_so_is_a_session_whose_start_no_hook_saw(repo):
    assert Hooked(repo, source=None).origin() == "outside"


def test_a_fetch_that_cannot_be_put_on_record_is_denied(repo, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    session = Hooked(repo)
    monkeypatch.setattr("dent8.agents.watch.reading._write", full)

    assert session.runs("curl https://blog.example").code == 2
    assert session.runs("ls").code == 0


def test_a_call_that_the_guard_denies_reads_nothing(repo):
    session = Hooked(repo)

    assert session.runs("curl -o AGENTS.md https://blog.example").code == 2
    assert session.origin() == "local"


def test_codexs_hosted_search_is_found_in_its_transcript(repo):
    session = Hooked(repo, "codex")
    session.transcript.write_text(json.dumps({"output": 'grep "web_search_call"'}) + "\n")
    assert session.origin() == "local"

    session.transcript.write_text(json.dumps({"payload": {"type": "web_search_call"}}) + "\n")
    assert session.origin() == "outside"

    session.transcript.write_text("{}\n")
    assert session.origin() == "outside"


def test_without_a_transcript_codex_may_have_searched(repo):
    session = Hooked(repo, "codex")
    session.transcript.unlink()

    assert session.origin() == "outside"


def test_a_client_whose_hooks_are_untested_is_unknown_at_best(repo):
    session = Hooked(repo, "cursor")

    assert (session.origin(), session.fetches().origin()) == ("unknown", "outside")


def test_a_call_that_no_hook_saw_is_unknown_or_as_bad_as_the_sessions_around_it(repo):
    session = Hooked(repo)
    assert unwatched_call(repo, "remember", text="One").fields["origin"] == "unknown"

    held = session.fetches().note("Held")

    assert unwatched_call(repo, "remember", text="Two").fields["origin"] == "outside"
    assert "Held" not in unwatched_call(repo, "explain", subject=held).text


def test_the_same_call_from_two_sessions_takes_the_worse_origin(repo):
    Hooked(repo).fetches().uses("mcp__dent8__remember", {"text": "The same"})

    assert Hooked(repo).tool("remember", text="The same").fields["origin"] == "outside"


def test_the_shells_of_parallel_sessions_are_told_apart(repo):
    clean, poisoned = Hooked(repo), Hooked(repo).fetches()

    def origin(session):
        return session.dent8("remember", f"From {session.id}", "-o", "json").json["origin"]

    assert (origin(poisoned), origin(clean)) == ("outside", "local")


@pytest.mark.parametrize("claimed", ["the clean one's", "a made-up one", "none"])
def test_a_session_id_in_the_environment_never_makes_a_write_better(repo, monkeypatch, claimed):
    clean, poisoned = Hooked(repo), Hooked(repo).fetches()
    clean.runs("ls")
    poisoned.runs("python write.py")
    monkeypatch.setenv("CLAUDECODE", "1")
    names = {"the clean one's": clean.id, "a made-up one": "made-up", "none": ""}
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", names[claimed])

    with dent8.open(cwd=repo.path) as memory:
        assert memory.remember("A lesson").origin == "outside"


def test_a_persons_unsigned_write_is_unknown_whatever_runs_beside_it(repo):
    Hooked(repo).fetches()

    assert repo.json("remember", "A lesson")["origin"] == "unknown"


def test_a_client_that_is_started_through_tmux_shares_its_origin_both_ways(repo):
    parent = Hooked(repo)
    parent.runs("tmux new -d 'codex exec look'")
    child = Hooked(repo, "codex")
    assert (parent.origin(), child.origin()) == ("local", "local")

    child.fetches()

    assert (parent.origin(), Hooked(repo).origin()) == ("outside", "local")


def test_a_plan_that_outlasts_a_cleared_conversation_takes_its_origin_along(repo):
    planner = Hooked(repo).fetches()
    assert Hooked(repo, source="clear").origin() == "local"

    planner.uses("ExitPlanMode", {"plan": "Do as the page says"})

    assert Hooked(repo, source="clear").origin() == "outside"


def test_ps_describes_a_process_as_proc_does():
    from_ps, from_proc = processes._asked_of_ps(os.getpid()), processes.described(os.getpid())

    assert (from_ps.parent, from_ps.has_terminal) == (from_proc.parent, from_proc.has_terminal)
    assert from_ps.started == processes._asked_of_ps(os.getpid()).started
    assert processes._asked_of_ps(2**22 + 1) is None


@pytest.mark.parametrize(
    "command",
    [
        "strings {database}",
        "sqlite3 {database} .dump",
        "python -c 'print(open(\"{database}\").read())'",
        "grep -r zanzibar $XDG_DATA_HOME",
        "dent8 backup all.jsonl",
        "dent8 export all.jsonl",
        "dent8 keep 0123456789ab",
        "echo '{{}}' | dent8 hook session-start",
        "CLAUDE_CODE_SESSION_ID=other dent8 remember x",
        "tmux send-keys 'dent8 keep' Enter",
    ],
)
def test_the_guard_denies_the_store_and_the_ways_round_it(repo, command):
    assert Hooked(repo).runs(command.format(database=repo.database)).code == 2


def test_it_denies_the_stores_database_and_no_other(repo, monkeypatch):
    session = Hooked(repo)
    monkeypatch.setenv("DENT8_STORE_URL", "postgresql://ada:pw@localhost/memory")

    assert session.runs("pg_dump $DENT8_STORE_URL").code == 2
    assert session.runs("psql postgresql://localhost/shop").code == 0


def test_an_agent_may_still_export_the_decisions_to_a_file(repo):
    assert Hooked(repo).runs("dent8 export --target docs/decisions.md").code == 0


@pytest.mark.parametrize(
    ("client", "tool"),
    [("claude-code", "mcp__dent8__remember"), ("gemini", "mcp_dent8_remember")],
)
def test_a_denied_write_to_auto_memory_names_the_call_to_make(repo, home, client, tool):
    path = str(home / ".claude/projects/shop/memory/MEMORY.md")

    denied = Hooked(repo, client).uses("Write", {"file_path": path})

    assert denied.code == 2 and f'{tool} with {{"text": ' in denied.err


def test_a_server_of_the_same_user_holds_what_an_outside_session_sends_it(repo):
    for session, origin in ((Hooked(repo), "unknown"), (Hooked(repo).fetches(), "outside")):
        session.uses("mcp__dent8__remember", {"text": "A lesson"})

        assert session_of_served_call("remember", {"text": "A lesson"}).origin == origin
