"""A decision that could not be pushed outlasts whatever a teammate signs in the meantime."""

import pytest
from support.team import SLOT

QUEUE = ("repo:shop", "queue")


def signs_offline(member, *arguments):
    with member.offline():
        waiting = member.signs(*arguments)
    assert waiting["code"] == "awaiting-review", waiting
    return waiting["proposal"]


def asserted(team):
    mine = signs_offline(team.bob, "assert", *QUEUE, "kafka")
    team.ada.decides("queue", "nats")
    return mine


def superseded(team):
    mine = signs_offline(team.bob, "supersede", *SLOT, "kafka")
    team.ada.signs("supersede", *SLOT, "nats")
    return mine


def remembered_in_place_of_another(team):
    old = team.ada.signs("remember", "Queue with rabbit")["fact_id"]
    team.converges()
    mine = signs_offline(team.bob, "remember", "Queue with kafka", "--replaces", old)
    team.ada.signs("remember", "Queue with nats", "--replaces", old)
    return mine


def approved(team):
    note = team.bob.json("assert", *QUEUE, "kafka")["fact_id"]
    mine = signs_offline(team.bob, "approve", note)
    team.ada.decides("queue", "nats")
    return mine


@pytest.mark.parametrize("clash", [asserted, superseded, remembered_in_place_of_another, approved])
def test_it_waits_beside_the_teammates_and_can_be_approved_by_its_id(team, clash):
    mine = clash(team)

    for told in (team.bob("sync").out, team.bob("review").out):
        assert all(word in told for word in ("kafka", mine[:12], "nats", "user:ada")), told
    assert "kafka" not in team.converges()

    approval = team.bob.signed("approve", mine).out
    assert "nats" in approval.partition("in place of")[2]
    brief = team.converges()
    assert "kafka" in brief and "nats" not in brief
    assert team.bob.proposals() == []
    assert team.bob("verify").code == 0


def test_rejecting_it_keeps_the_teammates_decision(team):
    mine = asserted(team)
    team.bob("sync")

    assert team.bob.signed("reject", mine).code == 0

    assert "nats" in team.converges()
    assert team.bob.json("sync")["waiting"] == []


def test_it_closes_when_the_teammate_decides_the_same(team):
    signs_offline(team.bob, "assert", *QUEUE, "kafka")
    team.ada.decides("queue", "kafka")

    assert team.bob.json("sync")["unpushed"] == 0


def test_it_closes_when_its_signer_decides_again(team):
    asserted(team)
    team.bob("sync")

    team.bob.signs("supersede", *QUEUE, "sqs")

    assert team.bob.proposals() == []


def test_an_agents_proposal_still_closes_when_the_slot_moves_on(team):
    team.bob("supersede", *SLOT, "mongo")
    assert team.bob.proposals() == ["mongo"]
    team.ada.signs("supersede", *SLOT, "mysql")

    team.bob("sync")

    assert team.bob.proposals() == []


def test_a_change_to_a_fact_that_a_teammate_has_retracted_waits_and_says_so(team):
    mine = signs_offline(team.bob, "supersede", *SLOT, "mysql")
    team.ada.signs("retract", *SLOT)

    told = team.bob("sync").out

    assert '"mysql"' in told
    assert 'user:ada has since withdrawn repo:shop database = "postgres"' in told
    assert team.bob.signed("approve", mine).code == 0
    assert "mysql" in team.converges()


def test_a_retraction_waits_when_a_teammate_replaces_the_fact_and_never_takes_theirs(team):
    mine = signs_offline(team.bob, "retract", *SLOT)
    team.ada.signs("supersede", *SLOT, "mysql")

    told = team.bob("sync").out

    assert 'retract repo:shop database = "postgres"' in told
    assert 'replaced by repo:shop database = "mysql" (user:ada' in told
    assert "has been replaced since" in team.bob("review").out
    assert team.bob.signs("approve", mine)["code"] == "terminal-fact"
    assert team.bob.signed("reject", mine).code == 0
    assert "mysql" in team.converges()


def test_a_retraction_follows_a_fact_that_a_teammate_has_only_restated(team):
    mine = signs_offline(team.bob, "retract", *SLOT)
    team.ada.signs("supersede", *SLOT, "postgres", "--ttl", "30d")
    assert team.bob.json("sync")["unpushed"] == 1

    assert team.bob.signed("approve", mine).code == 0

    assert "postgres" not in team.converges()
    assert team.bob.proposals() == []


def test_a_retraction_closes_when_a_teammate_retracts_the_same_fact(team):
    signs_offline(team.bob, "retract", *SLOT)
    team.ada.signs("retract", *SLOT)

    assert team.bob.json("sync")["unpushed"] == 0


REGION = ("repo:shop", "region")


