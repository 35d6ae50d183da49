"""Reads the facts under one kind of subject as LangGraph items."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from langgraph.store.base import Item, SearchItem
from msgspec import Struct

from dent8.adapters.langgraph import names
from dent8.adapters.langgraph.labels import NOTE, TRUSTED, LabelledItem, LabelledSearchItem
from dent8.adapters.langgraph.names import Namespace
from dent8.core import json_text
from dent8.core.body import Body
from dent8.core.fact import Fact, Freshness
from dent8.core.state import SEP
from dent8.memory.as_of import AsOf


class StoredItem(Struct, frozen=True):
    """The fact that holds an item's slot."""

    namespace: Namespace
    key: str
    fact: Fact


class Loaded(StoredItem, frozen=True):
    body: Body
    value: dict[str, Any]

    def item(self) -> Item:
        return LabelledItem(**self._fields())

    def hit(self, score: float | None) -> SearchItem:
        return LabelledSearchItem(**self._fields(), score=score)

    def _fields(self) -> dict[str, Any]:
        written = datetime.fromtimestamp(self.fact.origin.time / 1000, UTC)
        return {
            "label": TRUSTED if self.fact.trusted else NOTE,
            "namespace": self.namespace,
            "key": self.key,
            "value": self.value,
            "written": self._as_written(),
            "created_at": written,
            "updated_at": written,
        }

    def _as_written(self) -> str | None:
        """The value's JSON, if its plain floats would print in other digits."""
        native = _as_dict(self.body.value.native if self.body.value else None)
        if repr(native) == repr(self.value):
            return None
        return json_text.write(native)


class Shelf:
    """One consistent look at a store's items."""

    def __init__(self, view: AsOf, kind: str, trusted_only: bool) -> None:
        self._view = view
        self._kind = kind
        self._trusted_only = trusted_only

    def at(self, namespace: Namespace, key: str) -> list[Loaded]:
        slot = names.slot_of(self._kind, namespace, key)
        holder = next(self._view.live(*slot), None)
        fact = holder and self._view.in_force(holder)[0]
        return [self.load(StoredItem(namespace, key, fact))] if fact and self._serves(fact) else []

    def under(self, prefix: Namespace) -> list[StoredItem]:
        """Trusted items first, and then the newest first. No value is read."""
        in_force = (
            StoredItem(held.namespace, held.key, self._view.in_force(held.fact)[0])
            for held in self.holders(prefix)
        )
        served = (held for held in in_force if self._serves(held.fact))
        return sorted(
            served, key=lambda h: (not h.fact.trusted, -h.fact.origin.order, -h.fact.index)
        )

    def holders(self, prefix: Namespace) -> Iterator[StoredItem]:
        subject = names.subject_of(self._kind, prefix)
        starts = (subject + SEP, subject + ".") if prefix else (subject,)
        first: dict[str, dict[str, Fact]] = {}
        for layer in (self._view.snapshot.trusted, self._view.snapshot.notes):
            for start in starts:
                for fact in self._view.listing(layer, start):
                    if not fact.withheld:
                        first.setdefault(fact.subject, {}).setdefault(fact.predicate, fact)
        for subject, slots in first.items():
            if namespace := names.namespace_of(subject):
                for predicate, fact in slots.items():
                    if (key := names.key_of(self._kind, predicate)) is not None:
                        yield StoredItem(namespace, key, fact)

    def load(self, held: StoredItem) -> Loaded:
        body = self._view.body(held.fact)
        # LangGraph's checkpoints cannot hold a subclass of float.
        value = _as_dict(body.value.plain if body.value else None)
        return Loaded(held.namespace, held.key, held.fact, body, value)

    def _serves(self, fact: Fact) -> bool:
        return (
            fact.freshness(self._view.valid_at) is Freshness.FRESH
            and not (fact.flag and fact.flag.suspends)
            and not fact.withheld
            and (fact.trusted or not self._trusted_only)
        )


def _as_dict(value: Any) -> dict[str, Any]:
    """Another door may have stored text or a list, where LangGraph expects a dict."""
    return value if isinstance(value, dict) else {"value": value}
