"""Items that say whether they are a trusted fact or a note.

A program hands a model an item as text or as JSON, or just its value as text. The label comes
first in each, so that nothing in a value can pass for it. It is never part of the value's data,
which a program may compare, validate or put back.

A value holds plain floats, since a strict checkpoint cannot restore a subclass of `float`. Where
one would print in other digits than were stored, like 3.1 for 3.10, the item also has the value's
JSON as `written`, and the value prints from that.
"""

import builtins
import json
from typing import Any

from langgraph.store.base import Item, SearchItem

from dent8.core import json_text

TRUSTED = "trusted"
NOTE = "unverified note"


class WrittenValue(dict[str, Any]):
    """The dict that was put, but for how its numbers print."""

    def __init__(self, value: dict[str, Any], written: str | None = None) -> None:
        super().__init__(value)
        self._written = written

    @property
    def written(self) -> str | None:
        """Its JSON as stored, unless the program has changed it since."""
        # Equality would miss a change from 1 to True.
        if self._written and repr(json.loads(self._written)) == super().__repr__():
            return self._written
        return None

    def __repr__(self) -> str:
        if self.written:
            return repr(json_text.parse(self.written))
        return super().__repr__()


class NoteValue(WrittenValue):
    """A note's value, which prints its label too."""

    def __repr__(self) -> str:
        return f"[{NOTE}] {super().__repr__()}"


class LabelledItem(Item):
    """What a get returns. LangGraph's checkpoints rebuild it from its `dict()`."""

    def __init__(
        self,
        *,
        label: str,
        value: builtins.dict[str, Any],
        written: str | None = None,
        **fields: Any,
    ) -> None:
        self.label = label
        if not self.trusted:
            value = NoteValue(value, written)
        elif written:
            value = WrittenValue(value, written)
        super().__init__(value=value, **fields)

    @property
    def trusted(self) -> bool:
        return self.label == TRUSTED

    def dict(self) -> builtins.dict[str, Any]:
        fields = {"label": self.label, **super().dict(), "value": builtins.dict(self.value)}
        if isinstance(self.value, WrittenValue) and self.value.written:
            written = self.value.written
            fields |= {"value": WrittenValue(self.value, written), "written": written}
        return fields


class LabelledSearchItem(LabelledItem, SearchItem):
    """What a search returns."""
