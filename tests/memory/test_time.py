"""Freshness, renewal, the TTL ceilings, and reads at another time."""

import pytest
from support.forging import set_policy
from support.world import START, refusal

from dent8.core.policy import Rule
from dent8.core.times import DAY

DB = ("repo:shop", "database")


def freshness(world, **when):
    return world.agent.explain(*DB, **when).freshness


def test_a_fact_is_stale_from_the_moment_its_ttl_ends_and_is_still_active(world):
    world.owner.assert_fact(*DB, "postgres", ttl="7d")

    assert freshness(world, valid_at=START + 7 * DAY - 1) == "fresh"
    world.wait("7d")
    assert (freshness(world), world.agent.explain(*DB).lifecycle) == ("stale", "Active")
    assert world.agent.context().omitted["stale"] == 1
    assert "stale)" in world.agent.context(include_stale=True).trusted_text


@pytest.mark.parametrize(
    ("term", "days"),
    [
        ({"ttl": "7d", "observed_at": START - DAY}, 6),
        ({"ttl": "7d", "observed_at": START - DAY, "valid_from": START + DAY}, 8),
        ({"ttl": "7d", "valid_to": START + 2 * DAY}, 2),
        ({"expires_at": START + 3 * DAY, "valid_to": START + 400 * DAY}, 3),
        ({"valid_to": START + 400 * DAY}, 400),
    ],
)
def test_a_fact_ends_at_the_earliest_of_its_bounds(world, term, days):
    world.owner.assert_fact(*DB, "postgres", **term)

    assert world.agent.explain(*DB).expires_at == START + days * DAY


def test_a_fact_is_not_served_before_it_is_valid(world):
    world.owner.assert_fact(*DB, "postgres", valid_from=START + DAY)

    assert (freshness(world), world.agent.context().count) == ("not_yet_valid", 0)
    assert world.agent.context(valid_at=START + DAY).count == 1


def test_a_window_must_end_after_it_starts(world):
    window = {"valid_from": START, "valid_to": START}

    assert refusal(world.owner.assert_fact, *DB, "x", **window).code == "invalid-argument"


def test_staleness_never_lets_a_lower_fact_win(world):
    world.owner.assert_fact(*DB, "postgres", ttl="1d")
    world.enrol("source:ci", "medium").contradict(*DB, "redis")
    world.wait("2d")

    assert refusal(world.agent.assert_fact, *DB, "mongo").code == "insufficient-authority"
    assert world.agent.explain(*DB).value == "postgres"
    assert world.agent.context().count == 0


def test_an_equal_renews_a_stale_fact_and_a_weaker_writer_does_not(world):
    ci = world.enrol("source:ci", "medium")
    first = world.owner.assert_fact(*DB, "postgres", ttl="7d", valid_from=START)
    world.wait("8d")
    for weaker in (world.agent, ci):
        weaker.assert_fact(*DB, "postgres", ttl="30d")
    assert freshness(world) == "stale"

    renewed = world.owner.assert_fact(*DB, "postgres")

    assert renewed.fact_id == first.fact_id
    assert world.agent.explain(*DB).expires_at == START + 15 * DAY
    assert freshness(world, as_of=START + 7 * DAY) == "stale"


@pytest.mark.parametrize("passed", ["valid_to", "expires_at"])
def test_a_renewal_drops_the_end_that_has_passed_and_keeps_the_rest(world, passed):
    ends = {"valid_to": START + 9 * DAY, "expires_at": START + 9 * DAY, passed: START + DAY}
    world.owner.assert_fact(*DB, "postgres", valid_from=START, **ends)
    world.wait("1d")

    world.owner.reinforce(*DB)

    held = world.agent.explain(*DB)
    assert (held.valid_from, held.expires_at) == (START, START + 9 * DAY)


def test_backing_a_fresh_fact_moves_its_end_only_if_a_new_one_is_given(world):
    world.owner.assert_fact(*DB, "postgres", ttl="7d")
    world.wait("1d")

    world.owner.assert_fact(*DB, "postgres")
    assert world.agent.explain(*DB).expires_at == START + 7 * DAY
    world.owner.assert_fact(*DB, "postgres", ttl="never")
    assert world.agent.explain(*DB).expires_at is None


