"""`dent8 import`: the rules that a team has already written down."""

from typing import Any

import click

from dent8.agents.importing import Importable, import_file, importable
from dent8.cli import options
from dent8.cli.me_option import founds_personal, means_personal
from dent8.cli.output import answer, command, remark
from dent8.cli.signing import (
    key_option,
    opened,
    require_yes,
    signed,
    signed_or_noted,
    why_no_person,
)
from dent8.memory.govern.found import PERSONAL_BUDGET
from dent8.project.open import temporary
from dent8.render import files


@command("import", example="dent8 import --dry-run\ndent8 import AGENTS.md .cursor/rules/api.mdc")
@click.argument("file", metavar="[FILE]...", nargs=-1)
@click.option("--remove", is_flag=True, help="Undo the import of FILE: its rules expire.")
@click.option("--dry-run", is_flag=True, help="Write nothing; show what would fit the brief.")
@click.option("--keep-removed", is_flag=True, help="Keep the facts that FILE no longer has.")
@click.option("--restore", is_flag=True, help="Also bring back rules that a person withdrew.")
@click.option("--head", metavar="HASH", help="Refuse a dent8 log whose last hash is not this.")
@click.option("--share", is_flag=True, help="Import a personal file, for the whole team to read.")
@options.place
@key_option
@click.option("-a", "--authority", type=options.LEVEL, help="By default your key's, at most high.")
@click.option("-s", "--source", metavar="ID", help="Who writes. By default the key's source.")
def import_(file: tuple[str, ...], key: str | None, **given: Any) -> None:
    """Turn AGENTS.md and files like it into decisions.

    With no FILE, it takes the repository's instruction files.
    """
    if given["dry_run"] and founds_personal():
        with temporary() as scratch:
            scratch.set_policy("brief.budget", PERSONAL_BUDGET)
            given["source"] = None  # the scratch log's owner has another name
            done = import_file(scratch, file, **given)
    elif given["dry_run"]:
        done = import_file(signed(key) if key else opened(), file, **given)
    else:
        if not (file or given["remove"] or means_personal() or why_no_person()):
            _ask_about_all()
        done = signed_or_noted(
            key, given["authority"], lambda memory: import_file(memory, file, **given)
        )
    answer(done, files.imported(done))


def listed(found: list[Importable]) -> str:
    return "\n".join(
        files.importable(one.name, one.rules, one.is_unapproved, one.refusal) for one in found
    )


def _ask_about_all() -> None:
    """With no file, or with one that is refused, the import itself says what is wrong."""
    found = importable(opened())
    if not found or any(one.refusal for one in found):
        return
    remark(f"This signs the rules of these files, as they stand:\n{listed(found)}")
    are_approved = not any(one.is_unapproved for one in found)
    require_yes("Import them?", "Nothing was imported.", default=are_approved)
