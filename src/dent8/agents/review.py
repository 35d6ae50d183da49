"""Review as a person meets it, through any door: the memory's inbox, and the instruction files."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import asdict, replace

from dent8.agents import edits
from dent8.agents.files import changes as file_changes
from dent8.agents.files.changes import ID_DIGITS, Change, FileChanges
from dent8.agents.files.review_items import FileItem, file_items, waiting_edits
from dent8.core import events as ev
from dent8.core import limits
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact
from dent8.core.state import Waiting
from dent8.keys.machine import Machine
from dent8.log.snapshot import normal_id
from dent8.memory.api import Memory, caller_of
from dent8.memory.batches import writer
from dent8.memory.caller import Caller
from dent8.memory.results import Result
from dent8.memory.review import decide
from dent8.memory.review.decide import Judged
from dent8.memory.review.inbox import Inbox, Item, Shown, inbox

FILES = "file"  # the kind that asks for the instruction files alone


class Review(Inbox, frozen=True, kw_only=True):
    files: tuple[FileItem, ...]  # all on the first page, and counted in `count`


class FileDecision(Result, frozen=True, kw_only=True):
    id: str
    path: str
    action: Literal["sealed", "applied", "restored", "removed"]
    kept: str | None = None  # where the copy of what it replaced lies


class Settled(Judged, frozen=True, kw_only=True):
    files: tuple[FileDecision, ...]


def review(
    memory: Memory, *, kind: str | None = None, limit: int = 100, after: str | None = None
) -> Review:
    caller = caller_of(memory)
    only_files = kind == FILES
    page = inbox(caller, kind=None if only_files else kind, limit=limit, after=after)
    items = () if only_files else tuple(item for item in page.items if not is_edit(item))
    files = () if after else files_of_kind(caller, kind)
    changed = sum(item.kind != "edit" for item in files)
    return Review(
        count=len(items) + len(files),
        items=items,
        files=files,
        waiting=({FILES: changed} if changed else {}) | page.waiting,
        next=None if only_files else page.next,
    )


def files_of_kind(caller: Caller, kind: str | None) -> tuple[FileItem, ...]:
    """An edit is a proposal too."""
    found = file_items(caller) if kind in (None, FILES, Waiting.PROPOSAL) else ()
    return tuple(item for item in found if item.kind == "edit" or kind != Waiting.PROPOSAL)


def files_named(caller: Caller, ids: Sequence[str]) -> dict[str, FileItem | None]:
    """Those of the ids that are this module's to judge, each with its item if it still stands."""
    change_ids, rest = _parted(ids)
    named = {typed: normal_id(typed) for typed in change_ids}
    named |= {str(typed): fact.id for typed, fact in _edits_among(caller, rest).items()}
    items = {item.id: item for item in file_items(caller)} if named else {}
    return {typed: items.get(name) for typed, name in named.items()}


def is_edit(item: Item) -> bool:
    return item.fact is not None and item.fact.predicate == ev.EDIT and item.kind == "proposal"


def approve(
    memory: Memory,
    ids: Iterable[str | Shown],
    value: object = None,
    *,
    authority: str | None = None,
) -> Settled:
    """Seals changed files as they were shown, applies edits, and approves the other items."""
    caller = caller_of(memory)
    change_ids, rest = _parted(ids)
    proposals = _edits_among(caller, rest)
    rest = [given for given in rest if given not in proposals]
    if not (change_ids or proposals):
        return _settled(decide.approve(caller, rest, value, authority=authority), [])
    if value is not None:
        raise invalid("An instruction file takes no value here. Edit the file, then approve that.")
    survey, changes = _standing(caller, change_ids, authority)
    judged = decide.approve(caller, rest, authority=authority) if rest else None
    file_changes.accept(caller, survey, changes)
    done = [FileDecision(id=each.id, path=each.name, action="sealed") for each in changes]
    for fact in {fact.id: fact for fact in proposals.values()}.values():
        with caller.log.snapshot() as snapshot:
            edit = edits.Proposal.read(snapshot, fact, Machine(caller.project_id)).readable()
        applied = edits.apply_edit(caller, fact.id, edit)
        done.append(FileDecision(id=fact.id, path=applied.name, action="applied"))
    signatures = len({change.shared for change in changes}) + 2 * (len(done) - len(changes))
    return _settled(judged, done, signatures)


def reject(memory: Memory, ids: Iterable[str | Shown], *, authority: str | None = None) -> Settled:
    """Restores changed files, keeping a copy of each, and rejects the other items."""
    caller = caller_of(memory)
    change_ids, rest = _parted(ids)
    if not change_ids:
        return _settled(decide.reject(caller, rest, authority=authority), [])
    survey, changes = _standing(caller, change_ids, authority)
    judged = decide.reject(caller, rest, authority=authority) if rest else None
    return _settled(judged, _restore(caller, survey, changes))


def _restore(caller: Caller, survey: FileChanges, changes: Sequence[Change]) -> list[FileDecision]:
    """New links go first, to clear the way. A file may stop loading once its importer is back."""
    stuck = [each for each in changes if file_changes.why_not_restorable(each, survey.root)]
    done = []
    for change in sorted(changes, key=lambda each: (each in stuck, each.then is not None)):
        if change in stuck and change.path not in {each.path for each in survey.changes()}:
            continue
        kept = file_changes.restore(caller, survey, change)
        action: Literal["restored", "removed"] = "restored" if change.then else "removed"
        done.append(FileDecision(id=change.id, path=change.name, action=action, kept=kept))
    return done


def _parted(ids: Iterable[str | Shown]) -> tuple[list[str], list[str | Shown]]:
    changes: list[str] = []
    rest: list[str | Shown] = []
    for given in [ids] if isinstance(ids, str | Shown) else ids:
        if isinstance(given, str) and len(normal_id(given)) == ID_DIGITS:
            changes.append(given)
        else:
            rest.append(given)
    return changes, rest


def _edits_among(caller: Caller, ids: Sequence[str | Shown]) -> dict[str | Shown, Fact]:
    with caller.log.snapshot() as snapshot:
        waiting = {fact.id[: limits.SHORT_ID] for fact in waiting_edits(snapshot)}
        named = (given for given in ids if isinstance(given, str))
        found = {
            n: snapshot.resolve(n) for n in named if normal_id(n)[: limits.SHORT_ID] in waiting
        }
    return {given: fact for given, fact in found.items() if fact.predicate == ev.EDIT}


def _standing(
    caller: Caller, ids: Sequence[str], authority: str | None
) -> tuple[FileChanges, list[Change]]:
    """The changes that still stand as they were shown, for someone who may judge them."""
    with caller.log.snapshot() as snapshot:
        writer(caller, snapshot, authority, "Judging an instruction file")
    survey, ids = FileChanges(caller), list(dict.fromkeys(map(normal_id, ids)))
    found = {change.id: change for change in survey.changes()} if ids else {}
    if missing := [typed for typed in ids if typed not in found]:
        raise Refused(
            Code.WRITE_CONFLICT,
            f"No file stands as it did under the id {missing[0]}: it has changed again, or is "
            "settled. Look again in `dent8 review`.",
        )
    return survey, [found[typed] for typed in ids]


def _settled(judged: Judged | None, files: list[FileDecision], signatures: int = 0) -> Settled:
    judged = judged or Judged(
        count=0,
        decisions=(),
        fact_id=None,
        pushed_out=(),
        signatures=0,
        closed=(),
        flagged=(),
        warnings=(),
    )
    whole = replace(
        judged, count=judged.count + len(files), signatures=judged.signatures + signatures
    )
    return Settled(**asdict(whole), files=tuple(files))
