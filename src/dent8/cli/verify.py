"""`dent8 verify`."""

import click

from dent8.cli.output import answer, command, progress_bar
from dent8.cli.signing import opened
from dent8.core.errors import invalid
from dent8.memory.witnessed.prove import verify_proof
from dent8.project.binding import project_id
from dent8.render import proofs
from dent8.render.verification import verification


@command(
    "verify", example="dent8 verify\ndent8 verify --proof 4f1c9a0b22de.tlog-proof --project ID"
)
@click.option("--repair", is_flag=True, help="First rebuild the indexes. The log is never changed.")
@click.option(
    "--proof", metavar="FILE", help="Check this receipt instead. It needs no project here."
)
@click.option("--project", metavar="ID", help="The project that the receipt must be of.")
def verify(repair: bool, proof: str | None, project: str | None) -> None:
    """Check every hash, signature, grant and index, and ask the witnesses."""
    if proof or project:
        if repair or not (proof and project):
            raise invalid("Give --proof FILE and --project ID together, and without --repair.")
        proved = verify_proof(proof, project_id(project))
        answer(proved, proofs.proved(proved))
        return
    with progress_bar("Verifying") as progress:
        report = opened().verify(repair=repair, progress=progress)
    answer(report, verification(report))
