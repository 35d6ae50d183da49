"""The file beside a queue that holds the lines which `capture --consume` could not store.

A line is made durable here before it leaves the queue, so a crash can leave it in both files and
never in neither. The file is a queue itself: a person mends its lines and consumes it.
"""

import os
import subprocess
from collections.abc import Sequence

from dent8.core.errors import Refused
from dent8.disk import sync_name
from dent8.memory.transfer.queue import open_queue

SUFFIX = ".dent8-failed"
_GIT_SECONDS = 10
_ELSEWHERE = ("GIT_DIR", "GIT_WORK_TREE")  # set in a git hook, for a folder that may be another


def set_aside(path: str, lines: Sequence[bytes]) -> bool:
    """False if the lines are not safely in that file, and must stay in their queue."""
    try:
        _hide_from_git(path)
        with open_queue(path, create=True) as failed:
            failed.add_new(lines)
        sync_name(path)
    except (OSError, Refused, subprocess.SubprocessError):
        return False
    return True


def _hide_from_git(path: str) -> None:
    """A rule that names the queue misses this file, which `git add -A` would then publish."""
    folder, name = os.path.split(os.path.abspath(path))
    try:
        ignored = _git(folder, "check-ignore", "--quiet", "--no-index", "--", f"./{name}")
    except FileNotFoundError:
        return  # git is not installed
    if ignored.returncode != 1:
        return  # it is ignored already, or outside any repository
    found = _git(folder, "rev-parse", "--git-path", "info/exclude")
    found.check_returncode()
    exclude = os.path.join(folder, os.fsdecode(found.stdout.removesuffix(b"\n")))
    os.makedirs(os.path.dirname(exclude), exist_ok=True)
    with open_queue(exclude, create=True) as rules:
        rules.add_new([f"*{SUFFIX}".encode()])


def _git(folder: str, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    # An agent may have made the repository, so its settings must not run a program.
    return subprocess.run(
        ["git", "-c", "core.fsmonitor=false", *arguments],
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in _ELSEWHERE},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_GIT_SECONDS,
    )
