"""Random histories of moves, and a team that plays them through the library."""

from collections import Counter
from functools import cache

from hypothesis import strategies as st
from msgspec.structs import replace
from support.model import Belief, Move, Rules, Writer
from support.world import World

import dent8
from dent8.core import events as ev
from dent8.core.authority import DERIVED, Authority, WritePath
from dent8.core.entry import Entry, Envelope
from dent8.core.policy import DEFAULT_POLICY, Rule
from dent8.core.times import DAY
from dent8.keys import KeySigner
from dent8.log.local import LocalLog
from dent8.memory.api import caller_of
from dent8.memory.caller import LIBRARY, Caller
from dent8.store.in_memory import MemoryStore
from dent8.store.protocol import whole_chain
from dent8.trusted.pin import HeldPin, Pin

SUBJECT = "repo:shop"
SLOTS = ("cache", "database", "queue")
VALUES = ("postgres", "mongo", "redis")

STRANGER = Writer("source:stranger", "unknown", signed=False)
AGENT = Writer("source:agent", "low", signed=False)
BOT = Writer("source:bot", "low", signed=True)
CI = Writer("source:ci", "medium", signed=True)
ADA = Writer("user:ada", "high", signed=True)
BOB = Writer("user:bob", "high", signed=True)
CAT = Writer("user:cat", "high", signed=True)
OWNER = Writer("user:owner", "canonical", signed=True)
MEMBERS = (BOT, CI, ADA, BOB, CAT)
WRITERS = (ADA, CI, BOB, OWNER, CAT, STRANGER, BOT)

STATING = ("assert", "supersede", "contradict", "derive")
REVISING = ("reinforce", "retract", "expire")
MODELLED = (*REVISING, "quarantine")
GOVERNING = ("grant", "rotate", "revoke", "compromise", "set_policy")
EVERY = (*MODELLED, *GOVERNING, "erase", "retract_cascade", "approve", "reject", "remember", "use")


@st.composite
def _move(draw, writers, others):
    def one(*choices):
        return draw(st.sampled_from(choices))

    kind, who, slot = one(*"sssssoooow"), one(*writers), one(*SLOTS)
    if kind == "s":
        ttl = one(None, None, None, None, None, 1, 1, 90, 91)
        return Move(who, one(*STATING), slot, one(*VALUES), ttl, one(*SLOTS))
    if kind == "o":
        verb = one(*others)
        return Move(who, verb, slot, one(*VALUES, *[None] * (3 * (verb != "quarantine"))))
    return Move(None, "wait", None, ttl=1)


