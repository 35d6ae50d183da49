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
    "verify",
    example="dent8 verify\ndent8 verify --new\n"
    "dent8 verify --proof 4f1c9a0b22de.tlog-proof --project ID",
)
@click.option("--new", is_flag=True, help="Check only what was added since the last check here.")
@click.option("--repair", is_flag=True, help="First rebuild the indexes. The log is never changed.")
@click.option(
    "--proof", metavar="FILE", help="Check this receipt instead. It needs no project here."
)
@click.option("--project", metavar="ID", help="The project that the receipt must be of.")
def verify(new: bool, repair: bool, proof: str | None, project: str | None) -> None:
    """Check that nobody has tampered with memory.

    It checks every hash, signature, grant and index, and asks the witnesses.
    """
    if proof or project:
        if new or repair or not (proof and project):
            raise invalid(
                "Give --proof FILE and --project ID together, and without --new or --repair."
            )
        proved = verify_proof(proof, project_id(project))
        answer(proved, proofs.proved(proved))
        return
    with progress_bar("Verifying") as progress:
        report = opened().verify(repair=repair, new=new, progress=progress)
    answer(report, verification(report))
