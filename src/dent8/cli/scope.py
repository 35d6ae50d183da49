"""`dent8 scope`."""

from collections.abc import Sequence
from typing import Any

import click

from dent8.cli import by_words, options
from dent8.cli.me_option import means_personal
from dent8.cli.output import answer, command
from dent8.cli.signing import opened, signed
from dent8.core.errors import invalid
from dent8.core.fact_text import show_scope
from dent8.memory.results import Listing, Summary
from dent8.render.facts import named


@command(
    "scope",
    example="dent8 scope force-push --always\ndent8 scope 3f9a1c07b2de --path 'api/**'\n"
    "dent8 scope pnpm --deny 'run:npm install*'",
)
@click.argument("ids", metavar="WORDS... | ID...", nargs=-1, required=True)
@options.scope
@click.option("--me", is_flag=True, help="Move it from the team's memory to your personal one.")
@click.option("--team", is_flag=True, help="Move it from your personal memory to this project's.")
@options.signer
def scope(
    ids: Sequence[str], me: bool, team: bool, key: str | None, authority: str | None, **given: Any
) -> None:
    """Show or change where a decision applies, and what it stops."""
    if me and team:
        raise invalid("Give --me or --team, not both.")
    if by_words.are_words(ids):
        changes = me or team or any(given.values())
        verb = "Change" if changes else "Show"
        ids = [by_words.fact_meant(ids, verb, ask=changes, only="trusted").fact_id]
    changes_log = team if means_personal() else me
    if changes_log:
        from dent8.cli.mine import move

        move(ids, key, authority, **given)
        return
    memory = opened()
    if not any(given.values()):
        facts = tuple(memory.explain(name) for name in ids)
        answer(Listing(count=len(facts), facts=facts), "\n".join(map(_applies, facts)))
        return
    result = signed(key, memory).scope(ids, authority=authority, **given)
    answer(result, "\n".join([*map(_applies, result.facts), *result.remarks]))


def _applies(fact: Summary) -> str:
    return f"{named(fact)} applies {show_scope(fact.scope)}."
