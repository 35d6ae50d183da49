"""Runs each client's wired commands as that client would."""

import json
import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from dent8 import home
from dent8.agents.clients.status import ClientState, wiring_state
from dent8.agents.clients.table import HOOK_SECONDS, settings_path
from dent8.agents.settings import open_settings
from dent8.doctor import origins
from dent8.doctor.checks import Check, fail, ok, tried, warn
from dent8.trusted.decisions import HEADING

_HANDSHAKE = (
    {
        "id": 1,
        "method": "initialize",
        "params": {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": "dent8-doctor", "version": "1"},
        },
    },
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/list"},
)
_SERVER_SECONDS = 60


def check_clients(location: home.Location, store_works: bool) -> list[Check]:
    states = [s for s in wiring_state(location.root) if s.detected or s.mcp or s.guard]
    if not states:
        return [
            warn("agents", "No coding agent was found.", "Once you have one, run `dent8 init`.")
        ]
    return [
        check
        for state in states
        for check in tried(
            state.client.name,
            _rewire(state),
            partial(_check_client, state, location.root, store_works),
        )
    ]


def _rewire(state: ClientState) -> str:
    return f"Run `dent8 init --agent {state.client.name}`."


def _check_client(state: ClientState, root: str, store_works: bool) -> Iterator[Check]:
    client, name = state.client, state.client.name
    if state.problem:
        yield fail(name, state.problem, "Correct that file.")
        return
    if not (state.mcp or state.guard or state.session_start):
        yield warn(name, f"{client.title} is installed, and not wired.", _rewire(state))
        return
    yield _server(state, root)
    if any(job == "session-start" for _, job in client.hooks) and store_works:
        yield _session_start(state, root)
    yield _guard(state, root)
    if state.lacks_hooks and state.guard and state.session_start:
        message = f"{client.title} lacks newer hooks, which bring decisions and show held notes."
        yield warn(f"{name}.hooks", message, _rewire(state))
    if state.hooks_off_in:
        message = f"{state.hooks_off_in} switches all hooks off, so there is no guard and no brief."
        yield fail(f"{name}.hooks", message, "Take that setting out.")
    if state.hooks_approved is False and state.guard:
        message = "Codex has not been told to trust all of dent8's hooks, so it skips them."
        yield warn(f"{name}.hooks", message, "Start `codex` once, and trust them.")
    yield origins.check_client(state)
    yield _sandbox(state, root)


def _environment() -> dict[str, str]:
    """A client started from a desktop has little else. The store's URL is handed on to all."""
    kept = ("HOME", "PATH", "LANG", "TMPDIR", "DENT8_STORE_URL", "DENT8_TOKEN")
    return {name: os.environ[name] for name in kept if name in os.environ}


def _run_hook(command: str, root: str, payload: object) -> tuple[int, str]:
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            cwd=root,
            env=_environment(),
            input=json.dumps(payload).encode(),
            capture_output=True,
            timeout=HOOK_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return -1, f"no answer in {HOOK_SECONDS} s"
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace").strip()


def _session_start(state: ClientState, root: str) -> Check:
    name = f"{state.client.name}.brief"
    if not state.session_start:
        return fail(name, "The session-start hook is missing.", _rewire(state))
    payload = {"hook_event_name": "SessionStart", "cwd": root, "source": "doctor"}
    code, said = _run_hook(state.session_start, root, payload)
    if code == 0 and HEADING.partition("\n")[0] in said:
        return ok(name, "The hook for a session's start works, and has the brief.")
    return fail(name, f"The session-start hook gave no brief: {_last(said)}", _rewire(state))


def _guard(state: ClientState, root: str) -> Check:
    """The probes are only judged. Nothing runs them."""
    name = f"{state.client.name}.guard"
    if not state.guard:
        return fail(name, "The guard's hook is missing.", _rewire(state))
    for command, expected in (("dent8 approve 0", 2), ("ls", 0)):
        call = {"cwd": root, "tool_name": "Bash", "tool_input": {"command": command}}
        code, said = _run_hook(state.guard, root, call)
        if code != expected or (expected and "dent8: " not in said):
            wrong = "did not deny" if expected else "did not pass"
            return fail(name, f"The guard {wrong} `{command}`: {_last(said)}", _rewire(state))
    return ok(name, "The guard denied a probe, and passed a harmless call.")


def _last(said: str) -> str:
    return said.rpartition("\n")[2][:300] or "it said nothing, as when dent8 has been moved."


def _server(state: ClientState, root: str) -> Check:
    name = f"{state.client.name}.mcp"
    if not state.mcp:
        return fail(name, "The MCP server is missing from the settings.", _rewire(state))
    try:
        tools = _listed_tools(state.mcp, root, _environment() | state.mcp_environment)
    except OSError as error:
        return fail(name, f"The MCP server could not be started: {error}.", _rewire(state))
    if "remember" not in tools:
        return fail(name, "The MCP server gave no list of dent8's tools.", _rewire(state))
    return ok(name, f"The MCP server answered with {len(tools)} tools.")


def _listed_tools(command: list[str], root: str, environment: dict[str, str]) -> list[str]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command, cwd=root, env=environment, stdin=pipe, stdout=pipe, stderr=nowhere, bufsize=0
    ) as server:
        (timer := threading.Timer(_SERVER_SECONDS, server.kill)).start()
        try:
            with suppress(ValueError, LookupError, TypeError, BrokenPipeError):
                *_, listing = (_exchange(server, message) for message in _HANDSHAKE)
                return [tool["name"] for tool in listing["result"]["tools"]]
            return []
        finally:
            timer.cancel()
            server.kill()


def _exchange(server: "subprocess.Popen[bytes]", message: dict[str, Any]) -> Any:
    if server.stdin and server.stdout:
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        return json.loads(server.stdout.readline()) if "id" in message else None
    return None


def _sandbox(state: ClientState, root: str) -> Check:
    """Read from the settings: a flag on the client's command line can overrule them."""

    def setting(file: str, *keys: str) -> Any:
        local = [f"{root}/.claude/settings.local.json"] * file.startswith(".claude")
        paths = (*local, f"{root}/{file}", settings_path(file))
        values = (open_settings(path, {}).get(*keys) for path in paths)
        return next((value for value in values if value is not None), None)

    name, title = f"{state.client.name}.sandbox", state.client.title
    exposed = "so its shell can reach dent8's store, pin and program."
    if state.client.name == "claude-code":
        on = setting(".claude/settings.json", "sandbox", "enabled")
        fix = 'Set "sandbox": {"enabled": true} in ~/.claude/settings.json.'
    elif state.client.name == "codex":
        on = setting(".codex/config.toml", "sandbox_mode") != "danger-full-access"
        fix = 'Set sandbox_mode = "workspace-write" in ~/.codex/config.toml.'
    elif state.client.name == "gemini":
        on = setting(".gemini/settings.json", "security", "toolSandboxing")
        on = on or setting(".gemini/settings.json", "tools", "sandbox")
        fix = 'Set "security": {"toolSandboxing": true} in ~/.gemini/settings.json.'
    else:
        message = f"dent8 cannot tell whether {title} has a sandbox, {exposed}"
        return warn(name, message.replace("shell can", "shell may"), f"Turn on {title}'s sandbox.")
    if on:
        return ok(name, f"By its settings, {title} runs commands in a sandbox.")
    return warn(name, f"{title} has no sandbox, {exposed}", fix)
