"""`dent8 identity`: who may sign."""

import os
import shlex
from contextlib import suppress

import click

from dent8.cli.lost_key import offer_a_way_back
from dent8.cli.mine import mention_old_key
from dent8.cli.options import LEVEL, limit
from dent8.cli.output import answer, group, remark
from dent8.cli.owner_key import new_passphrase, recovery_key
from dent8.cli.signing import (
    ask_passphrase,
    at_terminal,
    confirm,
    key_option,
    opened,
    signed,
    why_no_person,
)
from dent8.core.errors import Refused, invalid
from dent8.core.events import Role
from dent8.core.hidden import visible
from dent8.keys import Signer, create_key, lasting, load_signer, read_public_key, usual_key
from dent8.memory import arguments
from dent8.memory.api import Memory
from dent8.memory.govern.identity import Enrolled, Identity
from dent8.memory.results import Result
from dent8.project import binding
from dent8.proof.signatures import fingerprint
from dent8.render import governance


class OwnKey(Result, frozen=True, kw_only=True):
    key: str
    public_key: str
    fingerprint: str
    source: str | None = None  # whom it speaks for in this project


@group("identity", example="dent8 identity grant user:grace grace.pub")
@click.pass_context
def identity(ctx: click.Context) -> None:
    """See and change who may sign."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_)


@identity.command("list", example="dent8 identity list")
def list_() -> None:
    """List everyone who may sign, or once could."""
    found = opened().grants()
    answer(found, governance.identities(found))


@identity.command(
    "keygen", example="dent8 identity keygen\ndent8 identity keygen --out ci-key --no-passphrase"
)
@click.option("--out", metavar="PATH", help="A file or keychain:ACCOUNT. By default, your own key.")
@click.option("--no-passphrase", is_flag=True, help="Make a key that any of your programs can use.")
def keygen(out: str | None, no_passphrase: bool) -> None:
    """Make a key, and print the public half for an owner to grant."""
    reference = lasting(out or usual_key(no_passphrase))
    if out or not os.path.exists(reference):
        if not no_passphrase and (absent := why_no_person()):
            raise invalid(f"{absent}, so no passphrase can be asked for. Give --no-passphrase.")
        create_key(reference, None if no_passphrase else new_passphrase())
    own = _own(reference, read_public_key(reference))
    text = (
        f"The key is {visible(reference)} ({own.fingerprint}). An owner enrols it with:\n"
        f"  dent8 identity grant SOURCE '{own.public_key}'\n"
        f"To sign with it at your terminal: dent8 identity use {visible(shlex.quote(reference))}"
    )
    answer(own, text)


@identity.command("use", example="dent8 identity use ~/.ssh/id_ed25519.pub")
@click.argument("key")
def use(key: str) -> None:
    """Tell this machine which key is yours in this project."""
    memory, public_key = opened(), read_public_key(key)
    held = (one for one in memory.grants().grants if one.public_key == public_key)
    source = next((one.source for one in held if one.standing == "active"), None)
    binding.note(memory.project_id, "key", lasting(key))
    text = (
        f"At your terminal you now sign as {source}."
        if source
        else "Noted, but the key has no grant in force. An owner enrols it with:\n"
        f"  dent8 identity grant SOURCE '{public_key}'"
    )
    answer(_own(lasting(key), public_key, source), text)


@identity.command(
    "grant",
    example="dent8 identity grant user:grace grace.pub --expires-at +90d\n"
    "dent8 identity grant ci:tests ci-key.pub --ci --scope 'build:*'\n"
    "dent8 identity grant ci:tests --expires-at +180d",
)
@click.argument("source")
@click.argument("given", metavar="[KEY]", required=False)
@click.option("--public-key", metavar="KEY", help="The same as KEY: a .pub file, or its line.")
@click.option(
    "--max", "ceiling", type=LEVEL, help="At first high; medium for CI; all for an owner."
)
@click.option(
    "--scope",
    metavar="SUBJECT",
    multiple=True,
    help="Only this subject, or repo:*. Repeats. '*' is every subject.",
)
@click.option(
    "--expires-at", "--expires-at-ms", metavar="TIME", help="When it ends: +90d, 2027-03-01, never."
)
@click.option(
    "--owner/--no-owner", default=None, help="May also change policy and everyone's grants."
)
@click.option("--ci/--no-ci", default=None, help="A machine: it writes as tool_result_verified.")
@click.option("-y", "--yes", is_flag=True, help="Widen a grant without asking.")
@key_option
def grant(
    source: str,
    given: str | None,
    public_key: str | None,
    ceiling: str | None,
    scope: tuple[str, ...],
    expires_at: str | None,
    owner: bool | None,
    ci: bool | None,
    yes: bool,
    key: str | None,
) -> None:
    """Let a key sign as SOURCE, or change its grant. Terms that you do not name stay."""

    def agrees(planned: Enrolled) -> bool:
        remark(governance.widening(planned))
        if yes or why_no_person():
            return True
        return confirm("Sign it?")

    reference = _one_of(given, public_key, "public key")
    line = None if reference is None else read_public_key(reference)
    memory = signed(key)
    is_an_owner = memory.whoami().role is Role.OWNER
    result = memory.grant(
        source,
        line,
        max_authority=ceiling,
        scope=scope or None,
        expires_at=expires_at,
        owner=owner,
        ci=ci,
        confirm=agrees,
    )
    answer(result, governance.enrolled(result))
    if is_an_owner:
        offer_a_way_back(memory, lambda: memory)


@identity.command("add-recovery", example="dent8 identity add-recovery /media/usb/dent8-recovery")
@click.argument("path")
@key_option
def add_recovery(path: str, key: str | None) -> None:
    """Enrol an offline key that can replace every owner. It is made at PATH if it is not there."""
    memory = signed(key)
    result = memory.add_recovery_key(recovery_key(path, offer=False) or "")
    answer(result, governance.enrolled(result))


@identity.command(
    "rotate",
    example="dent8 identity rotate ~/.ssh/new_key\n"
    "dent8 identity rotate --source user:grace new.pub",
)
@click.argument("new_key")
@click.option("-s", "--source", metavar="ID", help="Whose key. By default, your own.")
@key_option
def rotate(new_key: str, source: str | None, key: str | None) -> None:
    """Move a source to a new key. Its facts and its grant stay."""
    read_public_key(new_key)
    memory = signed(key)
    me = memory.whoami()
    result = memory.rotate(_successor(me, source, new_key), source)
    _follow(memory, me, result.grant.source, new_key)
    answer(result, governance.enrolled(result))


@identity.command(
    "revoke",
    example="dent8 identity revoke user:grace\n"
    "dent8 identity revoke user:grace --compromised --last-good 3f9c2a71d0be --dry-run",
)
@click.argument("given", metavar="SOURCE", required=False)
@click.option("-s", "--source", metavar="ID", help="The same as SOURCE.")
@click.option("--compromised", is_flag=True, help="Also undo what it did after --last-good.")
@click.option("--last-good", metavar="ID | TIME", help="A write or fact id, a time, or none.")
@click.option("--new-key", metavar="KEY", help="With --compromised: go on under this key.")
@click.option("--dry-run", is_flag=True, help="Show what would happen, and write nothing.")
@key_option
def revoke(
    given: str | None,
    source: str | None,
    compromised: bool,
    last_good: str | None,
    new_key: str | None,
    dry_run: bool,
    key: str | None,
) -> None:
    """End a grant, or undo what a stolen key did."""
    if (name := _one_of(given, source, "source")) is None:
        raise invalid("Name the source to revoke. `dent8 identity list` has them.")
    memory = signed(key)
    me = memory.whoami()
    successor = None if new_key is None else _successor(me, name, new_key)
    result = memory.revoke(
        name, compromised=compromised, last_good=last_good, new_key=successor, dry_run=dry_run
    )
    if new_key and result.accepted:
        _follow(memory, me, result.source, new_key)
    answer(result, governance.revocation(result))


@identity.command("writes", example="dent8 identity writes user:grace")
@click.argument("source", required=False)
@limit(50)
def writes(source: str | None, limit: int) -> None:
    """List what a source has signed, to find the last good one."""
    found = opened().signed_writes(source, limit=limit)
    answer(found, governance.signed_writes(found))


def _successor(me: Identity, source: str | None, reference: str) -> Signer | str:
    """One's own new key is opened, to prove that it signs. Another's is a public key."""
    if arguments.source(source) in (None, me.source):
        return load_signer(reference, ask_passphrase if at_terminal() else None)
    return read_public_key(reference)


def _follow(memory: Memory, old: Identity, source: str, reference: str) -> None:
    """When the signer has replaced its own key, this machine signs with the new one."""
    noted = None
    with suppress(Refused):
        noted = read_public_key(binding.noted(memory.project_id, "key"))
    if old.source != source:
        remark(f"On their machine, {source} runs `dent8 identity use` with the new key.")
    elif old.role is not Role.RECOVERY and noted in (None, old.public_key):
        binding.note(memory.project_id, "key", lasting(reference))
    if old.source == source:
        mention_old_key(old.public_key)
    if old.source == source and os.environ.get("DENT8_KEY"):
        remark("If DENT8_KEY names the old key, point it at the new one.")


def _one_of(first: str | None, second: str | None, what: str) -> str | None:
    if first is not None and second is not None:
        raise invalid(f"Give the {what} once.")
    return second if first is None else first


def _own(reference: str, public_key: str, source: str | None = None) -> OwnKey:
    return OwnKey(
        key=reference, public_key=public_key, fingerprint=fingerprint(public_key), source=source
    )
