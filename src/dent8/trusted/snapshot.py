"""One look at trusted memory: the chain's state, and the signed texts that it commits to.

State holds no text, so texts are fetched from the store. The store is only asked for them, and is
not believed: a text is served only if it is the one whose commitment was signed. The position of a
write, which is the store's word too, does nothing but say where to ask.
"""

from collections.abc import Mapping
from typing import Protocol

from dent8.core.body import Body, Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, FactEvent, Origin, short
from dent8.core.state import Head, TrustedState, no_first_write
from dent8.proof.canonical import commitment


class Bodies(Protocol):
    """All that is asked of a store here."""

    def body(self, position: int, event: int) -> bytes | None: ...


class TrustedSnapshot:
    def __init__(
        self, trusted: TrustedState, positions: Mapping[int, int], bodies: Bodies, now: int
    ) -> None:
        self.trusted = trusted
        self.positions = positions  # where the store has each trusted write, by its `seq`
        self.now = now
        self._bodies = bodies

    @property
    def head(self) -> Head:
        head = self.trusted.head
        if head is None:
            raise no_first_write()
        return head

    def position(self, origin: Origin) -> int:
        """Where in this log a write is."""
        if origin.position is not None:
            return origin.position
        return self.positions[origin.order]

    def body_at(self, position: int, index: int, committed: str | None) -> Body | None:
        """An event's body, unless it is gone or is not the one that the event commits to."""
        if committed is None:
            return None
        salted = self._bodies.body(position, index)
        if not salted or commitment(salted) != committed:
            return None
        return Body.parse(salted)

    def verified_body(self, record: Fact | FactEvent) -> Body | None:
        return self.body_at(self.position(record.origin), record.index, record.body)

    def body(self, fact: Fact) -> Body:
        """A fact's body, to be served. An erased one is empty; a tampered one is refused."""
        if fact.erased or fact.body is None:
            return Body()
        body = self.verified_body(fact)
        if body is None:
            raise _damaged(fact)
        return body

    def value(self, fact: Fact) -> Value | None:
        """A fact's value, to be compared. A lost one equals nothing, so it can be replaced."""
        body = self.verified_body(fact)
        if body is None:
            return None
        return body.value


def _damaged(fact: Fact) -> Refused:
    name = f"{fact.subject} {fact.predicate} ({short(fact.id)})"
    if fact.memo:
        name = f"the fact {short(fact.id)}"
    return Refused(
        Code.CORRUPT_EVENT,
        f"The stored value of {name} is not the one that was written, so it is not served. "
        "`dent8 verify` shows the damage.",
    )
