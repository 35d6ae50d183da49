"""`dent8 capture`: writes that an agent has queued in a file."""

import gc
import sys
from typing import Any

import click

from dent8.cli import options
from dent8.cli.me_option import means_personal
from dent8.cli.output import answer, command, settings
from dent8.cli.signing import opened, signed, signed_personal
from dent8.core.admission import NO_PERSONAL_NOTES
from dent8.core.errors import Refused, invalid
from dent8.log.append import Door
from dent8.memory.api import Memory, caller_of
from dent8.memory.transfer.capture import capture as capture_lines
from dent8.render import files

CAPTURE = Door("capture")
# Most commands end before they need the collector. Here each batch leaves its rows in a cycle.
_COLLECT_AFTER = 5000, 2, 2


@command("capture", example="dent8 capture proposals.jsonl --consume")
@click.argument("file", default="-")
@click.option(
    "--consume",
    is_flag=True,
    help="Take each line out of FILE. Failed ones move to FILE.dent8-failed.",
)
@click.option("--keep-failed", is_flag=True, help="With --consume, leave failed lines in FILE.")
@click.option("--key", metavar="PATH", help="Sign each line. No other key is used, nor DENT8_KEY.")
@click.option(
    "-a", "--authority", type=options.LEVEL, help="The default, and the most, for a line."
)
@click.option("-s", "--source", metavar="ID", help="For lines that name no source.")
def capture(file: str, key: str | None, **given: Any) -> None:
    """Write facts from a JSON Lines file, or from standard input."""
    if file == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise invalid("Name a FILE of JSON Lines, or pipe them in.")
    gc.set_threshold(*_COLLECT_AFTER)
    done = capture_lines(caller_of(_writer(key)), file, every_result=settings().json, **given)
    answer(done, files.captured(done))
    if done.invalid:
        settings().exit_code = 2


def _writer(key: str | None) -> Memory:
    if means_personal():
        if not key:
            message = f"{NO_PERSONAL_NOTES.message} Name your key with --key."
            raise Refused(NO_PERSONAL_NOTES.code, message)
        return signed_personal(key, CAPTURE)
    memory = opened(CAPTURE)
    return signed(key, memory) if key else memory
