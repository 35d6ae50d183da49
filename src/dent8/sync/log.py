"""The log of a project that syncs: a trusted write is pushed first, and only then committed."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dent8.core.errors import Code, Refusal, Refused
from dent8.keys import Signer
from dent8.memory.journal import Journal
from dent8.memory.log import Compose, Log, Prepared, wall_clock
from dent8.memory.pin import Pins
from dent8.memory.scanner import Scanner
from dent8.memory.screening import Screened
from dent8.memory.session import Appended, Door
from dent8.memory.view import View
from dent8.store.protocol import Store
from dent8.sync.record import RecordFile
from dent8.sync.rejudging import as_proposal, check_seen

if TYPE_CHECKING:
    from dent8.sync.exchange import Exchange

_NOT_PUSHED = (Code.REMOTE_UNAVAILABLE, Code.BRANCH_DAMAGED, Code.PUSH_UNCONFIRMED)


class _Rehearsed(Exception):
    """Takes a write back out of the store, once the write path has accepted it."""


class SyncedLog(Journal):
    in_git = True

    def __init__(
        self,
        store: Store,
        pins: Pins,
        clone: str | None,
        scanner: Scanner | None = None,
        clock: Callable[[], int] = wall_clock,
        gate: bool = False,
    ) -> None:
        """With no `clone`, git runs in the one that synced last."""
        super().__init__(store, pins, scanner, clock, gate)
        self.record = RecordFile(pins.read().project)
        self.chain.remedy = "`dent8 sync` brings the team's writes back from the branch."
        self._clone = clone

    @contextmanager
    def exchange(self, online: bool = True) -> Iterator["Exchange"]:
        from dent8.sync.exchange import Exchange  # reads and notes need none of git

        with self._lock:
            if self._batch:
                message = "In a project that syncs, a trusted write cannot be part of a batch."
                raise Refused(Code.INVALID_ARGUMENT, message)
        with self.record.turn(wait=online):
            yield Exchange(self, self.record, self._clone, online)

    def take_in_fetched(self) -> None:
        """Takes in what `git fetch` has brought, with no network call. Trouble waits for `sync`."""
        with suppress(Refused, OSError), self.exchange(online=False) as exchange:
            exchange.catch_up()

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        """A signed write may need the network, so it shares no hold of the lock."""
        return nullcontext() if signer else super().batch(signer)

    def write(self, compose: Compose, signer: Signer | None, door: Door) -> Appended:
        if signer is None:
            return super().write(compose, signer, door)
        with self.reading() as view:
            seen = view.head.seq
            try:
                chained = compose(view).write.chained
            except Refused:
                chained = True  # a grant or a fact that it needs may be on the branch
        if not chained:
            return Log.write(self, compose, signer, door)

        tried: list[Prepared] = []

        def on_the_new_head(view: View) -> Prepared:
            check_seen(view, prepared := compose(view), seen)
            tried[:] = [prepared]
            return prepared

        try:
            with self.exchange() as exchange:
                exchange.catch_up().refuse_damage()
            return Log.write(self, on_the_new_head, signer, door)
        except Refused as error:
            if error.code not in _NOT_PUSHED:
                raise
            if error.code is Code.PUSH_UNCONFIRMED:
                # The very write, under its very name, so that its arrival closes the proposal.
                return self._keep_for_review(lambda view: tried[0], signer, door, error)
            return self._keep_for_review(on_the_new_head, signer, door, error)

    def _append_all(self, batch: list[Screened], door: Door) -> list[Appended]:
        if door.relays or not any(screened.message.write.chained for screened in batch):
            return super()._append_all(batch, door)
        with self.exchange() as exchange:
            if not exchange.synced_here:
                exchange.catch_up().refuse_damage()
            # 1. Nothing is pushed that this log would refuse.
            with suppress(_Rehearsed), self.writing() as session:
                results = super()._append_all(batch, door)
                if not session.links:
                    return results
                session.finish()
                changed, head = exchange.outgoing(session.view), session.view.head
                raise _Rehearsed
            # 2. The remote puts the team's writes in order. No lock on the store is held.
            if not exchange.publish(changed, head.seq + 1):
                standing = exchange.catch_up()
                if self._holds(head.id):
                    return results
                standing.refuse_damage()
                raise Refused(Code.WRITE_CONFLICT, "A teammate's write came first. Sign again.")
            # 3. From here on the write exists, whatever happens to this process.
            try:
                return super()._append_all(batch, door)
            except Refused as error:
                if self._holds(head.id):
                    raise
                pushed = "The write is pushed, so do not repeat it: `dent8 sync` brings it in."
                raise Refused(Code.COMMIT_FAILED, f"{error.message} {pushed}") from error

    def _holds(self, write_id: str) -> bool:
        with suppress(Refused), self.unchecked() as reader:
            return reader.find(bytes.fromhex(write_id)) is not None
        return False

    def _keep_for_review(
        self, compose: Compose, signer: Signer, door: Door, why: Refused
    ) -> Appended:
        unsure = why.code is Code.PUSH_UNCONFIRMED
        code = why.code if unsure else Code.AWAITING_REVIEW
        message = why.message if unsure else f"Not pushed, so not yet trusted. {why.message}"
        try:
            kept = Log.write(self, lambda view: as_proposal(compose(view), why), signer, door)
        except Refused as error:
            if error.code is not Code.AWAITING_REVIEW:
                raise
            raise Refused(code, message, proposal=error.proposal) from None
        proposal = kept.refusal.proposal if kept.refusal else None
        return replace(kept, refusal=Refusal(code, message, proposal=proposal))
