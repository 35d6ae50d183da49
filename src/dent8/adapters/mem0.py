"""dent8 as the record and Mem0 as its index. Mem0 suggests ids; the log says what they are."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from dent8.core.errors import invalid
from dent8.core.fact import MEMO_SUBJECT, Fact, Freshness, Lifecycle
from dent8.core.names import normal_subject
from dent8.core.origins import NoteOrigin
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.extras import needing
from dent8.log.snapshot import ID
from dent8.memory import arguments
from dent8.memory.api import Memory, caller_of, for_agents
from dent8.memory.as_of import AsOf
from dent8.memory.describe import summary
from dent8.memory.results import Summary

with needing("mem0"):
    import mem0

Record = Mapping[str, Any]  # one memory, as Mem0 returns it
Reason = Literal[
    "planted",
    "edited",
    "duplicate",
    "erased",
    "damaged",
    "quarantined",
    "held",
    "retracted",
    "superseded",
    "expired",
    "suspended",
    "stale",
    "not_yet_valid",
]
TAMPERING = ("planted", "edited")
DEEPEST_SEARCH = 10_000
_INDEXED = (None, "not_yet_valid")  # time alone makes the second valid, with no write to follow
_FEW = 5  # new facts, which are cheaper to look up one by one than by listing all of Mem0


class Hit(Struct, frozen=True):
    fact: Summary  # read from the log, and never from Mem0
    score: float


class Dropped(Struct, frozen=True):
    """A record of Mem0's that the log does not bear out. Its text is left out: it may be poison."""

    mem0_id: str
    fact_id: str | None
    reason: Reason


class MirrorHits(Struct, frozen=True):
    hits: tuple[Hit, ...]
    dropped: tuple[Dropped, ...]


class MirrorChanges(Struct, frozen=True):
    added: int
    removed: tuple[Dropped, ...]


class Mem0Mirror:
    """Write to `memory` through any door, and search here.

    The records live under a Mem0 `user_id` of the project's own. Nothing else in Mem0 is touched.
    """

    def __init__(self, memory: Memory, index: Any) -> None:
        if not isinstance(index, mem0.Memory):
            raise invalid("The index must be a `mem0.Memory`: not the hosted or the async client.")
        self.memory = for_agents(memory)
        self.index = index
        self.user_id = f"dent8:{memory.project_id}"
        self._lock = threading.RLock()
        self._indexed: set[str] = set()  # the facts that Mem0 is known to have
        self._size: int | None = None  # of the log, when it was last followed
        self._erasures = 0  # how many the log had when Mem0 was last cleared of them

    def search(self, query: str, *, limit: int = 10, subject: str | None = None) -> MirrorHits:
        """The best `limit` trusted facts, then the best `limit` notes, and what was dropped."""
        arguments.number(limit, "limit", 1, 1000)
        arguments.query(query)
        narrowing = {} if subject is None else {"dent8_subject": normal_subject(subject)}
        with self._lock:
            erased = self._delete_erased()
            self._follow()
            # Trusted facts are searched apart, so that no number of notes can crowd one out.
            trusted = self._search(query, limit, {"dent8_tier": "trusted", **narrowing}, True)
            notes = self._search(query, limit, narrowing, False)
        dropped = tuple(dict.fromkeys(erased + trusted.dropped + notes.dropped))
        return MirrorHits(trusted.hits + notes.hits, _reported(dropped))

    def sync(self, *, rebuild: bool = False) -> MirrorChanges:
        """Makes Mem0 match the log. With `rebuild`, every vector is computed again."""
        with self._lock:
            records = self._records({})
            with caller_of(self.memory).view() as view:
                checked = _checked(view, records)
            copies = {} if rebuild else checked.copies
            kept = set(copies.values())
            for record in records:
                if record["id"] not in kept:
                    self._delete(record["id"])
            self._indexed, self._size = set(copies), None
            removed = tuple(drop for drop in checked.dropped if drop.reason not in _INDEXED)
            return MirrorChanges(self._follow(), _reported(removed))

    def _search(
        self, query: str, limit: int, filters: Mapping[str, str], trusted: bool
    ) -> MirrorHits:
        """Asks for more until dropped records no longer take the places of good ones."""

        def fetch(top_k: int) -> Any:
            scope = {"user_id": self.user_id, **filters}
            return self.index.search(query, top_k=top_k, filters=scope)

        for records in _widening(fetch, 4 * limit, self._unfiltered_size()):
            with caller_of(self.memory).view() as view:
                checked = _checked(view, records, filters)
                best = [pair for pair in checked.served if pair[1].trusted is trusted][:limit]
                hits = tuple(Hit(summary(view, fact), record["score"]) for record, fact in best)
            if len(hits) == limit or len(records) >= DEEPEST_SEARCH:
                break
        return MirrorHits(hits, tuple(checked.dropped))

    def _unfiltered_size(self) -> int:
        """How many records FAISS ranks, anyone's, before it filters them. 0 for other stores."""
        vectors = getattr(self.index.vector_store, "index", None)
        size = getattr(vectors, "ntotal", 0)
        return size if isinstance(size, int) else 0

    def _delete_erased(self) -> tuple[Dropped, ...]:
        """Erased text must not wait in Mem0 for a `sync` that nobody runs."""
        with caller_of(self.memory).view() as view:
            if view.snapshot.size == self._size:
                return ()
            layers = view.snapshot.notes.layers
            erasures = sum(1 for layer in layers for _ in walk(layer.rows, Table.ERASED))
        if erasures == self._erasures:
            return ()
        records = self._records({})
        with caller_of(self.memory).view() as view:
            dropped = _checked(view, records).dropped
        erased = tuple(drop for drop in dropped if drop.reason == "erased")
        for drop in erased:
            self._delete(drop.mem0_id)
        self._erasures = erasures
        return erased

    def _delete(self, mem0_id: str) -> None:
        self.index.delete(mem0_id)
        self._clear_history(mem0_id)

    def _follow(self) -> int:
        """Indexes what the log has gained, and counts it. No lock of the log's waits for Mem0."""
        with caller_of(self.memory).view() as view:
            if (size := view.snapshot.size) == self._size:
                return 0
            holders = (f for layer in view.snapshot.notes.layers for f in view.listing(layer))
            believed = (f for holder in holders for f in (*view.stand_ins(holder), holder))
            new = {
                fact.id: (_text(view, fact), _labels(fact))
                for fact in believed
                if fact.id not in self._indexed and _why_dropped(view, fact) in _INDEXED
            }
        # An earlier run, or another process, may have indexed some of them already.
        asked = [{"dent8_fact": name} for name in new] if len(new) <= _FEW else [{}]
        there = [record for filters in asked for record in self._records(filters)]
        with caller_of(self.memory).view() as view:
            self._indexed |= _checked(view, there).copies.keys()
        missing = [name for name in new if name not in self._indexed]
        for name in missing:
            text, labels = new[name]
            added = self.index.add(text, user_id=self.user_id, metadata=labels, infer=False)
            self._indexed.add(name)
            self._clear_history(added["results"][0]["id"])
        self._size = size
        return len(missing)

    def _records(self, filters: Mapping[str, str]) -> list[Record]:
        def fetch(top_k: int) -> Any:
            scope = {"user_id": self.user_id, **filters}
            return self.index.get_all(filters=scope, top_k=top_k, show_expired=True)

        *_, records = _widening(fetch, 1000)
        return records

    def _clear_history(self, mem0_id: str) -> None:
        """Mem0 keeps each text in its history for good, and has no call to remove one."""
        history = self.index.db
        with history._lock, history.connection:
            history.connection.execute("PRAGMA secure_delete = ON")
            history.connection.execute("DELETE FROM history WHERE memory_id = ?", (mem0_id,))


