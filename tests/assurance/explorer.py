"""Plays every short history over the real core, and checks every law after every write.

`make explore` runs it deeper than the tests do. Histories that leave the model in one state are
continued once. Signatures are stood in for by the key's own text; the rest of the fold is real.
"""

import argparse
import time
from collections import namedtuple
from itertools import product

from assurance import laws
from msgspec.structs import replace
from support.histories import ADA, AGENT, BOB, CAT, CI, OWNER, STRANGER, SUBJECT, enrolment, key_of
from support.model import Belief, Model, Move, Rules

from dent8.core import admission, plan, slots
from dent8.core import events as ev
from dent8.core.authority import ROOTS, Authority, WritePath
from dent8.core.entry import Message, Stamp
from dent8.core.errors import Refusal
from dent8.core.fact import Fact
from dent8.core.fold import fold_trusted
from dent8.core.formats import LATEST
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.rows import Draft, SortedRows
from dent8.core.state import Table
from dent8.core.times import DAY
from dent8.proof.signatures import BadSignature

DB, CACHE, QUEUE = "database", "cache", "queue"
WAIT = Move(None, "wait", None, ttl=1)
SEEN = (ev.EvidenceKind.DIRECT_OBSERVATION,)

Space = namedtuple("Space", "rules moves depth")  # the depth that the tests search to


def every(writers, verbs, slots=(DB,), values=(None,), ttls=(None,), bases=(None,)):
    return [Move(*one) for one in product(writers, verbs.split(), slots, values, ttls, bases)]


ARBITRATING = [
    *every((AGENT, CI, ADA), "assert supersede contradict", values="ab"),
    *every((AGENT, CI, ADA), "reinforce retract expire"),
    *every((CI, ADA), "retract erase quarantine", values="a"),
    *every((STRANGER, OWNER), "assert", values="a"),
]
SPACES = {
    "one slot": Space(Rules(), ARBITRATING, 3),
    "many values": Space(Rules(many_valued=(DB,)), ARBITRATING, 3),
    "custody": Space(
        Rules(),
        [
            *every((AGENT, CI, ADA), "supersede", values="a"),
            *every((AGENT, CI, ADA), "derive", (CACHE,), "a", bases=(DB,)),
            *every((AGENT, CI), "derive", (QUEUE,), "a", bases=(CACHE,)),
            *every((CI,), "retract erase quarantine", values="a"),
            *every((ADA,), "supersede", values="b"),
            *every((ADA,), "reinforce", (CACHE,)),
        ],
        4,
    ),
    "time and policy": Space(
        Rules(floors=((DB, "medium"),), gate=True),
        [
            *every((AGENT, ADA), "assert", values="a", ttls=(1, 91)),
            *every((BOB,), "reinforce"),
            *every((CAT,), "assert supersede", values="b"),
            *every((AGENT,), "contradict", values="b"),
            *every((CAT,), "retract"),
            WAIT,
        ],
        4,
    ),
}


def check_signature(key, data, signature):
    if signature != key:
        raise BadSignature("another key made it")


class QuickSignatures:
    """In the block, a key is its own signature. Real ones would take most of the search's time."""

    def __enter__(self):
        self._real, admission.check_signature = admission.check_signature, check_signature

    def __exit__(self, *error):
        admission.check_signature = self._real


