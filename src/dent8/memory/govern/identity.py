"""Who may sign: listing grants, giving one, and moving a source to a new key."""

import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Literal

from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.errors import Code, Refused, invalid
from dent8.core.governance import no_grant
from dent8.core.grants import Grant
from dent8.keys import Signer
from dent8.log.snapshot import Snapshot
from dent8.log.walk import trusted_writes
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import names_of
from dent8.memory.govern.chain_writes import govern
from dent8.memory.govern.found import RECOVERY
from dent8.memory.govern.grant_terms import AskedTerms, Widening, granted, parse_scope, widenings
from dent8.memory.results import Result
from dent8.proof.canonical import frame
from dent8.proof.signatures import (
    BadKey,
    BadSignature,
    check_signature,
    fingerprint,
    parse_public_key,
)

_POSSESSION_TAG = b"dent8.key-possession.v1"
_NAMED_PER_WRITE = 3


class Identity(Result, frozen=True, kw_only=True):
    source: str
    role: ev.Role
    standing: Literal["active", "expired", "revoked"]
    max_authority: Authority
    write_paths: tuple[WritePath, ...]
    scope: tuple[str, ...]  # empty is every subject
    expires_at: int | None
    public_key: str
    fingerprint: str
    issuer: str
    delegated: bool  # a member issued it, and it ends when that member's grant does


class Identities(Result, frozen=True, kw_only=True):
    count: int
    grants: tuple[Identity, ...]  # the active first


class Enrolled(Result, frozen=True, kw_only=True):
    status: Literal["accepted"] = "accepted"
    accepted: bool = True
    action: Literal["granted", "changed", "rotated"]
    grant: Identity
    revoked: tuple[str, ...] = ()  # grants that the source had handed on, and no longer covers
    widened: tuple[Widening, ...] = ()


class _Unconfirmed(Exception):
    def __init__(self, planned: Enrolled) -> None:
        self.planned = planned


class SignedWrite(Result, frozen=True, kw_only=True):
    write_id: str
    seq: int
    at: int
    source: str
    authority: Authority
    events: dict[str, int]  # how many of each kind
    about: tuple[str, ...]  # the first few facts and sources that it touched


class SignedWrites(Result, frozen=True, kw_only=True):
    count: int
    writes: tuple[SignedWrite, ...]  # the newest, oldest first


def grants(caller: Caller) -> Identities:
    """Every source that is or was enrolled."""
    with caller.view() as view:
        now = max(view.snapshot.now, view.snapshot.head.at)
        found = [identity_of(grant, now) for grant in view.snapshot.trusted.grants()]
    found.sort(key=lambda one: (one.standing, one.role is ev.Role.MEMBER, one.source))
    return Identities(count=len(found), grants=tuple(found))


def whoami(caller: Caller) -> Identity:
    """The grant that the signer's key holds. It is refused if none is in force."""
    with caller.view() as view:
        builder = WriteBuilder(view.snapshot, caller.signer, caller.door, caller.source, None)
        return identity_of(builder.signed("Having an identity"), builder.at)


def grant(
    caller: Caller,
    source: str,
    public_key: str | None = None,
    *,
    max_authority: str | None = None,
    scope: str | Sequence[str] | None = None,
    expires_at: arguments.When | None = None,
    owner: bool | None = None,
    ci: bool | None = None,
    confirm: Callable[[Enrolled], bool] | None = None,
) -> Enrolled:
    """Enrols a key, given as its OpenSSH line, or changes the named terms of a source's grant.

    `scope="*"`, `expires_at="never"`, `owner=False` and `ci=False` clear a term. If the change
    widens the grant, `confirm` is shown the result first, and nothing is signed unless it agrees.
    """
    name = arguments.source(source) or ""
    asked = AskedTerms(arguments.level(max_authority), parse_scope(scope), expires_at, owner, ci)
    agreed: set[tuple[str, str]] = set()

    def build(builder: WriteBuilder) -> Enrolled:
        old = builder.snapshot.trusted.grant(name)
        key = _key_for(name, public_key, old, builder.at)
        builder.events.append(granted(builder, name, key, asked))
        result = _enrolled(builder, name, "changed" if old and not old.revoked else "granted")
        if confirm and not _widened_from(result) <= agreed:
            raise _Unconfirmed(result)
        return result

    # The question is asked outside the write, so that no lock waits for a person. If the grant
    # changes meanwhile, the write widens something else, and the question is asked again.
    while True:
        try:
            return govern(caller, "Granting", build)
        except _Unconfirmed as unconfirmed:
            planned = unconfirmed.planned
        if confirm and not confirm(planned):
            raise Refused(Code.SIGNING_CANCELLED, f"The grant of {name} stays as it was.")
        agreed |= _widened_from(planned)


def add_recovery_key(caller: Caller, public_key: str) -> Enrolled:
    """Enrols a key that can replace every owner, while there is none. Every owner must sign."""
    key = _public(public_key)

    def build(builder: WriteBuilder) -> Enrolled:
        everything = builder.authority, tuple(WritePath)
        builder.events.append(ev.Granted(RECOVERY, key, ev.Role.RECOVERY, *everything))
        return _enrolled(builder, RECOVERY, "granted")

    return govern(caller, "Adding a recovery key", build)


