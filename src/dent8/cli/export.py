"""`dent8 export`: memory, for readers that do not run dent8."""

import click

from dent8.cli.backups import force_option, not_standard_output
from dent8.cli.keep_private import erasing_key_option, keep_private_first
from dent8.cli.me_option import means_personal
from dent8.cli.output import answer, command, progress_bar, remark
from dent8.cli.signing import opened
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.memory.transfer.backup import EXPORT_FORMATS
from dent8.render.backups import entries
from dent8.render.facts import counted

_SUFFIXES = {"parquet": ".parquet", "jsonl": ".jsonl", "prov": ".prov.json"}
_WHY_OUT_OF_DATE = {
    None: "it has no block",
    "behind": "its block is signed, but is not today's",
    "withdrawn": "its block states a withdrawn fact",
    "edited": "its block has text that nobody signed",
}


@command("export", example="dent8 export --target AGENTS.md\ndent8 export --format parquet")
@click.argument("out", required=False)
@click.option(
    "--format",
    "kind",
    type=click.Choice(EXPORT_FORMATS, case_sensitive=False),
    help="Write every event to OUT. By default, as OUT's name says, or Parquet.",
)
@force_option
@erasing_key_option
@click.option("--target", metavar="FILE", help="Keep a block of the decisions in this file.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the block is out of date.")
def export(
    out: str | None, kind: str | None, force: bool, key: str | None, target: str | None, check: bool
) -> None:
    """Write the log for other tools, or decisions to an instruction file."""
    if (target and (out or kind or force)) or (check and not target):
        raise invalid("Give --target FILE [--check], or [OUT] [--format F] [--force]; not both.")
    if target and means_personal():
        raise invalid("Personal memory is written into no instruction file. Leave out --target.")
    if target:
        _export_block(target, check)
    else:
        _export_log(out, kind or _format_of(out), force, key)


def _format_of(out: str | None) -> str:
    for kind, suffix in _SUFFIXES.items():
        if out is None or out.lower().endswith(suffix):
            return kind
    raise invalid(
        f"Say with --format what {out} is to be, or use --target for an instruction file."
    )


def _export_log(out: str | None, kind: str, force: bool, key: str | None) -> None:
    name = "dent8-personal-events" if means_personal() else "dent8-events"
    path = not_standard_output(out or f"{name}{_SUFFIXES[kind]}")
    memory = keep_private_first(opened(), key)
    with progress_bar("Exporting") as progress:
        done = memory.export(path, kind, overwrite=force, progress=progress)
    answer(done, f"Exported the events of {entries(done.entries)} to {visible(path)}.")


def _export_block(target: str, check: bool) -> None:
    from dent8.agents.exporting import export_block

    done = export_block(opened(), target, check)
    name, facts = visible(target), counted(done.count, "decision")
    if done.status != "ok":
        text = f"{name} is out of date: {_WHY_OUT_OF_DATE[done.found]}. "
        text += "Run this again without --check."
    else:
        text = f"Wrote {facts} to {name}." if done.changed else f"{name} is up to date: {facts}."
    if done.left_out:
        text += f" The brief has no room for {done.left_out:,} more."
    if done.scoped:
        scoped = counted(done.scoped, "decision")
        text += f" It leaves out {scoped} for some paths or branches only. `dent8 facts` lists all."
    answer(done, text)
    for warning in done.warnings:
        remark(f"Warning: {warning}")