class Node:
    """Memory after some history. Values are kept beside it, since the fold never sees one."""

    def __init__(self, model, rows=({}, {}), values=None, history=(), positions=()):
        self.positions = dict(positions)
        self.model, self.values, self.history = model, values or {}, history
        self.rows = [SortedRows(dict(layer)) for layer in rows]
        self.position, self.now = len(history), model.day * DAY
        self.facts = [
            fact for layer in self.state().layers for fact in layer.each(Table.FACT, Fact)
        ]

    @classmethod
    def founded(cls, rules):
        key, paths = key_of(OWNER).public_key, tuple(WritePath)
        owner = ev.Granted(OWNER.source, key, ev.Role.OWNER, Authority.CANONICAL, paths)
        empty = cls(Model(rules))
        state, _ = empty.fold(empty.message(OWNER, [ev.Founded(ROOTS), owner, *enrolment(rules)]))
        return empty.after(state, empty.model, {}, "founding")

    def drafts(self):
        return Drafts(self.rows[0], self.positions, self.rows[1])

    def state(self):
        return self.drafts().notes

    def after(self, drafts, model, values, move):
        rows = [
            {key: row for key, row in {**old.values, **changes}.items() if row}
            for old, changes in zip(self.rows, laws.changes_in(drafts), strict=True)
        ]
        return Node(model, rows, self.values | values, (*self.history, move), drafts.positions)

    def name(self, index=0):
        return f"{self.position:032x}{index:032x}"

    def message(self, who, events, in_trusted_chain=None):
        level, head = Authority(who.level), self.state().head
        in_trusted_chain = level.trusted if in_trusted_chain is None else in_trusted_chain
        path = WritePath.HUMAN_EDIT if who.signed else WritePath.AGENT_NOTE
        write = ev.Write(LATEST, self.name(), self.now, who.source, level, path, events)
        if head:
            write = replace(write, project=head.project, prev=head.id if in_trusted_chain else None)
        return Message(write, b"", key_of(who).public_key if who.signed else None, self.name())

    def stamp(self, twins=()):
        return Stamp(self.position, self.now, "search", WritePath.AGENT_NOTE, twins=twins)

    def fold(self, message, twins=()):
        drafts = self.drafts()
        with QuickSignatures():
            return drafts, fold(drafts, message, self.stamp(twins))

    def fold_alone(self, message):
        """What a write changes of trusted state, where there is no note and no stamp."""
        draft = Draft(self.rows[0])
        with QuickSignatures():
            fold_trusted(draft, message)
        return dict(draft.changes)

    def assertion(self, who, slot, term=ev.FOREVER, basis=(), returns=()):
        event = ev.Asserted(SUBJECT, slot, self.name(), 900, SEEN, term, basis, returns)
        return event, ev.fact_id(event, self.name(), who.source, Authority(who.level))

    def alike(self, slot, value):
        return [f for f in self.facts if f.predicate == slot and self.values.get(f.id) == value]

    def beliefs(self):
        state = self.state()
        return [
            Belief(
                slot,
                self.values[fact.id],
                fact.authority,
                fact.origin.source,
                fact.rival,
                fact.freshness(self.now) == "stale",
                "" if not fact.flag else "suspended" if fact.flag.suspends else "stays",
                fact.origin.signed + len(fact.cosigners),
            )
            for slot in (CACHE, DB, QUEUE)
            for fact in state.live(SUBJECT, slot)
        ]


