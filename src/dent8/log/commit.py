"""A write before it is signed, its dry run, and the place where it is to be committed.

A `Plan` looks at a snapshot and says what to write. `Log.write` runs it, has the result signed, and
hands that to a `Commit`. The commits differ in who puts writes in order:

    TransactionCommit   this process, which holds the store's lock throughout (`local.py`)
    LocalCommit         the store's lock, taken only to append (`local.py`)
    GitCommit           a team's git remote (`sync/commit.py`)
    ServerCommit        a server (`remote/log.py`)

With all but the first, another write can come in between, and the plan is then run again.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from dent8.core import approvals
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.events import Write
from dent8.core.fold import Outcome
from dent8.core.notes.fold import fold_before_signing
from dent8.keys import Signer
from dent8.log.append import Appended, Door
from dent8.log.snapshot import DraftSnapshot, Snapshot
from dent8.proof.canonical import WRITE_TAG, canonical, frame

T = TypeVar("T")

# What a write that passed its dry run can meet if another write lands first.
_OVERTAKEN = (Code.WRITE_CONFLICT, Code.TERMINAL_FACT, Code.UNIQUENESS_VIOLATION)


class PlannedWrite(Struct, frozen=True):
    """A write that is ready to be signed."""

    write: Write
    bodies: dict[int, bytes]  # salted, by the index of their event

    def sealed(self, signer: Signer | None) -> Envelope:
        data = canonical(self.write)
        if signer is None:
            return Envelope(data, None, self.bodies)
        return Envelope(data, signer.sign(frame(WRITE_TAG, data)), self.bodies)


# Gives the write, or None if there is nothing to write, and whatever its caller wants to know.
Plan = Callable[[Snapshot], tuple[PlannedWrite | None, T]]
Tried = tuple[PlannedWrite, Any]  # what a plan gave


class Commit(ABC):
    holds_lock = False  # from plan to append, so that no other write can come first

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Snapshot]:
        """What to plan by."""

    def run(self, plan: Plan[T], snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
        return plan(snapshot)

    @abstractmethod
    def append(self, envelope: Envelope, door: Door) -> Appended:
        """This machine's scanner, if it has one, has already seen the write."""

    def after_refusal(self, error: Refused, tried: Tried) -> "Commit | None":
        """Where to try again, if that can help."""
        if error.code in _OVERTAKEN and not self.holds_lock:
            return self
        return None


class Previewed(NamedTuple):
    after: DraftSnapshot  # memory as the write would leave it; its drafts hold that write alone
    refusal: Refusal | None  # why the write would only be kept as a proposal


def preview(snapshot: Snapshot, planned: PlannedWrite, signed: bool, door: Door) -> Previewed:
    """The dry run: judges a write as if it were signed and appended, and stores nothing.

    A refusal that would not even leave a proposal is raised.
    """
    after, outcome = tried(snapshot, planned, signed, door)
    return Previewed(after, outcome.refusal)


def awaited_by(snapshot: Snapshot, planned: PlannedWrite, door: Door) -> Refusal | None:
    """Whose signature a trusted write needs besides those that it has, if anyone's."""
    if not approvals.may_need_others(snapshot.trusted, planned.write):
        return None
    return tried(snapshot, planned, True, door)[1].awaits


def tried(
    snapshot: Snapshot, planned: PlannedWrite, signed: bool, door: Door
) -> tuple[DraftSnapshot, Outcome]:
    """The dry run, with all that the fold made of the write."""
    after = snapshot.draft(planned.bodies.values())
    message = Message.parse(canonical(planned.write), None)
    stamp = door.stamp(planned.write, snapshot.size, snapshot.now)
    outcome = fold_before_signing(after.drafts, message, stamp, signed)
    if isinstance(outcome, Refusal):
        raise Refused.of(outcome)
    return after, outcome
