"""An agent's proposed edit of an instruction file: keeping it, and applying it once approved.

An edit of a team's file is the value of a proposal. An edit of a personal file quotes that file, so
it goes to `kept_texts` with its reason, and the proposal holds only their names.
"""

import os
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from dent8.agents.files import kept_texts, seals
from dent8.agents.files.block import find_block, split_lines, usual_line_end
from dent8.agents.files.changes import (
    FileChange,
    FileChanges,
    loaded_paths,
    loads_by_name,
    shown_name,
)
from dent8.agents.files.content import (
    Content,
    content_of,
    is_direct,
    put_content,
    read_content,
    spelt,
    unspelt,
)
from dent8.agents.files.search import find_instruction_files
from dent8.agents.guard.protected import is_wiring
from dent8.core import events as ev
from dent8.core.body import Body, Value
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact, short
from dent8.core.quoting import quoted
from dent8.keys.machine import Machine
from dent8.log.personal import PERSONAL, is_team_file
from dent8.log.screen import scan, screen
from dent8.log.snapshot import Snapshot
from dent8.memory.api import Memory, caller_of
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.details import Details
from dent8.memory.results import Result
from dent8.memory.review.approvals import check_against_log
from dent8.memory.revise import expire
from dent8.memory.write import Statement, add_statement

T = TypeVar("T")


class Edit(Struct, frozen=True):
    path: str  # `spelt`: below the repository's root, or absolute
    old: str  # with none, `new` is added at the end
    new: str


class _Kept(Struct, frozen=True, omit_defaults=True):
    """An edit of a personal file as the log holds it."""

    kept: str
    warned: bool = False  # by the scanner


class Proposal(NamedTuple):
    """A proposed edit, as far as this machine can read it."""

    fact: Fact
    edit: Edit | None
    reason: str | None
    tainted: bool

    @classmethod
    def read(cls, snapshot: Snapshot, fact: Fact, machine: Machine) -> "Proposal":
        check_against_log(snapshot, fact, {})
        entry = Entry.parse(snapshot.reader.entries(snapshot.position(fact.origin), 1)[0].data)
        tainted = fact.index in (*entry.message.write.tainted, *entry.stamp.tainted)
        body = snapshot.verified_body(fact)
        if not (body and body.value):
            return cls(fact, None, None, tainted)
        if not fact.subject.startswith(PERSONAL):
            return cls(fact, _decoded(body.value.text, Edit), body.reason, tainted)
        named = _decoded(body.value.text, _Kept) or _Kept("")
        edit = _decoded(kept_texts.read(machine, fact.subject, named.kept), Edit)
        reason = kept_texts.read(machine, fact.subject, body.reason or "")
        return cls(fact, edit, reason, tainted or named.warned)

    def texts(self) -> list[str]:
        found = (self.edit and self.edit.old, self.edit and self.edit.new, self.reason)
        return [text for text in found if text]

    def readable(self) -> Edit:
        if self.edit:
            return self.edit
        if self.fact.subject.startswith(PERSONAL):
            raise Refused(
                Code.NOT_FOUND,
                "It edits a personal file, and its text is not on this machine. "
                "Review it where it was proposed, or reject it.",
            )
        raise Refused(Code.CORRUPT_EVENT, "The proposed edit cannot be read. Reject it.")


class Proposed(Result, frozen=True, kw_only=True):
    proposal: str
    path: str
    message: str


def propose_edit(
    memory: Memory, path: str, new_text: str = "", old_text: str = "", reason: str | None = None
) -> Proposed:
    """Keeps an edit for review. `old_text` must occur once; without it, the text is appended."""
    caller = caller_of(memory)
    survey = FileChanges(caller)
    root = survey.root
    if "\0" in path or not path.isprintable():
        raise invalid(f"{quoted(path)} is not a path.")
    real = os.path.realpath(os.path.join(root, os.path.expanduser(path)))
    edit = Edit(spelt(real.removeprefix(f"{root}/")), old_text, new_text)
    name = shown_name(target(edit, root), root)
    edited(edit, read_content(real), name, Code.INVALID_ARGUMENT)
    subject = seals.shared_subject(edit.path)
    with caller.log.snapshot() as snapshot:
        shared = real in survey.checkout.tracked and is_team_file(snapshot, subject)
    if shared:
        proposal = _propose(caller, _statement(subject, edit, reason))
    else:
        proposal = propose_privately(caller, edit, reason)
    kept = f"Kept as proposal {short(proposal)}."
    message = f"{kept} {name} stays as it is until a person approves that in `dent8 review`."
    return Proposed(proposal=proposal, path=name, message=message)


def propose_privately(
    caller: Caller, edit: Edit, reason: str | None, source: str | None = None, warned: bool = False
) -> str:
    """Returns the proposal's id. The same edit gets the same name, so a repeat is still known."""
    machine = Machine(caller.project_id, create=True)
    subject = PERSONAL + machine.mark("edit", edit.path)
    whole = _statement(subject, edit, reason)
    with caller.counting_refusals(source):
        warned = _check_content(caller, whole) or warned
    named = _Kept(kept_texts.keep(machine, subject, whole.value.text), warned)
    reason_name = kept_texts.keep(machine, subject, reason) if reason else None
    return _propose(caller, _statement(subject, named, reason_name), source)


def kept_names(body: Body) -> list[str | None]:
    """The names in `kept_texts` of a personal edit and of its reason."""
    named = _decoded(body.value.text, _Kept) if body.value else None
    return [named.kept, body.reason] if named else []


def _statement(subject: str, edit: Edit | _Kept, reason: str | None) -> Statement:
    value = Value.of(msgspec.to_builtins(edit))
    return Statement("assert", subject, ev.EDIT, value, Details(ttl="never", reason=reason))


