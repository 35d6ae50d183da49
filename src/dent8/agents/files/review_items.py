"""The instruction files' part of review: changed files and proposed edits, as diffs."""

from collections.abc import Iterator
from typing import Literal

from dent8.agents import edits
from dent8.agents.edits import Proposal
from dent8.agents.files import changes
from dent8.agents.files.changes import Arrival, Change, FileChanges
from dent8.agents.files.content import Content, Facts, diff, holds_block, unspelt
from dent8.agents.files.seals import TEXT_LOST, storable
from dent8.core import events as ev
from dent8.core.errors import Refused
from dent8.core.fact import Fact
from dent8.core.hidden import find_hidden, visible
from dent8.core.state import Table
from dent8.keys.machine import Machine
from dent8.log.personal import PERSONAL, SHARED
from dent8.log.snapshot import Snapshot
from dent8.memory.caller import Caller
from dent8.memory.results import Result


class FileItem(Result, frozen=True, kw_only=True):
    """Its text is fit to print: hidden characters are written out."""

    id: str
    kind: Literal["new", "changed", "deleted", "edit"]
    path: str
    diff: tuple[str, ...]
    warning: bool = False
    shared: bool = False  # its seal would be in the trusted chain, which teammates read
    arrived_by: Arrival | None = None
    remarks: tuple[str, ...] = ()
    source: str | None = None  # who proposed the edit
    reason: str | None = None
    cannot_approve: str | None = None
    cannot_reject: str | None = None


def file_items(caller: Caller) -> list[FileItem]:
    """Changes that raise a warning, then proposed edits, then what git brought."""
    if caller.location is None:
        return []
    survey = FileChanges(caller)
    changed = [_change_item(survey, change) for change in survey.changes()]
    machine = Machine(caller.project_id)
    with caller.log.snapshot() as snapshot:
        waiting = [Proposal.read(snapshot, fact, machine) for fact in waiting_edits(snapshot)]
    proposed = [_edit_item(survey, each) for each in waiting]
    return sorted(changed + proposed, key=lambda item: item.arrived_by is not None)


def waiting_edits(snapshot: Snapshot) -> list[Fact]:
    waiting = (
        f for kind in (SHARED, PERSONAL) for f in snapshot.notes.listed(Table.PROPOSAL + kind)
    )
    return sorted((f for f in waiting if f.predicate == ev.EDIT), key=lambda f: f.origin.order)


def _change_item(survey: FileChanges, change: Change) -> FileItem:
    now = storable(change.now)
    obstacle = changes.why_not_restorable(change, survey.root)
    return FileItem(
        id=change.id,
        kind=change.kind,
        path=change.name,
        diff=() if now and now.withheld else tuple(diff(change.then, now)),
        warning=change.arrived_by is None,
        shared=change.shared,
        arrived_by=change.arrived_by,
        remarks=tuple(_remarks(change.then, now, survey.facts)),
        cannot_reject=obstacle and f"{change.name} {obstacle}.",
    )


def _remarks(then: Content | None, now: Content | None, facts: Facts) -> Iterator[str]:
    if now and now.withheld:
        yield f"It {now.withheld}, so it is not shown, and only its digest would be sealed."
    elif then and then.withheld == TEXT_LOST:
        yield "dent8 cannot show the old text: its copy in the state folder is missing or changed."
    elif now and then and then.withheld:
        yield "Only its digest was sealed, so all of it is shown."
    if now and now.text and (hidden := find_hidden(now.text)):
        yield f"It holds {hidden}."
    if now and now.bare and now.text and not holds_block(now, facts):
        yield "dent8's block in it differs from trusted memory. `dent8 export --target` renews it."


def _edit_item(survey: FileChanges, waiting: Proposal) -> FileItem:
    path, lines, shared, obstacle = "(unknown)", [], False, None
    try:
        edit = waiting.readable()
        path = changes.shown_name(unspelt(edit.path), survey.root)
        lines = diff(Content("", edit.old), Content("", edit.new))
        before, change = edits.planned(survey, edit)
        shared = change.shared
        if all(storable(each) == each for each in (before, change.now)):  # or context is a secret
            lines = diff(before, change.now)
    except Refused as error:
        obstacle = visible(error.message)
    return FileItem(
        id=waiting.fact.id,
        kind="edit",
        path=path,
        diff=tuple(lines),
        shared=shared,
        remarks=("The content scanner warned of this text.",) * waiting.tainted,
        source=waiting.fact.origin.source,
        reason=visible(waiting.reason) if waiting.reason else None,
        cannot_approve=obstacle,
    )
