"""How a trusted write is committed in a project that is shared through git.

The remote puts the team's writes in order. So a write is first tried out, then pushed, and only
then stored. If a teammate's push came first, it is planned and signed again on the new head. If it
cannot be pushed at all, it is signed again as a proposal, and waits in review.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import TypeVar

from msgspec.structs import replace

from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refusal, Refused
from dent8.log.append import Appended, Door, WriteTransaction
from dent8.log.commit import Commit, Plan, PlannedWrite, Tried
from dent8.log.local import LocalCommit, LocalLog
from dent8.log.screen import Screened
from dent8.log.snapshot import Snapshot
from dent8.store.layered import LayeredStore
from dent8.sync.exchange import Exchange
from dent8.sync.moved_branch import as_proposal, check_seen

T = TypeVar("T")
_NOT_PUSHED = (Code.REMOTE_UNAVAILABLE, Code.BRANCH_DAMAGED, Code.PUSH_UNCONFIRMED)


def commit_for_signed(
    log: LocalLog, plan: Plan[object], take_turn: Callable[[], AbstractContextManager[Exchange]]
) -> Commit:
    """The remote is asked only about a write that would join the trusted chain."""
    with log.snapshot() as snapshot:
        seen = snapshot.head.seq
        if not _may_be_trusted(plan, snapshot):
            return LocalCommit(log)
    try:
        with take_turn() as exchange:
            exchange.catch_up().refuse_damage()
    except Refused as error:
        if error.code not in _NOT_PUSHED:
            raise
        return ReviewCommit(log, seen, error)
    return GitCommit(log, seen)


def _may_be_trusted(plan: Plan[object], snapshot: Snapshot) -> bool:
    try:
        planned, _ = plan(snapshot)
    except Refused:
        return True  # a grant or a fact that it needs may be on the branch
    return planned is not None and planned.write.in_trusted_chain


class GitCommit(LocalCommit):
    """`seen` is the newest trusted write that the signer can have known of."""

    def __init__(self, log: LocalLog, seen: int) -> None:
        super().__init__(log)
        self._seen = seen

    def run(self, plan: Plan[T], snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
        planned, result = plan(snapshot)
        if planned:
            check_seen(snapshot, planned, self._seen)
        return planned, result

    def after_refusal(self, error: Refused, tried: Tried) -> Commit | None:
        if error.code is Code.PUSH_UNCONFIRMED:
            return ReviewCommit(self._log, self._seen, error, pushed=tried)
        if error.code in _NOT_PUSHED:
            return ReviewCommit(self._log, self._seen, error)
        return super().after_refusal(error, tried)


class ReviewCommit(GitCommit):
    """Keeps as a proposal what could not be pushed. `pushed` is a write that may have arrived."""

    def __init__(self, log: LocalLog, seen: int, why: Refused, pushed: Tried | None = None) -> None:
        super().__init__(log, seen)
        self._why = why
        self._pushed = pushed

    def run(self, plan: Plan[T], snapshot: Snapshot) -> tuple[PlannedWrite | None, T]:
        # The very write, under its very name, so that its arrival closes the proposal.
        planned, result = self._pushed or super().run(plan, snapshot)
        if planned is None:
            return None, result
        return as_proposal(snapshot, planned, self._why), result

    def append(self, envelope: Envelope, door: Door) -> Appended:
        try:
            kept = super().append(envelope, door)
        except Refused as error:
            if error.code is not Code.AWAITING_REVIEW:
                raise
            # The same proposal waits already.
            raise Refused.of(self._refusal(error.proposal)) from None
        proposal = kept.refusal.proposal if kept.refusal else None
        return replace(kept, refusal=self._refusal(proposal))

    def after_refusal(self, error: Refused, tried: Tried) -> Commit | None:
        if error.code in _NOT_PUSHED:
            return None
        return super().after_refusal(error, tried)

    def _refusal(self, proposal: str | None) -> Refusal:
        if self._why.code is Code.PUSH_UNCONFIRMED:
            return Refusal(self._why.code, self._why.message, proposal=proposal)
        message = f"Not pushed, so not yet trusted. {self._why.message}"
        return Refusal(Code.AWAITING_REVIEW, message, proposal=proposal)


def push_and_store(exchange: Exchange, screened: Screened, door: Door) -> Appended:
    log = exchange.local_log
    if not exchange.synced_here:
        exchange.catch_up().refuse_damage()
    # 1. Nothing is pushed that this log would refuse. So it is appended to a layer in memory.
    with log.writing() as transaction:
        now = transaction.snapshot.now
        log.check_before_append(transaction.snapshot, screened.message.write)
        trial = WriteTransaction(
            LayeredStore(transaction.snapshot.reader), log.chain, now, log.gate
        )
        foreseen = trial.append(screened, door)
        if not trial.links:
            # A proposal, or a write that is stored already, is nothing for the branch.
            return transaction.append(screened, door)
        changed, head = exchange.outgoing(trial.snapshot), trial.snapshot.head
        title = exchange.title(trial.snapshot)
    # 2. The remote puts the team's writes in order. No lock on the store is held.
    if not exchange.publish(changed, head.seq + 1, title):
        branch_state = exchange.catch_up()
        if _is_stored(log, head.id):
            return foreseen
        branch_state.refuse_damage()
        raise Refused(Code.WRITE_CONFLICT, "A teammate's write came first. Sign again.")
    # 3. From here on the write exists, whatever happens to this process.
    try:
        with log.writing() as transaction:
            return log.append_in(transaction, screened, door)
    except Refused as error:
        if _is_stored(log, head.id):
            raise
        pushed = "The write is pushed, so do not repeat it: `dent8 sync` brings it in."
        raise Refused(Code.COMMIT_FAILED, f"{error.message} {pushed}") from error


def _is_stored(log: LocalLog, write_id: str) -> bool:
    with suppress(Refused), log.unchecked() as reader:
        return reader.find(bytes.fromhex(write_id)) is not None
    return False
