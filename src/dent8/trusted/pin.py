"""The pin: what this machine has seen of a project's trusted chain.

Signatures prove who made each write, but not that none was cut off the end, nor that the log is the
team's and not a stranger's. The pin proves those. It names the project's first write and the newest
one that this machine has checked, and it lies in the user's state folder, apart from the store.

A rollback is seen only as far as the pin has moved. So whoever makes a trusted write first asks
`obstacle` whether the pin can follow it. A reader does not ask: a sandbox may forbid it to write.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import msgspec
from msgspec.structs import replace

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.disk import lock, write_whole

# The pin is overwritten in place and fits one disk sector, so a crash leaves the old or the new.
_PIN_BYTES = 512
_WHAT_A_PIN_IS = "The pin is this machine's record of the last signed write."
MAKE_WRITABLE = "Make it writable, or free some disk space, and try again."


class Pin(msgspec.Struct, frozen=True):
    project: str
    seq: int  # of the newest trusted write
    head: str  # its id
    position: int | None = None  # where this machine's log holds it
    entry: str | None = None  # the entry's hash, which covers the whole log up to there
    cache: str | None = None  # the digest of the cached fold
    restored: bool = False  # a restore has lost history, and no owner has accepted that yet

    @classmethod
    def of_founding(cls, project: str) -> "Pin":
        return cls(project, 0, project)


class Pins(Protocol):
    def read(self) -> Pin: ...

    def move(self, pin: Pin, back: bool = False) -> None:
        """Never moves it back, unless asked to."""
        ...

    def obstacle(self) -> str | None:
        """Why the pin could not move now."""
        ...

    def clock(self) -> int | None:
        """The time by the file system that holds the pin, if one does."""
        ...

    def read_cache(self) -> bytes | None:
        """The cached fold, if it is the one whose digest the pin holds."""
        ...

    def write_cache(self, cache: bytes) -> None: ...


class HeldPin:
    """A pin that lasts as long as its process."""

    def __init__(self, pin: Pin) -> None:
        self._pin = pin

    def read(self) -> Pin:
        return self._pin

    def move(self, pin: Pin, back: bool = False) -> None:
        if back or pin.seq >= self._pin.seq:
            self._pin = pin

    def obstacle(self) -> str | None:
        return None

    def clock(self) -> int | None:
        return None

    def read_cache(self) -> bytes | None:
        return None

    def write_cache(self, cache: bytes) -> None:
        """The process holds the fold already."""


class PinFile:
    def __init__(self, project: str, wait_seconds: int | None = None) -> None:
        """With no `wait_seconds`, it waits for the pin's lock as long as that takes."""
        self.project = project
        self._wait_seconds = wait_seconds
        self._folder = home.project_folder(project)
        self._path = home.pin_file(project)
        self._cache = os.path.join(self._folder, "fold.cache")
        self._last_read: tuple[bytes, Pin] | None = None

    def exists(self) -> bool:
        return os.path.exists(self._path)

    def create(self) -> None:
        """Pins the project at its founding write, unless it is pinned already."""
        if not self.exists():
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            write_whole(self._path, _encode(Pin.of_founding(self.project)))

    def remove(self) -> None:
        os.remove(self._path)

    def read(self) -> Pin:
        try:
            file = os.open(self._path, os.O_RDONLY)
            try:
                # The lock keeps a half-written pin from being read, and a known one is whole.
                known = self._last_read
                if known and os.pread(file, _PIN_BYTES, 0) == known[0]:
                    return known[1]
                return self._read_locked(file, shared=True)
            finally:
                os.close(file)
        except BlockingIOError:
            message = f"The pin {self._path} is locked by another process. Try again."
            raise Refused(Code.STORE_LOCKED, message) from None
        except OSError as error:
            raise self._unreadable(error.strerror) from None

    def move(self, pin: Pin, back: bool = False) -> None:
        # Not synced: a pin that a power cut left behind is moved on by the next read.
        with self._locked(os.O_RDWR) as (file, old):
            if back:
                # The cached fold is of the history that is being given up.
                os.pwrite(file, _encode(replace(pin, cache=None)), 0)
            elif pin.seq >= old.seq:
                os.pwrite(file, _encode(replace(pin, cache=old.cache)), 0)

    def obstacle(self) -> str | None:
        # Only a real write meets a sandbox, a read-only mount, or a full disk that copies on write.
        try:
            with self._locked(os.O_RDWR) as (file, pin):
                os.pwrite(file, _encode(pin), 0)
        except OSError as error:
            return f"The pin {self._path} cannot be written ({error.strerror})"
        return None

    def clock(self) -> int | None:
        try:
            os.utime(self._path)  # with no time given, the kernel or the file server sets its own
            return os.stat(self._path).st_mtime_ns // 1_000_000
        except OSError:
            return None

    def read_cache(self) -> bytes | None:
        try:
            with self._locked(os.O_RDONLY) as (_, pin), open(self._cache, "rb") as f:
                cache = f.read()
        except OSError:
            return None
        if hashlib.sha256(cache).hexdigest() != pin.cache:
            return None
        return cache

    def write_cache(self, cache: bytes) -> None:
        with self._locked(os.O_RDWR) as (file, pin):
            with open(self._cache, "wb") as cached:
                cached.write(cache)
            os.pwrite(file, _encode(replace(pin, cache=hashlib.sha256(cache).hexdigest())), 0)

    @contextmanager
    def _locked(self, flags: int) -> Iterator[tuple[int, Pin]]:
        file = os.open(self._path, flags)
        try:
            yield file, self._read_locked(file, shared=flags == os.O_RDONLY)
        finally:
            os.close(file)

    def _read_locked(self, file: int, shared: bool) -> Pin:
        lock(file, shared, self._wait_seconds)
        data = os.read(file, _PIN_BYTES)
        try:
            pin = _DECODE(data)
        except ValueError:
            raise self._unreadable("it is damaged") from None
        if pin.project != self.project:
            raise self._unreadable("it is another project's")
        self._last_read = data, pin
        return pin

    def _unreadable(self, why: str | None) -> Refused:
        return Refused(
            Code.CHAIN_BROKEN,
            f"The pin {self._path} cannot be read ({why}), so the log cannot be checked. "
            f"{_WHAT_A_PIN_IS} If you trust the log, delete the pin and run "
            f"`dent8 init --project {self.project}`.",
        )


def require_movable(pins: Pins, also: str | None = None) -> None:
    """Refuses a write that this machine could not remember. `also` is any other such obstacle."""
    obstacle, advice = pins.obstacle(), f"{_WHAT_A_PIN_IS} {MAKE_WRITABLE}"
    if obstacle is None:
        obstacle, advice = also, MAKE_WRITABLE
    if obstacle:
        message = f"Nothing was written. {obstacle}, so a rollback would go unseen. {advice}"
        raise Refused(Code.COMMIT_FAILED, message)


_DECODE = msgspec.json.Decoder(Pin).decode


def _encode(pin: Pin) -> bytes:
    return msgspec.json.encode(pin).ljust(_PIN_BYTES - 1) + b"\n"