@pytest.fixture
def regions(team):
    """A many-valued slot that holds Oslo and Lima. Returns the id of Lima."""
    with team.ada.at_home(), team.ada.memory() as ada:
        ada.set_policy("many_valued", "on", kind="repo", predicate="region")
    team.ada.signs("assert", *REGION, "Oslo")
    lima = team.ada.signs("assert", *REGION, "Lima")["fact_id"]
    team.converges()
    return lima


def test_in_a_many_valued_slot_it_replaces_the_value_that_it_named(team, regions):
    signs_offline(team.bob, "assert", *REGION, "Quito")
    mine = signs_offline(team.bob, "supersede", *REGION, "Quito", "--replaces", regions)

    assert 'Approving replaces repo:shop region = "Lima"' in team.bob("sync").out
    assert team.bob("verify").code == 0
    assert team.bob.signed("approve", mine).code == 0

    brief = team.converges()
    assert "Oslo" in brief and "Quito" in brief and "Lima" not in brief


@pytest.mark.parametrize("theirs", ["Lima", "Cusco"])
def test_it_follows_that_value_when_a_teammate_restates_or_replaces_it(team, regions, theirs):
    mine = signs_offline(team.bob, "supersede", *REGION, "Quito", "--replaces", regions)
    team.ada.signs("supersede", *REGION, theirs, "--replaces", regions)

    assert f'Approving replaces repo:shop region = "{theirs}"' in team.bob("sync").out
    assert team.bob.signed("approve", mine).code == 0

    brief = team.converges()
    assert "Oslo" in brief and "Quito" in brief and theirs not in brief


def test_a_dispute_in_a_many_valued_slot_keeps_the_value_that_it_disputes(team, regions):
    signs_offline(team.bob, "contradict", *REGION, "Quito")

    assert 'Approving replaces repo:shop region = "Oslo"' in team.bob("sync").out


def test_replacing_several_values_at_once_cannot_wait_and_says_what_can(team, regions):
    with team.bob.offline():
        refused = team.bob.signs("supersede", *REGION, "Quito")

    assert refused["code"] == "remote-unavailable"
    assert "--replaces" in refused["message"]
    assert team.bob.proposals() == []


def scope_of(member, *slot):
    return member.json("explain", *slot)["scope"]


def test_it_keeps_its_scope_even_if_a_teammate_signs_the_same_value_without(team):
    mine = signs_offline(team.bob, "assert", *QUEUE, "kafka", "--path", "api/**")
    team.ada.decides("queue", "kafka")
    team.converges()
    assert 'from everywhere to in "api/**"' in team.bob("review").out

    assert team.bob.signed("approve", mine).code == 0

    team.converges()
    assert scope_of(team.cai, *QUEUE)["paths"] == ["api/**"]
    assert team.bob.proposals() == []


@pytest.mark.parametrize(("options", "paths"), [([], ["api/**"]), (["--everywhere"], [])])
def test_a_replacement_keeps_or_drops_the_scope_as_it_was_signed(team, options, paths):
    team.ada.signs("assert", *QUEUE, "nats", "--path", "api/**")
    team.converges()
    mine = signs_offline(team.bob, "supersede", *QUEUE, "kafka", *options)

    assert team.bob.signed("approve", mine).code == 0

    assert scope_of(team.bob, *QUEUE)["paths"] == paths


def test_a_change_of_scope_says_that_it_needs_the_remote(team):
    fact = team.bob.json("explain", *SLOT)["fact_id"]

    with team.bob.offline():
        ran = team.bob.signed("scope", fact, "--always")

    assert ran.code == 1 and "A change of scope needs the remote" in ran.err
    assert team.bob.proposals() == [] and not scope_of(team.bob, *SLOT)["always"]


def test_a_decision_on_the_lost_side_of_a_fork_comes_back_with_its_scope(team):
    team.ada.decides("runner", "pnpm")
    team.cut_back()
    fact = team.cai.signs("assert", *QUEUE, "kafka", "--path", "api/**")["fact_id"]
    team.cai.signs("scope", fact, "--branch", "main")

    dropped = team.ada.signs("sync", "--repair")["dropped"]

    assert 'applies in "api/**" on branch "main"' in dropped[1]
    (item,) = team.ada.json("review", "--kind", "proposal")["items"]
    team.ada.signs("approve", item["id"])
    assert scope_of(team.ada, *QUEUE)["paths"] == ["api/**"]


def test_an_undo_that_cannot_be_pushed_says_to_try_again_and_then_does_it_all(team):
    note = team.bob.json("assert", *QUEUE, "kafka")["fact_id"]
    team.bob.signs("approve", note)
    with team.bob.offline():
        assert "Undo again later" in team.bob.signs("review", "--undo")["message"]

    team.bob.signs("review", "--undo")

    assert [item["id"] for item in team.bob.json("review")["items"]] == [note]
