"""Founds a project for a folder, or attaches the folder to one that exists."""

import os
import shutil
from collections.abc import Callable
from contextlib import closing, suppress

from dent8 import home
from dent8.core.entry import Message
from dent8.core.errors import Refused
from dent8.core.names import normal_source
from dent8.keys import Signer
from dent8.memory.founding import founding_write
from dent8.memory.log import wall_clock
from dent8.memory.pin import PinFile
from dent8.memory.session import Door
from dent8.project.binding import bind, git, not_here, noted, shared_through_git, syncs
from dent8.project.opening import open_log
from dent8.store.urls import absolute_url, default_url, has_default_store, is_server


def create_project(
    location: home.Location,
    signer: Signer,
    source: str,
    store: str | None = None,
    strict: bool = False,
    recovery_key: str | None = None,
    clock: Callable[[], int] = wall_clock,
) -> str:
    """Returns the project id."""
    founding = founding_write(signer, source, clock(), strict, recovery_key)
    project = Message.parse(founding.write, founding.signature).id
    url = chosen_url(store, project)
    PinFile(project).create()
    try:
        with closing(open_log(project, url, create=True)) as log:
            log.clock = clock
            log.found(founding, Door("cli"))
    except BaseException:
        shutil.rmtree(home.project_folder(project), ignore_errors=True)
        raise
    bind(location, project, url)
    return project


def attach(location: home.Location, project: str, store: str | None = None) -> None:
    """The store must hold that project, and all of it that this machine has already pinned."""
    url = chosen_url(store, project)
    if is_server(url):
        _stop_syncing(location, project)
    pin = PinFile(project)
    pinned = pin.exists()
    if not pinned and url == default_url(project) and not has_default_store(project):
        raise not_here(location, project)
    pin.create()
    try:
        with closing(open_log(project, url)) as log, log.reading():
            bind(location, project, url)
    except BaseException:
        if not pinned:
            pin.remove()
        raise


def _stop_syncing(location: home.Location, project: str) -> None:
    """Only once the branch is gone, since until then teammates go on signing there."""
    from dent8.sync.record import RecordFile
    from dent8.sync.starting import branch_of, fetched_project

    file, found = RecordFile(project), fetched_project(location)
    remote = found[0].remote if found and found[1].project == project else None
    if syncs(project) and not remote:
        remote = file.read().remote
    if remote and branch_of(location, remote, online=True).fetch():
        raise shared_through_git()
    if syncs(project):
        file.remove()


def chosen_url(given: str | None, project: str) -> str:
    url = given or os.environ.get("DENT8_STORE_URL") or noted(project, "store")
    return absolute_url(url) if url else default_url(project)


def own_source(location: home.Location) -> str:
    """A name for the person who is setting up, from git if it knows one."""
    with suppress(Refused):
        return normal_source("user:" + git(location.root, "config", "user.name").strip())
    return "user:owner"
