"""Who is trusted, and under what policy: the events that only the trusted chain carries.

The first write *founds* the project: it sets a policy and enrols the first owner. After that, each
of these events is judged by the role of its signer's grant (`grants.py`):

    owner     sets policy, declares a key stolen, and controls members and the owners it covers
    member    may hand on a part of its own grant, which ends when its own does
    recovery  a key kept offline, which can replace the owners, and which none of them can revoke

Three things always hold. Nobody grants more than they have. A key speaks for one source, for ever.
And no write leaves the project without an owner whose grant has no end.
"""

from collections.abc import Container

from msgspec.structs import replace

from dent8.core import approvals, formats
from dent8.core import events as ev
from dent8.core.authority import GRANTED_ROOTS, ROOTS
from dent8.core.clock import set_back
from dent8.core.compromise import STOLEN, PolicyChange, good_until, undo_compromise
from dent8.core.errors import NOT_NORMAL, Code, Refusal, Refused
from dent8.core.grants import AGENT, Grant
from dent8.core.name_form import is_kind, is_predicate, is_scope, is_source
from dent8.core.policy import Policy, Rule, check_policy
from dent8.core.state import POLICY_ROW, State, Table, order_key
from dent8.core.step import Step
from dent8.proof.signatures import BadKey, material, parse_public_key


def grant_of(event: ev.Granted, issuer: str, seq: int) -> Grant:
    return Grant(
        event.source,
        event.key,
        event.role,
        event.ceiling,
        event.paths,
        event.scope,
        event.expires_at,
        issuer,
        seq,
    )


def grant_for_key(state: State, public_key: str) -> Grant | None:
    """The grant whose present key this is."""
    source = state.trusted.read(_key_row(public_key), str)
    if not source:
        return None
    grant = state.grant(source)
    if grant is None or grant.key != public_key:
        return None
    return grant


def has_recovery_key(state: State) -> bool:
    return any(grant.role is ev.Role.RECOVERY for grant in state.grants())


def govern(step: Step, event: ev.Governance, index: int, signer: Grant | None) -> Refusal | None:
    """`signer` is the grant as it stood before the write: None in the founding write."""
    # After revoking itself an owner may enrol its new key. A member's grants would outlive it.
    if signer and signer.role is ev.Role.MEMBER:
        present = step.state.grant(signer.source)
        if present and present.revoked:
            return no_grant(signer.source)
    try:
        return _apply(step, event, index, signer)
    except Refused as error:
        return Refusal(Code.INVALID_EVENT, error.message)
    except BadKey as error:
        return Refusal(Code.INVALID_EVENT, str(error))


def _apply(step: Step, event: ev.Governance, index: int, signer: Grant | None) -> Refusal | None:
    match event:
        case ev.Founded():
            return _check_founding(event, index, signer)
        case ev.Granted():
            return _grant(step, event, index, signer)
        case ev.Rotated():
            return _rotate(step, event, index, signer)
        case ev.Revoked():
            return _revoke(step, event, signer)
        case ev.PolicySet():
            return _set_policy(step, event, index, signer)
        case ev.Recovered():
            return _owners_only(signer, "accept a loss of history")
        case ev.Upgraded():
            if signer is None:
                return _no("A bad founding.")
            return _owners_only(signer, "upgrade the project")
        case ev.ClockSet():
            return _owners_only(signer, "set the log's time back") or set_back(step, signer)


def _check_founding(event: ev.Founded, index: int, signer: Grant | None) -> Refusal | None:
    opens_the_log = signer is None and index == 0
    roots_are_sound = set(GRANTED_ROOTS) <= set(event.roots) <= set(ROOTS)
    if opens_the_log and roots_are_sound:
        return None
    return _no("A bad founding.")


def check_governed(state: State) -> Refusal | None:
    """After every write that governs: the project has a policy, and cannot be left ownerless."""
    if state.rows.get(POLICY_ROW) is None:
        return Refusal(Code.INVALID_EVENT, "The founding write sets no policy.")
    owners = (grant for grant in state.grants() if grant.role is ev.Role.OWNER)
    if all(owner.revoked or owner.expires_at is not None for owner in owners):
        return _no("That would leave the project with no lasting owner. Grant another first.")
    return None


