"""Withdraws all that came from one session, or from the sessions that had read one host."""

from collections.abc import Collection
from typing import Literal

from dent8.core import custody
from dent8.core import events as ev
from dent8.core.body import Body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact
from dent8.core.quoting import quoted
from dent8.memory.as_of import AsOf
from dent8.memory.batches import close_all, require_reach, writer
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.memory.tracing import Whence, decisions_from


class Withdrawn(Result, frozen=True, kw_only=True):
    status: Literal["ok", "accepted"]  # ok is a preview
    notes: tuple[Summary, ...]  # and those that rest on them, as they were. A proposal is closed.
    decisions: tuple[Summary, ...]  # that were approved or derived from there
    retracted: bool  # whether those go too

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(fact.fact_id for fact in (*self.notes, *self.decisions))


def quarantine_from(
    caller: Caller,
    *,
    session: str | None = None,
    host: str | None = None,
    retract: bool = False,
    dry_run: bool = False,
    previewed: Collection[str] | None = None,
    reason: str | None = None,
    authority: str | None = None,
) -> Withdrawn:
    whence = Whence.typed(session, None, host)
    if whence == Whence():
        raise invalid("Name a session or a host.")
    with caller.view() as view:
        notes, decisions = _from(view, whence)
        found = Withdrawn(
            status="ok" if dry_run else "accepted",
            notes=tuple(outline(view, note) for note in notes),
            decisions=tuple(outline(view, fact) for fact in decisions),
            retracted=retract,
        )
        doomed = [*notes, *(decisions if retract else ())]
        if not dry_run:
            require_reach(writer(caller, view.snapshot, authority, signs="Quarantine"), doomed)
    if previewed is not None and not set(found.ids) <= set(previewed):
        raise Refused(
            Code.WRITE_CONFLICT, "More has come from there since the preview. Look again."
        )

    def withdrawal(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        if not fact.open or fact.quarantined:
            return None
        body = None if reason is None else builder.commit(Body(reason=reason))
        if fact.trusted or fact.proposed:
            return ev.Retracted(fact.id, "source_invalidated", body)
        return ev.Quarantined(fact.id, body)

    if not dry_run:
        close_all(caller, doomed, withdrawal, authority)
    return found


def _from(view: AsOf, whence: Whence) -> tuple[list[Fact], list[Fact]]:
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
    suspect = dict.fromkeys((*theirs, *custody.subtree(snapshot.notes, *theirs)))
    notes = (fact for fact in map(snapshot.require_fact, suspect) if not fact.trusted)
    in_use = [note for note in notes if note.open and not note.quarantined]
    in_use.sort(key=snapshot.log_order)
    return in_use, decisions_from(view, lambda fact: fact.id in suspect)
