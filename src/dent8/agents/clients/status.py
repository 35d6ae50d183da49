"""What each client's settings say about dent8 today."""

import hashlib
import json
import os
import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from dent8 import home
from dent8.agents.clients import commands, entries
from dent8.agents.clients.entries import Hook
from dent8.agents.clients.table import (
    CLIENTS,
    Client,
    Job,
    ServerList,
    detect_clients,
    server_lists,
    settings_path,
)
from dent8.agents.settings import Settings, open_settings
from dent8.core.errors import Refused


class ServerState(Struct, frozen=True):
    place: ServerList
    command: list[str] | None  # None if it is missing
    environment: dict[str, str] = {}
    is_old: bool = False


class ClientState(Struct, frozen=True):
    """A command is None where that piece of the wiring is missing."""

    client: Client
    detected: bool
    servers: list[ServerState] = []
    session_start: str | None = None  # this and `guard` are for `sh -c`
    guard: str | None = None
    lacks_hooks: bool = False  # any at all
    is_old: bool = False  # some piece is as release 0.1.0 wrote it
    hooks_off_in: str | None = None  # a settings file that switches all hooks off
    folder_trusted: bool | None = None  # this and `hooks_approved` are for Codex alone
    hooks_approved: bool | None = None
    problem: str | None = None  # why the settings could not be read

    @property
    def is_wired(self) -> bool:
        has_server = any(server.command for server in self.servers)
        return bool(has_server or self.guard or self.session_start)


def wiring_state(root: str) -> list[ClientState]:
    """One state for each row of the table of clients."""
    detected = [client.name for client in detect_clients(root)]
    states = []
    for client in CLIENTS:
        try:
            states.append(_state(client, home.locate(root), client.name in detected))
        except Refused as refusal:
            states.append(ClientState(client, client.name in detected, problem=refusal.message))
    return states


def wired_jobs(name: str) -> set[Job]:
    """What dent8's hooks in one client's settings do. Empty if those cannot be read."""
    for client in CLIENTS:
        if client.name == name:
            with suppress(Refused):
                settings = open_settings(settings_path(client.hook_file), {})
                wired = (
                    hook for hook in client.hooks if entries.find_hooks(settings, client, *hook)
                )
                return {job for _, job in wired}
    return set()


def lacks_newer_hooks(name: str) -> bool:
    wired = wired_jobs(name)
    all_jobs = {job for client in CLIENTS if client.name == name for _, job in client.hooks}
    return bool(wired) and wired != all_jobs


def _state(client: Client, location: home.Location, detected: bool) -> ClientState:
    config = open_settings(settings_path(client.servers[0].file), {})
    servers = [_server(client, place) for place in server_lists(client)]
    hook_file = open_settings(settings_path(client.hook_file), {})
    hooks = {hook: entries.find_hooks(hook_file, client, *hook) for hook in client.hooks}

    def command(job: Job) -> str | None:
        found = [hooks[hook] for hook in client.hooks if hook[1] == job]
        # Windsurf's guard is four hooks. The start of a subagent is one of the newer ones.
        found = found if job == "guard" else found[:1]
        return found[0][0].command if found and all(found) else None

    wired = [hook.command for found in hooks.values() for hook in found]
    has_old_hook = any(commands.is_old_hook(each, client) for each in wired)
    folder_trusted = hooks_approved = None
    if client.name == "codex":
        folder_trusted = _codex_trusts(config, location)
        approved = [_codex_approves(config, hook_file, one[0]) for one in hooks.values() if one]
        hooks_approved = bool(approved) and all(approved)
    return ClientState(
        client,
        detected,
        servers=servers,
        session_start=command("session-start"),
        guard=command("guard"),
        lacks_hooks=not all(hooks.values()),
        is_old=has_old_hook or any(server.is_old for server in servers),
        hooks_off_in=_hooks_off_in(client, location.root),
        folder_trusted=folder_trusted,
        hooks_approved=hooks_approved,
    )


def _server(client: Client, place: ServerList) -> ServerState:
    server = entries.find_server(open_settings(settings_path(place.file), {}), client, place)
    if not server:
        return ServerState(place, None)
    command = [server.get("command", ""), *server["args"]]
    is_old = commands.is_old_server(server["args"])
    return ServerState(place, command, server.get("env", {}), is_old)


def _hooks_off_in(client: Client, root: str) -> str | None:
    """The first of these files to speak decides, so the project's comes before the user's."""
    switches: dict[str, tuple[str, tuple[str, ...], bool]] = {
        "claude-code": (".claude/settings.json", ("disableAllHooks",), True),
        "codex": (".codex/config.toml", ("features", "hooks"), False),
        "gemini": (".gemini/settings.json", ("hooksConfig", "enabled"), False),
    }
    if client.name not in switches:
        return None
    file, keys, off = switches[client.name]
    local = [f"{root}/.claude/settings.local.json"] if client.name == "claude-code" else []
    for path in (*local, f"{root}/{file}", settings_path(file)):
        value = open_settings(path, {}).get(*keys)
        if value is not None:
            return path if value is off else None
    return None


def _codex_trusts(config: Settings, location: home.Location) -> bool:
    folders = (location.root, os.path.dirname(location.git or f"{location.root}/"))
    return any(config.get("projects", folder, "trust_level") == "trusted" for folder in folders)


def _codex_approves(config: Settings, hook_file: Settings, hook: Hook) -> bool:
    """Codex keeps, under a hook's position, the hash of the hook as the person approved it."""
    _, event, group, _, position = hook.keys
    label = re.sub("(?<!^)(?=[A-Z])", "_", str(event)).lower()
    identity: dict[str, Any] = {
        **hook_file.get("hooks", event, group),
        "event_name": label,
        "hooks": [{"async": False, **hook.fields}],
    }
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    digest = f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    keys = [
        ("hooks", "state", f"{path}:{label}:{group}:{position}")
        for path in (hook_file.path, os.path.realpath(hook_file.path))
    ]
    return any(
        config.get(*key, "trusted_hash") == digest and config.get(*key, "enabled") is not False
        for key in keys
    )
