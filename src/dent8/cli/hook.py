"""`dent8 hook`: what coding agents run."""

import click

from dent8.agents.guard.hook import main as run_guard
from dent8.cli.output import group, settings
from dent8.cli.session_start import main as run_session_start

client_option = click.option(
    "--client", metavar="NAME", default="", help="The agent that it was installed for."
)


@group("hook", example="dent8 hook guard --client codex < tool-call.json")
@click.pass_context
def hook(ctx: click.Context) -> None:
    """The hooks that `dent8 init` installs in coding agents."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@hook.command("guard", example="dent8 hook guard --client codex < tool-call.json")
@client_option
def guard(client: str) -> None:
    """Judge the tool call on standard input. Exit 2 denies it."""
    settings().exit_code = run_guard(["--client", client])


@hook.command("session-start", example="dent8 hook session-start --client codex")
@client_option
def session_start(client: str) -> None:
    """Give an agent the brief, and its person what needs a look."""
    run_session_start(["--client", client])
