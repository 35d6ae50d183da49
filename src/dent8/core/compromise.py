"""What follows when a key is revoked as compromised, from its last good write on.

The revocation names the last place in the trusted chain at which the key was still its owner's.
Every write by that source between there and the revocation is *suspect*, and so is every write by
a source that the thief gave a key or more power. The entries stay in the log. Their effects go:

- A fact that a suspect asserted is quarantined, unless an honest cosigner stands behind it.
- A fact that a suspect closed stays closed, but loses its bar and waits for review.
- A suspect's cosignatures, renewals, and changes of scope and policy no longer count.
- The source's keys can never be enrolled again.
"""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from dent8.core import custody
from dent8.core.events import Role
from dent8.core.fact import Fact, FactEvent, Kind, Origin, Record, SetAside
from dent8.core.lifecycle import rewind
from dent8.core.policy import Policy, check_policy, rebased
from dent8.core.rows import walk
from dent8.core.scope import EVERYWHERE
from dent8.core.state import POLICY_ROW, SEP, State, Table, decode
from dent8.core.statements import after_quarantine
from dent8.core.step import Step

STOLEN = ""  # stands where a key's source would be, so that the key is never enrolled again


class PolicyChange(Record, frozen=True):
    by: Origin
    before: Policy
    after: Policy


class Theft(Record, frozen=True):
    """The stretch of the log in which a source's signature is not its word."""

    source: str
    last_good: int
    # Notes have no place in the chain. Those that a log holds after this link are suspect.
    notes_after: int
    revoked_by: Origin

    def covers(self, origin: Origin, positions: Mapping[int, int]) -> bool:
        """`positions` gives each trusted write's place in this log, by its place in the chain."""
        if origin.seq is not None:
            return self.last_good < origin.seq < self.revoked_by.order
        first = positions[self.notes_after]
        last = positions[self.revoked_by.order]
        return origin.signed and first < origin.order < last


class Suspects:
    """`origin in suspects` says whether a thief may have made that write."""

    def __init__(self, thefts: Iterable[Theft], positions: Mapping[int, int]) -> None:
        """`positions` is only needed to ask about a write that is outside the chain."""
        self._by_source: dict[str, list[Theft]] = {}
        self._positions = positions
        # A thief can call an honest key stolen. That word falls with the rest of the thief's.
        for theft in sorted(thefts, key=lambda theft: -theft.revoked_by.order):
            if theft.revoked_by not in self:
                self._by_source.setdefault(theft.source, []).append(theft)

    def __contains__(self, origin: Origin | None) -> bool:
        if origin is None:
            return False
        thefts = self._by_source.get(origin.source, ())
        return any(theft.covers(origin, self._positions) for theft in thefts)


def good_until(state: State, source: str, last_good: int) -> dict[str, int]:
    """The last good place of a source, and of every source that it gave a key or a power since."""
    places = {source: last_good}
    for grant in state.issued():
        issued_by_a_suspect = grant.issuer in places and grant.seq > places[grant.issuer]
        # Every owner signed for a recovery key, and none of them can revoke it.
        if issued_by_a_suspect and grant.role is not Role.RECOVERY:
            places.setdefault(grant.source, grant.seq)
    return places


def undo_compromise(step: Step, source: str, places: dict[str, int]) -> None:
    """Records the theft of a source's key, and undoes it. `places` is from `good_until`."""
    state = step.state
    written_at = (fact.origin.order for fact in state.each(Table.FACT, Fact))
    notes_after = max((place for place in written_at if place <= places[source]), default=0)
    for name, last_good in places.items():
        key = f"{_thefts_of(step.origin)}{name}{SEP}{last_good}"
        step.put(key, Theft(name, last_good, notes_after, step.origin))
    for key, data in list(walk(state.rows, Table.KEY)):
        if decode(data, str) == source:
            step.put(key, STOLEN)
    _restore_policy(step)
    undo_thefts(step, positions={})


