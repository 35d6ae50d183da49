"""Ending a grant, and undoing what a stolen key did."""

from typing import Literal

from dent8.core import approvals
from dent8.core import events as ev
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact
from dent8.core.state import Table
from dent8.core.typed_times import parse_time
from dent8.keys import Signer
from dent8.log.snapshot import ID, DraftSnapshot, Snapshot
from dent8.log.walk import trusted_writes
from dent8.memory import arguments
from dent8.memory.as_of import AsOf
from dent8.memory.builder import WriteBuilder
from dent8.memory.caller import Caller
from dent8.memory.describe import summary
from dent8.memory.govern import identity
from dent8.memory.govern.chain_writes import at_ceiling, govern
from dent8.memory.policy_words import Changed, differences
from dent8.memory.results import Result, Summary
from dent8.proof.signatures import fingerprint


class Revocation(Result, frozen=True, kw_only=True):
    status: Literal["accepted", "ok"]
    accepted: bool  # False for a dry run
    source: str
    compromised: bool
    last_good: int | None  # its place in the trusted chain
    revoked: tuple[str, ...]  # the source, and those whose grants fell with it
    quarantined: tuple[Summary, ...]
    reopened: tuple[Summary, ...]  # the key closed them, and they wait for review
    restored: tuple[Summary, ...]  # the key changed how long they hold, and that is undone
    policy_changes: tuple[Changed, ...]
    new_fingerprint: str | None
    undoing_waits: bool = False  # for a second person
    leaves_no_approver: bool = False  # though policy asks for one


def revoke(
    caller: Caller,
    source: str,
    *,
    compromised: bool = False,
    last_good: arguments.When | None = None,
    new_key: Signer | str | None = None,
    dry_run: bool = False,
) -> Revocation:
    """Ends a grant. If the key is compromised, also undoes what it did after `last_good`.

    That is the id of a trusted write or fact, a time, or "none". With `new_key` the source goes on
    under that key, which is how a sole owner replaces a stolen one.
    """
    name = arguments.source(source) or ""
    if compromised and last_good is None:
        raise invalid(
            "Name the key's last good write with --last-good: an id, a time, or none. "
            f"`dent8 identity writes {name}` lists its writes."
        )
    if not compromised and (last_good is not None or new_key is not None):
        raise invalid("A last good write and a new key are for a stolen key. Add --compromised.")
    key = None if new_key is None else identity.proven(new_key)

    def build(builder: WriteBuilder) -> Revocation:
        place = None if last_good is None else _place(builder.snapshot, last_good)
        builder.events.append(ev.Revoked(name, place))
        if new_key and key:
            old = identity.replaceable(builder, name, new_key, key)
            terms = (old.role, old.ceiling, old.paths, old.scope, old.expires_at)
            builder.events.append(ev.Granted(name, key, *terms))
        before, after = builder.snapshot, builder.preview().after
        changed, view = _changed(before, after), AsOf(after)
        return Revocation(
            status="ok" if dry_run else "accepted",
            accepted=not dry_run,
            source=name,
            compromised=compromised,
            last_good=place,
            revoked=identity.newly_revoked(before, after),
            quarantined=tuple(
                summary(view, b) for a, b in changed if b.quarantined > a.quarantined
            ),
            reopened=tuple(summary(view, b) for a, b in changed if b.reopened > a.reopened),
            restored=tuple(summary(view, b) for a, b in changed if b.expires_at != a.expires_at),
            policy_changes=differences(before.trusted.policy, after.trusted.policy),
            new_fingerprint=key and fingerprint(key),
            undoing_waits=dry_run and compromised and _can_only_be_stopped(builder, name),
            leaves_no_approver=approvals.is_deadlocked(after.trusted, after.now),
        )

    if not (dry_run or compromised):
        return govern(caller, "Revoking", build)
    with caller.log.snapshot() as snapshot:
        builder = at_ceiling(caller.builder(snapshot), "Revoking")
        if dry_run:
            return build(builder)
        stops_first = _can_only_be_stopped(builder, name)
        if stops_first:
            build(builder)  # so that a mistyped --last-good stops nothing
    if not stops_first:
        return govern(caller, "Revoking", build)
    # A thief must not go on signing while a second person is found to undo their writes.
    revoke(caller, name)
    try:
        return govern(caller, "Revoking", build)
    except Refused as error:
        message = f"The key of {name} is stopped now. As for undoing its writes: {error.message}"
        raise Refused(error.code, message, error.holder, error.proposal) from None


def _can_only_be_stopped(builder: WriteBuilder, source: str) -> bool:
    """Whether undoing a key's writes must wait for a second person, and the key still signs."""
    state, signer = builder.snapshot.trusted, builder.signed("Revoking")
    if state.policy.approvals < 2 or signer.role is ev.Role.RECOVERY or source == signer.source:
        return False
    grant = state.grant(source)
    return grant is not None and not grant.revoked


def _changed(before: Snapshot, after: DraftSnapshot) -> list[tuple[Fact, Fact]]:
    keys = (*after.drafts.trusted_rows.changes, *after.drafts.note_rows.changes)
    ids = [key.removeprefix(Table.FACT) for key in keys if key.startswith(Table.FACT)]
    pairs = [(before.require_fact(fact_id), after.require_fact(fact_id)) for fact_id in ids]
    return sorted(pairs, key=lambda pair: before.log_order(pair[0]))


def _place(snapshot: Snapshot, last_good: arguments.When) -> int:
    """The place in the trusted chain that a person means."""
    typed = last_good.strip().lower() if isinstance(last_good, str) else ""
    if typed == "none":
        return 0
    chain = [(entry.message.id, entry.message.write.at) for entry in trusted_writes(snapshot)]
    if ID.fullmatch(typed):
        places = {seq for seq, (write_id, _) in enumerate(chain) if write_id.startswith(typed)}
        places |= {f.origin.seq or 0 for f in snapshot.trusted.each(Table.FACT + typed, Fact)}
        if len(places) > 1:
            raise Refused(Code.AMBIGUOUS_ID, f"Two ids start with {typed}. Give the full id.")
        if places:
            return places.pop()
        # Thirteen digits are a time in milliseconds. Any other such word is a mistyped id.
        if not (typed.isdigit() and len(typed) == 13):
            message = f"No trusted write or fact has the id {typed}. See `dent8 identity writes`."
            raise Refused(Code.NOT_FOUND, message)
    moment = parse_time(last_good, snapshot.now)
    if moment > max(snapshot.now, snapshot.head.at):
        raise invalid("The last good write cannot be in the future. For a week ago, write -7d.")
    return max((seq for seq, (_, at) in enumerate(chain) if at <= moment), default=0)
