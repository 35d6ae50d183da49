"""`dent8 rules`."""

import click

from dent8 import home
from dent8.agents.trying_rules import Tried, try_call
from dent8.cli.output import answer, group
from dent8.cli.signing import opened, opened_personal
from dent8.memory.api import Memory
from dent8.render import rules as render


@group("rules", example="dent8 rules\ndent8 rules test 'git push origin main'")
@click.pass_context
def rules(ctx: click.Context) -> None:
    """List the rules: decisions that stop an agent's calls."""
    if ctx.invoked_subcommand is None:
        found = _memory().rules()
        answer(found, render.rules(found))


@rules.command("test", example="dent8 rules test 'pip install x'\ndent8 rules test edit:db/a.sql")
@click.argument("call", metavar="COMMAND")
@click.option("--outside", is_flag=True, help="As in a session that has read outside content.")
def test(call: str, outside: bool) -> None:
    """Say whether an agent could run a command, and why. Nothing is run.

    For another kind of call, give edit:PATH, read:PATH, fetch:HOST or tool:NAME.
    """
    _memory().rules()  # so that the guard's file has what was fetched
    tried = try_call(call, outside)
    lines = [_said(tried)]
    if tried.after_outside:
        lines.append(f"Once the session has read outside content: {_said(tried.after_outside)}")
    answer(tried, "\n".join(lines))


@rules.command("check", example="dent8 rules check --since origin/main")
@click.option("--since", metavar="REV", required=True, help="The branch or commit to compare with.")
def check(since: str) -> None:
    """Fail if the changes since a commit touch a file that a decision denies editing."""
    result = opened().check_rules(since)
    answer(result, render.checked(result))


def _memory() -> Memory:
    """A person's own rules hold where there is no project too."""
    place = home.locate()
    if home.personal_project() and not (place.project or place.bound):
        return opened_personal()
    return opened()


def _said(tried: Tried) -> str:
    return "\n  ".join(filter(None, (render.VERDICTS[tried.verdict], tried.reason)))
