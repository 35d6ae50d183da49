"""Which files a tool call is about, from what the guard has read in it."""

import os

from dent8.agents.guard.effects import READ, READ_TREE, REPLACE, WRITE, Effect
from dent8.delivery.place import MOST_PATHS


def paths_in(effects: list[Effect], by_shell: bool) -> list[str]:
    """To the guard, any word of a command may be a file. Here only those count that are."""
    paths = []
    for kind, path in effects[: 10 * MOST_PATHS]:
        is_read = kind in (READ, READ_TREE) and (not by_shell or os.path.lexists(path))
        if is_read or kind in (WRITE, REPLACE):
            paths.append(path)
    return paths
