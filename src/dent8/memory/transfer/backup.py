"""`backup` and `export`: the whole log in a file, from one checked pass over it."""

import os
from collections.abc import Iterator

from dent8.core.errors import Code, Refused, invalid
from dent8.log.personal import require_private
from dent8.log.snapshot import Snapshot
from dent8.log.walk import Progress, Sound, walk_verified
from dent8.memory.caller import Caller
from dent8.memory.erasure.written_files import note_written
from dent8.memory.results import Result
from dent8.memory.transfer.output_files import output_path

EXPORT_FORMATS = ("parquet", "jsonl", "prov")


class Copied(Result, frozen=True, kw_only=True):
    path: str
    project_id: str
    entries: int


def backup(
    caller: Caller,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Copied:
    """Writes the whole log, as it stood at one moment, to a file. Other processes go on writing."""
    from dent8.disk import whole_file
    from dent8.store.lines import write_log

    path = output_path(caller.log, path)
    with whole_file(path, overwrite) as file, caller.log.stored_snapshot() as snapshot:
        caller.refuse_to_dump(snapshot, "A backup")
        require_private(snapshot)
        size = write_log(file, ((stored, b) for stored, _, b in sound_entries(snapshot, progress)))
        copied = Copied(path=path, project_id=snapshot.head.project, entries=size)
    note_written(caller, path)
    return copied


def export(
    caller: Caller,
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
    path = output_path(caller.log, path)
    with whole_file(path, overwrite) as file, caller.log.snapshot() as snapshot:
        caller.refuse_to_dump(snapshot, "This export")
        require_private(snapshot)
        rows = event_rows(snapshot, sound_entries(snapshot, progress))
        WRITERS[format](file, rows, snapshot.head.project)
        copied = Copied(path=path, project_id=snapshot.head.project, entries=snapshot.size)
    note_written(caller, path)
    return copied


def sound_entries(snapshot: Snapshot, progress: Progress | None) -> Iterator[Sound]:
    """Every entry with its bodies, checked so that damage is not copied."""
    try:
        yield from walk_verified(snapshot, progress, bodies=True)
    except Refused as error:
        if error.code is not Code.CORRUPT_EVENT:
            raise
        raise Refused(error.code, f"No file was written. {error.message}") from None
