"""The commands that take facts out of use: a cascade, a quarantine and an erasure."""

from typing import Any

import click
from msgspec.structs import replace

from dent8.cli import by_words, options
from dent8.cli.output import answer, command, remark
from dent8.cli.signing import (
    at_terminal,
    confirm,
    find_signer,
    opened,
    require_yes,
    signed,
    signed_or_noted,
    why_no_person,
)
from dent8.core.copies import Copy
from dent8.core.errors import Code, Refused, invalid
from dent8.core.quoting import quoted
from dent8.memory.api import Memory, caller_of
from dent8.memory.erasure.erase import Erasure
from dent8.memory.review.cascade import Cascade
from dent8.render import facts, removals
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
@click.argument("named", metavar=f"[{options.ANY_NAME}]", nargs=-1)
@click.option("--session", metavar="ID", help="Every note from this session of an agent.")
@click.option("--host", metavar="HOST", help="Every note that was written after reading it.")
@click.option("--retract", is_flag=True, help="With those two: also the decisions from there.")
@options.signer
@click.option("--reason", metavar="TEXT", help="Why, kept with the write.")
@options.previewing
def quarantine(named: tuple[str, ...], key: str | None, yes: bool, **given: Any) -> None:
    """Take a suspect fact out of use, with all that rests on it.

    With --session or --host, it takes all that came from there.
    """
    is_by_origin = given["session"] is not None or given["host"] is not None
    if is_by_origin == bool(named):
        raise invalid("Name a fact, or else give --session or --host.")
    if not named:
        _quarantine_from(key, yes, given)
        return
    if given["retract"] or given["dry_run"]:
        raise invalid("--retract and --dry-run go with --session or --host.")
    subject, predicate = _target(named, "Quarantine", agreed=yes, ask=not yes)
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
            remark(removals.withdrawn(result, will_ask=True))
            if result.notes:
                require_yes("Go on?", "Nothing has changed.")
            if result.decisions:
                given["retract"] = confirm("Retract those decisions too?", given["retract"])
        result = signed(key, memory).quarantine_from(**given, previewed=result.ids)
    answer(result, removals.withdrawn(result))


@command("erase", example="dent8 erase 3f9a1c07b2de\ndent8 erase person:ada phone")
@options.any_name
@click.option("--sealed", is_flag=True, help="Name an instruction file: erase its signed copies.")
@click.option("--from-file", is_flag=True, help="Also delete an imported rule from its files.")
@options.signer
@options.previewing
def erase(
    named: tuple[str, ...], key: str | None, sealed: bool, dry_run: bool, yes: bool, **given: Any
) -> None:
    """Destroy a fact's text and its copies, such as a leaked secret.

    With SUBJECT PREDICATE, it destroys every value that they have had. Words name a fact in use.
    If none has them all, they name any record that does, in its text or in a reason.
    """
    if sealed:
        from dent8.agents.files.changes import seal_slot

        if len(named) > 1:
            raise invalid("--sealed takes one file.")
        given["subject"], given["predicate"] = seal_slot(caller_of(opened()), named[0])
    else:
        # The preview below is the question.
        target = _target(named, "Erase", agreed=yes or dry_run, ask=False)
        given["subject"], given["predicate"] = target
    memory = opened()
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
    lines = [removals.erasure(shown)]
    if not (sealed or dry_run or by_words.slot_or_id(named)):
        lines += _others_with(named, memory)
    answer(result, "\n".join(lines))


def _others_with(words: tuple[str, ...], memory: Memory) -> list[str]:
    """A name can stand in several different texts, and one erasure takes one of them."""
    from dent8.memory.meant import candidates

    typed = " ".join(words)
    if not candidates(caller_of(memory), typed, or_out_of_use=True).fitting:
        return [f"No other record has the words {quoted(typed)}."]
    return [f"Other records have the words {quoted(typed)} too. Run this again for each."]


def _target(named: tuple[str, ...], verb: str, agreed: bool, ask: bool) -> tuple[str, str | None]:
    """These commands reach beyond the fact itself, so words alone never set them off unasked."""
    target = by_words.slot_or_id(named)
    if target:
        return target
    fact = by_words.fact_meant(named, verb, ask, or_out_of_use=verb == "Erase")
    if why_no_person() and not agreed:
        raise invalid(f"Those words mean {facts.named(fact)}. To {verb.lower()} it, add --yes.")
    return fact.fact_id, None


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
    require_yes(question, "Nothing has changed.")
