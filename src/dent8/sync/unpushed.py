"""Signed writes that wait in review because they could not be pushed, and what each now meets."""

from dent8.core.fact import Fact
from dent8.core.notes.unpushed import waits_to_be_pushed
from dent8.core.state import Waiting
from dent8.log.same_value import facts_ever_in
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.memory.review.items import PendingItems, requested_action


class Unpushed(Result, frozen=True, kw_only=True):
    id: str
    wants: str | None  # retract or expire, if it states no value of its own
    fact: Summary  # what it states, or the fact that it asks to close
    holder: Summary | None  # another decision, which holds the slot now
    withdrawn: Summary | None  # if none does: a decision that left the slot after this was signed
    withdrawn_by: str | None


def unpushed(snapshot: Snapshot) -> list[Fact]:
    proposals = snapshot.notes.waiting_as(Waiting.PROPOSAL)
    return [proposal for proposal in proposals if waits_to_be_pushed(proposal)]


def describe(snapshot: Snapshot, proposal: Fact) -> Unpushed:
    view, wants = AsOf(snapshot), requested_action(proposal)
    fact, holder = proposal, PendingItems(snapshot).holder(proposal)
    if wants and holder:
        fact, holder = holder, _successor(snapshot, holder)
    if holder and not holder.trusted:
        holder = None
    withdrawn = None if holder else _withdrawn_since(snapshot, proposal)
    closer = withdrawn.closed_by if withdrawn else None
    return Unpushed(
        id=proposal.id,
        wants=wants,
        fact=outline(view, fact),
        holder=outline(view, holder) if holder else None,
        withdrawn=outline(view, withdrawn) if withdrawn else None,
        withdrawn_by=closer.source if closer else None,
    )


def _successor(snapshot: Snapshot, fact: Fact) -> Fact | None:
    """The believed fact that has taken this one's place, however many steps on."""
    newer = snapshot.trusted.own(fact.superseded_by or "")
    while newer and not newer.believed:
        newer = snapshot.trusted.own(newer.superseded_by or "")
    return newer


def _withdrawn_since(snapshot: Snapshot, proposal: Fact) -> Fact | None:
    for fact in facts_ever_in(snapshot, proposal.subject, proposal.predicate):
        closed_later = fact.closed_by and snapshot.position(fact.closed_by) > proposal.origin.order
        if fact.trusted and closed_later and not fact.superseded_by:
            return fact
    return None
