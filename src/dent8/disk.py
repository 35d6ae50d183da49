"""Writes files so that a reader, or a crash, meets all of it or none, and locks them.

A file is written under another name, synced, and then renamed. A lock is the kernel's `flock`, so
it ends with the process that held it, and is never left behind.
"""

import errno
import fcntl
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, BinaryIO

from dent8.core.errors import Code, Refused, invalid

_POLL_SECONDS = 0.002
# What a file system answers, a network share above all, to a request that it does not offer.
_NOT_OFFERED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY, errno.ENOLCK)


@contextmanager
def whole_file(path: str, overwrite: bool = False) -> Iterator[BinaryIO]:
    """Only its owner can read it. It takes its name, durably, when the block ends."""
    target = os.path.realpath(path)
    _check_free(path, overwrite)
    try:
        with _partial(target) as file:
            # A file store's next writer must wait until the new name is durable too.
            with _where_offered():
                lock(file)
            yield file
            file.flush()
            sync(file.fileno())
            _check_free(path, overwrite)
            os.replace(file.name, target)
            sync_name(target)
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Check its folder and the disk."
        mistyped = isinstance(error, FileNotFoundError | NotADirectoryError)
        raise Refused(Code.INVALID_ARGUMENT if mistyped else Code.COMMIT_FAILED, message) from error


def write_whole(path: str, data: bytes) -> None:
    """Replaces a small file and keeps its mode. A new one is private. It raises `OSError`."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with _partial(path) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
        os.replace(file.name, path)


@contextmanager
def _partial(path: str) -> Iterator[BinaryIO]:
    partial = f"{path}.{os.urandom(4).hex()}.partial"
    try:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
    finally:
        with suppress(OSError):
            os.remove(partial)


def remove_partials(path: str) -> None:
    """Deletes what writers of this file left behind when they were killed."""
    folder, name = os.path.split(path)
    for left in os.listdir(folder):
        if re.fullmatch(rf"{re.escape(name)}\.[0-9a-f]{{8}}\.partial", left):
            with suppress(FileNotFoundError):
                os.remove(os.path.join(folder, left))


def lock(file: IO[Any] | int, shared: bool = False, seconds: float | None = None) -> None:
    """Locks an open file or folder until it is closed or unlocked.

    It waits for its turn: for ever, or for `seconds`, after which it raises `BlockingIOError`.
    """
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    if seconds is None:
        fcntl.flock(file, kind)
        return
    deadline = time.monotonic() + seconds
    while True:
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise
        time.sleep(_POLL_SECONDS)


def unlock(file: IO[Any] | int) -> None:
    fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def lock_beside(path: str, seconds: float | None = None) -> Iterator[None]:
    """Locks a file that is replaced whenever it is written, through another that never is."""
    # It is private, since whoever can open a lock can hold it.
    descriptor = os.open(f"{path}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        lock(descriptor, seconds=seconds)
        yield
    finally:
        os.close(descriptor)


def sync(descriptor: int) -> None:
    # On macOS, fsync stops at the drive's cache.
    full = getattr(fcntl, "F_FULLFSYNC", None)
    if full:
        with _where_offered():
            fcntl.fcntl(descriptor, full)
            return
    os.fsync(descriptor)


def sync_name(path: str | os.PathLike[str]) -> None:
    folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
    try:
        with _where_offered():
            os.fsync(folder)
    finally:
        os.close(folder)


@contextmanager
def _where_offered() -> Iterator[None]:
    """Goes on without what the file system does not offer. A failure of the disk still raises."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_OFFERED:
            raise


def _check_free(path: str, overwrite: bool) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise invalid(f"{path} is not a regular file. Name a file.")
    if os.path.exists(path) and not overwrite:
        raise invalid(f"{path} exists already. Name another file, or replace it with --force.")
