"""Starts sharing a project through git, or joins a clone to one that is shared."""

import os
import re
from contextlib import closing

from msgspec.structs import replace

from dent8 import home
from dent8.core.errors import Code, Refused, invalid
from dent8.log.beside_pin import CHANNELS, Told, ToldFile
from dent8.log.local import LocalLog
from dent8.memory.recover import holds
from dent8.project.binding import bind, own_project, project_id, store_url
from dent8.project.create import chosen_url
from dent8.project.logs import local_log_over
from dent8.store.urls import default_url, is_server, open_or_create_store
from dent8.sync.branch import Branch
from dent8.sync.layout import BRANCH
from dent8.sync.record import RecordFile
from dent8.sync.refill import fill, fill_to_pin, founding_of
from dent8.sync.start import branch_of, founding_at, start_syncing
from dent8.trusted.pin import PinFile

SAFE_PREFIX = 20  # hex digits, so 80 bits


def is_published(branch: Branch, project: str) -> bool:
    """Whether the remote has the project already. A branch that holds anything else is refused."""
    if (tip := branch.fetch()) is None:
        return False
    founding_of(branch, tip, project)
    return True


def join_project(
    location: home.Location,
    project: str,
    remote: str | None,
    online: bool = True,
    switch: bool = False,
) -> None:
    """Pins a project and binds the folder to it. Also fills a store that was lost or set back.

    A folder that used a server gets a store of its own. The server need not answer. With
    `switch`, the folder leaves the project that it has, whose store stays where it is.
    """
    bound = own_project(location)
    has_another = bound not in (None, project)
    if has_another and not switch:
        raise invalid(
            f"This folder belongs to project {bound}. To use your team's here instead, add "
            "--switch. The other project's memory stays on this machine."
        )
    branch, file, pin = branch_of(location, remote, online), RecordFile(project), PinFile(project)
    tip = branch.fetch() if online else branch.tip()
    if tip is None:
        raise _no_branch(branch)
    founding = founding_of(branch, tip, project)
    keeps_its_store = location.store and not has_another
    url = chosen_url(store_url(location, project) if keeps_its_store else None, project)
    leaves_a_server = is_server(url)
    if leaves_a_server:
        url = _store_in_place_of_a_server(project)
    with file.turn():
        pinned = pin.exists()
        pin.create()
        local_log = local_log_over(open_or_create_store(url, project), project)
        with closing(local_log), local_log.as_stored():
            if pinned:
                fill_to_pin(local_log, branch, tip, founding)
            else:
                fill(local_log, branch, tip, founding)
            if leaves_a_server:
                _require_all_that_was_seen(local_log, branch)
                pin.move(replace(pin.read(), entry=None))  # that entry is in the server's log
            if not pinned:
                _begin_news(local_log, project)
    start_syncing(branch, project)
    bind(location, project, url)


def _begin_news(local_log: LocalLog, project: str) -> None:
    """What was signed before somebody joined is no news to them."""
    with local_log.snapshot() as snapshot:
        for channel in CHANNELS:
            ToldFile(project, channel).write(Told(snapshot.head.seq, snapshot.size))


def project_meant(location: home.Location, typed: str, remote: str | None) -> str:
    """A whole id, or the branch's if it begins with these digits and they are enough."""
    digits = typed.strip().lower()
    if not re.fullmatch("[0-9a-f]{1,63}", digits):
        return project_id(typed)
    if len(digits) < SAFE_PREFIX:
        raise invalid(
            f"Give at least {SAFE_PREFIX} digits of the project id. Whoever can push could plant "
            "another project that begins with fewer."
        )
    branch = branch_of(location, remote, online=True)
    tip = branch.fetch()
    if tip is None:
        raise _no_branch(branch)
    founding = founding_at(branch, tip)
    if founding and founding.project.startswith(digits):
        return founding.project
    message = f"{branch.name} does not hold project {digits}. Check the id with an owner."
    raise Refused(Code.NO_PROJECT, message)


def _store_in_place_of_a_server(project: str) -> str:
    if os.environ.get("DENT8_STORE_URL"):
        raise invalid(
            "DENT8_STORE_URL names a server, and the branch needs a store on this machine. "
            "Unset it, and join again."
        )
    return default_url(project)


def _require_all_that_was_seen(local_log: LocalLog, branch: Branch) -> None:
    pin = replace(local_log.chain.pins.read(), entry=None)
    with local_log.unchecked() as reader:
        if holds(reader, pin):
            return
    raise invalid(
        f"{branch.name} lacks signed writes that the server has, so this folder stays with the "
        "server. Run `dent8 sync` where its store is, and join again."
    )


def _no_branch(branch: Branch) -> Refused:
    if branch.git.online:
        advice = "An owner publishes it with `dent8 sync`."
        return Refused(Code.NO_PROJECT, f"{branch.remote} has no branch {BRANCH}. {advice}")
    return Refused(Code.NO_PROJECT, f"{branch.name} has not been fetched. `dent8 sync` does that.")