def undo_thefts(step: Step, positions: Mapping[int, int]) -> None:
    """Undoes, in the step's layer, the thefts that its write declares."""
    state = step.state
    suspects = Suspects(state.trusted.each(_thefts_of(step.origin), Theft), positions)
    # Replaying a fact's renewals must not bring back those of an earlier thief.
    suspects_ever = Suspects(state.trusted.each(Table.THEFT, Theft), positions)
    touched = [
        (fact.origin.order, fact.index, fact.id)
        for fact in state.each(Table.FACT, Fact)
        if _may_be_touched(fact, suspects)
    ]
    # Newest first, so that a suspect rival is gone before it could inherit its slot.
    for _, _, fact_id in sorted(touched, reverse=True):
        # Read afresh, since undoing a newer fact may have changed this one.
        fact = state.own(fact_id)
        if fact:
            fact = _restore_term(step, fact, suspects_ever)
            fact = _restore_scope(step, fact, suspects_ever)
            _undo(step, fact, suspects)


def _may_be_touched(fact: Fact, suspects: Suspects) -> bool:
    if fact.renewed_at or fact.rescoped:
        return True  # only its history says who did that
    return any(origin in suspects for origin in (fact.origin, fact.closed_by, *fact.cosigners))


def _thefts_of(revoker: Origin) -> str:
    return f"{Table.THEFT}{revoker.seq}{SEP}"


def _restore_policy(step: Step) -> None:
    """Makes the honest changes again, in order, without the thief's."""
    state = step.state
    suspects = Suspects(state.each(Table.THEFT, Theft), positions={})
    changes = list(state.each(Table.POLICY, PolicyChange))
    policy = state.policy
    if changes:
        policy = changes[0].before
    for change in changes:
        changed = rebased(policy, change.before, change.after)
        if change.by not in suspects and check_policy(changed) is None:
            policy = changed
    step.put(POLICY_ROW, policy)


def _restore_term(step: Step, fact: Fact, suspects: Suspects) -> Fact:
    """A renewal can end a fact early, make it permanent, or clear its flag."""
    if not (fact.renewed_at and fact.believed):
        return fact
    first, *later = step.state.stream(fact)
    honest = [event for event in later if not _reinforced_by(suspects, event)]
    if len(honest) == len(later):
        return fact
    past = rewind(fact, [first, *honest], step.origin.time)
    restored = replace(fact, term=past.term, renewed_at=past.renewed_at, flag=past.flag)
    return step.amend(fact, restored)


def _restore_scope(step: Step, fact: Fact, suspects: Suspects) -> Fact:
    """A scope that matches nothing is as good as a retraction."""
    if not (fact.rescoped and fact.believed):
        return fact
    first, *later = step.state.stream(fact)
    scope = first.scope or EVERYWHERE
    for event in later:
        if event.scope and event.origin not in suspects:
            scope = event.scope
    if scope == fact.scope:
        return fact
    return step.amend(fact, replace(fact, scope=scope))


def _reinforced_by(suspects: Suspects, event: FactEvent) -> bool:
    return event.kind is Kind.REINFORCED and event.origin in suspects


def _undo(step: Step, fact: Fact, suspects: Suspects) -> None:
    honest = tuple(origin for origin in fact.cosigners if origin not in suspects)
    if honest != fact.cosigners:
        fact = step.amend(fact, replace(fact, cosigners=honest))
    thiefs_own = fact.origin in suspects and not honest
    if fact.closed_by in suspects and not fact.set_aside:
        # A person decides whether it comes back: the slot may have moved on since.
        fact = step.amend(fact, replace(fact, reopened=not thiefs_own, barred=False))
    if thiefs_own and not fact.quarantined:
        cause = custody.Cause.COMPROMISED_KEY
        set_aside = SetAside(quarantined=True, cause=cause)
        if fact.set_aside:
            # A proposal still shows what it asked for.
            set_aside = replace(fact.set_aside, quarantined=True, cause=cause)
        step.cause(Kind.QUARANTINED, fact, set_aside=set_aside)
        after_quarantine(step, fact)
