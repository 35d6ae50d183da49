"""Has a form that is sent twice act once.

A double click sends the same bytes twice, and the browser shows only the second answer. So the
second waits for the first, and if that succeeds it is given the same answer. A refused form is
tried again, and so is one that was sent from a page loaded since.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from starlette.responses import RedirectResponse, Response

from dent8.console.state import Console, Notice

_SECONDS = 3.0


class _Done(NamedTuple):
    form: bytes  # a digest
    at: float
    onward: str
    notice: Notice
    key_state: str


class Once:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._turns = threading.Condition()
        self._running: set[bytes] = set()
        self._done: _Done | None = None
        self._pages_since = 0

    def page_was_loaded(self) -> None:
        """The first is where the form led, which can be asked for between the two clicks."""
        self._pages_since += 1
        if self._pages_since > 1:
            self._done = None

    def answer(self, url: str, body: bytes, act: Callable[[], Response]) -> Response:
        console = self._console
        form = hashlib.sha256(url.encode() + b"\n" + body).digest()
        with self._turn_of(form):
            done = self._done
            is_same = done and (done.form, done.key_state) == (form, console.key.state)
            if done and is_same and time.monotonic() - done.at < _SECONDS:
                console.notice, self._pages_since = done.notice, 0
                return RedirectResponse(done.onward, 303)
            answer = act()
            notice, onward = console.notice, answer.headers.get("location")
            if onward and notice and not notice.refused:
                self._pages_since = 0
                self._done = _Done(form, time.monotonic(), onward, notice, console.key.state)
            return answer

    @contextmanager
    def _turn_of(self, form: bytes) -> Iterator[None]:
        """Other forms do not wait, so a slow push cannot keep anyone from locking the key."""
        with self._turns:
            self._turns.wait_for(lambda: form not in self._running)
            self._running.add(form)
        try:
            yield
        finally:
            with self._turns:
                self._running.remove(form)
                self._turns.notify_all()
