"""Finds or makes the keys that a new project starts with."""

import os

import click

from dent8.cli.output import remark
from dent8.cli.signing import ask_passphrase, at_terminal, confirm, named_key, why_no_person
from dent8.core.errors import Code, Refused, invalid
from dent8.keys import Signer, create_key, lasting, load_signer, read_public_key, usual_key


def owner_key(key: str | None, no_passphrase: bool) -> tuple[str, Signer]:
    """The reference by which later commands find the person's key, and the key unlocked."""
    if key and no_passphrase:
        raise invalid("Give --key or --no-passphrase, not both.")
    if not no_passphrase and (named := named_key(key)):
        return lasting(named), load_signer(named, ask_passphrase if at_terminal() else None)
    if not no_passphrase and (absent := why_no_person()):
        raise invalid(
            f"{absent}, so no passphrase can be asked for. "
            "Give --key PATH to enrol an OpenSSH key, or --no-passphrase for an unprotected one."
        )
    if os.path.exists(path := usual_key(no_passphrase)):
        return path, load_signer(path, None if no_passphrase else ask_passphrase)
    return path, create_key(path, None if no_passphrase else new_passphrase())


def new_passphrase() -> str:
    remark("dent8 is making your signing key. Its passphrase is what keeps agents from using it.")
    for _ in range(3):
        if not (passphrase := ask_passphrase("New passphrase")):
            raise invalid("The passphrase is empty. For a key with none, give --no-passphrase.")
        if ask_passphrase("The same passphrase again") == passphrase:
            return passphrase
        remark("The two differ.")
    raise Refused(Code.WRONG_PASSPHRASE, "The passphrases differed three times. No key was made.")


def recovery_key(path: str | None, offer: bool) -> str | None:
    """The public half of the recovery key at `path`, which is made if it is not there."""
    question = "Also make an offline recovery key, in case yours is lost?"
    if path is None and offer and confirm(question):
        path = click.prompt("Write it to", default="~/dent8-recovery-key", err=True)
    if path is None:
        return None
    if not os.path.exists(path := lasting(path)):
        create_key(path, None)
        remark(f"Move {path} off this machine: whoever holds it can replace every owner.")
    return read_public_key(path)
