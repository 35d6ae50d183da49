"""`dent8 keep-private`, and the question that comes before a log is handed to others."""

import os
from typing import TYPE_CHECKING

import click

from dent8.cli.output import answer, command, remark
from dent8.cli.signing import confirm, key_option, named_key, signed, why_no_person
from dent8.core.hidden import visible
from dent8.keys import agent_marker
from dent8.log import personal
from dent8.memory.api import Memory, caller_of
from dent8.memory.status import holds_personal_text, require_private
from dent8.render.facts import counted

if TYPE_CHECKING:
    from dent8.agents.keeping_private import KeptPrivate

erasing_key_option = click.option(
    "--key", metavar="PATH", help="Sign the erasure of personal text that 0.1.0 left in the log."
)


@command("keep-private", example="dent8 keep-private")
@key_option
def keep_private(key: str | None) -> None:
    """Take the text of personal files out of a 0.1.0 log.

    It is kept in your state folder, and review goes on as before.
    """
    from dent8.agents import keeping_private

    done = keeping_private.keep_private(signed(key))
    answer(done, _told(done))


def keep_private_first(memory: Memory, key: str | None, instead: str = personal.COMMAND) -> Memory:
    """Returns once the log holds no personal text. A refusal names the command `instead`."""
    if not holds_personal_text(caller_of(memory)):
        return memory
    if _agrees(key):
        from dent8.agents import keeping_private

        remark(_told(keeping_private.keep_private(signed(key, memory))))
    require_private(caller_of(memory), instead)
    return memory


def _agrees(key: str | None) -> bool:
    if agent_marker(os.environ):
        return key is not None  # the guard lets agents back up, so an inherited key is no consent
    if why_no_person():
        return named_key(key) is not None
    remark(f"{personal.FOUND} Whoever gets the log could read it.")
    return confirm("Keep yours in your state folder, and erase it all from the log?", default=True)


def _told(done: "KeptPrivate") -> str:
    if not done.erased:
        return "The log holds no text from personal files."
    lines = [
        f"Erased {counted(len(done.erased), 'record')} of personal files from the log. "
        f"Your texts are kept in {visible(done.folder)}."
    ]
    if done.not_kept:
        people = ", ".join(done.not_kept)
        lines.append(f"The personal files of {people} will show as new in their review, once.")
    lines.append("Earlier backups, exports and replaced stores still hold the text: delete them.")
    return "\n".join(lines)
