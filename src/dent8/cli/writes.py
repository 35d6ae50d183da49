"""The commands that write a fact."""

from collections.abc import Callable
from typing import Any

import click

from dent8.cli import by_words, options
from dent8.cli.output import answer, command
from dent8.cli.signing import opened, signed_or_noted, why_no_person
from dent8.core.body import Value
from dent8.core.errors import invalid
from dent8.memory.api import Memory
from dent8.memory.results import Written
from dent8.render import facts

_statement = options.together(
    click.argument("subject"),
    click.argument("predicate"),
    click.argument("value"),
    click.option("--json", "is_json", is_flag=True, help="VALUE is JSON, not text."),
    options.details,
)


def _write(operation: Callable[..., Written], key: str | None, **given: Any) -> None:
    if given.pop("is_json", False):
        given["value"] = Value("json", given["value"])
    result = signed_or_noted(key, given["authority"], lambda memory: operation(memory, **given))
    answer(result, facts.written(result))


@command(
    "remember",
    example='dent8 remember "Use pnpm, never npm"\n'
    'dent8 remember "Use bun, never npm" --replaces pnpm',
)
@click.argument("text")
@click.option("--replaces", metavar="WORDS | ID", help="The fact that this takes the place of.")
@options.details
def remember(replaces: str | None, **given: Any) -> None:
    """Sign a decision that agents will be told.

    From an agent, or with no key, it is kept as a note instead.
    """
    if replaces and by_words.are_words([replaces]):
        replaces = by_words.fact_meant([replaces], "Replace", ask=True).fact_id
    _write(Memory.remember, related=True, replaces=replaces, **given)


@command("forget", example="dent8 forget pnpm\ndent8 forget 3f9a1c07b2de")
@options.words_or_id
@options.writer
@click.option("-y", "--yes", is_flag=True, help="Do not ask if only one fact can be meant.")
def forget(named: tuple[str, ...], yes: bool, **given: Any) -> None:
    """Withdraw a decision or a note, found by some of its words.

    At a terminal it shows what it found, and asks. Elsewhere it acts only if one fact alone has all
    the words, and otherwise lists what they could mean. An agent can only propose to forget a
    decision. The text stays in the history: `dent8 erase` destroys it.
    """
    if len(named) > 1 or by_words.are_words(named):
        fact_id = by_words.fact_meant(named, "Forget", ask=not yes).fact_id
    else:
        [fact_id] = named
        if not (yes or why_no_person()):
            by_words.confirm_fact(opened().explain(fact_id), "Forget")
    _write(Memory.forget, what=fact_id, **given)


@command("assert", example="dent8 assert repo:shop database postgres")
@_statement
def assert_(**given: Any) -> None:
    """State a fact about a subject, such as repo:shop."""
    _write(Memory.assert_fact, **given)


@command("supersede", example='dent8 supersede repo:shop database "postgres 17"')
@_statement
@click.option("--replaces", metavar="ID", help="Only if this fact is still the current value.")
def supersede(**given: Any) -> None:
    """Replace the value of a subject and predicate."""
    _write(Memory.supersede, **given)


@command("contradict", example="dent8 contradict repo:shop database mysql")
@_statement
def contradict(**given: Any) -> None:
    """Dispute the current value, and keep both sides."""
    _write(Memory.contradict, **given)


@command("derive", example="dent8 derive repo:shop driver psycopg --basis repo:shop database")
@_statement
@click.option("--basis", nargs=2, multiple=True, metavar="SUBJECT PREDICATE", help="Repeatable.")
@click.option("--basis-id", multiple=True, metavar="ID", help="A basis by its id. Repeatable.")
def derive(basis: tuple[tuple[str, str], ...], basis_id: tuple[str, ...], **given: Any) -> None:
    """State a fact that rests on others."""
    if not (basis or basis_id):
        raise invalid(
            "Say what the fact rests on, with --basis SUBJECT PREDICATE or --basis-id ID."
        )
    _write(Memory.derive, basis=[*basis, *basis_id], **given)


@command("reinforce", example="dent8 reinforce repo:shop database")
@options.slot_or_id
@options.writer
def reinforce(**given: Any) -> None:
    """Confirm a fact, and renew it if it is stale or flagged."""
    _write(Memory.reinforce, **given)


@command("retract", example='dent8 retract repo:shop database --reason "never agreed"')
@options.slot_or_id
@options.writer
@click.option("--cascade", is_flag=True, help="Also retract all that rests on it.")
@options.previewing
def retract(cascade: bool, dry_run: bool, yes: bool, **given: Any) -> None:
    """Withdraw a fact as wrong. Only equal or higher authority can restore it."""
    if cascade:
        from dent8.cli.removing import retract_cascade

        retract_cascade(dry_run, yes, **given)
    elif dry_run:
        raise invalid("--dry-run previews a cascade. Add --cascade.")
    else:
        _write(Memory.retract, **given)


@command("expire", example="dent8 expire branch:main freeze")
@options.slot_or_id
@options.writer
def expire(**given: Any) -> None:
    """End a fact that was right, but whose time is over."""
    _write(Memory.expire, **given)
