"""What an agent's MCP server does between calls, since it is the one process that stays up.

One thread keeps the vectors up to date. Another listens on a socket in the project's state folder,
and tells the prompt hook which facts are near a prompt (`delivery/nearby.py`). Neither starts
unless the user has chosen a model.
"""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from typing import TYPE_CHECKING

from dent8 import home
from dent8.core.errors import Refused
from dent8.disk import lock_beside
from dent8.meaning.choice import chosen
from dent8.memory.caller import Caller
from dent8.memory.search.catch_up import catch_up, opened_vectors
from dent8.memory.search.nearby import near

if TYPE_CHECKING:
    from dent8.meaning.vectors import Vectors

_IDLE_SECONDS = 10
_STEP = 50  # texts, between which it can be stopped
_WAIT_SECONDS = 1
_PROMPT_BYTES = 4096


@contextmanager
def resident(project: str | None, open_caller: Callable[[], Caller]) -> Iterator[None]:
    """Enter it before any other thread starts: it changes folder for a moment."""
    choice = chosen()
    with ExitStack() as stack:
        if project and choice and choice.model and os.path.isdir(home.project_folder(project)):
            keeper = _Keeper(project, open_caller)
            with suppress(OSError):  # a sandbox may forbid it, and the hook then goes by words
                listener = stack.enter_context(_listening(project))
                threading.Thread(target=keeper.answer_all, args=(listener,), daemon=True).start()
            thread = threading.Thread(target=keeper.keep_up, daemon=True)
            thread.start()
            stack.callback(thread.join, 5)
            stack.callback(keeper.stop)
        yield


@contextmanager
def _listening(project: str) -> Iterator[socket.socket]:
    folder, name = home.listening_folder(project), os.urandom(6).hex()
    os.makedirs(folder, mode=0o700, exist_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        with chdir(folder):  # a socket's path may have only about 100 bytes
            listener.bind(name)
        listener.listen()
        try:
            yield listener
        finally:
            with suppress(OSError):
                os.remove(os.path.join(folder, name))


class _Keeper:
    def __init__(self, project: str, open_caller: Callable[[], Caller]) -> None:
        self._project = project
        self._open_caller = open_caller
        self._logs: list[Vectors] = []  # the project's, and the person's own
        self._wake = threading.Event()
        self._is_stopped = False

    def stop(self) -> None:
        self._is_stopped = True
        self._wake.set()

    def keep_up(self) -> None:
        while not self._is_stopped:
            self._wake.clear()
            made = 0
            with suppress(Refused, OSError):  # the store may be down for a while
                made = self._step()
            if not made and not self._is_stopped:
                self._wake.wait(_IDLE_SECONDS)

    def _step(self) -> int:
        callers = self._open_caller().and_personal()
        opened = [(one, opened_vectors(one)) for one in callers]
        logs = [(one, vectors) for one, vectors in opened if not isinstance(vectors, str | None)]
        for _, vectors in logs:
            vectors.follow()
        self._logs = [vectors for _, vectors in logs]
        # Of several agents' servers, one does the work and the others read it.
        with lock_beside(home.vectors_file(self._project), seconds=0):
            return sum(catch_up(one, vectors, _STEP) for one, vectors in logs)

    def answer_all(self, listener: socket.socket) -> None:
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection, suppress(OSError):
                connection.settimeout(_WAIT_SECONDS)
                with connection.makefile("rb") as question:
                    prompt = question.read(_PROMPT_BYTES).decode(errors="replace")
                found = near(self._logs, prompt)
                lines = (f"{name} {cosine:.3f}\n" for name, cosine in found.items())
                connection.sendall("".join(lines).encode())
