"""Restoring: a person takes back a verdict, and a note or a proposal waits again as it was.

It is the one way in which a closed record opens again, and it exists among the notes alone. A
decision that the verdict closed can only be signed afresh, under a new id. So the event may name
that new fact, for a record that disputed the old one or asked to change it.
"""

from dent8.core import custody, slots
from dent8.core import events as ev
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Kind, short
from dent8.core.statements import check_subject
from dent8.core.step import Step


def restore(step: Step, event: ev.Restored) -> Refusal | None:
    record = step.state.own(event.fact)
    if record is None:
        return Refusal(Code.MISSING_INITIAL_ASSERTION, f"There is no note {short(event.fact)}.")
    refusal = check_subject(step.origin, record.subject) or _check_can_return(step, record)
    if refusal:
        return refusal
    against = step.state.fact(event.against) if event.against else None
    if event.against and not (against and against.believed and against.slot == record.slot):
        return Refusal(Code.FACT_SHAPE_MISMATCH, "It would stand against an unrelated fact.")
    restored = step.cause(Kind.RESTORED, record, by=event.against)
    if record.open or not restored.believed:
        return None
    for parent in filter(None, map(step.state.fact, restored.basis)):
        if parent.set_aside:
            return Refusal(Code.WRITE_CONFLICT, f"{short(record.id)} rests on a held record.")
        handed = custody.withdrawal(parent)
        if handed:
            custody.flag(step, step.state.own(record.id) or restored, handed)
    return _retake_place(step, restored, is_repointed=against is not None)


def _check_can_return(step: Step, record: Fact) -> Refusal | None:
    name = short(record.id)
    if record.erased:
        return Refusal(Code.TERMINAL_FACT, f"{name} has been erased.")
    if record.closed_by is None and not record.kept:
        return Refusal(Code.DUPLICATE_ASSERTION, f"{name} is neither closed nor kept.")
    if record.closed_by and step.origin.authority < record.closed_by.authority:
        message = f"{record.closed_by.source} closed {name} at {record.closed_by.authority}."
        return Refusal(Code.INSUFFICIENT_AUTHORITY, f"{message} Restoring it takes as much.")
    return None


def _retake_place(step: Step, note: Fact, is_repointed: bool) -> Refusal | None:
    """A holder needs its slot to be free, and a rival needs the fact that it disputes."""
    taken = Refusal(Code.WRITE_CONFLICT, f"Another fact has the place of {short(note.id)} by now.")
    if not note.rival:
        others = (fact for fact in step.state.live(*note.slot) if fact.id != note.id)
        if not slots.many_valued(step.state, note) and any(not fact.rival for fact in others):
            return taken
        return None
    holder = step.state.fact(note.disputes or "")
    if holder is None or not holder.believed:
        return taken
    if is_repointed:
        step.cause(Kind.CONTRADICTED, holder, by=note.id, reason="same_predicate_different_value")
    return None
