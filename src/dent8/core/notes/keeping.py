"""Keeping: a person has seen a note, and lets it through. It is then `local`, and no decision.

It takes no key, so it is the word of the door that showed the text, which stamps the write `local`.
In the log it only settles what waits for review, and what an outside write may replace. Agents are
given the note only on the machine where it was kept (`core/origins.py`).

A proposal to change a `local` note is never let in. To keep it is to make that change afresh, in
the same write, and the proposal then closes.
"""

from dent8.core import events as ev
from dent8.core import slots
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Kind, short
from dent8.core.origins import NoteOrigin
from dent8.core.statements import check_subject
from dent8.core.step import Step


def keep(step: Step, event: ev.Kept) -> Refusal | None:
    if step.origin.had_read is not NoteOrigin.LOCAL:
        return Refusal(Code.UNAUTHENTICATED_WRITE, "Only a person keeps a note: `dent8 keep`.")
    note = step.state.fact(event.fact)
    if note is None:
        return Refusal(Code.MISSING_INITIAL_ASSERTION, f"There is no note {short(event.fact)}.")
    refusal = check_can_be_kept(note) or check_subject(step.origin, note.subject)
    if refusal:
        return refusal
    if note.proposed:
        slots.close_with(step, note.id, None)
    else:
        step.cause(Kind.KEPT, note)
    return None


def check_can_be_kept(record: Fact) -> Refusal | None:
    name = short(record.id)
    if record.trusted:
        return Refusal(Code.INVALID_ARGUMENT, f"{name} is a decision. Only a note is kept.")
    if not record.open:
        return Refusal(Code.TERMINAL_FACT, f"{name} is {record.lifecycle.lower()} already.")
    if record.internal or (record.set_aside and record.set_aside.cause != Code.OUTSIDE_ORIGIN):
        what = "in quarantine" if record.quarantined else "a proposal to change a decision or file"
        message = f"{name} is {what}, and no note. Approve or reject it in `dent8 review`."
        return Refusal(Code.AWAITING_REVIEW, message)
    return None