def rotate(caller: Caller, new_key: Signer | str, source: str | None = None) -> Enrolled:
    """Moves a source, by default the signer's own, to a new key. Its facts and grant stay."""
    name, key = arguments.source(source), proven(new_key)

    def build(builder: WriteBuilder) -> Enrolled:
        old = replaceable(builder, name or builder.source, new_key, key)
        builder.events.append(ev.Rotated(old.source, key))
        return _enrolled(builder, old.source, "rotated")

    return govern(caller, "Rotating a key", build)


def signed_writes(caller: Caller, source: str | None = None, *, limit: int = 50) -> SignedWrites:
    """A source's trusted writes, or everyone's: where to look for a stolen key's last good one."""
    name, count = arguments.source(source), 0
    newest: deque[tuple[int, str, ev.Write]] = deque(
        maxlen=arguments.number(limit, "limit", 1, 100_000)
    )
    with caller.view() as view:
        if name and view.snapshot.trusted.grant(name) is None:
            raise Refused.of(no_grant(name))
        for seq, entry in enumerate(trusted_writes(view.snapshot)):
            if name in (None, entry.message.write.source):
                count += 1
                newest.append((seq, entry.message.id, entry.message.write))
        return SignedWrites(count=count, writes=tuple(_signed(view, *one) for one in newest))


def proven(key: Signer | str) -> str:
    """The public key. A signer must first show that it can sign with it."""
    if isinstance(key, str):
        return _public(key)
    challenge = frame(_POSSESSION_TAG, os.urandom(32))
    try:
        check_signature(key.public_key, challenge, key.sign(challenge))
    except BadSignature as fault:
        raise Refused(Code.KEY_UNUSABLE, f"The new key cannot sign: {fault}.") from None
    return key.public_key


def replaceable(builder: WriteBuilder, source: str, given: Signer | str, key: str) -> Grant:
    """The grant whose key is to be replaced. One's own moves only to a key that has signed."""
    if (old := builder.snapshot.trusted.grant(source)) is None:
        raise Refused.of(no_grant(source))
    if old.key == key:
        raise invalid(f"That is the key that {source} has now. Give a new one.")
    if source == builder.source and isinstance(given, str):
        raise invalid("A wrong public key would lock you out. Give your new key as a signer.")
    return old


def newly_revoked(before: Snapshot, after: Snapshot) -> tuple[str, ...]:
    enrolled = {grant.source for grant in before.trusted.grants() if not grant.revoked}
    return tuple(g.source for g in after.trusted.grants() if g.revoked and g.source in enrolled)


def identity_of(grant: Grant, now: int) -> Identity:
    return Identity(
        source=grant.source,
        role=grant.role,
        standing="active" if grant.active(now) else "revoked" if grant.revoked else "expired",
        max_authority=grant.ceiling,
        write_paths=grant.paths,
        scope=grant.scope,
        expires_at=grant.expires_at,
        public_key=grant.key,
        fingerprint=fingerprint(grant.key),
        issuer=grant.issuer,
        delegated=grant.delegated,
    )


def _enrolled(
    builder: WriteBuilder,
    source: str,
    action: Literal["granted", "changed", "rotated"],
) -> Enrolled:
    after = builder.preview().after
    (new,) = (grant for grant in after.trusted.grants() if grant.source == source)
    ended = newly_revoked(builder.snapshot, after)
    old = builder.snapshot.trusted.grant(source)
    widened = widenings(old, new) if old else ()
    return Enrolled(
        action=action, grant=identity_of(new, builder.at), revoked=ended, widened=widened
    )


def _widened_from(result: Enrolled) -> set[tuple[str, str]]:
    """What each term becomes is left out: an expiry such as +90d moves while a person reads."""
    return {(widening.term, widening.before) for widening in result.widened}


def _key_for(source: str, given: str | None, old: Grant | None, now: int) -> str:
    if given is None:
        if old is None or old.revoked:
            raise invalid(f"{source} has no grant in force, so give its public key.")
        return old.key
    key = _public(given)
    if old and old.active(now) and old.key != key:
        raise Refused(
            Code.IDENTITY_REJECTED,
            f"{source} is enrolled with another key, {fingerprint(old.key)}. "
            "Choose another name, or replace that key with `dent8 identity rotate`.",
        )
    return key


def _public(line: str) -> str:
    try:
        return parse_public_key(str(line))
    except BadKey as fault:
        raise Refused(Code.KEY_UNUSABLE, f"That is not a usable public key: {fault}.") from None


def _signed(view: AsOf, seq: int, write_id: str, write: ev.Write) -> SignedWrite:
    about: dict[str, None] = {}
    for event in write.events:
        if len(about) < _NAMED_PER_WRITE and (named := _about(view, write, event)):
            about[named] = None
    return SignedWrite(
        write_id=write_id,
        seq=seq,
        at=write.at,
        source=write.source,
        authority=write.authority,
        events=dict(Counter(map(ev.kind_of, write.events))),
        about=tuple(about),
    )


def _about(view: AsOf, write: ev.Write, event: ev.Event) -> str | None:
    if isinstance(event, ev.Granted | ev.Rotated | ev.Revoked):
        return event.source
    fact_id = getattr(event, "fact", "")
    if isinstance(event, ev.Asserted):
        fact_id = ev.fact_id(event, write.nonce, write.source, write.authority)
    fact = view.snapshot.trusted.own(fact_id)
    if fact is None:
        return None
    return names_of(view, [fact.id])[fact.id] if fact.memo else " ".join(fact.slot)
