"""Has the signatures of a long run of writes checked on another core, a page ahead of the fold.

Which key may sign is for the fold to say, and it has not got that far. So the key is guessed: the
last one that any write gave the signer. The fold then asks `check_signature` about the key that it
has chosen itself, which passes at once only if that very check has passed already. A wrong guess,
like a bad signature, costs time and changes no verdict.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self, TypeVar

from dent8.core import events as ev
from dent8.core.entry import Message
from dent8.core.errors import Refused
from dent8.core.grants import Grant
from dent8.proof.canonical import WRITE_TAG, frame
from dent8.proof.signatures import checking_once

if TYPE_CHECKING:
    from dent8.log.signature_process import SignatureProcess

T = TypeVar("T")
PAGE = 256  # writes
WORTH_A_PROCESS = 500  # signatures, which take about as long as Python does to start


class SignaturesAhead:
    """In its block, no signature is checked twice."""

    def __init__(self, grants: Iterable[Grant] = ()) -> None:
        """`grants` are those from before the first write."""
        self._keys = {grant.source: grant.key for grant in grants}
        self._opened = ExitStack()
        self._process: SignatureProcess | None = None
        self._signatures = 0

    def __enter__(self) -> Self:
        self._passed = self._opened.enter_context(checking_once())
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def of(self, items: Iterable[T], message_in: Callable[[T], Message | None]) -> Iterator[T]:
        """The same items. A refusal from them is raised in its place, after those before it."""
        due: list[T] = []
        page: list[T] = []
        refusal = None
        try:
            for item in items:
                page.append(item)
                if len(page) == PAGE:
                    self._turn_page(map(message_in, page))
                    yield from due
                    due, page = page, []
        except Refused as error:
            refusal = error
        self._turn_page(map(message_in, page))
        yield from due
        self._collect()
        yield from page
        if refusal:
            raise refusal

    def _turn_page(self, messages: Iterable[Message | None]) -> None:
        """Takes the answer for the page that is due, and asks about the one after it."""
        checks = [check for message in filter(None, messages) for check in self._guess(message)]
        self._signatures += len(checks)
        self._collect()
        if self._process and checks:
            self._process.ask(checks)
        elif self._process is None and self._signatures >= WORTH_A_PROCESS:
            from dent8.log.signature_process import SignatureProcess

            # While it starts, the fold checks this page for itself.
            self._process = SignatureProcess()
            self._opened.callback(self._process.close)

    def _collect(self) -> None:
        if self._process:
            self._passed.update(self._process.answer())

    def _guess(self, message: Message) -> Iterator[tuple[str, bytes, str]]:
        if message.signature is None:
            return
        key = self._keys.get(message.write.signers[-1])
        if key:
            yield key, frame(WRITE_TAG, message.data), message.signature
        for event in message.write.events:
            if isinstance(event, ev.Granted | ev.Rotated):
                self._keys[event.source] = event.key
