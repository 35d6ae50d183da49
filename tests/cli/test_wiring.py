import json
import subprocess

from support.shell import Repo
from support.terminal import at_terminal

from dent8.agents.clients.status import wiring_state


def wired(repo):
    return {state.client.name: state for state in wiring_state(str(repo.path)) if state.guard}


def test_after_init_alone_the_installed_guard_stops_a_write_from_a_subfolder(home):
    (home / ".codex").mkdir()
    repo = Repo.made(home / "shop")
    (repo.path / "sub").mkdir()

    ran = repo.signed("init")

    assert "Wired Codex. It skips new hooks until" in ran.out
    assert repo.git("status", "--porcelain", "--ignored") == ""
    call = {"tool_name": "Bash", "tool_input": {"command": "echo x > ../AGENTS.md"}}
    done = subprocess.run(
        ["/bin/sh", "-c", wired(repo)["codex"].guard],
        input=json.dumps(call).encode(),
        cwd=repo.path / "sub",
        env={"HOME": str(home)},
        capture_output=True,
    )
    assert done.returncode == 2
    assert b"propose_edit" in done.stderr


def test_init_again_only_wires(repo):
    project = repo.project

    answer = repo.json("init", "--agent", "windsurf", "--agent", "Cursor")

    assert (answer["project_id"], answer["created"]) == (project, False)
    assert [agent["name"] for agent in answer["agents"]] == ["windsurf", "cursor"]
    assert repo.json("init", "--agent", "cursor")["changes"] == []


def test_tools_are_approved_only_by_a_yes_or_by_the_flag(repo):
    def approved(*flags):
        return repo.json("init", "--agent", "gemini", *flags)["agents"][0]["tools_approved"]

    assert at_terminal(repo, "init", "--agent", "gemini", answers=[("Gemini CLI use", "y")])[0] == 0
    assert approved()
    assert not approved("--no-approve-tools")
    assert "dent8 init --approve-tools" in repo("init", "--agent", "claude-code").out
    assert approved("--approve-tools")


def test_agent_none_wires_nothing(home):
    (home / ".codex").mkdir()
    repo = Repo.made(home / "shop")

    assert repo.signed("init", "--agent", "none").code == 0
    assert wired(repo) == {}
    assert repo("init", "--agent", "none", "--agent", "codex").code == 2


def test_a_dry_run_needs_no_key_and_makes_nothing(home):
    repo = Repo.made(home / "shop")
    before = set(home.rglob("*"))

    answer = repo.json("init", "--dry-run", "--agent", "gemini")

    assert answer["changes"] == [{"path": f"{home}/.gemini/settings.json", "action": "created"}]
    assert set(home.rglob("*")) == before


def test_broken_settings_stop_init_before_it_founds_a_project(home):
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text("{")
    repo = Repo.made(home / "shop")

    assert repo.json("init", "--key", repo.key)["code"] == "invalid-config"
    assert repo.json("context")["code"] == "no-project"


def test_uninstall_takes_out_the_wiring_and_keeps_the_memory(repo):
    repo("init", "--agent", "gemini")
    repo.signed("remember", "Use pnpm")

    assert "Would unwire Gemini CLI" in repo("uninstall", "--dry-run").out
    assert "gemini" in wired(repo)
    assert "gemini" in repo.json("uninstall")["removed"]
    assert wired(repo) == {}
    assert "Use pnpm" in repo("context").out
    assert repo("uninstall").out == "No agent is wired.\n"


def test_a_destroyed_store_changes_nothing_for_the_guard(repo):
    repo.database.write_bytes(b"not a database")

    def code(path):
        call = {"tool_name": "Write", "tool_input": {"file_path": path}}
        return repo("hook", "guard", stdin=json.dumps(call)).code

    assert (code("app.py"), code("CLAUDE.md")) == (0, 2)
