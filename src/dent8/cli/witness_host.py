"""`dent8 witness serve`, and the commands of whoever runs a witness. They need no project."""

import os
import shlex
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dent8 import home
from dent8.cli.output import answer, command
from dent8.core.errors import Refused, invalid
from dent8.core.hidden import visible
from dent8.core.times import show_time
from dent8.project.binding import pinned_project

if TYPE_CHECKING:
    from dent8.proof.note import VerifierKey
    from dent8.witness.state import WitnessState

folder_option = click.option(
    "--dir", "folder", metavar="PATH", help="The witness's folder. By default, in your data folder."
)


@command("serve", example="dent8 witness serve")
@folder_option
@click.option("--name", help="A new witness's name, such as witness.example.com.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=int, help="By default 7380; 0 picks a free one.")
def serve(folder: str | None, name: str | None, host: str, port: int | None) -> None:
    """Run a witness. Started in a project's folder, it follows that project's log."""
    from dent8.witness import server
    from dent8.witness.own_log import OwnLog

    if name is None and not any(_folder(folder).glob("key-*")):
        name = f"{os.uname().nodename}/{os.urandom(4).hex()}"
    witness = _opened(folder, name)
    project = None
    with suppress(Refused):
        project = pinned_project(home.locate())
    if project:
        log_key = OwnLog(project).key()
        witness.add_log(log_key.name, log_key)

    def ready(url: str) -> None:
        key = str(witness.keys()[-1])
        lines = [f"The witness {witness.name} listens at {url}."]
        if project:
            lines.append("It follows this project. As your user, it guards against accidents only.")
        lines += ["Next, in the project:", f"  dent8 witness add {url} {shlex.quote(key)}"]
        answer({"url": url, "key": key, "project_id": project}, "\n".join(lines))

    with suppress(KeyboardInterrupt):
        server.serve(witness, ready, host, server.DEFAULT_PORT if port is None else port)


@command("key", example="dent8 witness key")
@folder_option
def key(folder: str | None) -> None:
    """Show a witness's public keys, oldest first."""
    keys = list(map(str, _opened(folder).keys()))
    answer({"keys": keys}, "\n".join(keys))


@command("add-log", example="dent8 witness add-log LOG_KEY")
@click.argument("log_key")
@folder_option
def add_log(log_key: str, folder: str | None) -> None:
    """Make a witness follow a log. `dent8 witness add` prints the log's key."""
    parsed = _parsed(log_key, "LOG")
    _opened(folder).add_log(parsed.name, parsed)
    text = f"The witness follows {visible(parsed.name)}.\nNext, in the project: dent8 witness send"
    answer({"origin": parsed.name}, text)


@command("drop-log", example="dent8 witness drop-log LOG_KEY")
@click.argument("log_key")
@folder_option
def drop_log(log_key: str, folder: str | None) -> None:
    """Make a witness stop cosigning for a log. Its last head is kept."""
    parsed = _parsed(log_key, "LOG")
    _opened(folder).remove_log_key(parsed.name, parsed)
    answer({"origin": parsed.name}, f"The witness no longer cosigns for {visible(parsed.name)}.")


@command("logs", example="dent8 witness logs")
@folder_option
def logs(folder: str | None) -> None:
    """List the logs that a witness follows."""
    rows, lines = [], []
    for log in _opened(folder).logs():
        keys = list(map(str, log.keys))
        rows.append({"origin": log.origin, "size": log.head.size, "keys": keys})
        lines.append(f"{visible(log.origin)}: {log.head.size:,} cosigned")
        lines += (f"  {visible(key)}" for key in keys or ["dropped"])
    answer({"logs": rows}, "\n".join(lines) or "No log yet. Add one with `dent8 witness add-log`.")


@command("evidence", example="dent8 witness evidence --output json")
@folder_option
def evidence(folder: str | None) -> None:
    """List the forks and rollbacks that a witness has refused. JSON has the signed checkpoints."""
    rows, lines = [], []
    for item in _opened(folder).evidence():
        held, offered = item.held and bytes(item.held).decode(), bytes(item.request).decode()
        at, kind, size = item.time * 1000, item.conflict.value, item.request.checkpoint.size
        rows.append(
            {"origin": item.origin, "conflict": kind, "at": at, "held": held, "request": offered}
        )
        lines.append(f"{show_time(at)} {kind} at size {size:,}: {visible(item.origin)}")
    answer({"evidence": rows}, "\n".join(lines) or "No log has contradicted itself.")


@command("rotate", example="dent8 witness rotate")
@folder_option
def rotate(folder: str | None) -> None:
    """Give a witness a new key. The old one cosigns too, until it is retired."""
    new = str(_opened(folder).rotate())
    text = (
        f"Made a new key. In each project, run:\n  dent8 witness add URL {shlex.quote(new)}\n"
        "Then, here: dent8 witness retire OLD_KEY"
    )
    answer({"key": new}, text)


@command("retire", example="dent8 witness retire OLD_KEY")
@click.argument("old_key")
@folder_option
def retire(old_key: str, folder: str | None) -> None:
    """Delete one of a witness's keys."""
    parsed = _parsed(old_key, "WITNESS")
    _opened(folder).retire(parsed)
    answer({"key": str(parsed)}, "Retired the key. What it has cosigned stays valid.")


COMMANDS = (serve, key, add_log, drop_log, logs, evidence, rotate, retire)


def _folder(given: str | None) -> Path:
    return Path(given or os.path.join(home.data_folder(), "witness"))


def _opened(folder: str | None, name: str | None = None) -> "WitnessState":
    from dent8.witness.state import WitnessState

    if name is None and not _folder(folder).exists():
        raise invalid(f"There is no witness in {_folder(folder)}. `dent8 witness serve` makes one.")
    return click.get_current_context().with_resource(WitnessState(_folder(folder), name))


def _parsed(typed: str, role: str) -> "VerifierKey":
    from dent8.proof.note import Role, VerifierKey
    from dent8.proof.sshkeys import BadKey

    try:
        return VerifierKey.parse(typed, Role[role])
    except BadKey as fault:
        raise invalid(f"That is not a {role.lower()}'s key: {fault}. Copy it whole.") from None
