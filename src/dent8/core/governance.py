"""Who is trusted, and under what policy: the events that only the trusted chain carries."""

from collections.abc import Container

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import GRANTED_ROOTS, ROOTS
from dent8.core.clock import set_back
from dent8.core.compromise import PolicyChange, good_until, undo_compromise
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.grants import AGENT, Grant
from dent8.core.name_form import NOT_NORMAL, is_kind, is_predicate, is_scope, is_source
from dent8.core.policy import Rule, check_policy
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
    source = state.trusted.read(Table.KEY + material(public_key).hex(), str)
    grant = state.grant(source) if source else None
    return grant if grant and grant.key == public_key else None


def govern(step: Step, event: ev.Governance, index: int, signer: Grant | None) -> Refusal | None:
    """`signer` is the grant as it stood before the write: None in the founding write."""
    # After revoking itself an owner may enrol its new key. A member's grants would outlive it.
    present = signer and step.state.grant(signer.source)
    if signer and signer.role is ev.Role.MEMBER and present and present.revoked:
        return no_grant(signer.source)
    try:
        match event:
            case ev.Founded():
                sound = set(GRANTED_ROOTS) <= set(event.roots) <= set(ROOTS)
                return None if sound and not signer and index == 0 else _no("A bad founding.")
            case ev.Granted():
                return _grant(step, event, index, signer)
            case ev.Rotated():
                return _rotate(step, event, index, signer)
            case ev.Revoked():
                return _revoke(step, event, signer)
            case ev.PolicySet():
                return _owners_only(signer, "change policy") or _set_policy(step, event, index)
            case ev.Recovered():
                return _owners_only(signer, "accept a loss of history")
            case ev.Upgraded():
                if signer is None:
                    return _no("A bad founding.")
                return _owners_only(signer, "upgrade the project")
            case ev.ClockSet():
                return _owners_only(signer, "set the log's time back") or set_back(step, signer)
    except (Refused, BadKey) as error:
        return Refusal(Code.INVALID_EVENT, getattr(error, "message", str(error)))


def check_governed(state: State) -> Refusal | None:
    """After every write that governs: the project has a policy, and cannot be left ownerless."""
    if state.rows.get(POLICY_ROW) is None:
        return Refusal(Code.INVALID_EVENT, "The founding write sets no policy.")
    owners = (grant for grant in state.grants() if grant.role is ev.Role.OWNER)
    if not any(not owner.revoked and owner.expires_at is None for owner in owners):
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
        if new.role is ev.Role.RECOVERY:
            return _no("A recovery key is enrolled when the project is founded, and never after.")
        if refusal := _check_covers(signer, new) or (old and _check_control(signer, old)):
            return refusal
        new = replace(new, delegated=signer.role is ev.Role.MEMBER)
    if refusal := _enrol(step, old, new, index):
        return refusal
    if old:
        _end_delegations(step, new)
    return None


def _rotate(step: Step, event: ev.Rotated, index: int, signer: Grant | None) -> Refusal | None:
    old = step.state.grant(event.source)
    if old is None or old.revoked or signer is None:
        return no_grant(event.source)
    # Whoever chooses a source's key can use all of its grant.
    if old.source != signer.source and (
        refusal := _check_control(signer, old) or _check_covers(signer, old)
    ):
        return refusal
    return _enrol(step, old, replace(old, key=event.key), index)


def _revoke(step: Step, event: ev.Revoked, signer: Grant | None) -> Refusal | None:
    state = step.state
    old = state.grant(event.source)
    if old is None or signer is None or (old.revoked and event.last_good is None):
        return no_grant(event.source)
    if old.role is ev.Role.RECOVERY:
        return _no("The recovery key cannot be revoked. It can rotate itself.")
    places = {} if event.last_good is None else good_until(state, old.source, event.last_good)
    ended = list(filter(None, map(state.grant, places))) or [old]
    for grant in ended:
        if grant.source != signer.source and (refusal := _check_control(signer, grant)):
            return refusal
    if places:
        if refusal := _owners_only(signer, "declare a key stolen") or _check_reach(step, places):
            return refusal
        undo_compromise(step, old.source, places)
    for grant in ended:
        step.put(Table.GRANT + grant.source, revoked := replace(grant, revoked=True))
        _end_delegations(step, revoked)
    return None


