"""What a trusted write does to the notes. Nothing here can reach back into trusted state.

A trusted write is judged as if no note existed, so it never names one. The notes are brought into
line afterwards, from the list of what the write changed:

- Notes in a slot that it decided close, and so do the proposals that it answered.
- Notes that rest on a fact that it withdrew are flagged, or quarantined along with that fact.
- Notes with the very value that it signed close, and those with a value that it erased are erased.
  The fold sees no values, so the log lists those notes in the write's stamp.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dent8.core import custody, slots
from dent8.core.fact import Fact, Kind
from dent8.core.notes.unpushed import waits_to_be_pushed
from dent8.core.state import Table, slot_key
from dent8.core.statements import mark_bodies_erased
from dent8.core.step import Change, Step


def lay_over(step: Step, changes: Sequence[Change], same_value: Sequence[str]) -> None:
    """`same_value` are the ids of notes and proposals whose value the write signed or erased."""
    _settle_same_value(step, changes, same_value)
    for change in changes:
        if _moves_slot(step, change):
            _close_notes(step, change.after)
            _close_proposals(step, change.after)
        if change.kind is Kind.QUARANTINED:
            _quarantine_dependants(step, change.after)
        else:
            _flag_dependants(step, change)
        if change.kind is Kind.ERASED:
            mark_bodies_erased(step, change.after)


def _moves_slot(step: Step, change: Change) -> bool:
    """Whether a holder arrived, was confirmed by an equal or better, or left."""
    before, after = change.before, change.after
    if before is None:
        return after.holds_slot
    if change.kind is Kind.REINFORCED:
        return step.origin.authority >= after.authority and not after.rival
    return before.holds_slot and not after.believed


def _quarantine_dependants(step: Step, fact: Fact) -> None:
    for taken in custody.quarantine_dependants(step, fact.id):
        if taken.holds_slot:
            slots.close_rivals(step, taken)


def _flag_dependants(step: Step, change: Change) -> None:
    """Hands down a flag only if this change gave rise to it."""
    handed = custody.withdrawal(change.after)
    if handed is None or change.before is None:
        return
    if handed != custody.withdrawal(change.before):
        custody.flag_dependants(step, change.after, handed)


def _successor(fact: Fact) -> str | None:
    """The id of what stands in a trusted fact's place now: itself, its replacement, or nothing."""
    if fact.believed:
        return fact.id
    return fact.superseded_by


def _close_notes(step: Step, fact: Fact) -> None:
    """A many-valued slot keeps its notes, but for those that dispute this very fact."""
    many = slots.many_valued(step.state, fact)
    for note in list(step.state.believed(slot_key(*fact.slot))):
        if not many or note.disputes == fact.id:
            slots.close_with(step, note.id, _successor(fact))


def _close_proposals(step: Step, fact: Fact) -> None:
    """A proposal closes once an equal or better has filled its slot anew, or it has had its way."""
    successor = _successor(fact)
    asserted_now = fact.origin.seq == step.origin.seq
    filled_anew = asserted_now and not slots.many_valued(step.state, fact)
    for proposal in list(step.state.listed(Table.PROPOSAL + slot_key(*fact.slot))):
        if _still_to_be_heard(step, proposal, successor):
            continue
        overtaken = filled_anew and proposal.authority <= fact.authority
        target_gone = _asks_to_change(proposal, fact) and not fact.believed
        if overtaken or target_gone:
            slots.close_with(step, proposal.id, successor)


def _asks_to_change(proposal: Fact, fact: Fact) -> bool:
    """Whether it asks to close or reinforce this fact, and offers no value of its own."""
    set_aside = proposal.set_aside
    if set_aside is None or set_aside.action is Kind.ASSERTED:
        return False
    return set_aside.against == fact.id


def _still_to_be_heard(step: Step, proposal: Fact, successor: str | None) -> bool:
    """A decision that could not be pushed waits beside a teammate's, who never saw it.

    With no successor the teammate has withdrawn the fact, which is all that a retraction asked.
    """
    by_a_teammate = step.origin.source != proposal.origin.source
    return waits_to_be_pushed(proposal) and by_a_teammate and successor is not None


def _settle_same_value(step: Step, changes: Sequence[Change], same_value: Sequence[str]) -> None:
    erasing = any(change.kind is Kind.ERASED for change in changes)
    signed_by_slot = {
        change.after.slot: change.after.id
        for change in changes
        if change.after.believed and change.event and change.event.body
    }
    touched_slots = {change.after.slot for change in changes}
    for note_id in same_value:
        note = step.state.own(note_id)
        if note is None or note.erased:
            continue
        if erasing:
            _erase(step, note)
        elif note.barred:
            # A person has now signed the value that was once rejected.
            step.amend(note, replace(note, barred=False))
        elif note.slot in signed_by_slot:
            _give_way(step, note, signed_by_slot[note.slot])
        elif note.slot not in touched_slots and note.holds_slot:
            # The signed text, noted under another opaque name.
            slots.close_with(step, note.id, None)


def _erase(step: Step, note: Fact) -> None:
    erased = step.cause(Kind.ERASED, note)
    mark_bodies_erased(step, note)
    if note.open:
        slots.after_closing(step, note, erased)


def _give_way(step: Step, note: Fact, successor: str) -> None:
    """The signed fact takes the note's place. What rested on the note is not flagged."""
    slots.close_with(step, note.id, successor, same_value=True)
    if note.holds_slot and slots.many_valued(step.state, note):
        # No other rule reaches its rivals there, which would dispute nothing for ever.
        slots.close_rivals(step, replace(note, superseded_by=successor))
