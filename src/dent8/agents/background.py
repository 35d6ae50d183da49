"""Work that an agent's start may not hang on, whatever store or file system lies under it.

A call into a dead network mount or a silent server cannot be interrupted. So the work runs in a
thread, which is simply left behind if the deadline passes.
"""

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from dent8.core.errors import Code, Refused

T = TypeVar("T")


class Deadline:
    """One time limit, shared by all the tasks that it starts."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def run(self, work: Callable[[], T]) -> T:
        return BackgroundTask(work, self).result()

    def wait_for(self, thread: threading.Thread) -> None:
        thread.join(max(0, self._end - time.monotonic()))
        if thread.is_alive():
            raise Refused(Code.OPERATION_FAILED, f"It took over {self._seconds} s.")


class BackgroundTask(Generic[T]):
    """Starts at once, in a thread that does not keep the process alive."""

    def __init__(self, work: Callable[[], T], deadline: Deadline) -> None:
        self._work = work
        self._deadline = deadline
        self._failure: Exception | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def result(self) -> T:
        self._deadline.wait_for(self._thread)
        if self._failure:
            raise self._failure
        return self._result

    def _run(self) -> None:
        try:
            self._result = self._work()
        except Exception as error:
            self._failure = error
