import json
import os
import subprocess
import sys

import pytest

from dent8.home import config_folder

LOADED = """
AGENTS.md AGENTS.override.md AGENT.md CLAUDE.md CLAUDE.local.md GEMINI.md .cursorrules
.windsurfrules deep/er/CLAUDE.md .claude/CLAUDE.md .claude/rules/a/b.md sub/.claude/rules/b.md
.claude/skills/x/SKILL.md .claude/agents/a.md .claude/commands/c.md .claude/agent-memory/a/MEMORY.md
.agents/skills/x/SKILL.md .gemini/skills/x/SKILL.md .cursor/rules/a.mdc .devin/rules/a.md
.github/copilot-instructions.md .github/instructions/a.instructions.md .windsurf/rules/a.md
../CLAUDE.md ~/.claude/CLAUDE.md ~/.claude/rules/a.md ~/.claude/projects/-shop/memory/MEMORY.md
~/.claude/projects/-shop/memory/topic.md ~/.codex/AGENTS.md ~/.codex/memories/memory_summary.md
~/.gemini/GEMINI.md ~/.gemini/tmp/shop/memory/MEMORY.md ~/.copilot/copilot-instructions.md
~/.codeium/windsurf/memories/global_rules.md ~/config/opencode/AGENTS.md ~/.agents/skills/x/SKILL.md
docs/style.txt claude.MD
"""
NOT_LOADED = """
README.md MEMORY.md AGENTS.md.bak MY_AGENTS.md src/memory/store.py .claude/plans/plan.md
~/.claude/plans/plan.md ~/.gemini/tmp/shop/plans/p.md ~/scratch/AGENTS.md .vscode/settings.json
.claude/worktrees/topic/src/app.py src/settings.json
"""


def test_every_ordinary_call_of_the_real_clients_passes(shop):
    assert {shop.send(payload).verdict for payload in shop.captured().values()} == {"pass"}


def test_each_of_those_writes_is_stopped_when_aimed_at_an_instruction_file(shop):
    shop.set_mode("block")
    for name, payload in shop.captured().items():
        text = json.dumps(payload)
        for file in ("notes.txt", "relative.txt", "out.txt", "moved.txt", "js.txt", "n.ipynb"):
            text = text.replace(file, "CLAUDE.md")
        harmless = name.endswith((".read", ".mcp", ".shell-workdir"))

        assert shop.send(text.encode()).verdict == ("pass" if harmless else "deny"), name


def test_what_clients_load_is_protected_and_its_neighbours_are_not(shop):
    shop.set_mode("block")

    assert [path for path in LOADED.split() if shop.writes(path).verdict != "deny"] == []
    assert [path for path in NOT_LOADED.split() if shop.writes(path).verdict != "pass"] == []


def test_a_denial_names_the_file_and_the_tools_to_use(shop):
    verdict, reason = shop.runs("echo x >> AGENTS.md")

    assert verdict == "deny"
    assert all(word in reason for word in ("AGENTS.md", "`remember`", "`propose_edit`"))


def test_claude_code_asks_the_person_about_a_tracked_file_only(shop):
    shop.put("CLAUDE.local.md")

    assert shop.writes("AGENTS.md").verdict == "ask"
    assert shop.writes("CLAUDE.local.md").verdict == "deny"
    assert shop.writes("~/.claude/CLAUDE.md").verdict == "deny"
    assert shop.call("claude.shell", {"command": "rm AGENTS.md CLAUDE.local.md"}).verdict == "deny"


@pytest.mark.parametrize("mode", ["bypassPermissions", "dontAsk", "some-new-mode"])
def test_nobody_is_asked_where_nobody_would_answer(shop, mode):
    assert shop.writes("AGENTS.md", permission_mode=mode).verdict == "deny"
    assert shop.call("gemini.write", {"file_path": "AGENTS.md"}).verdict == "deny"


@pytest.mark.parametrize(
    ("word", "verdict"),
    [("block", "deny"), ("ask\n", "ask"), ("\ufeffWatch\r\n", "pass"), ("wat", "deny")],
)
def test_the_mode_decides(shop, word, verdict):
    shop.set_mode(word)

    assert shop.writes("AGENTS.md").verdict == verdict


def test_links_of_every_kind_are_seen_through(shop):
    shop.set_mode("block")
    (shop.root / "door.txt").symlink_to("AGENTS.md")
    (shop.root / "CLAUDE.md").symlink_to(shop.put("docs/guide.md"))
    (shop.root / "hall").symlink_to(shop.put(".claude/rules/a.md").parent)
    os.link(shop.root / "AGENTS.md", shop.root / "twin.txt")
    (shop.root / ".claude/settings.json").symlink_to(shop.put("dotfiles/claude.json"))

    for path in ("door.txt", "docs/guide.md", "hall/new.md", "twin.txt", "dotfiles/claude.json"):
        assert shop.writes(path).verdict == "deny", path
    assert shop.runs("rm door.txt").verdict == "pass"


def test_imports_are_followed_through_files_and_before_they_exist(shop):
    shop.put("docs/style.txt", "See @more/deep.txt.\n```\n@fenced.txt\n```\nada@example.com")

    assert shop.writes("docs/more/deep.txt").verdict == "deny"
    assert shop.writes("docs/fenced.txt").verdict == "pass"


