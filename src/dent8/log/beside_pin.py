"""What a log keeps on this machine beside the pin: the hooks' files, erasures, the last verdict.

They are outside the store on purpose. The guard must not open a store before each tool call, and a
restore from an old backup must not bring erased text back.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress

from dent8 import home
from dent8.core.state import TrustedState
from dent8.disk import write_whole
from dent8.trusted.pin import PinFile, Pins


class HookFiles:
    """Keeps the files that the hooks read in step with verified state."""

    def __init__(self, project: str) -> None:
        self._project = project
        self._written: dict[str, str] = {}  # by path
        self._notes_sign = home.notes_sign_file(project)

    def follow(self, state: TrustedState) -> None:
        project = self._project
        drop_catalogs(project, apart_from=state.head.id if state.head else None)
        self._copy(home.guard_mode_file(project), state.policy.guard)
        self._copy(home.allowed_file(project), "\n".join(state.policy.origin_allow))
        members = sorted({grant.source for grant in state.grants() if not grant.revoked})
        self._copy(home.members_file(project), "\n".join(members))

    def outdate_notes(self) -> None:
        now = time.time_ns()  # the file system's own clock ticks too slowly
        with suppress(OSError):  # it is there only once a hook has made a copy
            os.utime(self._notes_sign, ns=(now, now))

    def drop(self) -> None:
        drop_catalogs(self._project)

    def _copy(self, path: str, text: str) -> None:
        if text == self._written.get(path):
            return
        self._written[path] = text
        with suppress(OSError), open(path, "rb") as file:
            if file.read() == text.encode():
                return
        with suppress(OSError):  # a sandbox may forbid it
            if text or os.path.exists(path):
                write_whole(path, text.encode())


def drop_catalogs(project: str, apart_from: str | None = None) -> None:
    """Deletes the hooks' copies of the decisions, but for those made at one trusted write."""
    folder = home.catalog_folder(project)
    with suppress(OSError):  # there may be none, or a sandbox may forbid it
        for name in os.listdir(folder):
            if name.partition(".")[0] != apart_from:
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(folder, name))


class Erasures:
    """The commitment of each body that this machine has destroyed, with its fact's id.

    Under a pin that lasts only as long as its process, so does this list.
    """

    def __init__(self, pins: Pins) -> None:
        self._in_memory: dict[str, str] = {}
        self._path = None
        if isinstance(pins, PinFile):
            self._path = os.path.join(home.project_folder(pins.project), "erased")

    def add(self, bodies: Mapping[str, str]) -> None:
        if self._path is None:
            self._in_memory.update(bodies)
            return
        with open(self._path, "ab") as file:
            file.write("".join(f"\n{body} {fact}" for body, fact in bodies.items()).encode())
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> dict[str, str]:
        if self._path is None or not os.path.exists(self._path):
            return dict(self._in_memory)
        with open(self._path, encoding="ascii", errors="replace") as file:
            return {pair[0]: pair[1] for pair in map(str.split, file) if len(pair) == 2}

    def obstacle(self) -> str | None:
        """Why no erasure could be listed now."""
        try:
            self.add({})
        except OSError as error:
            return f"The list of erasures {self._path} cannot be written ({error.strerror})"
        return None


class LastVerdict:
    """What `dent8 review --undo` would take back. It lasts as long as the pin does."""

    def __init__(self, pins: Pins) -> None:
        self._in_memory = b""
        self._path = None
        if isinstance(pins, PinFile):
            self._path = os.path.join(home.project_folder(pins.project), "last-verdict")

    def write(self, data: bytes) -> None:
        if self._path is None:
            self._in_memory = data
            return
        with suppress(OSError):  # a sandbox may forbid it
            write_whole(self._path, data)

    def read(self) -> bytes:
        if self._path is not None:
            with suppress(OSError), open(self._path, "rb") as file:
                return file.read()
        return self._in_memory
