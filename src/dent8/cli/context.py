"""`dent8 context`."""

from typing import Any

import click

from dent8 import home
from dent8.agents.sessions.supposing import supposed_brief
from dent8.cli import options
from dent8.cli.output import answer, command, remark, settings
from dent8.cli.signing import opened
from dent8.memory.api import caller_of
from dent8.render import brief as render


@command(
    "context",
    example='dent8 context\ndent8 context --prompt "Add a migration" --path db/schema.sql --why',
)
@click.option("--prompt", metavar="TEXT", help="Also what this prompt would bring.")
@click.option("--path", metavar="FILE", multiple=True, help="Also what reading this file would.")
@click.option("--command", metavar="TEXT", help="Also what this shell command would.")
@click.option("--client", metavar="NAME", help="As this agent gets it, such as codex.")
@click.option("--why", is_flag=True, help="Give the reason for each line.")
@options.narrowing
@click.option("--include-stale", is_flag=True, help="Also stale and not yet valid facts, marked.")
@click.option("--record-retrieval", "record", is_flag=True, help="Log each fact as retrieved.")
@click.option("--purpose", default="context-pack", show_default=True, help="Why, for that log.")
@options.at_time
def context(why: bool, **given: Any) -> None:
    """Show the brief: what an agent is told when it starts."""
    here = home.locate()
    if here.git and not here.project and home.personal_project():
        settings().personal = True  # here the hooks give the person's own decisions alone
    brief = supposed_brief(caller_of(opened()), here, with_untold=why, **given)
    answer(brief, render.with_reasons(brief) if why else brief.text)
    if settings().json:
        return
    for line in (*brief.remarks, *render.untold(brief)):
        remark(line)
