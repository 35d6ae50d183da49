"""A replacement that is valid from a later date leaves the old fact standing until then."""

import pytest
from support.world import refusal

SLOT = ("repo:shop", "database")


def briefed(world, **when):
    return [fact.value for fact in world.agent.context(**when).facts]


@pytest.fixture
def old(world):
    return world.owner.assert_fact(*SLOT, "postgres").fact_id


@pytest.fixture
def planned(world, old):
    world.wait("1h")
    return world.owner.supersede(*SLOT, "mongo", valid_from="+30d").fact_id


def test_the_old_fact_stands_until_the_new_one_is_valid(world, planned):
    assert briefed(world) == ["postgres"]
    assert briefed(world, valid_at="+31d") == ["mongo"]

    world.wait("30d")

    assert briefed(world) == ["mongo"]
    assert world.agent.get(*SLOT).value == "mongo"
    assert world.agent.search("postgres").count == 0


def test_every_read_serves_it_meanwhile(world, old, planned):
    agent = world.agent

    assert (agent.get(*SLOT).fact_id, agent.get(*SLOT).freshness) == (old, "fresh")
    assert agent.explain(*SLOT).fact_id == agent.replay(*SLOT).current.fact_id == old
    assert (agent.explain(old).trusted, agent.explain(old).superseded_by) == (True, planned)
    assert agent.explain(old).expires_at == agent.explain(planned).valid_from
    assert [fact.fact_id for fact in agent.search("postgres").facts] == [old]
    assert [fact.fact_id for fact in agent.search("database").facts] == [old, planned]
    assert [(fact.value, fact.freshness) for fact in agent.facts().facts] == [
        ("postgres", "fresh"),
        ("mongo", "not_yet_valid"),
    ]
    assert agent.facts(include_closed=True).count == 2
    assert (agent.conflicts().count, agent.waiting()) == (0, {})


def test_a_read_of_the_past_shows_that_it_stood(world, old, planned):
    world.wait("40d")

    assert briefed(world, as_of="-20d") == ["postgres"]
    assert world.agent.explain(*SLOT, as_of="-20d").fact_id == old
    assert [fact.value for fact in world.agent.search("postgres", as_of="-20d").facts] == [
        "postgres"
    ]


def test_the_write_says_what_stands(world, old):
    written = world.owner.supersede(*SLOT, "mongo", valid_from="+30d")

    assert [fact.fact_id for fact in written.stands] == [old]


def test_so_it_is_when_such_a_proposal_is_approved(world, old):
    proposal = refusal(world.agent.supersede, *SLOT, "mongo", valid_from="+30d").proposal

    world.owner.approve(proposal)

    assert briefed(world) == ["postgres"]
    assert briefed(world, valid_at="+31d") == ["mongo"]


def test_and_when_the_same_value_is_stated_from_a_later_date(world, old):
    world.owner.assert_fact(*SLOT, "postgres", valid_from="+30d", ttl="7d")

    assert briefed(world) == briefed(world, valid_at="+31d") == ["postgres"]
    assert briefed(world, valid_at="+38d") == []


def test_and_for_a_remembered_text(world):
    old = world.owner.remember("Deploy on Fridays").fact_id

    world.owner.remember("Never deploy on Fridays", replaces=old, valid_from="+7d")

    assert briefed(world) == ["Deploy on Fridays"]


def test_and_among_notes(world):
    world.agent.assert_fact(*SLOT, "postgres")

    world.agent.supersede(*SLOT, "mongo", valid_from="+30d")

    held = world.agent.get(*SLOT)
    assert (held.value, held.trusted) == ("postgres", False)
    assert [fact.label for fact in world.agent.search("postgres").facts] == ["note"]


def test_a_note_never_stands_in_for_a_decision(world):
    world.agent.assert_fact(*SLOT, "postgres")

    world.owner.assert_fact(*SLOT, "mongo", valid_from="+30d")

    assert briefed(world) == []
    assert world.agent.get(*SLOT).freshness == "not_yet_valid"


def test_the_old_fact_still_ends_at_its_own_time(world):
    world.owner.assert_fact(*SLOT, "postgres", ttl="7d")
    world.owner.supersede(*SLOT, "mongo", valid_from="+30d")

    assert briefed(world, valid_at="+6d") == ["postgres"]
    assert briefed(world, valid_at="+8d") == []


def test_a_plan_that_is_replaced_before_it_begins_never_takes_effect(world, planned):
    world.owner.supersede(*SLOT, "mysql", valid_from="+60d")

    assert briefed(world) == briefed(world, valid_at="+45d") == ["postgres"]
    assert briefed(world, valid_at="+61d") == ["mysql"]


def test_a_plan_that_has_begun_stands_in_for_the_next(world, planned):
    world.wait("31d")

    world.owner.supersede(*SLOT, "mysql", valid_from="+30d")

    assert briefed(world) == ["mongo"]


def test_what_rests_on_the_old_fact_stays_as_long_as_it_does(world, old):
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[old])
    world.owner.supersede(*SLOT, "mongo", valid_from="+30d")

    assert sorted(briefed(world)) == ["postgres", "psycopg"]
    assert world.owner.waiting() == {"flagged": 1}
    assert briefed(world, valid_at="+31d") == ["mongo"]


