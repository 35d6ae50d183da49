"""Closes many facts under few signatures: the trusted ones in the chain, the rest outside it."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial

from dent8.core import events as ev
from dent8.core import limits, plan
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Origin
from dent8.core.lifecycle import check_rank
from dent8.core.statements import check_subject
from dent8.log.append import Appended
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.reschedule import keep_stand_ins
from dent8.memory.twins import close_twins

EventFor = Callable[[WriteBuilder, Fact], ev.Event | None]


def write_or_nothing(
    caller: Caller,
    build: Callable[[WriteBuilder], object],
    authority: str | None,
    source: str | None = None,
) -> list[Appended]:
    """One write, or none if `build` adds no event. A refusal leaves no proposal behind."""

    def build_or_refuse(builder: WriteBuilder) -> None:
        build(builder)
        refusal = builder.preview().refusal if builder.events else None
        if refusal:
            raise Refused(refusal.code, refusal.message, refusal.holder)

    _, appended = caller.write_if_any(build_or_refuse, authority, source)
    if appended is None:
        return []
    if appended.verdict.status == "quarantined":
        message = f"The write was quarantined ({appended.verdict.code}), and decided nothing."
        raise Refused(Code.AWAITING_REVIEW, message)
    return [appended]


def expiry(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
    """An `EventFor` that ends a fact and does not call it wrong, so its value may come back."""
    return ev.Expired(fact.id, "policy_retention") if fact.open else None


def close_all(
    caller: Caller,
    facts: Collection[Fact],
    event_for: EventFor,
    authority: str | None,
    source: str | None = None,
) -> list[Appended]:
    """`event_for` is given each fact as it stands by then, since one closing brings others."""
    written = []
    for build in _closings(facts, event_for):
        written += write_or_nothing(caller, build, authority, source)
    return written


def after_closing(
    caller: Caller,
    snapshot: Snapshot,
    facts: Collection[Fact],
    event_for: EventFor,
    authority: str | None,
) -> Snapshot:
    """A draft of what `close_all` would leave. Nothing is signed."""
    for build in _closings(facts, event_for):
        builder = caller.builder(snapshot, authority)
        build(builder)
        if builder.events:
            snapshot = builder.draft()
    return snapshot


def _closings(
    facts: Collection[Fact], event_for: EventFor
) -> Iterator[Callable[[WriteBuilder], None]]:
    """What builds each write, in order."""

    def build(batch: list[Fact], builder: WriteBuilder) -> None:
        builder.notes_only = not batch[0].trusted
        for fact in (builder.snapshot.require_fact(named.id) for named in batch):
            event = event_for(builder, fact)
            if event:
                builder.events.append(event)
                keep_stand_ins(builder, fact, event, apart_from=closing)
        close_twins(builder)

    closing = {fact.id for fact in facts}
    for trusted in (True, False):
        side = plan.closing_order([fact for fact in facts if fact.trusted is trusted])
        for start in range(0, len(side), limits.EVENTS_PER_WRITE):
            batch = side[start : start + limits.EVENTS_PER_WRITE]
            yield partial(build, batch)


def writer(
    caller: Caller, snapshot: Snapshot, authority: str | None, signs: str | None = None
) -> Origin:
    """Who the caller would write as. `signs` names an act that takes a signature."""
    builder = caller.builder(snapshot, authority)
    grant = builder.signed(signs) if signs else builder.grant
    scope = grant.scope if grant else ()
    return Origin(
        builder.source, builder.authority, snapshot.now, 0, signed=bool(grant), scope=scope
    )


def require_reach(origin: Origin, facts: Iterable[Fact]) -> None:
    """Asked of all before the first write, so that a job of several is not refused halfway."""
    for fact in facts:
        refusal = check_subject(origin, fact.subject) or check_rank(fact, origin.authority)
        if refusal:
            raise Refused.of(refusal)
