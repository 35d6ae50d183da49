"""The files that were already there when dent8 began to seal their kind.

A release that learns of another client's folder finds files in it that nobody could have sealed.
So at its first look at a project it notes what each holds, in the state folder. Such a file waits
in review without a warning, until it changes.
"""

import os
from collections.abc import Callable

from dent8 import home
from dent8.agents.files import known, table
from dent8.agents.files.content import Content, read_content, spelt
from dent8.agents.files.search import find_instruction_files
from dent8.core.errors import Refused
from dent8.disk import write_whole
from dent8.keys.machine import hashed

_BEFORE_ANY_NOTE = 1  # the edition of the table that kept none


class FirstSeen:
    def __init__(self, project: str, root: str, lie_at: Callable[[list[str]], set[str]]) -> None:
        """`lie_at` gives the paths that are sealed for some files, links included."""
        self._root = root
        file = os.path.join(home.project_folder(project), "first-seen")
        first, *marks = known.read_text(file).split("\n")
        self._marks = set(marks)
        edition = int(first) if first.isdecimal() else _BEFORE_ANY_NOTE
        if edition >= table.EDITION:
            return
        try:
            new = lie_at(_newly_sealed(root, edition))
            noted = self._marks | {self._mark(path, read_content(path)) for path in new}
            write_whole(file, "\n".join([str(table.EDITION), *sorted(noted)]).encode())
        except (OSError, Refused):
            return  # with no note kept, every look would be the first, and nothing would warn
        self._marks = noted

    def holds(self, path: str, content: Content | None) -> bool:
        return bool(content and self._marks) and self._mark(path, content) in self._marks

    def _mark(self, path: str, content: Content | None) -> str:
        """The same in every worktree."""
        name = spelt(path.removeprefix(f"{self._root}/"))
        return hashed(b"", name, content.digest if content else "")


def _newly_sealed(root: str, edition: int) -> list[str]:
    """The files that only rows after `edition` reach, with what they import."""
    editions = {path: _edition_of(path, root) for path in find_instruction_files(root)}
    new = known.with_imports([path for path, since in editions.items() if since > edition])
    old = [path for path, since in editions.items() if 0 < since <= edition or path not in new]
    return list(filter(os.path.isfile, new - known.with_imports(old)))


def _edition_of(path: str, root: str) -> int:
    """0 for a file that no row names, such as an import."""
    rows = known.rows_for(known.client_relative(path, root) or "")
    if not rows:
        return table.MEMORY_KEY_EDITION if known.is_moved_memory(path, root) else 0
    if rows[0][1] == table.MEMORY and not path.endswith((".md", ".mdc")):
        return 2  # the first edition sealed only Markdown there
    return min(row[4] for row in rows)