def _check_reach(step: Step, sources: Container[str]) -> Refusal | None:
    """Undoing a source's writes takes the highest authority that it ever held."""
    for grant in step.state.each(Table.ISSUED, Grant):
        if grant.source in sources and grant.ceiling > step.origin.authority:
            message = f"{grant.source} has held {grant.ceiling}. Ask an owner of that level."
            return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def _set_policy(step: Step, event: ev.PolicySet, index: int) -> Refusal | None:
    state = step.state
    if not all(map(_is_normal, event.policy.rules)):
        return NOT_NORMAL
    if refusal := check_policy(event.policy):
        return refusal
    if step.origin.seq:
        change = PolicyChange(step.origin, state.policy, event.policy)
        step.put(Table.POLICY + order_key(step.origin.order, index), change)
    step.put(POLICY_ROW, event.policy)
    return None


def _is_normal(rule: Rule) -> bool:
    return is_predicate(rule.predicate) and (rule.kind is None or is_kind(rule.kind))


def _enrol(step: Step, old: Grant | None, grant: Grant, index: int) -> Refusal | None:
    state = step.state
    if grant.key != parse_public_key(grant.key):
        return Refusal(Code.INVALID_EVENT, "A public key is not in its normal form.")
    key = Table.KEY + material(grant.key).hex()
    holder = state.read(key, str)
    if holder == "":
        return _no("That key was revoked as compromised. Make a new one.")
    if holder not in (None, grant.source):
        return _no(f"That key already speaks for {holder}. Each source needs its own.")
    step.put(key, grant.source)
    step.put(Table.GRANT + grant.source, grant)
    # Restating or narrowing a grant casts no doubt on its holder, even if a thief does it.
    if old is None or old.revoked or old.key != grant.key or not old.covers(grant):
        issued = replace(grant, issuer=step.origin.source, seq=step.origin.seq or 0)
        step.put(Table.ISSUED + order_key(step.origin.order, index), issued)
    return None


def _end_delegations(step: Step, changed: Grant) -> None:
    """What a member handed on ends once the member no longer holds it."""
    handed: dict[str, list[Grant]] = {}
    for grant in step.state.grants():
        if grant.delegated and not grant.revoked:
            handed.setdefault(grant.issuer, []).append(grant)
    pending = [changed]
    for issuer in pending:
        for grant in handed.pop(issuer.source, ()):
            if issuer.revoked or not issuer.covers(grant):
                pending.append(replace(grant, revoked=True))
                step.put(Table.GRANT + grant.source, pending[-1])


def _check_covers(signer: Grant, grant: Grant) -> Refusal | None:
    if not signer.covers(grant):
        message = (
            f"{signer.source} cannot grant more than it holds: in level, scope, time, role or "
            "write path. Compare with `dent8 identity list`, or ask an owner."
        )
        return Refusal(Code.AUTHORITY_CEILING, message)
    return None


def _check_control(signer: Grant, grant: Grant) -> Refusal | None:
    """A member controls what it handed on. An owner: members up to its level, owners it covers."""
    if signer.role is ev.Role.MEMBER:
        in_charge = grant.delegated and grant.issuer == signer.source
    else:
        in_charge = grant.role is ev.Role.MEMBER or signer.covers(grant)
    if in_charge and grant.role is not ev.Role.RECOVERY and signer.ceiling >= grant.ceiling:
        return None
    return _no(f"{signer.source} has no say over the grant of {grant.source}. Ask an owner.")


def _owners_only(signer: Grant | None, action: str) -> Refusal | None:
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
