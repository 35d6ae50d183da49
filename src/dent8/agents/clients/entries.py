"""dent8's entries in a client's settings: how each is found, added and removed."""

from typing import Any, NamedTuple

from dent8.agents.clients import commands
from dent8.agents.clients.table import Client, Job, ServerList
from dent8.agents.settings import JsonSettings, Keys, Settings
from dent8.home import SERVER

_BESIDE_OTHERS = "beside others"  # the file had hooks, and no version, before it was wired


class Hook(NamedTuple):
    keys: Keys
    fields: dict[str, Any]
    command: str


def find_server(settings: Settings, client: Client, place: ServerList) -> dict[str, Any] | None:
    """The server that wiring added. One that a person set up in another way is theirs."""
    server = settings.get(place.key, SERVER)
    if isinstance(server, dict) and commands.is_server(server.get("args"), client, place):
        return server
    return None


def add_server(settings: Settings, client: Client, place: ServerList) -> None:
    server = find_server(settings, client, place) or {}
    if not server and settings.get(place.key, SERVER) is not None:
        raise settings.refusal(f"has an MCP server named `{SERVER}` that `dent8 init` did not add")
    command, *arguments = commands.server_command(client, place)
    server = {**place.fields, **server, "command": command, "args": arguments}
    if not isinstance(server.get("env", {}), dict):
        raise settings.refusal(f"gives the MCP server `{SERVER}` an `env` that is not a table")
    others = {k: v for k, v in server.get("env", {}).items() if k not in commands.FOLDER_VARIABLES}
    variables = others | commands.folder_variables()
    if variables or "env" in server:
        server["env"] = variables
    settings.put((place.key, SERVER), server)


def remove_server(settings: Settings, client: Client, place: ServerList) -> None:
    if find_server(settings, client, place):
        settings.delete((place.key, SERVER))


def find_hooks(settings: Settings, client: Client, event: str, job: Job) -> list[Hook]:
    entries: list[tuple[Keys, Any]] = []
    for at, entry in _listed(settings.get("hooks", event)):
        if client.grouped:
            inner = _listed(entry.get("hooks"))
            entries += [(("hooks", event, at, "hooks", n), each) for n, each in inner]
        else:
            entries.append((("hooks", event, at), entry))
    hooks = [Hook(keys, entry, str(entry.get(client.command_key))) for keys, entry in entries]
    return [hook for hook in hooks if commands.is_hook(hook.command, client, job)]


def add_hooks(settings: JsonSettings, client: Client) -> None:
    """New hooks go last and old ones stay in place: Codex approves each by its position."""
    if client.versioned and settings.get("version") is None:
        settings.put(("version",), 1)
        settings.hollows["version"] = _BESIDE_OTHERS if _has_hooks(settings) else None
    for event, job in client.hooks:
        command = commands.hook_command(client, job)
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
