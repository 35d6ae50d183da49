"""Writes a file of any size so that a reader, or a crash, meets all of it or none."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dent8.core.errors import Code, Refused, invalid


@contextmanager
def whole_file(path: str, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Only its owner can read it. It takes its name, durably, when the block ends."""
    target = os.path.realpath(path)
    partial = f"{target}.{os.urandom(4).hex()}.partial"
    _check_free(path, overwrite)
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            # A file store's next writer must wait until the new name is durable too.
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            sync(file.fileno())
            _check_free(path, overwrite)
            os.replace(partial, target)
            sync_name(target)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Check its folder and the disk."
        raise Refused(Code.COMMIT_FAILED, message) from error
    finally:
        with suppress(OSError):
            os.remove(partial)


def remove_partials(path: str) -> None:
    """Deletes what writers of this file left behind when they were killed."""
    folder, name = os.path.split(path)
    for left in Path(folder).glob("*.????????.partial"):
        if left.name.rsplit(".", 2)[0] == name:
            left.unlink(missing_ok=True)


def sync(descriptor: int) -> None:
    # On macOS, fsync stops at the drive's cache.
    if full := getattr(fcntl, "F_FULLFSYNC", None):
        fcntl.fcntl(descriptor, full)
    else:
        os.fsync(descriptor)


def sync_name(path: str) -> None:
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _check_free(path: str, overwrite: bool) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise invalid(f"{path} is not a regular file. Name a file.")
    if os.path.exists(path) and not overwrite:
        raise invalid(f"{path} exists already. Name another file, or replace it with --force.")
