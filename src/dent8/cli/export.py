"""`dent8 export`: memory, for readers that do not run dent8."""

import click

from dent8.cli.output import answer, command, remark
from dent8.cli.signing import opened
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.render.facts import counted


@command("export", example="dent8 export --target AGENTS.md")
@click.option("--target", metavar="FILE", help="Keep a block of trusted facts in this file.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the block is out of date.")
def export(target: str | None, check: bool) -> None:
    """Keep the trusted facts in an instruction file."""
    if not target:
        raise invalid("Name the instruction file, as in `dent8 export --target AGENTS.md`.")
    _export_block(target, check)


def _export_block(target: str, check: bool) -> None:
    from dent8.agents.exporting import export_block

    done = export_block(opened(), target, check)
    name, facts = visible(target), counted(done.count, "trusted fact")
    if done.status != "ok":
        text = f"{name} is out of date. Run this again without --check."
    else:
        text = f"Wrote {facts} to {name}." if done.changed else f"{name} is up to date: {facts}."
    if done.left_out:
        text += f" The brief has no room for {done.left_out:,} more."
    answer(done, text)
    for warning in done.warnings:
        remark(f"Warning: {warning}")
