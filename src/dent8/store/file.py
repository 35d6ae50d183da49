"""The file store: a backup that grows. Each process holds the log, and its indexes, in memory."""

import io
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import BinaryIO

from dent8.core.errors import Code, Refused
from dent8.disk import lock, remove_partials, sync, unlock, whole_file
from dent8.store import faults, lines
from dent8.store.in_memory import MemoryStore
from dent8.store.protocol import WAIT_SECONDS, Stored, entries_with_bodies

_TAIL = 4096  # bytes that must be as they were, for a file to count as merely longer


class _Held(MemoryStore):
    """The log in memory, and what a transaction has changed in it."""

    def __init__(self) -> None:
        super().__init__()
        self.appended: list[lines.Whole] = []
        self.destroyed = False

    def append(self, entry: Stored, bodies: Mapping[int, bytes]) -> None:
        super().append(entry, bodies)
        self.appended.append((entry, bodies))

    def destroy(self, position: int, event: int) -> None:
        self.destroyed |= self.body(position, event) is not None
        super().destroy(position, event)


class FileStore:
    keeps_indexes = False

    def __init__(self, path: str, create: bool = False, wait_seconds: int | None = None) -> None:
        self.path = os.path.realpath(path)
        self._wait_seconds = WAIT_SECONDS if wait_seconds is None else wait_seconds
        self._lock = threading.RLock()
        # Kept open, so that no later file can be given its inode and be taken for it.
        self._file: BinaryIO | None = None
        self._forget()
        with self._named_errors():
            if create:
                os.makedirs(os.path.dirname(self.path), mode=0o700, exist_ok=True)
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
                with whole_file(self.path, overwrite=True) as file:
                    lines.write_log(file, ())
            self._open()

    @contextmanager
    def reading(self) -> Iterator[MemoryStore]:
        with self._lock:
            with self._locked(shared=True) as file:
                self._catch_up(file)
            yield self._held

    @contextmanager
    def writing(self) -> Iterator[MemoryStore]:
        with self._lock, self._locked() as file:
            self._catch_up(file)
            held = self._held
            held.appended, held.destroyed = [], False
            with held.writing():
                yield held
                if held.destroyed:
                    self._rewrite()
                elif held.appended:
                    self._append(file)

    def version(self) -> None:
        return None

    def scrub(self) -> None:
        """The commit that destroyed a body has already written the file anew."""
        with self._lock, self._locked(), self._named_errors():
            remove_partials(self.path)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()
            self._file = None

    def _forget(self) -> None:
        self._held, self._commit, self._tail, self._seen = _Held(), lines.START, b"", (-1, -1)

    def _open(self) -> BinaryIO:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            raise Refused(Code.STORE_UNAVAILABLE, f"The store {self.path} is not a regular file.")
        file = open(self.path, "rb", buffering=0)  # noqa: SIM115
        self.close()
        self._file = file
        self._forget()
        return file

    @contextmanager
    def _locked(self, shared: bool = False) -> Iterator[BinaryIO]:
        if self._file is None:
            raise Refused(Code.STORE_UNAVAILABLE, f"The store {self.path} has been closed.")
        with self._named_errors():
            file = self._lock_newest(self._file, shared)
        try:
            yield file
        finally:
            if not file.closed:
                unlock(file)

    def _lock_newest(self, file: BinaryIO, shared: bool) -> BinaryIO:
        """An erasure or a restore puts another file in the place of the one that is open."""
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                lock(file, shared, seconds=deadline - time.monotonic())
            except BlockingIOError:
                message = f"The store {self.path} has been locked for {self._wait_seconds} s"
                advice = "by another process. Try again."
                raise Refused(Code.STORE_LOCKED, f"{message} {advice}") from None
            if os.path.samestat(os.fstat(file.fileno()), os.stat(self.path)):
                return file
            file = self._open()

    def _catch_up(self, file: BinaryIO) -> None:
        """Reads what others have committed. Whatever follows the last commit is a crash's."""
        with self._named_errors():
            if (now := _state(file)) == self._seen:
                return
            if now[0] <= self._seen[0] or _tail(file, self._commit) != self._tail:
                self._forget()
            try:
                self._read(file)
            except BaseException:
                self._forget()
                raise
            self._tail, self._seen = _tail(file, self._commit), now

    def _read(self, file: BinaryIO) -> None:
        waiting: list[lines.Whole] = []
        with open(file.fileno(), "rb", closefd=False) as buffered:
            buffered.seek(self._commit.offset)
            for item in lines.read_log(buffered, self._commit):
                if isinstance(item, lines.CommitLine):
                    for entry, bodies in waiting:
                        with self._held.writing():
                            MemoryStore.append(self._held, entry, bodies)
                    self._commit, waiting = item, []
                elif item:
                    waiting.append(item)
        if self._commit == lines.START:
            raise lines.BadLine("it is cut short")

    def _append(self, file: BinaryIO) -> None:
        start, added = self._commit, io.BytesIO()
        added.write(b"" if self._tail.endswith(b"\n") else b"\n")
        size = lines.write_commit(added, self._held.appended, start.entries)
        data = added.getvalue()
        try:
            with open(self.path, "r+b", buffering=0) as out:
                try:
                    out.truncate(out.seek(start.offset))
                    rest = memoryview(data)
                    while rest:
                        rest = rest[out.write(rest) :]
                    sync(out.fileno())
                except BaseException:
                    out.truncate(start.offset)
                    raise
        except OSError as error:
            raise self._unwritten(error, self.path) from error
        self._commit = lines.CommitLine(
            start.offset + len(data), start.line + data.count(b"\n"), size
        )
        self._tail, self._seen = (self._tail + data)[-_TAIL:], _state(file)

    def _rewrite(self) -> None:
        try:
            with whole_file(self.path, overwrite=True) as file:
                os.fchmod(file.fileno(), os.stat(self.path).st_mode & 0o777)
                lines.write_log(file, entries_with_bodies(self._held))
        except Refused as error:
            if not isinstance(error.__cause__, OSError):
                raise
            # The new file is made beside the old one, so it is the folder that must allow it.
            raise self._unwritten(error.__cause__, os.path.dirname(self.path)) from error

    def _unwritten(self, error: OSError, path: str) -> Refused:
        why = faults.cause(error.errno, path)
        return Refused(Code.COMMIT_FAILED, f"The store {self.path} cannot be written: {why}")

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Only a store that is being made needs more than to be read.
            why = faults.cause(error.errno, self.path, writing=not os.path.exists(self.path))
            message = f"The store {self.path} cannot be opened: {why}"
            raise Refused(Code.STORE_UNAVAILABLE, message) from error
        except lines.BadLine as fault:
            message = f"The store {self.path} is damaged: {fault}."
            advice = "Restore it from a backup with `dent8 restore`."
            raise faults.damaged(f"{message} {advice}") from None


def _state(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def _tail(file: BinaryIO, commit: lines.CommitLine) -> bytes:
    length = min(commit.offset, _TAIL)
    return os.pread(file.fileno(), length, commit.offset - length)
