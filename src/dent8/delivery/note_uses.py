"""The days on which agents on this machine have used each `local` note.

A note is used when it is found by a search, confirmed, or told because it is related to the work.
Being among the newest at a start is no use of it. The file has one line for each use, with an id
and a day, so that a hook can add to it. Losing it only makes notes seem unused.
"""

import os
from collections.abc import Iterable

from dent8 import home

DAY_MILLISECONDS = 24 * 3600 * 1000
_KEPT = "kept"  # a person has looked, and wants it to stay a note
_MOST_BYTES = 256 * 1024  # before the lines that repeat are taken out


class Uses:
    __slots__ = ("days", "last")

    def __init__(self) -> None:
        self.days: set[int] = set()  # since a person last looked at it
        self.last = 0


def add(project: str, ids: Iterable[str], now: int, by_a_person: bool = False) -> None:
    """`ids` are short ones, and `now` is in Unix milliseconds."""
    ending = f" {_KEPT}" if by_a_person else ""
    lines = "".join(f"{name} {now // DAY_MILLISECONDS}{ending}\n" for name in ids)
    if not lines:
        return
    try:
        with open(_path(project), "a+", encoding="ascii", errors="replace") as file:
            file.write(lines)
            if file.tell() > _MOST_BYTES:
                file.seek(0)
                distinct = "".join(dict.fromkeys(file))[-_MOST_BYTES // 2 :]
                file.truncate(0)
                file.write(distinct.partition("\n")[2])
    except OSError:
        return  # a sandbox may forbid it


def read(project: str) -> dict[str, Uses]:
    found: dict[str, Uses] = {}
    try:
        with open(_path(project), encoding="ascii", errors="replace") as file:
            lines = [line.split() for line in file]
    except OSError:
        return found
    for name, day, *kept in (line for line in lines if line[1:] and line[1].isdigit()):
        uses = found.setdefault(name, Uses())
        uses.last = max(uses.last, int(day))
        uses.days.add(int(day))
        if kept:
            uses.days.clear()
    return found


def _path(project: str) -> str:
    return os.path.join(home.project_folder(project), "note-uses")
