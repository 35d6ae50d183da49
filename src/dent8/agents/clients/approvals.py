"""Lets a client call dent8's tools without asking the person each time.

Each client has a setting of its own for that. Where it can, an approval names one tool, so that
another server that is called `dent8` gains little by it. A person may have approved a tool already,
in the very same words. So the ledger keeps what wiring has added, and only that is taken out.
"""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from dent8.agents.clients.table import Client, everyday_tools
from dent8.agents.settings import JsonSettings
from dent8.home import SERVER


class Approval(Struct, frozen=True):
    client: str
    file: str
    keys: tuple[str, ...]
    item: Any = None  # of the list at `keys`. Without one, `keys` lead to a switch.


def wanted(client: Client, root: str) -> Sequence[Approval]:
    """Empty for a client that has no such setting, or needs none."""
    tools = everyday_tools(client.source)
    if client.name in ("claude-code", "devin"):
        names = [f"mcp__{SERVER}__{tool}" for tool in tools]
        return [Approval(client.name, client.hook_file, ("permissions", "allow"), n) for n in names]
    if client.name == "gemini":
        place = client.servers[0]
        return [Approval(client.name, place.file, (place.key, SERVER, "trust"))]
    if client.name == "copilot":
        # It keeps approvals for each repository, and has none for the whole user.
        file, keys = ".copilot/permissions-config.json", ("locations", root, "tool_approvals")
        items = [{"kind": "mcp", "serverName": SERVER, "toolName": tool} for tool in tools]
        return [Approval(client.name, file, keys, item) for item in items]
    return []


def is_in(settings: JsonSettings, approval: Approval) -> bool:
    found = settings.get(*approval.keys)
    if approval.item is None:
        return found is True
    return isinstance(found, list) and approval.item in found


def add(settings: JsonSettings, approval: Approval) -> bool:
    """Whether it was added. A switch that the person has turned off stays off."""
    if is_in(settings, approval):
        return False
    if approval.item is not None:
        settings.append(approval.keys, approval.item)
    elif settings.get(*approval.keys) is None:
        settings.put(approval.keys, True)
    return is_in(settings, approval)


def remove(settings: JsonSettings, approval: Approval) -> None:
    if not is_in(settings, approval):
        return
    if approval.item is None:
        settings.delete(approval.keys)
    else:
        position = settings.get(*approval.keys).index(approval.item)
        settings.delete((*approval.keys, position))
