"""Folds stored entries again, to make the indexes: for a repair, a restore or a comparison.

`walk.py` checks that the entries are the ones that were stored. Folding them checks the rest: each
signature, each grant, and that each stored verdict is the one that the rules give.
"""

from collections import deque
from collections.abc import Mapping
from itertools import islice

from dent8.core.body import Body
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refusal
from dent8.core.events import Asserted
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.rows import SortedRows
from dent8.log.indexes import index_entry
from dent8.log.snapshot import DraftSnapshot
from dent8.log.tree import LEAVES
from dent8.log.walk import Damage, Fault, walk
from dent8.store.protocol import IndexWriter, Reader, Stored, Writer, log_size

ROWS_IN_MEMORY = 20_000
_FORGED = (Code.IDENTITY_REJECTED, Code.UNAUTHENTICATED_WRITE)


class Refold:
    """Reads bodies from `source` and writes indexes to `target`, which may be the same store."""

    def __init__(
        self,
        source: Reader,
        target: IndexWriter,
        start: Drafts | None = None,
        rows_in_memory: int = ROWS_IN_MEMORY,
    ) -> None:
        """`start` holds trusted state as it was before the first entry that will be added."""
        if start:
            self._drafts = Drafts(start.trusted.rows, start.positions, target)
        else:
            self._drafts = Drafts(SortedRows(), {}, target)
        self.snapshot = DraftSnapshot(source, self._drafts, now=0)
        self._target = target
        self._rows_in_memory = rows_in_memory
        self._newest_hashes: deque[bytes] = deque(maxlen=LEAVES)

    def add(
        self, stored: Stored, entry: Entry, salted: Mapping[int, bytes] | None = None
    ) -> Fault | None:
        """Says what is wrong, if the entry is not what the fold would have stored.

        `salted` are its bodies, if they have been read and found to be the committed ones.
        """
        self._newest_hashes.append(stored.hash)
        outcome = fold(self._drafts, entry.message, entry.stamp)
        if isinstance(outcome, Refusal):
            damage = Damage.SIGNATURE_INVALID if outcome.code in _FORGED else Damage.ENTRY_REFUSED
            return Fault(damage, f"{outcome.code}: {outcome.message}", stored.position)
        bodies = _asserted_bodies(entry, salted or {})
        index_entry(
            self.snapshot,
            self._target,
            stored.position,
            outcome.changes,
            bodies,
            self._newest_hashes,
        )
        self.flush(self._rows_in_memory)
        as_folded = (outcome.verdict, outcome.origin.path, outcome.origin.seq)
        if as_folded != (entry.verdict, entry.stamp.path, stored.seq):
            message = "Its verdict, write path or place in the chain is not what the rules give."
            return Fault(Damage.ENTRY_REFUSED, message, stored.position)
        return None

    def flush(self, least: int = 0) -> None:
        rows = self._drafts.note_rows
        if len(rows.changes) >= least:
            self._target.apply(rows.changes)
            rows.clear()


def _asserted_bodies(entry: Entry, salted: Mapping[int, bytes]) -> dict[int, Body]:
    events = entry.message.write.events
    return {i: Body.parse(body) for i, body in salted.items() if isinstance(events[i], Asserted)}


def fold_range(source: Reader, target: Writer, before: Drafts, start: int, stop: int) -> Drafts:
    """Indexes the entries with start <= position < stop. The first fault is raised.

    `before` holds trusted state as it was at `start`. The result holds what the range adds to that.
    """
    refold = Refold(source, target, before)
    for stored, entry, _ in islice(walk(source, start), stop - start):
        fault = refold.add(stored, entry)
        if fault:
            raise fault.refused()
    refold.flush()
    return refold.snapshot.drafts


def fold_whole_log(source: Reader, target: Writer) -> None:
    """Builds indexes in one transaction, for a `target` that nobody else is waiting for."""
    target.clear_indexes()
    fold_range(source, target, Drafts(SortedRows(), {}, SortedRows()), 0, log_size(source))
