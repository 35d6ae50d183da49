"""What a tool call would do, as far as its text tells."""

import os

WRITE = "write"  # makes, changes or removes the file at a path
REPLACE = "replace"  # the same, and for everything below the path too
READ = "read"
READ_TREE = "read tree"
WRITE_ENDING = "write ending"  # changes some file whose path ends so
CLIENT_MEMORY = "client memory"  # changes memory that the client keeps under a virtual path
PERSONS_ONLY = "persons only"  # signs or changes trust; described in words, with no path

Effect = tuple[str, str]
_MOST_LOOKED_AT = 2000


def paths_in(effects: list[Effect], by_shell: bool) -> list[str]:
    """The files that a call is about. Any word of a command may be read, so those must exist."""
    paths = []
    for kind, path in effects[:_MOST_LOOKED_AT]:
        is_read = kind in (READ, READ_TREE) and (not by_shell or os.path.lexists(path))
        if is_read or kind in (WRITE, REPLACE):
            paths.append(path)
    return paths
