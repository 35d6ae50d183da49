"""Review as a person meets it, through any door: the log's records, files and teammates' letters.

Listing puts the files before the first page of records. A decision first learns what each id is
about: an item's `shown` says so, and a bare id is looked for in the log and then among the files.
Everything named is checked before anything is written. Records are then decided together, and the
files after them. If a file fails even so, the refusal lists what has been done.

`files` is None for a memory that was opened in no folder, which has records alone.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from dent8.core.body import Value
from dent8.core.errors import Code, Refused, invalid
from dent8.core.events import LETTER
from dent8.core.fact import Fact, short
from dent8.core.state import Waiting
from dent8.log.snapshot import normal_id
from dent8.memory.batches import writer
from dent8.memory.caller import Caller
from dent8.memory.details import ScopeDetails
from dent8.memory.post.box import has_letters
from dent8.memory.post.items import TEAM, LetterItem
from dent8.memory.post.sending import post, withdraw_copies
from dent8.memory.review import decide, letters
from dent8.memory.review.decide import Ids, Judged
from dent8.memory.review.files import FILES, FileDecision, FileItem, InstructionFiles
from dent8.memory.review.inbox import Inbox, Item, count_records, page_of_records, record_item
from dent8.memory.review.items import PendingItems, nothing_waits
from dent8.memory.review.letters import LetterDecision
from dent8.memory.review.verdicts import Verdict, note_verdict
from dent8.memory.scoping import scope_alone
from dent8.memory.shown import About, Shown, each_of, id_in

_NO_RECORDS = Judged(
    count=0, decisions=(), fact_id=None, signatures=0, closed=(), flagged=(), warnings=()
)
_ON_FILES = Verdict((), obstacle="it was about a file. Edit the file, and approve that.")
_ON_LETTERS = Verdict((), obstacle="it has gone to a teammate. Sign what you want instead.")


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
    if kind in (FILES, TEAM):
        page = page_of_records(caller, None, limit, after)
        page = replace(page, count=0, items=(), next=None)
    else:
        page = page_of_records(caller, kind, limit, after, grouped)
    if after:
        return page
    theirs, own = letters.listed(caller)
    counts = _count_letters(theirs) | page.waiting
    if kind in (None, TEAM):
        page = replace(page, count=page.count + len(theirs), team=theirs, sent=own)
    listed = _files_of_kind(files, kind) if files else ()
    counts = _count_changes(listed) | counts
    return replace(page, count=page.count + len(listed), files=listed, waiting=counts)


def inbox_item(
    caller: Caller, files: InstructionFiles | None, item_id: str, where: ScopeDetails
) -> Item | FileItem | LetterItem:
    for letter in _letters_among(caller, item_id)[0]:
        return letters.item(caller, id_in(letter))
    if files:
        named = _sort_ids(caller, files, item_id)
        for file_id in (*named.edits, *named.changes):
            for item in files.items():
                if item.id == file_id:
                    return item
    return record_item(caller, item_id, scope_alone(where, caller.root))


def waiting(caller: Caller, files: InstructionFiles | None) -> dict[str, int]:
    counts = _count_letters(letters.listed(caller)[0]) | count_records(caller)
    if files is None:
        return counts
    return _count_changes(_files_of_kind(files, None)) | counts


def approve(
    caller: Caller,
    files: InstructionFiles | None,
    ids: Ids,
    value: object = None,
    *,
    authority: str | None = None,
    where: ScopeDetails | None = None,
    replaces: str | None = None,
    reason: str | None = None,
) -> Judged:
    sent, ids = _letters_among(caller, ids)
    if sent:
        if ids or replaces is not None or (value is not None and sent[1:]):
            raise invalid("Approve what teammates have sent on its own, with no --replaces.")
        edit = None if value is None else Value.of(value)
        named = scope_alone(where or {}, caller.root)
        return _on_letters(
            caller, sent, lambda one: letters.approve(caller, one, authority, edit, named, reason)
        )
    _refuse_reason(reason)
    if files is None:
        return decide.approve(
            caller, ids, value, authority=authority, where=where, replaces=replaces
        )
    return _approve_with_files(caller, files, ids, value, authority, where, replaces)


def _approve_with_files(
    caller: Caller,
    files: InstructionFiles,
    ids: Ids,
    value: object,
    authority: str | None,
    where: ScopeDetails | None,
    replaces: str | None,
) -> Judged:
    named = _sort_ids(caller, files, ids)
    if not (named.changes or named.edits):
        return decide.approve(
            caller, named.records, value, authority=authority, where=where, replaces=replaces
        )
    if replaces is not None:
        raise invalid("An instruction file replaces no decision. Approve it on its own.")
    if any((where or {}).values()):
        raise invalid("An instruction file takes no scope here. Approve it on its own.")
    if value is not None:
        raise invalid("An instruction file takes no value here. Edit the file, then approve that.")
    _check_may_judge_files(caller, authority)
    files.check_edits(named.edits, named.changes)

    judged = _NO_RECORDS
    if named.records:
        judged = decide.approve(caller, named.records, authority=authority)
    note_verdict(caller, _ON_FILES)
    with _telling_what_was_done(caller, lambda: judged):
        done, signatures = files.seal(named.changes)
        judged = _with_files(judged, done, signatures)
        for edit_id in named.edits:
            applied, signatures = files.apply(edit_id)
            judged = _with_files(judged, [applied], signatures)
    return judged


@contextmanager
def _telling_what_was_done(caller: Caller, so_far: Callable[[], Judged]) -> Iterator[None]:
    """A file and the log cannot change in one transaction, so a verdict can stop halfway."""
    try:
        yield
    except (Refused, OSError) as error:
        judged = so_far()
        done = [f"{one.action} {short(one.fact_id or one.id)}" for one in judged.decisions]
        done += (f"{one.action} {_of_file(one)}" for one in judged.files)
        if not done:
            raise
        why = error if isinstance(error, Refused) else Refused(Code.OPERATION_FAILED, f"{error}.")
        message = f"Only part of it was done: {'; '.join(done)}. The rest waits. {why.message}"
        with caller.naming_facts():
            raise Refused(why.code, message, why.holder, why.proposal) from None


def _of_file(done: FileDecision) -> str:
    return f"an edit to {done.path}" if done.action == "applied" else done.path


def reject(
    caller: Caller,
    files: InstructionFiles | None,
    ids: Ids,
    *,
    authority: str | None = None,
    reason: str | None = None,
) -> Judged:
    sent, ids = _letters_among(caller, ids)
    if sent and ids:
        raise invalid("Reject what teammates have sent on its own.")
    if sent:
        return _on_letters(caller, sent, lambda one: letters.reject(caller, one, reason))
    _refuse_reason(reason)
    judged = _reject_here(caller, files, ids, authority)
    with caller.log.snapshot() as snapshot:
        ours = (one.id for one in judged.decisions if one.kind is Waiting.PROPOSAL)
        proposals = [snapshot.require_fact(name) for name in ours]
    if withdraw_copies(caller.log, caller.signer, proposals, None):
        judged = replace(judged, remarks=(*judged.remarks, *post(caller.log)))
    return judged


def _reject_here(
    caller: Caller, files: InstructionFiles | None, ids: Ids, authority: str | None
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
    with _telling_what_was_done(caller, lambda: judged):
        for restored in files.restore(named.changes):
            judged = _with_files(judged, [restored], signatures=0)
    return judged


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
    given = each_of(ids)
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
                typed = id_in(one)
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


def _count_letters(listed: tuple[LetterItem, ...]) -> dict[str, int]:
    return {TEAM: len(listed)} if listed else {}


def _letters_among(caller: Caller, ids: Ids) -> tuple[list[str | Shown], list[str | Shown]]:
    """The letters, each by its whole id or as it was shown, and then the other items."""
    given = each_of(ids)
    sent: list[str | Shown] = []
    others: list[str | Shown] = []
    with caller.log.snapshot() as snapshot:
        if not has_letters(snapshot):
            return [], given
        pending = PendingItems(snapshot)
        for one in given:
            record = None if isinstance(one, Shown) else pending.named(one)
            if isinstance(record, Fact) and record.predicate == LETTER:
                sent.append(record.id)
            elif isinstance(one, Shown) and one.about is About.LETTER:
                sent.append(one)
            else:
                others.append(one)
    return list(dict.fromkeys(sent)), others


def _on_letters(
    caller: Caller, sent: list[str | Shown], judge: Callable[[str | Shown], LetterDecision]
) -> Judged:
    """Each takes a signature of its own. If one is refused, the refusal says what was done."""
    with suppress(Refused):  # offline, a rejection can wait and an approval says so itself
        caller.log.exchange_letters(chain_too=True)
    for one in sent:
        letters.item(caller, id_in(one))
    done: list[LetterDecision] = []
    try:
        done.extend(map(judge, sent))
    except Refused as error:
        said = "".join(f" You have {one.action} {short(one.item.id)}." for one in done)
        raise Refused(error.code, error.message + said, error.holder) from None
    finally:
        remarks = post(caller.log) if done else []
        if done:
            note_verdict(caller, _ON_LETTERS)
    judged = replace(_NO_RECORDS, count=len(done), signatures=len(done), team=tuple(done))
    return replace(judged, remarks=tuple(remarks))


def _refuse_reason(reason: str | None) -> None:
    if reason is not None:
        raise invalid("A reason goes back to a teammate, and none has sent that. Leave it out.")
