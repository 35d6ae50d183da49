"""Keeps a catalog beside its project's pin, where a sandboxed agent cannot write.

A catalog is a copy of what the chain said when it was checked, and is used only while that still
stands. Its file is named after the pinned write, so any newer write puts it out of use, and the log
then deletes it (`log/beside_pin.py`): it may hold a text that was just erased. It also ends when a
fact's time begins or ends, when git has fetched, and when a file that the client loads changes. A
store that teammates write to gives no sign on this machine, so its catalog ends after a few
seconds.

The file is Python's `marshal`, which loads fastest, behind a checksum and the name of its format.
"""

import marshal
import os
import sys
import time
from binascii import crc32

from dent8 import home, quick_json
from dent8.delivery.catalog import Catalog
from dent8.version import __version__

_FORMAT = f"dent8 {__version__} catalog 4 {sys.implementation.cache_tag}\n".encode()
_CHECKSUM_BYTES = 4

Signs = dict[str, list[int] | None]  # by path


class Saved:
    __slots__ = ("age", "catalog", "shared")

    def __init__(self, catalog: Catalog, shared: bool, age: float) -> None:
        self.catalog = catalog
        self.shared = shared  # others write to its store
        self.age = age  # seconds since it was held against the store


class CatalogFile:
    def __init__(self, project: str, reader: str, root: str) -> None:
        """Each client has its own brief, and each checkout its own instruction files."""
        self.project, self.reader = project, reader
        self.folder = home.catalog_folder(project)
        self._reader = f"{crc32(os.fsencode(f'{reader} {root}')):08x}"
        # It is there from when a hook asks for a new catalog until that has been made.
        self.marker = os.path.join(home.project_folder(project), f"refreshing-{self._reader}")

    def load(self) -> Saved | None:
        """None if there is none that still stands."""
        standing = self._standing()
        if standing is None:
            return None
        catalog, shared, age = standing
        return Saved(Catalog.unpacked(catalog), shared, age)

    def stands(self) -> bool:
        return self._standing() is not None

    def _standing(self) -> tuple[bytes, bool, float] | None:
        try:
            with open(home.pin_file(self.project), "rb") as file:
                head = quick_json.loads(file.read())["head"]
            with open(self.path_for(head), "rb") as file:
                age = time.time() - os.fstat(file.fileno()).st_mtime
                data = file.read()
        except (OSError, ValueError, KeyError, TypeError):
            return None
        packed = memoryview(data)[len(_FORMAT) + _CHECKSUM_BYTES :]
        if not data.startswith(_FORMAT + _checksum(packed)):
            return None
        catalog, since, until, signs, shared = marshal.loads(packed)
        if not since <= time.time() * 1000 < until or signs != home.file_signs(list(signs)):
            return None
        return catalog, shared, abs(age)

    def packed(self, catalog: Catalog, since: int, until: int, signs: Signs, shared: bool) -> bytes:
        """It holds between two times, in Unix milliseconds, while those files are as they were."""
        packed = marshal.dumps((catalog.packed(), since, until, signs, shared))
        return _FORMAT + _checksum(packed) + packed

    def path_for(self, head: str) -> str:
        return os.path.join(self.folder, f"{head}.{self._reader}")


def _checksum(data: bytes | memoryview) -> bytes:
    return crc32(data).to_bytes(_CHECKSUM_BYTES)
