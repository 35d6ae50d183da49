"""`dent8 prove`."""

import click

from dent8.cli.backups import force_option, not_standard_output
from dent8.cli.output import answer, command
from dent8.cli.signing import opened
from dent8.render import proofs


@command("prove", example="dent8 prove 4f1c9a0b22de")
@click.argument("fact_id", metavar="ID")
@click.argument("file", required=False)
@force_option
def prove(fact_id: str, file: str | None, force: bool) -> None:
    """Write a receipt for a decision, which anyone can check."""
    done = opened().prove(fact_id, file and not_standard_output(file), overwrite=force)
    answer(done, proofs.proved(done))
