"""Keeps a write that takes no effect: whole, as proposals or in quarantine."""

from msgspec.structs import replace

from dent8.core import custody
from dent8.core import events as ev
from dent8.core.body import Body, Evidence
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Kind, SetAside
from dent8.core.statements import check_scope, new_fact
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
KEPT = CHALLENGES | {Code.BELOW_AUTHORITY_FLOOR}
_REPLACES = "dent8:replaces:"


def can_set_aside(write: ev.Write) -> bool:
    return all(isinstance(event, ev.Statement) for event in write.events)


def waits_to_be_pushed(fact: Fact) -> bool:
    """Whether it is a signer's own decision, which is a proposal only for want of a push."""
    put_forward = fact.set_aside is not None and fact.set_aside.cause == Code.AWAITING_REVIEW
    return put_forward and fact.authority.trusted


def target_mark(fact_id: str) -> Evidence:
    """Names what an unpushed decision replaces. Format 1 allows no supersession in a proposal."""
    return Evidence(ev.EvidenceKind.USER_STATEMENT, _REPLACES + fact_id)


def is_target_mark(item: Evidence) -> bool:
    return item.locator.startswith(_REPLACES)


def marked_target(fact: Fact, body: Body | None) -> str | None:
    """The mark counts only under a signature, so a note cannot aim its approval at a fact."""
    if body is None or not waits_to_be_pushed(fact):
        return None
    marks = filter(is_target_mark, reversed(body.evidence))
    return next((mark.locator.removeprefix(_REPLACES) for mark in marks), None)


def records_to_set_aside(step: Step, write: ev.Write, hold: SetAside) -> list[Fact]:
    """One record for each event that says something of its own, so that every body has an owner."""
    records = []
    for index, event in enumerate(write.events):
        name = ev.fact_id(event, write.nonce, write.source, write.authority)
        if isinstance(event, ev.Asserted):
            records.append(replace(new_fact(event, name, step.origin, index), set_aside=hold))
        elif isinstance(event, ev.Closing | ev.Reinforced) and (
            fact := step.state.fact(event.fact)
        ):
            wish = replace(hold, action=Kind(ev.kind_of(event)), against=fact.id)
            record = Fact(name, fact.subject, fact.predicate, step.origin, index, event.body)
            records.append(replace(record, set_aside=wish, changed_at=step.origin.time))
    return records


def check_records(step: Step, records: list[Fact]) -> Refusal | None:
    """Being held is no way round a grant's scope."""
    names = {record.id for record in records}
    if len(names) < len(records) or any(map(step.state.fact, names)):
        return Refusal(Code.DUPLICATE_ASSERTION, "The write repeats an event that is stored.")
    return next(filter(None, (check_scope(step.origin, r.subject) for r in records)), None)


def keep(step: Step, records: list[Fact]) -> None:
    for record in records:
        step.open(Kind.QUARANTINED if record.quarantined else Kind.PROPOSED, record)
        for parent in record.basis:
            if step.state.fact(parent):
                custody.link(step, parent, record.id)
