"""A log over a store that this process opens itself.

Every use begins the same way: read the pin, open a transaction, and have the trusted chain follow
the store. A full snapshot and a write also need indexes that cover the whole log. Where they fall
short, as after an upgrade, `catch_up_indexes` extends them step by step (`catch_up.py`).

Threads share one connection to the store, and take turns at it under `_lock`.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refused
from dent8.core.events import Write
from dent8.keys import Signer
from dent8.log import clocks
from dent8.log.append import Appended, Door, WriteTransaction
from dent8.log.base import ALONE, Log, Surroundings, wall_clock
from dent8.log.commit import Commit, Plan
from dent8.log.expecting import expect_append
from dent8.log.indexes import first_unindexed
from dent8.log.scanner import Scanner
from dent8.log.screen import Screened, scan, screen, screen_relayed
from dent8.log.snapshot import Snapshot
from dent8.proof.signatures import checking_once
from dent8.store.protocol import Distant, Reader, Store, Writer, log_size
from dent8.trusted.pin import Pin, Pins
from dent8.trusted.snapshot import TrustedSnapshot

if TYPE_CHECKING:
    from dent8.log.catch_up import IndexBuilder
    from dent8.store.residue import Residue

_PAUSE_SECONDS = 0.002  # between two steps of indexing, so that another thread gets its turn
# A teammate's write is taken in even so: refusing a retraction would keep its fact in the brief.
_UNPINNED = (
    "The write is stored, but this machine's pin cannot be moved, so a rollback of it would go "
    "unseen. The pin is its record of the last signed write. `dent8 doctor` says more."
)


class LocalLog(Log):
    def __init__(
        self,
        store: Store,
        pins: Pins,
        scanner: Scanner | None = None,
        clock: Callable[[], int] = wall_clock,
        gate: bool = False,
        surroundings: Surroundings = ALONE,
    ) -> None:
        """`gate` turns the entrenchment gate on for this process, whatever policy says."""
        super().__init__(pins, scanner, clock, surroundings)
        self.store = store
        self.distant = store if isinstance(store, Distant) else None
        self.gate = gate
        # Set inside `writing`. Only the thread that holds `_lock` can meet it.
        self._open_transaction: WriteTransaction | None = None
        self._last_checked: tuple[object, ...] = ()

    # Reading

    def snapshot(self, patience: float | None = None) -> AbstractContextManager[Snapshot]:
        return self._snapshot_of_store(patience)

    @contextmanager
    def _snapshot_of_store(self, patience: float | None) -> Iterator[Snapshot]:
        while True:
            with self._lock:
                if self._open_transaction:
                    yield self._open_transaction.snapshot
                    return
                pin = self.chain.pins.read()
                with self.store.reading() as reader:
                    if self._is_current(reader, pin):
                        yield Snapshot(reader, self.chain.state, self.chain.positions, self.clock())
                        return
            self.catch_up_indexes(patience)

    @contextmanager
    def trusted_snapshot(self) -> Iterator[TrustedSnapshot]:
        with self.snapshot_without_indexes() as whole:
            yield TrustedSnapshot(whole.trusted, whole.positions, whole.reader, whole.now)

    @contextmanager
    def snapshot_without_indexes(self) -> Iterator[Snapshot]:
        """Its entries, bodies and trusted state can be relied on. Its notes cannot."""
        with self._lock:
            if self._open_transaction:
                yield self._open_transaction.snapshot
                return
            pin = self.chain.pins.read()
            with self.store.reading() as reader:
                self.chain.follow(reader, pin)
                yield Snapshot(reader, self.chain.state, self.chain.positions, self.clock())

    @contextmanager
    def unchecked(self) -> Iterator[Reader]:
        if self.surroundings.second_reader:
            with self.surroundings.second_reader() as reader:
                yield reader
            return
        with self._lock, self.store.reading() as reader:
            yield reader

    def take_in_fetched(self, patience: float | None = None) -> None:
        """Only a log that is shared through git has anything to take in."""

    def _is_current(self, reader: Reader, pin: Pin) -> bool:
        """Checks the chain and the indexes' reach, unless neither store nor pin has changed."""
        version = self.store.version()
        if version is not None and self._last_checked == (version, pin, self.chain.last):
            return True
        self.chain.follow(reader, pin)
        if first_unindexed(reader) is not None:
            return False
        self._last_checked = (version, pin, self.chain.last)
        return True

    def _follow_store(self) -> None:
        pin = self.chain.pins.read()
        with self.store.reading() as reader:
            self.chain.follow(reader, pin)

    # Writing

    @contextmanager
    def writing(self) -> Iterator[WriteTransaction]:
        """Holds the write lock. All that the block appends is durable when it ends, or none is.

        This thread's reads and writes of the log inside the block join it. That is how whole
        operations, which know nothing of transactions, are made into a batch.
        """
        while True:
            # The draft and then the chain fold a trusted write, and one check serves them both.
            with self._lock, checking_once():
                if self._open_transaction:
                    yield self._open_transaction
                    return
                if self.chain.last is None:
                    # A process's first fold can be long, so it is done before the lock is taken.
                    self._follow_store()
                transaction = None
                pin = self.chain.pins.read()
                with self.store.writing() as writer:
                    self.chain.follow(writer, pin)
                    if self._index_step(writer, follows_chain=True):
                        transaction = WriteTransaction(writer, self.chain, self.clock(), self.gate)
                        with self._joined_to(transaction):
                            yield transaction
                        transaction.finish()
                if transaction:
                    self._committed(transaction)
                    return
            self.catch_up_indexes()

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        if self._may_wait(signer):
            return nullcontext()
        return self.writing()

    def submit(self, envelope: Envelope, door: Door) -> Appended:
        return self.append(self._scanned(screen(envelope)), door)

    def append(self, screened: Screened, door: Door) -> Appended:
        """Commits a write that has been screened, and scanned if there is a scanner."""
        with self.writing() as transaction:
            return self.append_in(transaction, screened, door)

    def append_in(self, transaction: WriteTransaction, screened: Screened, door: Door) -> Appended:
        if self.distant:
            expect_append(self.distant, screened, transaction.snapshot.size)
        self.check_before_append(transaction.snapshot, screened.message.write)
        return transaction.append(screened, door)

    def check_before_append(self, snapshot: Snapshot, write: Write) -> None:
        """Whether this machine, and its clock, are fit to make the write."""
        self._check_machine(write)
        if not write.in_trusted_chain or self.clock is not wall_clock:
            return
        # Other clocks are asked only about a write that moves the chain's time far.
        head = snapshot.trusted.head
        head_at = head.at if head else 0
        if write.at < head_at:
            clocks.refuse_slow(snapshot.now, self._other_clocks(snapshot.reader))
        elif write.at - head_at > clocks.TOLERATED:
            clocks.refuse_fast(snapshot.now, head_at, self._other_clocks(snapshot.reader))

    def append_relayed(self, envelopes: Iterable[Envelope]) -> list[Appended]:
        relayed = [self._scanned(screen_relayed(envelope)) for envelope in envelopes]
        with self.writing() as transaction:
            return [transaction.append_relayed(screened) for screened in relayed]

    def found(self, envelope: Envelope, door: Door) -> None:
        with self._founding() as transaction:
            self.append_in(transaction, screen(envelope), door)

    def found_relayed(self, envelope: Envelope) -> None:
        """Begins an empty store with the first write of a project that exists elsewhere."""
        with self._founding() as transaction:
            transaction.append_relayed(screen(envelope))

    @contextmanager
    def _commit_for(self, plan: Plan[object], signer: Signer | None) -> Iterator[Commit]:
        if self._may_wait(signer):
            yield LocalCommit(self)
            return
        # Nothing can keep the lock waiting, so one transaction does it all and cannot race.
        with self.writing() as transaction:
            yield TransactionCommit(self, transaction)

    @contextmanager
    def _joined_to(self, transaction: WriteTransaction) -> Iterator[None]:
        self._open_transaction = transaction
        try:
            yield
        finally:
            self._open_transaction = None

    @contextmanager
    def _founding(self) -> Iterator[WriteTransaction]:
        """Like `writing`, for a store that has no chain to follow yet."""
        with self._lock:
            with self.store.writing() as writer:
                if log_size(writer):
                    raise Refused(Code.STORE_UNAVAILABLE, "The store already holds a project.")
                transaction = WriteTransaction(writer, self.chain, self.clock(), gate=False)
                yield transaction
                transaction.finish()
            self._committed(transaction)

    def _scanned(self, screened: Screened) -> Screened:
        """Scans a write that was signed elsewhere. Warnings that it lacks go in its stamp."""
        if self.scanner is None:
            return screened
        warned_of = set(scan(self.scanner, screened))
        unsigned_warnings = warned_of - set(screened.message.write.tainted)
        return replace(screened, tainted=tuple(sorted(unsigned_warnings)), scanned=True)

    def _other_clocks(self, reader: Reader) -> dict[str, int]:
        times = {}
        if isinstance(reader, clocks.Clocked):
            times["the database"] = reader.clock()
        on_disk = self.chain.pins.clock()
        if on_disk is not None:
            times["the file system"] = on_disk
        return times

    def _committed(self, transaction: WriteTransaction) -> None:
        if transaction.links:
            self._follow_own_write()
        if transaction.stored:
            self._announce(trusted=bool(transaction.links))
        if transaction.erased:
            with suppress(OSError):  # as with the pin, a sandbox may forbid it
                self.erasures.add(transaction.destroyed)
            self._forget_erased(transaction.erased)
            self.scrub()

    def _follow_own_write(self) -> None:
        """Trusted state takes nothing from a writer. It folds the stored bytes itself."""
        self._follow_store()
        if self.chain.pin_is_behind:
            import logging

            logging.getLogger("dent8").warning(_UNPINNED)

    # The indexes

    def indexes_are_current(self) -> bool:
        """Whether they cover the log, by their own word."""
        try:
            with self._lock, self.store.reading() as reader:
                return first_unindexed(reader) is None
        except Refused:
            return False

    def catch_up_indexes(self, patience: float | None = None) -> None:
        """Extends the indexes to the end of the log, or refuses after `patience` seconds of it."""
        if patience is None or not self.store.keeps_indexes:
            # Steps that end with this process would never add up.
            self._build_indexes(follows_chain=True)
        else:
            self._build_indexes(follows_chain=True, deadline=time.monotonic() + patience)

    def rebuild_indexes(self) -> None:
        """It asks nothing of the pin, so that a log which is behind it can be repaired too."""
        from dent8.log.catch_up import require_indexable

        with self.unchecked() as reader:
            require_indexable(reader)
        with self._lock, self.store.writing() as writer:
            writer.clear_indexes()
        self._build_indexes(follows_chain=False)

    @cached_property
    def _index_builder(self) -> "IndexBuilder":
        from dent8.log.catch_up import IndexBuilder  # most commands find the indexes up to date

        return IndexBuilder(self.chain)

    def _build_indexes(self, follows_chain: bool, deadline: float = float("inf")) -> None:
        """Takes one step at least, however short the time."""
        start, size = self._prepare_index_step(follows_chain)
        while start is not None:
            try:
                self._commit_index_step(follows_chain)
            except Refused as error:
                if error.code is not Code.STORE_LOCKED:
                    raise
                # Whoever has the lock may be doing this very work, and that is worth waiting for.
                if self._prepare_index_step(follows_chain)[0] == start:
                    raise
            start, size = self._prepare_index_step(follows_chain)
            if start is None:
                return
            if time.monotonic() > deadline:
                raise _still_indexing(start, size)
            time.sleep(_PAUSE_SECONDS)

    def _prepare_index_step(self, follows_chain: bool) -> tuple[int | None, int]:
        """Does what needs no write lock. Gives the first unindexed entry, and the log's size."""
        with self._lock, self.store.reading() as reader:
            start = first_unindexed(reader)
            if start is not None:
                self._index_builder.prepare(reader, start, follows_chain)
            return start, log_size(reader)

    def _commit_index_step(self, follows_chain: bool) -> None:
        with self._lock:
            pin = self.chain.pins.read() if follows_chain else None
            with self.store.writing() as writer:
                if pin:
                    self.chain.follow(writer, pin)
                self._index_step(writer, follows_chain)

    def _index_step(self, writer: Writer, follows_chain: bool) -> bool:
        """Whether the indexes cover the log, after one step at most."""
        start = first_unindexed(writer)
        if start is None:
            return True
        return self._index_builder.step(writer, start, follows_chain)

    # Upkeep

    def scrub(self) -> None:
        advice = "The text is erased, but traces may remain until `dent8 erase` is run again."
        with self._lock:
            try:
                self.store.scrub()
            except Refused as error:
                raise Refused(error.code, f"{error.message} {advice}") from error

    def residue(self) -> "Residue | None":
        from dent8.store.residue import Operated  # only an erasure asks

        if not isinstance(self.store, Operated):
            return None
        with self._lock:
            return self.store.residue()

    def close(self) -> None:
        super().close()
        with self._lock:
            self.store.close()


class LocalCommit(Commit):
    """Plans from a snapshot, and takes the store's lock only to append."""

    def __init__(self, log: LocalLog) -> None:
        self._log = log

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return self._log.snapshot()

    def append(self, envelope: Envelope, door: Door) -> Appended:
        screened = replace(screen(envelope), scanned=self._log.scanner is not None)
        return self._log.append(screened, door)


class TransactionCommit(Commit):
    """Plans and appends in one transaction."""

    holds_lock = True

    def __init__(self, log: LocalLog, transaction: WriteTransaction) -> None:
        self._log = log
        self._transaction = transaction

    def snapshot(self) -> AbstractContextManager[Snapshot]:
        return nullcontext(self._transaction.snapshot)

    def append(self, envelope: Envelope, door: Door) -> Appended:
        return self._log.append_in(self._transaction, screen(envelope), door)


def _still_indexing(indexed: int, size: int) -> Refused:
    return Refused(
        Code.STORE_UNAVAILABLE,
        f"The store's indexes are being rebuilt ({indexed:,} of {size:,} entries so far). "
        "`dent8 facts` finishes that.",
    )
