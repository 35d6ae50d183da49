"""Gets a hook the catalogs that it tells from, without opening a store.

If one is out of date, another process makes it anew (`refresh.py`), and the hook waits a moment for
that. If the process takes longer it still finishes, for the next hook. A marker file says that one
has been started, so that a locked or dead store costs one wait in half a minute, and not each call.
"""

import os
import sys
import time

from dent8 import home, rules_file
from dent8.agents.guard.rulebook import is_shared, rules_if_current
from dent8.agents.sessions.events import project_of
from dent8.delivery.catalog import NOTES, Catalog
from dent8.delivery.catalog_file import CatalogFile

WAIT_SECONDS = 0.8
_LONGEST_WAIT = 5
_RETRY_SECONDS = 30
_POLL_SECONDS = 0.005


def files_for(location: home.Location, reader: str) -> list[CatalogFile]:
    """The team's first, then the person's own, and then the notes, if any can be `local`."""
    team = project_of(location)
    projects = filter(None, (team, home.personal_project()))
    files = [CatalogFile(project, reader, location.root) for project in projects]
    if team and os.path.exists(home.links_file(team)):
        files.append(CatalogFile(team, NOTES, location.root))
    return files


def current_catalogs(location: home.Location, reader: str, most_age: float) -> list[Catalog]:
    """Those that can be had in time. `most_age` is in seconds, for a store that others write to."""
    files = files_for(location, reader)
    saved = [file.load() for file in files]
    due = [at for at, one in enumerate(saved) if one is None or (one.shared and one.age > most_age)]
    markers = [_start_refresh(files[at], location) for at in due]
    deadline = time.monotonic() + WAIT_SECONDS
    for at, marker in zip(due, markers, strict=True):
        while _age(marker) < WAIT_SECONDS and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        saved[at] = files[at].load()
    return [one.catalog for one in saved if one]


def refresh_rules(project: str, location: home.Location, reader: str) -> None:
    """The process that makes a catalog brings the guard's rules up to date on its way."""
    # A fetch or a lost file is worth a wait. A look at a shared store is due every few seconds.
    is_routine = is_shared(location) and rules_file.load(project) is not None
    seconds = WAIT_SECONDS if is_routine else _LONGEST_WAIT
    file, deadline = CatalogFile(project, reader, location.root), time.monotonic() + seconds
    is_lost = rules_file.load(project) is None and os.path.isdir(home.stops_folder(project))
    for _ in range(2):  # one that is running may have begun before the news came
        # Until a lost file is made again every call is denied, so each may try.
        marker = _start_refresh(file, location, _LONGEST_WAIT if is_lost else _RETRY_SECONDS)
        while _age(marker) < seconds and time.monotonic() < deadline:
            if rules_if_current(project, location) is not None:
                return
            time.sleep(_POLL_SECONDS)
        if rules_if_current(project, location) is not None:
            return


def give_up(file: CatalogFile) -> None:
    """Ages the marker of a refresh that has failed, so that nobody waits for it."""
    try:
        os.utime(file.marker, (0, time.time() - _LONGEST_WAIT))
    except OSError:
        return


def _start_refresh(file: CatalogFile, location: home.Location, retry: int = _RETRY_SECONDS) -> str:
    """Unless one has been started lately. Returns the marker, which goes once it has succeeded."""
    marker = file.marker
    try:
        if retry < _age(marker) < float("inf"):
            os.remove(marker)
        os.close(os.open(marker, os.O_CREAT | os.O_EXCL, 0o600))
    except OSError:
        return marker
    import subprocess

    # -P keeps the repository off the module path, or it could hold a `dent8` of its own.
    command = [sys.executable, "-P", "-m", "dent8", "hook", "refresh", file.project, file.reader]
    quiet = subprocess.DEVNULL
    subprocess.Popen(
        command, cwd=location.root, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
    )
    return marker


def _age(path: str) -> float:
    try:
        return abs(time.time() - os.stat(path).st_mtime)
    except OSError:
        return float("inf")
