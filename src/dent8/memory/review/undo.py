"""Takes back the last verdict. The log only grows, so this is done by further writes.

1. One signed write closes the decisions that the verdict made, and signs again those that it
   closed. They get new ids, and the signature of whoever undoes.
2. One more, among the notes, restores the records that it closed or kept
   (`core/notes/restoring.py`). They keep their ids, their writers and their origins.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import formats, limits
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, short
from dent8.log.snapshot import Snapshot
from dent8.memory.batches import close_all, expiry, write_or_nothing, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.reschedule import counted_from_then, restated
from dent8.memory.results import Result, Summary
from dent8.memory.review.verdicts import Verdict, last_verdict, note_verdict
from dent8.memory.scoping import Named, rescoping

_SHOWN = 100  # of each list in the result


class Undone(Result, frozen=True, kw_only=True):
    status: str = "accepted"
    accepted: bool = True
    count: int  # of the verdict's items
    withdrawn: tuple[Summary, ...]  # what it had signed
    signed_again: tuple[Summary, ...]  # the decisions that it had closed or changed
    restored: tuple[Summary, ...]  # the notes and proposals, which wait as they did


def undo(
    caller: Caller,
    items: Collection[str] | None = None,
    personal: Callable[[], Caller | None] | None = None,
) -> Undone:
    """With `items`, only if the last verdict was on those. `personal` opens that memory, signed."""
    verdict = _undoable(caller, items)
    authority = verdict.authority if verdict.authority.trusted else None
    with caller.view() as view:
        origin = writer(caller, view.snapshot, authority, "Undoing a verdict")
        if not origin.authority.trusted:
            raise Refused(Code.AUTHORITY_CEILING, "Undoing takes an authority above low.")
        opened = [view.snapshot.require_fact(name) for name in verdict.opened]
        closed = [view.snapshot.require_fact(name) for name in verdict.closed]
        _check_unchanged(view.snapshot, verdict, opened, closed)
        closed.sort(key=view.snapshot.log_order)

    withdrawn = _withdraw_personal(caller, verdict, personal)
    new_ids = _undo_decisions(caller, verdict, opened, closed, authority)
    records = _undo_notes(caller, verdict, opened, closed, new_ids, authority)
    caller.log.links.unkeep(verdict.kept)
    note_verdict(caller, None)

    changed = (fact.id for fact in verdict.before if fact.id not in verdict.closed)
    with caller.view() as view:

        def described(names: Sequence[str]) -> tuple[Summary, ...]:
            return tuple(outline(view, view.snapshot.require_fact(x)) for x in names[:_SHOWN])

        return Undone(
            count=len(verdict.items),
            withdrawn=(*described(verdict.opened), *withdrawn),
            signed_again=described([*new_ids.values(), *changed]),
            restored=described(records),
        )


def _undo_decisions(
    caller: Caller, verdict: Verdict, opened: list[Fact], closed: list[Fact], authority: str | None
) -> dict[str, str]:
    """Returns the new ids by the old. After each write it notes what is left, to go on from."""
    new_ids = dict(verdict.signed_again)
    decisions = [fact for fact in closed if fact.trusted and fact.id not in new_ids]
    notes = tuple(fact.id for fact in opened if not fact.trusted)

    def sign_back(old: list[Fact], new: list[Fact], before: Sequence[Fact]) -> None:
        try:
            write_or_nothing(caller, partial(_sign_back, old, new, before, new_ids), authority)
        except Refused as error:
            raise _not_undone(error) from None
        left = replace(verdict, opened=notes, personal=(), before=(), signed_again=new_ids)
        note_verdict(caller, left)

    sign_back([fact for fact in decisions if not fact.rival], opened, verdict.before)
    # A write cannot dispute a fact that it asserts itself, so rivals come in a second.
    sign_back([fact for fact in decisions if fact.rival], [], ())
    return new_ids


def _undo_notes(
    caller: Caller,
    verdict: Verdict,
    opened: list[Fact],
    closed: list[Fact],
    new_ids: dict[str, str],
    authority: str | None,
) -> list[str]:
    """Returns the ids of the records that wait again."""
    close_all(caller, [fact for fact in opened if not fact.trusted], expiry, authority)
    records = [*(fact.id for fact in closed if not fact.trusted), *verdict.kept]
    for start in range(0, len(records), limits.EVENTS_PER_WRITE):
        batch = records[start : start + limits.EVENTS_PER_WRITE]
        write_or_nothing(caller, partial(_restore, batch, new_ids), authority)
    return records


def _not_undone(error: Refused) -> Refused:
    message = f"The verdict is not undone. {error.message}"
    if error.proposal:
        message += " Do not approve that, since it is only half of the undo. Undo again later."
    return Refused(error.code, message, error.holder, error.proposal)


def can_undo(caller: Caller, items: Collection[str]) -> bool:
    try:
        return _undoable(caller, items) is not None
    except Refused:
        return False


def _undoable(caller: Caller, items: Collection[str] | None) -> Verdict:
    verdict = last_verdict(caller)
    if verdict is None:
        raise Refused(Code.NOT_FOUND, "There is no verdict to undo. Only the last one can be.")
    if items is not None and set(items) != set(verdict.items):
        raise Refused(Code.WRITE_CONFLICT, "Another verdict has been given since, elsewhere.")
    if verdict.obstacle:
        raise Refused(Code.TERMINAL_FACT, f"The last verdict cannot be undone: {verdict.obstacle}")
    with caller.log.trusted_snapshot() as snapshot:
        if not formats.holds(snapshot.head.format, "review.restored"):
            message = "Undoing needs log format 2. An owner can run `dent8 upgrade`."
            raise Refused(Code.UPGRADE_REQUIRED, message)
    return verdict


def _check_unchanged(
    snapshot: Snapshot, verdict: Verdict, opened: list[Fact], closed: list[Fact]
) -> None:
    """Asked before the first write, so that an undo is not refused halfway."""
    own = {*verdict.opened, *verdict.signed_again.values(), *(fact.id for fact in verdict.before)}
    changed = [fact for fact in opened if fact.trusted and not fact.believed]
    changed += (fact for fact in closed if fact.erased)
    for fact in closed:
        was_holder = fact.set_aside is None and not fact.rival
        if was_holder and not snapshot.trusted.policy.rule(*fact.slot).many_valued:
            live = snapshot.notes.live(*fact.slot)
            if any(other.id not in own and not other.rival for other in live):
                changed.append(fact)
    for fact in changed:
        message = f"The last verdict cannot be undone: {short(fact.id)} has been changed since."
        raise Refused(Code.WRITE_CONFLICT, message)


def _withdraw_personal(
    caller: Caller, verdict: Verdict, personal: Callable[[], Caller | None] | None
) -> list[Summary]:
    if not verdict.personal:
        return []
    own = personal() if personal else caller.personal()
    if own is None:
        raise Refused(Code.NO_PROJECT, "Your personal memory cannot be opened from here.")
    own = own if own.signer else own.signing_with(caller.signer)
    with own.view() as view:
        facts = [view.snapshot.resolve(name) for name in verdict.personal]
    close_all(own, facts, expiry, None)
    with own.view() as view:
        return [outline(view, view.snapshot.require_fact(fact.id)) for fact in facts]


def _sign_back(
    closed: Sequence[Fact],
    opened: Sequence[Fact],
    before: Sequence[Fact],
    new_ids: dict[str, str],
    builder: WriteBuilder,
) -> None:
    snapshot = builder.snapshot
    to_close = {fact.id: fact for fact in opened if fact.trusted}
    events: list[ev.Event] = []
    for old in closed:
        events.append(restated(builder, old, counted_from_then(old)))
        new_id = new_ids[old.id] = builder.id_of(events[-1])
        if old.rival and old.disputes:
            holder = new_ids.get(old.disputes, old.disputes)
            events.append(ev.Contradicted(holder, new_id, "same_predicate_different_value"))
        elif old.superseded_by in to_close:
            successor = to_close.pop(old.superseded_by or "")
            same = snapshot.value(successor) == snapshot.value(old)
            events.append(ev.Superseded(successor.id, new_id, "user_correction", same))
    builder.events += (ev.Expired(name, "policy_retention") for name in to_close)
    builder.events += events
    for old in before:
        now = snapshot.require_fact(old.id)
        if now.believed:
            builder.events += rescoping(builder, now, Named.exactly(old.scope))
            if now.renewed_at != old.renewed_at:
                builder.events.append(ev.Reinforced(old.id, None, counted_from_then(old)))


def _restore(names: Sequence[str], new_ids: dict[str, str], builder: WriteBuilder) -> None:
    builder.notes_only = True
    for record in map(builder.snapshot.require_fact, names):
        if record.open and not record.kept:
            continue
        target = record.set_aside.against if record.set_aside else record.disputes
        builder.events.append(ev.Restored(record.id, new_ids.get(target or "")))
