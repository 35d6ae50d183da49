"""Work that reads the whole log. It runs beside the pages, on a connection of its own."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from dent8.core.errors import Code, Refused
from dent8.log.base import wall_clock
from dent8.log.walk import Progress
from dent8.server.records import failure, record

T = TypeVar("T")
_GLANCE_SECONDS = 0.4  # a job that ends this soon needs no progress bar


class _Cancelled(Exception):
    pass


class Job(Generic[T]):
    """One run at a time: starting it again cancels the run before."""

    def __init__(self) -> None:
        self.run: Run[T] | None = None

    def start(self, work: Callable[[Progress], T]) -> None:
        self.cancel()
        self.run = run = Run(work)
        run.thread.join(_GLANCE_SECONDS)

    def cancel(self) -> None:
        if run := self.run:
            run.cancelled, self.run = True, None


class Run(Generic[T]):
    def __init__(self, work: Callable[[Progress], T]) -> None:
        self.started = wall_clock()
        self.ended: int | None = None
        self.done = self.total = 0
        self.result: T | None = None
        self.error: Refused | None = None
        self.cancelled = False
        self.thread = threading.Thread(target=self._do, args=(work,), daemon=True)
        self.thread.start()

    def _do(self, work: Callable[[Progress], T]) -> None:
        try:
            self.result = work(self._advance)
        except _Cancelled:
            pass
        except Refused as error:
            self.error = error
        except Exception as error:
            record("failure", logging.ERROR, **failure(error))
            self.error = Refused(Code.OPERATION_FAILED, "That failed. The terminal says where.")
        self.ended = wall_clock()

    def _advance(self, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.done, self.total = done, total
