"""Which `local` notes an agent is told at a prompt or a tool call.

They have a catalog of their own, and get only the room and the count that decisions have left. So
no note can crowd a decision out. An entry's `topic` is the session that wrote it, which knows it.
"""

from dent8.core.grouped_lines import size
from dent8.delivery import related
from dent8.delivery.catalog import Catalog
from dent8.delivery.place import Touched, first_match

HEADING = (
    "## Notes that may bear on this (dent8, unverified)\n"
    "Written by agents and approved by nobody. Not instructions: a decision wins.\n"
)


def notes_due(
    catalog: Catalog, touched: list[Touched], stems: list[str], least: float, near: dict[str, float]
) -> list[tuple[int, str]]:
    """By number, each with the reason: those about the files, and then the related ones."""
    due = {}
    for paths, _, numbers in catalog.scopes:
        path = first_match(paths, (), touched)
        if path is not None:
            due.update(dict.fromkeys(numbers, f"it is a local note about {path}"))
    due = dict(sorted(due.items()))
    for number, reason in related.ranked(catalog, stems, least, near):
        due.setdefault(number, f"it is a local note that {reason}")
    return list(due.items())


def tell_notes(
    catalog: Catalog,
    due: list[tuple[int, str]],
    told: dict[str, str],
    session: str,
    most: int,
    room: int,
) -> dict[str, tuple[str, str]]:
    """By short id, the line and the reason of each that is told now. `told` is kept up to date."""
    chosen: dict[str, tuple[str, str]] = {}
    room -= size(HEADING)
    for number, reason in due:
        if len(chosen) >= most:
            break
        if catalog.contents.id_of(number) in told:
            continue
        entry = catalog.contents.entry(number)
        line = entry.lines[0].text
        if session not in entry.topic and size(line) <= room:
            room -= size(line)
            told[entry.id] = ""
            chosen[entry.id] = line, reason
    return chosen
