"""What follows when a key is revoked as compromised, from its last good write on."""

from collections.abc import Callable

from msgspec.structs import replace

from dent8.core import custody
from dent8.core.fact import Fact, Flag, Origin, Record
from dent8.core.grants import Grant, could_retract
from dent8.core.policy import Policy
from dent8.core.rows import walk
from dent8.core.state import Table, decode
from dent8.core.statements import after_quarantine
from dent8.core.step import Step


class PolicyChange(Record, frozen=True):
    by: Origin
    before: Policy


def undo_compromise(step: Step, source: str, last_good: int) -> list[str]:
    """Returns the sources that must be revoked: this one, and all that it enrolled since."""
    state = step.state
    good_until = {source: last_good}
    for grant in state.each(Table.ISSUED, Grant):
        if grant.seq > good_until.get(grant.issuer, grant.seq):
            good_until.setdefault(grant.source, grant.seq)

    def suspect(origin: Origin) -> bool:
        seq = origin.seq or 0
        return origin.seq != step.origin.seq and seq > good_until.get(origin.source, seq)

    for key, data in list(walk(state.rows, Table.KEY)):
        if decode(data, str) == source:
            state.put(key, "")
    for change in state.each(Table.POLICY, PolicyChange):
        if suspect(change.by):
            state.put(Table.SINGLE + "policy", change.before)
            break
    # Newest first, so that a suspect rival is gone before it could inherit its slot.
    facts = sorted(state.each(Table.FACT, Fact), key=lambda f: (-f.origin.position, -f.index))
    for fact_id in [fact.id for fact in facts]:
        if fact := state.own(fact_id):
            _undo(step, fact, suspect)
    return list(good_until)


def _undo(step: Step, fact: Fact, suspect: Callable[[Origin], bool]) -> None:
    honest = tuple(origin for origin in fact.cosigners if not suspect(origin))
    if honest != fact.cosigners:
        fact = step.amend(fact, replace(fact, cosigners=honest))
    if suspect(fact.origin) and not honest:
        if fact.quarantined:
            return
        if could_retract(step.origin, fact):
            taken = custody.quarantine(step, fact, custody.Cause.COMPROMISED_KEY)
            step.amend(taken, replace(taken, barred=False))
            after_quarantine(step, fact)
        else:
            custody.flag(step, fact, Flag("basis_quarantined", step.origin, fact.id))
    elif fact.closed_by and suspect(fact.closed_by) and not fact.hold:
        step.amend(fact, replace(fact, reopened=True, barred=False))
