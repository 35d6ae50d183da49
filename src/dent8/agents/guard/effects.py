"""What a tool call would do, as far as its text tells."""

import os

WRITE = "write"  # makes, changes or removes the file at a path
REPLACE = "replace"  # the same, and for everything below the path too
READ = "read"
READ_TREE = "read tree"
WRITE_ENDING = "write ending"  # changes some file whose path ends so
CLIENT_MEMORY = "client memory"  # changes memory that the client keeps under a virtual path
PERSONS_ONLY = "persons only"  # signs or changes trust; described in words, with no path
DUMPS = "dumps"  # would show notes that are held for a person; described in words too
SHARED_BRANCH = "shared branch"  # would change the branch that memory is shared on; in words
CONNECTS = "connects"  # a database client is given this word

# These break no protection. They are for the record of what a session has read (`agents/watch`).
OUTSIDE = "outside"  # reads from beyond this machine, as `core/outside_reads.py` spells it
LOOKS_IN = "looks in"  # may show files of this folder, which it does not name
MAKES = "makes"  # fills a folder
SHOWS_COMMIT = "shows commit"  # as git is told it
FETCHES_COMMITS = "fetches commits"  # so those that the call shows may not be here yet
STARTS_AGENT = "starts agent"
WRITES_IN = "writes in"  # may change files of this folder, which it does not name
ONLY_WATCHED = (WRITES_IN, OUTSIDE, LOOKS_IN, MAKES, SHOWS_COMMIT, FETCHES_COMMITS, STARTS_AGENT)

Effect = tuple[str, str]
_MOST_LOOKED_AT = 2000


class Run:
    """One simple command of a shell call. A wrapper is one, and so is what it runs."""

    __slots__ = ("arguments", "first", "folder", "last", "name", "pushes", "wildcards", "wraps")

    def __init__(self, name: str, arguments: list[str], folder: str, first: int) -> None:
        self.name = name  # the program's, with no folder
        self.arguments = arguments
        self.folder = folder
        self.first = self.last = first  # its effects, as a slice of the call's
        self.wraps = False
        self.wildcards: list[str] = []  # that it is given to read, and that are not expanded yet
        self.pushes: list[tuple[str, str]] = []  # each remote and branch


def paths_in(effects: list[Effect], by_shell: bool) -> list[str]:
    """The files that a call is about. Any word of a command may be read, so those must exist."""
    paths = []
    for kind, path in effects[:_MOST_LOOKED_AT]:
        is_read = kind in (READ, READ_TREE) and (not by_shell or os.path.lexists(path))
        if is_read or kind in (WRITE, REPLACE):
            paths.append(path)
    return paths


def shown(text: str, longest: int = 300) -> str:
    """The agent chooses a path or a command, and must not draw on the person's screen with it."""
    printable = "".join(c if c.isprintable() else "?" for c in text[:longest])
    return printable + "…" * (len(text) > longest)
