"""Imports are most of an everyday command's time, so each loads only what it uses."""

import json
import subprocess
import sys

import pytest

NEVER = {"cryptography", "markdown_it", "rich", "shutil", "tomllib", "urllib.parse", "logging"}
NOT_IN_A_COMMAND = {"subprocess", "dent8.agents.files", "dent8.memory.brief", "dent8.sync.exchange"}
COMMANDS = {
    "explain repo:shop database": {*NOT_IN_A_COMMAND, "dent8.memory.write"},
    "assert repo:shop queue kafka": NOT_IN_A_COMMAND,
    "hook session-start --client claude-code": {"click", "dent8.memory.api", "dent8.memory.write"},
}


def imported(repo, *arguments):
    call = {"tool_name": "run_shell_command", "tool_input": {"command": "ls src"}}
    payload = json.dumps({"session_id": "one", "cwd": str(repo.path), "source": "startup", **call})
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(
        command, cwd=repo.path, input=payload, capture_output=True, text=True, check=True
    )
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("command", COMMANDS)
def test_an_everyday_command_leaves_the_heavy_modules_alone(repo, command):
    repo.signed("assert", "repo:shop", "database", "postgres")
    _, anyway = imported(repo, "-c", "import click, msgspec, apsw")

    said, modules = imported(repo, "-m", "dent8", *command.split())

    assert "repo:shop" in said
    assert not modules & (NEVER - anyway | COMMANDS[command])


@pytest.mark.parametrize("job", ["guard", "after-tool", "turn-end"])
def test_a_hook_of_a_running_session_does_without_regular_expressions(repo, job):
    imported(repo, "-m", "dent8", "hook", "session-start", "--client", "gemini")
    script = "from dent8.__main__ import main; main()"
    _, anyway = imported(repo, "-c", "pass")

    _, modules = imported(repo, "-c", script, "hook", job, "--client", "gemini")

    assert "dent8.agents.sessions.events" in modules
    assert not modules & ({"re", "json", "typing"} - anyway)
