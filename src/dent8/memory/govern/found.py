"""A project's first write, which enrols its owner. Its id is the project id."""

import os

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import formats
from dent8.core.authority import GRANTED_ROOTS, ROOTS, Authority, WritePath
from dent8.core.entry import Envelope
from dent8.core.errors import invalid
from dent8.core.policy import DEFAULT_POLICY
from dent8.keys import Signer
from dent8.log.commit import PlannedWrite

RECOVERY = "source:recovery"
PERSONAL_BUDGET = 2700  # personal facts share the brief's later sections


def founding_write(
    signer: Signer,
    source: str,
    now: int,
    strict: bool = False,
    recovery_key: str | None = None,
    format: int = formats.LATEST,
    personal: bool = False,
) -> Envelope:
    if type(format) is not int or format not in formats.KNOWN:
        raise invalid(f"The log's format is a number from {formats.FIRST} to {formats.LATEST}.")

    def holds_all(name: str, key: str, role: ev.Role) -> ev.Granted:
        return ev.Granted(name, key, role, Authority.CANONICAL, tuple(WritePath))

    policy = DEFAULT_POLICY
    if personal:
        policy = replace(policy, brief_budget=PERSONAL_BUDGET)
    elif formats.holds(format, formats.ORIGINS):
        policy = replace(policy, brief_notes="local")
    events: list[ev.Event] = [
        ev.Founded(GRANTED_ROOTS if strict else ROOTS, personal),
        holds_all(source, signer.public_key, ev.Role.OWNER),
        ev.PolicySet(policy),
    ]
    if recovery_key:
        events.append(holds_all(RECOVERY, recovery_key, ev.Role.RECOVERY))
    nonce = os.urandom(16).hex()
    write = ev.Write(
        format, nonce, now, source, Authority.CANONICAL, WritePath.HUMAN_EDIT, tuple(events)
    )
    return PlannedWrite(write, {}).sealed(signer)
