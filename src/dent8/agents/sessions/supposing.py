"""What a session would be told, worked out for a person: `dent8 context`, and the console's Brief.

The operation knows no client and no file. This adds what the hooks know of both: which instruction
files have changed, which rules a client loads by itself, and at which moments it can be told.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from dent8.agents.sessions.refresh import loads_of
from dent8.core.errors import Refused, invalid
from dent8.home import Location
from dent8.memory.caller import Caller
from dent8.memory.context import Brief, context

if TYPE_CHECKING:
    from dent8.agents.clients.table import Client


def supposed_brief(
    caller: Caller,
    here: Location,
    *,
    client: str | None = None,
    prompt: str | None = None,
    path: Sequence[str] = (),
    command: str | None = None,
    **asked: Any,
) -> Brief:
    """`asked` is passed on to `context`."""
    remarks = []
    if client:
        named = _client(client)
        client = named.name
        if not named.has_hook("session-start"):
            remarks.append(
                f"{named.title} is told nothing at a start. Its agent must ask for this."
            )
        if prompt and not named.has_hook("prompt"):
            remarks.append(f"{named.title} is told nothing at a prompt.")
            prompt = None
        if (path or command) and not _hears_at_calls(named):
            remarks.append(f"{named.title} is told nothing when it reads a file or runs a command.")
            path, command = (), None
    brief = context(
        caller,
        prompt=prompt,
        path=path,
        command=command,
        client=client,
        cautions=lambda: [] if asked.get("as_of") else _cautions(caller),
        command_paths=_paths_of(command, here),
        loads=loads_of(client, here.root) if client else None,
        location=here,
        **asked,
    )
    return replace(brief, remarks=tuple(remarks))


def _client(typed: str) -> "Client":
    from dent8.agents.clients.table import client_named

    return client_named(typed.strip().lower())


def _hears_at_calls(client: "Client") -> bool:
    from dent8.agents.sessions.events import HEAR_BEFORE_CALLS

    return client.name in HEAR_BEFORE_CALLS or client.has_hook("after-tool")


def _cautions(caller: Caller) -> list[str]:
    from dent8.agents.files.cautions import check_files

    with suppress(Refused, OSError):  # personal memory has no files
        return check_files(caller).to_agent
    return []


def _paths_of(script: str | None, here: Location) -> list[str]:
    if not script:
        return []
    from dent8.agents.guard.effects import paths_in
    from dent8.agents.guard.scripts import script_effects

    try:
        return paths_in(script_effects(script, here.start, here.root), by_shell=True)
    except (ValueError, RecursionError) as error:
        raise invalid(f"The command cannot be read: {error}. Simplify it.") from None
