"""Random histories of moves, and a team that plays them through the library."""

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
from dent8.store.protocol import entries_with_bodies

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
WRITERS = (AGENT, ADA, AGENT, BOB, CI, CAT, STRANGER, BOT, OWNER)

STATING = ("assert", "supersede", "contradict", "derive")
REVISING = ("reinforce", "retract", "expire")


def moves(stating=STATING, revising=REVISING):
    who, slot, value = map(st.sampled_from, (WRITERS, SLOTS, VALUES))
    ttl = st.sampled_from((None, None, None, None, 1, 1, 90, 91))
    states = st.builds(Move, who, st.sampled_from(stating), slot, value, ttl, slot)
    revises = st.builds(Move, who, st.sampled_from(revising), slot, st.none() | value)
    waits = st.just(Move(None, "wait", None, ttl=1))
    return st.sampled_from([states] * 6 + [revises] * 3 + [waits]).flatmap(lambda kind: kind)


def histories(longest=30, **verbs):
    return st.lists(moves(**verbs), min_size=longest // 3, max_size=longest)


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


@cache
def key_of(writer):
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
        events = enrolment(rules or Rules())
        self.owner.write(lambda composer: composer.events.extend(events), "canonical")

    def play(self, move):
        """The action that a move had, or the code of its refusal."""
        if move.verb == "wait":
            self.now += move.ttl * DAY
            return "waited"
        self.now += 1
        memory = self.owner.signing_with(key_of(move.who) if move.who.signed else None)
        try:
            return self._call(memory, move, authority=move.who.level, source=move.who.source)
        except dent8.Refused as refused:
            return refused.code.value

    def _call(self, memory, move, **details):
        verb = getattr(memory, "assert_fact" if move.verb == "assert" else move.verb)
        if move.verb not in STATING:
            return verb(*self._target(move), **details).action
        if move.verb == "derive":
            details["basis"] = [(SUBJECT, move.basis)]
        return verb(
            SUBJECT, move.slot, move.value, ttl=move.ttl and f"{move.ttl}d", **details
        ).action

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


def stored_writes(memory):
    """Every entry of a log, with the envelope that would send it again."""
    with memory.log.unchecked() as reader:
        entries = [(Entry.parse(row.data), bodies) for row, bodies in entries_with_bodies(reader)]
    return [(e, Envelope(e.message.data, e.message.signature, bodies)) for e, bodies in entries]
