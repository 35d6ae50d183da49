"""The one way that dent8 runs git.

An agent may have made or edited the repository, so every run has the same precautions:

- Its settings start no program merely because dent8 looks at it, and replace no object.
- Git works on the folder that is named, even from inside a hook of another repository.
- It reaches no remote unless `online` is set, and asks nobody unless `attended` is.
- It ends: at a limit of time, and at a limit of output.

The guard uses this too, so it imports the standard library only, and as little of that as it can.
"""

import os
import selectors
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

SECONDS = 60
LARGEST = 2**30
OLDEST = (2, 29)  # which brought `fetch --no-write-fetch-head`
_BAD_USAGE = 129
_SECONDS_TO_CLEAN_UP = 2
_SAID_BYTES = 16 * 1024

_SETTINGS = (
    *("-c", "core.fsmonitor=false"),
    *("-c", "core.hooksPath=/dev/null"),
    *("-c", "log.showSignature=false"),
)
_ALWAYS = {"GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}
_UNATTENDED = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# A partial clone would otherwise ask its remote for each object that it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# Git sets these for its hooks, where they can name another repository than the folder's.
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


class Finished:
    def __init__(self, code: int | None, out: bytes, said: str, cut_short: bool = False) -> None:
        self.code = code  # None if git could not be started
        self.out = out
        self.said = said  # on its standard error. A remote chooses part of that.
        self.cut_short = cut_short  # it met the limit of time or of output
        self.ok = code == 0 and not cut_short


def run_git(
    folder: str,
    *arguments: str,
    given: bytes = b"",
    seconds: float = SECONDS,
    largest: int = LARGEST,
    online: bool = False,
    attended: bool = False,
) -> Finished:
    """Runs git in a folder, with `given` as its input. A failure is returned, and not raised."""
    with ExitStack() as files:
        try:
            # Files and not pipes, which an ssh that outlives git would hold open.
            stdin = files.enter_context(_file_holding(given))
            stderr = files.enter_context(_file_for_complaints())
            process = subprocess.Popen(
                ["git", *_SETTINGS, *arguments],
                cwd=folder,
                env=_environment(online, attended),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=stderr,
                start_new_session=not attended,  # with no terminal, ssh cannot ask
            )
        except OSError as error:
            return Finished(None, b"", f"git cannot be run in {folder}: {error.strerror}")
        with process:
            try:
                out, cut_short = _read_to_the_end(process, time.monotonic() + seconds, largest)
            except OSError as error:
                return Finished(None, b"", f"git's answer cannot be read: {error.strerror}")
            finally:
                _stop(process, whole_session=not attended)
        said = ""
        with suppress(OSError):
            stderr.seek(0)
            said = stderr.read(_SAID_BYTES).decode(errors="replace")
    if process.returncode == _BAD_USAGE and arguments != ("version",):
        said = _too_old(folder) or said
    return Finished(process.returncode, out, said, cut_short)


def _too_old(folder: str) -> str:
    """Says so if git is older than the options that dent8 gives it."""
    named = run_git(folder, "version").out.decode(errors="replace").removeprefix("git version ")
    numbers = tuple(int(part) for part in named.strip().split(".")[:2] if part.isdecimal())
    if len(numbers) < 2 or numbers >= OLDEST:
        return ""
    needed, found = (".".join(map(str, version)) for version in (OLDEST, numbers))
    return f"dent8 needs git {needed} or later, and this is {found}. Upgrade git."


def _environment(online: bool, attended: bool) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _ELSEWHERE}
    environment.update(_ALWAYS)
    if not online:
        environment.update(_OFFLINE)
    if not attended:
        environment.update(_UNATTENDED)
    return environment


def _read_to_the_end(
    process: "subprocess.Popen[bytes]", deadline: float, largest: int
) -> tuple[bytes, bool]:
    """The output, and whether a limit cut it short."""
    out = bytearray()
    with selectors.DefaultSelector() as selector:
        if process.stdout:
            selector.register(process.stdout, selectors.EVENT_READ)
        while selector.get_map() and len(out) <= largest and time.monotonic() < deadline:
            for pipe, _ in selector.select(deadline - time.monotonic()):
                chunk = os.read(pipe.fd, 64 * 1024)
                out += chunk
                if not chunk:
                    selector.unregister(pipe.fileobj)
    if len(out) > largest:
        return bytes(out), True
    with suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
    return bytes(out), process.returncode is None


def _stop(process: "subprocess.Popen[bytes]", whole_session: bool) -> None:
    """Ends git if it still runs. It is asked first, since it then removes its lock files."""
    send = os.killpg if whole_session else os.kill
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is not None:
            return
        with suppress(ProcessLookupError, PermissionError):
            send(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_CLEAN_UP)


def _file_holding(given: bytes) -> "BinaryIO":
    if not given:
        return open(os.devnull, "rb")
    file = _scratch_file()
    file.write(given)
    file.seek(0)
    return file


def _file_for_complaints() -> "BinaryIO":
    try:
        return _scratch_file()
    except OSError:
        return open(os.devnull, "w+b")  # git's answer matters more than its reasons


def _scratch_file() -> "BinaryIO":
    """In memory where the system can do that, since a sandbox may leave no folder writable."""
    if hasattr(os, "memfd_create"):
        with suppress(OSError):
            return open(os.memfd_create("dent8"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
