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
    payload = json.dumps({"session_id": "one", "cwd": str(repo.path), "source": "startup"})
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
