"""Review as a person meets it, through any door: the log's records and the instruction files.

Listing puts the files before the first page of records. A decision first learns what each id is
about: an item's `shown` says so, and a bare id is looked for in the log and then among the files.
Everything named is checked before anything is written. Records are then decided together, and the
files after them.

`files` is None for a memory that was opened in no folder, which has records alone.
"""

from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from dent8.core.errors import invalid
from dent8.core.state import Waiting
from dent8.log.snapshot import normal_id
from dent8.memory.batches import writer
from dent8.memory.caller import Caller
from dent8.memory.details import ScopeDetails
from dent8.memory.review import decide
from dent8.memory.review.decide import Ids, Judged
from dent8.memory.review.files import FILES, FileDecision, FileItem, InstructionFiles
from dent8.memory.review.inbox import Inbox, Item, count_records, page_of_records, record_item
from dent8.memory.review.items import About, PendingItems, Shown, nothing_waits
from dent8.memory.review.verdicts import Verdict, note_verdict
from dent8.memory.scoping import scope_alone

_NO_RECORDS = Judged(
    count=0, decisions=(), fact_id=None, signatures=0, closed=(), flagged=(), warnings=()
)
_ON_FILES = Verdict((), obstacle="it was about a file. Edit the file, and approve that.")


class _Named(Struct, frozen=True):
    """The ids of one decision, by what they are about."""

    records: list[str | Shown]
    edits: list[str]
    changes: list[str]


def inbox(
    caller: Caller,
    files: InstructionFiles | None,
    *,
    kind: str | None = None,
    limit: int = 100,
    after: str | None = None,
    grouped: bool = False,
) -> Inbox:
    if kind == FILES:
        page = page_of_records(caller, None, limit, after)
        page = replace(page, count=0, items=(), next=None)
    else:
        page = page_of_records(caller, kind, limit, after, grouped)
    if files is None or after:
        return page
    listed = _files_of_kind(files, kind)
    counts = _count_changes(listed) | page.waiting
    return replace(page, count=page.count + len(listed), files=listed, waiting=counts)


def inbox_item(
    caller: Caller, files: InstructionFiles | None, item_id: str, where: ScopeDetails
) -> Item | FileItem:
    if files:
        named = _sort_ids(caller, files, item_id)
        for file_id in (*named.edits, *named.changes):
            for item in files.items():
                if item.id == file_id:
                    return item
    return record_item(caller, item_id, scope_alone(where, caller.root))


def waiting(caller: Caller, files: InstructionFiles | None) -> dict[str, int]:
    if files is None:
        return count_records(caller)
    return _count_changes(_files_of_kind(files, None)) | count_records(caller)


def approve(
    caller: Caller,
    files: InstructionFiles | None,
    ids: Ids,
    value: object = None,
    *,
    authority: str | None = None,
    where: ScopeDetails | None = None,
    replaces: str | None = None,
) -> Judged:
    approve_records = partial(decide.approve, authority=authority, where=where, replaces=replaces)
    if files is None:
        return approve_records(caller, ids, value)
    named = _sort_ids(caller, files, ids)
    if not (named.changes or named.edits):
        return approve_records(caller, named.records, value)
    if replaces is not None:
        raise invalid("An instruction file replaces no decision. Approve it on its own.")
    if any((where or {}).values()):
        raise invalid("An instruction file takes no scope here. Approve it on its own.")
    if value is not None:
        raise invalid("An instruction file takes no value here. Edit the file, then approve that.")
    _check_may_judge_files(caller, authority)

    judged = _NO_RECORDS
    if named.records:
        judged = decide.approve(caller, named.records, authority=authority)
    note_verdict(caller, _ON_FILES)
    done, signatures = files.seal(named.changes)
    judged = _with_files(judged, done, signatures)
    for edit_id in named.edits:
        applied, signatures = files.apply(edit_id)
        judged = _with_files(judged, [applied], signatures)
    return judged


def reject(
    caller: Caller, files: InstructionFiles | None, ids: Ids, *, authority: str | None = None
) -> Judged:
    if files is None:
        return decide.reject(caller, ids, authority=authority)
    named = _sort_ids(caller, files, ids)
    # An edit has touched no file yet, so it is closed like any other proposal.
    records = [*named.records, *named.edits]
    if not named.changes:
        return decide.reject(caller, records, authority=authority)
    _check_may_judge_files(caller, authority)

    judged = _NO_RECORDS
    if records:
        judged = decide.reject(caller, records, authority=authority)
    note_verdict(caller, _ON_FILES)
    return _with_files(judged, files.restore(named.changes), signatures=0)


def _files_of_kind(files: InstructionFiles, kind: str | None) -> tuple[FileItem, ...]:
    if kind in (None, FILES):
        return tuple(files.items())
    if kind == Waiting.PROPOSAL:
        return tuple(item for item in files.items() if item.kind == "edit")
    return ()


def _count_changes(listed: tuple[FileItem, ...]) -> dict[str, int]:
    """Edits are left out, since the log counts them as the proposals that they are."""
    changed = sum(item.kind != "edit" for item in listed)
    return {FILES: changed} if changed else {}


def _sort_ids(caller: Caller, files: InstructionFiles, ids: Ids) -> _Named:
    given = [ids] if isinstance(ids, str | Shown) else list(ids)
    records: list[str | Shown] = []
    edits, others = [], []
    with caller.view() as view:
        pending = PendingItems(view.snapshot)
        for one in given:
            if isinstance(one, Shown) and one.about is About.RECORD:
                records.append(one)
            elif isinstance(one, Shown) and one.about is About.CHANGED_FILE:
                others.append(one.id)
            else:
                typed = one.id if isinstance(one, Shown) else one
                record = pending.named(typed)
                if record is None:
                    others.append(typed)
                elif pending.is_edit(record):
                    edits.append(record.id)
                else:
                    records.append(typed)

    # The files are read outside the snapshot, and only if the log does not know every id.
    changes = []
    for typed in others:
        change = files.changed(normal_id(typed))
        if change is None:
            raise nothing_waits(typed)
        changes.append(change.id)
    return _Named(records, list(dict.fromkeys(edits)), list(dict.fromkeys(changes)))


def _check_may_judge_files(caller: Caller, authority: str | None) -> None:
    with caller.log.snapshot() as snapshot:
        writer(caller, snapshot, authority, "Judging an instruction file")


def _with_files(judged: Judged, done: list[FileDecision], signatures: int) -> Judged:
    return replace(
        judged,
        count=judged.count + len(done),
        signatures=judged.signatures + signatures,
        files=(*judged.files, *done),
    )
