"""The commands that write a fact."""

from collections.abc import Callable
from typing import Any

import click

from dent8.cli import options
from dent8.cli.output import answer, command
from dent8.cli.signing import signed_or_noted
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
_replaces = click.option("--replaces", metavar="ID", help="Only if this fact still holds its slot.")


def _write(operation: Callable[..., Written], key: str | None, **given: Any) -> None:
    if given.pop("is_json", False):
        given["value"] = Value("json", given["value"])
    result = signed_or_noted(key, given["authority"], lambda memory: operation(memory, **given))
    answer(result, facts.written(result))


@command("remember", example='dent8 remember "Use pnpm, never npm"')
@click.argument("text")
@_replaces
@options.details
def remember(**given: Any) -> None:
    """Keep a sentence. Signed, it joins the brief."""
    _write(Memory.remember, related=True, **given)


@command("assert", example="dent8 assert repo:shop database postgres")
@_statement
def assert_(**given: Any) -> None:
    """State a fact under a subject (kind:key) and a predicate."""
    _write(Memory.assert_fact, **given)


@command("supersede", example='dent8 supersede repo:shop database "postgres 17"')
@_statement
@_replaces
def supersede(**given: Any) -> None:
    """Replace what a slot holds."""
    _write(Memory.supersede, **given)


@command("contradict", example="dent8 contradict repo:shop database mysql")
@_statement
def contradict(**given: Any) -> None:
    """Dispute what a slot holds, and keep both sides."""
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
    """Back a fact, and renew it if it is stale or flagged."""
    _write(Memory.reinforce, **given)


@command("retract", example='dent8 retract repo:shop database --reason "never agreed"')
@options.slot_or_id
@options.writer
@click.option("--cascade", is_flag=True, help="Also retract all that rests on it.")
@options.previewing
def retract(cascade: bool, dry_run: bool, yes: bool, **given: Any) -> None:
    """Withdraw a fact as wrong. Lower sources cannot restore it."""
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
    """Close a fact whose time is over."""
    _write(Memory.expire, **given)
