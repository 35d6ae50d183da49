"""`upgrade`: an owner moves the project to the newest format, with one write that changes no entry.

That write is in the new format itself, so an older dent8 stops at it and at nothing before it.
`core/admission.py` has the rule.
"""

import logging
from collections.abc import Callable

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core import formats
from dent8.core.errors import Code, Refused
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.govern.chain_writes import at_ceiling, govern
from dent8.memory.results import Result

# Is told what is about to be signed, and may raise to stop it.
Notify = Callable[[str], None]

NOTICE = (
    f"This moves the project to log format {formats.LATEST}, and cannot be undone. "
    "Notes that agents learn from the repository will then come back to them with no review. "
    "dent8 0.1.0 cannot read that format: every teammate and server must upgrade dent8 too."
)
_UPGRADING = "Upgrading the project"


class Upgrade(Result, frozen=True, kw_only=True):
    format: int  # the project's, now
    upgraded: bool  # False if it was in that format already


def upgrade(caller: Caller, *, notify: Notify | None = None) -> Upgrade:
    """Moves a project that an earlier release founded to the newest format. It needs an owner.

    `notify` is first told what that means for teammates, and may raise to stop it.
    """
    with caller.log.snapshot() as snapshot:
        if snapshot.head.format == formats.LATEST:
            return Upgrade(format=formats.LATEST, upgraded=False)
        # Someone who may not upgrade hears so before they are asked anything.
        builder = at_ceiling(caller.builder(snapshot), _UPGRADING)
        _add_upgrade(builder)
        builder.preview()
    notify = notify or logging.getLogger("dent8").warning
    notify(NOTICE)
    return sign_upgrade(caller)


def sign_upgrade(caller: Caller) -> Upgrade:
    """For a caller who has given the notice."""
    try:
        govern(caller, _UPGRADING, _add_upgrade)
    except Refused as error:
        another_owner_came_first = error.code is Code.INVALID_EVENT and _is_latest(caller)
        if not another_owner_came_first:
            raise
        return Upgrade(format=formats.LATEST, upgraded=False)
    return Upgrade(format=formats.LATEST, upgraded=True)


def _add_upgrade(builder: WriteBuilder) -> None:
    builder.format = formats.LATEST
    builder.events.append(ev.Upgraded())
    policy = builder.snapshot.trusted.policy
    if policy.brief_notes == "none":
        builder.events.append(ev.PolicySet(replace(policy, brief_notes="local")))


def _is_latest(caller: Caller) -> bool:
    with caller.log.snapshot() as snapshot:
        return snapshot.head.format == formats.LATEST
