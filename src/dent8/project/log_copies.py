"""Files that were made from the whole log: backups, exports, receipts and stores no longer used.

None can lose one text and stay valid, so each is listed for deletion. A backup or a store is known
to hold an erased body by that body's salt, which nothing else has. Where a file cannot be searched,
or the text is gone already, the time when the file was written has to do.
"""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from dent8.core.copies import Copy, Sought
from dent8.proof.note import BadNote
from dent8.proof.tlog_proof import HEADER, LARGEST, TlogProof
from dent8.shell_quoting import shell
from dent8.store.urls import absolute_url, default_url

_SIDE_FILES = ("-wal", "-shm")
_SUFFIXES = (".jsonl", ".json", ".parquet", ".tlog-proof", ".bak", ".backup", ".partial")
_PARQUET, _RECEIPT = b"PAR1", HEADER.encode()
# How a backup or file store, an export as JSON Lines, and one as PROV begin.
_AS_JSON = rb'\W*(kind":"dent8\.log"|position":0,"event":0,|prefix":.*urn:dent8:)'
_HEAD_BYTES = 4096
_CHUNK_BYTES = 8 * 1024 * 1024
_OVERLAP_BYTES = 512 * 1024  # more than a value takes, escaped
_CLOCK_SLACK = 2000  # milliseconds: file systems round their times


def files_of(url: str) -> set[str]:
    scheme, _, path = absolute_url(url).partition(":")
    if scheme not in ("sqlite", "file"):
        return set()
    return set(_with_side_files(os.path.realpath(path)))


def set_aside(url: str, project: str) -> set[str]:
    """The stores that a restore replaced, and the default one if the project has moved from it."""
    found = set()
    for each in (url, default_url(project)):
        for path in files_of(each):
            found |= {path, *glob.glob(glob.escape(path) + ".replaced-*")}
    return {path for path in found if not path.endswith(_SIDE_FILES)}


def is_made_from_log(path: str, is_ours: bool) -> bool:
    """Of any project. `is_ours` says that dent8 is known to have used the file."""
    if not (is_ours or path.endswith(_SUFFIXES)):
        return False
    head = _head(path)
    if head.startswith(_PARQUET):
        return is_ours or os.path.basename(path).startswith("dent8-events")
    return head.startswith(_RECEIPT) or re.match(_AS_JSON, head) is not None


def has_entry(path: str, entry_hash: bytes) -> bool:
    spellings = (entry_hash, entry_hash.hex().encode())
    files = filter(os.path.isfile, _with_side_files(path))
    return any(each in data for file in files for data in _chunks(file) for each in spellings)


def copy_in(path: str, project: str, sought: Sought, is_store: bool) -> Copy | None:
    files = list(filter(os.path.isfile, _with_side_files(path)))
    head = _head(path)
    if re.match(_AS_JSON, head) and project.encode() not in head:
        return None
    verb = _holds(files, sought, is_store)
    if verb is None:
        return None
    what = "an earlier store" if is_store else "a backup, export or receipt"
    return Copy("backup", path, f"{path}, {what}, {verb} it.", shell("rm", "-f", *files))


def _holds(files: list[str], sought: Sought, is_store: bool) -> str | None:
    head = _head(files[0])
    if head.startswith(_RECEIPT):
        return "holds" if _proves(files[0], sought) else None
    is_compressed = head.startswith(_PARQUET)
    if not is_compressed and any(_is_in(path, sought, is_store) for path in files):
        return "holds"
    written = max(os.stat(path).st_mtime_ns for path in files) // 1_000_000
    if written + _CLOCK_SLACK < sought.written_at:
        return None
    if is_compressed and sought.texts:
        return "may hold"
    if sought.erased_at is not None and written <= sought.erased_at:
        return "may hold"
    return None


def _is_in(path: str, sought: Sought, is_store: bool) -> bool:
    salts = [*sought.salts, *(salt.hex().encode() for salt in sought.salts)]
    for data in _chunks(path):
        if any(salt in data for salt in salts):
            return True
        # An export has ids and no salts. An earlier store may have records that this one lacks.
        is_suspect = is_store or any(name.encode() in data for name in sought.ids)
        if is_suspect and sought.texts.found_in(data.decode(errors="replace")):
            return True
    return False


def _chunks(path: str) -> Iterator[bytes]:
    """They overlap, so that no text is cut in two."""
    tail = b""
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(_CHUNK_BYTES), b""):
            yield tail + chunk
            tail = chunk[-_OVERLAP_BYTES:]


def _proves(path: str, sought: Sought) -> bool:
    with suppress(BadNote), open(path, "rb") as file:
        extra = TlogProof.parse(file.read(LARGEST + 1)).extra or b""
        if any(salt.hex().encode() in extra for salt in sought.salts):
            return True
        if sought.texts and sought.erased_at is None:
            return False
    return os.path.basename(path).startswith(tuple(sought.ids))


def _head(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES)


def _with_side_files(path: str) -> list[str]:
    return [path, *(path + side for side in _SIDE_FILES)]
