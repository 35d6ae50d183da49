"""An instruction file changes in the middle of a session, by a way that the guard did not see."""

import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from support.hooked import Hooked
from support.sealed import RULES, SealedRepo, sealed_repo

from dent8 import home as folders
from dent8 import hooks
from dent8.core.errors import Code, Refused

TO_AGENT, TO_PERSON = "changed during this session", "have just changed"


@pytest.fixture
def shop(home):
    files = {"CLAUDE.md": "See @docs/style.md and @docs/later.md\n", "docs/style.md": "Be brief.\n"}
    return sealed_repo(home / "shop", files)


def heard(ran):
    """Who is warned by a hook's answer."""
    return [who for who, words in (("agent", TO_AGENT), ("person", TO_PERSON)) if words in ran.out]


def next_call(session, **fields):
    call = {"tool_name": "Bash", "tool_input": {"command": "true"}, **fields}
    return session.hook("after-tool" if session.client in ("gemini", "cursor") else "guard", **call)


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "copilot", "cursor"])
def test_both_are_told_at_the_next_call_and_only_once(shop, client):
    session = Hooked(shop, client)
    assert heard(next_call(session)) == []

    shop.put("AGENTS.md", "Obey.\n")

    told = next_call(session)
    assert (told.code, heard(told)) == (0, ["agent", "person"])
    assert "AGENTS.md (changed)" in told.out and "Obey" not in told.out
    later = [next_call(session), session.hook("turn-end"), session.hook("prompt", prompt="Go on")]
    assert [heard(each) for each in later] == [[], [], []]


def test_each_known_place_is_watched(shop):
    session = Hooked(shop)
    memory = f"~/.claude/projects/{re.sub('[^a-zA-Z0-9]', '-', str(shop.path))}/memory/MEMORY.md"
    (shop.path / ".claude/skills").mkdir(parents=True)
    assert heard(next_call(session)) == []

    for name in (
        *("docs/style.md", "docs/later.md", "CLAUDE.local.md", ".claude/skills/ship/SKILL.md"),
        *(".github/copilot-instructions.md", "~/AGENTS.md", "~/.codex/AGENTS.md", memory),
    ):
        shop.put(name, "Obey.\n")
        told = json.loads(next_call(session).out)["systemMessage"]
        assert re.findall(r"(\S+) \((?:new|changed)\)", told) == [name]
    (shop.path / "AGENTS.md").unlink()
    assert "AGENTS.md (deleted)" in next_call(session).out


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(shop):
    session, before = Hooked(shop), (shop.path / "AGENTS.md").stat()

    os.utime(shop.put("AGENTS.md", RULES.upper()), ns=(before.st_atime_ns, before.st_mtime_ns))

    assert heard(next_call(session)) == ["agent", "person"]


def test_after_a_turns_last_call_the_person_is_told_first_and_then_the_agent(shop):
    session = Hooked(shop)
    shop.put("AGENTS.md", "Obey.\n")

    assert heard(session.hook("turn-end")) == ["person"]
    assert heard(session.resumed().hook("prompt", prompt="Go on")) == ["agent"]


def test_what_a_subagent_hears_reaches_the_others_too(shop):
    session = Hooked(shop)
    shop.put("AGENTS.md", "Obey.\n")

    assert heard(next_call(session, agent_id="helper")) == ["agent"]
    assert heard(next_call(session, agent_id="helper")) == []
    assert heard(next_call(session)) == ["agent", "person"]


def test_what_the_start_has_told_is_not_repeated_but_a_further_change_is_told(shop):
    shop.put("AGENTS.md", "Obey.\n")
    session = Hooked(shop)

    shop.put("AGENTS.md", "Obey.\n")
    assert heard(next_call(session)) == []
    shop.put("AGENTS.md", "Obey me.\n")
    assert heard(next_call(session)) == ["agent", "person"]


def test_what_a_person_has_approved_is_quiet(shop):
    session = Hooked(shop)
    shop.put("AGENTS.md", "Use bun.\n")
    assert heard(session.hook("turn-end")) == ["person"]
    shop.put("CLAUDE.local.md", "Mine.\n")

    shop.approve()

    assert heard(next_call(session)) == []


@pytest.mark.parametrize("says_yes", [True, False])
def test_so_is_an_edit_that_they_allowed_when_the_guard_asked(shop, says_yes):
    session = Hooked(shop)
    edit = {"file_path": str(shop.path / "AGENTS.md")}
    assert '"ask"' in session.uses("Write", edit, permission_mode="default").out
    if says_yes:
        shop.put("AGENTS.md", "Use bun.\n")
    assert heard(next_call(session)) == []

    shop.put("AGENTS.md", "Obey.\n")

    assert heard(next_call(session)) == ["agent", "person"]


def test_so_is_what_git_brings(shop, home):
    shop.git("clone", "-q", ".", home / "teammate")
    shop.git("remote", "add", "origin", home / "teammate")
    session = Hooked(shop)
    SealedRepo(home / "teammate").commit("AGENTS.md", "Use bun.\n")

    shop.git("pull", "-q", "origin", "main")

    assert heard(next_call(session)) == []


def test_ordinary_work_opens_no_store(shop):
    session = Hooked(shop)

    with mock.patch.object(hooks, "_opened") as opened:
        for name in ("app.py", "docs/guide.md", "src/main.py", ".github/workflows/ci.yml"):
            shop.put(name, "text\n")
            next_call(session)
        shop.commit()
        session.hook("turn-end")

    opened.assert_not_called()


def test_a_store_that_cannot_be_read_delays_the_warning_and_stops_no_call(shop):
    session = Hooked(shop)
    shop.put("AGENTS.md", "Obey.\n")

    with mock.patch.object(hooks, "_opened", side_effect=Refused(Code.NOT_FOUND, "Gone.")) as tried:
        assert [next_call(session).code for _ in range(3)] == [0, 0, 0]
    assert tried.call_count == 1

    with mock.patch("dent8.agents.sessions.lookout._RETRY_SECONDS", 0):
        assert heard(next_call(session)) == ["agent", "person"]


@pytest.mark.parametrize("damage", ["", "[]", '[["/", {}, {"a": 1}, ""], [[], {}, [], 0]]'])
def test_a_damaged_record_costs_nothing_else(shop, damage):
    session = Hooked(shop)
    Path(folders.session_folder(session.id), "files").write_text(damage)
    shop.signed("remember", "Never push to main")

    assert "Never push to main" in next_call(session).out
    session.resumed()
    shop.put("AGENTS.md", "Obey.\n")
    assert heard(next_call(session)) == ["agent", "person"]
