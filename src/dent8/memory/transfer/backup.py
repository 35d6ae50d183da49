"""`backup` and `export`: the whole log in a file, from one checked pass over it."""

import os
from collections.abc import Iterator

from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused, invalid
from dent8.log.personal import require_private
from dent8.log.snapshot import Snapshot
from dent8.memory.caller import Caller
from dent8.memory.check.verify import Progress
from dent8.memory.erasure.written_files import note_written
from dent8.memory.results import Result
from dent8.memory.transfer.output_files import output_path
from dent8.proof.canonical import commitment, entry_hash
from dent8.store.protocol import Stored, entries_with_bodies

EXPORT_FORMATS = ("parquet", "jsonl", "prov")


class Copied(Result, frozen=True, kw_only=True):
    path: str
    project_id: str
    entries: int


def backup(
    self: Caller,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Copied:
    """Writes the whole log, as it stood at one moment, to a file. Other processes go on writing."""
    from dent8.disk import whole_file
    from dent8.store.lines import write_log

    path = output_path(self.log, path)
    with whole_file(path, overwrite) as file, self.log.stored_snapshot() as snapshot:
        require_private(snapshot)
        size = write_log(file, ((stored, b) for stored, _, b in sound_entries(snapshot, progress)))
        copied = Copied(path=path, project_id=snapshot.head.project, entries=size)
    note_written(self, path)
    return copied


def export(
    self: Caller,
    path: str | os.PathLike[str],
    format: str,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Copied:
    """Writes every event for other tools to read, as `parquet`, `jsonl` or `prov`."""
    from dent8.disk import whole_file
    from dent8.memory.transfer.export_formats import WRITERS
    from dent8.memory.transfer.export_rows import event_rows

    if format not in EXPORT_FORMATS:
        raise invalid(f"The format is one of {', '.join(EXPORT_FORMATS)}.")
    path = output_path(self.log, path)
    with whole_file(path, overwrite) as file, self.log.snapshot() as snapshot:
        require_private(snapshot)
        WRITERS[format](file, event_rows(snapshot, progress), snapshot.head.project)
        copied = Copied(path=path, project_id=snapshot.head.project, entries=snapshot.size)
    note_written(self, path)
    return copied


def sound_entries(
    snapshot: Snapshot, progress: Progress | None
) -> Iterator[tuple[Stored, Entry, dict[int, bytes]]]:
    """Every entry with its bodies. If the pass ends, each `seq` is of the verified chain.

    It checks hashes and bodies, so that damage is not copied, and leaves signatures to the chain.
    """
    size, previous, head, seq = snapshot.size, None, None, 0
    for position, (stored, bodies) in zip(range(size), entries_with_bodies(snapshot.reader)):  # noqa: B905
        if stored.position != position or stored.hash != entry_hash(stored.data, previous):
            raise _damaged(position)
        entry = Entry.parse(stored.data)
        labels = (seq if entry.trusted else None, entry.message.id, entry.stamp.position)
        if labels != (stored.seq, stored.write_id.hex(), position):
            raise _damaged(position)
        if not _whole(snapshot, stored, entry, bodies):
            raise _damaged(position)
        if entry.trusted:
            if entry.message.write.prev != head:
                raise _damaged(position)
            head, seq = entry.message.id, seq + 1
        previous = stored.hash
        yield stored, entry, bodies
        if progress:
            progress(position + 1, size)
    # Each link names the one before it, so the verified head vouches for them all.
    if head != snapshot.head.id:
        raise _damaged(size - 1)


def _whole(snapshot: Snapshot, stored: Stored, entry: Entry, bodies: dict[int, bytes]) -> bool:
    present = 0
    for index, event in enumerate(entry.message.write.events):
        if committed := ev.body_of(event):
            salted = bodies.get(index)
            erased = snapshot.is_erased(stored, index)
            if (salted and commitment(salted)) != (None if erased else committed):
                return False
            present += salted is not None
    return present == len(bodies)


def _damaged(position: int) -> Refused:
    message = f"Entry {position} is damaged, so no file was written. `dent8 verify` shows more."
    return Refused(Code.CORRUPT_EVENT, message)
