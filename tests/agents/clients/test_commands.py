"""The wired commands, run by real shells, with a dent8 that works and with one that does not."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import mcp
import pytest

from dent8.agents.clients import commands
from dent8.agents.clients.install import unwire, wire
from dent8.agents.clients.status import wiring_state
from dent8.agents.clients.table import CLIENTS, client_named

BROKEN = {
    "its Python is gone": "#!/gone/python\n",
    "its package is gone": f"#!{sys.executable} -IS\nimport dent8.gone\n",
    "it is no script": "if __name__ == '__main__':\n    sys.exit(main())\n",
    "it crashes": "#!/bin/sh\nkill -KILL $$\n",
    "it is empty": "",
    "it is gone": None,
}


@pytest.fixture
def script(home, monkeypatch):
    path = home / "it's here/dent8"
    path.parent.mkdir()
    shutil.copy(Path(sys.executable).with_name("dent8"), path)
    monkeypatch.setattr(sys, "argv", [str(path)])
    return path


def spoil(script, text):
    if text is None:
        script.unlink()
    else:
        script.write_text(text)


def run(shell, command, folder, payload):
    given = json.dumps(payload)
    return subprocess.run(
        [shell, "-c", command], cwd=folder, input=given, capture_output=True, text=True
    )


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_no_hook_of_a_broken_dent8_stops_anything_and_a_start_says_so(script, home, shell, fault):
    hooks = [
        (job, commands.hook_command(client, job))
        for client in CLIENTS
        for job in {"guard", "session-start", "prompt"} & {job for _, job in client.hooks}
    ]
    spoil(script, BROKEN[fault])

    for job, command in hooks:
        done = run(shell, command, home, {})

        assert done.returncode == 0
        if job == "session-start" and BROKEN[fault]:
            assert "no brief and no guard" in str(json.loads(done.stdout))
        else:
            assert done.stdout == ""


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
def test_a_denial_of_the_guard_still_denies(script, repo, client):
    call = {"tool_name": "Bash", "tool_input": {"command": "dent8 approve 0"}}

    done = run("sh", commands.hook_command(client, "guard"), repo.path, call)

    assert done.returncode == 2
    assert "is for a person" in done.stderr


@pytest.mark.parametrize("fault", BROKEN)
def test_a_required_server_that_cannot_start_is_one_with_no_tools(script, fault):
    codex = client_named("codex")
    command, *arguments = commands.server_command(codex, codex.servers[0])
    spoil(script, BROKEN[fault])

    async def tools():
        async with mcp.Client(mcp.StdioServerParameters(command=command, args=arguments)) as client:
            return (await client.list_tools()).tools

    assert anyio.run(tools) == []


def as_first_released(home):
    """Cursor's and Codex's files, with a hook of the person's that looks like dent8's."""

    def hook(job, client):
        run = f"XDG_DATA_HOME=/d '/o ld/dent8' hook {job} --client {client}"
        return {"command": f"test ! -x '/o ld/dent8' || {run}"}

    serve = ["mcp", "serve", "--source"]
    mine = {"command": hook("guard", "cursor")["command"] + " | tee -a mine.log"}
    files = {
        ".cursor/mcp.json": {
            "mcpServers": {"dent8": {"command": "/o ld/dent8", "args": [*serve, "source:cursor"]}}
        },
        ".cursor/hooks.json": {"hooks": {"preToolUse": [hook("guard", "cursor"), mine]}},
        ".codex/hooks.json": {"hooks": {"PreToolUse": [{"hooks": [hook("guard", "codex")]}]}},
    }
    for name, content in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(json.dumps(content))
    (home / ".codex/config.toml").write_text(
        f'[mcp_servers.dent8]\nrequired = true\ncommand = "/o ld/dent8"\n'
        f"args = {json.dumps([*serve, 'source:codex'])}\n"
    )
    return lambda: "".join(path.read_text() for path in home.glob(".c[ou]*/*"))


def old_clients(home):
    return [state.client.name for state in wiring_state(os.fspath(home)) if state.is_old]


@pytest.mark.parametrize("is_upgraded", [True, False])
def test_the_first_releases_wiring_is_known_upgraded_in_place_and_removed(
    script, home, is_upgraded
):
    settings = as_first_released(home)
    assert old_clients(home) == ["codex", "cursor"]

    if is_upgraded:
        clients = [client_named("codex"), client_named("cursor")]
        wire(str(home), clients)
        assert wire(str(home), clients).changes == []
        assert old_clients(home) == []
        assert settings().count("/o ld/dent8' hook") == 1
        assert "${workspaceFolder}" in settings()
    unwire(str(home))

    assert settings().count(" hook ") == 1
    assert "mine.log" in settings()
    assert "source:" not in settings()
