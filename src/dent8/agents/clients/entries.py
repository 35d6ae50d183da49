"""dent8's entries in a client's settings: how each is spelled, found, added and removed."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from typing import Any, NamedTuple

from dent8.agents.clients.table import Client, Job, ServerList
from dent8.agents.settings import JsonSettings, Keys, Settings
from dent8.core.errors import Code, Refused
from dent8.home import SERVER

# A client started from a desktop lacks the shell's variables, and Codex drops them.
FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
_BESIDE_OTHERS = "beside others"  # the file had hooks, and no version, before it was wired


class Hook(NamedTuple):
    keys: Keys
    fields: dict[str, Any]
    command: str


def program() -> str:
    """This installation's `dent8` by its full path, since a client's PATH may not lead to it."""
    beside = os.path.join(sysconfig.get_path("scripts"), "dent8")
    for path in (sys.argv[0], beside, shutil.which("dent8") or ""):
        if os.path.basename(path) == "dent8" and os.path.isfile(path) and os.access(path, os.X_OK):
            return os.path.abspath(path)
    raise Refused(
        Code.OPERATION_FAILED,
        "The `dent8` command is not installed, so no agent could start it. "
        "In a clone of dent8, run `uv tool install .`",
    )


def hook_command(client: Client, job: Job) -> str:
    """Passes once dent8 is gone: Gemini would otherwise block every call in every project."""
    path = shlex.quote(program())
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in _variables().items())
    start = "exec " if client.forks else ""
    return f"test ! -x {path} || {variables}{start}{path} hook {job} --client {client.name}"


def find_server(settings: Settings, client: Client, place: ServerList) -> dict[str, Any] | None:
    """The server that wiring added. One that a person set up in another way is theirs."""
    server = settings.get(place.key, SERVER)
    return server if isinstance(server, dict) and server.get("args") == _serve(client) else None


def add_server(settings: Settings, client: Client, place: ServerList) -> None:
    server = find_server(settings, client, place) or {}
    if not server and settings.get(place.key, SERVER) is not None:
        raise settings.refusal(f"has an MCP server named `{SERVER}` that `dent8 init` did not add")
    server = {**place.fields, **server, "command": program(), "args": _serve(client)}
    if not isinstance(server.get("env", {}), dict):
        raise settings.refusal(f"gives the MCP server `{SERVER}` an `env` that is not a table")
    others = {k: v for k, v in server.get("env", {}).items() if k not in FOLDER_VARIABLES}
    if (variables := others | _variables()) or "env" in server:
        server["env"] = variables
    settings.put((place.key, SERVER), server)


def remove_server(settings: Settings, client: Client, place: ServerList) -> None:
    if find_server(settings, client, place):
        settings.delete((place.key, SERVER))


def find_hooks(settings: Settings, client: Client, event: str, job: Job) -> list[Hook]:
    ours = re.compile(rf"test ! -x .*dent8'? hook {job} --client {client.name}")
    entries: list[tuple[Keys, Any]] = []
    for at, entry in _listed(settings.get("hooks", event)):
        if client.grouped:
            inner = _listed(entry.get("hooks"))
            entries += [(("hooks", event, at, "hooks", n), each) for n, each in inner]
        else:
            entries.append((("hooks", event, at), entry))
    hooks = [Hook(keys, entry, str(entry.get(client.command_key))) for keys, entry in entries]
    return [hook for hook in hooks if ours.fullmatch(hook.command)]


def add_hooks(settings: JsonSettings, client: Client) -> None:
    """New hooks go last and old ones stay in place: Codex approves each by its position."""
    if client.versioned and settings.get("version") is None:
        settings.put(("version",), 1)
        settings.hollows["version"] = _BESIDE_OTHERS if _has_hooks(settings) else None
    for event, job in client.hooks:
        command = hook_command(client, job)
        found = find_hooks(settings, client, event, job)
        for hook in found:
            settings.replace((*hook.keys, client.command_key), command)
        if not found:
            entry = {**client.hook_fields, client.command_key: command}
            settings.append(("hooks", event), {"hooks": [entry]} if client.grouped else entry)


def remove_hooks(settings: JsonSettings, client: Client) -> None:
    for event, job in reversed(client.hooks):
        for hook in reversed(find_hooks(settings, client, event, job)):
            alone = client.grouped and len(settings.get(*hook.keys[:-1])) == 1
            settings.delete(hook.keys[:-2] if alone else hook.keys)
    # Hooks that a person has added since may need the version that wiring put in.
    needed = _has_hooks(settings) and settings.hollows.get("version") != _BESIDE_OTHERS
    if "version" in settings.hollows and "version" in settings.data and not needed:
        del settings.hollows["version"]
        settings.delete(("version",))


def _has_hooks(settings: JsonSettings) -> bool:
    hooks = settings.get("hooks")
    return isinstance(hooks, dict) and any(hooks.values())


def _listed(value: Any) -> list[tuple[int, dict[str, Any]]]:
    items = enumerate(value if isinstance(value, list) else [])
    return [(at, item) for at, item in items if isinstance(item, dict)]


def _serve(client: Client) -> list[str]:
    return ["mcp", "serve", "--source", client.source]


def _variables() -> dict[str, str]:
    values = {name: os.environ.get(name, "") for name in FOLDER_VARIABLES}
    return {name: value for name, value in values.items() if os.path.isabs(value)}
