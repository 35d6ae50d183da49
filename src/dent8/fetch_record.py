"""When a clone last fetched the team's branch, and starting a fetch that nobody waits for.

While an agent runs, its hooks and its MCP server ask here whether a fetch is due. The answer costs
one small file, whose time is that of the last attempt. After each failure in a row the next attempt
waits twice as long. The guard comes this way, so it needs only the standard library.
"""

import os
import sys
import time

from dent8 import home

EVERY = 180  # seconds
_AT_A_START = 20  # so that the hooks of one start make one fetch
_LONGEST_PAUSE = 3600
_LONGEST_PAUSE_AT_A_START = 300
_OFF = ("off", "false", "no", "0")


class FetchRecord:
    def __init__(self, project: str, place: home.Location) -> None:
        clone = home.file_name(place.git or place.root)
        self._path = os.path.join(home.project_folder(project), f"fetched-{clone}")
        self.tried_at = self.fetched_at = 0.0
        self.failures = 0  # in a row
        try:
            with open(self._path, "rb") as file:
                self.tried_at = os.fstat(file.fileno()).st_mtime
                self.fetched_at, self.failures = map(int, file.read().split())
        except (OSError, ValueError):
            return

    def is_due(self, at_a_start: bool) -> bool:
        pause = min(EVERY * 2 ** min(self.failures, 10), _LONGEST_PAUSE)
        if at_a_start:
            pause = min(pause, _LONGEST_PAUSE_AT_A_START) if self.failures else _AT_A_START
        return bool(abs(time.time() - self.tried_at) >= pause)

    def note(self, has_fetched: bool | None) -> bool:
        """None is for an attempt that has begun. Returns whether it could be noted."""
        if has_fetched:
            self.fetched_at, self.failures = time.time(), 0
        elif has_fetched is not None:
            self.failures += 1
        try:
            with open(self._path, "w", encoding="ascii") as file:
                file.write(f"{int(self.fetched_at)} {self.failures}")
        except OSError:
            return False
        return True


def is_turned_off() -> bool:
    """By the environment. The process that fetches asks git's config too."""
    return os.environ.get("DENT8_FETCH", "").strip().lower() in _OFF


def start_if_due(place: home.Location, at_a_start: bool = False) -> int | None:
    """Returns the id of the process, if it has started one."""
    if not (place.bound and place.git and os.path.exists(home.sync_file(place.bound))):
        return None
    record = FetchRecord(place.bound, place)
    if is_turned_off() or not (record.is_due(at_a_start) and record.note(None)):
        return None
    # -P keeps the repository off the module path, or it could hold a `dent8` of its own.
    command = [sys.executable, "-P", "-m", "dent8", "hook", "fetch", place.root]
    # A client waits until its hook's output is closed, so the process gets none of it.
    quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
    try:
        return os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet, setsid=True)
    except (OSError, NotImplementedError):
        return None
