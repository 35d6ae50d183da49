"""Loads the rules that the guard enforces, and tells when their file may be out of date.

A write on this machine updates the file itself. A teammate's write shows only as a change in git's
copy of the branch, or not at all in a store that they share. So a second small file says how those
stood when the log was last looked at, and the guard has it looked at again if they have moved.
"""

import os
import time

from dent8 import home, quick_json, rules_file
from dent8.rules_file import Rule

_SHARED_SECONDS = 15  # for which a look at a store that teammates write to is good


def rules_if_current(project: str, place: home.Location) -> list[Rule] | None:
    """None if the log has to be looked at first."""
    if project != home.personal_project() and not _has_been_looked_at(project, place):
        return None
    return rules_file.load(project)


def is_shared(place: home.Location) -> bool:
    """Any store but the default one may be written by others, under pins of their own."""
    return bool(place.store or os.environ.get("DENT8_STORE_URL"))


def looked_file(project: str, place: home.Location) -> str:
    """Each clone has its own copy of the branch."""
    clone = home.file_name(place.git or place.root)
    return os.path.join(home.project_folder(project), f"looked-{clone}")


def gets_news(project: str, place: home.Location) -> bool:
    """Whether writes can arrive without moving this machine's pin."""
    return is_shared(place) or os.path.exists(home.sync_file(project))


def _has_been_looked_at(project: str, place: home.Location) -> bool:
    if not gets_news(project, place):
        return True
    try:
        with open(looked_file(project, place), "rb") as file:
            age = abs(time.time() - os.fstat(file.fileno()).st_mtime)
            signs = quick_json.loads(file.read())
        is_recent = age < _SHARED_SECONDS or not is_shared(place)
        return is_recent and bool(signs == home.file_signs(list(signs)))
    except (OSError, ValueError, TypeError):
        return False