def _grant(step: Step, event: ev.Granted, index: int, signer: Grant | None) -> Refusal | None:
    new = grant_of(event, step.origin.source, step.origin.seq or 0)
    old = step.state.grant(event.source)
    if not is_source(event.source) or not is_scope(event.scope):
        return NOT_NORMAL
    if new.source == AGENT:
        return _no(f"{AGENT} is the name of unsigned notes. Choose another, such as agent:codex.")
    if new.role is not ev.Role.MEMBER and (new.scope or not new.ceiling.trusted):
        return _no("An owner covers every subject, at more than low.")
    if signer is not None:
        refusal = _check_recovery_key(step, signer, old, new) or _check_issuer(signer, old, new)
        if refusal:
            return refusal
        new = replace(new, delegated=signer.role is ev.Role.MEMBER)
    refusal = _enrol(step, old, new, index)
    if refusal:
        return refusal
    if old:
        _end_delegations(step, new)
    return None


def _check_recovery_key(step: Step, signer: Grant, old: Grant | None, new: Grant) -> Refusal | None:
    """After the founding. `approvals.py` sees that every owner has signed."""
    if new.role is not ev.Role.RECOVERY:
        return None
    head = step.state.head
    if head is None or not formats.holds(head.format, "Write.request"):
        return _no("In log format 1 only the founding enrols a recovery key. See `dent8 upgrade`.")
    if has_recovery_key(step.state):
        return _no("The project has a recovery key. It can rotate itself.")
    if old or new.expires_at is not None:
        return _no("A recovery key has a name of its own, and no expiry.")
    return _owners_only(signer, "add a recovery key")


def _check_issuer(signer: Grant, old: Grant | None, new: Grant) -> Refusal | None:
    """The signer has all that the new grant gives, and a say over the one that it replaces."""
    refusal = _check_covers(signer, new)
    if refusal:
        return refusal
    if old:
        return _check_control(signer, old)
    return None


def _rotate(step: Step, event: ev.Rotated, index: int, signer: Grant | None) -> Refusal | None:
    old = step.state.grant(event.source)
    if old is None or old.revoked or signer is None:
        return no_grant(event.source)
    if old.source != signer.source:
        # Whoever chooses a source's key can use all of its grant.
        refusal = _check_control(signer, old) or _check_covers(signer, old)
        if refusal:
            return refusal
    return _enrol(step, old, replace(old, key=event.key), index)


def _revoke(step: Step, event: ev.Revoked, signer: Grant | None) -> Refusal | None:
    old = step.state.grant(event.source)
    if old is None or signer is None:
        return no_grant(event.source)
    # A key that is revoked already can still turn out to have been stolen.
    if old.revoked and event.last_good is None:
        return no_grant(event.source)
    if old.role is ev.Role.RECOVERY:
        return _no("The recovery key cannot be revoked. It can rotate itself.")
    if event.last_good is not None:
        return _revoke_as_stolen(step, old.source, event.last_good, signer)
    refusal = _check_may_end(signer, [old])
    if refusal:
        return refusal
    _end(step, [old])
    return None


def _revoke_as_stolen(step: Step, source: str, last_good: int, signer: Grant) -> Refusal | None:
    """Ends the source's grant and those that the thief issued, and undoes what they all wrote."""
    places = good_until(step.state, source, last_good)
    grants = [grant for grant in map(step.state.grant, places) if grant]
    refusal = (
        _check_may_end(signer, grants)
        or _owners_only(signer, "declare a key stolen")
        or _check_reach(step, places)
    )
    if refusal:
        return refusal
    undo_compromise(step, source, places)
    _end(step, grants)
    return None


def _check_may_end(signer: Grant, grants: list[Grant]) -> Refusal | None:
    for grant in grants:
        if grant.source == signer.source:
            continue  # anyone may give up their own
        refusal = _check_control(signer, grant)
        if refusal:
            return refusal
    return None


def _end(step: Step, grants: list[Grant]) -> None:
    for grant in grants:
        revoked = replace(grant, revoked=True)
        step.put(Table.GRANT + grant.source, revoked)
        _end_delegations(step, revoked)


def _check_reach(step: Step, sources: Container[str]) -> Refusal | None:
    """Undoing a source's writes takes the highest authority that it ever had."""
    for grant in step.state.issued():
        if grant.source in sources and grant.ceiling > step.origin.authority:
            message = f"{grant.source} has held {grant.ceiling}. Ask an owner of that level."
            return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def _set_policy(
    step: Step, event: ev.PolicySet, index: int, signer: Grant | None
) -> Refusal | None:
    refusal = _owners_only(signer, "change policy")
    if refusal:
        return refusal
    rules_are_normal = all(map(_is_normal, event.policy.rules))
    if not (rules_are_normal and is_scope(event.policy.approvals_subjects)):
        return NOT_NORMAL
    refusal = check_policy(event.policy) or _check_enough_people(step, event.policy)
    if refusal:
        return refusal
    if step.origin.seq:
        # Each change after the founding is kept, so that a thief's can be left out later.
        change = PolicyChange(step.origin, step.state.policy, event.policy)
        step.put(Table.POLICY + order_key(step.origin.order, index), change)
    step.put(POLICY_ROW, event.policy)
    return None


