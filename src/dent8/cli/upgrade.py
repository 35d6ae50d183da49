"""`dent8 upgrade`."""

import click

from dent8.cli.output import answer, command, remark
from dent8.cli.signing import key_option, opened, require_yes, signed, why_no_person
from dent8.core import formats
from dent8.memory.api import caller_of
from dent8.memory.status import log_status


@command("upgrade", example="dent8 upgrade")
@key_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def upgrade(key: str | None, yes: bool) -> None:
    """Move a project from an earlier dent8 to the newest log format.

    An owner signs one write, and no entry changes. Teammates and servers must then upgrade dent8.
    """

    def ask_first(notice: str) -> None:
        remark(notice)
        if not (yes or why_no_person()):
            require_yes("Upgrade the project?")

    memory = opened()
    if log_status(caller_of(memory)).format < formats.LATEST:
        memory = signed(key)
    done = memory.upgrade(notify=ask_first)
    if done.upgraded:
        text = f"The project is now in log format {done.format}. Tell your team to upgrade dent8."
    else:
        text = f"The project is in log format {done.format} already. Nothing was written."
    answer(done, text)
