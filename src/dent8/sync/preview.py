"""Memory as it will be once the last fetch is taken in, for a reader that cannot take it in.

A sandbox may forbid it to write the store, or another process may be dealing with the branch. The
fetched writes then pass the usual checks into a layer in memory. Neither store nor pin changes.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from dent8.log.local import LocalLog
from dent8.log.snapshot import Snapshot
from dent8.store.layered import LayeredStore
from dent8.sync.branch import Branch
from dent8.sync.git import Git
from dent8.sync.intake import take_in
from dent8.sync.record import Record
from dent8.trusted.pin import HeldPin, Pins


class _CopyOfPin(HeldPin):
    """It moves in memory alone, and starts from the machine's cached fold."""

    def __init__(self, original: Pins, log: LocalLog) -> None:
        super().__init__(log.chain.pin())
        self._original = original

    def read_cache(self) -> bytes | None:
        return self._original.read_cache()


class Preview:
    def __init__(
        self,
        log: LocalLog,
        snapshot: Snapshot,
        record: Record,
        clone: str | None,
        news: object,
        gate: bool,
    ) -> None:
        self._made_from = snapshot.reader.last(), news
        self._store = LayeredStore(snapshot.reader)
        pins = _CopyOfPin(log.chain.pins, log)
        self.local_log = LocalLog(self._store, pins, log.scanner, log.clock, gate)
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
        self._store.lay_on(snapshot.reader)
        with self.local_log.snapshot() as ahead:
            yield ahead
