"""Where a backup, an export or a receipt may be written: anywhere but over the store itself."""

import os
from typing import Protocol, runtime_checkable

from dent8.core.errors import invalid
from dent8.log.base import Log
from dent8.log.local import LocalLog

_SIDE_FILES = ("", "-wal", "-shm")  # SQLite keeps its newest writes beside the database


@runtime_checkable
class _InAFile(Protocol):
    path: str


def output_path(log: Log, given: str | os.PathLike[str]) -> str:
    path = os.fspath(given)
    if isinstance(log, LocalLog) and isinstance(log.store, _InAFile) and os.path.exists(path):
        for side in _SIDE_FILES:
            own = log.store.path + side
            if os.path.exists(own) and os.path.samefile(path, own):
                raise invalid(f"{path} is the store itself. Name another file.")
    return path
