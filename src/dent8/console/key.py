"""The key that the terminal has unlocked. It is let go of when nobody has used the console."""

import threading
import time
from collections.abc import Callable
from typing import Literal, NamedTuple

from dent8.core.errors import Code, Refused
from dent8.keys import Signer
from dent8.memory.api import Memory
from dent8.memory.govern.identity import Identity

_WHY_NOT = {
    "locked": "The key is locked. Press Enter in the console's terminal to unlock it.",
    "none": "The console was started without a key, so it only reads.",
}


class _PublicHalf(NamedTuple):
    """Says who would sign, and cannot."""

    public_key: str
    instant: bool = True

    def sign(self, message: bytes) -> str:
        raise Refused(Code.UNAUTHENTICATED_WRITE, "It was only being tried, so nothing is signed.")


class Key:
    def __init__(self, idle_seconds: float, clock: Callable[[], float] = time.time) -> None:
        """The clock is the wall's, which runs on while a laptop sleeps."""
        self._idle, self._clock = idle_seconds, clock
        self._guard = threading.RLock()
        self._signer: Signer | None = None
        self._used = 0.0
        self.holder: Identity | None = None

    @property
    def state(self) -> Literal["open", "locked", "none"]:
        if self._current():
            return "open"
        return "locked" if self.holder else "none"

    def unlock(self, signed: Memory) -> None:
        """It is refused unless the key has a grant in force."""
        holder = signed.whoami()
        with self._guard:
            self._signer, self.holder, self._used = signed.signer, holder, self._clock()

    def lock(self) -> None:
        with self._guard:
            self._signer = None

    def touch(self) -> None:
        """A person has done something. That puts the lock off, and never opens it."""
        with self._guard:
            if self._current():
                self._used = self._clock()

    def signing(self, memory: Memory) -> Memory:
        if signer := self._current():
            return memory.signing_with(signer)
        raise Refused(Code.UNAUTHENTICATED_WRITE, _WHY_NOT["locked" if self.holder else "none"])

    def as_holder(self, memory: Memory) -> Memory:
        """It reads and tries things as the key's holder, locked or not, and signs nothing."""
        return memory.signing_with(_PublicHalf(self.holder.public_key)) if self.holder else memory

    def _current(self) -> Signer | None:
        with self._guard:
            if self._clock() - self._used >= self._idle:
                self._signer = None
            return self._signer
