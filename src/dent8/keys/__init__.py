"""Signers: keys in files, in ssh-agent, on security keys and in the OS keychain.

The rest of dent8 sees only a `Signer`, which has a public key and signs bytes. `references` turns
what a user typed into one: a key that is read into memory (`files`, `openssh`, `keychain`), or one
that stays with `ssh_agent`. Signatures are checked in `proof/`, and what a key may do is decided in
`core/`.

`presence` tells that a coding agent started this process, so that no person's key is used unasked.
`machine` holds this machine's own secret, for personal records in a log that others read.
"""

from dent8.keys.presence import agent_marker
from dent8.keys.references import (
    create_key,
    lasting,
    load_signer,
    protection,
    read_public_key,
    usual_key,
)
from dent8.keys.signer import KeySigner, Signer

__all__ = [
    "KeySigner",
    "Signer",
    "agent_marker",
    "create_key",
    "lasting",
    "load_signer",
    "protection",
    "read_public_key",
    "usual_key",
]
