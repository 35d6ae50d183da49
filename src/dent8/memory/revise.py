"""The writes about a fact that is there already: reinforce, retract, expire, and a use of it."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import plan, slots
from dent8.core.body import Body, Evidence
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, short
from dent8.core.state import State
from dent8.log.snapshot import Snapshot
from dent8.memory import arguments, reschedule, twins
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.local_notes import note_use
from dent8.memory.refusal_texts import waits
from dent8.memory.results import Written
from dent8.memory.write import completed, with_names

_RETRACTION = ev.Retracted("", "user_deleted")
_EXPIRY = ev.Expired("", "policy_retention")


def reinforce(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    evidence: Sequence[Evidence] = (),
    reason: str | None = None,
    authority: str | None = None,
    source: str | None = None,
) -> Written:
    """Backs what a slot holds. From an equal, it also renews a stale or flagged fact."""

    def build(builder: WriteBuilder) -> Written:
        facts = targets(builder, subject, predicate, slots.holders)
        if builder.in_trusted_chain and not facts[0].trusted:
            name = short(facts[0].id)
            message = (
                f"No trusted fact is there, only the note {name}. `dent8 approve {name}` signs it."
            )
            raise Refused(Code.NOT_FOUND, message)
        for fact in facts:
            body = _body(builder, Body(evidence=tuple(evidence), reason=reason))
            builder.events.append(plan.reinforced(fact, body, builder.authority, builder.at))
        return _written(caller, builder, "reinforced", facts[0])

    return _as_a_use(caller, completed(*caller.write(build, authority, source)))


def retract(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    reason: str | None = None,
    authority: str | None = None,
    source: str | None = None,
) -> Written:
    """Withdraws what a slot holds, or one fact. Its value cannot come back from lower down."""
    return _close(caller, subject, predicate, _RETRACTION, reason, authority, source)


def expire(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    reason: str | None = None,
    authority: str | None = None,
    source: str | None = None,
) -> Written:
    """Closes what a slot holds, or one fact, because its time is over. Its value may return."""
    return _close(caller, subject, predicate, _EXPIRY, reason, authority, source)


def _close(
    caller: Caller,
    subject: str,
    predicate: str | None,
    closing: ev.Closing,
    reason: str | None,
    authority: str | None,
    source: str | None,
) -> Written:
    def build(builder: WriteBuilder) -> tuple[Written, list[str]]:
        facts = closing_targets(builder, subject, predicate)
        target = caller.shown(builder.snapshot).require_fact(facts[-1].id)
        if target.withheld:
            raise Refused(Code.AWAITING_REVIEW, waits(target), target.id)
        written = _written(caller, builder, ev.kind_of(closing).removeprefix("fact."), facts[-1])
        if planned_again := reschedule.end_stand_in(builder, facts[-1]):
            return written, [planned_again]
        for fact in facts:
            body = _body(builder, Body(reason=reason))
            builder.events.append(replace(closing, fact=fact.id, body=body))
        twins.close_twins(builder)
        if predicate is not None:
            view = caller.view_of(builder.snapshot)
            ended = (outline(view, old) for fact in facts for old in view.stand_ins(fact))
            return replace(written, ended=tuple(ended)), []
        return written, reschedule.keep_stand_ins(builder, facts[0], closing)

    (written, kept), appended = caller.write(build, authority, source)
    if predicate is None:
        with caller.view() as view:
            names = dict.fromkeys([*kept, *_promoted(view.snapshot, written)])
            stands = tuple(outline(view, view.snapshot.require_fact(name)) for name in names)
        written = replace(written, stands=stands)
    written = replace(written, remarks=twins.remarks_on(caller, appended.closed))
    return with_names(caller, completed(written, appended))


def _promoted(snapshot: Snapshot, closed: Written) -> list[str]:
    """An equal rival takes its holder's place in the brief, which the writer may not expect."""
    live = snapshot.notes.live(closed.subject, closed.predicate)
    return [fact.id for fact in live if fact.disputes == closed.fact_id and not fact.rival]


def used_in_decision(
    caller: Caller,
    subject: str,
    predicate: str | None = None,
    *,
    decision: str,
    source: str | None = None,
) -> Written:
    """Records that a fact bore on a decision. It changes nothing that is believed."""

    def build(builder: WriteBuilder) -> Written:
        facts = targets(builder, subject, predicate, slots.holders)
        body = Body(reason=decision)
        builder.events += (ev.UsedInDecision(fact.id, builder.commit(body)) for fact in facts)
        return _written(caller, builder, "used", facts[0])

    return _as_a_use(caller, completed(*caller.write(build, "low", source)))


def _as_a_use(caller: Caller, written: Written) -> Written:
    note_use(caller, [(written.fact_id, written.origin)])
    return written


def record_retrieval(caller: Caller, fact_ids: Sequence[str], purpose: str) -> None:
    """Records that facts were handed to a reader. Personal ones are passed over."""
    fact_ids = [name for name in fact_ids if not caller.is_personal_fact(name)]

    def build(builder: WriteBuilder) -> None:
        body = Body(reason=purpose)
        facts = map(builder.snapshot.resolve, fact_ids)
        builder.events += (ev.Retrieved(fact.id, builder.commit(body)) for fact in facts)

    if fact_ids:
        caller.write(build, "low")


def targets(
    builder: WriteBuilder,
    subject: str,
    predicate: str | None,
    pick: Callable[[State, str, str], list[Fact]],
) -> list[Fact]:
    """The fact with an id, or a slot's. A signer means the trusted facts, if there are any."""
    if predicate is None:
        return [builder.snapshot.resolve(subject)]
    slot = arguments.slot(subject, predicate)
    if facts := pick(builder.state, *slot) or pick(builder.snapshot.notes, *slot):
        return facts
    raise Refused(Code.NOT_FOUND, f"Nothing is believed of {' '.join(slot)}. Try `dent8 search`.")


def closing_targets(builder: WriteBuilder, subject: str, predicate: str | None) -> list[Fact]:
    facts = targets(builder, subject, predicate, plan.closed_with_slot)
    builder.notes_only = not any(fact.trusted for fact in facts)
    return facts


def _body(builder: WriteBuilder, body: Body) -> str | None:
    return builder.commit(body) if body != Body() else None


def _written(caller: Caller, builder: WriteBuilder, action: str, fact: Fact) -> Written:
    shown = caller.shown(builder.snapshot)
    fact = shown.require_fact(fact.id)
    return Written(
        stored=shown.value(fact),
        status="accepted",
        accepted=True,
        action=action,
        fact_id=fact.id,
        subject=fact.subject,
        predicate=fact.predicate,
        authority=builder.authority,
        source=builder.source,
        trusted=builder.authority.trusted,
        personal=builder.snapshot.head.personal,
        origin=caller.log.links.origin_of(fact),
    )
