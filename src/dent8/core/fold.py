"""The fold of the trusted chain: what one signed write does to trusted state.

`fold_trusted` has two inputs: the state that the chain's earlier writes made, and the bytes of one
write with their signature. It sees no note, no stamp, no body and no clock. So two machines that
hold the same chain hold the same trusted state, whatever else is in their stores.

A `Judge` applies an admitted write to one layer. The notes are judged by the same rules, in a layer
of their own: `core/notes/fold.py` does that, and nothing here depends on it.
"""

from collections.abc import Container, Sequence

from msgspec import Struct

from dent8.core import approvals, custody, set_aside, slots, statements
from dent8.core import events as ev
from dent8.core.admission import admit_trusted, check_signed
from dent8.core.custody import Cause
from dent8.core.entry import ACCEPTED, Message, Verdict
from dent8.core.errors import Code, Refusal
from dent8.core.fact import Fact, Origin, SetAside
from dent8.core.governance import check_governed, govern
from dent8.core.rows import Draft
from dent8.core.state import HEAD_ROW, Head, TrustedState
from dent8.core.step import Change, Step


class Outcome(Struct, frozen=True):
    """A write that has a place in the log, though it may have been refused there."""

    verdict: Verdict
    origin: Origin
    changes: Sequence[Change]
    refusal: Refusal | None = None
    awaits: Refusal | None = None  # in a trial: whose signature it would still need


def fold_trusted(draft: Draft, message: Message) -> Outcome | Refusal:
    """Folds the chain's next write into a draft of trusted state. A refusal changes nothing."""
    state = TrustedState(draft)
    write = message.write
    if not write.in_trusted_chain:
        return Refusal(Code.INVALID_EVENT, "The write is no part of the trusted chain.")
    # 1. It follows the last trusted write, and a grant allows it.
    origin = admit_trusted(state, write, signed=message.signature is not None)
    if isinstance(origin, Refusal):
        return origin
    # 2. That grant's key signed it.
    refusal = check_signed(state, message)
    if refusal:
        return refusal
    # 3. Its events pass the rules, and it has every other signature that they need.
    return Judge(Step(state, draft, origin), message, warned=write.tainted).judge()


class Judge:
    """Applies one admitted write to the layer of a step: all of its events, or none."""

    def __init__(self, step: Step, message: Message, warned: Container[int]) -> None:
        """`warned` are the events that a content scanner let in with a warning."""
        self.step = step
        self.message = message
        self.write = message.write
        self._warned = warned
        # As it stood before the write, which may change it.
        self._signers_grant = step.state.grant(self.write.source)
        contradictions = (e for e in self.write.events if isinstance(e, ev.Contradicted))
        self._disputed_by = {event.by: event.fact for event in contradictions}
        self._asserted: list[Fact] = []

    def judge(self, is_trial: bool = False) -> Outcome | Refusal:
        """A trial says what the write would do if everybody signed it."""
        step, write = self.step, self.write
        refusal = write.request and approvals.check_request(step.state, write, write.request)
        if refusal:
            return refusal
        signatures = None
        if step.state.is_trusted and approvals.may_need_others(step.state, write):
            signatures = approvals.Signatures(step.state, write)
        step.draft.mark()
        cause = self.cause_for_quarantine()
        if cause:
            verdict = Verdict("quarantined", cause.value)
            refusal = self._quarantine(cause)
        else:
            verdict = ACCEPTED
            refusal = self._apply_events()
        awaits = signatures.lacking(step.changes) if signatures and not refusal else None
        if not is_trial:
            refusal = refusal or awaits
        if refusal:
            step.draft.undo()
            return refusal
        if write.request:
            step.put(approvals.request_row(write, write.request), write.signers[-1])
        return self.finish(verdict, awaits)

    def finish(self, verdict: Verdict, awaits: Refusal | None = None) -> Outcome:
        if self.step.state.is_trusted:
            self._advance_head()
        return Outcome(verdict, self.step.origin, self.step.changes, awaits=awaits)

    def cause_for_quarantine(self) -> Cause | None:
        """Why the write has no chain of custody, if it has none."""
        state = self.step.state
        path = self.step.origin.path
        head = state.head
        states_something = any(isinstance(event, ev.Statement) for event in self.write.events)
        if head is None or not states_something:
            return None
        cause = custody.check_path(self.write.path, path, head.roots)
        for event in self.write.events:
            if cause is None and isinstance(event, ev.Asserted):
                cause = custody.check_parents(state, path, event.basis)
        return cause

    def apply_event(self, index: int, event: ev.Event) -> Refusal | None:
        if isinstance(event, ev.Asserted):
            return self._assert(index, event)
        if isinstance(event, ev.Governance):
            return govern(self.step, event, index, self._signers_grant)
        if isinstance(event, ev.Dismissed):
            return statements.dismiss(self.step, event)
        if isinstance(event, ev.Alarmed | ev.Kept | ev.Restored):
            return Refusal(Code.INVALID_EVENT, f"{ev.kind_of(event)} belongs with the notes.")
        return statements.apply_to_fact(self.step, event, index)

    def _apply_events(self) -> Refusal | None:
        state, events = self.step.state, self.write.events
        for index, event in enumerate(events):
            refusal = self.apply_event(index, event)
            if refusal:
                return refusal
        # These two rules are about where the write leaves things, so they come last.
        if any(isinstance(event, ev.Governance) for event in events):
            refusal = check_governed(state)
            if refusal:
                return refusal
        for fact in self._asserted:
            refusal = slots.check_unique(state, fact)
            if refusal:
                return refusal
        return None

    def _assert(self, index: int, event: ev.Asserted) -> Refusal | None:
        write = self.write
        fact_id = ev.fact_id(event, write.nonce, write.source, write.authority)
        disputes = self._disputed_by.get(fact_id)
        fact = statements.new_fact(event, fact_id, self.step.origin, index, disputes)
        self._asserted.append(fact)
        return statements.assert_fact(self.step, event, fact, index in self._warned)

    def _quarantine(self, cause: Cause) -> Refusal | None:
        in_quarantine = SetAside(quarantined=True, cause=cause)
        records = set_aside.records_to_set_aside(self.step, self.write, in_quarantine)
        if not set_aside.can_set_aside(self.write) or not records:
            return Refusal(Code.INVALID_EVENT, f"The write has no sound origin: {cause}.")
        refusal = set_aside.check_records(self.step, records)
        if refusal is None:
            set_aside.keep(self.step, records)
        return refusal

    def _advance_head(self) -> None:
        """Makes this write the one that the next must name."""
        write = self.write
        old = self.step.state.head
        first = write.events[0]
        if old:
            project, roots, personal = old.project, old.roots, old.personal
        elif isinstance(first, ev.Founded):
            project, roots, personal = self.message.id, first.roots, first.personal
        else:
            return
        seq = self.step.origin.order
        head = Head(project, self.message.id, seq, write.at, roots, write.v, personal)
        self.step.put(HEAD_ROW, head)
