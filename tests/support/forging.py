"""Writes built by hand, as a client that skips the library's manners would send them."""

import os

from msgspec.structs import replace

import dent8
from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.body import Body, Evidence, Value
from dent8.core.entry import Envelope
from dent8.log.append import RELAY, Door
from dent8.memory.api import caller_of
from dent8.proof.canonical import WRITE_TAG, canonical, commitment, frame

WIRE = Door("test")
SEEN = ev.EvidenceKind.DIRECT_OBSERVATION


class Forgery:
    """One write for a memory's log. It is signed by that memory's key, if there is one."""

    def __init__(self, memory, source, authority, **fields):
        self.memory, self.events, self.bodies = memory, [], {}
        with caller_of(memory).view() as view:
            head, now = view.snapshot.head, view.snapshot.now
        level = Authority(authority)
        path = "human_edit" if memory.signer else "agent_note"
        nonce, prev = os.urandom(16).hex(), head.id if level.trusted else None
        write = ev.Write(head.format, nonce, now, source, level, path, (), head.project, prev)
        self.write = replace(write, **fields)

    def body(self, value=None, **fields):
        """Commits to a body for the next event."""
        body = Body(value and Value.of(value), **fields)
        self.bodies[len(self.events)] = salted = body.salted(os.urandom(32))
        return commitment(salted)

    def asserts(self, value, predicate="database", subject="repo:shop", **fields):
        """Adds an assertion, and returns the id that its fact would have."""
        body = self.body(value, evidence=(Evidence(SEEN, "test"),))
        event = replace(ev.Asserted(subject, predicate, body, 900, (SEEN,), ev.FOREVER), **fields)
        self.add(event)
        return ev.fact_id(event, self.write.nonce, self.write.source, self.write.authority)

    def supersedes(self, old, by, same_value=False):
        return self.add(ev.Superseded(old, by, "user_correction", same_value))

    def contradicts(self, holder, by):
        return self.add(ev.Contradicted(holder, by, "same_predicate_different_value"))

    def retracts(self, fact):
        return self.add(ev.Retracted(fact, "user_deleted"))

    def add(self, *events):
        self.events += events
        return self

    def envelope(self, edit=lambda data: data):
        data, signer = edit(canonical(replace(self.write, events=self.events))), self.memory.signer
        return Envelope(data, signer and signer.sign(frame(WRITE_TAG, data)), self.bodies)

    def send(self, door=WIRE):
        return send(self.memory, self.envelope(), door)


def send(memory, envelope, door=WIRE):
    """The code of the refusal or the cause of the quarantine, and else "accepted"."""
    try:
        if door is RELAY:
            verdict = caller_of(memory).log.append_relayed([envelope])[0].verdict
        else:
            verdict = caller_of(memory).log.submit(envelope, door).verdict
    except dent8.Refused as refused:
        return refused.code.value
    return verdict.code or verdict.status


def rule_on(memory, *events, authority=None, notes_only=False):
    """Signs events for which the test needs no operation's manners."""

    def build(builder):
        builder.notes_only = notes_only
        builder.events += events

    return caller_of(memory).write(build, authority)[1]


def set_policy(world, *rules, **settings):
    with caller_of(world.owner).view() as view:
        policy = replace(view.snapshot.trusted.policy, rules=rules, **settings)
    rule_on(world.owner, ev.PolicySet(policy))