class Door:
    """What the library does before the fold: it finds the facts that a move means."""

    def __init__(self, node, move):
        self.node, self.move, self.notes = node, move, node.state()
        self.level = Authority(move.who.level)
        self.in_trusted_chain = self.level.trusted
        self.layer = self.notes.trusted if self.in_trusted_chain else self.notes
        self.values, self.twins = {}, ()

    def events(self):
        """The events, or the code of a refusal that needs no fold."""
        verb = self.move.verb
        if verb in ("assert", "supersede", "contradict", "derive"):
            return self._stating()
        found = self._meant(slots.holders if verb == "reinforce" else plan.closed_with_slot)
        if not found or (verb == "reinforce" and self.in_trusted_chain and not found[0].trusted):
            return "rejected"
        if verb == "reinforce":
            return [plan.reinforced(fact, None, self.level, self.node.now) for fact in found]
        self.in_trusted_chain &= any(fact.trusted for fact in found)
        if verb == "erase":
            self._name_twins(lambda note: True)
        closing = {
            "retract": lambda name: ev.Retracted(name, "user_deleted"),
            "expire": lambda name: ev.Expired(name, "policy_retention"),
            "erase": ev.Erased,
            "quarantine": ev.Quarantined,
        }
        return [closing[verb](fact.id) for fact in found]

    def _meant(self, pick, slot=None):
        if slot is None and self.move.value:
            live = self.notes.live(SUBJECT, self.move.slot)
            return [fact for fact in live if self.node.values[fact.id] == self.move.value][:1]
        slot = slot or self.move.slot
        return pick(self.layer, SUBJECT, slot) or pick(self.notes, SUBJECT, slot)

    def _name_twins(self, wanted):
        alike = self.node.alike(self.move.slot, self.move.value) if self.in_trusted_chain else ()
        self.twins = tuple(fact.id for fact in alike if not fact.trusted and wanted(fact))

    def _stating(self):
        node, move, basis = self.node, self.move, ()
        if move.verb == "derive":
            if not (parents := self._meant(slots.holders, move.basis)):
                return "rejected"
            basis = tuple(fact.id for fact in parents if fact.trusted or not self.in_trusted_chain)
        alike = (fact for fact in node.alike(move.slot, move.value) if fact.open or fact.barred)
        twins = [fact for fact in alike if fact.trusted or not self.in_trusted_chain]
        term = ev.Term(move.ttl and move.ttl * DAY)
        new, name = node.assertion(move.who, move.slot, term, basis, plan.returning(twins))
        self.values = {name: move.value}
        self._name_twins(lambda note: note.open or note.barred)
        verb = move.verb.replace("derive", "assert")
        events = plan.plan_statement(
            self.layer, verb, new, name, self.level, node.now, twins, None, bool(move.ttl)
        )
        return events.code if isinstance(events, Refusal) else events


def play(node, move):
    """The node that a move leads to, once every law has been checked. None if nothing is stored."""
    model = node.model.copy()
    expected = model.play(move)
    if move is WAIT:
        return node.after(node.drafts(), model, {}, move)
    door = Door(node, move)
    if isinstance(events := door.events(), str):
        return laws.require(events == expected, "the verdict is the model's")
    message = node.message(move.who, events, door.in_trusted_chain)
    state, outcome = node.fold(message, door.twins)
    refusal = outcome if isinstance(outcome, Refusal) else outcome.refusal
    verdict = refusal.code if refusal else ev.kind_of(events[-1]).removeprefix("fact.")
    laws.check_write(node, message, state, outcome)
    laws.require(verdict == expected, "the verdict is the model's")
    if refusal is outcome:
        return None
    after = node.after(state, model, door.values, move)
    laws.check_step(node, after, message, outcome)
    laws.require(after.beliefs() == model.beliefs(), "the beliefs are the model's")
    return after


def explore(space, depth=None):
    """Returns how many states were continued and moves played, or raises `laws.Broken`."""
    frontier, seen, states, played = [Node.founded(space.rules)], set(), 0, 0
    for left in reversed(range(depth or space.depth)):
        nodes, frontier = frontier, []
        for node in nodes:
            states, move = states + 1, "a forgery"
            try:
                laws.check_forgeries(node)
                for move in space.moves:
                    played += 1
                    if (after := play(node, move)) and left:
                        key = (after.model.summary(), any(fact.proposed for fact in after.facts))
                        if key not in seen:
                            seen.add(key)
                            frontier.append(after)
            except laws.Broken as broken:
                broken.add_note("\n".join(map(str, (*node.history, move))))
                raise
    return states, played


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deeper", type=int, default=1, help="moves beyond the tests' depth")
    deeper = parser.parse_args().deeper
    for title, space in SPACES.items():
        started = time.process_time()
        states, played = explore(space, space.depth + deeper)
        print(
            f"{title}: {len(space.moves)} moves, depth {space.depth + deeper}, {states:,} states, "
            f"{played:,} moves played, no law broken ({time.process_time() - started:.0f} s)",
            flush=True,
        )
