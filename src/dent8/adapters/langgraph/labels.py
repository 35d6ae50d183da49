"""Items that say whether they are a trusted fact or a note.

A program hands a model an item as text or as JSON, or just its value as text. The label comes
first in each, so that nothing in a value can pass for it. It is never part of the value's data,
which a program may compare, validate or put back.
"""

import builtins
from typing import Any

from langgraph.store.base import Item, SearchItem

TRUSTED = "trusted"
NOTE = "unverified note"


class NoteValue(dict[str, Any]):
    """A note's value: the dict that was put, but for how it prints."""

    def __repr__(self) -> str:
        return f"[{NOTE}] {super().__repr__()}"


class LabelledItem(Item):
    """What a get returns. LangGraph's checkpoints rebuild it from its `dict()`."""

    def __init__(self, *, label: str, value: builtins.dict[str, Any], **fields: Any) -> None:
        self.label = label
        super().__init__(value=value if self.trusted else NoteValue(value), **fields)

    @property
    def trusted(self) -> bool:
        return self.label == TRUSTED

    def dict(self) -> builtins.dict[str, Any]:
        return {"label": self.label, **super().dict(), "value": builtins.dict(self.value)}


class LabelledSearchItem(LabelledItem, SearchItem):
    """What a search returns."""
