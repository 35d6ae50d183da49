"""A person's answers to what waits for review: approve, reject, and for a branch, leave."""

from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import limits, plan
from dent8.core.admission import needs_signature
from dent8.core.body import Body, Value, check_body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, Kind, short
from dent8.core.notes.alarms import Alarm
from dent8.core.notes.unpushed import waits_to_be_pushed
from dent8.core.scope import EVERYWHERE, Scope
from dent8.core.state import Waiting
from dent8.log.append import Appended
from dent8.log.snapshot import Snapshot
from dent8.memory import twins
from dent8.memory.as_of import AsOf
from dent8.memory.batches import close_all, require_reach, write_or_nothing, writer
from dent8.memory.budget import BriefBudget
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import can_be_told_alone, named
from dent8.memory.describe import outline
from dent8.memory.details import ScopeDetails
from dent8.memory.results import Result, Summary, Valued
from dent8.memory.review.approvals import Endorser
from dent8.memory.review.files import FileDecision
from dent8.memory.review.items import PendingItems, id_of, pending_in, requested_action
from dent8.memory.review.letters import LetterDecision
from dent8.memory.review.verdicts import Verdict, note_verdict, verdict_of
from dent8.memory.scoping import NOTHING, Named, scope_alone, unmatched
from dent8.memory.shown import Shown, each_of, id_in
from dent8.memory.transfer.import_source import REMOVED
from dent8.memory.write import TOO_LONG

Ids = str | Shown | Iterable[str | Shown]
_NAMED = 5


class Decision(Valued, frozen=True, kw_only=True):
    id: str
    kind: Waiting
    action: str  # signed, renewed, kept, left, retracted, expired, reinforced, rejected, dismissed
    fact_id: str | None = None  # the fact that it made or changed
    wants: str | None = None
    subject: str | None = None
    predicate: str | None = None
    replaced: Summary | None = None  # the decision that has given way
    scope: Scope = EVERYWHERE


class Judged(Result, frozen=True, kw_only=True):
    status: Literal["accepted"] = "accepted"
    accepted: bool = True
    count: int
    decisions: tuple[Decision, ...]
    fact_id: str | None  # of the first decision
    signatures: int
    closed: tuple[str, ...]
    flagged: tuple[str, ...]
    warnings: tuple[str, ...]
    pushed_out: tuple[str, ...] = ()  # they were in the brief, and no longer fit
    passed_over: tuple[Summary, ...] = ()  # other proposals, which closed when the slot changed
    now_flagged: tuple[Summary, ...] = ()  # the first few of `flagged`
    files: tuple[FileDecision, ...] = ()  # counted in `count`
    remarks: tuple[str, ...] = ()
    team: tuple[LetterDecision, ...] = ()  # counted in `count` too


class _Case(Struct, frozen=True):
    fact: Fact
    kind: Waiting
    holder: Fact | None
    value: Value | None
    scope: Scope  # that an approval signs, unless the approver names another

    def decided(self, action: str, fact_id: str, value: Value | None = None) -> Decision:
        return Decision(
            stored=value or self.value,
            id=self.fact.id,
            kind=self.kind,
            action=action,
            fact_id=fact_id,
            wants=requested_action(self.fact),
            subject=self.fact.subject,
            predicate=self.fact.predicate,
        )


