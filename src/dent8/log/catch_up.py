"""Builds the indexes in steps, each of which is a transaction of its own.

The indexes say how many entries they cover, and each step commits that number with its rows. So a
build that is cut short loses one step, and any process can take the next. No entry is appended
until the indexes have reached the end of the log.

A step needs trusted state as it was at its first entry. An `IndexBuilder` keeps that from one step
to the next, so a whole build takes time in proportion to the log.
"""

from contextlib import closing

from dent8.core.errors import Refusal
from dent8.core.fold import fold_trusted
from dent8.core.notes.state import Drafts
from dent8.core.rows import Draft, SortedRows
from dent8.log.replay import fold_range, fold_whole_log
from dent8.log.walk import chain_altered, walk_chain
from dent8.store.protocol import Reader, Writer, log_size
from dent8.trusted.chain import TrustedChain

STEP = 500  # entries
_STEP_BYTES = 512 * 1024  # of those entries, since one may hold many events


class IndexBuilder:
    """`follows_chain`, in each call, says that the chain has just followed this store."""

    def __init__(self, chain: TrustedChain) -> None:
        self._chain = chain
        self._forget()

    def prepare(self, reader: Reader, start: int, follows_chain: bool) -> None:
        """Folds the trusted writes that other processes have indexed, ahead of a step."""
        if not self._chain_ends_before(start, follows_chain):
            self._fold_chain_up_to(reader, start)

    def step(self, writer: Writer, start: int, follows_chain: bool) -> bool:
        """Indexes some entries from `start` on. Says whether it has reached the end of the log."""
        size = log_size(writer)
        stop = min(_end_of_step(writer, start), size)
        if start == 0:
            writer.clear_indexes()  # an earlier release's, perhaps
        if self._chain_ends_before(start, follows_chain):
            before = Drafts(self._chain.state.rows, self._chain.positions, SortedRows())
            fold_range(writer, writer, before, start, stop)
        else:
            self._fold_chain_up_to(writer, start)
            before = Drafts(self._rows, self._positions, SortedRows())
            after = fold_range(writer, writer, before, start, stop)
            self._rows.apply(after.trusted_rows.changes)
            self._positions.update(after.new_positions)
            self._reach = stop
        if stop == size:
            self._forget()
        return stop == size

    def _forget(self) -> None:
        self._rows = SortedRows()  # trusted state, as the entries before `_reach` left it
        self._positions: dict[int, int] = {}
        self._reach = 0

    def _chain_ends_before(self, start: int, follows_chain: bool) -> bool:
        """Then the state that the chain holds is the one that a step needs."""
        newest = self._chain.last
        return follows_chain and newest is not None and newest.position < start

    def _fold_chain_up_to(self, reader: Reader, start: int) -> None:
        if start < self._reach:
            self._forget()  # a step was rolled back, or someone has begun again
        if start == self._reach:
            return
        for link, entry in walk_chain(reader, len(self._positions)):
            if link.position >= start:
                break
            draft = Draft(self._rows)
            if isinstance(fold_trusted(draft, entry.message), Refusal):
                raise chain_altered()
            self._rows.apply(draft.changes)
            self._positions[len(self._positions)] = link.position
        self._reach = start


def _end_of_step(reader: Reader, start: int) -> int:
    taken = 0
    for stored in reader.entries(start, STEP):
        taken += len(stored.data)
        if taken >= _STEP_BYTES:
            return stored.position + 1
    return start + STEP


def require_indexable(reader: Reader) -> None:
    """Refuses if a build would stop at a damaged entry. Ask before dropping indexes that work."""
    from dent8.store.sqlite import SqliteStore

    with closing(SqliteStore("", create=True)) as scratch, scratch.writing() as rows:
        fold_whole_log(reader, rows)
