"""The log of a project on this machine, which may be shared through git now or at any moment.

Once it is, a trusted write is pushed first and only then committed, and a read first takes in what
`git fetch` has brought. Whether it is shared is asked at each use, so a program that opened it
before the first `dent8 sync` does both too.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dent8.core.errors import Code, Refusal, Refused
from dent8.keys import Signer
from dent8.log.append import Appended, Door, WriteTransaction
from dent8.log.base import Compose, Log, PlannedWrite, wall_clock
from dent8.log.local import LocalLog
from dent8.log.scanner import Scanner
from dent8.log.screen import Screened
from dent8.log.snapshot import Snapshot
from dent8.store.protocol import Store
from dent8.sync.moved_branch import as_proposal, check_seen
from dent8.sync.record import RecordFile
from dent8.trusted.pin import Pins
from dent8.trusted.snapshot import TrustedSnapshot

if TYPE_CHECKING:
    from dent8.sync.exchange import Exchange
    from dent8.sync.fetched import FetchWatch
    from dent8.sync.preview import Preview

_NOT_PUSHED = (Code.REMOTE_UNAVAILABLE, Code.BRANCH_DAMAGED, Code.PUSH_UNCONFIRMED)


class _Rehearsed(Exception):
    """Takes a write back out of the store, once the write path has accepted it."""


class _PerThread(threading.local):
    as_stored = False  # its reads are of the store alone, whatever has been fetched


class SyncedLog(LocalLog):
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
        if self.in_git:
            self.chain.remedy = "`dent8 sync` brings the team's writes back from the branch."
        self.left_behind = False  # the project has moved to another store, and this is a copy
        self._clone = clone
        self._thread = _PerThread()
        self._preview: Preview | None = None

    @property
    def in_git(self) -> bool:
        return self.record.signature() is not None

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        self.check_store()
        news = self._take_in_fetched()
        with super().snapshot() as snapshot:
            if news is None:
                yield snapshot
                return
            with self._preview_of(snapshot, news).over(snapshot) as ahead:
                yield ahead

    @contextmanager
    def trusted_snapshot(self) -> Iterator[TrustedSnapshot]:
        self.check_store()
        if self._take_in_fetched() is None:
            with super().trusted_snapshot() as trusted:
                yield trusted
        else:
            with self.snapshot() as ahead:
                yield ahead

    @contextmanager
    def stored_snapshot(self) -> Iterator[Snapshot]:
        self._take_in_fetched()
        with self.as_stored(), self.snapshot() as snapshot:
            yield snapshot

    @contextmanager
    def writing(self) -> Iterator[WriteTransaction]:
        self.check_store()
        with self.as_stored(), super().writing() as transaction:
            yield transaction

    @contextmanager
    def as_stored(self) -> Iterator[None]:
        """For work on the store itself: in the block, this thread's reads take nothing in."""
        before, self._thread.as_stored = self._thread.as_stored, True
        try:
            yield
        finally:
            self._thread.as_stored = before

    def has_verified(self, write_id: str) -> bool:
        if super().has_verified(write_id):
            return True
        return self._preview is not None and self._preview.local_log.has_verified(write_id)

    def refill(self) -> int | None:
        from dent8.sync.branch import Branch
        from dent8.sync.git import Git
        from dent8.sync.refill import refill

        if not self.in_git:
            return None
        with self.record.turn(), self.as_stored():
            record = self.record.read()
            branch = Branch(Git(self._clone or record.clone, online=True), record.remote)
            return refill(self, branch)

    @contextmanager
    def exchange(self, online: bool = True) -> Iterator["Exchange"]:
        from dent8.sync.exchange import Exchange  # reads and notes need none of git

        with self._lock:
            if self._batch:
                message = "In a project that syncs, a trusted write cannot be part of a batch."
                raise Refused(Code.INVALID_ARGUMENT, message)
        with self.record.turn(wait=online), self.as_stored():
            yield Exchange(self, self.record, self._clone, online)

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        """A signed write may need the network, so it shares no hold of the lock."""
        if signer and self.in_git:
            return nullcontext()
        self._look_before_writing()
        return super().batch(signer)

    def write(self, compose: Compose, signer: Signer | None, door: Door) -> Appended:
        if self.left_behind:
            raise Refused(Code.STORE_UNAVAILABLE, f"Nothing was written. {self.chain.remedy}")
        if signer is None:
            self._look_before_writing()
            with self.as_stored():
                return super().write(compose, signer, door)
        if not self.in_git:
            if self._may_wait(signer):
                return super().write(compose, signer, door)  # `_append_all` asks again
            with self.writing():
                # Under the lock, a first sync either has begun or will publish this write.
                if not self.in_git:
                    return super().write(compose, signer, door)
        self._take_in_fetched()
        with self.as_stored():
            return self._write_shared(compose, signer, door)

    @cached_property
    def _watch(self) -> "FetchWatch":
        from dent8.sync.fetched import FetchWatch

        return FetchWatch(self.record, self._clone)

    def _news(self) -> tuple[str, str] | None:
        if self._thread.as_stored:
            return None
        noted = self.record.signature()
        if noted is None:
            return None
        try:
            return self._watch.news(noted, self.chain.pins)
        except OSError as error:
            raise _not_taken_in(error) from None

    def _take_in_fetched(self) -> object:
        """It uses no network and waits for no sync. Returns the news if they are left outside."""
        news = self._news()
        if news is None:
            return None
        with suppress(Refused, OSError), self.exchange(online=False) as exchange:
            exchange.catch_up()
            exchange.note_looked_at(*news)
            self._preview = None
            return None
        return news

    def _preview_of(self, snapshot: Snapshot, news: object) -> "Preview":
        from dent8.sync.preview import Preview

        preview = self._preview
        if preview is None or not preview.fits(snapshot, news):
            try:
                preview = Preview(self, snapshot, self.record.read(), self._clone, news, self._gate)
            except (Refused, OSError) as error:
                raise _not_taken_in(error) from None
            self._preview = preview
        return preview

    def _look_before_writing(self) -> None:
        """A note is judged by what was fetched too, and is not stored if no read can follow it."""
        if self._news():
            with self.snapshot():
                pass

    def _write_shared(self, compose: Compose, signer: Signer, door: Door) -> Appended:
        with self.snapshot() as snapshot:
            seen = snapshot.head.seq
            try:
                in_trusted_chain = compose(snapshot).write.in_trusted_chain
            except Refused:
                in_trusted_chain = True  # a grant or a fact that it needs may be on the branch
        if not in_trusted_chain:
            return Log.write(self, compose, signer, door)

        tried: list[PlannedWrite] = []

        def on_the_new_head(snapshot: Snapshot) -> PlannedWrite:
            check_seen(snapshot, prepared := compose(snapshot), seen)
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
                return self._keep_for_review(lambda snapshot: tried[0], signer, door, error)
            return self._keep_for_review(on_the_new_head, signer, door, error)

    def _append_all(self, batch: list[Screened], door: Door) -> list[Appended]:
        if door.relays or not any(screened.message.write.in_trusted_chain for screened in batch):
            return super()._append_all(batch, door)
        if not self.in_git:
            with self.writing():
                if not self.in_git:
                    return super()._append_all(batch, door)
        with self.exchange() as exchange:
            if not exchange.synced_here:
                exchange.catch_up().refuse_damage()
            # 1. Nothing is pushed that this log would refuse.
            with suppress(_Rehearsed), self.writing() as transaction:
                results = super()._append_all(batch, door)
                if not transaction.links:
                    return results
                transaction.finish()
                changed, head = exchange.outgoing(transaction.snapshot), transaction.snapshot.head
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
            kept = Log.write(
                self, lambda snapshot: as_proposal(snapshot, compose(snapshot), why), signer, door
            )
        except Refused as error:
            if error.code is not Code.AWAITING_REVIEW:
                raise
            raise Refused(code, message, proposal=error.proposal) from None
        proposal = kept.refusal.proposal if kept.refusal else None
        return replace(kept, refusal=Refusal(code, message, proposal=proposal))


def _not_taken_in(error: Refused | OSError) -> Refused:
    """What was fetched may retract any fact, so none can be served past it."""
    result = "What `git fetch` brought from your team cannot be taken in, so no fact is served."
    if isinstance(error, Refused):
        return Refused(error.code, f"{result} {error.message}")
    return Refused(Code.OPERATION_FAILED, f"{result} {error}. Run `dent8 sync`.")