class _DecisionBatch:
    """The items of one decision, each held to what was shown of it or else to the first look."""

    def __init__(
        self,
        caller: Caller,
        ids: Ids,
        authority: str | None,
        approving: bool,
        named: Named = NOTHING,
    ) -> None:
        self._named = named
        self.cases: dict[str, _Case] = {}
        self.alarms: dict[str, Alarm] = {}
        self.repeats: dict[str, Fact] = {}
        with caller.view() as view:
            origin = writer(caller, view.snapshot, authority, "Approving" if approving else None)
            if origin.signed and not origin.authority.trusted:
                message = f"Review takes more than {origin.authority}. An owner can grant that."
                raise Refused(Code.AUTHORITY_CEILING, message)
            pending = pending_in(view)
            self.endings = pending.endings
            for given in each_of(ids):
                self._add(pending, given, approving)
        if not (self.cases or self.alarms):
            raise invalid("Give the id of at least one item. `dent8 review` lists them.")
        if not origin.signed and not self._only_notes():
            raise Refused.of(needs_signature("Rejecting anything but a note"))
        with caller.naming_facts():
            require_reach(origin, (case.fact for case in self.cases.values()))
        self.repeats = {
            name: fact
            for name, fact in self.repeats.items()
            if name not in self.cases and fact.authority <= origin.authority
        }
        self.origin = origin

    def _only_notes(self) -> bool:
        """Anyone can retract a note, so rejecting one takes no key."""
        facts = (case.fact for case in self.cases.values())
        return not self.alarms and all(fact.believed and not fact.trusted for fact in facts)

    def _add(self, pending: PendingItems, given: str | Shown, approving: bool) -> None:
        record = pending.find(id_in(given))
        if isinstance(record, Alarm):
            self.alarms[record.id] = record
            return
        case = self.cases[record.id] = _case(pending, record)
        if isinstance(given, Shown):
            _check_shown(case, given.value, given.holder, approving)
            if approving and given.scope not in (None, self._named.over(case.scope)):
                raise _rescoped(case)
        elif approving and _is_overtaken(pending.snapshot, case):
            raise _moved(case)
        if record.id not in self.repeats:
            self.repeats |= {fact.id: fact for fact in pending.group(record)}

    def current(self, snapshot: Snapshot, cases: Iterable[_Case], approving: bool) -> list[_Case]:
        """The cases again, in the view that the write is made from. Newest first."""
        pending = PendingItems(snapshot, self.endings)
        before = {case.fact.id: case for case in cases}
        now = []
        for fact in plan.closing_order([case.fact for case in before.values()]):
            old, new = before[fact.id], _case(pending, pending.require_fact(fact.id))
            _check_shown(new, old.value, id_of(old.holder), approving)
            if (new.scope, new.fact.scope) != (old.scope, old.fact.scope):
                raise _rescoped(new)
            now.append(new)
        return now

    def verdict(self, snapshot: Snapshot, written: list[Appended]) -> Verdict:
        """Call it once the writes are made."""
        touched = (fact for case in self.cases.values() for fact in (case.fact, case.holder))
        before = {fact.id: fact for fact in touched if fact and fact.trusted}
        now = {name: snapshot.require_fact(name) for name in before}
        obstacle = None
        if self.alarms or any(old.reopened or old.set_aside for old in before.values()):
            obstacle = "it settled an alarm, or a fact that a stolen key or a quarantine had taken."
        elif any(old.flag and now[name].flag is None for name, old in before.items()):
            obstacle = "it cleared a flag. `dent8 retract` withdraws the fact."
        changed = (
            old
            for name, old in before.items()
            if (now[name].renewed_at, now[name].scope) != (old.renewed_at, old.scope)
        )
        made = verdict_of([*self.cases, *self.alarms], self.origin.authority, written)
        return replace(made, before=tuple(changed), obstacle=obstacle)

    def dismissals(self) -> list[Decision]:
        return [
            Decision(stored=None, id=name, kind=Waiting.ALARM, action="dismissed")
            for name in self.alarms
        ]


