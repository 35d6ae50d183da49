"""The file beside a queue that holds the lines which `capture --consume` could not store.

A line is made durable here before it leaves the queue, so a crash can leave it in both files and
never in neither. The file is a queue itself: a person mends its lines and consumes it.
"""

import os
from collections.abc import Sequence

from dent8.core.errors import Refused
from dent8.disk import sync_name
from dent8.git import run_git
from dent8.memory.transfer.queue import open_queue

SUFFIX = ".dent8-failed"
_GIT_SECONDS = 10


def set_aside(path: str, lines: Sequence[bytes]) -> bool:
    """False if the lines are not safely in that file, and must stay in their queue."""
    try:
        _hide_from_git(path)
        with open_queue(path, create=True) as failed:
            failed.add_new(lines)
        sync_name(path)
    except (OSError, Refused):
        return False
    return True


def _hide_from_git(path: str) -> None:
    """A rule that names the queue misses this file, which `git add -A` would then publish."""
    folder, name = os.path.split(os.path.abspath(path))
    question = ("check-ignore", "--quiet", "--no-index", "--", f"./{name}")
    ignored = run_git(folder, *question, seconds=_GIT_SECONDS)
    if ignored.cut_short:
        raise TimeoutError("git took too long")
    if ignored.code != 1:
        return  # it is ignored already, or there is no repository or no git
    found = run_git(folder, "rev-parse", "--git-path", "info/exclude", seconds=_GIT_SECONDS)
    if not found.ok:
        raise OSError("git names no file for its rules")
    exclude = os.path.join(folder, os.fsdecode(found.out.removesuffix(b"\n")))
    os.makedirs(os.path.dirname(exclude), exist_ok=True)
    with open_queue(exclude, create=True) as rules:
        rules.add_new([f"*{SUFFIX}".encode()])
