"""Grants, revocations and policy as plain text."""

from collections.abc import Iterator, Sequence

from dent8.core.events import Role
from dent8.core.fact import short
from dent8.core.hidden import visible
from dent8.core.policy import Policy, Rule
from dent8.core.times import show_time
from dent8.memory.govern.identity import Enrolled, Identities, Identity, SignedWrites
from dent8.memory.govern.policy import SETTINGS, PolicyChanged
from dent8.memory.govern.revoke import Revocation
from dent8.memory.policy_words import as_typed, show_change, show_ruled
from dent8.memory.results import Summary
from dent8.render import facts

_LISTED = 20


def terms(grant: Identity) -> str:
    parts = [
        grant.role.value,
        f"up to {grant.max_authority}",
        grant.role is Role.MEMBER and f"as {grant.write_paths[0]}",
        grant.scope and f"on {' '.join(grant.scope)}",
        grant.expires_at and f"until {show_time(grant.expires_at)}",
        grant.delegated and f"through {grant.issuer}",
    ]
    return ", ".join(str(part) for part in parts if part)


def identities(found: Identities) -> str:
    lines = []
    for grant in found.grants:
        ended = "" if grant.standing == "active" else f"{grant.standing}; was "
        lines += [f"{grant.source}: {ended}{terms(grant)}", f"  {grant.fingerprint}"]
    return "\n".join(lines)


def enrolled(result: Enrolled) -> str:
    grant = result.grant
    lines = [
        f"{result.action.capitalize()} {grant.source}: {terms(grant)}",
        f"  {grant.fingerprint}",
    ]
    if result.revoked:
        lines.append(f"Revoked, as it no longer covers them: {', '.join(result.revoked)}")
    return "\n".join(lines)


def widening(planned: Enrolled) -> str:
    lines = [f"This widens the grant of {planned.grant.source}:"]
    lines += (f"  {one.term}: {one.after} (was {one.before})" for one in planned.widened)
    return "\n".join(lines)


def signed_writes(found: SignedWrites) -> str:
    earlier = found.count - len(found.writes)
    lines = [f"({facts.counted(earlier, 'earlier write')} not shown: raise --limit)"] * bool(
        earlier
    )
    for write in found.writes:
        kinds = ((kind.partition(".")[2].replace("_", " "), n) for kind, n in write.events.items())
        did = ", ".join(kind if n == 1 else f"{n:,} {kind}" for kind, n in kinds)
        about = f": {', '.join(write.about)}" if write.about else ""
        lines.append(
            f"{short(write.write_id)}  {show_time(write.at)}  {write.source}  {did}{about}"
        )
    return "\n".join(lines) or "No trusted writes."


def revocation(result: Revocation) -> str:
    lead = "Revoked" if result.accepted else "Nothing was written. This would revoke"
    theft = " as compromised" if result.compromised else ""
    lines = [f"{lead} {'the key of ' * bool(result.new_fingerprint)}{result.source}{theft}."]
    if result.new_fingerprint:
        lines.append(f"Its new key is {result.new_fingerprint}")
    if others := [source for source in result.revoked if source != result.source]:
        lines.append(f"Revoked with it: {', '.join(others)}")
    lines += _section("In quarantine", result.quarantined)
    lines += _section("Closed by that key, and now up for review", result.reopened)
    lines += _section("Their expiry is as it was before", result.restored)
    lines += (f"Policy is put back: {show_change(change)}" for change in result.policy_changes)
    if not result.compromised:
        lines.append("What it signed stays trusted. If the key was stolen, add --compromised.")
    elif result.accepted and (result.quarantined or result.reopened):
        lines.append("Next: dent8 review")
    if result.undoing_waits:
        lines.append("The key would stop at once. Undoing its writes would wait for a teammate.")
    if result.leaves_no_approver:
        lines.append(
            "Warning: policy asks for a second person, and this leaves nobody to approve. "
            "docs/reference/approvals.md says how to go on."
        )
    return "\n".join(lines)


def policy(current: Policy) -> str:
    lines = [
        f"{name:<22}{visible(value):<7} {SETTINGS[name].means}"
        for name, value in as_typed(current).items()
    ]
    if current.witnesses:
        lines.append(f"Witnesses, of which {current.quorum} must cosign:")
        lines += (f"  {visible(witness.url)}" for witness in current.witnesses)
    unset = as_typed(Rule(""))
    for rule in current.rules:
        said = (f"{name} {value}" for name, value in as_typed(rule).items() if value != unset[name])
        lines.append(
            f"Rule for {show_ruled(rule.predicate, rule.kind)}: {', '.join(said) or 'none'}"
        )
    return "\n".join(lines)


def policy_changed(result: PolicyChanged) -> str:
    if not result.accepted:
        return "Policy already says so. Nothing was written."
    lines = [f"Signed {show_change(change)}" for change in result.changes] or ["Signed."]
    return "\n".join([*lines, *result.remarks])


def _section(title: str, found: Sequence[Summary]) -> Iterator[str]:
    if found:
        yield f"{title} ({len(found):,}):"
        yield from (f"  {facts.line(fact)}" for fact in found[:_LISTED])
    if len(found) > _LISTED:
        yield f"  and {len(found) - _LISTED:,} more"