def approve(
    caller: Caller,
    ids: Ids,
    value: object = None,
    *,
    authority: str | None = None,
    where: ScopeDetails | None = None,
    replaces: str | None = None,
) -> Judged:
    """Signs what these items say or ask, in one write. `value` is an edit of a single item.

    Each gets the scope that it suggests, but for the parts that `where` names. With `replaces`, a
    single note takes the place of that decision, and its scope.

    Give `item.shown` in place of an id to be refused unless the item is still as it was shown.
    """
    scope = scope_alone(where or {}, caller.root)
    batch = _DecisionBatch(caller, ids, authority, approving=True, named=scope)
    cases, edit = list(batch.cases.values()), None if value is None else Value.of(value)
    if edit and (batch.alarms or len(cases) != 1 or requested_action(cases[0].fact)):
        raise invalid("An edit takes one item, and one that states a value.")
    if scope != NOTHING and (batch.alarms or any(requested_action(case.fact) for case in cases)):
        raise invalid("A scope is for items that state a value. Approve the others on their own.")
    if edit:
        check_body(Body(edit), limits.FILE_BYTES)  # before anything parses its JSON
    with caller.naming_facts():
        require_reach(batch.origin, (case.holder for case in cases if case.holder))
    giving_way = None if replaces is None else _to_be_replaced(caller, batch, replaces)
    on_notes = {case.fact.id: case for case in cases if _closes_note(case)}
    decisions = {n: c.decided("retracted", c.holder.id) for n, c in on_notes.items() if c.holder}

    def sign(builder: WriteBuilder) -> None:
        endorser = Endorser(caller, builder)
        rest = (case for case in cases if case.fact.id not in on_notes)
        for case in reversed(batch.current(builder.snapshot, rest, approving=True)):
            if giving_way:
                own = scope.over(giving_way.scope.overlaid(case.scope))
                made = endorser.endorse_in_place_of(giving_way, case.fact, edit, own)
            else:
                made = endorser.endorse(case.fact, case.holder, edit, scope.over(case.scope))
            decisions[case.fact.id] = case.decided(_approved_as(case, made), made, edit)
        twins.close_twins(builder, apart_from=set(_changed_by_import(builder.snapshot, cases)))

    with caller.view() as view:
        before = BriefBudget(view)
    written = write_or_nothing(caller, sign, authority)
    with caller.view() as view:
        by_import = set(_changed_by_import(view.snapshot, cases))
    closed = (name for one in written for name in one.closed if name not in by_import)
    on_rules = twins.remarks_on(caller, closed)
    # The trusted write closes most items by itself. What it leaves is closed outside the chain.
    targets = {case.holder.id: case.holder for case in on_notes.values() if case.holder}
    left = {**batch.repeats, **{c.fact.id: c.fact for c in cases if not c.fact.trusted}, **targets}

    def settle(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        if fact.open and fact.id in targets:
            return ev.Retracted(fact.id, "user_deleted")
        return ev.Expired(fact.id, "policy_retention") if fact.open else None

    written += close_all(caller, left.values(), settle, authority)
    written += _dismiss(caller, batch, authority)
    with caller.view() as view:
        note_verdict(caller, batch.verdict(view.snapshot, written))
        # Approving one for the very branches that it had is to leave it.
        ended = (case.fact for case in cases if case.kind is Waiting.BRANCH)
        _note_left(caller, view, [fact for fact in ended if _keeps_branches(fact, scope)])
        made = [
            _scoped(view, _replaced(view, giving_way or case.holder, decisions[case.fact.id]))
            for case in cases
        ]
        result = _judged([*made, *batch.dismissals()], written)
        others = map(view.snapshot.require_fact, (n for n in result.closed if n not in left))
        return replace(
            result,
            pushed_out=tuple(fact.id for fact in BriefBudget(view).lost_since(before)),
            remarks=(*_too_long(view, made), *unmatched(caller, _all_globs(made)), *on_rules),
            now_flagged=_first_flagged(view, result),
            passed_over=tuple(outline(view, fact) for fact in others if fact.proposed),
        )


def _changed_by_import(snapshot: Snapshot, cases: Iterable[_Case]) -> Iterator[str]:
    """The rules that an agent's import would change or end. That speaks for one file alone."""
    for case in cases:
        if case.holder and twins.is_rule(case.holder):
            body = snapshot.verified_body(case.fact)
            if case.fact.imported or (body and body.reason == REMOVED):
                yield case.holder.id


def reject(caller: Caller, ids: Ids, *, authority: str | None = None) -> Judged:
    """Closes these items. A rejected value cannot come back as a note; a stale fact expires.

    With no key it closes notes alone, and bars nothing.
    """
    batch = _DecisionBatch(caller, ids, authority, approving=False)
    cases = batch.cases

    def close(builder: WriteBuilder, fact: Fact) -> ev.Event | None:
        pending = PendingItems(builder.snapshot, batch.endings)
        if fact.trusted and not _waits_alike(pending, fact, cases[fact.id]):
            message = f"{short(fact.id)} has changed since it was shown. Look again."
            raise Refused(Code.WRITE_CONFLICT, message)
        if fact.reopened:
            return ev.Dismissed(fact.id)
        if fact.trusted and cases[fact.id].kind is Waiting.STALE:
            return ev.Expired(fact.id, "ttl_elapsed")
        if fact.trusted and cases[fact.id].kind is Waiting.BRANCH:
            return ev.Expired(fact.id, "policy_retention")
        return ev.Retracted(fact.id, "user_deleted") if fact.open else None

    facts = [*(case.fact for case in cases.values()), *batch.repeats.values()]
    written = close_all(caller, facts, close, authority) + _dismiss(caller, batch, authority)
    decisions = [case.decided(_rejected_as(case), name) for name, case in cases.items()]
    result = _judged([*decisions, *batch.dismissals()], written)
    with caller.view() as view:
        note_verdict(caller, batch.verdict(view.snapshot, written))
        result = replace(result, now_flagged=_first_flagged(view, result))
    result = replace(result, remarks=twins.remarks_on(caller, result.closed))
    return result if caller.signer else replace(result, signatures=0)


def leave(caller: Caller, ids: Ids) -> Judged:
    """Leaves decisions as they are, until another of their branches has come and ended.

    Only this clone is told so. Nothing is signed.
    """
    with caller.view() as view:
        pending = pending_in(view)
        cases = {}
        for given in each_of(ids):
            record = pending.find(id_in(given))
            if isinstance(record, Alarm) or pending.kind(record) is not Waiting.BRANCH:
                message = "Only a decision whose branch has ended can be left as it is."
                raise invalid(f"{message} Approve or reject {short(record.id)}.")
            cases[record.id] = _case(pending, record)
        if not cases:
            raise invalid("Give the id of at least one item. `dent8 review` lists them.")
        _note_left(caller, view, [case.fact for case in cases.values()])
        left = [_scoped(view, case.decided("left", name)) for name, case in cases.items()]
    note_verdict(caller, Verdict(tuple(cases), obstacle="it changed nothing."))
    return _judged(left, [])


def _note_left(caller: Caller, view: AsOf, facts: list[Fact]) -> None:
    if facts and caller.location:
        from dent8.memory.branches.watch import note_answered

        note_answered(caller.location, view.snapshot, facts)


def _keeps_branches(fact: Fact, named: Named) -> bool:
    return named.parts.branches == fact.scope.branches


def _waits_alike(pending: PendingItems, fact: Fact, case: _Case) -> bool:
    if case.kind is Waiting.BRANCH and fact.scope != case.fact.scope:
        return False
    return pending.kind(fact) is case.kind


def _dismiss(caller: Caller, batch: _DecisionBatch, authority: str | None) -> list[Appended]:
    def build(builder: WriteBuilder) -> None:
        builder.notes_only = True
        in_order = sorted(batch.alarms.values(), key=lambda alarm: (alarm.cause, alarm.about))
        builder.events += (ev.Dismissed(alarm.id) for alarm in in_order)

    return write_or_nothing(caller, build, authority) if batch.alarms else []


def _case(pending: PendingItems, fact: Fact) -> _Case:
    kind = pending.kind(fact) or Waiting.NOTE
    return _Case(fact, kind, pending.holder(fact), pending.value(fact), pending.scope(fact))


def _check_shown(case: _Case, value: Value | None, holder: str | None, approving: bool) -> None:
    if case.value != value:
        message = f"The text of {short(case.fact.id)} is not the one that was shown. Look again."
        raise Refused(Code.WRITE_CONFLICT, message)
    if approving and holder != id_of(case.holder):
        raise _moved(case)


def _is_overtaken(snapshot: Snapshot, case: _Case) -> bool:
    """Whether the slot was taken after the item was written, so that its id alone is not enough.

    A decision that could not be pushed is meant to outlast a teammate's, and `sync` names both.
    """
    if case.holder is None or waits_to_be_pushed(case.fact):
        return False
    taken_at = snapshot.position(case.holder.origin)
    if taken_at <= snapshot.position(case.fact.origin):
        return False
    # An undo signs the holder again, and then restores the item.
    restorings = (one for one in snapshot.notes.stream(case.fact) if one.kind is Kind.RESTORED)
    return not any(snapshot.position(one.origin) > taken_at for one in restorings)


def _replaced(view: AsOf, old: Fact | None, decision: Decision) -> Decision:
    """Approving by id shows no card, so the answer names the decision that has given way."""
    if old is None or not old.trusted or decision.action != "signed":
        return decision
    old = view.snapshot.require_fact(old.id)
    if old.open or old.value_kept:
        return decision
    return replace(decision, replaced=outline(view, old))


def _to_be_replaced(caller: Caller, batch: _DecisionBatch, typed: str) -> Fact:
    cases = list(batch.cases.values())
    is_one_note = len(cases) == 1 and cases[0].fact.believed and not cases[0].fact.trusted
    if batch.alarms or not is_one_note or cases[0].holder:
        raise invalid("Only a single note that disputes nothing can replace another decision.")
    with caller.view() as view:
        fact = view.snapshot.resolve(typed)
        if not (fact.trusted and fact.holds_slot) or fact.internal:
            message = f"{short(fact.id)} is no decision in force, so there is nothing to replace."
            raise Refused(Code.WRITE_CONFLICT, message)
        require_reach(batch.origin, [fact])
    return fact


def _scoped(view: AsOf, decision: Decision) -> Decision:
    fact = view.snapshot.trusted.own(decision.fact_id or "")
    if fact is None or not fact.believed:
        return decision
    return replace(decision, scope=fact.scope)


def _all_globs(decisions: list[Decision]) -> Scope:
    paths = dict.fromkeys(glob for one in decisions for glob in one.scope.paths)
    branches = dict.fromkeys(glob for one in decisions for glob in one.scope.branches)
    return Scope(paths=tuple(paths), branches=tuple(branches))


def _too_long(view: AsOf, decisions: list[Decision]) -> Iterator[str]:
    for one in decisions:
        fact = view.snapshot.trusted.own(one.fact_id or "")
        if fact and fact.believed and not can_be_told_alone(fact, one.stored):
            yield f"{named(fact, one.stored)}: {TOO_LONG}"


def _moved(case: _Case) -> Refused:
    holder = case.holder
    now = f"would now replace {holder.describe()}" if holder else "no longer replaces anything"
    message = f"{short(case.fact.id)} {now}. Look again in `dent8 review`."
    return Refused(Code.WRITE_CONFLICT, message, id_of(holder))


def _rescoped(case: _Case) -> Refused:
    message = f"The scope of {short(case.fact.id)} is not the one that was shown. Look again."
    return Refused(Code.WRITE_CONFLICT, message)


def _closes_note(case: _Case) -> bool:
    asks = requested_action(case.fact) in ("retract", "expire")
    return asks and case.holder is not None and not case.holder.trusted and case.holder.believed


def _approved_as(case: _Case, made: str) -> str:
    if wish := requested_action(case.fact):
        return wish.removesuffix("e") + "ed"
    if made != case.fact.id:
        return "signed"
    return "kept" if case.kind is Waiting.BRANCH else "renewed"


def _rejected_as(case: _Case) -> str:
    if case.fact.trusted and case.fact.believed:
        return "expired" if case.kind in (Waiting.STALE, Waiting.BRANCH) else "retracted"
    return "dismissed" if case.fact.reopened else "rejected"


def _first_flagged(view: AsOf, result: Judged) -> tuple[Summary, ...]:
    return tuple(outline(view, view.snapshot.require_fact(n)) for n in result.flagged[:_NAMED])


def _judged(decisions: list[Decision], written: list[Appended]) -> Judged:
    closed = dict.fromkeys(name for one in written for name in one.closed)
    return Judged(
        count=len(decisions),
        decisions=tuple(decisions),
        fact_id=decisions[0].fact_id,
        signatures=len(written),
        closed=tuple(closed),
        flagged=tuple({n: n for one in written for n in one.flagged if n not in closed}),
        warnings=tuple(warning for one in written for warning in one.warnings),
    )
