"""Withdraws all that came from one session, or from the sessions that had read one host."""

from collections.abc import Collection, Mapping
from typing import Literal

from msgspec.structs import replace

from dent8.core import custody
from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact
from dent8.core.origins import NoteOrigin
from dent8.core.quoting import quoted
from dent8.memory.as_of import AsOf
from dent8.memory.batches import after_closing, close_all, require_reach, writer
from dent8.memory.budget import BriefBudget
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.context import context
from dent8.memory.describe import names_of, outline
from dent8.memory.results import NO_NAMES, FactNames, Result, Summary
from dent8.memory.tracing import Whence, decisions_from, made_from
from dent8.trusted.decisions import candidates

_MOST_LATER = 100


class Withdrawn(Result, frozen=True, kw_only=True):
    status: Literal["ok", "accepted"]  # ok is a preview
    notes: tuple[Summary, ...]  # and those that rest on them, as they were. A proposal is closed.
    decisions: tuple[Summary, ...]  # that were approved or derived from there
    retracted: bool  # whether those go too
    # What agents are told unasked changes by these. Only a trial under a key can tell.
    leaving: tuple[Summary, ...] = ()
    entering: tuple[Summary, ...] = ()
    # A session that was given some of this may have repeated it, and named no basis. So these are
    # for a person to read: the first of the other notes and proposals from then on.
    written_since: tuple[Summary, ...] = ()
    more_written_since: int = 0
    fact_names: FactNames = NO_NAMES  # of the proposals, as some have no text

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(fact.fact_id for fact in (*self.notes, *self.decisions))

    @property
    def moves(self) -> tuple[str, ...]:
        """`leaving` and `entering`, in a form to compare."""
        out = (f"-{fact.fact_id}" for fact in self.leaving)
        return (*out, *(f"+{fact.fact_id}" for fact in self.entering))


def quarantine_from(
    caller: Caller,
    *,
    session: str | None = None,
    host: str | None = None,
    retract: bool = False,
    dry_run: bool = False,
    previewed: Collection[str] | None = None,
    foreseen: Collection[str] | None = None,
    reason: str | None = None,
    authority: str | None = None,
) -> Withdrawn:
    """`previewed` and `foreseen` are a dry run's `ids` and `moves`. It goes no further."""
    whence = Whence.typed(session, None, host)
    if whence == Whence():
        raise invalid("Name a session or a host.")

    def withdrawal(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        if not fact.open or fact.quarantined:
            return None
        body = None if reason is None else builder.commit(Body(reason=reason))
        if fact.trusted or fact.proposed:
            return ev.Retracted(fact.id, "source_invalidated", body)
        return ev.Quarantined(fact.id, body)

    briefed_notes = set()
    if caller.signer:
        briefed_notes = {note.fact_id for note in context(caller).notes}
    with caller.view() as view:
        suspect = _suspect(view, whence)
        notes = [one for one in suspect.values() if _is_note_in_use(one)]
        decisions = decisions_from(view, lambda fact: fact.id in suspect)
        later = _written_since_given(view, suspect)
        found = Withdrawn(
            status="ok" if dry_run else "accepted",
            notes=tuple(outline(view, note) for note in notes),
            decisions=tuple(outline(view, fact) for fact in decisions),
            retracted=retract,
            written_since=tuple(outline(view, note) for note in later[:_MOST_LATER]),
            more_written_since=len(later[_MOST_LATER:]),
            fact_names=names_of(view, (one.id for one in (*notes, *later) if one.proposed)),
        )
        doomed = [*notes, *(decisions if retract else ())]
        if caller.signer or not dry_run:
            require_reach(writer(caller, view.snapshot, authority, signs="Quarantine"), doomed)
            # No note bears on a decision, so the trial needs only the signed ones.
            signed = [fact for fact in doomed if fact.trusted]
            after = after_closing(caller, view.snapshot, signed, withdrawal, authority)
            leaving, entering = _moved(view, AsOf(after))
            leaving += (outline(view, note) for note in notes if note.id in briefed_notes)
            found = replace(found, leaving=tuple(leaving), entering=tuple(entering))
    if previewed is not None and not set(found.ids) <= set(previewed):
        raise Refused(
            Code.WRITE_CONFLICT, "More has come from there since the preview. Look again."
        )
    if foreseen is not None and not set(found.moves) <= set(foreseen):
        raise Refused(
            Code.WRITE_CONFLICT, "It would now change the brief in another way. Look again."
        )

    if not dry_run:
        close_all(caller, doomed, withdrawal, authority)
    return found


def _moved(before: AsOf, after: AsOf) -> tuple[list[Summary], list[Summary]]:
    """The decisions that agents are no longer told, and those that they are told afresh."""
    was, now = ({one.fact.id: one.fact for one in candidates(x).in_order} for x in (before, after))
    had_room, has_room = BriefBudget(before), BriefBudget(after)
    leaving = [fact for fact in was.values() if fact.id not in now]
    leaving += has_room.lost_since(had_room)
    entering = [fact for fact in now.values() if fact.id not in was]
    entering += has_room.gained_since(had_room)
    # Calling off a planned change states again what stood until then. That is no change.
    restated = [fact for fact in entering if before.snapshot.trusted.own(fact.id) is None]
    stays = [(fact.slot, after.snapshot.value(fact)) for fact in restated]
    leaving = [fact for fact in leaving if (fact.slot, before.snapshot.value(fact)) not in stays]
    return (
        [outline(before, fact) for fact in leaving],
        [outline(after, fact) for fact in entering if fact not in restated],
    )


def _suspect(view: AsOf, whence: Whence) -> dict[str, Fact]:
    """All that came from there or rests on that, by id and in the log's order."""
    whence.check_session(view)
    snapshot = view.snapshot
    records = [fact for layer in snapshot.notes.layers for fact in layer.facts()]
    theirs = [fact.id for fact in records if whence.wrote(view, fact)]
    if not theirs:
        named = quoted(whence.session or whence.host or "")
        raise Refused(
            Code.NOT_FOUND,
            f"Nothing here is known to come from {named}. Sessions are known only on the machine "
            "where they ran. `dent8 explain ID` shows a note's.",
        )
    reached = map(snapshot.require_fact, (*theirs, *custody.subtree(snapshot.notes, *theirs)))
    return {fact.id: fact for fact in sorted(reached, key=snapshot.log_order)}


def _is_note_in_use(record: Fact) -> bool:
    return not record.trusted and record.open and not record.quarantined


def _written_since_given(view: AsOf, suspect: Mapping[str, Fact]) -> list[Fact]:
    """The notes and proposals that seem clean, from when agents could first read a suspect one."""
    snapshot = view.snapshot

    def can_be_read(record: Fact) -> bool:
        return view.origin_of(record) is not NoteOrigin.OUTSIDE

    signed = made_from(view, lambda fact: fact.id in suspect)
    given = [*filter(can_be_read, suspect.values()), *signed]
    if not given:
        return []
    first = min(map(snapshot.log_order, given))
    others = (one for one in snapshot.notes.facts() if one.id not in suspect)
    in_use = (one for one in others if _is_note_in_use(one) and can_be_read(one))
    written = (one for one in in_use if not one.internal or one.predicate == ev.EDIT)
    later = (one for one in written if snapshot.log_order(one) > first)
    return sorted(later, key=snapshot.log_order)
