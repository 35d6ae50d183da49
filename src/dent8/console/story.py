"""A slot's timeline in a person's words. The log's own kinds and reasons are the fold's."""

from collections.abc import Sequence
from typing import NamedTuple

from dent8.console.activity import Moment
from dent8.core.authority import Authority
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
_WHY = {
    Cause.FORGED_PATH: "it claimed to be more than an agent's word",
    Cause.ORPHAN: "it names nothing that it rests on",
    Cause.BROKEN_CHAIN: "what it rests on is missing",
    Cause.UNTRUSTED_ROOT: "it rests on a tool's output alone",
    Cause.HIDDEN_TEXT: "it has hidden text",
    Cause.ORDERED: "a person put it there",
    Cause.COMPROMISED_KEY: "its key was stolen",
    Cause.ANCESTOR: "it rests on a fact in quarantine",
    "basis_withdrawn": "what it rests on was withdrawn",
    "basis_quarantined": "what it rests on is in quarantine",
    "content": "the scanner warned of its text",
    "source_invalidated": "what it came from was withdrawn",
    "ttl_elapsed": "its time had run out",
    "insufficient-authority": "its writer has too little authority",
    "uniqueness-violation": "another value holds the slot",
    "weaker-entrenchment": "more people stand behind the holder",
}


class Row(NamedTuple):
    moment: Moment
    verb: str
    about: Summary
    why: str | None
    signed_at: Authority | None


def rows(view: AsOf, moments: Sequence[Moment]) -> list[Row]:
    return [_row(view, moment) for moment in moments]


def why(cause: str | None) -> str | None:
    """None for a cause that tells a person nothing more."""
    return _WHY.get(cause or "")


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
    kind, fact, level = moment.kind, moment.fact, _signed_at(view, moment)
    verb = _VERBS.get(kind, kind.removeprefix("fact.").capitalize())
    if kind in (Kind.CHALLENGE_REJECTED, Kind.CONTRADICTED) and moment.by:
        return Row(moment, verb, moment.by, why(moment.cause), level)
    if kind is Kind.ASSERTED and fact.authority.trusted:
        verb = "Signed"
    elif kind in (Kind.SUPERSEDED, Kind.EXPIRED) and approved_as(view, fact.fact_id):
        verb = "Approved"
    elif kind is Kind.RETRACTED and level and not fact.authority.trusted:
        verb = "Rejected"
    is_obvious = moment.cause == Cause.ORDERED
    return Row(moment, verb, fact, None if is_obvious else why(moment.cause), level)


def _signed_at(view: AsOf, moment: Moment) -> Authority | None:
    """A person's verdict on a note is signed, though it stays out of the trusted chain."""
    snapshot = view.snapshot
    if snapshot.trusted.grant(moment.source) is None:
        return None
    fact, wanted = (
        snapshot.require_fact(moment.fact.fact_id),
        (moment.kind, moment.at, moment.source),
    )
    for event in (event for layer in snapshot.notes.layers for event in layer.stream(fact)):
        origin = event.origin
        if origin.signed and (event.kind, origin.time, origin.source) == wanted:
            return origin.authority
    return None
