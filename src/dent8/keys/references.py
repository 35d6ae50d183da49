"""What a user may name as a key: a file, `keychain:<account>`, or a public key's own line."""

import os
import re
from typing import Literal, NamedTuple

from dent8 import home
from dent8.core.errors import Code, Refused, invalid
from dent8.keys import files, keychain
from dent8.keys.openssh import Ask, PrivateKey, new_key
from dent8.keys.signer import KeySigner, Signer
from dent8.proof.sshkeys import BadKey, is_fido, looks_private, parse_public_key

Protection = Literal["passphrase", "none", "agent", "hardware", "keychain"]

_KEYCHAIN = "keychain:"
_PUBLIC_KEY_LINE = r"(ssh|ecdsa|sk)-[^\s/]{1,60}\s+AAAA"
_PRIVATE_KEY_BODY = "b3BlbnNzaC1rZXktdjE"  # how the base64 of every OpenSSH private key starts


class _Found(NamedTuple):
    name: str
    public_key: str
    private: PrivateKey | None
    exposed: bool


def load_signer(reference: str, ask: Ask | None = None) -> Signer:
    """Open a key for signing. `ask` is shown a prompt and returns a passphrase."""
    found = _find(reference)
    if found.private and found.exposed:
        raise _unusable(found.name, "other users can access the file; `chmod 600` it")
    # A FIDO key's private file is only a handle: the key itself never leaves the token.
    if found.private is None or is_fido(found.public_key):
        from dent8.keys.ssh_agent import AgentSigner

        return AgentSigner(found.public_key)
    try:
        return found.private.unlock(found.name, ask)
    except BadKey as fault:
        raise _unusable(found.name, fault) from None


def read_public_key(reference: str) -> str:
    """The canonical public key. No passphrase is needed: a key's public half is in clear."""
    return _find(reference).public_key


def protection(reference: str) -> Protection:
    """What stands between another process of this user and a signature."""
    found = _find(reference)
    if is_fido(found.public_key):
        return "hardware"
    if found.private is None:
        return "agent"
    if found.private.encrypted:
        return "passphrase"
    return "keychain" if reference.startswith(_KEYCHAIN) else "none"


def create_key(reference: str, passphrase: str | None) -> KeySigner:
    """Make an Ed25519 key at a path or in the keychain. Nothing is ever overwritten."""
    _check_reference(reference)
    if passphrase == "":
        raise invalid("the passphrase is empty; type one, or choose --no-passphrase")
    signer, private_text = new_key(passphrase)
    if reference.startswith(_KEYCHAIN):
        keychain.add(reference.removeprefix(_KEYCHAIN), private_text)
    else:
        files.write_pair(os.path.expanduser(reference), private_text, signer.public_key)
    return signer


def usual_key(no_passphrase: bool) -> str:
    """Where a person's key lives, if they name no other place."""
    name = "id_ed25519_unprotected" if no_passphrase else "id_ed25519"
    return os.path.join(home.config_folder(), "keys", name)


def lasting(reference: str) -> str:
    """A reference to a key that holds from any working folder."""
    no_file = reference.startswith(_KEYCHAIN) or " AAAA" in reference  # a public key's own line
    return reference if no_file else os.path.abspath(os.path.expanduser(reference))


def _find(reference: str) -> _Found:
    _check_reference(reference)
    name, exposed = reference, False
    if reference.startswith(_KEYCHAIN):
        text = keychain.fetch(reference.removeprefix(_KEYCHAIN))
    elif re.search(_PUBLIC_KEY_LINE, reference):
        name, text = "the given key", reference
    else:
        text, exposed = files.read(os.path.expanduser(reference))
    try:
        if not looks_private(text):
            return _Found(name, parse_public_key(text), None, exposed)
        private = PrivateKey(text)
    except BadKey as fault:
        raise _unusable(name, fault) from None
    return _Found(name, private.public_key, private, exposed)


def _check_reference(reference: str) -> None:
    # Other refusals quote the reference, which would copy a pasted secret into a CI log.
    if looks_private(reference) or _PRIVATE_KEY_BODY in reference:
        raise Refused(
            Code.KEY_UNUSABLE, "a private key's text was given; save it to a file and name that"
        )
    if not reference.strip() or "\0" in reference:
        raise Refused(Code.KEY_UNUSABLE, "no key was named; give a path or `keychain:<account>`")


def _unusable(name: str, cause: object) -> Refused:
    return Refused(Code.KEY_UNUSABLE, f"cannot use {name}: {cause}")
