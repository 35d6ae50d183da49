"""A project's reads, with the user's personal memory laid in: after decisions, and before notes.

The two logs are read one after the other, and nothing of one is written to the other. The project
is read as if there were no personal memory, so whatever is wrong with that costs only its own
results. `memory/moves.py` has the operations that do carry a text across.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from dent8.core.errors import Code, Refused
from dent8.log.snapshot import is_id
from dent8.memory.caller import Caller
from dent8.memory.results import Listing, Receipt, Replay

if TYPE_CHECKING:
    from dent8.memory.search.finding import Asked

Found = TypeVar("Found", Receipt, Replay)
_NOT_SEARCHED = "Personal memory could not be read, and is left out. See `dent8 verify --me`."


def search(caller: Caller, query: str, asked: "Asked") -> Listing:
    """Up to `limit` of each: the team's decisions, personal facts, and notes."""
    from dent8.memory.search import finding  # `explain` has no use for it

    found = finding.search(caller, query, asked)
    try:
        personal = caller.personal()
        if personal is None:
            return found
        personal_found = finding.search(personal, query, asked)
    except (Refused, OSError):
        return replace(found, warnings=(*found.warnings, _NOT_SEARCHED))
    own = personal_found.facts
    found = replace(found, warnings=tuple(dict.fromkeys(found.warnings + personal_found.warnings)))
    if any(fact.fact_id.startswith(query.strip().lower()) for fact in own) and is_id(query):
        return replace(found, count=len(own), facts=own)
    decisions = [fact for fact in found.facts if fact.trusted]
    notes = [fact for fact in found.facts if not fact.trusted]
    return replace(found, count=found.count + len(own), facts=(*decisions, *own, *notes))


def from_either(caller: Caller, look_up: Callable[[Caller], Found]) -> Found:
    """A team decision; else a personal one; else what the project has; else a closed one."""
    try:
        found = look_up(caller)
    except Refused as error:
        own = _from_personal(caller, look_up) if error.code is Code.NOT_FOUND else None
        if own is None:
            raise
        return own
    if _is_decision(found):
        return found
    own = _from_personal(caller, look_up)
    if own is not None and _is_decision(own):
        return own
    return found


def _from_personal(caller: Caller, look_up: Callable[[Caller], Found]) -> Found | None:
    with suppress(Refused, OSError):
        personal = caller.personal()
        if personal:
            return look_up(personal)
    return None


def _is_decision(found: Receipt | Replay) -> bool:
    if isinstance(found, Replay):
        return found.current.trusted
    return found.trusted
