"""Which files are outside content: those beyond the repository, and those from an outside session.

An `outside` session may leave a download or a plan for the next one to find. So each path that it
writes gets a small marker file in the state folder. The marker counts until the file is gone or git
tracks it, since from then on the text shows in `git diff`.
"""

import os
import time
from binascii import crc32
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home
from dent8.agents.guard import effects as does
from dent8.agents.guard.effects import Effect
from dent8.agents.watch.reading import OWN, Reading
from dent8.core.outside_reads import FILE, spelt

_MOST_PATHS = 2000  # of one call that get a marker
_GRACE_SECONDS = 24 * 3600  # for a file to appear, since its marker comes before the call


def outside_reads(reading: Reading, effects: list[Effect], place: home.Location) -> list[str]:
    written = {os.path.realpath(path) for kind, path in effects if kind == does.WRITE}
    removed = {os.path.realpath(path) for kind, path in effects if kind == does.REPLACE}
    files, folders = set(), set()
    for kind, path in set(effects):
        if kind in (does.READ, does.READ_TREE, does.LOOKS_IN):
            real = os.path.realpath(path)
            if os.path.isfile(real) and (written or real not in removed):
                files.add(real)
            elif kind != does.READ and os.path.isdir(real):
                folders.add(real)
    beyond = [path for path in (files | folders) - written if not _is_in(path, place.root)]
    found = _left_by_outside_sessions(files, folders, place)
    if beyond:
        from dent8.agents.watch.places import is_inside

        own = set(reading.of(OWN))
        found += (p for p in beyond if mark_of(p) not in own and not is_inside(p, reading, place))
    return [spelt(FILE, path) for path in sorted(set(found))[:_MOST_PATHS]]


def note_written(reading: Reading, paths: list[str], place: home.Location) -> None:
    from dent8.agents.watch.taint import outside_reads_of

    real = [os.path.realpath(path) for path in paths[:_MOST_PATHS]]
    real = [path for path in real if not path.startswith(("/dev/", "/proc/"))]
    if real and outside_reads_of(reading):
        home.make_private(home.outside_files_folder())
        for path in real:
            if not _is_in(place.root, path):  # as in `cp x .`, whose file is named too
                with open(_marker(path), "wb") as marker:
                    marker.write(os.fsencode(path))
    reading.add(OWN, *(mark_of(path) for path in real if not _is_in(path, place.root)))


def mark_of(path: str) -> str:
    data = os.fsencode(path)
    return f"{crc32(data):08x}{crc32(data[::-1]):08x}"


def sweep(place: home.Location) -> None:
    """With no marker left the folder goes too, and calls in the repository skip this module."""
    marked = list(_marked())
    tracked = _tracked([path for path in marked if _is_in(path, place.root)], place)
    for path in marked:
        with suppress(OSError):
            is_old = time.time() - os.stat(_marker(path)).st_mtime > _GRACE_SECONDS
            if path in tracked or (is_old and not os.path.lexists(path)):
                os.remove(_marker(path))
    with suppress(OSError):
        os.rmdir(home.outside_files_folder())


def _left_by_outside_sessions(
    files: set[str], folders: set[str], place: home.Location
) -> list[str]:
    if not os.path.exists(home.outside_files_folder()):
        return []
    found = [path for path in files | folders if _is_marked(path)]
    if folders:
        below = [path for path in _marked() if any(_is_in(path, folder) for folder in folders)]
        found += _not_ignored(list(filter(os.path.lexists, below)), place)
    tracked = _tracked([path for path in found if _is_in(path, place.root)], place)
    return [path for path in found if path not in tracked]


def _is_marked(path: str) -> bool:
    """By its own marker, or that of a folder which was copied or cloned whole."""
    while path != "/":
        if os.path.exists(_marker(path)):
            return True
        path = os.path.dirname(path)
    return False


def _marked() -> Iterator[str]:
    with suppress(FileNotFoundError), os.scandir(home.outside_files_folder()) as markers:
        for marker in markers:
            with suppress(FileNotFoundError), open(marker.path, "rb") as file:
                yield os.fsdecode(file.read())


def _marker(path: str) -> str:
    return os.path.join(home.outside_files_folder(), mark_of(path))


def _tracked(paths: list[str], place: home.Location) -> set[str]:
    if not (paths and place.git):
        return set()
    listed = _asked(place, ("--literal-pathspecs", "ls-files", "-z", "--", *paths[:_MOST_PATHS]))
    return {os.path.join(place.root, name) for name in listed}


def _not_ignored(paths: list[str], place: home.Location) -> list[str]:
    """The clients' searches pass over what git ignores."""
    in_repository = [path for path in paths if _is_in(path, place.root)]
    if not (in_repository and place.git):
        return paths
    ignored = set(_asked(place, ("check-ignore", "-z", "--stdin"), "\0".join(in_repository)))
    return [path for path in paths if path not in ignored]


def _asked(place: home.Location, arguments: tuple[str, ...], given: str = "") -> list[str]:
    from dent8.git import run_git

    done = run_git(place.root, *arguments, given=os.fsencode(given), seconds=3)
    return os.fsdecode(done.out).split("\0")[:-1]


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")
