"""The fold of a whole log: what one entry does to both layers.

Writing, rebuilding an index and verifying all run `fold`. A write of the trusted chain is judged in
a draft of trusted state, exactly as `core/fold.py` judges it, and the notes then follow what it
did. Any other write is judged in the notes' layer. A write that is refused for want of authority is
kept there as a proposal, whoever made it.

Only this side of the fold reads the stamp, which is the log's word and is not signed.
"""

from msgspec.structs import replace

from dent8.core import clock, compromise, custody, set_aside
from dent8.core import events as ev
from dent8.core.admission import admit_trusted, check_signed
from dent8.core.custody import Cause
from dent8.core.entry import ACCEPTED, Entry, Message, Stamp, Verdict
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Kind, Origin, SetAside
from dent8.core.fold import Judge, Outcome
from dent8.core.notes import alarms
from dent8.core.notes.admission import admit_note
from dent8.core.notes.keeping import keep
from dent8.core.notes.overlay import lay_over
from dent8.core.notes.restoring import restore
from dent8.core.notes.state import Drafts
from dent8.core.origins import NoteOrigin, worst
from dent8.core.state import OUTSIDE_ROW
from dent8.core.step import Step


def fold(drafts: Drafts, message: Message, stamp: Stamp) -> Outcome | Refusal:
    """A bare refusal has changed nothing, and is not stored."""
    signed = message.signature is not None
    origin = _admit(drafts, message.write, signed, stamp)
    if isinstance(origin, Refusal):
        return origin
    if signed:
        refusal = check_signed(drafts.trusted, message)
        if refusal:
            return refusal
    outcome = _fold_admitted(drafts, message, stamp, origin)
    if isinstance(outcome, Outcome) and stamp.had_read is NoteOrigin.OUTSIDE:
        _on_notes(drafts, origin).put(OUTSIDE_ROW, True)
    return outcome


def fold_before_signing(
    drafts: Drafts, message: Message, stamp: Stamp, will_be_signed: bool
) -> Outcome | Refusal:
    """What `fold` would say, if the source's key signed. For drafts that are thrown away."""
    origin = _admit(drafts, message.write, will_be_signed, stamp)
    if isinstance(origin, Refusal):
        return origin
    return _fold_admitted(drafts, message, stamp, origin, is_trial=True)


def fold_for_whatif(drafts: Drafts, entry: Entry, removed: bool) -> Refusal | None:
    """Folds a stored entry into a history that lacks some writes, skipping what no longer applies.

    A removed write keeps its place in the chain, its governance and its erasures. The caller must
    see that the chain ends at the verified head, which vouches for the signature of every link.
    """
    message, stamp = entry.message, entry.stamp
    signed = message.signature is not None
    origin = _admit(drafts, message.write, signed, stamp)
    if isinstance(origin, Refusal):
        return origin
    if signed and not entry.trusted:
        refusal = check_signed(drafts.trusted, message)
        if refusal:
            return refusal
    outcome = None
    if not removed:
        outcome = _judge_leniently(_judge_for(drafts, message, stamp, origin))
    if not isinstance(outcome, Outcome):
        judge = _judge_for(drafts, message, stamp, origin)
        for index, event in enumerate(message.write.events):
            if entry.verdict == ACCEPTED and isinstance(event, ev.Governance | ev.Erased):
                judge.apply_event(index, event)
        outcome = judge.finish(ACCEPTED)
    _follow(drafts, message.write, stamp, outcome)
    return None


class _NotesJudge(Judge):
    """Adds to the rules what only the notes have: hidden text, keeping, undoing, alarms."""

    def __init__(self, step: Step, message: Message, stamp: Stamp) -> None:
        super().__init__(step, message, warned={*message.write.tainted, *stamp.tainted})
        self._stamp = stamp

    def cause_for_quarantine(self) -> Cause | None:
        if self._stamp.hidden_text:
            return Cause.HIDDEN_TEXT
        return super().cause_for_quarantine()

    def apply_event(self, index: int, event: ev.Event) -> Refusal | None:
        if isinstance(event, ev.Alarmed):
            if event.cause != alarms.BRANCH_SOUND:
                alarms.sound(self.step, event.cause, event.about)
            return None
        if isinstance(event, ev.Kept):
            return keep(self.step, event)
        if isinstance(event, ev.Restored):
            return restore(self.step, event)
        if isinstance(event, ev.Dismissed) and alarms.dismiss(self.step, event.item):
            return None
        return super().apply_event(index, event)


def _admit(drafts: Drafts, write: ev.Write, signed: bool, stamp: Stamp) -> Origin | Refusal:
    if write.in_trusted_chain:
        return admit_trusted(drafts.trusted, write, signed)
    return admit_note(drafts.notes, write, signed, stamp)


