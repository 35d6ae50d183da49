"""A log over a store that this process opens itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from msgspec.structs import replace

from dent8.core.entry import Envelope
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.events import Write
from dent8.keys import Signer
from dent8.log import clocks
from dent8.log.append import Appended, Door, WriteTransaction
from dent8.log.base import Compose, Log, wall_clock
from dent8.log.indexes import indexed_size
from dent8.log.replay import fold_missing
from dent8.log.scanner import Scanner
from dent8.log.screen import Screened, scan, screen
from dent8.log.snapshot import Snapshot
from dent8.store.protocol import Operated, Reader, Store, Versioned, Writer
from dent8.store.residue import Residue
from dent8.trusted.pin import Pin, Pins
from dent8.trusted.snapshot import TrustedSnapshot

# A teammate's write is taken in even so: refusing a retraction would keep its fact in the brief.
_UNPINNED = (
    "The write is stored, but this machine's pin cannot be moved, so a rollback of it would go "
    "unseen. `dent8 doctor` says more."
)


class LocalLog(Log):
    def __init__(
        self,
        store: Store,
        pins: Pins,
        scanner: Scanner | None = None,
        clock: Callable[[], int] = wall_clock,
        gate: bool = False,
    ) -> None:
        super().__init__(pins, scanner, clock)
        self.store = store
        # Opens a second view of the store, so that a long check keeps no other thread waiting.
        self.apart: Callable[[], AbstractContextManager[Reader]] | None = None
        self._gate = gate
        self._batch: WriteTransaction | None = None
        self._version = store.version if isinstance(store, Versioned) else object
        self._checked: tuple[object, ...] = ()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        with self._lock:
            if batch := self._batch:
                yield batch.snapshot
                return
            while True:
                pin = self.chain.pins.read()
                with self.store.reading() as reader:
                    if self._is_current(reader, pin):
                        yield Snapshot(reader, self.chain.state, self.chain.positions, self.clock())
                        return
                with self.writing():
                    pass

    @contextmanager
    def trusted_snapshot(self) -> Iterator[TrustedSnapshot]:
        with self._lock:
            if self._batch:
                yield self._batch.snapshot
                return
            pin = self.chain.pins.read()
            with self.store.reading() as reader:
                self.chain.follow(reader, pin)
                yield TrustedSnapshot(self.chain.state, self.chain.positions, reader, self.clock())

    @contextmanager
    def writing(self) -> Iterator[WriteTransaction]:
        """Holds the write lock. All that the block appends is durable when it ends, or none is.

        Writes made through this journal inside the block join it, which is how a batch is made.
        """
        with self._lock:
            if self._batch:
                yield self._batch
                return
            if self.chain.last is None:
                # A process's first fold can be long, so it is done before the lock is taken.
                self._follow_store()
            pin = self.chain.pins.read()
            with self.store.writing() as writer:
                self.chain.follow(writer, pin)
                self._catch_up(writer)
                self._batch = transaction = WriteTransaction(
                    writer, self.chain, self.clock(), self._gate
                )
                try:
                    yield transaction
                finally:
                    self._batch = None
                transaction.finish()
            self._committed(transaction)

    def submit(self, envelope: Envelope, door: Door) -> Appended:
        return self.submit_all([envelope], door)[0]

    def submit_all(self, envelopes: Iterable[Envelope], door: Door) -> list[Appended]:
        """All or nothing. Through a door that relays, a refusal of any kind stores nothing."""
        batch = [
            self._scanned(screen(envelope, erased_later=door.relays)) for envelope in envelopes
        ]
        return self._append_all(batch, door)

    def batch(self, signer: Signer | None) -> AbstractContextManager[object]:
        return super().batch(signer) if self._may_wait(signer) else self.writing()

    def write(self, compose: Compose, signer: Signer | None, door: Door) -> Appended:
        """Where nothing can keep the lock waiting, one transaction does it all and cannot race."""
        if self._may_wait(signer):
            return super().write(compose, signer, door)
        with self.writing() as transaction:
            return self._append(
                transaction, screen(compose(transaction.snapshot).sealed(signer)), door
            )

    def found(self, envelope: Envelope, door: Door) -> None:
        with self._lock:
            with self.store.writing() as writer:
                transaction = WriteTransaction(writer, self.chain, self.clock(), gate=False)
                if writer.last() is not None:
                    raise Refused(Code.STORE_UNAVAILABLE, "The store already holds a project.")
                self._append(transaction, screen(envelope), door)
                transaction.finish()
            self._committed(transaction)

    def rebuild_indexes(self) -> None:
        with self._lock, self.store.writing() as writer:
            fold_missing(writer, 0)

    def unchecked(self) -> AbstractContextManager[Reader]:
        return (self.apart or self._own_reader)()

    @contextmanager
    def _own_reader(self) -> Iterator[Reader]:
        with self._lock, self.store.reading() as reader:
            yield reader

    def scrub(self) -> None:
        with self._lock:
            try:
                self.store.scrub()
            except Refused as error:
                advice = (
                    "The text is erased, but traces may remain until `dent8 erase` is run again."
                )
                raise Refused(error.code, f"{error.message} {advice}") from error

    def residue(self) -> Residue | None:
        with self._lock:
            return self.store.residue() if isinstance(self.store, Operated) else None

    def close(self) -> None:
        super().close()
        with self._lock:
            self.store.close()

    def _submit_scanned(self, envelope: Envelope, door: Door) -> Appended:
        screened = replace(screen(envelope), scanned=self.scanner is not None)
        return self._append_all([screened], door)[0]

    def _append_all(self, batch: list[Screened], door: Door) -> list[Appended]:
        with self.writing() as transaction:
            return [self._append(transaction, screened, door) for screened in batch]

    def _append(self, transaction: WriteTransaction, screened: Screened, door: Door) -> Appended:
        if not door.relays:
            self._check_machine(screened.message.write)
            self._check_clock(transaction.snapshot, screened.message.write)
        return _stored(transaction.append(screened, door), door)

    def _check_clock(self, snapshot: Snapshot, write: Write) -> None:
        """Other clocks are asked only about a write that moves the chain's time far."""
        if not write.in_trusted_chain or self.clock is not wall_clock:
            return
        head = snapshot.trusted.head
        head_at = head.at if head else 0
        if write.at < head_at:
            clocks.refuse_slow(snapshot.now, self._other_clocks(snapshot.reader))
        elif write.at - head_at > clocks.TOLERATED:
            clocks.refuse_fast(snapshot.now, head_at, self._other_clocks(snapshot.reader))

    def _other_clocks(self, reader: Reader) -> dict[str, int]:
        times = {}
        if isinstance(reader, clocks.Clocked):
            times["the database"] = reader.clock()
        on_disk = self.chain.pins.clock()
        if on_disk is not None:
            times["the file system"] = on_disk
        return times

    def _scanned(self, screened: Screened) -> Screened:
        if self.scanner is None:
            return screened
        news = set(scan(self.scanner, screened)) - set(screened.message.write.tainted)
        return replace(screened, tainted=tuple(sorted(news)), scanned=True)

    def _is_current(self, reader: Reader, pin: Pin) -> bool:
        """Checks the chain and the indexes' reach, unless neither store nor pin has changed."""
        version = self._version()
        if self._checked != (version, pin, self.chain.last):
            self.chain.follow(reader, pin)
            if _unindexed(reader) is not None:
                return False
            self._checked = (version, pin, self.chain.last)
        return True

    def _follow_store(self) -> None:
        pin = self.chain.pins.read()
        with self.store.reading() as reader:
            self.chain.follow(reader, pin)

    def _catch_up(self, writer: Writer) -> None:
        if (start := _unindexed(writer)) is not None:
            newest = self.chain.last
            fold_missing(writer, start, self.chain if newest and newest.position < start else None)

    def _committed(self, transaction: WriteTransaction) -> None:
        if transaction.links:
            self._follow_own_write()
        if transaction.stored:
            self._announce(trusted=bool(transaction.links))
        if transaction.erased:
            with suppress(OSError):  # as with the pin, a sandbox may forbid it
                self.erasures.add(transaction.destroyed)
            self.scrub()

    def _follow_own_write(self) -> None:
        """Trusted state takes nothing from a writer. It folds the stored bytes itself."""
        self._follow_store()
        if self.chain.pin_is_behind:
            import logging

            logging.getLogger("dent8").warning(_UNPINNED)


def _unindexed(reader: Reader) -> int | None:
    """The first entry that the indexes lack, if there is one."""
    last, indexed = reader.last(), indexed_size(reader)
    size = last.position + 1 if last else 0
    if indexed > size:
        message = "The log is shorter than its indexes: entries are gone. Run `dent8 verify`."
        raise Refused(Code.CORRUPT_INDEX, message)
    return indexed if indexed < size else None


def _stored(result: Appended | Refusal, door: Door) -> Appended:
    if isinstance(result, Refusal):
        raise Refused.of(result)
    if door.relays and result.refusal:
        raise Refused.of(replace(result.refusal, proposal=None))
    return result
