"""`Memory`: every operation, each defined once in the module named here."""

from typing import TYPE_CHECKING

from dent8.memory.caller import Caller
from dent8.memory.later import Later

if TYPE_CHECKING:
    from dent8.memory import (
        auditing,
        brief,
        capturing,
        copying,
        counterfactual,
        erasing,
        identity,
        judging,
        policies,
        proving,
        reads,
        recovering,
        reliance,
        reviewing,
        revising,
        revoking,
        stating,
        subtrees,
        tokens,
        verifying,
        witnesses,
    )
else:
    auditing = Later("auditing")
    brief = Later("brief")
    capturing = Later("capturing")
    copying = Later("copying")
    counterfactual = Later("counterfactual")
    erasing = Later("erasing")
    identity = Later("identity")
    judging = Later("judging")
    policies = Later("policies")
    proving = Later("proving")
    reads = Later("reads")
    recovering = Later("recovering")
    reliance = Later("reliance")
    reviewing = Later("reviewing")
    revising = Later("revising")
    revoking = Later("revoking")
    stating = Later("stating")
    subtrees = Later("subtrees")
    tokens = Later("tokens")
    verifying = Later("verifying")
    witnesses = Later("witnesses")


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

    get = reads.get
    explain = reads.explain
    replay = reads.replay
    facts = reads.facts
    conflicts = reads.conflicts
    search = reads.search
    context = brief.context

    inbox = reviewing.inbox
    inbox_item = reviewing.inbox_item
    waiting = reviewing.waiting
    approve = judging.approve
    reject = judging.reject
    dependants = subtrees.dependants
    retract_cascade = subtrees.retract_cascade
    quarantine = subtrees.quarantine
    erase = erasing.erase

    grants = identity.grants
    whoami = identity.whoami
    grant = identity.grant
    rotate = identity.rotate
    revoke = revoking.revoke
    signed_writes = identity.signed_writes
    policy = policies.policy
    set_policy = policies.set_policy
    remove_rule = policies.remove_rule
    create_token = tokens.create_token
    list_tokens = tokens.list_tokens
    revoke_token = tokens.revoke_token

    whatif = counterfactual.whatif
    each_source = reliance.each_source
    audit = auditing.audit

    verify = verifying.verify
    backup = copying.backup
    export = copying.export
    prove = proving.prove
    recover = recovering.recover

    add_witness = witnesses.add_witness
    remove_witness = witnesses.remove_witness
    accept_witness = witnesses.accept_witness
    send_to_witnesses = witnesses.send_to_witnesses
    witness_status = witnesses.witness_status
    publish_head = witnesses.publish_head
    verify_published = witnesses.verify_published
