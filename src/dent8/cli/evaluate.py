"""`dent8 eval`."""

import os

import click

from dent8.cli.output import answer, command, settings
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.evals import report, tables
from dent8.evals.trace import replay_trace
from dent8.log.base import wall_clock
from dent8.log.scanner import Scanner


@command("eval", example="dent8 eval --cases\ndent8 eval --trace proposals.jsonl")
@click.option("--cases", is_flag=True, help="List every case, with the rule that met it.")
@click.option(
    "--trace",
    "traces",
    metavar="FILE",
    multiple=True,
    help="Replay these captured writes instead, and list those that would be stopped.",
)
def evaluate(cases: bool, traces: tuple[str, ...]) -> None:
    """Test dent8 against attacks and honest work, on throwaway projects.

    Your own memory is not touched.
    """
    if not traces:
        result = report.evaluate()
        answer(result, tables.summary(result, cases))
        return
    if cases:
        raise invalid("--cases lists the built-in cases, which --trace does not run. Give one.")
    scanner, now = Scanner.from_environment(os.environ), wall_clock()
    replayed = report.Traces(
        traces=tuple(replay_trace(file, visible(file), now, scanner) for file in traces)
    )
    answer(replayed, tables.traces(replayed))
    if replayed.status == "invalid":
        settings().exit_code = 2
