"""`Memory`: every operation, each defined once in the module named here."""

from typing import TYPE_CHECKING

from dent8.memory.caller import Caller
from dent8.memory.later import Later

if TYPE_CHECKING:
    from dent8.memory import brief, read, revise, write
    from dent8.memory.check import audit as auditing
    from dent8.memory.check import each_source as reliance
    from dent8.memory.check import verify as verifying
    from dent8.memory.check import whatif as counterfactual
    from dent8.memory.erasure import erase as erasing
    from dent8.memory.govern import identity, tokens
    from dent8.memory.govern import policy as policies
    from dent8.memory.govern import recover as recovering
    from dent8.memory.govern import revoke as revoking
    from dent8.memory.govern import upgrade as upgrading
    from dent8.memory.review import cascade, decide
    from dent8.memory.review import inbox as reviewing
    from dent8.memory.transfer import backup as copying
    from dent8.memory.transfer import capture as capturing
    from dent8.memory.witnessed import operations
    from dent8.memory.witnessed import prove as proving
else:
    auditing = Later("check.audit")
    brief = Later("brief")
    capturing = Later("transfer.capture")
    copying = Later("transfer.backup")
    counterfactual = Later("check.whatif")
    erasing = Later("erasure.erase")
    identity = Later("govern.identity")
    decide = Later("review.decide")
    policies = Later("govern.policy")
    proving = Later("witnessed.prove")
    read = Later("read")
    recovering = Later("govern.recover")
    reliance = Later("check.each_source")
    reviewing = Later("review.inbox")
    revise = Later("revise")
    revoking = Later("govern.revoke")
    write = Later("write")
    cascade = Later("review.cascade")
    tokens = Later("govern.tokens")
    upgrading = Later("govern.upgrade")
    verifying = Later("check.verify")
    operations = Later("witnessed.operations")


class Memory(Caller):
    """One project's memory. `dent8.open` makes one. Threads may share it."""

    assert_fact = write.assert_fact
    supersede = write.supersede
    contradict = write.contradict
    derive = write.derive
    remember = write.remember

    reinforce = revise.reinforce
    retract = revise.retract
    expire = revise.expire
    used_in_decision = revise.used_in_decision
    record_retrieval = revise.record_retrieval

    capture = capturing.capture

    get = read.get
    explain = read.explain
    replay = read.replay
    facts = read.facts
    conflicts = read.conflicts
    search = read.search
    context = brief.context

    inbox = reviewing.inbox
    inbox_item = reviewing.inbox_item
    waiting = reviewing.waiting
    approve = decide.approve
    reject = decide.reject
    dependants = cascade.dependants
    retract_cascade = cascade.retract_cascade
    quarantine = cascade.quarantine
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
    upgrade = upgrading.upgrade

    add_witness = operations.add_witness
    remove_witness = operations.remove_witness
    accept_witness = operations.accept_witness
    send_to_witnesses = operations.send_to_witnesses
    witness_status = operations.witness_status
    publish_head = operations.publish_head
    verify_published = operations.verify_published
