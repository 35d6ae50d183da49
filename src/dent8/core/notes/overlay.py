"""What a trusted write does to the notes. Nothing here can reach back into trusted state."""

from collections.abc import Sequence

from msgspec.structs import replace

from dent8.core import custody, slots
from dent8.core.fact import Fact, Kind
from dent8.core.set_aside import waits_to_be_pushed
from dent8.core.state import Table, slot_key
from dent8.core.statements import mark_bodies_erased
from dent8.core.step import Change, Step


def lay_over(step: Step, changes: Sequence[Change], twins: Sequence[str]) -> None:
    """`twins` are the notes and proposals whose value the write signed or erased."""
    _settle_twins(step, changes, twins)
    for change in changes:
        before, after = change.before, change.after
        kind = change.event.kind if change.event else None
        if _moves_slot(step, change, kind):
            _close_notes(step, after)
        if kind is Kind.QUARANTINED:
            for taken in custody.quarantine_dependants(step, after.id):
                if taken.believed and not taken.rival:
                    slots.close_rivals(step, taken)
        elif (
            (handed := custody.withdrawal(after))
            and before
            and handed != custody.withdrawal(before)
        ):
            custody.flag_dependants(step, after, handed)
        if kind is Kind.ERASED:
            mark_bodies_erased(step, after)


def _moves_slot(step: Step, change: Change, kind: Kind | None) -> bool:
    before, after = change.before, change.after
    if before is None:
        return after.believed and not after.rival
    if kind is Kind.REINFORCED:
        return step.origin.authority >= after.authority and not after.rival
    return before.believed and not after.believed and not before.rival


def _close_notes(step: Step, fact: Fact) -> None:
    """A many-valued slot keeps its notes, but for those that dispute this very fact."""
    state, slot = step.state, slot_key(fact.subject, fact.predicate)
    many = slots.many_valued(state, fact)
    successor = fact.id if fact.believed else fact.superseded_by
    for note in list(state.listed(Table.LIVE + slot)):
        if not many or note.disputes == fact.id:
            slots.close_with(step, note.id, successor)
    replaced = not many and fact.origin.seq == step.origin.seq
    for proposal in list(state.listed(Table.PROPOSAL + slot)):
        if _still_to_be_heard(step, proposal, successor):
            continue
        hold = proposal.set_aside
        granted = hold and hold.action is not Kind.ASSERTED and hold.against == fact.id
        outrun = replaced and proposal.authority <= fact.authority
        if outrun or (granted and not fact.believed):
            slots.close_with(step, proposal.id, successor)


def _still_to_be_heard(step: Step, proposal: Fact, successor: str | None) -> bool:
    """A decision that could not be pushed waits beside a teammate's, who never saw it.

    With no successor the teammate has withdrawn the fact, which is all that a retraction asked.
    """
    by_a_teammate = step.origin.source != proposal.origin.source
    return waits_to_be_pushed(proposal) and by_a_teammate and successor is not None


def _settle_twins(step: Step, changes: Sequence[Change], twins: Sequence[str]) -> None:
    state = step.state
    erasing = any(change.event and change.event.kind is Kind.ERASED for change in changes)
    signed = {
        (change.after.subject, change.after.predicate): change.after.id
        for change in changes
        if change.after.believed and change.event and change.event.body
    }
    touched = {(change.after.subject, change.after.predicate) for change in changes}
    for twin_id in twins:
        twin = state.own(twin_id)
        if twin is None or twin.erased:
            continue
        if erasing:
            erased = step.cause(Kind.ERASED, twin)
            mark_bodies_erased(step, twin)
            if twin.open:
                slots.after_closing(step, twin, erased)
        elif twin.barred:
            step.amend(twin, replace(twin, barred=False))
        elif successor := signed.get((twin.subject, twin.predicate)):
            slots.close_with(step, twin.id, successor, same_value=True)
            if twin.believed and not twin.rival and slots.many_valued(state, twin):
                # No other rule reaches its rivals there, which would dispute nothing for ever.
                slots.close_rivals(step, replace(twin, superseded_by=successor))
        elif (twin.subject, twin.predicate) not in touched and twin.believed and not twin.rival:
            # The signed text, noted under another opaque name.
            slots.close_with(step, twin.id, None)
