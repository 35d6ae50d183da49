"""`Memory`: every operation, each defined once in the module named here."""

from dent8.memory import (
    brief,
    capturing,
    copying,
    erasing,
    identity,
    judging,
    policies,
    reads,
    recovering,
    reviewing,
    revising,
    revoking,
    stating,
    subtrees,
    verifying,
)
from dent8.memory.caller import Caller


class Memory(Caller):
    """One project's memory. `dent8.open` makes one. Threads may share it."""

    assert_fact = stating.assert_fact
    supersede = stating.supersede
    contradict = stating.contradict
    derive = stating.derive
    remember = stating.remember

    reinforce = revising.reinforce
    retract = revising.retract
    expire = revising.expire
    used_in_decision = revising.used_in_decision
    record_retrieval = revising.record_retrieval

    capture = capturing.capture

    explain = reads.explain
    replay = reads.replay
    facts = reads.facts
    conflicts = reads.conflicts
    search = reads.search
    context = brief.context

    inbox = reviewing.inbox
    inbox_item = reviewing.inbox_item
    approve = judging.approve
    reject = judging.reject
    dependants = subtrees.dependants
    retract_cascade = subtrees.retract_cascade
    quarantine = subtrees.quarantine
    erase = erasing.erase

    grants = identity.grants
    grant = identity.grant
    rotate = identity.rotate
    revoke = revoking.revoke
    signed_writes = identity.signed_writes
    policy = policies.policy
    set_policy = policies.set_policy
    remove_rule = policies.remove_rule

    verify = verifying.verify
    backup = copying.backup
    recover = recovering.recover
