"""LangGraph's `BaseStore`, over one project's memory."""

import asyncio
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile

from langgraph.store.base import (
    BaseStore,
    GetOp,
    IndexConfig,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchOp,
    TTLConfig,
)

from dent8.adapters.langgraph import filters, names, writing
from dent8.adapters.langgraph.items import Loaded, Shelf
from dent8.adapters.langgraph.names import Namespace
from dent8.adapters.langgraph.ranking import Ranker, Scored, ranked_by_dent8
from dent8.core.errors import Refused, invalid
from dent8.core.fact import Fact, Freshness
from dent8.core.names import normal_subject
from dent8.memory import read
from dent8.memory.api import Memory, caller_of, for_agents
from dent8.memory.results import Receipt
from dent8.memory.search.catch_up import ready_vectors
from dent8.project import open


class Dent8Store(BaseStore):
    """Each item is a fact. A put or delete that the firewall refuses raises `dent8.Refused`.

    With no `memory` it opens the current folder's project, unsigned, so every put is a note.
    Each item that a read returns says whether it is a note or a trusted fact.
    `kind` is the first half of every item's subject. With `trusted_only`, reads skip notes.
    `index` and `ttl` are LangGraph's own settings.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory | None = None,
        *,
        kind: str = names.OWN_KIND,
        trusted_only: bool = False,
        index: IndexConfig | None = None,
        ttl: TTLConfig | None = None,
    ) -> None:
        if ":" in kind:
            raise invalid("`kind` is the half of a subject before its colon, such as repo.")
        self.kind = normal_subject(f"{kind}:any").partition(":")[0]
        self.memory = for_agents(memory or open.open(source="source:langgraph"))
        self.trusted_only = trusted_only
        self.index_config = index
        self.ttl_config = ttl
        self._ranker = Ranker(index) if index else None
        self._swept_at = caller_of(self.memory).log.clock()

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Reads see the store as it was before the batch, as in LangGraph's own stores."""
        ops = list(ops)
        results, found = self._read(ops)
        for place, query in self._queries(ops):
            if self._ranker:
                found[place] = self._ranker.rank(query, [item for item, _ in found[place]])
        return self._finish(ops, results, found)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        ops = list(ops)
        results, found = await asyncio.to_thread(self._read, ops)
        for place, query in self._queries(ops):
            if self._ranker:
                found[place] = await self._ranker.arank(query, [item for item, _ in found[place]])
        return await asyncio.to_thread(self._finish, ops, results, found)

    def explain(self, namespace: Namespace, key: str) -> Receipt:
        """The fact behind an item: who wrote it, and whether it can be trusted."""
        return read.explain(caller_of(self.memory), *names.slot_of(self.kind, namespace, key))

    def sweep_ttl(self) -> int:
        """Closes the notes whose TTL has run out, and counts them. No read served them anyway."""
        self._swept_at = caller_of(self.memory).log.clock()
        with caller_of(self.memory).log.batch(self.memory.signer):
            with caller_of(self.memory).view() as view:
                facts = (held.fact for held in Shelf(view, self.kind, False).holders(()))
                stale = [f for f in facts if f.freshness(view.valid_at) is Freshness.STALE]
            return sum(writing.close(self.memory, fact.id) for fact in stale if not fact.trusted)

    def _queries(self, ops: Sequence[Op]) -> list[tuple[int, str]]:
        searches = ((place, op) for place, op in enumerate(ops) if isinstance(op, SearchOp))
        return [(place, op.query) for place, op in searches if op.query]

    def _read(self, ops: Sequence[Op]) -> tuple[list[Result], dict[int, list[Scored]]]:
        """The answers that are ready, and the candidates for each get and search."""
        results: list[Result] = [None] * len(ops)
        found: dict[int, list[Scored]] = {}
        reads = [(place, op) for place, op in enumerate(ops) if not isinstance(op, PutOp)]
        if not reads:
            return results, found
        searches = self._ranker is None and self._queries(ops)
        vectors = ready_vectors(caller_of(self.memory)) if searches else None
        with caller_of(self.memory).view() as view:
            shelf = Shelf(view, self.kind, self.trusted_only)
            for place, op in reads:
                if isinstance(op, GetOp):
                    found[place] = [(item, None) for item in shelf.at(op.namespace, op.key)]
                elif min(op.limit, op.offset) < 0:
                    raise invalid("`limit` and `offset` cannot be negative.")
                elif isinstance(op, SearchOp):
                    found[place] = [(item, None) for item in self._candidates(shelf, op)]
                    if op.query and self._ranker is None:
                        items = [item for item, _ in found[place]]
                        found[place] = ranked_by_dent8(op.query, items, vectors)
                else:
                    results[place] = self._namespaces(shelf, op)
        return results, found

    def _namespaces(self, shelf: Shelf, op: ListNamespacesOp) -> list[Namespace]:
        conditions = tuple(
            one._replace(path=names.as_listed(self.kind, one.path))
            for one in op.match_conditions or ()
        )
        held = {item.namespace for item in shelf.under(_fixed_prefix(op))}
        return filters.listed(held, op._replace(match_conditions=conditions))

    def _candidates(self, shelf: Shelf, op: SearchOp) -> Iterable[Loaded]:
        loaded = map(shelf.load, shelf.under(op.namespace_prefix))
        passing = (item for item in loaded if filters.passes(item.value, op.filter or {}))
        return passing if op.query else islice(passing, op.offset + op.limit)

    def _finish(
        self, ops: Sequence[Op], results: list[Result], found: dict[int, list[Scored]]
    ) -> list[Result]:
        read: list[Fact] = []
        for place, op in enumerate(ops):
            if isinstance(op, SearchOp):
                page = found[place][op.offset : op.offset + op.limit]
                results[place] = [item.hit(score) for item, score in page]
            elif isinstance(op, GetOp):
                page = found[place]
                results[place] = page[0][0].item() if page else None
            else:
                continue
            read += (item.fact for item, _ in page if op.refresh_ttl)
        writing.renew(self.memory, read)
        if puts := {(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}:
            self._sweep_if_due()
            self._write(puts.values())
        return results

    def _write(self, puts: Iterable[PutOp]) -> None:
        """Each put is judged alone. The first refusal is raised once all have been tried."""
        refusals = []
        with caller_of(self.memory).log.batch(self.memory.signer):
            for op in puts:
                try:
                    write = writing.delete if op.value is None else writing.put
                    write(self.memory, self.kind, op)
                except Refused as refusal:
                    refusals.append(refusal)
        if refusals:
            for later in refusals[1:]:
                refusals[0].add_note(f"Also refused: {later}")
            raise refusals[0]

    def _sweep_if_due(self) -> None:
        minutes = self.ttl_config.get("sweep_interval_minutes") if self.ttl_config else None
        if (
            minutes
            and caller_of(self.memory).log.clock() - self._swept_at >= minutes * writing.MINUTE
        ):
            self.sweep_ttl()


def _fixed_prefix(op: ListNamespacesOp) -> Namespace:
    """The labels before any wildcard, which narrow the scan."""
    paths = (one.path for one in op.match_conditions or () if one.match_type == "prefix")
    return tuple(takewhile(lambda label: label != "*", next(paths, ())))
