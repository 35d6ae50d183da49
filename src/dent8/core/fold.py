"""The fold: what one write does to memory. Writing, reading and verifying all run this."""

from collections.abc import Sequence
from types import UnionType

from msgspec import Struct
from msgspec.structs import replace

from dent8.core import clock, compromise, custody, set_aside, slots, statements
from dent8.core import events as ev
from dent8.core.admission import SignatureCheck, admit
from dent8.core.custody import Cause
from dent8.core.entry import ACCEPTED, Entry, Message, Stamp, Verdict
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Kind, Origin, SetAside
from dent8.core.governance import check_governed, govern
from dent8.core.notes import alarms
from dent8.core.notes.overlay import lay_over
from dent8.core.state import Head, State, Table
from dent8.core.step import Change, Step
from dent8.proof.signatures import check_signature


class Outcome(Struct, frozen=True):
    """A write that has a place in the log, though it may have been refused there."""

    verdict: Verdict
    origin: Origin
    changes: Sequence[Change]
    refusal: Refusal | None = None


def fold(
    notes: State, message: Message, stamp: Stamp, check: SignatureCheck = check_signature
) -> Outcome | Refusal:
    """Folds a write into both layers. A bare refusal has changed nothing and is not stored."""
    origin = admit(notes.trusted, message, stamp, check)
    if isinstance(origin, Refusal):
        return origin
    if message.write.proposed:
        waits = Refusal(Code.AWAITING_REVIEW, "The write was put forward for review.")
        return _propose(notes, message.write, origin, waits)
    outcome = _judge(_layer(notes, message), message, stamp, origin, strict=True)
    if isinstance(outcome, Outcome):
        return _reach_notes(notes, message, stamp, outcome)
    if outcome.code in set_aside.KEPT and set_aside.can_hold(message.write):
        return _propose(notes, message.write, origin, outcome)
    return outcome


def fold_trusted(
    trusted: State, message: Message, stamp: Stamp, check: SignatureCheck = check_signature
) -> Outcome | Refusal:
    """Folds the next link of the trusted chain, with no note in sight."""
    if not message.write.in_trusted_chain:
        return Refusal(Code.INVALID_EVENT, "The write is no part of the trusted chain.")
    origin = admit(trusted, message, stamp, check)
    if isinstance(origin, Refusal):
        return origin
    return _judge(trusted, message, stamp, origin, strict=True)


def fold_for_whatif(
    notes: State, entry: Entry, removed: bool, check: SignatureCheck = check_signature
) -> Refusal | None:
    """For counterfactuals: folds a stored entry, skipping what no longer applies.

    A removed write keeps its place in the chain, its governance and its erasures.
    """
    message, stamp = entry.message, entry.stamp
    origin = admit(notes.trusted, message, stamp, check)
    if isinstance(origin, Refusal):
        return origin
    state = _layer(notes, message)
    outcome = None if removed else _judge(state, message, stamp, origin, strict=False)
    if not isinstance(outcome, Outcome):
        step = Step(state, origin)
        if entry.verdict == ACCEPTED:
            _apply_events(step, message.write, set(), strict=False, only=ev.Governance | ev.Erased)
        _advance_head(state, message, origin)
        outcome = Outcome(ACCEPTED, origin, step.changes)
    _reach_notes(notes, message, stamp, outcome)
    return None


def _layer(notes: State, message: Message) -> State:
    return notes.trusted if message.write.in_trusted_chain else notes


def _judge(
    state: State, message: Message, stamp: Stamp, origin: Origin, strict: bool
) -> Outcome | Refusal:
    write, head, step = message.write, state.head, Step(state, origin)
    state.rows.mark()
    cause = head and _check_custody(state, write, stamp, origin, head)
    if cause:
        refusal = _quarantine(step, write, cause)
    else:
        tainted = {*write.tainted, *(() if write.in_trusted_chain else stamp.tainted)}
        refusal = _apply_events(step, write, tainted, strict)
    if refusal:
        state.rows.undo()
        return refusal
    _advance_head(state, message, origin)
    return Outcome(Verdict("quarantined", cause.value) if cause else ACCEPTED, origin, step.changes)


def _advance_head(state: State, message: Message, origin: Origin) -> None:
    write = message.write
    if write.in_trusted_chain:
        first, head = write.events[0], state.head
        roots = head.roots if head else first.roots if isinstance(first, ev.Founded) else ()
        project = head.project if head else message.id
        state.put(
            Table.SINGLE + "head", Head(project, message.id, origin.seq or 0, write.at, roots)
        )


def _check_custody(
    state: State, write: ev.Write, stamp: Stamp, origin: Origin, head: Head
) -> Cause | None:
    if not write.in_trusted_chain and stamp.hidden_text:
        return Cause.HIDDEN_TEXT
    if not any(isinstance(event, ev.Statement) for event in write.events):
        return None
    if cause := custody.check_path(write.path, origin.path, head.roots):
        return cause
    bases = (event.basis for event in write.events if isinstance(event, ev.Asserted))
    return next(filter(None, (custody.check_parents(state, origin.path, b) for b in bases)), None)


