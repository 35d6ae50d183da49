"""The structural difference between two folds of one log."""

from collections import Counter, deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from msgspec.structs import replace

from dent8.core.fact import Fact
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf
from dent8.memory.check.verify import differing
from dent8.memory.describe import SHOWN, lifecycle_of, summary
from dent8.memory.results import Result, Summary

Slot = tuple[str, str]
_ID_LENGTH = 64


class Both(Result, frozen=True, kw_only=True):
    base: Any
    counterfactual: Any


class Diff(Result, frozen=True, kw_only=True):
    """Of a changed fact, each aspect that differs."""

    kind: Literal["appeared", "disappeared", "changed"]
    lifecycle: Both | None = None
    value: Both | None = None  # in the original's format; here a fact's id fixes its value
    superseded_by: Both | None = None
    contradicted_by: Both | None = None
    evidence_count: Both | None = None  # its own evidence, and the sources that back it
    served: Both | None = None  # whether a read of the slot answers with it
    flagged: Both | None = None
    scope: Both | None = None


class FactDiff(Result, frozen=True, kw_only=True):
    fact_id: str
    diff: Diff
    fact: Summary  # as it is now
    cosigners: tuple[str, ...]


class SlotDiff(Result, frozen=True, kw_only=True):
    subject: str
    predicate: str
    changed: bool
    base: tuple[Summary, ...]
    counterfactual: tuple[Summary, ...]
    diffs: tuple[FactDiff, ...]
    refused: tuple[Summary, ...]  # they stay refused, whatever once stood in their way
    truncated: bool  # each list has the newest 100


class Counts(Result, frozen=True, kw_only=True):
    trusted: int
    notes: int


class FoldComparison:
    """One pass over both folds: what is lost and regained, and which slots are worth comparing."""

    def __init__(self, real: Snapshot, other: Snapshot, room: int) -> None:
        self.overflowed = False
        lost, regained = Counter[bool](), Counter[bool]()
        # Changes of belief before lesser ones, and among each, trusted facts before notes.
        ranks: list[dict[Slot, None]] = [{}, {}, {}, {}]
        for name, is_own_row in _touched(real, other):
            now = real.require_fact(name)
            then = _counterpart(other, now)
            if now.internal or not (_admitted(now) or _admitted(then)):
                continue
            moved = now.believed != bool(then and then.believed)
            if moved and is_own_row:
                (lost if now.believed else regained)[now.trusted] += 1
            rank, slot = ranks[2 * (not moved) + (not now.trusted)], (now.subject, now.predicate)
            if len(rank) < room:
                rank[slot] = None
            elif slot not in rank:
                self.overflowed = True
        self.slots = list(dict.fromkeys(slot for rank in ranks for slot in sorted(rank)))
        self.lost = Counts(trusted=lost[True], notes=lost[False])
        self.regained = Counts(trusted=regained[True], notes=regained[False])


def compare(real: AsOf, other: AsOf, slot: Slot) -> SlotDiff:
    """Removing writes makes no fact, so the real fold has every fact that either has."""
    served = [{fact.id for fact in view.holders(*slot)} for view in (real, other)]
    base, counterfactual, refused = (deque[Fact](maxlen=SHOWN + 1) for _ in range(3))
    diffs = deque[tuple[Fact, Diff]](maxlen=SHOWN + 1)
    # Trusted facts last, so that no flood of notes pushes one off a list.
    for now in _notes_first(real.snapshot, slot):
        then = _counterpart(other.snapshot, now)
        if now.proposed:
            refused.append(now)
        if _admitted(now):
            base.append(now)
        if then and _admitted(then):
            counterfactual.append(then)
        if diff := _diff(_aspects(real, now, served[0]), _aspects(other, then, served[1])):
            diffs.append((now, diff))
    return SlotDiff(
        subject=slot[0],
        predicate=slot[1],
        changed=bool(diffs),
        base=_shown(real, base),
        # What is withheld from this reader now is withheld in a counterfactual too.
        counterfactual=tuple(
            replace(fact, stored=real.body(real.snapshot.require_fact(fact.fact_id)).value)
            for fact in _shown(other, counterfactual)
        ),
        diffs=tuple(
            FactDiff(
                fact_id=fact.id,
                diff=diff,
                fact=summary(real, fact),
                cosigners=tuple(origin.source for origin in fact.cosigners),
            )
            for fact, diff in list(diffs)[-SHOWN:]
        ),
        refused=_shown(real, refused),
        truncated=max(len(base), len(counterfactual), len(refused), len(diffs)) > SHOWN,
    )


def _touched(real: Snapshot, other: Snapshot) -> Iterator[tuple[str, bool]]:
    """The facts whose own row differs, and then those whose backers do."""
    for table in (Table.FACT, Table.BACKER):
        for ours, theirs in zip(real.notes.layers, other.notes.layers, strict=True):
            for key in differing(walk(ours.rows, table), walk(theirs.rows, table)):
                if real.notes.fact(name := key[1 : 1 + _ID_LENGTH]):
                    yield name, table is Table.FACT


def _notes_first(snapshot: Snapshot, slot: Slot) -> Iterator[Fact]:
    for trusted in (False, True):
        yield from (fact for fact in facts_ever_in(snapshot, *slot) if fact.trusted == trusted)


def _counterpart(other: Snapshot, fact: Fact) -> Fact | None:
    """No counterfactual brings back what was erased, even where the erasure lost its target."""
    then = other.notes.fact(fact.id)
    return fact if then and fact.erased and not then.erased else then


def _admitted(fact: Fact | None) -> bool:
    return fact is not None and fact.set_aside is None


def _aspects(view: AsOf, fact: Fact | None, served: set[str]) -> dict[str, Any] | None:
    if fact is None or not _admitted(fact):
        return None
    notes = view.snapshot.notes
    backers = sum(layer.tally(fact.id).backers for layer in notes.layers)
    rivals = (name for layer in notes.layers for name in layer.rival_ids(fact.id))
    return {
        "lifecycle": lifecycle_of(view, fact),
        "superseded_by": fact.superseded_by,
        "contradicted_by": tuple(islice(rivals, SHOWN)),
        "evidence_count": fact.evidence + backers,
        "served": fact.believed and fact.id in served,
        "flagged": fact.believed and fact.flag is not None,
        "scope": fact.scope,
    }


def _diff(now: dict[str, Any] | None, then: dict[str, Any] | None) -> Diff | None:
    if now == then:
        return None
    if now is None or then is None:
        return Diff(kind="appeared" if now is None else "disappeared")
    changes = {n: Both(base=now[n], counterfactual=then[n]) for n in now if now[n] != then[n]}
    return Diff(kind="changed", **changes)


def _shown(view: AsOf, facts: deque[Fact]) -> tuple[Summary, ...]:
    newest = sorted(list(facts)[-SHOWN:], key=view.snapshot.log_order)
    return tuple(summary(view, fact) for fact in newest)
