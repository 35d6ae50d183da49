"""`dent8 backup`, `restore` and `recover`."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from dent8 import home
from dent8.cli.keep_private import erasing_key_option, keep_private_first
from dent8.cli.me_option import means_personal
from dent8.cli.output import answer, command, progress_bar, remark
from dent8.cli.signing import key_option, opened, require_yes, signed, why_no_person
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.core.times import show_time
from dent8.memory.api import Memory
from dent8.project.binding import syncs
from dent8.render import backups
from dent8.render.facts import counted

if TYPE_CHECKING:
    from dent8.project.restore import Restored

force_option = click.option("--force", is_flag=True, help="Replace the file if it exists.")


def not_standard_output(path: str) -> str:
    if path == "-":
        raise invalid("This writes to a file, and never to standard output. Name one.")
    return path


@command("backup", example="dent8 backup ~/backups/shop.jsonl")
@click.argument("file")
@force_option
@erasing_key_option
def backup(file: str, force: bool, key: str | None) -> None:
    """Copy the whole log to a file, while others go on writing."""
    path = not_standard_output(file)
    memory = keep_private_first(opened(), key)
    with progress_bar("Backing up") as progress:
        done = memory.backup(path, overwrite=force, progress=progress)
    answer(done, backups.backed_up(done))


@command("restore", example="dent8 restore ~/backups/shop.jsonl")
@click.argument("file")
@click.option("--store", metavar="URL", help="Restore into this store, and use it from now on.")
@click.option("--replace", is_flag=True, help="With --me, set another personal memory aside.")
@erasing_key_option
def restore(file: str, store: str | None, replace: bool, key: str | None) -> None:
    """Check a backup, then make it this folder's log.

    The store that it replaces is kept. A folder with no project joins the backup's.
    """
    from dent8.project.restore import restore_backup, restore_personal

    if means_personal():
        if store:
            raise invalid("Personal memory stays in a store on this machine. Leave out --store.")
        with progress_bar("Checking") as progress:
            done = restore_personal(file, replace, progress)
        answer(done, "\n".join(_restored(done)))
        return
    if replace:
        raise invalid("--replace is for personal memory. Add --me, or leave it out.")
    with ExitStack() as checking:
        progress = checking.enter_context(progress_bar("Checking"))

        def before_sharing(copy: Memory) -> None:
            checking.close()  # the bar would draw over the question
            keep_private_first(copy, key, "dent8 restore FILE --store URL --key PATH")

        done = restore_backup(home.locate(), file, store, progress, before_sharing)
    answer(done, "\n".join(_restored(done)))


@command("recover", example="dent8 recover")
@key_option
def recover(key: str | None) -> None:
    """As an owner, accept that a restore lost history, or undo a wrong clock."""
    done = signed(key).recover(notify=_ask_first)
    answer(done, backups.recovery(done))


def _ask_first(notice: str) -> None:
    remark(notice)
    if why_no_person() is None:
        require_yes("Set it back?")


def _restored(done: "Restored") -> list[str]:
    lines = [f"Restored {backups.entries(done.entries)}, up to {show_time(done.newest)}."]
    if done.attached:
        lines.append(f"This folder now uses project {done.project_id}.")
    if done.set_aside:
        lines.append(
            "Your other personal memory is kept, and no agent reads it. To go back: "
            f"dent8 init --me --project {done.set_aside}"
        )
    if done.replaced:
        lines.append(f"The old store is kept as {visible(done.replaced)}.")
        if done.dropped:
            lines.append(f"It has {backups.entries(done.dropped)} more than the backup.")
        lines.append("No erasure reaches it there, so delete it once you are satisfied.")
    if done.moved_from:
        lines.append(f"This folder now uses the new store. {backups.moved_from(done.moved_from)}")
    if done.withheld:
        facts = counted(len(done.withheld), "fact")
        lines.append(f"Left out: the text of {facts} erased after this backup was taken.")
    if done.first_seen:
        lines.append(
            "This machine cannot know what came later. If anything was erased since, "
            "it is back: erase it again."
        )
    if done.needs_recovery:
        lines.append("This machine has seen later history, so reads refuse for now.")
        lines.append(
            "Bring it back from your team's branch: dent8 sync"
            if syncs(done.project_id)
            else "Restore a newer backup, or accept the loss as an owner: dent8 recover"
        )
    elif done.first_seen and done.personal:
        lines.append("Next, say where its key is on this machine: dent8 init --me --key PATH")
    elif done.first_seen:
        lines.append("Next, name your key and connect your agents: dent8 init --key PATH")
    return lines
