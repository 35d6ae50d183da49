"""`dent8 completions`."""

import click
from click import shell_completion

from dent8.cli.output import answer, command

_SHELLS = {
    "bash": shell_completion.BashComplete,
    "zsh": shell_completion.ZshComplete,
    "fish": shell_completion.FishComplete,
}


@command("completions", example='eval "$(dent8 completions bash)"')
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completions(ctx: click.Context, shell: str) -> None:
    """Print the completion script for a shell."""
    script = _SHELLS[shell](ctx.find_root().command, {}, "dent8", "_DENT8_COMPLETE").source()
    answer({"shell": shell, "script": script}, script)
