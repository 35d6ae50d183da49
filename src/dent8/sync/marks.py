"""An owner's mark in a commit message, which tells a repair or a purge from an attack.

It is no write of the chain, so a member who holds newer writes than the owner can still add them.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from dent8.core.events import Role
from dent8.core.grants import Grant
from dent8.keys import Signer
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import frame
from dent8.proof.signatures import BadKey, BadSignature, check_signature
from dent8.sync.branch import Branch

_START = "Dent8-Repair: "
_TAG = b"dent8.branch-repair.v1"
_LINE = re.compile(_START + r"([0-9a-f]{64}) ([0-9a-f]{32}) (\S{1,4096})")
_NEWEST = 20  # no more are checked, however many a hostile branch offers


class Mark(NamedTuple):
    head: str  # the newest trusted write that the owner put on the branch
    nonce: str  # so that a copy of an old mark excuses nothing

    @classmethod
    def new(cls, head: str) -> "Mark":
        return cls(head, os.urandom(16).hex())

    @property
    def signed_bytes(self) -> bytes:
        return frame(_TAG, f"{self.head} {self.nonce}".encode())

    def line(self, signer: Signer) -> str:
        return f"{_START}{self.head} {self.nonce} {signer.sign(self.signed_bytes)}"


def marks(branch: Branch, base: str | None, tip: str, by: Iterable[Grant]) -> Iterator[Mark]:
    """The marks after `base` that an owner among these grants has signed."""
    keys = {grant.key for grant in by if grant.role is not Role.MEMBER}
    for read in filter(None, map(_LINE.fullmatch, branch.lines(base, tip, _START)[:_NEWEST])):
        head, nonce, signature = read.groups()
        mark = Mark(head, nonce)
        if signed_by(keys, mark.signed_bytes, signature):
            yield mark


def ever_granted(snapshot: Snapshot) -> Iterator[Grant]:
    return snapshot.trusted.issued()


def signed_by(keys: Iterable[str], data: bytes, signature: str | None) -> bool:
    if signature is None:
        return False
    for key in keys:
        with suppress(BadKey, BadSignature):
            check_signature(key, data, signature)
            return True
    return False
