"""This process's ancestors, from /proc or else from `ps`."""

import os
from collections.abc import Iterator
from typing import NamedTuple

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish")
_MOST_ANCESTORS = 100


class Process(NamedTuple):
    pid: int
    parent: int
    started: str  # ids are used again, and this tells two processes with one id apart
    has_terminal: bool
    words: tuple[str, ...]  # of its command line

    @property
    def identity(self) -> str:
        return f"{namespace()} {self.pid} {self.started}"

    @property
    def program(self) -> str:
        """In lower case. Of Node, the script that it runs."""
        names = [os.path.basename(word).lower() for word in self.words if word[:1] != "-"]
        if names[:1] in (["node"], ["bun"]):
            del names[0]
        return "".join(names[:1])


def ancestors() -> Iterator[Process]:
    """The nearest first."""
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        process = described(pid) if pid > 0 else None
        if process is None:
            return
        yield process
        pid = process.parent


def host_of_hook() -> Process | None:
    """The client that runs this hook, which is through a shell."""
    return next((one for one in ancestors() if one.program not in _SHELLS), None)


def is_running(identity: str) -> bool | None:
    """None for a process of another container or sandbox, which cannot be seen from here."""
    space, _, rest = identity.partition(" ")
    pid = rest.partition(" ")[0]
    if space != namespace() or not pid.isdigit():
        return None
    process = described(int(pid))
    return process is not None and process.identity == identity


def namespace() -> str:
    try:
        return os.readlink("/proc/self/ns/pid")
    except OSError:
        return "all"


def described(pid: int) -> Process | None:
    if not os.path.exists("/proc/self/stat"):
        return _asked_of_ps(pid)
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat, open(f"/proc/{pid}/cmdline", "rb") as line:
            fields = stat.read().rpartition(b")")[2].decode().split()
            words = os.fsdecode(line.read()).split("\0")
    except OSError:
        return None
    if fields[0] == "Z":
        return None
    return Process(pid, int(fields[1]), fields[19], fields[4] != "0", tuple(filter(None, words)))


def _asked_of_ps(pid: int) -> Process | None:
    import subprocess

    command = ["ps", "-ww", "-o", "ppid=,tty=,lstart=,args=", "-p", str(pid)]
    bare = {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
    try:
        done = subprocess.run(command, env=bare, capture_output=True, timeout=5)
        parent, terminal, *rest = os.fsdecode(done.stdout).split()
        return Process(pid, int(parent), "-".join(rest[:5]), "?" not in terminal, tuple(rest[5:]))
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return None
