"""The events that a verb becomes, in the corners of the table."""

import pytest
from support.world import START, refusal

from dent8.core import events as ev
from dent8.core import plan
from dent8.core.authority import Authority
from dent8.core.fact import Fact, Origin
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


def reasons(world):
    events = world.agent.replay(*DB).events
    return [event.details["reason"] for event in events if event.kind == "fact.superseded"]


def test_a_supersession_gives_its_reason(world):
    ci = world.enrol("ci:tests", "medium")
    world.agent.assert_fact(*DB, "a")
    for writer, value in ((world.agent, "b"), (ci, "c"), (ci, "d"), (world.owner, "e")):
        writer.supersede(*DB, value)

    assert reasons(world) == [
        "newer_observation",
        "slot_moved_on",
        "user_correction",
        "higher_authority",
    ]


def test_contradicting_with_a_value_that_is_there_adds_no_rival(world):
    ci = world.enrol("ci:tests", "medium")
    world.owner.assert_fact(*DB, "postgres")
    world.agent.retract(world.agent.contradict(*DB, "mongo", source="source:a").fact_id)
    first = ci.contradict(*DB, "mongo")

    assert refusal(world.agent.contradict, *DB, "postgres").code == "invalid-argument"
    assert ci.contradict(*DB, "mongo").fact_id == first.fact_id
    assert world.agent.contradict(*DB, "mongo").fact_id == first.fact_id
    assert world.owner.contradict(*DB, "mongo").fact_id != first.fact_id


def test_in_a_many_valued_slot_a_value_meets_its_own_twin(world):
    world.owner.set_policy("many_valued", "on", predicate="database")
    world.owner.assert_fact(*DB, "postgres")
    second = world.owner.assert_fact(*DB, "redis").fact_id

    assert world.owner.assert_fact(*DB, "redis").fact_id == second


def test_a_supersession_names_a_rival_of_its_value_only_if_it_could_close_it(world):
    world.owner.set_policy("many_valued", "on", predicate="database")
    world.owner.assert_fact(*DB, "postgres")
    note = world.agent.assert_fact(*DB, "sqlite").fact_id

    assert world.agent.supersede(*DB, "postgres", replaces=note).closed == (note,)


@pytest.mark.parametrize(("many", "count"), [("off", 2), ("on", 3)])
def test_emptying_a_slot_names_the_holders_equals_newest_first(world, many, count):
    grace, ci = world.enrol("user:grace"), world.enrol("ci:tests", "medium")
    made = [world.owner.assert_fact(*DB, "a"), grace.contradict(*DB, "b"), ci.contradict(*DB, "c")]
    world.owner.set_policy("many_valued", many, predicate="database")

    with caller_of(world.owner).view() as view:
        named = plan.closed_with_slot(view.snapshot.trusted, *DB)

    assert [fact.id for fact in named] == [one.fact_id for one in made[:count]][::-1]


def test_a_lost_race_names_the_present_holder(world):
    old = world.owner.assert_fact(*DB, "a").fact_id
    new = world.owner.supersede(*DB, "b").fact_id

    assert new[:12] in refusal(world.owner.supersede, *DB, "c", replaces=old).message


def test_a_renewal_drops_a_start_that_has_come_and_ends_that_have_passed():
    term = ev.Term(ttl=10, expires_at=START, valid_from=START, valid_to=START + 1)
    fact = Fact("", *DB, Origin("user:ada", Authority.HIGH, 0, 0), term=term)

    assert plan.reinforced(fact, None, Authority.HIGH, START).term == ev.Term(
        10, valid_to=START + 1
    )


def test_only_withdrawn_twins_are_listed_as_returning():
    closer = Origin("user:ada", Authority.HIGH, 0, 0)
    twins = [Fact(name, *DB, closer, closed_by=closer, barred=name == "b") for name in "ab"]

    assert plan.returning(twins) == ("b",)
