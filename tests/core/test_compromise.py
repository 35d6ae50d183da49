"""The edges of a theft."""

from dent8.core.authority import Authority
from dent8.core.compromise import Theft
from dent8.core.fact import Origin

DB = ("repo:shop", "database")


def test_a_theft_lies_strictly_between_the_last_good_write_and_the_revocation():
    def origin(position, seq=None):
        return Origin("user:grace", Authority.HIGH, 0, position, signed=True, seq=seq)

    theft = Theft("user:grace", 2, 1, origin(None, seq=5))
    positions, between = {1: 10, 5: 20}, [False, True, True, False]

    assert [theft.covers(origin(None, seq), {}) for seq in (2, 3, 4, 5)] == between
    assert [theft.covers(origin(place), positions) for place in (10, 11, 19, 20)] == between


def test_signed_notes_fall_from_the_last_good_fact_on(world):
    grace = world.enrol("user:grace")
    world.owner.remember("The first fact")
    before = grace.remember("Her own note", authority="low")
    good = grace.remember("Her last good fact")
    after = grace.remember("The thief's note", authority="low")
    world.owner.remember("A later fact")

    world.owner.revoke("user:grace", compromised=True, last_good=good.fact_id)

    labels = [world.agent.explain(note.fact_id).label for note in (before, after)]
    assert labels == ["note", "quarantined"]


def test_a_thiefs_rivals_do_not_inherit_its_slot_and_its_dependants_fall_with_it(world):
    thief, ci = world.enrol("user:grace"), world.enrol("ci:tests", "medium")
    good = thief.remember("Good").fact_id
    planted = thief.assert_fact(*DB, "mongo").fact_id
    child = world.owner.derive("repo:shop", "driver", "pymongo", basis=[planted])
    rival = ci.contradict(*DB, "sqlite")
    thief.contradict(*DB, "mysql")

    world.owner.revoke("user:grace", compromised=True, last_good=good)

    labels = [world.agent.explain(one.fact_id).label for one in (child, rival)]
    assert labels == ["quarantined", "closed"]
    assert world.believes(*DB) is None
