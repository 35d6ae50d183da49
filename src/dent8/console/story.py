"""A slot's timeline in a person's words. The log's own kinds and reasons are the fold's."""

from collections.abc import Sequence
from typing import NamedTuple

from dent8.console.activity import Moment
from dent8.console.reasons import reason
from dent8.core.custody import Cause
from dent8.core.fact import Kind
from dent8.memory.as_of import AsOf
from dent8.memory.results import Summary
from dent8.memory.tracing import with_notes

_VERBS = {
    Kind.ASSERTED: "Written",
    Kind.REINFORCED: "Confirmed",
    Kind.CONTRADICTED: "Disputed with",
    Kind.SUPERSEDED: "Replaced",
    Kind.RETRIEVED: "Read by an agent",
    Kind.USED_IN_DECISION: "Used in a decision",
    Kind.CHALLENGE_REJECTED: "Refused",
}


class Row(NamedTuple):
    moment: Moment
    verb: str
    about: Summary
    why: str | None


def rows(view: AsOf, moments: Sequence[Moment]) -> list[Row]:
    return [_row(view, moment) for moment in moments]


def why(cause: str | None) -> str | None:
    """None for a cause that tells a person nothing more."""
    if cause is None or reason(cause) == cause:
        return None
    return reason(cause)


def approved_as(view: AsOf, record_id: str) -> str | None:
    """The decision that a person made of a note or a proposal."""
    snapshot = view.snapshot
    record = snapshot.require_fact(record_id)
    if record.trusted or record.closed_by is None or not record.closed_by.signed:
        return None
    in_its_slot = (fact.id for fact in snapshot.trusted.live(*record.slot))
    for name in filter(None, (record.superseded_by, *in_its_slot)):
        decision = snapshot.require_fact(name)
        if decision.trusted and record.id in (one.id for one in with_notes(view, decision)):
            return name
    return None


def _row(view: AsOf, moment: Moment) -> Row:
    kind, fact = moment.kind, moment.fact
    verb = _VERBS.get(kind, kind.removeprefix("fact.").capitalize())
    if kind in (Kind.CHALLENGE_REJECTED, Kind.CONTRADICTED) and moment.by:
        return Row(moment, verb, moment.by, why(moment.cause))
    if kind is Kind.ASSERTED and fact.authority.trusted:
        verb = "Signed"
    elif kind in (Kind.SUPERSEDED, Kind.EXPIRED) and approved_as(view, fact.fact_id):
        verb = "Approved"
    elif kind is Kind.RETRACTED and moment.authority and not fact.authority.trusted:
        verb = "Rejected"
    is_obvious = moment.cause == Cause.ORDERED
    return Row(moment, verb, fact, None if is_obvious else why(moment.cause))
