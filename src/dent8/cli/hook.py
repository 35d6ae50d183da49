"""`dent8 hook`: the help for what coding agents run. `dent8/hooks.py` runs it."""

import click

from dent8 import hooks
from dent8.cli.output import group, settings

_HELP = {
    "guard": "Judge the tool call on standard input. Exit 2 denies it.",
    "session-start": "Give an agent the brief, and tell you what needs a look.",
    "brief-rest": "Give the brief's later sections, if the first one fills a hook.",
    "prompt": "Give an agent the decisions that a prompt is about.",
    "after-tool": "Give an agent the decisions for the files that it has just touched.",
    "compaction": "Note that an agent is about to lose what it was told.",
    "turn-end": "Show the person the notes that are held, so that they can keep them.",
}


@group("hook", example="dent8 hook guard --client codex < tool-call.json")
@click.pass_context
def hook(ctx: click.Context) -> None:
    """The hooks that `dent8 init` installs in coding agents."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


def _add(job: str, text: str) -> None:
    @hook.command(job, help=text, example=f"dent8 hook {job} --client codex < event.json")
    @click.option(
        "--client", metavar="NAME", default="", help="The agent that it was installed for."
    )
    def run(client: str) -> None:
        settings().exit_code = hooks.run(job, ["--client", client])


for _job, _text in _HELP.items():
    _add(_job, _text)
