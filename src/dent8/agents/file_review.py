"""The instruction files' part of review: changed files and proposed edits, as diffs.

`FileReview` reads the files once. An operation checks its ids against that reading and seals those
very contents, so a file that changes in between is not approved unseen.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from dent8.agents import edits
from dent8.agents.edits import Proposal
from dent8.agents.files import changes
from dent8.agents.files.block_check import BlockState
from dent8.agents.files.changes import ID_DIGITS, FileChange, FileChanges
from dent8.agents.files.content import Content, diff, unspelt
from dent8.agents.files.loading import loaded_by
from dent8.agents.files.seals import TEXT_LOST, storable
from dent8.agents.following import Following, what_follows
from dent8.agents.importing import Imports
from dent8.core import events as ev
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact
from dent8.core.hidden import find_hidden, visible
from dent8.core.origins import NoteOrigin
from dent8.core.outside_reads import in_words
from dent8.core.state import Table
from dent8.keys.machine import Machine
from dent8.log.personal import PERSONAL, SHARED
from dent8.log.snapshot import Snapshot
from dent8.memory.caller import Caller
from dent8.memory.cataloguing import Loaded
from dent8.memory.review.files import FileDecision, FileItem

_SIGNATURES_OF_AN_EDIT = 2  # one seals the file, and one closes the proposal

_CAUSES = 3


class FileReview:
    """The `InstructionFiles` of one operation."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    @cached_property
    def _survey(self) -> FileChanges:
        return FileChanges(self._caller)

    @cached_property
    def _changes(self) -> dict[str, FileChange]:
        return {change.id: change for change in self._survey.changes()}

    def items(self) -> list[FileItem]:
        changed = [self._item(change) for change in self._changes.values()]
        machine = Machine(self._caller.project_id)
        with self._caller.log.snapshot() as snapshot:
            shown = self._caller.shown(snapshot)
            waiting = [Proposal.read(shown, fact, machine) for fact in waiting_edits(shown)]
        proposed = [_edit_item(self._survey, each, self._origin(each.fact)) for each in waiting]
        proposed = [
            self._with_what_follows(one, f"{self._survey.root}/{one.path}") for one in proposed
        ]
        return sorted(changed + proposed, key=lambda item: item.arrived_by is not None)

    def _origin(self, edit: Fact) -> tuple[str, ...]:
        """A warning for a person, if the session had read outside content."""
        links = self._caller.log.links
        if edit.withheld or links.origin_of(edit) is not NoteOrigin.OUTSIDE:
            return ()
        link = links.get(edit.id)
        causes = list(dict.fromkeys(map(in_words, link.session.read if link else ())))
        when = ", ".join(causes[:_CAUSES]) or "after reading outside the repository"
        return (visible(f"It was written {when}."),)

    def changed(self, change_id: str) -> FileItem | None:
        # A change that is gone leaves no trace, so only the form of its id can say what it was.
        if len(change_id) != ID_DIGITS:
            return None
        if change_id not in self._changes:
            raise Refused(
                Code.WRITE_CONFLICT,
                "Nothing was done: a file has changed again since it was shown, or is settled "
                f"({change_id}). Look again in `dent8 review`.",
            )
        return self._item(self._changes[change_id])

    def _item(self, change: FileChange) -> FileItem:
        item = _change_item(self._survey, change)
        return self._with_what_follows(item, change.path)

    def _with_what_follows(self, item: FileItem, path: str) -> FileItem:
        follows = what_follows(self._imports, path, is_deleted=item.kind == "deleted")
        return replace(item, remarks=(*item.remarks, follows)) if follows else item

    @cached_property
    def _imports(self) -> Imports:
        return Imports.of(self._caller)

    def seal(self, change_ids: Sequence[str]) -> tuple[list[FileDecision], int]:
        chosen = [self._changes[change_id] for change_id in change_ids]
        if not chosen:
            return [], 0
        signatures, remarks = Following(self._caller, self._survey, chosen).accept()
        done = [FileDecision(id=each.id, path=each.name, action="sealed") for each in chosen]
        done[-1] = replace(done[-1], remarks=remarks)
        return done, signatures

    def check_edits(self, edit_ids: Sequence[str], change_ids: Sequence[str]) -> None:
        accepted = {self._changes[change_id].path for change_id in change_ids}
        edits.check_together(self._survey, [self._edit(name) for name in edit_ids], accepted)

    def _edit(self, edit_id: str) -> edits.Edit:
        machine = Machine(self._caller.project_id)
        with self._caller.log.snapshot() as snapshot:
            return Proposal.read(snapshot, snapshot.require_fact(edit_id), machine).readable()

    def apply(self, edit_id: str) -> tuple[FileDecision, int]:
        applied, remarks = edits.apply_edit(self._caller, edit_id, self._edit(edit_id))
        done = FileDecision(id=edit_id, path=applied.name, action="applied", remarks=remarks)
        return done, _SIGNATURES_OF_AN_EDIT

    def loaded_by(self, client: str, imported: Sequence[str]) -> Loaded:
        return loaded_by(client, self._caller.root, imported)

    def restore(self, change_ids: Sequence[str]) -> Iterator[FileDecision]:
        """New links go first, to clear the way. A file may not load once its importer is back."""
        survey = self._survey
        chosen = [self._changes[change_id] for change_id in change_ids]
        stuck = [each for each in chosen if changes.why_not_restorable(each, survey.root)]
        for change in sorted(chosen, key=lambda each: (each in stuck, each.then is not None)):
            if change in stuck and change.path not in {each.path for each in survey.changes()}:
                continue
            kept = changes.restore(self._caller, survey, change)
            action: Literal["restored", "removed"] = "restored" if change.then else "removed"
            yield FileDecision(id=change.id, path=change.name, action=action, kept=kept)


def waiting_edits(snapshot: Snapshot) -> list[Fact]:
    waiting = (
        f for kind in (SHARED, PERSONAL) for f in snapshot.notes.listed(Table.PROPOSAL + kind)
    )
    return sorted((f for f in waiting if f.predicate == ev.EDIT), key=lambda f: f.origin.order)


def _change_item(survey: FileChanges, change: FileChange) -> FileItem:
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
        remarks=tuple(_remarks(change.then, now, survey.block_state(change.path, now))),
        cannot_reject=obstacle and f"{change.name} {obstacle}.",
    )


def _remarks(then: Content | None, now: Content | None, block: BlockState | None) -> Iterator[str]:
    if now and now.withheld:
        yield f"It {now.withheld}, so it is not shown, and only its digest would be sealed."
    elif then and then.withheld == TEXT_LOST:
        yield "dent8 cannot show the old text: its copy in the state folder is missing or changed."
    elif now and then and then.withheld:
        yield "Only its digest was sealed, so all of it is shown."
    if now and now.text and (hidden := find_hidden(now.text)):
        yield f"It holds {hidden}."
    if block == "behind":
        yield "dent8's block in it is out of date. `dent8 export --target` renews it."
    elif block == "withdrawn":
        yield "dent8's block in it states a withdrawn fact. `dent8 export --target` renews it."
    elif block == "edited":
        yield "dent8's block in it is not what the team signed. `dent8 export --target` renews it."


def _edit_item(survey: FileChanges, waiting: Proposal, origin: tuple[str, ...]) -> FileItem:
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
        remarks=origin + ("The content scanner warned of this text.",) * waiting.tainted,
        source=waiting.fact.origin.source,
        reason=visible(waiting.reason) if waiting.reason else None,
        cannot_approve=obstacle,
    )
