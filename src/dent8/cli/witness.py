"""`dent8 witness`: a project's side of witnessing. The operator's side is in `witness_host`."""

from pathlib import Path

import click

from dent8.cli import witness_host
from dent8.cli.output import answer, group
from dent8.cli.signing import ask_passphrase, at_terminal, key_option, opened, signed
from dent8.core.errors import invalid
from dent8.core.hidden import visible
from dent8.keys import load_signer, read_public_key
from dent8.memory.api import caller_of
from dent8.memory.witnessed.operations import logged_witness
from dent8.memory.witnessed.status import Witnessed
from dent8.render.witnesses import witnessed

_LONGEST_SECRET = 64 * 1024

quorum_option = click.option(
    "--quorum", type=int, metavar="N", help="How many must cosign a receipt. At first, 1."
)
monitor_option = click.option(
    "--monitor", metavar="URL", help="Where it shows its checkpoints, if that is another URL."
)
hmac_option = click.option(
    "--hmac-key", metavar="FILE", help="Use the shared secret in this file, and no key pair."
)


@group("witness", example="dent8 witness serve\ndent8 witness add URL KEY")
def witness() -> None:
    """Have another machine sign the log's history, so that a rewrite shows."""
    if click.get_current_context().invoked_subcommand is None:
        _answer(opened().witness_status())


@witness.command("add", example="dent8 witness add https://witness.example.com KEY")
@click.argument("url")
@click.argument("witness_key", metavar="KEY")
@quorum_option
@monitor_option
@key_option
def add(
    url: str, witness_key: str, quorum: int | None, monitor: str | None, key: str | None
) -> None:
    """Add a witness or its new key, and have it sign the log."""
    _answer(signed(key).add_witness(url, witness_key, quorum=quorum, monitor=monitor))


@witness.command("remove", example="dent8 witness remove https://witness.example.com")
@click.argument("url")
@quorum_option
@key_option
def remove(url: str, quorum: int | None, key: str | None) -> None:
    """Take a witness out of the policy."""
    memory = opened()
    if logged_witness(caller_of(memory), url):
        memory = signed(key, memory)
    _answer(memory.remove_witness(url, quorum=quorum))


@witness.command("accept", example="dent8 witness accept https://witness.example.com")
@click.argument("url")
@monitor_option
def accept(url: str, monitor: str | None) -> None:
    """Let this machine contact a witness of the policy."""
    _answer(opened().accept_witness(url, monitor=monitor))


@witness.command("status", example="dent8 witness status")
@click.option("--offline", is_flag=True, help="Ask nobody; show what was last heard.")
def status(offline: bool) -> None:
    """Ask each witness, and say how far it lags."""
    _answer(opened().witness_status(ask=not offline))


@witness.command("send", example="dent8 witness send")
def send() -> None:
    """Have the witnesses sign the log now, as each write does."""
    _answer(opened().send_to_witnesses())


@witness.command("publish", example="dent8 witness publish /mnt/audit/heads.jsonl")
@click.argument("file")
@click.option("--key", metavar="PATH", help="Sign with this key, and not with the log's own.")
@hmac_option
def publish(file: str, key: str | None, hmac_key: str | None) -> None:
    """Append a signed checkpoint of the log to a file."""
    if key and hmac_key:
        raise invalid("Give --key or --hmac-key, not both.")
    signer = load_signer(key, ask_passphrase if at_terminal() else None) if key else None
    done = opened().publish_head(file, key=_secret(hmac_key) if hmac_key else signer)
    text = f"{done.status}: {visible(done.message)}."
    if done.public_key and done.status == "ok":
        text += f"\nOn another machine, check it with --public-key '{done.public_key}'"
    answer(done, text)


@witness.command("verify-published", example="dent8 witness verify-published heads.jsonl")
@click.argument("file")
@click.option(
    "--public-key", multiple=True, metavar="KEY", help="A signer's .pub file or line. Repeats."
)
@hmac_option
def verify_published(file: str, public_key: tuple[str, ...], hmac_key: str | None) -> None:
    """Check the log against every checkpoint in a file."""
    keys: list[str | bytes] = [*map(read_public_key, public_key)]
    done = opened().verify_published(file, keys=[*keys, _secret(hmac_key)] if hmac_key else keys)
    answer(done, f"{done.status}: {visible(done.message)}.")


for _command in witness_host.COMMANDS:
    witness.add_command(_command)


def _answer(report: Witnessed) -> None:
    answer(report, witnessed(report))


def _secret(path: str) -> bytes:
    with Path(path).open("rb") as file:
        secret = file.read(_LONGEST_SECRET + 1)
    if len(secret) > _LONGEST_SECRET:
        raise invalid(f"{path} is too large to be a secret. Check the path.")
    return secret.removeprefix(b"\xef\xbb\xbf").strip()
