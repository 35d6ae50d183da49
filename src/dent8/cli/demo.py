"""`dent8 demo`."""

import os

import click

from dent8.cli.output import answer, command
from dent8.cli.ui import console_options, run_console
from dent8.evals.demo import play, tell


@command("demo", example="dent8 demo\ndent8 demo --ui")
@click.option("--ui", is_flag=True, help="Open the console on a made-up project instead.")
@console_options
def demo(ui: bool, port: int, no_open: bool) -> None:
    """See what dent8 does, in a temporary project."""
    if not ui:
        story = play()
        answer(story, tell(story))
        return
    from dent8.evals.showcase import showcase

    desktop = None if no_open else dict(os.environ)
    with showcase() as (folder, key):
        run_console(folder, lambda memory: key, port, desktop)
