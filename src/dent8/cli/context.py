"""`dent8 context`."""

import os
from contextlib import suppress
from typing import Any

import click

from dent8 import home
from dent8.agents.sessions.refresh import loads_of
from dent8.cli import options
from dent8.cli.output import answer, command, remark, settings
from dent8.cli.signing import opened
from dent8.core.errors import Refused, invalid
from dent8.memory import context as operation
from dent8.memory.api import caller_of
from dent8.memory.caller import Caller
from dent8.memory.context import Brief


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
    """Print what an agent is told when it starts, and as it works."""
    if given["client"]:
        from dent8.agents.clients.table import client_named

        given["client"] = client_named(given["client"].strip().lower()).name
    here = home.locate()
    if here.git and not here.project and home.personal_project():
        settings().personal = True  # here the hooks give the person's own decisions alone
    caller = caller_of(opened())
    brief = operation.context(
        caller,
        cautions=lambda: [] if given["as_of"] else _cautions(caller),
        command_paths=_paths_of(given["command"], here.root),
        loads=loads_of(given["client"], here.root) if given["client"] else None,
        location=here,
        **given,
    )
    answer(brief, _with_reasons(brief) if why else brief.text)
    if why and brief.omitted["over_budget"] and not settings().json:
        remark("`dent8 doctor` names the decisions that are left out for space.")


def _cautions(caller: Caller) -> list[str]:
    from dent8.agents.files.cautions import check_files

    with suppress(Refused, OSError):  # personal memory has no files
        return check_files(caller).to_agent
    return []


def _paths_of(script: str | None, root: str) -> list[str]:
    if not script:
        return []
    from dent8.agents.guard.effects import paths_in
    from dent8.agents.guard.scripts import script_effects

    try:
        return paths_in(script_effects(script, os.getcwd(), root), by_shell=True)
    except (ValueError, RecursionError) as error:
        raise invalid(f"The command cannot be read: {error}. Simplify it.") from None


def _with_reasons(brief: Brief) -> str:
    reasons = {why.line.rpartition("\n")[2]: why.reason for why in brief.why}
    lines = []
    for line in brief.text.split("\n"):
        lines.append(line)
        if line in reasons:
            lines.append(f"    because {reasons[line]}")
    return "\n".join(lines)
