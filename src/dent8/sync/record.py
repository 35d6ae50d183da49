"""What this machine knows of the branch, kept beside the pin. A project syncs if it has one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.disk import lock_beside, write_whole
from dent8.version import __version__


class SyncRecord(msgspec.Struct, frozen=True):
    remote: str
    clone: str  # the folder that synced last
    commit: str | None = None  # the newest tip that was sound
    count: int = 0  # the trusted writes in that commit
    published: int = 0  # the most that the branch is known to have held
    alarmed: str | None = None  # the damaged tip that the last alarm was about
    repairs: frozenset[str] = frozenset()  # the nonces of the owners' marks that were seen
    alarmed_by: str | None = None  # the release that last found that tip damaged
    looked_at: dict[str, str] = {}  # by git folder: what `look` gave when a read last looked

    def has_judged(self, tip: str) -> bool:
        """What one release refused, another may take in. So each judges a damaged tip itself."""
        return tip == self.commit or (tip == self.alarmed and self.alarmed_by == __version__)


def look(state: str) -> str:
    """This release's look at a ref that is in this state."""
    return f"{state} by {__version__}"


class RecordFile:
    def __init__(self, project: str) -> None:
        self.project = project
        self._path = home.sync_file(project)

    def signature(self) -> object:
        """It changes with the record, and is None while the project does not sync."""
        return signature(self._path)

    def read(self) -> SyncRecord:
        try:
            with open(self._path, "rb") as file:
                return msgspec.json.decode(file.read(), type=SyncRecord)
        except (OSError, ValueError):
            message = f"{self._path} cannot be read. `dent8 join {self.project}` makes it anew."
            raise Refused(Code.INVALID_CONFIG, message) from None

    def write(self, record: SyncRecord) -> None:
        write_whole(self._path, msgspec.json.encode(record))

    def remove(self) -> None:
        os.remove(self._path)

    @contextmanager
    def turn(self, wait: bool = True) -> Iterator[None]:
        """One process at a time deals with the branch. Reads and notes never wait for this."""
        os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        with lock_beside(self._path, seconds=None if wait else 0):
            yield


def signature(path: str) -> tuple[int, int, int] | None:
    """From one `stat`. It changes when a file is written or replaced, and is None with no file."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return 0, 0, 0  # it may be there, and reading it will say what is wrong
    return found.st_ino, found.st_size, found.st_ctime_ns