def _quarantine(step: Step, write: ev.Write, cause: Cause) -> Refusal | None:
    records = set_aside.records_to_set_aside(step, write, SetAside(True, cause))
    if not set_aside.can_hold(write) or not records:
        return Refusal(Code.INVALID_EVENT, f"The write has no chain of custody: {cause}.")
    if refusal := set_aside.check_records(step, records):
        return refusal
    set_aside.keep(step, records)
    return None


def _apply_events(
    step: Step, write: ev.Write, tainted: set[int], strict: bool, only: UnionType | None = None
) -> Refusal | None:
    state = step.state
    signer = state.grant(write.source)
    rivals = {e.by: e.fact for e in write.events if isinstance(e, ev.Contradicted)}
    asserted, governed = [], False
    for index, event in enumerate(write.events):
        if only and not isinstance(event, only):
            continue
        refusal = None
        if isinstance(event, ev.Asserted):
            name = ev.fact_id(event, write.nonce, write.source, write.authority)
            fact = statements.new_fact(event, name, step.origin, index, rivals.get(name))
            refusal = statements.assert_fact(step, event, fact, index in tainted)
            asserted.append(fact)
        elif isinstance(event, ev.Governance):
            refusal, governed = govern(step, event, index, signer), True
        elif isinstance(event, ev.Dismissed):
            refusal = statements.dismiss(step, event)
        elif isinstance(event, ev.Alarmed):
            if event.cause != alarms.BRANCH_SOUND:
                alarms.sound(state, step.origin, event.cause, event.about, step.origin.at, 1)
        else:
            refusal = statements.apply_to_fact(step, event, index)
        if refusal and strict:
            return refusal
    if not strict:
        return None
    if governed and (refusal := check_governed(state)):
        return refusal
    return next(filter(None, (slots.check_unique(state, fact) for fact in asserted)), None)


def _reach_notes(notes: State, message: Message, stamp: Stamp, outcome: Outcome) -> Outcome:
    step = Step(notes, outcome.origin)
    if outcome.verdict.code in custody.BREACHES:
        noticed = replace(outcome.origin, at=stamp.recorded_at)
        alarms.count_breaches(notes, noticed, len(outcome.changes))
    elif message.write.in_trusted_chain and outcome.verdict == ACCEPTED:
        lay_over(step, outcome.changes, stamp.twins)
        if any(isinstance(e, ev.Revoked) and e.last_good is not None for e in message.write.events):
            compromise.undo_thefts(step)
        if clock.sets_clock(message.write):
            # It may reach this log days after it was signed, and the notes of those days are sound.
            clock.redate(notes, max(message.write.at, stamp.recorded_at))
        # A stamp cannot flag a trusted fact, which follows from what was signed alone.
        for fact in (change.after for change in outcome.changes if change.before is None):
            if fact.index in stamp.tainted:
                alarms.sound(notes, step.origin, alarms.CONTENT, fact.id, step.origin.at, 1)
    elif _finds_the_branch_sound(message.write, stamp):
        alarms.close_branch_alarms(notes)
    return replace(outcome, changes=[*outcome.changes, *step.changes]) if step.changes else outcome


def _finds_the_branch_sound(write: ev.Write, stamp: Stamp) -> bool:
    """The log stamps the door, so no agent can close an alarm by saying the same."""
    if stamp.door != alarms.BRANCH_DOOR:
        return False
    return any(isinstance(e, ev.Alarmed) and e.cause == alarms.BRANCH_SOUND for e in write.events)


def _propose(notes: State, write: ev.Write, origin: Origin, refusal: Refusal) -> Outcome | Refusal:
    """A refused write never joins the chain: signed or not, it waits among the notes."""
    step = Step(notes, replace(origin, seq=None))
    holder = notes.fact(refusal.holder) if refusal.holder else None
    records = set_aside.records_to_set_aside(
        step, write, SetAside(False, refusal.code, against=refusal.holder)
    )
    if not records or (holder and not holder.believed):
        return refusal
    if obstacle := set_aside.check_records(step, records):
        return obstacle
    set_aside.keep(step, records)
    if holder and refusal.code in set_aside.CHALLENGES:
        step.cause(Kind.CHALLENGE_REJECTED, holder, by=records[0].id, reason=refusal.code.value)
    if holder and refusal.code is Code.CANONICAL_CONTRADICTION:
        alarms.sound(notes, step.origin, alarms.DISSENT, holder.id, origin.at, 1)
    verdict = Verdict("refused", refusal.code.value)
    return Outcome(verdict, step.origin, step.changes, replace(refusal, proposal=records[0].id))
