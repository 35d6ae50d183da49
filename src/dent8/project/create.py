"""Founds a project for a folder, or attaches the folder to one that exists."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress

from dent8 import home
from dent8.core import formats
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Refused
from dent8.core.names import normal_source
from dent8.keys import Signer
from dent8.log.append import Door
from dent8.log.base import Log, wall_clock
from dent8.memory.govern.found import founding_write
from dent8.project.binding import (
    bind,
    check_git_accepts,
    git,
    not_for_a_folder,
    not_here,
    note,
    noted,
    shared_through_git,
    syncs,
)
from dent8.project.logs import open_log
from dent8.store.postgres_url import is_database, without_password
from dent8.store.urls import absolute_url, default_url, has_default_store, is_server
from dent8.sync.record import RecordFile
from dent8.trusted.pin import PinFile, require_movable

SHARED_STORE = "shared-store"  # notes the store that a machine uses in place of a branch


def create_project(
    location: home.Location,
    signer: Signer,
    source: str,
    store: str | None = None,
    strict: bool = False,
    recovery_key: str | None = None,
    clock: Callable[[], int] = wall_clock,
    format: int = formats.LATEST,
) -> str:
    """Returns the project id."""
    check_git_accepts(location)
    founding = founding_write(signer, source, clock(), strict, recovery_key, format)
    project = Message.parse(founding.write, founding.signature).id
    url = chosen_url(store, project)
    start_log(project, url, founding, clock)
    bind(location, project, url)
    return project


def start_log(
    project: str, url: str, founding: Envelope, clock: Callable[[], int] = wall_clock
) -> None:
    """Pins a new project, and stores its first write."""
    PinFile(project).create()
    try:
        with closing(open_log(project, url, create=True)) as log:
            log.clock = clock
            log.found(founding, Door("cli"))
    except BaseException:
        shutil.rmtree(home.project_folder(project), ignore_errors=True)
        raise


def attach(location: home.Location, project: str, store: str | None = None) -> None:
    """The store must hold that project, and all of it that this machine has already pinned."""
    url = chosen_url(store, project)
    if is_server(url) and _has_branch(location, project):
        raise shared_through_git(project)
    pin = PinFile(project)
    pinned = pin.exists()
    if not pinned and url == default_url(project) and not has_default_store(project):
        raise not_here(location, project)
    had_a_branch = syncs(project)
    leaves_git = is_server(url)
    if is_database(url):
        # Beside a branch, a database is one member's own store. With the branch gone, it is the
        # team's. Asking also drops a stale copy of the branch, which would start the syncing anew.
        with suppress(Refused):
            leaves_git = not _has_branch(location, project) and store is not None
    pin.create()
    try:
        with (
            _leaving_git(project) if leaves_git else nullcontext(),
            closing(open_log(project, url)) as log,
        ):
            _pin_this_log(log, url, had_a_branch)
            bind(location, project, url)
            if leaves_git:
                note(project, SHARED_STORE, without_password(url))
    except BaseException:
        if not pinned:
            pin.remove()
        raise


def _pin_this_log(log: Log, url: str, had_a_branch: bool) -> None:
    """Checks the trusted chain. If the log is a teammate's, the pin covers its notes from now."""
    from dent8.project import other_log

    pins = log.chain.pins
    with log.snapshot() as snapshot:
        if snapshot.head.personal:
            raise not_for_a_folder()
        pin = pins.read()
        is_shared = is_server(url) or is_database(url)
        if had_a_branch and is_shared and _own_store_is_lost(pin.project):
            is_another = other_log.differs_in_entries_alone(snapshot.reader, pin)
        else:
            is_another = other_log.is_a_teammates(snapshot.reader, pin)
    if is_another:
        require_movable(pins)
        other_log.let_go(pins)
        with log.snapshot():
            pass  # which pins this log's entry


def _own_store_is_lost(project: str) -> bool:
    return not noted(project, "store") and not has_default_store(project)


def _has_branch(location: home.Location, project: str) -> bool:
    """Whether the remote still has the project's branch, where teammates go on signing."""
    from dent8.sync.start import branch_of, fetched_project

    found = fetched_project(location)
    if found and found[1].project == project:
        remote = found[0].remote
    elif syncs(project):
        remote = RecordFile(project).read().remote
    else:
        return False
    return branch_of(location, remote, online=True).fetch() is not None


@contextmanager
def _leaving_git(project: str) -> Iterator[None]:
    """Stops syncing. If the new store turns out not to serve, the machine syncs as it did."""
    if not syncs(project):
        yield
        return
    file = RecordFile(project)
    record = file.read()
    file.remove()
    try:
        yield
    except BaseException:
        file.write(record)
        raise


def lives_in_a_database(project: str, url: str) -> bool:
    """Whether this machine was attached to that database with no branch beside it."""
    return is_database(url) and noted(project, SHARED_STORE) == without_password(url)


def chosen_url(given: str | None, project: str) -> str:
    url = given or os.environ.get("DENT8_STORE_URL") or noted(project, "store")
    return absolute_url(url) if url else default_url(project)


def own_source(location: home.Location) -> str:
    """A name for the person who is setting up, from git if it knows one."""
    with suppress(Refused):
        return normal_source("user:" + git(location.root, "config", "user.name").strip())
    return "user:owner"