def test_but_not_once_another_basis_has_fallen(world, old):
    other = world.owner.assert_fact("repo:shop", "language", "python").fact_id
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[old, other])
    world.owner.supersede(*SLOT, "mongo", valid_from="+30d")

    world.owner.retract(other)

    assert briefed(world) == ["postgres"]


@pytest.mark.parametrize("verb", ["retract", "expire"])
def test_calling_off_the_plan_keeps_the_old_value(world, planned, verb):
    written = getattr(world.owner, verb)(planned)

    assert [fact.value for fact in written.stands] == ["postgres"]
    assert briefed(world) == briefed(world, valid_at="+31d") == ["postgres"]
    assert world.owner.verify().ok


def test_calling_off_the_plan_does_not_start_the_old_ttl_again(world):
    world.owner.assert_fact(*SLOT, "postgres", ttl="7d")
    world.wait("5d")

    world.owner.retract(world.owner.supersede(*SLOT, "mongo", valid_from="+30d").fact_id)

    assert (briefed(world), briefed(world, valid_at="+3d")) == (["postgres"], [])


def test_retracting_the_old_fact_ends_it_and_keeps_the_plan(world, old, planned):
    written = world.owner.retract(old)

    assert [(fact.value, fact.freshness) for fact in written.stands] == [("mongo", "not_yet_valid")]
    assert (briefed(world), briefed(world, valid_at="+31d")) == ([], ["mongo"])
    assert world.owner.verify().ok


def test_retracting_the_slot_ends_both(world, planned):
    written = world.owner.retract(*SLOT)

    assert [fact.value for fact in written.ended] == ["postgres"]
    assert briefed(world) == briefed(world, valid_at="+31d") == []


def test_an_agent_can_end_neither(world, old, planned):
    refusal(world.agent.retract, old)
    refusal(world.agent.retract, planned)

    assert (briefed(world), briefed(world, valid_at="+31d")) == (["postgres"], ["mongo"])
    assert world.owner.waiting() == {"proposal": 1}


@pytest.mark.parametrize("verb", ["erase", "quarantine"])
def test_an_erased_or_quarantined_fact_does_not_stand(world, old, planned, verb):
    getattr(world.owner, verb)(old)

    assert briefed(world) == []


def test_the_command_line_names_what_stands(repo):
    repo.signed("assert", *SLOT, "postgres")

    said = repo.signed("supersede", *SLOT, "mongo", "--valid-from", "2099-01-01").out

    assert 'Until then, this stands: [trusted] repo:shop database = "postgres"' in said
    assert "Closed" not in said


@pytest.mark.parametrize("verb", ["erase", "quarantine", "retract_cascade"])
def test_every_other_way_of_removing_the_plan_keeps_the_old_value(world, planned, verb):
    getattr(world.owner, verb)(planned)

    assert briefed(world) == briefed(world, valid_at="+31d") == ["postgres"]
    assert world.owner.verify().ok


def test_erasing_a_planned_wording_spares_the_one_that_stands(world):
    old = world.owner.remember("Deploy on Fridays").fact_id
    planned = world.owner.remember("Ask Bob first", replaces=old, valid_from="+7d").fact_id

    assert world.owner.erase(planned).erased == (planned,)

    assert briefed(world) == ["Deploy on Fridays"]


def test_erasing_the_slot_keeps_neither(world, planned):
    world.owner.erase(*SLOT)

    assert world.agent.facts().count == 0


def test_what_rested_on_the_old_fact_stays_when_the_plan_is_called_off(world, old):
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[old])
    planned = world.owner.supersede(*SLOT, "mongo", valid_from="+30d").fact_id
    [item] = world.owner.inbox().items
    assert (item.fact.flag.cause, item.fallen.label) == ("basis_to_be_replaced", "trusted")

    world.owner.retract(planned)

    assert sorted(briefed(world, valid_at="+31d")) == ["postgres", "psycopg"]
    world.owner.retract(*SLOT)
    assert briefed(world) == []


def test_but_not_when_the_old_fact_is_ended_early(world, old):
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[old])
    world.owner.supersede(*SLOT, "mongo", valid_from="+30d")

    world.owner.retract(old)

    assert briefed(world) == []


def test_the_old_fact_stands_in_a_log_whose_time_is_ahead(world):
    today = world.now
    world.wait("400d")
    world.owner.remember("Signed under a fast clock")
    world.now = today
    world.owner.assert_fact(*SLOT, "postgres")

    world.owner.supersede(*SLOT, "mongo", valid_from="+3d")
    world.owner.supersede(*SLOT, "mysql", valid_from="+9d")

    assert world.agent.get(*SLOT).value == "postgres"


def test_a_refusal_does_not_pass_the_planned_value_off_as_todays(world, planned):
    message = refusal(world.agent.supersede, *SLOT, "sqlite").message

    assert 'valid only from 2026-03-31 01:00 UTC; until then "postgres" stands' in message
