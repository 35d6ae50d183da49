"""`whatif`: memory as it would be without some writes, beside memory as it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.errors import invalid
from dent8.core.fact import Fact
from dent8.core.notes.fold import fold_for_whatif
from dent8.core.notes.state import Drafts
from dent8.core.rows import SortedRows
from dent8.log.replay import ROWS_IN_MEMORY
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import DraftSnapshot, Snapshot
from dent8.log.walk import Damage, Fault, Progress, walk_verified
from dent8.log.withheld import for_an_agent
from dent8.memory import arguments
from dent8.memory.as_of import AsOf, nothing_known
from dent8.memory.caller import Caller
from dent8.memory.check.diff import Counts, FactDiff, FoldComparison, SlotDiff, compare
from dent8.memory.describe import names_of, outline
from dent8.memory.results import NAMED, NO_NAMES, FactNames, Result, Summary
from dent8.memory.tracing import decisions_from
from dent8.store.protocol import Writer


class Knobs(Result, frozen=True, kw_only=True):
    distrusted_sources: tuple[str, ...]
    authority_floor: Authority | None
    confidence_floor: int | None

    def remove(self, write: ev.Write) -> bool:
        claims = (e.confidence for e in write.events if isinstance(e, ev.Asserted))
        return (
            write.source in self.distrusted_sources
            or write.authority < (self.authority_floor or Authority.UNKNOWN)
            or any(confidence < (self.confidence_floor or 0) for confidence in claims)
        )


class WhatIf(Result, frozen=True, kw_only=True):
    """For one slot, that slot's fields; for the whole memory, `slots`."""

    subject: str | None = None
    predicate: str | None = None
    policy: Knobs
    changed: bool
    base: tuple[Summary, ...] = ()
    counterfactual: tuple[Summary, ...] = ()
    diffs: tuple[FactDiff, ...]  # of every slot that is listed
    refused: tuple[Summary, ...]
    slots: tuple[SlotDiff, ...] = ()
    truncated: bool
    removed_writes: int
    unknown_sources: tuple[str, ...]  # distrusted, but they have written nothing
    lost: Counts  # in the whole memory: facts that are believed, and would not be
    regained: Counts
    # Decisions that others approved or derived from a distrusted source's notes. They would stand.
    approved: tuple[Summary, ...] = ()
    fact_names: FactNames = NO_NAMES


def whatif(
    caller: Caller,
    subject: str | None = None,
    predicate: str | None = None,
    *,
    distrust: str | Sequence[str] = (),
    authority_floor: str | None = None,
    confidence_floor: int | None = None,
    limit: int = 100,
    progress: Progress | None = None,
) -> WhatIf:
    """Folds the log again without some writes, and compares. Nothing is changed."""
    from dent8.store.sqlite import SqliteStore

    knobs = _knobs(distrust, authority_floor, confidence_floor)
    if (subject is None) != (predicate is None):
        raise invalid("Give a subject and a predicate, or neither for the whole memory.")
    slot = None if subject is None or predicate is None else arguments.slot(subject, predicate)
    arguments.number(limit, "limit", 1, 100_000)
    with (
        caller.view() as real,
        closing(SqliteStore("", create=True)) as scratch,
        scratch.writing() as rows,
    ):
        if slot and next(facts_ever_in(real.snapshot, *slot), None) is None:
            raise nothing_known(*slot)

        def is_withheld(fact: Fact) -> bool:
            return real.snapshot.require_fact(fact.id).withheld

        drafts = Drafts(SortedRows(), {}, rows)
        refolded = DraftSnapshot(real.snapshot.reader, drafts, real.snapshot.now)
        other = AsOf(for_an_agent(refolded, is_withheld), links=real.links)
        removed, unknown = _refold(real.snapshot, drafts, rows, knobs, progress)
        survey = FoldComparison(real.snapshot, other.snapshot, room=limit + 1)
        compared = (compare(real, other, each) for each in ([slot] if slot else survey.slots))
        found = list(islice((each for each in compared if slot or each.changed), limit + 1))
        approved = _approved_from(real, other, knobs, slot)
        names = names_of(real, _pointed_at(found))
    one, listed = found[0] if slot else None, found[:limit]
    return WhatIf(
        subject=one.subject if one else None,
        predicate=one.predicate if one else None,
        policy=knobs,
        changed=any(each.changed for each in found),
        base=one.base if one else (),
        counterfactual=one.counterfactual if one else (),
        diffs=tuple(diff for each in listed for diff in each.diffs),
        refused=tuple(fact for each in listed for fact in each.refused),
        slots=() if one else tuple(listed),
        truncated=one.truncated if one else len(found) > limit or survey.overflowed,
        removed_writes=removed,
        unknown_sources=unknown,
        lost=survey.lost,
        regained=survey.regained,
        approved=approved,
        fact_names=names,
    )


def _pointed_at(found: Sequence[SlotDiff]) -> Iterator[str]:
    """The facts that would dispute or replace another."""
    for diff in (change.diff for each in found for change in each.diffs):
        if diff.contradicted_by:
            yield from diff.contradicted_by.counterfactual[:NAMED]
        if diff.superseded_by and diff.superseded_by.counterfactual:
            yield diff.superseded_by.counterfactual


def _approved_from(
    real: AsOf, other: AsOf, knobs: Knobs, slot: tuple[str, str] | None
) -> tuple[Summary, ...]:
    if not knobs.distrusted_sources:
        return ()
    found = decisions_from(real, lambda fact: fact.origin.source in knobs.distrusted_sources)
    there = ((fact, other.snapshot.trusted.own(fact.id)) for fact in found)
    standing = (fact for fact, same in there if same and same.believed)
    return tuple(outline(real, fact) for fact in standing if slot in (None, fact.slot))


def _knobs(distrust: str | Sequence[str], authority: str | None, confidence: int | None) -> Knobs:
    named = [distrust] if isinstance(distrust, str) else distrust
    if not named and authority is None and confidence is None:
        raise invalid("Name a source to distrust, an authority floor or a confidence floor.")
    if confidence is not None:
        arguments.number(confidence, "confidence floor", 0, 1000)
    return Knobs(
        distrusted_sources=tuple(sorted(set(filter(None, map(arguments.source, named))))),
        authority_floor=arguments.level(authority),
        confidence_floor=confidence,
    )


def _refold(
    real: Snapshot, other: Drafts, rows: Writer, knobs: Knobs, progress: Progress | None
) -> tuple[int, tuple[str, ...]]:
    """Returns how many writes were removed, and the distrusted sources that wrote none."""
    note_rows = other.note_rows
    removed, silent = 0, set(knobs.distrusted_sources)
    for stored, entry, _ in walk_verified(real, progress):
        silent.discard(entry.message.write.source)
        if entry.verdict.status == "refused":
            continue
        gone = knobs.remove(entry.message.write)
        removed += gone
        refusal = fold_for_whatif(other, entry, gone)
        if refusal:
            raise Fault(Damage.ENTRY_REFUSED, refusal.message, stored.position).refused()
        if len(note_rows.changes) >= ROWS_IN_MEMORY:
            rows.apply(note_rows.changes)
            note_rows.clear()
    return removed, tuple(sorted(silent))
