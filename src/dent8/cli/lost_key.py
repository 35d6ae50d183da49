"""Offers, once, a way back for the day when the only owner loses their key."""

from collections.abc import Callable

from dent8.cli.output import error_text, remark
from dent8.cli.owner_key import recovery_key
from dent8.cli.signing import why_no_person
from dent8.core import formats
from dent8.core.errors import Refused
from dent8.core.events import Role
from dent8.memory.api import Memory, caller_of
from dent8.project import binding
from dent8.render.governance import enrolled

_NOTED = "offered-recovery"
_RISK = "This project has one owner. If that key is lost, nobody can ever enrol or revoke one."
_SECOND_OWNER = (
    "make a member an owner too, with `dent8 identity grant NAME --owner --max canonical`"
)
_RECOVERY = "add an offline recovery key with `dent8 identity add-recovery PATH`"


def offer_a_way_back(memory: Memory, signed: Callable[[], Memory]) -> None:
    active = (grant for grant in memory.grants().grants if grant.standing == "active")
    above_members = [grant for grant in active if grant.role is not Role.MEMBER]
    if len(above_members) > 1 or binding.noted(memory.project_id, _NOTED):
        return
    with caller_of(memory).log.trusted_snapshot() as snapshot:
        head = snapshot.head
    if head.personal:
        return
    binding.note(memory.project_id, _NOTED, "yes")
    if not formats.holds(head.format, "Write.request"):
        remark(f"{_RISK} So {_SECOND_OWNER}, or after `dent8 upgrade` {_RECOVERY}.")
        return
    remark(f"{_RISK} So {_SECOND_OWNER}, or {_RECOVERY}.")
    try:
        public_key = recovery_key(None, offer=why_no_person() is None)
        if public_key:
            remark(enrolled(signed().add_recovery_key(public_key)))
    except Refused as error:
        remark(error_text(error))  # what the command came to do is done
