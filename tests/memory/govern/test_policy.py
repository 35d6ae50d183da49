from datetime import timedelta

import pytest
from support.world import refusal

import dent8
from dent8.core.times import DAY
from dent8.keys import KeySigner

SLOT = ("repo:shop", "database")


@pytest.mark.parametrize(
    ("name", "typed", "field", "value"),
    [
        ("ttl_ceiling", "30 days", "ttl_ceiling", 30 * DAY),
        ("volatile-ttl-ceiling", timedelta(days=1), "volatile_ttl_ceiling", DAY),
        ("Entrenchment_Gate", "Yes", "entrenchment_gate", True),
        ("require_scanner", True, "require_scanner", True),
        ("brief.notes", " Titles", "brief_notes", "titles"),
        ("brief.budget", "12,000", "brief_budget", 12_000),
        ("guard", "block", "guard", "block"),
    ],
)
def test_each_setting_is_signed_once(world, name, typed, field, value):
    assert len(world.owner.set_policy(name, typed).changes) == 1

    assert getattr(world.agent.policy(), field) == value
    assert not world.owner.set_policy(name, typed).accepted
    assert world.entries() == 2


@pytest.mark.parametrize(
    ("name", "value", "where", "hint"),
    [
        ("colour", "red", {}, "ttl_ceiling"),
        ("floor", "high", {}, "--predicate"),
        ("guard", "ask", {"predicate": "database"}, "many_valued"),
        ("quorum", "1", {}, "witness add"),
        ("guard", "off", {}, "block, ask, watch"),
        ("require_scanner", "maybe", {}, "neither on nor off"),
        ("ttl_ceiling", "90", {}, "no unit"),
        ("brief.budget", "9" * 5000, {}, "1,500"),
        ("brief.budget", True, {}, "1,500"),
        ("guard", "ask", {"kind": "repo"}, "predicate"),
        ("floor", "high", {"predicate": "database", "kind": "repo:shop"}, "before the colon"),
        ("default_ttl", "91d", {"predicate": "database"}, "ceiling"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_bad_setting_is_refused_with_the_way_forward(world, name, value, where, hint):
    assert hint in refusal(world.owner.set_policy, name, value, **where).message
    assert world.entries() == 1


def test_only_an_owner_changes_policy(world):
    member = world.enrol("user:grace", "canonical")

    assert refusal(member.set_policy, "guard", "watch").code == "identity-rejected"


def test_a_floor_holds_until_its_rule_is_removed(world):
    world.owner.set_policy("floor", "high", predicate="Database")
    assert refusal(world.agent.assert_fact, *SLOT, "mongo").code == "below-authority-floor"

    world.owner.remove_rule("database")

    assert world.agent.assert_fact(*SLOT, "sqlite").accepted
    assert refusal(world.owner.remove_rule, "database").code == "rejected"
    assert world.agent.verify().ok


def test_a_rule_for_one_kind_starts_from_the_general_rule(world):
    world.owner.set_policy("floor", "medium", predicate="status")

    world.owner.set_policy("default_ttl", "1d", predicate="status", kind="Build")

    assert refusal(world.agent.assert_fact, "build:main", "status", "red").proposal
    for subject, ends in (("build:main", world.now + DAY), ("repo:shop", None)):
        world.owner.assert_fact(subject, "status", "green")
        assert world.agent.explain(subject, "status").expires_at == ends


def test_a_floor_that_is_raised_later_reaches_the_kinds_that_only_copied_it(world):
    world.owner.set_policy("floor", "low", predicate="status")
    world.owner.set_policy("default_ttl", "1d", predicate="status", kind="build")
    world.owner.set_policy("floor", "none", predicate="status", kind="draft")

    raised = world.owner.set_policy("floor", "high", predicate="status")

    assert {change.kind for change in raised.changes} == {None, "build"}
    assert world.agent.assert_fact("draft:a", "status", "red").accepted
    world.owner.set_policy("floor", "none", predicate="status")
    refused = refusal(world.agent.assert_fact, "build:main", "status", "red")
    assert refused.code == "below-authority-floor"


def test_volatility_and_a_rules_own_ceiling_limit_the_ttl(world):
    world.owner.set_policy("volatile", "on", predicate="database")
    assert refusal(world.owner.assert_fact, *SLOT, "x", ttl="8d").code == "ttl-ceiling-exceeded"

    world.owner.set_policy("ttl_ceiling", "200d", predicate="database")

    assert world.owner.assert_fact(*SLOT, "x", ttl="200d").accepted


def test_a_many_valued_slot_and_an_alarm_on_dissent(world):
    world.owner.set_policy("many_valued", "on", predicate="database")
    world.owner.set_policy("alarm_on_dissent", "on", predicate="database")

    world.owner.assert_fact(*SLOT, "postgres")
    world.owner.assert_fact(*SLOT, "redis")

    assert world.agent.facts().count == 2
    assert refusal(world.agent.contradict, *SLOT, "mongo").code == "canonical-contradiction"


def test_an_owner_who_is_slow_to_sign_does_not_undo_another(world):
    key = world.enrol("user:grace", owner=True).signer

    class Slow:
        public_key, instant = key.public_key, False

        def sign(self, message):
            world.owner.set_policy("guard", "block")
            return key.sign(message)

    world.owner.signing_with(Slow()).set_policy("brief.notes", "all")

    assert (world.agent.policy().guard, world.agent.policy().brief_notes) == ("block", "all")


def entrenched(owner):
    """A fact with two signers, and an equal who is not one of them."""
    others = [owner.signing_with(KeySigner.generate()) for _ in range(2)]
    for name, other in zip(("user:grace", "user:heidi"), others, strict=True):
        owner.grant(name, other.signer.public_key)
    owner.assert_fact(*SLOT, "postgres")
    others[0].reinforce(*SLOT)
    return others[1]


def test_without_the_gate_verify_reports_an_unearned_supersession(world):
    entrenched(world.owner).supersede(*SLOT, "mongo")

    report = world.agent.verify()

    assert report.ok
    assert [advisory.code for advisory in report.advisories] == ["unearned-supersession"]


@pytest.mark.parametrize(("policy", "variable"), [("off", "1"), ("on", "0"), ("on", "")])
def test_the_environment_only_tightens_the_gate(repo, monkeypatch, policy, variable):
    monkeypatch.setenv("DENT8_ENTRENCHMENT_GATE", variable)
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.set_policy("entrenchment_gate", policy)
        newcomer = entrenched(owner)

        assert refusal(newcomer.supersede, *SLOT, "mongo").code == "weaker-entrenchment"
        assert refusal(newcomer.retract, *SLOT).code == "weaker-entrenchment"
        assert owner.supersede(*SLOT, "mysql").accepted
        assert owner.verify().ok
