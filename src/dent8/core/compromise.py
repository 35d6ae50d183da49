"""What follows when a key is revoked as compromised, from its last good write on."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from dent8.core import custody
from dent8.core.fact import Fact, Kind, Origin, Record, SetAside
from dent8.core.grants import Grant
from dent8.core.lifecycle import rewind
from dent8.core.policy import Policy, check_policy, rebased
from dent8.core.rows import walk
from dent8.core.state import POLICY_ROW, SEP, State, Table, decode
from dent8.core.statements import after_quarantine
from dent8.core.step import Step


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

    def holds(self, origin: Origin, positions: Mapping[int, int]) -> bool:
        if origin.seq is not None:
            return self.last_good < origin.seq < self.revoked_by.order
        first, last = positions[self.notes_after], positions[self.revoked_by.order]
        return origin.signed and first < origin.order < last


class Suspects:
    def __init__(self, thefts: Iterable[Theft], positions: Mapping[int, int]) -> None:
        """`positions` is only needed to ask about a write that is outside the chain."""
        self._by_source: dict[str, list[Theft]] = {}
        self._positions = positions
        # A thief can call an honest key stolen. That word falls with the rest of the thief's.
        for theft in sorted(thefts, key=lambda theft: -theft.revoked_by.order):
            if theft.revoked_by not in self:
                self._by_source.setdefault(theft.source, []).append(theft)

    def __contains__(self, origin: Origin | None) -> bool:
        return origin is not None and any(
            theft.holds(origin, self._positions) for theft in self._by_source.get(origin.source, ())
        )


def good_until(state: State, source: str, last_good: int) -> dict[str, int]:
    """The last good place of a source, and of every source that it gave a key or a power since."""
    places = {source: last_good}
    for grant in state.each(Table.ISSUED, Grant):
        if grant.seq > places.get(grant.issuer, grant.seq):
            places.setdefault(grant.source, grant.seq)
    return places


def undo_compromise(step: Step, source: str, places: dict[str, int]) -> None:
    state = step.state
    origins = (fact.origin for fact in state.each(Table.FACT, Fact))
    notes_after = max((o.order for o in origins if o.order <= places[source]), default=0)
    for name, last_good in places.items():
        key = f"{_thefts_of(step.origin)}{name}{SEP}{last_good}"
        step.put(key, Theft(name, last_good, notes_after, step.origin))
    for key, data in list(walk(state.rows, Table.KEY)):
        if decode(data, str) == source:
            step.put(key, "")
    _restore_policy(step)
    undo_thefts(step, positions={})


def undo_thefts(step: Step, positions: Mapping[int, int]) -> None:
    """Undoes, in the step's layer, the thefts that its write declares."""
    state = step.state
    suspects = Suspects(state.trusted.each(_thefts_of(step.origin), Theft), positions)
    ever = Suspects(state.trusted.each(Table.THEFT, Theft), positions)
    touched = [
        (fact.origin.order, fact.index, fact.id)
        for fact in state.each(Table.FACT, Fact)
        if fact.renewed_at
        or any(origin in suspects for origin in (fact.origin, fact.closed_by, *fact.cosigners))
    ]
    # Newest first, so that a suspect rival is gone before it could inherit its slot.
    for *_, fact_id in sorted(touched, reverse=True):
        if fact := state.own(fact_id):
            _undo(step, _restore_term(step, fact, ever), suspects)


def _thefts_of(revoker: Origin) -> str:
    return f"{Table.THEFT}{revoker.seq}{SEP}"


def _restore_policy(step: Step) -> None:
    """Makes the honest changes again, in order, without the thief's."""
    state = step.state
    suspects = Suspects(state.each(Table.THEFT, Theft), positions={})
    changes = list(state.each(Table.POLICY, PolicyChange))
    policy = changes[0].before if changes else state.policy
    for change in changes:
        changed = rebased(policy, change.before, change.after)
        if change.by not in suspects and not check_policy(changed):
            policy = changed
    step.put(POLICY_ROW, policy)


def _restore_term(step: Step, fact: Fact, suspects: Suspects) -> Fact:
    """A renewal can end a fact early, make it permanent, or clear its flag."""
    if not (fact.renewed_at and fact.believed):
        return fact
    first, *later = step.state.stream(fact)
    honest = [e for e in later if e.kind is not Kind.REINFORCED or e.origin not in suspects]
    if len(honest) == len(later):
        return fact
    past = rewind(fact, [first, *honest], step.origin.time)
    return step.amend(
        fact, replace(fact, term=past.term, renewed_at=past.renewed_at, flag=past.flag)
    )


def _undo(step: Step, fact: Fact, suspects: Suspects) -> None:
    honest = tuple(origin for origin in fact.cosigners if origin not in suspects)
    if honest != fact.cosigners:
        fact = step.amend(fact, replace(fact, cosigners=honest))
    thiefs_own = fact.origin in suspects and not honest
    if fact.closed_by in suspects and not fact.set_aside:
        fact = step.amend(fact, replace(fact, reopened=not thiefs_own, barred=False))
    if thiefs_own and not fact.quarantined:
        cause = custody.Cause.COMPROMISED_KEY
        hold = replace(fact.set_aside or SetAside(True, cause), quarantined=True, cause=cause)
        step.cause(Kind.QUARANTINED, fact, set_aside=hold)
        after_quarantine(step, fact)
