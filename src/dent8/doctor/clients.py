"""Runs each client's wired commands as that client would."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from dent8 import home
from dent8.agents.clients.status import ClientState, ServerState, wiring_state
from dent8.agents.clients.table import HOOK_SECONDS, settings_path
from dent8.agents.settings import open_settings
from dent8.doctor import origins
from dent8.doctor.checks import Check, Finding, fail, ok, suggest, tried, warn
from dent8.trusted.decisions import HEADING

_SERVER_SECONDS = 60


def check_clients(location: home.Location, store_works: bool) -> Iterator[Finding]:
    states = [state for state in wiring_state(location.root) if state.detected or state.is_wired]
    if not states:
        yield suggest(
            "agents", "No coding agent was found.", "Once you have one, run `dent8 init`."
        )
    # With one agent wired, leaving another out may be the person's choice.
    report_unwired = suggest if any(state.is_wired for state in states) else warn
    for state in states:
        name = state.client.name
        if state.problem:
            yield fail(name, state.problem, "Correct that file.")
        elif state.is_wired:
            checks = partial(_check_client, state, location.root, store_works)
            yield from tried(name, _rewire(state), checks)
        else:
            message = f"{state.client.title} is installed, and does not use dent8."
            yield report_unwired(name, message, _rewire(state))


def _rewire(state: ClientState) -> str:
    return f"Run `dent8 init --agent {state.client.name}`."


def _check_client(state: ClientState, root: str, store_works: bool) -> Iterator[Finding]:
    for server in state.servers:
        yield _server(state, server, root)
    if state.client.has_hook("session-start") and store_works:
        yield _session_start(state, root)
    yield _guard(state, root)
    yield from _wiring(state)
    yield from origins.check_client(state)
    yield _sandbox(state, root)


def _wiring(state: ClientState) -> Iterator[Check]:
    name, title = state.client.name, state.client.title
    if state.is_old:
        message = (
            f"{title} has the wiring of an older dent8. It may offer too many tools, "
            "or stop the agent if dent8 is removed."
        )
        yield warn(f"{name}.wiring", message, _rewire(state))
    elif state.lacks_hooks and state.guard and state.session_start:
        message = f"{title} lacks newer hooks, which bring decisions and show held notes."
        yield warn(f"{name}.hooks", message, _rewire(state))
    if state.hooks_off_in:
        message = f"{state.hooks_off_in} switches all hooks off, so there is no guard and no brief."
        yield fail(f"{name}.hooks", message, "Take that setting out.")
    if state.hooks_approved is False and state.guard:
        message = "Codex has not been told to trust all of dent8's hooks, so it skips them."
        yield warn(f"{name}.hooks", message, "Start `codex` once, and trust them.")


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
    """The last line of a hook's output. Of an answer in JSON, the part that is for the person."""
    last = said.rpartition("\n")[2]
    with suppress(ValueError, LookupError, TypeError):
        last = str(json.loads(last)["systemMessage"])
    return last[:300] or "it said nothing, as when dent8 has been moved."


def _server(state: ClientState, server: ServerState, root: str) -> Finding:
    name, place = f"{state.client.name}.mcp", server.place
    if place.reader:
        name += "." + place.reader.lower().replace(" ", "-")
    if not server.command:
        message = f"The MCP server is missing from {settings_path(place.file)}."
        # That program may have been installed since, and be no agent of this person's.
        report = suggest if place.optional else fail
        return report(name, message, _rewire(state))
    command, folder, roots, how = server.command, root, None, ""
    if place.starts_at_home:
        folder = home.user_home()
        how = f", started in the home folder as {place.reader or state.client.title} does"
    if place.folder_variable:
        command = [word.replace(place.folder_variable, root) for word in command]
    elif place.starts_at_home:
        roots = [root]
    try:
        tools = _listed_tools(command, folder, _environment() | server.environment, roots)
    except OSError as error:
        return fail(name, f"The MCP server could not be started: {error}.", _rewire(state))
    if "remember" not in tools:
        return fail(name, f"The MCP server gave no list of dent8's tools{how}.", _rewire(state))
    return ok(name, f"The MCP server answered with {len(tools)} tools{how}.")


def _listed_tools(
    command: list[str], folder: str, environment: dict[str, str], roots: list[str] | None
) -> list[str]:
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=pipe,
        stdout=pipe,
        stderr=nowhere,
        bufsize=0,
        process_group=0,  # Codex's server is the child of a shell
    ) as server:

        def stop() -> None:
            with suppress(ProcessLookupError, PermissionError):  # it has ended
                os.killpg(server.pid, signal.SIGKILL)

        timer = threading.Timer(_SERVER_SECONDS, stop)
        timer.start()
        try:
            with suppress(ValueError, LookupError, TypeError, BrokenPipeError):
                return _ask_for_tools(server, roots)
            return []
        finally:
            timer.cancel()
            stop()


def _ask_for_tools(server: "subprocess.Popen[bytes]", roots: list[str] | None) -> list[str]:
    def send(**message: Any) -> None:
        if server.stdin:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def receive() -> Any:
        return json.loads(server.stdout.readline() if server.stdout else "")

    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"roots": {}} if roots else {},
        "clientInfo": {"name": "dent8-doctor", "version": "1"},
    }
    send(id=1, method="initialize", params=hello)
    receive()
    send(method="notifications/initialized")
    send(id=2, method="tools/list")
    answer = receive()
    if roots and "method" in answer:
        send(id=answer["id"], result={"roots": [{"uri": Path(at).as_uri()} for at in roots]})
        answer = receive()
    return [tool["name"] for tool in answer["result"]["tools"]]


def _sandbox(state: ClientState, root: str) -> Finding:
    """Read from the settings: a flag on the client's command line can overrule them."""

    def setting(file: str, *keys: str) -> Any:
        paths = [f"{root}/{file}", settings_path(file)]
        if file.startswith(".claude"):
            paths.insert(0, f"{root}/.claude/settings.local.json")
        values = (open_settings(path, {}).get(*keys) for path in paths)
        return next((value for value in values if value is not None), None)

    name, title = f"{state.client.name}.sandbox", state.client.title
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
        message = f"dent8 cannot tell whether a sandbox keeps {title}'s shell from dent8's files."
        return suggest(name, message, "Turn its sandbox on, if it has one.")
    if on:
        return ok(name, f"By its settings, {title} runs commands in a sandbox.")
    return suggest(name, f"A sandbox would keep {title}'s shell from dent8's files.", fix)
