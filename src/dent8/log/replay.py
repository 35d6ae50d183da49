"""Folds stored entries again, to make the indexes: for a repair, a restore or a comparison."""

from dent8.core.entry import Entry
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fold import fold_trusted
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.rows import SortedRows
from dent8.log.indexes import index_entry
from dent8.log.snapshot import DraftSnapshot
from dent8.proof.canonical import entry_hash
from dent8.store.protocol import Reader, Stored, Writer, all_entries, whole_chain
from dent8.trusted.chain import TrustedChain

ROWS_IN_MEMORY = 20_000


class Refold:
    """Reads bodies from `source` and writes indexes to `target`, which may be the same store."""

    def __init__(self, source: Reader, target: Writer, start: Drafts | None = None) -> None:
        """`start` holds trusted state as it was before the first entry that will be added."""
        if start:
            self._drafts = Drafts(start.trusted.rows, start.positions, target)
        else:
            self._drafts = Drafts(SortedRows(), {}, target)
        self.snapshot = DraftSnapshot(source, self._drafts, now=0)
        self._target = target

    def add(self, stored: Stored, entry: Entry) -> str | None:
        """Says what is wrong, if the entry is not what the fold would have stored."""
        outcome = fold(self._drafts, entry.message, entry.stamp)
        if isinstance(outcome, Refusal):
            return f"{outcome.code}: {outcome.message}"
        index_entry(self.snapshot, self._target, stored.position, outcome.changes, {})
        self.flush(ROWS_IN_MEMORY)
        if (outcome.verdict, outcome.origin.path) != (entry.verdict, entry.stamp.path):
            return "Its stored verdict or write path is not the one that the rules give."
        labels = (outcome.origin.seq, entry.message.id, entry.stamp.position)
        if labels != (stored.seq, stored.write_id.hex(), stored.position):
            return "It is stored under another position, id or place in the chain than its own."
        return None

    def flush(self, least: int = 0) -> None:
        rows = self._drafts.note_rows
        if len(rows.changes) >= least:
            self._target.apply(rows.changes)
            rows.clear()


def fold_missing(writer: Writer, start: int, verified: TrustedChain | None = None) -> None:
    """Brings the indexes from entry `start` up to date. From 0, it builds them anew.

    `verified` is the fold of the trusted writes before `start`, if the caller has it.
    """
    if start == 0:
        writer.clear_indexes()
    if verified:
        before = Drafts(verified.state.rows, verified.positions, SortedRows())
    else:
        before = _trusted_before(writer, start)
    refold = Refold(writer, writer, before)
    previous = writer.entries(start - 1, 1)[0].hash if start else None
    for position, stored in enumerate(all_entries(writer, start), start):
        try:
            linked = stored.position == position and stored.hash == entry_hash(
                stored.data, previous
            )
            fault = refold.add(stored, Entry.parse(stored.data)) if linked else "Its hash is wrong."
        except Refused as error:
            if error.code is not Code.INVALID_EVENT:
                raise
            fault = error.message
        if fault:
            message = f"Entry {position} is damaged. {fault} `dent8 verify` shows more."
            raise Refused(Code.CORRUPT_EVENT, message)
        previous = stored.hash
    refold.flush()


def _trusted_before(reader: Reader, position: int) -> Drafts:
    drafts = Drafts(SortedRows(), {}, SortedRows())
    for seq, link in enumerate(whole_chain(reader)):
        if link.position >= position:
            break
        fold_trusted(drafts.trusted_rows, Entry.parse(link.data).message)
        drafts.new_positions[seq] = link.position
    return drafts
