"""Signers: keys in files, in ssh-agent, on security keys and in the OS keychain."""

from dent8.keys.presence import agent_marker
from dent8.keys.references import create_key, load_signer, protection, read_public_key
from dent8.keys.signer import KeySigner, Signer

__all__ = [
    "KeySigner",
    "Signer",
    "agent_marker",
    "create_key",
    "load_signer",
    "protection",
    "read_public_key",
]
