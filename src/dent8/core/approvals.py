"""A second pair of eyes: which trusted writes need more than one signature, and whose.

Such a write begins as a *request*. That is the write with no place in the chain, signed by its
source. A teammate approves it by giving it the next place and signing that, with the first
signature inside. The write is still its source's, and is judged under its source's grant.

With policy `approvals` at 2, every trusted write needs a second *person*. A key that a member has
handed on counts as that member. These need nobody else:

- stopping a key or a token, without undoing what it signed;
- what a CI key writes about the subjects of its scope;
- the recovery key's writes, which are the way out if too few people are left;
- the record that a store was restored, which changes no state.

A recovery key that is added after the founding needs every owner, whatever policy says.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from dent8.core import events as ev
from dent8.core.authority import WritePath
from dent8.core.errors import Code, Refusal
from dent8.core.fact import FILES, Fact
from dent8.core.grants import Grant, in_scope
from dent8.core.policy import Policy
from dent8.core.state import State, Table
from dent8.core.step import Change
from dent8.core.times import DAY
from dent8.proof.canonical import WRITE_TAG, canonical, digest

LIFETIME = 30 * DAY  # of a request
_STANDING_TAG = b"dent8.request-standing.v1"
_AS_IN_NAMES = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ- ", "abcdefghijklmnopqrstuvwxyz__")

SECOND_PERSON = Refusal(Code.APPROVAL_REQUIRED, "Policy asks for a second person's approval.")


def as_request(state: State, write: ev.Write) -> ev.Write:
    """What a source signs to ask for a write."""
    request = ev.Request(write.at, standing_of(state, write.events))
    return replace(write, prev=None, tainted=(), request=request)


def requested_bytes(write: ev.Write, request: ev.Request) -> bytes:
    """What an approved write was as a request. Each of its consents is a signature of this."""
    asked = ev.Request(request.at, request.standing)
    return canonical(replace(write, at=request.at, prev=None, tainted=(), request=asked))


def request_row(write: ev.Write, request: ev.Request) -> str:
    """Holds who approved it, once somebody has. A request is good for one write."""
    return Table.REQUEST + digest(WRITE_TAG, requested_bytes(write, request))


def standing_of(state: State, events: Iterable[ev.Event]) -> str:
    """A digest of all that these events would overwrite whole: policy, grants and scopes.

    Without it, approving an old request would undo a change that two others have made since.
    """
    seen: list[object] = []
    for event in events:
        if isinstance(event, ev.PolicySet):
            seen.append(state.policy)
        elif isinstance(event, ev.Granted | ev.Rotated):
            grant = state.grant(event.source)
            seen.append(grant and (grant.key, grant.seq, grant.revoked))
        elif isinstance(event, ev.Scoped | ev.Superseded):
            fact = state.trusted.own(event.fact)
            seen.append(fact and fact.scope)
    return digest(_STANDING_TAG, canonical(seen))


def check_request(state: State, write: ev.Write, request: ev.Request) -> Refusal | None:
    """It is unused and recent, and what it would overwrite is as its source saw it."""
    approver = state.read(request_row(write, request), str)
    if approver:
        return Refusal(Code.WRITE_CONFLICT, f"{approver} has approved that request already.")
    if abs(write.at - request.at) > LIFETIME:
        return Refusal(Code.WRITE_CONFLICT, f"That request is over {LIFETIME // DAY} days old.")
    if standing_of(state, write.events) != request.standing:
        message = f"What it changes has changed since {write.source} asked. It must be made again."
        return Refusal(Code.WRITE_CONFLICT, message)
    return None


def may_need_others(state: State, write: ev.Write) -> bool:
    if state.head is None:
        return False
    return state.policy.approvals > 1 or adds_recovery_key(write)


def adds_recovery_key(write: ev.Write) -> bool:
    grants = (event for event in write.events if isinstance(event, ev.Granted))
    return any(grant.role is ev.Role.RECOVERY for grant in grants)


class Signatures:
    """Whose signatures a write has and needs. Make it before the write has changed any grant."""

    def __init__(self, state: State, write: ev.Write) -> None:
        self._write, self._policy = write, state.policy
        self._own = state.grant(write.source)
        signers = [grant for grant in map(state.grant, write.signers) if grant]
        self._seconds = [grant for grant in signers if is_another_person(state, grant, write)]
        self._absent_owners = []
        if adds_recovery_key(write):
            owners = (grant for grant in state.grants() if grant.role is ev.Role.OWNER)
            active = (owner.source for owner in owners if owner.active(write.at))
            self._absent_owners = [name for name in active if name not in write.signers]

    def lacking(self, changes: Sequence[Change]) -> Refusal | None:
        """`changes` are what the write does, since it reaches more facts than it names."""
        if self._absent_owners:
            names = ", ".join(self._absent_owners)
            return Refusal(Code.APPROVAL_REQUIRED, f"A recovery key also needs {names} to sign.")
        if self._policy.approvals < 2 or self._is_exempt(changes):
            return None
        governs = any(isinstance(event, ev.Governance) for event in self._write.events)
        facts = list(_facts(changes))
        if not (governs or any(is_covered(self._policy, fact) for fact in facts)):
            return None
        for second in self._seconds:
            reaches_all = all(in_scope(second.scope, fact.subject) for fact in facts)
            if reaches_all and not (governs and second.scope):
                return None
        return SECOND_PERSON

    def _is_exempt(self, changes: Sequence[Change]) -> bool:
        own, events = self._own, self._write.events
        if own is None:
            return False
        if own.role is ev.Role.RECOVERY or all(map(_only_stops_or_records, events)):
            return True
        facts = list(_facts(changes))
        only_retracts = all(isinstance(event, ev.Retracted) for event in events)
        if only_retracts and all(fact.predicate == ev.TOKEN for fact in facts):
            return True
        # A pattern stops everybody's calls, so it is within nobody's scope.
        is_ci = WritePath.HUMAN_EDIT not in own.paths and bool(own.scope) and not own.delegated
        only_facts = not any(isinstance(event, ev.Governance) for event in events)
        return is_ci and only_facts and not any(fact.scope.has_patterns for fact in facts)


def _only_stops_or_records(event: ev.Event) -> bool:
    if isinstance(event, ev.Revoked):
        return event.last_good is None
    return isinstance(event, ev.Recovered)


def _facts(changes: Sequence[Change]) -> Iterator[Fact]:
    for change in changes:
        yield from filter(None, (change.before, change.after))


def is_deadlocked(state: State, at: int) -> bool:
    return state.policy.approvals > 1 and len(people(state, at)) < 2


def is_person(grant: Grant, at: int) -> bool:
    """Whether a person can sign decisions under it now. CI cannot, and nor can a recovery key."""
    if grant.role is ev.Role.RECOVERY or WritePath.HUMAN_EDIT not in grant.paths:
        return False
    return grant.active(at) and grant.ceiling.trusted


def is_another_person(state: State, grant: Grant, write: ev.Write) -> bool:
    if not is_person(grant, write.at):
        return False
    return person_behind(state, grant.source) != person_behind(state, write.source)


def person_behind(state: State, source: str) -> str:
    """The member who handed a key on, or else the source itself."""
    passed = {source}
    grant = state.grant(source)
    while grant and grant.delegated and grant.issuer not in passed:
        source = grant.issuer
        passed.add(source)
        grant = state.grant(source)
    return source


def people(state: State, at: int) -> set[str]:
    """Those who could second a change of policy."""
    grants = (grant for grant in state.grants() if is_person(grant, at) and not grant.scope)
    return {person_behind(state, grant.source) for grant in grants}


def is_covered(policy: Policy, fact: Fact) -> bool:
    """Whether a fact is among those that `approvals` is limited to. It errs towards yes."""
    subjects, paths = policy.approvals_subjects, policy.approvals_paths
    if not (subjects or paths) or (subjects and in_scope(subjects, fact.subject)):
        return True
    if paths and fact.internal:
        return True  # the name of a file's seal does not say which file it is
    patterns = (pattern.partition(":") for pattern in (*fact.scope.deny, *fact.scope.ask))
    globs = [*fact.scope.paths, *(glob for kind, _, glob in patterns if kind in ("edit", "read"))]
    if fact.subject.startswith(FILES):
        globs.append("/" + fact.subject.removeprefix(FILES))
    return any(_may_overlap(ours, theirs) for ours in paths for theirs in globs)


def _may_overlap(one: str, other: str) -> bool:
    """Two globs are apart only if each starts at the root, and they name different folders."""
    pairs = zip(_plain_start(one), _plain_start(other), strict=False)
    return not other.startswith("!") and all(ours == theirs for ours, theirs in pairs)


def _plain_start(glob: str) -> Iterator[str]:
    if "/" not in glob.rstrip("/"):
        return  # it matches at any depth
    for name in glob.strip("/").split("/"):
        if not name.isascii() or any(char in name for char in "*?[\\"):
            return
        yield name.translate(_AS_IN_NAMES)
