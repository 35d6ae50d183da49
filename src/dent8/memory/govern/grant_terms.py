"""The terms of a grant: those that were asked for, laid over those that the source has.

A `Granted` event states every term, so a change to one term has to restate the others. Here a term
that is not named stays as it is, and only a source's first grant takes the defaults.
"""

from collections.abc import Sequence
from typing import NamedTuple

from dent8.core import content
from dent8.core import events as ev
from dent8.core.authority import DERIVED, GRANTED_ROOTS, Authority, WritePath
from dent8.core.errors import Refused, invalid
from dent8.core.grants import Grant, covers_scope
from dent8.core.names import normal_scope
from dent8.core.state import State
from dent8.core.times import show_time
from dent8.memory import arguments
from dent8.memory.builder import WriteBuilder
from dent8.memory.results import Result

NEVER = "never"
_SCOPE_PATTERNS = 100


class AskedTerms(NamedTuple):
    """None is a term that was not named."""

    ceiling: Authority | None
    scope: tuple[str, ...] | None
    expires_at: arguments.When | None
    owner: bool | None
    ci: bool | None


class Widening(Result, frozen=True, kw_only=True):
    """One way in which a source will be able to do more than it could."""

    term: str
    before: str
    after: str


def granted(builder: WriteBuilder, source: str, key: str, asked: AskedTerms) -> ev.Granted:
    old = builder.snapshot.trusted.grant(source)
    owner, ci, scope = asked.owner, asked.ci, asked.scope
    if owner is None:
        # A revocation ends powers and keeps limits, so an owner who returns is named one again.
        owner = old is not None and old.role is ev.Role.OWNER and not old.revoked
    if ci is None:
        ci = _is_ci(builder.snapshot.trusted, source)
    if scope is None:
        scope = old.scope if old else ()
    if owner and scope:
        raise invalid("An owner covers every subject. Give `--scope '*'`, or `--no-owner`.")
    if owner and ci:
        raise invalid("An owner is a person, and CI is not. Give `--no-ci`, or `--no-owner`.")

    ceiling = asked.ceiling
    if ceiling is None:
        ceiling = _unnamed_ceiling(old, min(_usual_ceiling(owner, ci), builder.authority))
    role = ev.Role.OWNER if owner else ev.Role.MEMBER
    ends = _expiry(builder, old, asked.expires_at)
    return ev.Granted(source, key, role, ceiling, _paths(ceiling, owner, ci), scope, ends)


def widenings(old: Grant, new: Grant) -> tuple[Widening, ...]:
    found = []

    def add(term: str, before: str, after: str) -> None:
        found.append(Widening(term=term, before=before, after=after))

    if old.revoked:
        add("standing", "revoked", "active")
    if old.role is ev.Role.MEMBER and new.role is not ev.Role.MEMBER:
        add("role", old.role.value, new.role.value)
    if new.ceiling > old.ceiling:
        add("level", old.ceiling.value, new.ceiling.value)
    if new.paths[0] in GRANTED_ROOTS and new.paths[0] not in old.paths:
        add("write path", old.paths[0].value, new.paths[0].value)
    if not covers_scope(old.scope, new.scope):
        add("scope", " ".join(old.scope), " ".join(new.scope) or "every subject")
    if new.lasts_until > old.lasts_until:
        add("expiry", _show_expiry(old), _show_expiry(new))
    if old.delegated and not new.delegated:
        add("ends with", f"the grant of {old.issuer}", "no other grant")
    return tuple(found)


def parse_scope(given: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if given is None:
        return None
    patterns = [given] if isinstance(given, str) else list(given)
    if len(patterns) > _SCOPE_PATTERNS or not all(isinstance(one, str) for one in patterns):
        raise invalid(f"A scope is up to {_SCOPE_PATTERNS} subjects, or prefixes such as repo:*.")
    for pattern in patterns:
        refusal = content.check_secret(pattern)
        if refusal:
            raise Refused.of(refusal)
    return normal_scope(patterns)


def _is_ci(state: State, source: str) -> bool:
    """A grant at `low` does not say, so the newest one above `low` answers for it."""
    present = state.grant(source)
    if present is None:
        return False
    earlier = (one for one in state.issued(newest_first=True) if one.source == source)
    for grant in (present, *earlier):
        if grant.ceiling.trusted:
            return grant.paths[0] is WritePath.TOOL_RESULT_VERIFIED
    return False


def _usual_ceiling(owner: bool, ci: bool) -> Authority:
    if owner:
        return Authority.CANONICAL
    return Authority.MEDIUM if ci else Authority.HIGH


def _unnamed_ceiling(old: Grant | None, usual: Authority) -> Authority:
    if old is None:
        return usual
    return min(old.ceiling, usual) if old.revoked else old.ceiling


def _expiry(builder: WriteBuilder, old: Grant | None, asked: arguments.When | None) -> int | None:
    if isinstance(asked, str) and asked.strip().lower() == NEVER:
        return None
    ends = arguments.moment(asked, builder.snapshot.now)
    if ends is None and old is not None:
        ends = old.expires_at
    if ends is not None and ends <= builder.at:
        raise invalid(
            f"The expiry, {show_time(ends)}, has passed. Give --expires-at, as +90d or {NEVER}."
        )
    return ends


def _show_expiry(grant: Grant) -> str:
    return NEVER if grant.expires_at is None else show_time(grant.expires_at)


def _paths(ceiling: Authority, owner: bool, ci: bool) -> tuple[WritePath, ...]:
    """The first is the source's true path. An owner holds them all, so as to hand any on."""
    if owner:
        return tuple(WritePath)
    if not ceiling.trusted:
        return (WritePath.AGENT_NOTE, *DERIVED)
    return (WritePath.TOOL_RESULT_VERIFIED if ci else WritePath.HUMAN_EDIT, *DERIVED)
