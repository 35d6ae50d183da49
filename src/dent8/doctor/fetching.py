"""How old this clone's copy of the team's branch may be."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home
from dent8.doctor.checks import Check, ok, warn
from dent8.fetch_record import FetchRecord
from dent8.project.background_fetch import is_wanted
from dent8.render.facts import counted

_STALE_SECONDS = 24 * 3600


def check_fetch(project: str, place: home.Location) -> Iterator[Check]:
    if not (place.git and os.path.exists(home.sync_file(project))):
        return
    record = FetchRecord(project, place)
    last = record.fetched_at
    with suppress(OSError):  # git empties this file before a fetch, and fills it after
        fetched = os.stat(os.path.join(place.git, "FETCH_HEAD"))
        last = max(last, fetched.st_mtime if fetched.st_size else 0)
    age = max(time.time() - last, 0)
    said = f"was last fetched {_roughly(age)} ago" if last else "has not been fetched lately"
    how = "While an agent runs, it is fetched every few minutes."
    if not is_wanted(place):
        how = "Fetching in the background is turned off."
    elif record.failures:
        how = f"In the background, {counted(record.failures, 'attempt')} in a row failed."
    message = f"The team's branch {said}. {how}"
    if age > _STALE_SECONDS and (record.failures or not is_wanted(place)):
        yield warn("fetch", message, "Run `dent8 sync`, which says what stands in the way.")
    else:
        yield ok("fetch", message)


def _roughly(seconds: float) -> str:
    for unit, size in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= size:
            return counted(int(seconds // size), unit)
    return counted(int(seconds), "second")
