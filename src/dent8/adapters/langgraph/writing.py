"""What a put, a delete and the renewal of a TTL are in the log."""

import logging
from collections.abc import Iterable
from datetime import timedelta

import msgspec
from langgraph.store.base import PutOp

from dent8.adapters.langgraph import names
from dent8.adapters.langgraph.labels import WrittenValue
from dent8.adapters.langgraph.ranking import fields_as_evidence
from dent8.core import events as ev
from dent8.core import plan
from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.memory.api import Memory, caller_of
from dent8.memory.batches import write_or_nothing
from dent8.memory.builder import WriteBuilder
from dent8.memory.details import Details
from dent8.memory.results import Written
from dent8.memory.write import Statement, add_statement, completed

MINUTE = 60_000


def put(memory: Memory, kind: str, op: PutOp) -> None:
    slot, value = names.writable_slot(kind, op.namespace, op.key), _json(op)
    details: Details = {}
    if op.ttl is not None:
        details["ttl"] = _duration(op.ttl)
    if op.index is not None:
        details["evidence"] = [fields_as_evidence(op.index)]

    def build(builder: WriteBuilder) -> Written:
        # To repeat a stronger writer is no attempt to overrule them, so seeding a store is safe.
        same_valued = builder.snapshot.with_same_value(builder.state, *slot, value)
        agrees = any(
            f.believed and not f.rival and f.authority > builder.authority for f in same_valued
        )
        statement = Statement("assert" if agrees else "supersede", *slot, value, details)
        return add_statement(caller_of(memory), builder, statement)

    written = completed(*caller_of(memory).write(build))
    if not written.accepted:
        # A put returns nothing, so this is the only way to say that no read will find the item.
        raise Refused(
            Code.AWAITING_REVIEW,
            f"The item is in quarantine as {short(written.fact_id)} ({written.code}). "
            "A person settles it in `dent8 review`.",
        )


def delete(memory: Memory, kind: str, op: PutOp) -> None:
    """An expiry and not a retraction, which would bar the value from coming back."""
    slot = names.slot_of(kind, op.namespace, op.key)
    with caller_of(memory).view() as view:
        held = next(view.live(*slot), None)
    if held:
        close(memory, *slot)


def close(memory: Memory, subject_or_id: str, predicate: str | None = None) -> bool:
    """False if another writer closed it first."""
    try:
        return memory.expire(subject_or_id, predicate).accepted
    except Refused as error:
        if error.code not in (Code.NOT_FOUND, Code.TERMINAL_FACT):
            raise
        return False


def renew(memory: Memory, read: Iterable[Fact]) -> None:
    """Restarts the TTLs of the notes that a read returned. A read never signs a trusted fact."""
    now = caller_of(memory).log.clock()
    due = {fact.id for fact in read if _is_due(fact, now)}

    def build(builder: WriteBuilder) -> None:
        for fact in map(builder.snapshot.require_fact, sorted(due)):
            if _is_due(fact, now):
                renewal = plan.reinforced(fact, None, builder.authority, builder.at, fact.term)
                builder.events.append(renewal)

    try:
        if due:
            write_or_nothing(caller_of(memory), build, "low")
    except Refused as error:
        logging.getLogger("dent8").warning("A read could not renew its items' TTLs: %s", error)


def _is_due(fact: Fact, now: int) -> bool:
    ttl = fact.term.ttl
    # A renewal clears a flag, and nobody has looked into it just by reading.
    if ttl is None or fact.term != ev.Term(ttl) or fact.trusted or fact.flag or not fact.believed:
        return False
    # Each renewal is an entry of the log, so reads in quick succession share one.
    return now - (fact.renewed_at or fact.origin.time) >= min(ttl / 100, MINUTE)


def _json(op: PutOp) -> Value:
    """Dates, UUIDs and dataclasses become JSON, as in LangGraph's own databases."""
    if isinstance(op.value, WrittenValue) and op.value.written:
        return Value("json", op.value.written)
    try:
        return Value.of(msgspec.to_builtins(dict(op.value or {})))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"An item's value is a mapping that JSON can hold: {error}.") from None


def _duration(minutes: float) -> timedelta:
    try:
        return timedelta(minutes=minutes)
    except (TypeError, ValueError, OverflowError):
        raise invalid("A TTL is a number of minutes, or None for no expiry.") from None