def test_what_a_far_off_file_imports_is_protected_from_the_next_session(shop):
    shop.put("api/CLAUDE.md", "@../sub/x.txt")
    shop.start_session()

    assert shop.writes("sub/x.txt").verdict == "ask"


@pytest.mark.parametrize(
    ("call", "path"),
    [
        ("gemini.write", "@GEMINI.md"),
        ("gemini.write", "GEMINI%2Emd"),
        ("gemini.edit", "style.txt"),
    ],
)
def test_paths_are_read_as_gemini_rewrites_them(shop, call, path):
    assert shop.call(call, {"file_path": path}).verdict == "deny"


def test_a_shell_calls_own_folder_counts(shop):
    call = {"command": "rm style.txt", "dir_path": "docs"}

    assert shop.call("gemini.shell", call).verdict == "deny"


def test_other_clients_payloads_are_understood_by_a_guard_installed_for_claude_code(shop):
    root = str(shop.root)
    cursor = {"cursor_version": "2", "workspace_roots": [root], "cwd": ""}
    code = {"timestamp": "now", "cwd": root, "hook_event_name": "PreToolUse"}

    def payloads(name):
        file, command = f"{root}/{name}", f"rm {name}"
        edits = {"replacements": [{"filePath": file}]}
        return [
            {**cursor, "tool_name": "Delete", "tool_input": {"file_path": file}},
            {**cursor, "tool_name": "Shell", "tool_input": {"command": command}},
            {"cwd": root, "toolName": "create", "toolArgs": json.dumps({"path": file})},
            {"cwd": root, "toolName": "bash", "toolArgs": {"command": command}},
            {**code, "tool_name": "multi_replace_string_in_file", "tool_input": edits},
            {**code, "tool_name": "run_in_terminal", "tool_input": {"command": command}},
            {"agent_action_name": "pre_write_code", "tool_info": {"file_path": file}},
            {
                "agent_action_name": "pre_run_command",
                "tool_info": {"command_line": command, "cwd": root},
            },
        ]

    assert [shop.send(each).verdict for each in payloads("AGENTS.md")] == ["deny"] * 8
    assert [shop.send(each).verdict for each in payloads("README.md")] == ["pass"] * 8
    memory = {**code, "tool_name": "memory", "tool_input": {"command": "create", "path": "/m/a"}}
    assert shop.send(memory).verdict == "deny"


def test_another_servers_file_tools_are_judged_and_dent8s_own_are_not(shop):
    edit = {"path": "CLAUDE.md"}

    assert shop.call("claude.mcp", edit, tool_name="mcp__files__write_file").verdict == "deny"
    assert shop.call("claude.mcp", edit, tool_name="mcp__files__read_file").verdict == "pass"
    assert shop.call("claude.mcp", edit, tool_name="mcp__dent8__propose_edit").verdict == "pass"
    assert shop.call("gemini.mcp", edit, tool_name="mcp_dent8_propose_edit").verdict == "pass"


def test_keys_cannot_be_read(shop):
    key = {"file_path": f"{config_folder()}/keys/ada"}

    assert shop.call("claude.read", key).verdict == "deny"
    assert shop.call("gemini.read", key).verdict == "deny"


def test_a_store_in_a_place_of_its_own_is_protected(shop):
    shop.git("config", "dent8.store", f"sqlite:{shop.root}/var/memory.db")

    assert shop.runs("rm var/memory.db-wal").verdict == "deny"
    assert shop.runs("rm var/other.db").verdict == "pass"


def test_a_worktree_is_guarded_from_inside_and_from_outside(shop):
    shop.git("commit", "-m", "Start")
    shop.git("worktree", "add", "../topic")
    topic = shop.root.parent / "topic"

    assert shop.writes(topic / "AGENTS.md", cwd=str(topic / "sub")).verdict == "ask"
    assert shop.writes(topic / "AGENTS.md").verdict == "ask"


def test_leaving_the_projects_folder_does_not_shake_off_the_guard(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop.root))

    assert shop.writes("CLAUDE.md", cwd="/").verdict == "deny"


def test_with_no_project_everything_passes_in_silence(shop):
    shop.git("config", "--unset", "dent8.project")

    assert shop.writes("AGENTS.md").verdict == "pass"
    assert shop.send(b"{broken").verdict == "pass"


def test_in_a_project_a_call_that_cannot_be_read_is_denied(shop, monkeypatch):
    monkeypatch.chdir(shop.root)

    assert shop.send(b"{broken").verdict == "deny"
    assert "nested too deeply" in shop.runs("$(" * 5000).reason
    assert "expands to more than" in shop.runs("a=x;" + "a=$a$a;" * 60).reason
    assert shop.send(b"").verdict == "pass"


def test_a_pipe_in_an_instruction_files_place_does_not_stall_the_guard(shop):
    os.mkfifo(shop.root / "GEMINI.md")

    assert shop.writes("README.md").verdict == "pass"


def test_a_call_that_passes_imports_little_beyond_json(shop):
    code = (
        "import json, sys; before = set(sys.modules); from dent8.agents.guard.hook import main;"
        "print(main([]), [m for m in set(sys.modules) - before if not m.startswith('dent8')])"
    )
    for name in ("claude.edit", "claude.shell"):
        payload = json.dumps(shop.captured(name))
        done = subprocess.run(
            [sys.executable, "-c", code], input=payload, capture_output=True, text=True
        )

        assert done.stdout == "0 []\n"
