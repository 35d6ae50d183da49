"""An operation is shown before it is signed, and then held to what was shown."""

from functools import partial

import pytest
from support.world import refusal

from dent8.memory import revise, write
from dent8.memory.api import caller_of
from dent8.memory.rehearsal import HeldCaller, rehearse
from dent8.memory.review import cascade
from dent8.render.effects import effects

SLOT = ("repo:shop", "queue")


def values(facts):
    return [fact.value for fact in facts]


def done_as_shown(memory, operation):
    held = HeldCaller(caller_of(memory), rehearse(caller_of(memory), operation).marks)
    operation(held)
    return held


@pytest.mark.parametrize("verb", ["retract", "expire", "quarantine", "retract_cascade"])
def test_closing_a_decision_foretells_the_rival_that_takes_its_place(world, verb):
    rabbit = world.owner.assert_fact(*SLOT, "rabbit")
    world.owner.contradict(*SLOT, "kafka")
    world.agent.contradict(*SLOT, "redis")
    foreseen = []

    getattr(world.owner.announcing(foreseen.append), verb)(rabbit.fact_id)

    (line,) = effects(foreseen[0])
    assert line.startswith('Promotes repo:shop queue = "kafka"')
    assert world.believes(*SLOT) == "kafka"


def test_a_rehearsal_shows_every_write_of_a_cascade_and_makes_none(world):
    rabbit = world.owner.assert_fact(*SLOT, "rabbit")
    world.owner.derive("repo:shop", "client", "pika", basis=[SLOT])
    world.agent.derive("repo:shop", "port", "5672", basis=[SLOT])
    world.agent.contradict("repo:shop", "port", "5673")
    operation, size = partial(cascade.retract_cascade, subject=rabbit.fact_id), world.entries()

    outlook = rehearse(caller_of(world.owner), operation)

    assert world.entries() == size
    assert {"rabbit", "pika", "5672"} <= set(values(outlook.ended))
    held = done_as_shown(world.owner, operation)
    assert set(values(held.done.ended)) == set(values(outlook.ended))
    assert not held.offer_undo(rabbit.fact_id)


CHANGES = {
    "a dependant": lambda world: world.agent.derive("repo:shop", "port", "5672", basis=[SLOT]),
    "a rival": lambda world: world.owner.contradict(*SLOT, "kafka"),
    "a pattern": lambda world: world.owner.scope(world.owner.get(*SLOT).fact_id, deny="run:x *"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_write_that_has_come_to_reach_further_is_not_signed(world, change):
    operation = partial(revise.retract, subject=world.owner.assert_fact(*SLOT, "rabbit").fact_id)
    held = HeldCaller(caller_of(world.owner), rehearse(caller_of(world.owner), operation).marks)

    change(world)

    assert refusal(operation, held).code == "write-conflict"
    assert world.believes(*SLOT) == "rabbit"


def test_a_change_that_is_too_weak_is_shown_as_waiting_and_kept_as_a_proposal(world):
    world.owner.assert_fact(*SLOT, "rabbit", authority="canonical")
    bob = world.enrol("user:bob")

    def operation(caller):
        return write.supersede(caller, *SLOT, "kafka")

    outlook = rehearse(caller_of(bob), operation)

    assert (values(outlook.made), outlook.ended) == (["kafka"], ())
    assert "canonical" in outlook.waits
    assert refusal(done_as_shown, bob, operation).proposal


def test_rooting_out_an_approved_note_does_not_bring_it_back_to_review(world):
    note = world.agent.assert_fact(*SLOT, "rabbit")
    world.owner.approve(note.fact_id)

    held = done_as_shown(world.owner, partial(cascade.root_out, fact_id=note.fact_id))

    assert world.believes(*SLOT) is None
    assert world.owner.inbox().count == 0
    assert held.offer_undo(note.fact_id)
    world.owner.undo()
    assert world.believes(*SLOT) == "rabbit"
