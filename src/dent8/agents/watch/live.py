"""The sessions that are running, each with the client process that hosts it."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from dent8 import home, quick_json
from dent8.agents.watch import processes
from dent8.agents.watch.processes import Process
from dent8.agents.watch.reading import SHELL, Reading

_UNSEEN_SECONDS = 3600  # since its last command, for which one that cannot be seen counts as live
_FORGOTTEN_SECONDS = 30 * 24 * 3600


class Live(NamedTuple):
    session: str
    checkout: str  # the git folder, which worktrees share, or else the root
    host: str  # as `Process.identity`
    is_client: bool  # the host is the client itself, so all that descends from it is an agent's


def register(session: str, client: str, place: home.Location, host: Process | None) -> None:
    from dent8.disk import write_whole  # most who import this module only read

    is_client = host is not None and client.removesuffix("-code") in host.program
    entry = Live(session, checkout_of(place), host.identity if host else "", is_client)
    home.make_private(home.live_folder())
    name = os.path.basename(home.session_folder(session))
    write_whole(os.path.join(home.live_folder(), name), quick_json.dumps(list(entry)).encode())


def running() -> list[Live]:
    """It also forgets those that have ended."""
    found = []
    with suppress(OSError), os.scandir(home.live_folder()) as files:
        for file in files:
            with suppress(OSError, ValueError, TypeError), open(file.path, "rb") as opened:
                entry = Live(*quick_json.loads(opened.read()))
                is_running = processes.is_running(entry.host)
                if is_running or (is_running is None and _has_lately_run_a_command(entry)):
                    found.append(entry)
                elif is_running is False or _age(file.stat().st_mtime) > _FORGOTTEN_SECONDS:
                    os.remove(file.path)
    return found


def descends_from_a_client() -> bool:
    """A script may clear its environment, and still has its ancestors."""
    clients = {one.host for one in running() if one.is_client}
    return bool(clients) and any(one.identity in clients for one in processes.ancestors())


def checkout_of(place: home.Location) -> str:
    return place.git or place.root


def _has_lately_run_a_command(entry: Live) -> bool:
    return _age(Reading(entry.session).stamped_at(SHELL)) < _UNSEEN_SECONDS


def _age(then: float) -> float:
    return time.time() - then
