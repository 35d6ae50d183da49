"""Opens the memory of the project that a folder belongs to. It never makes or adopts one.

The library's `me` opens personal memory instead, which is made on first use.
"""

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from dent8 import home
from dent8.core import formats
from dent8.core.authority import UNSIGNED_PATHS, WritePath
from dent8.core.entry import Message
from dent8.core.errors import invalid
from dent8.core.origins import Session
from dent8.keys import KeySigner, Signer, agent_marker, load_signer
from dent8.log.append import Door
from dent8.log.base import wall_clock
from dent8.log.local import LocalLog
from dent8.memory.caller import LIBRARY, Caller, PersonalMemory, Watch
from dent8.project.binding import asked_project, is_joined, pinned_project, store_url
from dent8.project.logs import open_log
from dent8.store.protocol import Store
from dent8.trusted.pin import HeldPin, Pin

if TYPE_CHECKING:
    from dent8.memory.api import Memory
    from dent8.memory.review.files import InstructionFiles


def open(
    key: str | os.PathLike[str] | Signer | None = None,
    *,
    passphrase: str | None = None,
    source: str | None = None,
    write_path: str | None = None,
    cwd: str | os.PathLike[str] | None = None,
    me: bool = False,
) -> "Memory":
    """Opens the memory of the project at `cwd`. Without a key, every write is a note.

    An ingester that gives `write_path` writes under that path alone; any other claim is forged.
    With `me` it opens the user's personal memory instead, and with a key makes it if need be.
    """
    reference = None
    if isinstance(key, str | os.PathLike):
        reference = os.fspath(key)
        key = load_signer(reference, None if passphrase is None else lambda _: passphrase)
    if me and write_path is not None:
        raise invalid("`write_path` is for unsigned writes, and personal memory takes none.")
    if me:
        return _open_own(key, reference, source)
    if write_path is not None and write_path not in UNSIGNED_PATHS:
        raise invalid(f"`write_path` is one of {', '.join(UNSIGNED_PATHS)}; a grant gives others.")
    door = Door(LIBRARY.name, (WritePath(write_path),)) if write_path else LIBRARY
    return open_memory(door, key, source, None if cwd is None else os.fspath(cwd))


def _open_own(signer: Signer | None, reference: str | None, source: str | None) -> "Memory":
    from dent8.project import mine

    if signer and not home.personal_project():
        mine.found_personal(signer, source, reference)
    memory = mine.open_personal(LIBRARY, signer)
    if memory is None:
        raise mine.none_yet()
    return memory


def open_memory(
    door: Door,
    signer: Signer | None = None,
    source: str | None = None,
    cwd: str | None = None,
    *,
    with_personal: bool = True,
) -> "Memory":
    """For this user's own doors, whose reads also reach their personal memory."""
    return _offering(open_caller(door, signer, source, cwd, with_personal=with_personal))


def open_caller(
    door: Door,
    signer: Signer | None = None,
    source: str | None = None,
    cwd: str | None = None,
    wait_seconds: int | None = None,
    with_personal: bool = True,
) -> Caller:
    """For a hook, which calls its few operations directly and need not load the others."""
    location = home.locate(cwd)
    asked = asked_project(location)
    if asked and not is_joined(location, asked):
        from dent8.project.join import join_project

        join_project(location, asked, remote=None, online=False)
        location = home.locate(cwd)
    project = pinned_project(location)
    log = open_log(project, store_url(location, project), location, wait_seconds=wait_seconds)
    personal = PersonalMemory(partial(_personal, door, wait_seconds)) if with_personal else None
    return Caller(log, signer, source, door, location, personal, watch=watch_for(door, location))


def _offering(caller: Caller) -> "Memory":
    from dent8.memory.api import Memory

    return Memory(caller, _instruction_files)


def watch_for(door: Door, location: home.Location) -> Watch | None:
    """For a process that an agent has started. A hook is the client's, and writes for nobody."""
    if door.name == "hook":
        return None
    is_marked = agent_marker(os.environ) or door.for_agents
    if not (is_marked or os.path.isdir(home.live_folder())):
        return None

    def watch() -> Session:
        from dent8.agents.watch.lookup import session_of_process

        return session_of_process(location)

    if is_marked:
        return watch
    from dent8.agents.watch.live import descends_from_a_client

    return watch if descends_from_a_client() else None


def _personal(door: Door, wait_seconds: int | None) -> Caller | None:
    from dent8.memory.api import caller_of
    from dent8.project.mine import open_personal

    memory = open_personal(door, wait_seconds=wait_seconds)
    return caller_of(memory) if memory else None


def _instruction_files(caller: Caller) -> "InstructionFiles":
    from dent8.agents.file_review import FileReview

    return FileReview(caller)


def temporary(
    owner: Signer | None = None,
    *,
    source: str = "user:owner",
    strict: bool = False,
    store: Store | None = None,
    clock: Callable[[], int] = wall_clock,
    format: int = formats.LATEST,
) -> "Memory":
    """A new project in memory, opened as its owner. `.signing_with(None)` is an agent's view."""
    from dent8.memory.govern.found import founding_write
    from dent8.store.in_memory import MemoryStore

    owner = owner or KeySigner.generate()
    founding = founding_write(owner, source, clock(), strict, format=format)
    pin = Pin.of_founding(Message.parse(founding.write, founding.signature).id)
    local_log = LocalLog(store or MemoryStore(), HeldPin(pin), clock=clock)
    local_log.found(founding, LIBRARY)
    return _offering(Caller(local_log, owner))
