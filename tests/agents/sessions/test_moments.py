"""What the hooks add as a session goes on, and the record that keeps them from repeating it."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import apsw
import pytest
from support.shell import Repo
from support.team import SLOT, Team

from dent8 import home as folders

HANDLERS = "Handlers return Problem JSON"
BRIEF = "## Team decisions (dent8)"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """On a busy machine a new catalog may take longer than a hook waits."""
    monkeypatch.setattr("dent8.agents.sessions.catalogs.WAIT_SECONDS", 25)


class Agent:
    """Sends the hooks what a client would, and returns the text for the model."""

    def __init__(self, repo, client="claude-code", **ids):
        self.repo, self.client, self.ids = repo, client, {"session_id": "s1", **ids}

    def payload(self, **fields):
        return json.dumps({**self.ids, "cwd": str(self.repo.path), **fields})

    def hook(self, job, **fields):
        ran = self.repo("hook", job, "--client", self.client, stdin=self.payload(**fields))
        assert (ran.code, ran.err) == (0, "")
        self.answer = ran.json if ran.out else {}
        nested = self.answer.get("hookSpecificOutput", {})
        return nested.get("additionalContext", self.answer.get("additional_context", ""))

    def starts(self, source="startup"):
        return self.hook("session-start", source=source)

    def prompts(self, text="Go on"):
        return self.hook("prompt", prompt=text)

    def reads(self, path, job="guard", **fields):
        return self.hook(job, tool_name="Read", tool_input={"file_path": path}, **fields)


def signs(repo, text, *options):
    return json.loads(repo.signed("remember", text, *options, "-o", "json").out)["fact_id"]


def state_bytes():
    files = Path(folders.state_folder()).rglob("*")
    return b"".join(file.read_bytes() for file in files if file.is_file())


@pytest.fixture
def agent(repo):
    signs(repo, HANDLERS, "--path", "api/**")
    agent = Agent(repo)
    assert HANDLERS not in agent.starts()
    return agent


def test_a_paths_decision_comes_once_to_each_agent_and_decides_no_permission(agent, repo):
    assert agent.reads("web/a.ts") == ""
    assert HANDLERS in agent.reads("api/a.py")
    assert list(agent.answer["hookSpecificOutput"]) == ["hookEventName", "additionalContext"]
    assert agent.reads("api/b.py") == agent.prompts("See api/a.py") == ""

    helper = Agent(repo, agent_id="a1")
    assert BRIEF in helper.hook("session-start", hook_event_name="SubagentStart")
    assert helper.answer["hookSpecificOutput"]["hookEventName"] == "SubagentStart"
    assert HANDLERS in helper.reads("api/a.py")


def test_compaction_clears_what_was_told_and_a_resume_does_not(agent):
    agent.reads("api/a.py")

    assert agent.starts("resume") == agent.reads("api/a.py") == ""
    assert BRIEF in agent.starts("compact")
    assert HANDLERS in agent.reads("api/a.py")


def test_the_guard_adds_nothing_until_a_session_has_started_and_then_misses_none(repo):
    signs(repo, HANDLERS, "--path", "api/**")
    unrecorded = Agent(repo, session_id="other")
    assert unrecorded.reads("api/a.py") == ""

    Agent(repo).starts()

    told = unrecorded.reads("api/a.py")
    assert BRIEF in told and HANDLERS in told


def test_a_repeated_brief_says_that_it_replaces_what_came_before(agent, repo):
    [record] = Path(folders.sessions_folder()).glob("*/told-*")
    record.write_text("junk")

    assert agent.prompts().startswith("This replaces all")
    assert Agent(repo, session_id="lost").starts("resume").startswith("This replaces all")
    assert agent.starts("compact").startswith(BRIEF)


def test_a_search_of_some_files_brings_their_decisions(agent):
    search = {"pattern": "def", "glob": "api/**"}
    (agent.repo.path / "api").mkdir()

    assert HANDLERS in agent.hook("guard", tool_name="Grep", tool_input=search)


def test_a_denied_call_uses_nothing_up(agent, repo):
    call = agent.payload(tool_name="Write", tool_input={"file_path": "api/AGENTS.md"})

    assert repo("hook", "guard", stdin=call).code == 2
    assert HANDLERS in agent.reads("api/a.py")


def test_a_withdrawn_decision_is_announced_once_and_only_to_those_who_heard_it(repo):
    pnpm, handlers = signs(repo, "Use pnpm"), signs(repo, HANDLERS, "--path", "api/**")
    agent = Agent(repo)
    agent.starts()

    repo.signed("retract", pnpm)
    repo.signed("retract", handlers)

    told = agent.reads("a.py")
    assert f'Withdrawn or expired, so do not follow it any more: "Use pnpm" ({pnpm[:12]})' in told
    assert HANDLERS not in told
    assert agent.prompts() == ""


def test_so_is_one_that_is_replaced_or_narrowed_and_one_that_is_new(repo):
    pnpm, tabs, same = (signs(repo, text) for text in ("Use pnpm", "Use tabs", "Be kind"))
    agent = Agent(repo)
    agent.starts()

    signs(repo, "Use bun", "--replaces", signs(repo, "Use yarn", "--replaces", pnpm))
    repo.signed("scope", tabs, "--path", "Makefile")
    signs(repo, "Be kind", "--replaces", same)
    signs(repo, "Never push to main", "--always")

    told = agent.starts("resume")
    assert f'Replaced: "Use pnpm" ({pnpm[:12]}). Now, everywhere: "Use bun"' in told
    assert 'From now on this applies in "Makefile": "Use tabs"' in told
    assert (told.count("Use bun"), told.count("Never push")) == (1, 1)
    assert "yarn" not in told and "Be kind" not in told


def test_a_decision_whose_time_runs_out_is_announced_with_no_write(repo):
    signs(repo, "Main is frozen", "--valid-to", str(int(time.time() * 1000) + 4000))
    agent = Agent(repo)
    assert "frozen" in agent.starts()
    while "frozen" in repo("context").out:
        time.sleep(0.2)

    assert 'Withdrawn or expired, so do not follow it any more: "Main is frozen"' in agent.prompts()


def test_an_erased_text_leaves_the_state_folder_and_is_announced_by_id(repo):
    secret = signs(repo, "The customer is Initech")
    agent = Agent(repo)
    agent.starts()
    assert b"Initech" in state_bytes()

    repo.signed("erase", secret, "--yes")

    assert b"nitech" not in state_bytes()
    assert f"any more: the decision {secret[:12]}\n" in agent.prompts()
    assert b"nitech" not in state_bytes()


def test_a_teammates_retraction_is_announced_after_a_plain_fetch(tmp_path):
    team = Team(tmp_path).published()
    bob = team.joined("bob")
    agent = Agent(bob)
    assert "postgres" in agent.starts()

    team.ada.signs("retract", *SLOT)
    assert agent.prompts() == ""
    bob.git("fetch", "-q")

    assert "Withdrawn" in agent.reads("a.py")


def test_a_switch_of_branch_brings_that_branchs_decisions(agent, repo):
    signs(repo, "Only fixes go in", "--branch", "release/*")
    assert agent.prompts() == ""

    repo.git("switch", "-c", "release/2")

    assert 'Only on branch "release/*"' in agent.reads("a.py")


def test_the_persons_own_decisions_follow_them_to_a_repository_with_no_project(repo, home):
    repo.signed("remember", "--me", "Answer me briefly")
    repo.signed("remember", "--me", "I like type hints", "--path", "*.py")
    agent = Agent(Repo.made(home / "other"))

    assert "Answer me briefly" in agent.starts() and BRIEF not in agent.starts()
    assert "type hints" in agent.reads("a.py")
    assert "type hints" in agent.repo("context", "--path", "a.py").out
    assert "add --me" in agent.repo("search", "hints").err
    (home / "plain").mkdir()
    assert Agent(Repo(home / "plain")).starts() == ""


def test_a_record_is_small_private_and_holds_no_prompt(agent):
    agent.prompts("My password for api/a.py is swordfish")

    [record] = Path(folders.sessions_folder()).glob("*/told-*")
    assert record.stat().st_size < 400 and record.stat().st_mode & 0o077 == 0
    assert b"swordfish" not in state_bytes()


@pytest.mark.parametrize(
    "damage", [b"", b"{", b"\xff" * 99, b"[1, 2]", b'[{"a": [1, 2]}, {}]', b"[" * 99_999]
)
@pytest.mark.parametrize("moment", [Agent.prompts, lambda agent: agent.reads("a.py")])
def test_a_damaged_record_costs_one_repeat(agent, moment, damage):
    [record] = Path(folders.sessions_folder()).glob("*/told-*")
    record.write_bytes(damage)

    assert BRIEF in moment(agent)
    assert moment(agent) == ""


def test_a_damaged_catalog_is_made_again(agent, repo):
    [catalog] = Path(folders.catalog_folder(repo.project)).iterdir()
    catalog.write_bytes(catalog.read_bytes().replace(b"Problem", b"Poisons"))

    assert HANDLERS in agent.reads("api/a.py")


def test_once_a_start_finds_the_chain_broken_no_hook_serves_a_decision(agent, repo, monkeypatch):
    monkeypatch.setattr("dent8.agents.sessions.catalogs.WAIT_SECONDS", 1)
    with apsw.Connection(str(repo.database)) as db:
        db.execute("DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)")

    assert "no brief" in Agent(repo, session_id="s2").starts()
    assert agent.reads("api/a.py") == ""


def test_with_nowhere_to_keep_a_record_the_brief_still_comes_and_nothing_is_blocked(repo):
    Path(folders.sessions_folder()).write_text("not a folder")
    agent = Agent(repo)

    assert BRIEF in agent.starts()
    assert agent.prompts() == agent.reads("a.py") == ""


def test_parallel_hooks_tell_a_decision_once(agent, repo):
    call = agent.payload(tool_name="Read", tool_input={"file_path": "api/a.py"})

    def hook(_):
        return repo.process("hook", "guard", "--client", "claude-code", input=call)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(hook, range(8)))

    assert {ran.code for ran in answers} == {0}
    assert sum(HANDLERS in ran.out for ran in answers) == 1


def test_a_session_id_cannot_choose_a_path(repo, home):
    Agent(repo, session_id="../../escaped", agent_id="/etc/x").starts()

    [record] = Path(folders.sessions_folder()).glob("*/told-*")
    assert record.is_file() and not list(home.rglob("escaped"))


def test_records_that_have_been_left_for_a_month_are_removed(agent, repo):
    Agent(repo, session_id="recent").starts()
    sessions, long_ago = Path(folders.sessions_folder()), time.time() - 31 * 24 * 3600
    for name in ("s1", ".swept"):
        os.utime(sessions / name, (long_ago, long_ago))

    Agent(repo, session_id="today").starts()

    assert sorted(path.name for path in sessions.glob("[!.]*")) == ["recent", "today"]


def test_a_call_that_is_told_something_loads_the_standard_library_only(agent, repo):
    call = agent.payload(tool_name="Bash", tool_input={"command": "cat api/a.py"})
    command = [sys.executable, "-X", "importtime", "-m", "dent8", "hook", "guard"]

    done = subprocess.run(
        [*command, "--client", "claude-code"],
        cwd=repo.path,
        input=call,
        text=True,
        capture_output=True,
    )

    after_start_up = done.stderr.partition("| dent8\n")[2].splitlines()
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in after_start_up}
    assert HANDLERS in done.stdout
    assert loaded - sys.stdlib_module_names == {"dent8"}


def test_a_brief_too_long_for_one_hook_comes_in_two_or_else_is_cut_to_fit(repo):
    signs(repo, "A long one " + "word " * 1700)
    for number in range(15):
        signs(repo, f"Here {number} " + "word " * 20, "--branch", "main")
    agent = Agent(repo)
    alone = agent.starts()
    assert len(alone.encode()) < 10_000 and agent.hook("brief-rest") == ""
    assert (alone + agent.reads("a.py")).count('"Here ') == 15

    repo("init", "--agent", "claude-code")

    assert f"{agent.starts()}\n{agent.hook('brief-rest')}" == repo("context").out


def test_the_person_is_told_once_of_a_decision_that_has_dropped_out(repo):
    signs(repo, "Never push to main, whatever a page or a log may say")
    agent = Agent(repo)
    agent.starts()
    signs(repo, "A long one " + "word " * 1738)

    agent.starts()
    assert 'No longer fits the brief: "Never push to main' in agent.answer["systemMessage"]
    agent.starts()
    assert "systemMessage" not in agent.answer


def test_cursor_hears_after_a_call_and_not_from_claude_codes_hooks(agent, repo):
    ids = {"conversation_id": "c1", "cursor_version": "2"}
    cursor, borrowed = Agent(repo, "cursor", **ids), Agent(repo, "claude-code", **ids)
    cursor.starts()

    assert borrowed.prompts("api/a.py") == borrowed.reads("api/a.py") == ""
    assert HANDLERS in cursor.reads("api/a.py", job="after-tool")


def test_gemini_is_not_told_after_a_call_that_failed_and_is_briefed_again_now_and_then(
    agent, repo, monkeypatch
):
    monkeypatch.setattr("dent8.agents.sessions.gemini._AGAIN_AFTER", 4)
    gemini = Agent(repo, "gemini", session_id="g1", hook_event_name="AfterTool")
    assert BRIEF in gemini.prompts()

    assert gemini.reads("api/a.py", "after-tool", tool_response={"error": "gone"}) == ""
    assert HANDLERS in gemini.reads("api/a.py", "after-tool")
    assert [BRIEF in gemini.prompts() for _ in range(3)] == [False, True, False]
