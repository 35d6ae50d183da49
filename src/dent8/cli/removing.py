"""The commands that take facts out of use: a cascade, a quarantine and an erasure."""

from typing import Any

import click
from msgspec.structs import replace

from dent8.cli import options
from dent8.cli.output import answer, command, remark
from dent8.cli.signing import at_terminal, confirm, find_signer, opened, signed, signed_or_noted
from dent8.core.copies import Copy
from dent8.core.errors import Code, Refused, invalid
from dent8.memory.api import Memory, caller_of
from dent8.memory.erasure.erase import Erasure
from dent8.memory.review.cascade import Cascade
from dent8.render import removals
from dent8.shell_quoting import shell


def retract_cascade(dry_run: bool, yes: bool, key: str | None, **given: Any) -> None:
    def cascade(memory: Memory) -> Cascade:
        if yes or not at_terminal():
            return memory.retract_cascade(**given)
        given["authority"] = given["authority"] or (None if memory.signer else "low")
        preview = memory.retract_cascade(**given, dry_run=True)
        _ask(removals.cascade(preview), "Retract?")
        return memory.retract_cascade(**given, previewed=preview.retracted)

    if dry_run:
        result = (signed(key) if key else opened()).retract_cascade(**given, dry_run=True)
    else:
        result = signed_or_noted(key, given["authority"], cascade)
    answer(result, removals.cascade(result))


@command(
    "quarantine", example="dent8 quarantine 3f9a1c07b2de\ndent8 quarantine --host blog.example"
)
@click.argument("subject", metavar="[SUBJECT|ID]", required=False)
@click.argument("predicate", required=False)
@click.option("--session", metavar="ID", help="Every note from this session of an agent.")
@click.option("--host", metavar="HOST", help="Every note that was written after reading it.")
@click.option("--retract", is_flag=True, help="With those two: also the decisions from there.")
@options.signer
@click.option("--reason", metavar="TEXT", help="Why, kept with the write.")
@options.previewing
def quarantine(
    subject: str | None, predicate: str | None, key: str | None, yes: bool, **given: Any
) -> None:
    """Take a fact and all that rests on it out of use, or all from a session or a host."""
    is_by_origin = given["session"] is not None or given["host"] is not None
    if is_by_origin == (subject is not None):
        raise invalid("Name a fact, or else give --session or --host.")
    if subject is None:
        _quarantine_from(key, yes, given)
        return
    if given["retract"] or given["dry_run"]:
        raise invalid("--retract and --dry-run go with --session or --host.")
    result = signed(key).quarantine(
        subject, predicate, reason=given["reason"], authority=given["authority"]
    )
    answer(result, removals.isolated(result))


def _quarantine_from(key: str | None, yes: bool, given: dict[str, Any]) -> None:
    memory = opened()
    # Only a trial under a key can say what would take their place in the brief.
    onlooker = signed(key, memory) if key and given["dry_run"] else memory
    result = onlooker.quarantine_from(**{**given, "dry_run": True})
    if not given["dry_run"] and result.ids:
        if not yes and at_terminal():
            remark(removals.withdrawn(result))
            if result.notes and not confirm("Go on?"):
                raise Refused(Code.OPERATION_FAILED, "Cancelled. Nothing has changed.")
            if result.decisions:
                given["retract"] = confirm("Retract those decisions too?", given["retract"])
        result = signed(key, memory).quarantine_from(**given, previewed=result.ids)
    answer(result, removals.withdrawn(result))


@command("erase", example="dent8 erase 3f9a1c07b2de\ndent8 erase person:ada phone")
@options.slot_or_id
@click.option("--sealed", is_flag=True, help="SUBJECT is an instruction file: erase its seals.")
@click.option("--from-file", is_flag=True, help="Also delete an imported rule from its files.")
@options.signer
@options.previewing
def erase(key: str | None, sealed: bool, dry_run: bool, yes: bool, **given: Any) -> None:
    """Destroy a value and its copies, or all of a slot's values."""
    memory = opened()
    if sealed:
        from dent8.agents.files.changes import seal_slot

        given["subject"], given["predicate"] = seal_slot(caller_of(memory), given["subject"])
    if dry_run:
        result = (signed(key, memory) if key else memory).erase(**given, dry_run=True)
    else:
        if not yes and at_terminal():
            preview = memory.erase(**given, dry_run=True)
            given["previewed"] = preview.erased
            can_go = ", ".join(one.name for one in preview.in_files if one.can_go)
            if preview.erased or preview.cleared or can_go:
                _ask(removals.erasure(preview), "Erase?")
            if can_go and not given["from_file"]:
                question = f"Also delete those lines from {can_go}, and the seals that hold them?"
                given["from_file"] = confirm(question)
        result = _erase(memory, key, given)
    if key:
        result = replace(result, copies=tuple(_with_key(copy, key) for copy in result.copies))
    # A person who has just seen the preview needs no second list of the rules beside it.
    shown = replace(result, shared_words=()) if given.get("previewed") else result
    answer(result, removals.erasure(shown))


def _erase(memory: Memory, key: str | None, given: dict[str, Any]) -> Erasure:
    """With no key at hand, it can still clear this machine of what a teammate has erased."""
    signer = find_signer(memory, key)
    if not isinstance(signer, str):
        return memory.signing_with(signer).erase(**given)
    try:
        return memory.erase(**given)
    except Refused as error:
        if error.code is not Code.UNAUTHENTICATED_WRITE:
            raise
        raise Refused(error.code, f"This needs a signature. {signer}") from None


def _with_key(copy: Copy, key: str) -> Copy:
    """A command that signs needs the key that this one was given."""
    if copy.command and copy.command.startswith(("dent8 erase", "dent8 sync")):
        return replace(copy, command=f"{copy.command} {shell('--key', key)}")
    return copy


def _ask(preview: str, question: str) -> None:
    remark(preview)
    if not confirm(question):
        raise Refused(Code.OPERATION_FAILED, "Cancelled. Nothing has changed.")
