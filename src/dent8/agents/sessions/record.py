"""What one agent of one session has been told. It holds ids and globs, and never a prompt.

Each session has a folder in the state folder, with one small file for the main agent and one for
each subagent. A client runs the hooks of parallel calls at once, so a file is read and written
under its lock. One that cannot be read counts as empty, and the agent is told things again.
"""

import fcntl
import os
import time

from dent8 import home, quick_json
from dent8.delivery.telling import Heard

KEPT_SECONDS = 30 * 24 * 3600  # since a session last started or was resumed
# Among the counts. Gemini CLI loads a folder's file once, and maybe into another conversation.
LOADS_NO_MORE = "loads no more"
_SWEEP_SECONDS = 24 * 3600
_LARGEST = 4 * 1024 * 1024
_POLL_SECONDS = 0.003


class Record:
    """Use it in a `with` block, which locks it. It is saved only if the block ends well."""

    def __init__(self, session: str, agent: str = "", wait_seconds: float = 0.5) -> None:
        self._folder = home.session_folder(session)
        self._path = os.path.join(self._folder, f"told-{home.file_name(agent)}")
        self._wait_seconds = wait_seconds
        self._file = -1
        self._saved = b""
        self.is_new = True  # no hook has written it yet
        self._was_damaged = False
        self.heard: dict[str, Heard] = {}  # by log
        self.counts: dict[str, int] = {}  # whatever a client's quirks need kept

    def __enter__(self) -> "Record":
        home.make_private(self._folder)
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            self._lock()
            self._read()
        except BaseException:
            os.close(self._file)
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                self.save()
        finally:
            os.close(self._file)

    def after_a_loss(self, is_resumed: bool = False) -> str:
        """Goes before a repeated brief, since nothing can say what has been withdrawn meanwhile."""
        if self._was_damaged or (is_resumed and self.is_new):
            return "This replaces all that dent8 has told you. Follow no decision from before it.\n"
        return ""

    def forget(self) -> None:
        """The client has dropped the hooks' text from the conversation."""
        self.heard.clear()

    def save(self) -> None:
        heard = {log: [one.version, one.told] for log, one in self.heard.items()}
        data = quick_json.dumps([heard, self.counts]).encode()
        if data != self._saved:
            os.pwrite(self._file, data, 0)
            os.ftruncate(self._file, len(data))
            self._saved = data

    def _lock(self) -> None:
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(_POLL_SECONDS)

    def _read(self) -> None:
        self._saved = os.read(self._file, min(os.fstat(self._file).st_size, _LARGEST))
        self.is_new = not self._saved
        try:
            heard, counts = quick_json.loads(self._saved)
            self.heard = {log: Heard(version, {**told}) for log, (version, told) in heard.items()}
            self.counts = {name: int(count) for name, count in counts.items()}
        except (ValueError, TypeError, AttributeError, RecursionError):
            self.heard, self.counts = {}, {}
            self._was_damaged = not self.is_new


def keep_and_sweep(session: str) -> None:
    """Marks a session as in use. Once a day, it removes those that have long been left."""
    os.utime(home.session_folder(session))
    swept = os.path.join(home.sessions_folder(), ".swept")
    now = time.time()
    if os.path.exists(swept) and abs(now - os.stat(swept).st_mtime) < _SWEEP_SECONDS:
        return
    with open(swept, "wb"), os.scandir(home.sessions_folder()) as entries:
        os.utime(swept)
        for entry in entries:
            if entry.is_dir() and now - entry.stat().st_mtime > KEPT_SECONDS:
                from shutil import rmtree

                rmtree(entry.path, ignore_errors=True)
