"""A start above a project, and one that reaches two of dent8's hooks."""

import json
import shutil

import pytest
from support.shell import Repo

from dent8.agents.sessions.above import projects_below


def hook(repo, job, client, **payload):
    return repo("hook", job, "--client", client, stdin=json.dumps(payload)).out


def start_in(repo, folder, client="claude-code"):
    said = hook(repo, "session-start", client, cwd=str(folder), session_id="s", source="startup")
    return json.loads(said or "{}")


@pytest.mark.parametrize("has_personal_memory", [False, True])
def test_a_start_above_a_project_tells_the_agent_and_the_person(repo, has_personal_memory):
    if has_personal_memory:
        repo.signed("remember", "--me", "Answer briefly")
        Repo.made(repo.path.parent)

    answer = start_in(repo, repo.path.parent)

    assert f"Start it in './{repo.path.name}'." in answer["systemMessage"]
    told = answer["hookSpecificOutput"]["additionalContext"]
    assert f"Projects below this folder: './{repo.path.name}'" in told
    assert ("Answer briefly" in told) == has_personal_memory


def test_a_git_folder_is_no_project_of_its_own(home):
    (home / "code/shop").mkdir(parents=True)
    shop = Repo(home / "code/shop")
    shop.git("init", "-q")
    shop("init", "--agent", "none", "--no-passphrase")

    assert projects_below(str(home / "code")) == ["shop"]
    assert "WARNING" not in str(start_in(shop, shop.path / ".git"))


def test_a_start_beside_a_project_is_silent(repo):
    beside = repo.path.with_name(repo.path.name[:-1])
    beside.mkdir()

    assert start_in(repo, beside) == {}


def test_geminis_agent_is_told_with_its_first_prompt_alone(repo):
    assert list(start_in(repo, repo.path.parent, "gemini")) == ["systemMessage"]

    prompt = {"cwd": str(repo.path.parent), "session_id": "s", "prompt": "Go"}
    assert "Projects below" in hook(repo, "prompt", "gemini", **prompt)
    assert hook(repo, "prompt", "gemini", **prompt) == ""


def test_worktrees_and_plain_folders_count_and_removed_projects_do_not(repo, home):
    code = home / "code"
    repo.git("commit", "-q", "--allow-empty", "-m", "First")
    repo.git("worktree", "add", "-q", str(code / "fix"))
    for name in ("team/notes", "old"):
        (code / name).mkdir(parents=True)
        assert Repo(code / name, repo.key).signed("init", "--agent", "none").code == 0
    shutil.rmtree(code / "old")

    assert projects_below(str(code)) == ["fix", "team/notes"]
    assert not any(path.startswith("code") for path in projects_below(str(home)))


@pytest.mark.parametrize("client", ["cursor", "copilot", "devin"])
def test_a_client_that_also_runs_claude_codes_hooks_gets_one_brief(repo, monkeypatch, client):
    repo.signed("remember", "Never deploy on Friday")
    repo("init", "--agent", "claude-code")
    payload = {
        "cursor": {"cursor_version": "3", "workspace_roots": [str(repo.path)]},
        "copilot": {"timestamp": "2026-01-01T00:00:00Z", "cwd": str(repo.path)},
        "devin": {},
    }[client] | {"session_id": "s", "source": "startup"}
    if client == "devin":
        monkeypatch.setenv("DEVIN_PROJECT_DIR", str(repo.path))
    assert "Friday" in hook(repo, "session-start", "claude-code", **payload)

    repo("init", "--agent", client)

    assert hook(repo, "session-start", "claude-code", **payload) == ""
    assert "Friday" in hook(repo, "session-start", client, **payload)
