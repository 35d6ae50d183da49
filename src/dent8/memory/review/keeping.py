"""`keep`: a third verdict on a note, beside approve and reject (`core/notes/keeping.py`).

`keep` is for a person with a key. `keep_shown` is for a door that has itself shown a person the
whole text and had their answer, inside their agent's client, where there is no passphrase to ask.
A note's text cannot change, so its id stands for all that was shown.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import formats, limits, plan
from dent8.core.admission import needs_signature
from dent8.core.authority import Authority
from dent8.core.body import Evidence
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, Kind, short
from dent8.core.notes.keeping import check_can_be_kept
from dent8.core.origins import NoteOrigin, Session
from dent8.core.scope import as_written
from dent8.delivery import note_uses
from dent8.log.snapshot import Snapshot
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import outline
from dent8.memory.results import Result, Summary
from dent8.memory.review.approvals import check_against_log
from dent8.memory.review.decide import Ids
from dent8.memory.review.items import PendingItems
from dent8.memory.review.verdicts import note_verdict, verdict_of
from dent8.memory.shown import each_of, id_in

_NOT_GIVEN = (
    "Agents can now find it by `search`. To have notes given to them unasked, an owner runs "
    "`dent8 upgrade`."
)


class Kept(Result, frozen=True, kw_only=True):
    count: int
    notes: tuple[Summary, ...]  # as they now stand
    closed: tuple[Summary, ...] = ()  # the notes that a kept proposal has replaced or withdrawn
    remarks: tuple[str, ...] = ()


def keep(caller: Caller, ids: Ids) -> Kept:
    with caller.log.snapshot() as snapshot:
        grant = caller.builder(snapshot, "low").signed("Keeping a note")
    if not grant.ceiling.trusted:
        raise Refused.of(needs_signature("Keeping a note, which is for a person above low,"))
    given = each_of(ids)
    return keep_shown(caller, [id_in(one) for one in given])


def keep_shown(caller: Caller, ids: Sequence[str]) -> Kept:
    if not ids:
        raise invalid("Name the notes to keep. `dent8 review --list` has their ids.")
    keeper = caller.as_person(NoteOrigin.LOCAL)

    def build(builder: WriteBuilder) -> _Keeping:
        keeping = _Keeping(builder)
        for record in {one.id: one for one in map(builder.snapshot.resolve, ids)}.values():
            keeping.add(record)
        return keeping

    done, appended = keeper.write_if_any(build, "low")
    links = caller.log.links
    try:
        for note, made_from in done.notes.items():
            earlier = links.get(made_from)
            links.add({note: earlier.session if earlier else Session()})
        links.keep(done.notes)
    except OSError as error:
        message = f"Agents are not given it yet, since that could not be noted here: {error}."
        raise Refused(Code.OPERATION_FAILED, f"{message} Keep it again.") from None
    verdict = verdict_of(done.items, Authority.LOW, [appended] if appended else [])
    note_verdict(caller, replace(verdict, kept=tuple(done.newly_kept)))
    if caller.location:
        now = caller.log.clock()
        note_uses.add(caller.project_id, map(short, done.notes), now, by_a_person=True)
    with keeper.view() as view:
        notes = tuple(outline(view, view.snapshot.require_fact(name)) for name in done.notes)
        ended = (view.snapshot.require_fact(name) for name in (appended.closed if appended else ()))
        closed = tuple(outline(view, fact) for fact in ended if not fact.proposed)
    remarks = () if done.is_logged else (_NOT_GIVEN,)
    return Kept(count=len(done.items), notes=notes, closed=closed, remarks=remarks)


class _Keeping:
    """Adds verdicts to one write."""

    def __init__(self, builder: WriteBuilder) -> None:
        self._builder = builder
        self._snapshot: Snapshot = builder.snapshot
        self._writes: dict[int, ev.Write] = {}
        self._changed: dict[str, Fact] = {}  # by the id of a note, the proposal that changes it
        self.is_logged = formats.holds(builder.format, "review.kept")
        self.notes: dict[str, str] = {}  # by its id, the record that each kept note was shown as
        self.items: list[str] = []
        self.newly_kept: list[str] = []

    def add(self, record: Fact) -> None:
        refusal = check_can_be_kept(record)
        if refusal:
            raise Refused.of(refusal)
        check_against_log(self._snapshot, record, self._writes)
        self.items.append(record.id)
        if record.proposed:
            self._grant(record)
        else:
            self.notes[record.id] = record.id
            if not record.kept:
                self.newly_kept.append(record.id)
        if self.is_logged and not record.kept:
            self._builder.events.append(ev.Kept(record.id))

    def _grant(self, proposal: Fact) -> None:
        """Does what an outside session asked for, to the note that stands now."""
        builder, holder = self._builder, PendingItems(self._snapshot).holder(proposal)
        if holder and holder.trusted:
            message = f"{short(proposal.id)} would now change a decision. Approve or reject it."
            raise Refused(Code.WRITE_CONFLICT, message, holder.id)
        if holder and self._changed.setdefault(holder.id, proposal) is not proposal:
            both = f"{short(self._changed[holder.id].id)} and {short(proposal.id)}"
            raise invalid(f"{both} both change {short(holder.id)}. Keep one.")
        wish = proposal.set_aside and proposal.set_aside.action
        if wish is Kind.ASSERTED:
            self._state(proposal, holder)
        elif holder and holder.believed and wish is Kind.EXPIRED:
            builder.events.append(ev.Expired(holder.id, "policy_retention"))
        elif holder and holder.believed:
            builder.events.append(ev.Retracted(holder.id, "user_deleted"))

    def _state(self, proposal: Fact, holder: Fact | None) -> None:
        builder, body = self._builder, self._snapshot.body(proposal)
        value = body.value
        if value is None:
            raise Refused(Code.TERMINAL_FACT, f"{short(proposal.id)} has been erased.")
        made_from = Evidence(ev.EvidenceKind.DERIVED_FROM, proposal.id)
        body = replace(body, evidence=(*body.evidence[: limits.EVIDENCE_PER_EVENT - 1], made_from))
        alike = self._snapshot.with_same_value(builder.state, *proposal.slot, value)
        # It stands on the person's word, and no longer on its basis, which may still be held.
        new = ev.Asserted(
            *proposal.slot,
            builder.commit(body),
            proposal.confidence,
            tuple(item.kind for item in body.evidence),
            proposal.term,
            returns=plan.returning(alike),
            scope=as_written(proposal.scope),
        )
        new_id = builder.id_of(new)
        events = plan.plan_statement(
            builder.state,
            "supersede" if holder else "assert",
            new,
            new_id,
            builder.authority,
            builder.at,
            alike,
            holder,
        )
        if not isinstance(events, list):
            raise Refused.of(events)
        builder.events += events
        self.notes[new_id] = proposal.id