def _widening(
    fetch: Callable[[int], Any], top_k: int, unfiltered: int = 0
) -> Iterator[list[Record]]:
    """Ever longer answers, until one is complete: Mem0 has no paging.

    A store that filters after it has cut its ranking can give a short answer that is not complete,
    unless it was asked for all of its `unfiltered` records.
    """
    while True:
        records = fetch(top_k)["results"]
        yield records
        if len(records) >= top_k:
            top_k *= 4
        elif top_k < unfiltered:
            top_k = unfiltered
        else:
            return


def _text(view: AsOf, fact: Fact) -> str:
    value = view.body(fact).value
    subject = None if fact.subject == MEMO_SUBJECT else fact.subject
    predicate = None if fact.memo else fact.predicate
    return " ".join(filter(None, (subject, predicate, value.text if value else None)))


def _labels(fact: Fact) -> dict[str, str]:
    tier = "trusted" if fact.trusted else "note"
    return {"dent8_fact": fact.id, "dent8_tier": tier, "dent8_subject": fact.subject}


class _Checked(Struct):
    served: list[tuple[Record, Fact]]
    dropped: list[Dropped]
    copies: dict[str, str]  # each fact that belongs in Mem0, and the id of its one true copy


def _checked(view: AsOf, records: list[Record], asked: Mapping[str, str] | None = None) -> _Checked:
    checked = _Checked([], [], {})
    for record in records:
        fact = _named(view, record)
        reason = _why_dropped(view, fact) if fact else "planted"
        if fact and reason in _INDEXED:
            if not _is_copy(view, record, fact) or (asked or {}).items() - _labels(fact).items():
                reason = "edited"
            elif fact.id in checked.copies:
                reason = "duplicate"
            else:
                checked.copies[fact.id] = record["id"]
        if reason:
            checked.dropped.append(Dropped(record["id"], fact.id if fact else None, reason))
        elif fact:
            checked.served.append((record, fact))
    return checked


def _named(view: AsOf, record: Record) -> Fact | None:
    name = (record.get("metadata") or {}).get("dent8_fact")
    if not (isinstance(name, str) and ID.fullmatch(name)):
        return None
    fact = view.snapshot.notes.fact(name)
    return fact and view.as_read(fact)


def _is_copy(view: AsOf, record: Record, fact: Fact) -> bool:
    found = record["memory"], record["metadata"], record.get("expiration_date")
    return bool(found == (_text(view, fact), _labels(fact), None))


def _why_dropped(view: AsOf, fact: Fact) -> Reason | None:
    """Why a fact is not served, if it is not."""
    reasons: dict[Reason, object] = {
        "erased": fact.erased,
        "damaged": fact.body and not view.snapshot.verified_body(fact),  # in the log's own store
        "quarantined": fact.quarantined,
        # Not even for the session that wrote it, since others read the same index.
        "held": view.origin_of(fact) is NoteOrigin.OUTSIDE,
        "planted": fact.proposed or fact.internal,  # the mirror never indexes these
        "superseded": fact.lifecycle is Lifecycle.SUPERSEDED,
        "retracted": fact.lifecycle is Lifecycle.RETRACTED,
        "expired": not fact.open,
        "suspended": fact.flag and fact.flag.suspends,
        "stale": fact.freshness(view.valid_at) is Freshness.STALE,
        "not_yet_valid": fact.freshness(view.valid_at) is Freshness.NOT_YET_VALID,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _reported(dropped: tuple[Dropped, ...]) -> tuple[Dropped, ...]:
    if count := sum(drop.reason in TAMPERING for drop in dropped):
        logging.getLogger("dent8").warning("Mem0 held %d planted or edited records.", count)
    return dropped