def _check_enough_people(step: Step, policy: Policy) -> Refusal | None:
    people = approvals.people(step.state, step.origin.time)
    if policy.approvals < 2 or len(people) >= policy.approvals:
        return None
    return _no(
        "Only one person can sign for every subject here, so nobody could approve. Enrol a "
        "teammate first. CI does not count, and nor does a key that a member has handed on."
    )


def _is_normal(rule: Rule) -> bool:
    return is_predicate(rule.predicate) and (rule.kind is None or is_kind(rule.kind))


def _enrol(step: Step, old: Grant | None, grant: Grant, index: int) -> Refusal | None:
    """Stores a grant, unless its key is stolen or is another source's."""
    if grant.key != parse_public_key(grant.key):
        return Refusal(Code.INVALID_EVENT, "A public key is not in its normal form.")
    key_row = _key_row(grant.key)
    speaks_for = step.state.read(key_row, str)
    if speaks_for == STOLEN:
        return _no("That key was revoked as compromised. Make a new one.")
    if speaks_for not in (None, grant.source):
        return _no(f"That key already speaks for {speaks_for}. Each source needs its own.")
    step.put(key_row, grant.source)
    step.put(Table.GRANT + grant.source, grant)
    # Restating or narrowing a grant casts no doubt on its source, even if a thief does it.
    if _gives_something_new(old, grant):
        issued = replace(grant, issuer=step.origin.source, seq=step.origin.seq or 0)
        step.put(Table.ISSUED + order_key(step.origin.order, index), issued)
    return None


def _gives_something_new(old: Grant | None, new: Grant) -> bool:
    if old is None or old.revoked:
        return True
    return old.key != new.key or not old.covers(new)


def _key_row(public_key: str) -> str:
    """By its curve point, so that one key cannot be enrolled twice under two type names."""
    return Table.KEY + material(public_key).hex()


def _end_delegations(step: Step, changed: Grant) -> None:
    """What a member handed on ends once the member no longer holds it."""
    handed: dict[str, list[Grant]] = {}
    for grant in step.state.grants():
        if grant.delegated and not grant.revoked:
            handed.setdefault(grant.issuer, []).append(grant)
    pending = [changed]
    for issuer in pending:  # it grows, since each grant that ends may have been handed on too
        for grant in handed.pop(issuer.source, ()):
            if issuer.revoked or not issuer.covers(grant):
                revoked = replace(grant, revoked=True)
                step.put(Table.GRANT + grant.source, revoked)
                pending.append(revoked)


def _check_covers(signer: Grant, grant: Grant) -> Refusal | None:
    if not signer.covers(grant):
        message = (
            f"{signer.source} cannot grant more than it holds: in level, scope, time, role or "
            "write path. Compare with `dent8 identity list`, or ask an owner."
        )
        return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def _check_control(signer: Grant, grant: Grant) -> Refusal | None:
    if _controls(signer, grant):
        return None
    return _no(f"{signer.source} has no say over the grant of {grant.source}. Ask an owner.")


def _controls(signer: Grant, grant: Grant) -> bool:
    """Whether a signer may change or end another source's grant."""
    if grant.role is ev.Role.RECOVERY or signer.ceiling < grant.ceiling:
        return False
    if signer.role is ev.Role.MEMBER:
        return grant.delegated and grant.issuer == signer.source
    return grant.role is ev.Role.MEMBER or signer.covers(grant)


def _owners_only(signer: Grant | None, action: str) -> Refusal | None:
    """The founding write and the recovery key pass too. Admission limits what the latter signs."""
    if signer and signer.role is ev.Role.MEMBER:
        return _no(f"Only an owner can {action}. `dent8 identity list` names the owners.")
    return None


def no_grant(source: str) -> Refusal:
    if not is_source(source):
        return NOT_NORMAL  # and so not safe to repeat
    message = f"'{source}' has no grant in force. See `dent8 identity list`."
    return Refusal(Code.NOT_FOUND, message)


def _no(message: str) -> Refusal:
    return Refusal(Code.IDENTITY_REJECTED, message)
