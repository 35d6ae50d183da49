"""Ranks items for a query: by dent8's own search, or by the program's embeddings if it gives any.

Those vectors stay in this process, so no stored copy can be poisoned or outlive an erasure.
"""

import math
import operator
from array import array
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal

import msgspec
from langgraph.store.base import IndexConfig, ensure_embeddings, get_text_at_path

from dent8.adapters.langgraph.items import Loaded
from dent8.core.body import Evidence
from dent8.core.events import EvidenceKind
from dent8.memory.search.ranking import Query, ranked

if TYPE_CHECKING:
    from dent8.meaning.vectors import Vectors

Vector = Sequence[float]
Scored = tuple[Loaded, float | None]
KEPT_VECTORS = 50_000
_FIELDS = "langgraph:index"


def fields_as_evidence(index: Literal[False] | list[str]) -> Evidence:
    """Keeps the `index` argument of a put with its fact, for every process that searches later."""
    fields = msgspec.json.encode(index or []).decode()
    return Evidence(EvidenceKind.DIRECT_OBSERVATION, _FIELDS, summary=fields)


def ranked_by_dent8(text: str, items: Sequence[Loaded], vectors: "Vectors | None") -> list[Scored]:
    """Trusted items first. As in LangGraph's own stores, one that does not match comes last."""
    query = Query.of(text, vectors)
    scores: dict[str, float] = {}
    for trusted in (True, False):
        side = (item for item in items if item.fact.trusted is trusted)
        stated = [(item.fact, item.body.value) for item in side if item.body.value]
        scores |= {one.fact.id: one.score for one in ranked(query, stated)}
    scored = [(item, scores.get(item.fact.id)) for item in items]
    return sorted(scored, key=lambda pair: (not pair[0].fact.trusted, -(pair[1] or -math.inf)))


class Ranker:
    def __init__(self, config: IndexConfig) -> None:
        self._embeddings = ensure_embeddings(config.get("embed"))
        self._fields = config.get("fields") or ["$"]
        self._kept: dict[str, Vector] = {}

    def rank(self, query: str, items: Sequence[Loaded]) -> list[Scored]:
        texts = [self._texts(item) for item in items]
        vectors, new = self._known(texts)
        if new:
            vectors |= self._keep(new, self._embeddings.embed_documents(new))
        return _ranked(items, texts, vectors, self._embeddings.embed_query(query))

    async def arank(self, query: str, items: Sequence[Loaded]) -> list[Scored]:
        texts = [self._texts(item) for item in items]
        vectors, new = self._known(texts)
        if new:
            vectors |= self._keep(new, await self._embeddings.aembed_documents(new))
        return _ranked(items, texts, vectors, await self._embeddings.aembed_query(query))

    def _texts(self, item: Loaded) -> list[str]:
        fields = self._fields
        for evidence in item.body.evidence:
            if evidence.locator == _FIELDS:
                with suppress(msgspec.DecodeError):
                    fields = msgspec.json.decode(evidence.summary or "", type=list[str])
        return [text for field in fields for text in get_text_at_path(item.value, field)]

    def _known(self, texts: Iterable[list[str]]) -> tuple[dict[str, Vector], list[str]]:
        wanted = {text: self._kept.get(text) for some in texts for text in some}
        known = {text: vector for text, vector in wanted.items() if vector is not None}
        return known, [text for text in wanted if text not in known]

    def _keep(self, texts: list[str], vectors: Sequence[Vector]) -> dict[str, Vector]:
        new = dict(zip(texts, map(_unit, vectors), strict=True))
        if len(self._kept) > KEPT_VECTORS:
            self._kept.clear()
        self._kept.update(new)
        return new


def _ranked(
    items: Sequence[Loaded], texts: list[list[str]], vectors: Mapping[str, Vector], query: Vector
) -> list[Scored]:
    """By cosine, but trusted items first: however many notes there are, they crowd out none."""
    query = _unit(query)
    scores = {text: sum(map(operator.mul, query, vector)) for text, vector in vectors.items()}
    best = (max((scores[text] for text in some), default=None) for some in texts)
    return sorted(
        zip(items, best, strict=True),
        key=lambda pair: (not pair[0].fact.trusted, math.inf if pair[1] is None else -pair[1]),
    )


def _unit(vector: Vector) -> Vector:
    length = math.hypot(*vector) or 1.0
    return array("f", (part / length for part in vector))
