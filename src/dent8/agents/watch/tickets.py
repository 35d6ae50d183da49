"""Ties a call of dent8's MCP server to the session that made it, with nothing from the model.

The guard sees the call first, and leaves a file that is named by a digest of the call, and holds
the session's id. The server takes every ticket with that digest. If two sessions have made the very
same call, it gets both, and the worse of them counts.
"""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress

from dent8 import home

_KEPT_SECONDS = 24 * 3600  # a client may wait that long for the person to allow the call


def leave(session: str, tool: str, arguments: Mapping[str, object]) -> None:
    home.make_private(home.tickets_folder())
    name = f"{_digest(tool, arguments)}.{os.urandom(4).hex()}"
    with open(os.path.join(home.tickets_folder(), name), "w", encoding="utf-8") as ticket:
        json.dump(session, ticket)


def take(tool: str, arguments: Mapping[str, object]) -> list[str]:
    """The ids of the sessions that are about to make this call."""
    digest, found = _digest(tool, arguments), {}
    with suppress(OSError), os.scandir(home.tickets_folder()) as tickets:
        for ticket in tickets:
            with suppress(OSError, ValueError):
                if ticket.name.startswith(digest):
                    with open(ticket.path, encoding="utf-8") as file:
                        found[str(json.load(file))] = ticket.path
                elif time.time() - ticket.stat().st_mtime > _KEPT_SECONDS:
                    os.remove(ticket.path)
    # Where it may be either, both stay: or the second call would find only the other's.
    for path in found.values() if len(found) == 1 else ():
        with suppress(OSError):
            os.remove(path)
    return sorted(found)


def _digest(tool: str, arguments: Mapping[str, object]) -> str:
    """Of the texts alone, since clients respell numbers, and add switches of their own."""
    texts = sorted((name, text) for name, text in arguments.items() if isinstance(text, str))
    return hashlib.sha256(json.dumps([tool, texts]).encode()).hexdigest()[:32]
