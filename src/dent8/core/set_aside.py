"""Keeps a write that takes no effect: whole, as proposals or in quarantine.

A write that is refused only for being too weak is worth a person's look, and one with no chain of
custody is evidence. So each stays in the log, and each of its events becomes a record: a `Fact`
whose `set_aside` says why, and what action it asked for. Such a record holds no slot and cannot be
cited. It is never let in later: to approve a proposal is to sign a new write with the same text.
"""

from msgspec.structs import replace

from dent8.core import custody
from dent8.core import events as ev
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Kind, Origin, SetAside
from dent8.core.origins import NoteOrigin
from dent8.core.statements import check_subject, new_fact
from dent8.core.step import Step

# Refusals on strength. Each is recorded against the fact that withstood it.
CHALLENGES = frozenset(
    {
        Code.INSUFFICIENT_AUTHORITY,
        Code.LAUNDERED_AUTHORITY,
        Code.CANONICAL_CONTRADICTION,
        Code.WEAKER_ENTRENCHMENT,
    }
)
# The refusals that leave a proposal.
KEPT = CHALLENGES | {Code.BELOW_AUTHORITY_FLOOR, Code.OUTSIDE_ORIGIN}


def can_set_aside(write: ev.Write) -> bool:
    return all(isinstance(event, ev.Statement) for event in write.events)


def records_to_set_aside(step: Step, write: ev.Write, set_aside: SetAside) -> list[Fact]:
    """One record for each event that says something of its own, so that every body has an owner.

    A supersession or a contradiction says nothing beyond the assertion that comes with it.
    """
    records = []
    for index, event in enumerate(write.events):
        record_id = ev.fact_id(event, write.nonce, write.source, write.authority)
        if isinstance(event, ev.Asserted):
            record = new_fact(event, record_id, step.origin, index)
            records.append(replace(record, set_aside=set_aside))
        elif isinstance(event, ev.Closing | ev.Reinforced):
            target = step.state.fact(event.fact)
            if target is None:
                continue
            action = replace(set_aside, action=Kind(ev.kind_of(event)), against=target.id)
            record = Fact(record_id, *target.slot, _asking(step.origin, target), index, event.body)
            records.append(replace(record, set_aside=action, changed_at=step.origin.time))
    return records


def _asking(writer: Origin, target: Fact) -> Origin:
    """A request bears the names of its target, which may be text from outside."""
    if target.origin.had_read is NoteOrigin.OUTSIDE and not target.kept:
        return replace(writer, had_read=NoteOrigin.OUTSIDE)
    return writer


def check_records(step: Step, records: list[Fact]) -> Refusal | None:
    """Being set aside is no way to reuse an id, or to get round a grant's scope."""
    ids = {record.id for record in records}
    if len(ids) < len(records) or any(step.state.fact(record_id) for record_id in ids):
        return Refusal(Code.DUPLICATE_ASSERTION, "The write repeats an event that is stored.")
    for record in records:
        refusal = check_subject(step.origin, record.subject)
        if refusal:
            return refusal
    return None


def keep(step: Step, records: list[Fact]) -> None:
    for record in records:
        kind = Kind.QUARANTINED if record.quarantined else Kind.PROPOSED
        step.open(kind, record)
        for parent in record.basis:
            if step.state.fact(parent):
                custody.link(step, parent, record.id)
