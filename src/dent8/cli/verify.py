"""`dent8 verify`."""

import click

from dent8.cli.output import answer, command, progress_bar
from dent8.cli.signing import opened
from dent8.render import facts


@command("verify", example="dent8 verify")
@click.option("--repair", is_flag=True, help="First rebuild the indexes. The log is never changed.")
def verify(repair: bool) -> None:
    """Check every hash, signature, grant and index."""
    with progress_bar("Verifying") as progress:
        report = opened().verify(repair=repair, progress=progress)
    answer(report, facts.verification(report))
