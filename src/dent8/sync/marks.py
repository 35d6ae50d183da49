"""An owner's mark in a commit message, which tells a repair or a purge from an attack.

It is no write of the chain, so a member who holds newer writes than the owner can still add them.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dent8.core.events import Role
from dent8.core.grants import Grant
from dent8.core.state import Table
from dent8.keys import Signer
from dent8.memory.view import View
from dent8.proof.canonical import frame
from dent8.proof.signatures import BadKey, BadSignature, check_signature
from dent8.sync.branch import Branch

_START = "Dent8-Repair: "
_TAG = b"dent8.branch-repair.v1"
_LINE = re.compile(_START + r"([0-9a-f]{64}) (\S{1,4096})")
_NEWEST = 20  # no more are checked, however many a hostile branch offers


def mark(signer: Signer, head: str) -> str:
    return f"{_START}{head} {signer.sign(frame(_TAG, head.encode()))}"


def marked_heads(branch: Branch, base: str | None, tip: str, by: Iterable[Grant]) -> Iterator[str]:
    """The writes that an owner among these grants has marked as the head, newest mark first."""
    keys = {grant.key for grant in by if grant.role is not Role.MEMBER}
    for line in branch.lines(base, tip, _START)[:_NEWEST]:
        if (read := _LINE.fullmatch(line)) and signed_by(
            keys, frame(_TAG, read[1].encode()), read[2]
        ):
            yield read[1]


def ever_granted(view: View) -> Iterator[Grant]:
    return view.trusted.each(Table.ISSUED, Grant)


def signed_by(keys: Iterable[str], data: bytes, signature: str | None) -> bool:
    for key in keys if signature else ():
        with suppress(BadKey, BadSignature):
            check_signature(key, data, signature or "")
            return True
    return False