def _add_proposal(caller: Caller, statement: Statement, builder: WriteBuilder) -> None:
    builder.proposed = True
    add_statement(caller, builder, statement)


def _check_content(caller: Caller, statement: Statement) -> bool:
    """The checks of a write, for a text that the log will never see. True if the scanner warns."""
    with caller.log.snapshot() as snapshot:
        builder = caller.builder(snapshot, "low")
        _add_proposal(caller, statement, builder)
        must_scan = snapshot.trusted.policy.require_scanner
    screened = screen(builder.prepared().sealed(None))
    if caller.log.scanner:
        return bool(scan(caller.log.scanner, screened))
    if must_scan:
        raise Refused(
            Code.CONTENT_REJECTED,
            "Policy requires a content scanner, and an edit of a personal file is scanned on this "
            "machine. Set DENT8_CONTENT_CHECK to its command.",
        )
    return False


def _propose(caller: Caller, statement: Statement, source: str | None = None) -> str:
    try:
        caller.write(partial(_add_proposal, caller, statement), "low", source)
    except Refused as error:
        if error.code is not Code.AWAITING_REVIEW or error.proposal is None:
            raise
        return error.proposal
    raise Refused(Code.OPERATION_FAILED, "The log did not keep the edit as a proposal.")


def _decoded(text: str | None, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(text or "", type=kind)
    except msgspec.DecodeError:
        return None


def target(edit: Edit, root: str) -> str:
    """A path outside the repository is only looked up among the user's own instruction files."""
    if path := seals.path_below(root, edit.path):
        loads = loads_by_name(path, root) or path in loaded_paths(root)
        if loads and is_direct(path) and not is_wiring(os.path.relpath(path, root)):
            return path
    else:
        for found in find_instruction_files(root):
            personal = not found.startswith(f"{root}/") and loads_by_name(found, root)
            if personal and spelt(real := os.path.realpath(found)) == edit.path:
                return real
    raise invalid(
        f"{quoted(unspelt(edit.path))} is not one of the instruction files here. "
        "Give the path from the repository's root. To keep a note, use `remember`."
    )


def edited(edit: Edit, now: Content | None, name: str, code: Code) -> Content:
    """What the file would hold, with the line ends that it has."""
    if now and now.text is None:
        raise Refused(code, f"{name} {now.withheld or 'is a link'}, so it is edited by hand.")
    text = (now.text if now else "") or ""
    end = usual_line_end(text)
    old, new = (each.replace("\r\n", "\n").replace("\n", end) for each in (edit.old, edit.new))
    if old == new:
        raise Refused(code, f"The edit changes nothing in {name}.")
    if not old:
        lines = (text, new)
        after = "".join(each + end * (not each.endswith("\n")) for each in lines if each)
    elif old not in text:
        raise Refused(code, f"{name} does not hold the text to be replaced. Propose it afresh.")
    elif text.find(old) != text.rfind(old):
        raise Refused(code, f"{name} holds the text to be replaced more than once. Quote more.")
    else:
        after = text.replace(old, new)
    if _block(after) != _block(text):
        raise Refused(
            code,
            f"The edit changes dent8's block in {name}, which only dent8 writes. "
            "To propose a change to a decision, use `remember` with `replaces`.",
        )
    return content_of(after.encode())


def _block(text: str) -> list[str]:
    lines = split_lines(text.removeprefix("\ufeff"))
    return [lines[number].strip() for number in find_block(lines) or ()]


def planned(survey: FileChanges, edit: Edit) -> tuple[Content | None, FileChange]:
    """The file now, and the change to sign. The new seal must cover nothing that is not shown."""
    path = target(edit, survey.root)
    name, now = shown_name(path, survey.root), read_content(path)
    if not survey.is_sealed(path, now):
        message = f"{name} has changed since it was sealed. Accept or restore that change first."
        raise Refused(Code.WRITE_CONFLICT, message)
    after = edited(edit, now, name, Code.WRITE_CONFLICT)
    shared = path in survey.checkout.tracked
    return now, FileChange(path, name, survey.seals.get(path), after, shared, None)


def check_together(survey: FileChanges, edits: Sequence[Edit], accepted: Collection[str]) -> None:
    """Tries each on what those before it leave. `accepted` are the paths being sealed first."""
    left: dict[str, Content | None] = {}
    for edit in edits:
        path = target(edit, survey.root)
        name = shown_name(path, survey.root)
        if path in accepted:
            alone: Content | None = edited(edit, read_content(path), name, Code.WRITE_CONFLICT)
        else:
            alone = planned(survey, edit)[1].now
        if path not in left:
            left[path] = alone
            continue
        try:
            left[path] = edited(edit, left[path], name, Code.WRITE_CONFLICT)
        except Refused:
            message = f"Two of the edits are of the same text in {name}. Approve only one of them."
            raise Refused(Code.WRITE_CONFLICT, message) from None


def apply_edit(caller: Caller, proposal: str, edit: Edit) -> tuple[FileChange, tuple[str, ...]]:
    """The signature comes first, so a person who cancels it leaves the file as it was.

    Also returns what became of the file's imported rules.
    """
    from dent8.agents.following import Following  # an agent that proposes has no use for it

    survey = FileChanges(caller)
    before, change = planned(survey, edit)
    accepted = Following(caller, survey, [change]).accept()
    if read_content(change.path) != before or not is_direct(change.path):
        message = f"{change.name} changed while the edit was signed. See `dent8 review`."
        raise Refused(Code.WRITE_CONFLICT, message)
    put_content(change.path, change.now)
    expire(caller, proposal, reason="The edit was applied.")
    return change, accepted.remarks
