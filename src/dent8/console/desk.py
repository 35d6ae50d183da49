"""What the person has in hand in the inbox: the pages they were shown, their ticks and drafts.

It is kept here and not in the browser, so it outlasts a verdict, a locked key and a new link.
"""

import secrets
import threading
from dataclasses import dataclass, field

_LOOKS = 50


@dataclass
class Look:
    """One page of the inbox, from when it was asked for. Verdicts lead back to these items."""

    kind: str | None
    after: str | None
    next: str | None
    beyond: int  # how many waited on other pages
    marks: dict[str, str | None]  # by id, in the page's order: each as it was last shown
    decided: set[str] = field(default_factory=set)
    name: str = field(default_factory=lambda: secrets.token_hex(6))

    def nearest(self, item_id: str, still_here: set[str]) -> str | None:
        """That item, or else the first after it, or else the last before it."""
        order = list(self.marks)
        if item_id not in order:
            return None
        place = order.index(item_id)
        around = (*order[place:], *reversed(order[:place]))
        return next((name for name in around if name in still_here), None)


class Desk:
    def __init__(self) -> None:
        self.ticked: set[str] = set()  # marks, so an item that changes is no longer ticked
        self.drafts: dict[str, str] = {}  # unsigned edits, by id
        self.reasons: dict[str, str] = {}  # to give a teammate, by the id of what they sent
        self._looks: dict[str, Look] = {}
        self._lock = threading.Lock()

    def look(self, name: str | None) -> Look | None:
        return self._looks.get(name or "")

    def add(self, look: Look) -> None:
        with self._lock:
            self._looks[look.name] = look
            if len(self._looks) > _LOOKS:
                del self._looks[next(iter(self._looks))]
