"""Memory as it will be once the last fetch is taken in, for a reader that cannot take it in.

A sandbox may forbid it to write the store, another process may be dealing with the branch, or the
indexes may be damaged or not yet rebuilt. The fetched writes then pass the usual checks into a
layer in memory. Neither store nor pin changes.

A trusted write is judged as if no note existed. So a reader who wants the trusted layer alone gets
a preview that hides the store's indexes, and that cannot fail for their sake.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from dent8.core.rows import Row
from dent8.core.state import Table
from dent8.log.indexes import rows_that_cover
from dent8.log.local import LocalLog
from dent8.log.snapshot import Snapshot
from dent8.store.layered import LayeredStore
from dent8.store.protocol import Document, Reader, Tier, log_size
from dent8.sync.branch import Branch
from dent8.sync.git import Git
from dent8.sync.intake import take_in
from dent8.sync.record import SyncRecord
from dent8.trusted.pin import HeldPin, Pins

# Appending extends the Merkle tree, but proofs are made from stored entries alone.
_ANY_HASH = bytes(32)


class _CopyOfPin(HeldPin):
    """It moves in memory alone, and starts from the machine's cached fold."""

    def __init__(self, original: Pins, log: LocalLog) -> None:
        super().__init__(log.chain.pin())
        self._original = original

    def read_cache(self) -> bytes | None:
        return self._original.read_cache()


class _WithoutNotes(LayeredStore):
    """A store's entries and bodies, under indexes that are up to date and hold nothing."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(reader)
        self._only_rows = rows_that_cover(log_size(reader))

    def get(self, key: str) -> bytes | None:
        if key.startswith(Table.TREE):
            return _ANY_HASH
        return self._only_rows.get(key)

    def scan(self, start: str, stop: str, limit: int, reverse: bool = False) -> list[Row]:
        return []

    def match(self, tier: Tier, words: Sequence[str], limit: int) -> list[str]:
        return []

    def documents(self, tier: Tier, start: int, limit: int) -> list[Document]:
        return []


class Preview:
    def __init__(
        self,
        log: LocalLog,
        snapshot: Snapshot,
        record: SyncRecord,
        clone: str | None,
        news: object,
        with_notes: bool,
    ) -> None:
        self._made_from = snapshot.reader.last(), news
        self._with_notes = with_notes
        self._store = LayeredStore(self._below(snapshot))
        pins = _CopyOfPin(log.chain.pins, log)
        self.local_log = LocalLog(self._store, pins, log.scanner, log.clock, log.gate)
        branch = Branch(Git(clone or record.clone, online=False), record.remote)
        tip = branch.tip()
        if tip is None:
            return
        base = None
        if record.commit and record.count <= snapshot.head.seq + 1 and branch.has(record.commit):
            base = record.commit
        take_in(self.local_log, branch, branch.versions(base, tip))

    def fits(self, snapshot: Snapshot, news: object) -> bool:
        """Whether the store and the fetch are still those that it was made from."""
        return self._made_from == (snapshot.reader.last(), news)

    @contextmanager
    def over(self, snapshot: Snapshot) -> Iterator[Snapshot]:
        self._store.lay_on(self._below(snapshot))
        with self.local_log.snapshot() as ahead:
            yield ahead

    def _below(self, snapshot: Snapshot) -> Reader:
        if self._with_notes:
            return snapshot.reader
        return _WithoutNotes(snapshot.reader)
