"""A file that others append lines to while they are taken from it, with no line lost.

Renaming the file would strand a writer that holds it open, and truncating it would race with
one. So a line that is done is overwritten with spaces where it stands, and the file shrinks only
while the kernel vouches that nobody else has it open.
"""

import codecs
import errno
import fcntl
import os
import re
import signal
import stat
import sys
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby

import msgspec

from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.disk import lock, sync

QUEUE_BYTES = 1024 * 1024 * 1024
_SPACES = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_RECORD_LINES = 20  # how far one object is followed, either way


class Queue:
    """The lines that the file held when it was opened, numbered from 1."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.data = self._read()
        self._starts = array("q", [0])
        self._starts.extend(end.end() for end in re.finditer(b"\n", self.data))
        self._starts.append(len(self.data))

    def is_unfinished(self, number: int) -> bool:
        """Whether a writer may be in the middle of this line."""
        if number < len(self._starts) - 1:
            return False
        line = self.data[self._starts[-2] :].decode("utf-8-sig", "replace").lstrip()
        try:
            msgspec.json.decode(line)
        except (ValueError, RecursionError):
            return line.startswith("{")
        return False

    def line(self, number: int) -> bytes:
        return self.data[self._starts[number - 1] : self._starts[number]]

    def record_around(self, number: int) -> bytes:
        """A line, with the rest of its object if that was spread over several lines."""
        first = last = number
        while first > max(1, number - _RECORD_LINES) and b"{" not in self.line(first):
            first -= 1
        end = min(len(self._starts) - 1, number + _RECORD_LINES)
        while last < end and b"}" not in self.line(last) and b"{" not in self.line(last + 1):
            last += 1
        return self.data[self._starts[first - 1] : self._starts[last]]

    def add_new(self, lines: Iterable[bytes]) -> None:
        """Appends, durably, each of these lines that the file lacks."""
        if os.fstat(self._descriptor).st_nlink > 1:
            raise invalid("The file has another name too, so nothing is added to it.")
        held = set(map(_bare, self.data.split(b"\n")))
        new = [line for line in dict.fromkeys(map(_bare, lines)) if line not in held]
        if new and self.data and not self.data.endswith(b"\n"):
            new.insert(0, b"")  # ends a line that an editor or a crash left open
        self._write(b"".join(line + b"\n" for line in new), len(self.data))
        sync(self._descriptor)

    def take(self, numbers: Iterable[int]) -> None:
        for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            lines = [number for _, number in run]
            start, stop = self._starts[lines[0] - 1], self._starts[lines[-1]]
            # An editor may have put other text there since.
            if (old := self.data[start:stop]) == os.pread(self._descriptor, stop - start, start):
                self._write(old.translate(_SPACES), start)

    def shrink(self) -> None:
        """Drops the blank lines, if that is safe now."""
        with _alone(self._descriptor) as alone:
            if not alone:
                return
            with open(self._descriptor, "rb", closefd=False) as file:
                file.seek(0)
                kept = b"".join(line for line in file if line.strip())
                size = file.tell()
            if len(kept) == size:
                return
            if kept:
                # A spare copy goes first, so that the lines are whole somewhere at every moment.
                self._write(b"\n" + kept, size)
                os.fsync(self._descriptor)
                self._write(kept, 0)
                os.fsync(self._descriptor)
            os.ftruncate(self._descriptor, len(kept))

    def _read(self) -> bytes:
        if (size := os.fstat(self._descriptor).st_size) > QUEUE_BYTES:
            raise invalid(f"The file is over {QUEUE_BYTES:,} bytes. Split it.")
        return os.pread(self._descriptor, size, 0)

    def _write(self, data: bytes, at: int) -> None:
        while data:
            written = os.pwrite(self._descriptor, data, at)
            data, at = data[written:], at + written


@contextmanager
def open_queue(path: str, create: bool = False) -> Iterator[Queue]:
    """One reader at a time. Whoever writes the queue must not aim it at another file by a link."""
    unfit = invalid(f"{visible(path)} is a link or not a regular file, so it cannot be consumed.")
    flags = os.O_RDWR | os.O_NOFOLLOW
    if create:
        flags |= os.O_CREAT
    try:
        descriptor = os.open(path, flags | os.O_NONBLOCK, 0o600)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.EISDIR):
            raise unfit from None
        if error.errno != errno.EWOULDBLOCK:
            raise
        # Another reader is shrinking it, and this waits for that.
        descriptor = os.open(path, flags, 0o600)
    try:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise unfit
        lock(descriptor)
        yield Queue(descriptor)
    finally:
        os.close(descriptor)


def _bare(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


@contextmanager
def _alone(descriptor: int) -> Iterator[bool]:
    """A write lease is given only to a file's sole user, and makes others wait to open it."""
    if sys.platform != "linux":
        yield False
        return
    try:
        # The holder is signalled when another waits. The default, SIGIO, would end this process.
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        yield False
        return
    try:
        yield True
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
