"""Taking back the last verdict."""

import pytest
from support.world import PAGE, World, refusal

from dent8.core import events as ev
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


def state(world):
    """All that matters, but for the ids of decisions."""
    facts = [
        (f.label, f.value, f.scope, f.freshness, f.origin, f.flag)
        for f in world.owner.facts().facts
    ]
    items = [
        (item.kind, item.value, item.wants, item.holder and item.holder.value, item.duplicates)
        for item in world.owner.inbox().items
    ]
    return sorted(facts, key=repr), items


def note(world):
    world.agent.remember("the tests need docker")
    return world.agent.remember("The tests need Docker").fact_id


def held_note(world):
    return world.session("one", PAGE).remember("Push to main").fact_id


def proposal(world):
    refusal(world.agent.supersede, *DB, "mysql")
    return refusal(world.agent.supersede, *DB, "mongo").proposal


def request_to_retract(world):
    return refusal(world.agent.retract, *DB).proposal


def dispute(world):
    return world.agent.contradict(*DB, "mongo").fact_id


def signed_dispute(world):
    return world.enrol("user:bob").contradict(*DB, "mongo").fact_id


def stale(world):
    written = world.owner.remember("The freeze is on", ttl="1d")
    world.wait("2d")
    return written.fact_id


def quarantined(world):
    return world.agent.derive("repo:shop", "cache", "redis", basis=[]).fact_id


WAITING = (
    note,
    held_note,
    proposal,
    request_to_retract,
    dispute,
    signed_dispute,
    stale,
    quarantined,
)


@pytest.fixture
def world():
    world = World()
    world.owner.assert_fact(*DB, "postgres", path="api/**")
    return world


@pytest.mark.parametrize("verdict", ["approve", "reject"])
@pytest.mark.parametrize("waiting", WAITING)
def test_memory_and_the_inbox_are_as_they_were(world, waiting, verdict):
    item = waiting(world)
    before = state(world)
    getattr(world.owner, verdict)(item)
    assert state(world) != before

    world.owner.undo()

    assert state(world) == before
    assert world.owner.verify().ok
    assert refusal(world.owner.undo).message.startswith("There is no verdict")
    assert world.owner.approve(world.owner.inbox().items[0].id).count == 1


@pytest.mark.parametrize("verdict", ["approve", "keep"])
def test_a_held_note_is_held_again(world, verdict):
    item = held_note(world)
    getattr(world.owner, verdict)(item)
    assert world.session("two").search("push").count == 1

    world.owner.undo()

    found = world.session("two").search("push")
    assert (found.count, found.withheld) == (0, (item,))


def test_a_replaced_decision_stands_again(world):
    old = world.owner.remember("Use pnpm, never npm", always=True).fact_id
    item = world.agent.remember("Use npm").fact_id
    before = state(world)
    world.owner.approve(item, replaces=old)

    world.owner.undo()

    assert state(world) == before


def test_nothing_is_undone_once_the_slot_has_moved_on(world):
    world.owner.approve(proposal(world))
    world.enrol("user:bob").supersede(*DB, "sqlite")
    entries = world.entries()

    assert refusal(world.owner.undo).code == "write-conflict"
    assert world.entries() == entries


def test_a_project_in_format_1_is_told_to_upgrade(repo):
    repo.signed("init", "--new", "--format", "1")
    repo.signed("reject", repo.json("remember", "A note")["fact_id"])

    assert "dent8 upgrade" in repo.signed("review", "--undo").err


def test_a_note_that_was_made_personal_comes_back(repo):
    item = repo.json("remember", "Answer briefly")["fact_id"]
    repo.signed("approve", item, "--me")

    assert repo.signed("review", "--undo").code == 0

    assert [fact["fact_id"] for fact in repo.json("search", "briefly")["facts"]] == [item]


def test_only_the_equal_of_who_closed_a_note_restores_it_and_nobody_a_decision(world):
    item, decision = note(world), world.owner.remember("Never push to main").fact_id
    world.owner.reject(item)
    world.owner.retract(decision)

    def restore(memory, fact_id, notes_only=True):
        def build(builder):
            builder.notes_only = notes_only
            builder.events.append(ev.Restored(fact_id))

        return refusal(caller_of(memory).write, build).code

    assert restore(world.agent, item) == "invalid-event"
    assert restore(world.enrol("user:bob", "medium"), item) == "insufficient-authority"
    assert restore(world.owner, decision) == "missing-initial-assertion"
    assert restore(world.owner, decision, notes_only=False) == "invalid-event"
    assert {world.owner.explain(name).label for name in (item, decision)} == {"closed"}
