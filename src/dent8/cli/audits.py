"""`dent8 whatif` and `dent8 audit`."""

import click

from dent8.cli.options import LEVEL
from dent8.cli.output import answer, command, progress_bar
from dent8.cli.signing import opened
from dent8.core.errors import invalid
from dent8.render import audits


@command("whatif", example="dent8 whatif --distrust ci:tests\ndent8 whatif --each-source")
@click.argument("subject", required=False)
@click.argument("predicate", required=False)
@click.option("--distrust", metavar="SOURCE", multiple=True, help="Drop its writes. Repeats.")
@click.option("--authority-floor", type=LEVEL, help="Drop the writes below this level.")
@click.option("--confidence-floor", type=int, metavar="0..1000", help="Drop less sure assertions.")
@click.option("--each-source", is_flag=True, help="List what rests on each single source.")
@click.option("--limit", type=int, help="How many differences (100), or facts a source (5).")
def whatif(
    subject: str | None,
    predicate: str | None,
    distrust: tuple[str, ...],
    authority_floor: str | None,
    confidence_floor: int | None,
    each_source: bool,
    limit: int | None,
) -> None:
    """Show what memory would hold without some writes."""
    if each_source:
        if subject or distrust or authority_floor or confidence_floor is not None:
            raise invalid(
                "--each-source covers the whole memory. Give no subject, source or floor."
            )
        sources = opened().each_source(limit=5 if limit is None else limit)
        answer(sources, audits.each_source(sources))
        return
    with progress_bar("Reading the log") as progress:
        result = opened().whatif(
            subject,
            predicate,
            distrust=distrust,
            authority_floor=authority_floor,
            confidence_floor=confidence_floor,
            limit=100 if limit is None else limit,
            progress=progress,
        )
    answer(result, audits.whatif(result))


@command("audit", example="dent8 audit records.jsonl")
@click.argument("file")
def audit(file: str) -> None:
    """Check another store's records against the log.

    FILE, or - for standard input, has a JSON object on each line: id, write_path, derived_from
    and, if you like, value.
    """
    report = opened().audit(file)
    answer(report, audits.audit(report))
