"""Opens the memory of the project that a folder belongs to. It never makes or adopts one."""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dent8 import home
from dent8.core import formats
from dent8.core.authority import UNSIGNED_PATHS, WritePath
from dent8.core.copies import Sought, Swept
from dent8.core.entry import Message
from dent8.core.errors import invalid
from dent8.keys import KeySigner, Signer, load_signer
from dent8.log.append import Door
from dent8.log.base import ALONE, Log, Observer, Surroundings, wall_clock
from dent8.log.local import LocalLog
from dent8.log.scanner import Scanner
from dent8.memory.api import Memory
from dent8.memory.caller import LIBRARY, Caller
from dent8.project.binding import (
    asked_project,
    is_joined,
    pinned_project,
    shared_through_git,
    store_url,
    syncs,
)
from dent8.project.moved_store import MoveWatch
from dent8.store.protocol import Store
from dent8.store.urls import absolute_url, is_server, open_store
from dent8.sync.log import SyncedLog
from dent8.trusted.pin import HeldPin, Pin, PinFile

if TYPE_CHECKING:
    from dent8.memory.review.files import InstructionFiles

_OFF = ("", "0", "false", "no", "off")


def open(
    key: str | os.PathLike[str] | Signer | None = None,
    *,
    passphrase: str | None = None,
    source: str | None = None,
    write_path: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
) -> Memory:
    """Opens the memory of the project at `cwd`. Without a key, every write is a note.

    An ingester that gives `write_path` writes under that path alone; any other claim is forged.
    """
    if isinstance(key, str | os.PathLike):
        key = load_signer(os.fspath(key), None if passphrase is None else lambda _: passphrase)
    if write_path is not None and write_path not in UNSIGNED_PATHS:
        raise invalid(f"`write_path` is one of {', '.join(UNSIGNED_PATHS)}; a grant gives others.")
    door = Door(LIBRARY.name, (WritePath(write_path),)) if write_path else LIBRARY
    return open_memory(door, key, source, None if cwd is None else os.fspath(cwd))


def open_memory(
    door: Door, signer: Signer | None = None, source: str | None = None, cwd: str | None = None
) -> Memory:
    location = home.locate(cwd)
    if (asked := asked_project(location)) and not is_joined(location, asked):
        from dent8.project.join import join

        join(location, asked, remote=None, online=False)
        location = home.locate(cwd)
    project = pinned_project(location)
    log = open_log(project, store_url(location, project), location)
    return Memory(Caller(log, signer, source, door, location), _instruction_files)


def open_log(
    project: str, url: str, location: home.Location | None = None, create: bool = False
) -> Log:
    surroundings = Surroundings(observe=witness_sender(project, url), sweep=partial(_sweep, url))
    if location:
        watch = MoveWatch(project, url)
        surroundings = surroundings._replace(check_store=watch.check, move=watch.earlier_move())
    if not is_server(url):
        return local_log_over(open_store(url, project, create), project, location, surroundings)
    if syncs(project):
        raise shared_through_git(project)
    return _remote_log(project, url, create, surroundings)


def _instruction_files(caller: Caller) -> "InstructionFiles":
    from dent8.agents.file_review import FileReview

    return FileReview(caller)


def _sweep(url: str, caller: Caller, sought: Sought, dry_run: bool) -> Swept:
    from dent8.project.erased_copies import sweep

    return sweep(url, caller, sought, dry_run)


def witness_sender(project: str, url: str) -> Callable[[Log], Observer]:
    """Has a log's commits sent to the project's witnesses, if policy names any."""
    return partial(_sender, project, url)


def _remote_log(project: str, url: str, create: bool, surroundings: Surroundings) -> Log:
    from dent8.remote.connection import Connection
    from dent8.remote.credentials import find_token
    from dent8.remote.log import RemoteLog

    if create and not url.startswith("unix:"):
        raise invalid("A token is for one project. Found it on the server's socket or database.")
    token = None if url.startswith("unix:") else find_token(project)
    connection = Connection(absolute_url(url), token)
    scanner = Scanner.from_environment(os.environ)
    return RemoteLog(connection, PinFile(project), scanner, surroundings)


def _sender(project: str, url: str, log: Log) -> Observer:
    from dent8.project.witness_sender import Sender

    return Sender(log, project, url)


def local_log_over(
    store: Store,
    project: str,
    location: home.Location | None = None,
    surroundings: Surroundings = ALONE,
) -> SyncedLog:
    """A log under this machine's pin, and whatever the environment adds to policy."""
    gate = os.environ.get("DENT8_ENTRENCHMENT_GATE", "").strip().lower() not in _OFF
    pins, scanner = PinFile(project), Scanner.from_environment(os.environ)
    clone = location.root if location and location.git else None
    return SyncedLog(store, pins, clone, scanner, gate=gate, surroundings=surroundings)


def temporary(
    owner: Signer | None = None,
    *,
    source: str = "user:owner",
    strict: bool = False,
    store: Store | None = None,
    clock: Callable[[], int] = wall_clock,
    format: int = formats.LATEST,
) -> Memory:
    """A new project in memory, opened as its owner. `.signing_with(None)` is an agent's view."""
    from dent8.memory.govern.found import founding_write
    from dent8.store.in_memory import MemoryStore

    owner = owner or KeySigner.generate()
    founding = founding_write(owner, source, clock(), strict, format=format)
    pin = Pin.of_founding(Message.parse(founding.write, founding.signature).id)
    local_log = LocalLog(store or MemoryStore(), HeldPin(pin), clock=clock)
    local_log.found(founding, LIBRARY)
    return Memory(Caller(local_log, owner), _instruction_files)
