"""The files outside the store that dent8 has put a project's text in, or has read a queue from.

Only their paths are kept, beside the pin, so that an erasure knows where to look.
"""

import os
from contextlib import suppress

from dent8 import home
from dent8.memory.caller import Caller


def note_written(caller: Caller, path: str) -> None:
    if caller.location is None and caller.project_id != home.personal_project():
        return
    project, real = caller.project_id, os.path.realpath(path)
    if real in written_files(project) or not os.path.isfile(real):
        return
    # A sandbox may forbid it. An erasure searches the checkout all the same.
    with suppress(OSError), open(_list_of(project), "ab") as file:
        file.write(b"\0" + os.fsencode(real))


def written_files(project: str) -> set[str]:
    with suppress(OSError), open(_list_of(project), "rb") as file:
        return {path for path in os.fsdecode(file.read()).split("\0") if os.path.isabs(path)}
    return set()


def _list_of(project: str) -> str:
    return os.path.join(home.project_folder(project), "written-files")