def _judge_for(drafts: Drafts, message: Message, stamp: Stamp, origin: Origin) -> Judge:
    if message.write.in_trusted_chain:
        step = Step(drafts.trusted, drafts.trusted_rows, origin)
        return Judge(step, message, warned=message.write.tainted)
    return _NotesJudge(_on_notes(drafts, origin), message, stamp)


def _on_notes(drafts: Drafts, origin: Origin) -> Step:
    return Step(drafts.notes, drafts.note_rows, origin)


def _fold_admitted(
    drafts: Drafts, message: Message, stamp: Stamp, origin: Origin, is_trial: bool = False
) -> Outcome | Refusal:
    write = message.write
    # A refused write never joins the chain: signed or not, it waits among the notes.
    had_read = worst((stamp.had_read, origin.had_read))
    proposer = replace(origin, seq=None, position=stamp.position, had_read=had_read)
    if write.proposed:
        waits = Refusal(Code.AWAITING_REVIEW, "The write was put forward for review.")
        return _propose(_on_notes(drafts, proposer), write, waits)
    outcome = _judge_for(drafts, message, stamp, origin).judge(is_trial)
    if isinstance(outcome, Outcome):
        return _follow(drafts, write, stamp, outcome)
    if outcome.code in set_aside.KEPT and set_aside.can_set_aside(write):
        return _propose(_on_notes(drafts, proposer), write, outcome)
    return outcome


def _judge_leniently(judge: Judge) -> Outcome | Refusal:
    """Applies each event that still can be, and passes over the refusals of the rest."""
    if judge.cause_for_quarantine():
        return judge.judge(is_trial=True)
    for index, event in enumerate(judge.write.events):
        judge.apply_event(index, event)
    return judge.finish(ACCEPTED)


def _follow(drafts: Drafts, write: ev.Write, stamp: Stamp, outcome: Outcome) -> Outcome:
    """What an admitted write means for the notes, beyond its own events."""
    origin = outcome.origin
    if origin.seq is not None:
        drafts.new_positions[origin.seq] = stamp.position
        origin = replace(origin, position=stamp.position)
    step = _on_notes(drafts, origin)
    if outcome.verdict.code in custody.BREACHES:
        noticed = _on_notes(drafts, replace(origin, time=stamp.recorded_at))
        alarms.count_breaches(noticed, len(outcome.changes))
    elif write.in_trusted_chain and outcome.verdict == ACCEPTED:
        _follow_trusted(step, drafts, write, stamp, outcome)
    elif _finds_the_branch_sound(write, stamp):
        alarms.close_branch_alarms(step)
    if not step.changes:
        return outcome
    return replace(outcome, changes=[*outcome.changes, *step.changes])


def _follow_trusted(
    step: Step, drafts: Drafts, write: ev.Write, stamp: Stamp, outcome: Outcome
) -> None:
    lay_over(step, outcome.changes, stamp.twins)
    revocations = (event for event in write.events if isinstance(event, ev.Revoked))
    if any(revocation.last_good is not None for revocation in revocations):
        compromise.undo_thefts(step, drafts.positions)
    if clock.sets_clock(write):
        # It may reach this log days after it was signed, and the notes of those days are sound.
        now = max(write.at, stamp.recorded_at)
        clock.redate(step, now)
        alarms.redate(step, now)
    # A stamp cannot flag a trusted fact, which follows from what was signed alone.
    for change in outcome.changes:
        if change.before is None and change.after.index in stamp.tainted:
            alarms.sound(step, alarms.CONTENT, change.after.id)


def _finds_the_branch_sound(write: ev.Write, stamp: Stamp) -> bool:
    """The log stamps the door, so no agent can close an alarm by saying the same."""
    if stamp.door != alarms.BRANCH_DOOR:
        return False
    return any(isinstance(e, ev.Alarmed) and e.cause == alarms.BRANCH_SOUND for e in write.events)


def _propose(step: Step, write: ev.Write, refusal: Refusal) -> Outcome | Refusal:
    """Keeps a refused write for review, and records the challenge against the fact that won."""
    holder = step.state.fact(refusal.holder) if refusal.holder else None
    waiting = SetAside(quarantined=False, cause=refusal.code, against=refusal.holder)
    records = set_aside.records_to_set_aside(step, write, waiting)
    if not records:
        return refusal
    if holder and not holder.believed:
        return refusal  # there is nothing left to challenge
    obstacle = set_aside.check_records(step, records)
    if obstacle:
        return obstacle
    set_aside.keep(step, records)
    proposal = records[0].id
    if holder and refusal.code in set_aside.CHALLENGES:
        step.cause(Kind.CHALLENGE_REJECTED, holder, by=proposal, reason=refusal.code.value)
    if holder and refusal.code is Code.CANONICAL_CONTRADICTION:
        alarms.sound(step, alarms.DISSENT, holder.id)
    verdict = Verdict("refused", refusal.code.value)
    return Outcome(verdict, step.origin, step.changes, replace(refusal, proposal=proposal))