@st.composite
def histories(draw, others=MODELLED, longest=30):
    """Each has a cast of its own, since a few writers meet one another more often than many."""
    writers = [AGENT, *draw(st.lists(st.sampled_from(WRITERS), min_size=2, max_size=5))]
    return draw(st.lists(_move(writers, others), min_size=longest // 2, max_size=longest))


RULES = st.builds(
    Rules,
    st.sampled_from([(), ("queue",)]),
    st.sampled_from([(), (), (("cache", "medium"),)]),
    st.booleans(),
)


def policy_of(rules):
    floors = dict(rules.floors)
    named = tuple(
        Rule(slot, floor=Authority(floors.get(slot, "unknown")), many_valued=many)
        for slot in SLOTS
        if (many := slot in rules.many_valued) or slot in floors
    )
    return replace(DEFAULT_POLICY, rules=named, entrenchment_gate=rules.gate)


def key_of(writer, generation=0):
    return _key(writer.source, generation)


@cache
def _key(source, generation):
    return KeySigner.generate()


def enrolment(rules):
    paths = (WritePath.HUMAN_EDIT, *DERIVED)
    return [
        *(
            ev.Granted(
                who.source, key_of(who).public_key, ev.Role.MEMBER, Authority(who.level), paths
            )
            for who in MEMBERS
        ),
        ev.PolicySet(policy_of(rules)),
    ]


class Team(World):
    def __init__(self, rules=None, **options):
        super().__init__(owner=key_of(OWNER), **options)
        self.rotations = Counter()
        events = enrolment(rules or Rules())
        caller_of(self.owner).write(lambda builder: builder.events.extend(events), "canonical")

    def play(self, move):
        """What a move did, or the code of its refusal or quarantine."""
        if move.verb == "wait":
            self.now += move.ttl * DAY
            return "waited"
        self.now += 1
        key = key_of(move.who, self.rotations[move.who]) if move.who.signed else None
        memory = self.owner.signing_with(key)
        caller_of(memory).source = move.who.source
        try:
            if move.verb in GOVERNING:
                return self._govern(memory, move).status
            result = self._call(memory, move, authority=move.who.level)
        except dent8.Refused as refused:
            return refused.code.value
        done = "quarantined" if move.verb == "quarantine" else "done"
        return getattr(result, "code", None) or getattr(result, "action", done)

    def _call(self, memory, move, **details):
        if move.verb == "remember":
            return memory.remember(move.value or "Use pnpm", **details)
        if move.verb == "use":
            return memory.used_in_decision(*self._target(move), decision="Chose a driver")
        verb = getattr(memory, "assert_fact" if move.verb == "assert" else move.verb)
        if move.verb in ("approve", "reject"):
            items = (i for i in memory.inbox().items if not i.fact or i.fact.predicate == move.slot)
            return verb([i.shown for i in items if move.value in (None, i.value)][:1], **details)
        if move.verb not in STATING:
            return verb(*self._target(move), **details)
        if move.verb == "derive":
            details["basis"] = [(SUBJECT, move.basis)]
        return verb(SUBJECT, move.slot, move.value, ttl=move.ttl and f"{move.ttl}d", **details)

    def _govern(self, memory, move):
        """The slot and the value only choose whom, or what, the move is about."""
        member, choice = (CI, ADA, BOB)[SLOTS.index(move.slot)], move.value is None
        if move.verb == "rotate":
            rotated = memory.rotate(key_of(move.who, self.rotations[move.who] + 1))
            self.rotations[move.who] += 1
            return rotated
        if move.verb == "set_policy":
            return self.owner.set_policy("many_valued", choice, predicate=move.slot)
        if move.verb == "grant":
            key = key_of(member, self.rotations[member]).public_key
            return memory.grant(member.source, key, max_authority=member.level)
        if move.verb == "compromise":
            return memory.revoke(member.source, compromised=True, last_good=self.now - 5)
        return memory.revoke(member.source)

    def _target(self, move):
        if move.value is None:
            return SUBJECT, move.slot
        facts = self.agent.facts(predicate=move.slot).facts
        return (next((fact.fact_id for fact in facts if fact.value == move.value), "0" * 12),)

    def beliefs(self, only=None):
        found = [
            Belief(
                fact.predicate,
                fact.value,
                fact.authority.value,
                fact.source,
                fact.contradicts is not None,
                fact.freshness == "stale",
                "" if not fact.flag else "suspended" if fact.flag.suspends else "stays",
                self.agent.explain(fact.fact_id).entrenchment,
            )
            for fact in self.agent.facts(only=only).facts
        ]
        return sorted(found, key=lambda belief: belief.slot)


def mirror(team):
    """Another log of the same project, which starts with the team's trusted writes so far."""
    with caller_of(team.owner).log.unchecked() as reader:
        founding, *later = (Entry.parse(link.data).message for link in whole_chain(reader))
    log = LocalLog(MemoryStore(), HeldPin(Pin.of_founding(founding.id)), clock=lambda: team.now)
    log.found(Envelope(founding.data, founding.signature, {}), LIBRARY)
    for message in later:
        log.submit(Envelope(message.data, message.signature, {}), LIBRARY)
    return dent8.Memory(Caller(log))
