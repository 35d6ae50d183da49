"""`dent8 log` and `dent8 share`."""

import os
import sys
from typing import Any

import click

from dent8.cli import by_words, options
from dent8.cli.output import answer, command, remark, settings
from dent8.cli.signing import at_terminal, key_option, opened, signed, why_no_person
from dent8.render import history
from dent8.render.facts import line

_UNPAGED, _PAGED = 50, 2000


@command("log", example="dent8 log\ndent8 log --since -7d --source user:grace")
@click.option("--since", metavar="TIME", help="Only from then on: 2026-03-01, -7d.")
@click.option("-s", "--source", metavar="ID", help="Only what this signer wrote or approved.")
@click.option("--path", metavar="PATH", help="Only decisions about this file or folder.")
@click.option(
    "-n", "--limit", type=int, help="How many writes. By default 50, or 2,000 in a pager."
)
def log(limit: int | None, path: str | None, **asked: Any) -> None:
    """Show who changed which decision, newest first."""
    pages = sys.stdout.isatty() and not (settings().json or why_no_person())
    if limit is None:
        limit = _PAGED if pages else _UNPAGED
    if path and os.path.lexists(path):
        path = os.path.abspath(path)
    found = opened().log(limit=limit, path=path, **asked)
    text = history.log(found)
    if pages and len(text) > _screenful():
        click.echo_via_pager(text)
    else:
        answer(found, text)


def _screenful() -> int:
    """Characters. Most lines of the log fill about half of one on the screen."""
    size = os.get_terminal_size()
    return size.lines * size.columns // 2


@command("share", example="dent8 share tests need Docker")
@options.words_or_id
@key_option
def share(named: tuple[str, ...], key: str | None) -> None:
    """Send a note to the teammates who can make it a decision."""
    note_id = named[0]
    if len(named) > 1 or by_words.are_words(named):
        note_id = by_words.fact_meant(named, "Share", ask=True, only="note").fact_id
    memory = opened()
    if at_terminal():
        remark(f"This sends to your team: {line(memory.explain(note_id), whole=True)}")
    sent = signed(key, memory).share(note_id)
    lines = [f"Shared your {history.briefly(sent.item)}.", *sent.remarks]
    answer(sent, "\n".join(lines))
