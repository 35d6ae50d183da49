"""Changed instruction files and proposed edits, as a tray of `dent8 review`."""

from collections.abc import Iterator, Sequence

from dent8.agents import review, review_text
from dent8.agents.files.review_items import FileItem
from dent8.cli.review_loop import Card
from dent8.memory.api import Memory, caller_of


class FileTray:
    def __init__(self, memory: Memory, kind: str | None, authority: str | None) -> None:
        self._memory, self._kind, self._authority = memory, kind, authority
        self._look()

    def _look(self) -> None:
        self._items = review.files_of_kind(caller_of(self._memory), self._kind)

    def count(self) -> int:
        """The inbox counts the edits, as the proposals that they are."""
        return sum(item.kind != "edit" or self._kind == review.FILES for item in self._items)

    def cards(self) -> Iterator[Card]:
        return map(_card, self._items)

    def refreshed(self, card: Card) -> Card | None:
        """A file that has changed again comes back under a new id."""
        self._look()
        same = (item for item in self._items if _about(item) == _about(card.item))
        return next(map(_card, same), None)

    def approve(self, cards: Sequence[Card], edit: str | None = None) -> str:
        ids = [card.id for card in cards]
        return self._told(review.approve(self._memory, ids, authority=self._authority))

    def reject(self, cards: Sequence[Card]) -> str:
        ids = [card.id for card in cards]
        return self._told(review.reject(self._memory, ids, authority=self._authority))

    def _told(self, done: review.Settled) -> str:
        self._look()
        return review_text.settled(done)


def _about(item: FileItem) -> str:
    return item.id if item.kind == "edit" else item.path


def _card(item: FileItem) -> Card:
    return Card(item.id, review.FILES, review_text.item(item), item)
