"""Work that an agent's start may not hang on, whatever store or file system lies under it."""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from dent8.core.errors import Code, Refused

T = TypeVar("T")
MOST_SECONDS = 10
# A process that gets less of a core than this is waiting, even on a crowded machine.
_BUSY = 0.01


class BackgroundTask(Generic[T]):
    """Starts at once, in a thread that does not keep the process alive."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._done: list[T] = []
        self._failure: Exception | None = None
        self._deadline = time.monotonic() + MOST_SECONDS
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._done.append(work())
        except Exception as error:
            self._failure = error

    def result(self, idle_seconds: float = MOST_SECONDS) -> T:
        """Waits while the process computes, and gives up once it has stood idle for so long."""
        while self._thread.is_alive():
            used, left = time.process_time(), self._deadline - time.monotonic()
            self._thread.join(max(0, min(idle_seconds, left)))
            if not self._thread.is_alive():
                break
            if left <= idle_seconds:
                raise Refused(Code.OPERATION_FAILED, f"It took over {MOST_SECONDS} s.")
            if time.process_time() - used < _BUSY * idle_seconds:
                raise Refused(Code.STORE_LOCKED, "The store is locked, or does not answer.")
        if self._failure:
            raise self._failure
        return self._done[0]