@pytest.mark.parametrize("term", [{"ttl": "91d"}, {"expires_at": START + 90 * DAY + 1}])
@pytest.mark.parametrize("who", ["owner", "agent"])
def test_the_ttl_ceiling_holds_on_every_verb_and_nothing_is_clamped(world, who, term):
    world.owner.assert_fact(*DB, "postgres")
    writer, entries = getattr(world, who), world.entries()

    refused = [
        refusal(writer.assert_fact, "repo:shop", "cache", "redis", **term),
        refusal(writer.assert_fact, *DB, "postgres", **term),
        refusal(writer.supersede, *DB, "mongo", **term),
        refusal(writer.contradict, *DB, "mongo", **term),
        refusal(writer.derive, "repo:shop", "driver", "psycopg", basis=[DB], **term),
        refusal(writer.remember, "Use pnpm", **term),
    ]

    assert {r.code for r in refused} == {"ttl-ceiling-exceeded"}
    assert world.entries() == entries


@pytest.mark.parametrize(
    ("rule", "days"),
    [({}, 90), ({"volatile": True}, 7), ({"volatile": True, "ttl_ceiling": 200 * DAY}, 200)],
)
def test_policy_sets_each_predicates_ceiling(world, rule, days):
    set_policy(world, Rule("database", **rule))

    assert refusal(world.owner.assert_fact, *DB, "x", ttl=f"{days + 1}d").code.startswith("ttl")
    assert world.owner.assert_fact(*DB, "x", expires_at=START + days * DAY).accepted


def test_a_default_ttl_applies_unless_the_writer_gives_one(world):
    set_policy(world, Rule("database", default_ttl=DAY))

    world.owner.assert_fact(*DB, "postgres")
    assert world.agent.explain(*DB).expires_at == START + DAY
    world.owner.supersede(*DB, "mongo", ttl="never")
    assert world.agent.explain(*DB).expires_at is None


def test_each_write_is_judged_by_the_policy_of_its_own_place_in_the_log(world):
    world.agent.assert_fact(*DB, "postgres", ttl="90d")

    set_policy(world, ttl_ceiling=DAY)

    assert world.agent.verify(repair=True).ok
    assert world.believes(*DB) == "postgres"


def test_as_of_shows_what_was_believed_then_through_every_read(world):
    world.wait("1d")
    world.owner.assert_fact(*DB, "postgres")
    world.wait("1d")
    world.agent.contradict(*DB, "mongo")
    world.wait("1d")
    world.owner.supersede(*DB, "redis")
    world.wait("1d")
    world.owner.retract(*DB)

    def then(days):
        when = {"as_of": START + days * DAY}
        return (
            [fact.value for fact in world.agent.facts(**when).facts],
            [fact.value for fact in world.agent.context(**when).facts],
            world.agent.conflicts(**when).count,
            world.agent.search("postgres", **when).count,
        )

    assert then(0) == then(4) == ([], [], 0, 0)
    assert then(1) == (["postgres"], ["postgres"], 0, 1)
    assert then(2) == (["postgres", "mongo"], ["postgres"], 1, 1)
    assert then(3) == (["redis"], ["redis"], 0, 0)
    assert refusal(world.agent.explain, *DB, as_of=START).code == "rejected"
    assert world.agent.replay(*DB, as_of=START + DAY).event_count == 1


def test_a_rival_that_took_over_is_a_rival_before_that_and_the_holder_after(world):
    holder = world.owner.assert_fact(*DB, "postgres").fact_id
    rival = world.enrol("user:bob").contradict(*DB, "mongo").fact_id
    world.wait("1d")
    world.owner.retract(holder)
    assert world.agent.explain(rival, as_of=START).contradicts == holder
    world.wait("1d")
    world.owner.expire(*DB)

    assert world.agent.explain(rival, as_of=START).contradicts == holder
    assert world.agent.explain(rival, as_of=START + DAY).contradicts is None


def test_the_chains_time_never_runs_backwards_with_a_clock(world):
    world.now += DAY
    world.owner.assert_fact(*DB, "postgres")
    world.now -= DAY

    world.owner.supersede(*DB, "mongo")

    assert world.agent.explain(*DB).recorded_at == START + DAY
