"""The commands that read memory."""

import os
from typing import Any

import click

from dent8.cli import by_words, options
from dent8.cli.output import answer, command
from dent8.cli.signing import opened
from dent8.core.events import LETTER
from dent8.render import facts as text


@command(
    "search",
    example='dent8 search "how do I install packages?"\ndent8 search --path api/db.py',
)
@click.argument("query", nargs=-1)
@click.option("--subject", metavar="KIND:KEY", help="Only facts of this subject.")
@click.option("--path", metavar="PATH", help="Only what applies at this file or folder.")
@click.option("--include-stale", is_flag=True, help="Also facts that have expired.")
@options.limit(10)
@options.at_time
def search(query: tuple[str, ...], path: str | None, **given: Any) -> None:
    """Find decisions and notes by a question, words or a path."""
    if path and (path.startswith(".") or os.path.exists(path)):
        path = os.path.abspath(path)
    found = opened().search(" ".join(query), path=path, **given)
    answer(found, text.listing(found, "Nothing matches."))


@command("explain", example="dent8 explain pnpm\ndent8 explain repo:shop database --as-of -7d")
@options.any_name
@options.at_time
def explain(named: tuple[str, ...], **given: Any) -> None:
    """Show a fact, whether it can be trusted, and why."""
    target = by_words.slot_or_id(named)
    if target is None:
        target = by_words.fact_meant(named, "Explain", ask=False).fact_id, None
    memory = opened()
    receipt = memory.explain(*target, **given)
    if receipt.predicate != LETTER:
        answer(receipt, text.receipt(receipt))
        return
    from dent8.memory.api import caller_of
    from dent8.memory.post.items import Answer
    from dent8.memory.review import letters
    from dent8.render import history

    sent = letters.told_of(caller_of(memory), receipt.fact_id)
    if isinstance(sent, Answer):
        answer(sent, history.answered(sent, whose=f"{sent.item.source}'s"))
    else:
        answer(sent, history.card(sent))


@command("replay", example="dent8 replay repo:shop database")
@options.slot_or_id
@options.limit(1000)
@options.at_time
def replay(**given: Any) -> None:
    """Show the history of a subject and predicate."""
    history = opened().replay(**given)
    answer(history, text.replay(history))


@command("facts", example="dent8 facts --kind repo --only trusted")
@click.argument("verb", type=click.Choice(["list"]), required=False, expose_value=False)
@options.narrowing
@click.option(
    "--only", type=click.Choice(["trusted", "note"]), help="Only decisions (trusted), or notes."
)
@click.option("--all", "include_closed", is_flag=True, help="Also facts that have ended.")
@click.option("--include-diagnostics", is_flag=True, help="Also dent8's own records.")
@click.option("--left-out", is_flag=True, help="Only the decisions that the brief has no room for.")
@click.option("--session", metavar="ID", help="Only what came from this session of an agent.")
@click.option("--source", metavar="ID", help="Only what came from this writer.")
@click.option("--host", metavar="HOST", help="Only what cites it, or was written after reading it.")
@click.option("--since", metavar="TIME", help="Only what was written since: 2026-03-01, -7d.")
@options.limit(1000)
@click.option("--after", metavar="CURSOR", help="Go on from where a list ended.")
@options.at_time
def facts(**given: Any) -> None:
    """List the decisions, and then the notes."""
    found = opened().facts(**given)
    empty = 'No facts. `dent8 remember "..."` adds one.'
    if any(given[name] for name in ("session", "source", "host", "since")):
        empty = "No fact fits that."
    if ":" not in (given["source"] or ":"):
        empty += " A source is spelt like source:codex or user:ada."
    if given["left_out"]:
        empty = "No decision is left out of the brief for space."
    answer(found, text.listing(found, empty))


@command("conflicts", example="dent8 conflicts\ndent8 conflicts --related")
@click.option("--related", is_flag=True, help="List the closest pairs of decisions instead.")
@click.option("--limit", type=int, help="How many. By default 1,000, or 20 pairs.")
@options.at_time
def conflicts(related: bool, **given: Any) -> None:
    """List the facts that are disputed, with every side."""
    given = {name: value for name, value in given.items() if value is not None}
    if related:
        pairs = opened().close_pairs(**given)
        answer(pairs, text.close_pairs(pairs))
        return
    found = opened().conflicts(**given)
    hint = "Two sentences can still disagree: `dent8 conflicts --related` lists the closest."
    answer(found, f"{text.conflicts(found)}\n{hint}")
