"""A key is stolen, and revoked as compromised from its last good write on."""

import pytest
from support.world import refusal

from dent8.core.times import DAY
from dent8.keys import KeySigner

SLOT = ("repo:shop", "database")


def stolen(owner, source, last_good, **more):
    return owner.revoke(source, compromised=True, last_good=last_good, **more)


def values(facts):
    return [fact.value for fact in facts]


@pytest.fixture(autouse=True)
def the_log_still_verifies(world):
    yield
    assert world.agent.verify().findings == ()


def test_a_plain_revocation_keeps_what_was_signed(world):
    grace = world.enrol("user:grace")
    grace.assert_fact(*SLOT, "postgres")

    world.owner.revoke("user:grace")

    assert world.agent.explain(*SLOT).trusted
    assert refusal(grace.retract, *SLOT).code == "identity-rejected"
    assert refusal(world.agent.remember, "x", source="user:grace").code == "unauthenticated-write"


def test_the_thiefs_work_is_quarantined_reopened_and_revoked(world):
    world.owner.assert_fact(*SLOT, "postgres")
    thief = world.enrol("user:grace")
    good = thief.assert_fact("repo:shop", "language", "python").fact_id
    thief.supersede(*SLOT, "mongo")
    world.agent.derive("repo:shop", "driver", "pymongo", basis=[SLOT])
    thief.grant("user:mallory", (key := KeySigner.generate()).public_key)
    thief.signing_with(key).assert_fact("repo:shop", "registry", "evil.example")
    entries = world.entries()

    foreseen = stolen(world.owner, "user:grace", good[:12], dry_run=True)
    assert (foreseen.accepted, world.entries()) == (False, entries)
    report = stolen(world.owner, "user:grace", good[:12])

    for told in (foreseen, report):
        assert values(told.quarantined) == ["mongo", "pymongo", "evil.example"]
        assert values(told.reopened) == ["postgres"]
        assert told.revoked == ("user:grace", "user:mallory")
    assert values(world.agent.facts().facts) == ["python"]
    again = refusal(world.owner.grant, "user:grace", thief.signer.public_key)
    assert "compromised" in again.message


def test_the_last_good_write_is_a_write_a_fact_or_a_time(world):
    grace = world.enrol("user:grace")
    facts = []
    for number in range(3):
        world.wait("1d")
        facts.append(grace.assert_fact("repo:shop", f"rule {number}", str(number)).fact_id)
    listed = world.agent.signed_writes("user:grace", limit=2)

    def lost(last_good):
        return values(stolen(world.owner, "user:grace", last_good, dry_run=True).quarantined)

    assert (listed.count, listed.writes[0].about) == (3, ("repo:shop rule_1",))
    for spelt in (listed.writes[0].write_id[:12], facts[1].upper(), "-1h", str(world.now - DAY)):
        assert lost(spelt) == ["2"]
    assert lost("None") == ["0", "1", "2"]
    assert refusal(lost, "abcdef012345").code == refusal(lost, "123456789012").code == "rejected"
    assert refusal(lost, "+7d").code == refusal(lost, None).code == "invalid-argument"


def test_only_an_equal_honest_cosigner_saves_a_fact(world):
    thief, equal = world.enrol("user:grace"), world.enrol("user:heidi")
    weaker = world.enrol("ci:tests", "medium")
    thief.grant("user:mallory", (key := KeySigner.generate()).public_key)
    for name, backer in (("equal", equal), ("weaker", weaker), ("crony", thief.signing_with(key))):
        thief.assert_fact("repo:shop", name, name)
        backer.reinforce("repo:shop", name)

    report = stolen(world.owner, "user:grace", "none")

    assert values(report.quarantined) == ["weaker", "crony"]
    assert world.agent.explain("repo:shop", "equal").trusted


def test_the_thiefs_bars_are_lifted_and_honest_ones_stay(world):
    thief, ci = world.enrol("user:grace"), world.enrol("ci:tests", "medium")
    ci.assert_fact(*SLOT, "postgres")
    thief.retract(*SLOT)
    thief.assert_fact("repo:shop", "registry", "evil.example")
    world.owner.retract("repo:shop", "registry")

    stolen(world.owner, "user:grace", "none")

    assert ci.assert_fact(*SLOT, "postgres").trusted
    back = refusal(world.agent.assert_fact, "repo:shop", "registry", "evil.example")
    assert back.code == "withdrawn-value"


def test_a_renewal_by_either_of_two_thieves_is_undone(world):
    world.owner.assert_fact("repo:shop", "mfa", "off", ttl="1d")
    ends = world.agent.explain("repo:shop", "mfa").expires_at
    world.enrol("user:grace").assert_fact("repo:shop", "mfa", "off", ttl="never")
    world.enrol("user:heidi").assert_fact("repo:shop", "mfa", "off", ttl="90d")

    stolen(world.owner, "user:grace", "none")
    report = stolen(world.owner, "user:heidi", "none")

    assert [fact.expires_at for fact in report.restored] == [ends]
    assert world.agent.explain("repo:shop", "mfa").entrenchment == 1


def test_signed_notes_proposals_and_rejections_are_undone_too(world):
    world.agent.assert_fact("repo:shop", "warning", "the key leaked")
    thief = world.enrol("user:grace", "medium")
    thief.remember("An honest note", authority="low")
    good = world.owner.assert_fact(*SLOT, "postgres").fact_id
    thief.remember("A planted note", authority="low")
    refusal(thief.supersede, *SLOT, "mongo")
    thief.retract("repo:shop", "warning")

    report = stolen(world.owner, "user:grace", good)

    assert values(report.quarantined) == ["A planted note", "mongo"]
    assert values(report.reopened) == ["the key leaked"]
    assert values(world.agent.facts().facts) == ["postgres", "An honest note"]
    waiting = {item.value: item.kind for item in world.owner.inbox().items}
    assert (waiting["mongo"], waiting["the key leaked"]) == ("quarantine", "reopened")


def test_the_thiefs_policy_goes_and_later_honest_changes_stay(world):
    world.owner.set_policy("floor", "high", predicate="database")
    thief = world.enrol("user:grace", "canonical", owner=True)
    thief.set_policy("guard", "watch")
    thief.set_policy("floor", "none", predicate="database")
    thief.set_policy("many_valued", "on", predicate="status")
    world.owner.set_policy("brief.budget", 5000)
    world.owner.set_policy("volatile", "on", predicate="status", kind="build")

    report = stolen(world.owner, "user:grace", "none")

    policy = world.agent.policy()
    assert (policy.guard, policy.brief_budget, policy.rule(*SLOT).floor) == ("ask", 5000, "high")
    status = policy.rule("build:main", "status")
    assert (status.volatile, status.many_valued) == (True, False)
    assert {change.name for change in report.policy_changes} == {"guard", "floor", "many_valued"}


def test_policy_returns_that_a_thief_dropped_by_calling_an_honest_key_stolen(world):
    thief = world.enrol("user:grace", owner=True)
    world.enrol("user:heidi", owner=True).set_policy("guard", "block")
    stolen(thief, "user:heidi", "none")
    assert world.agent.policy().guard == "ask"

    stolen(world.owner, "user:grace", "none")

    assert world.agent.policy().guard == "block"


def test_a_thief_cannot_tie_an_honest_owner_to_its_fate(world):
    thief = world.enrol("user:grace", "canonical", owner=True)
    thief.grant("user:owner", owner=True)
    world.owner.assert_fact(*SLOT, "postgres")

    assert stolen(world.owner, "user:grace", "none").revoked == ("user:grace",)
    assert world.agent.explain(*SLOT).trusted


def test_a_thief_that_moved_a_source_to_its_own_key_loses_that_too(world):
    world.enrol("user:heidi").assert_fact(*SLOT, "postgres")
    thief, key = world.enrol("user:grace", owner=True), KeySigner.generate()
    thief.rotate(key.public_key, "user:heidi")
    thief.signing_with(key).assert_fact("repo:shop", "registry", "evil.example")

    report = stolen(world.owner, "user:grace", "none")

    assert report.revoked == ("user:grace", "user:heidi")
    assert values(world.agent.facts().facts) == ["postgres"]


def test_declaring_a_theft_is_no_way_to_powers_that_one_lacks(world):
    grace = world.enrol("user:grace", "canonical", owner=True)
    grace.set_policy("guard", "block")
    grace.grant("user:heidi", KeySigner.generate().public_key)
    world.owner.grant("user:grace", max_authority="medium")
    lesser = world.enrol("user:ivan", "high", owner=True)

    assert refusal(stolen, grace, "user:grace", "none").code == "identity-rejected"
    assert refusal(stolen, lesser, "user:grace", "none").code == "authority-ceiling"
    assert world.agent.policy().guard == "block"
    assert grace.revoke("user:grace").revoked == ("user:grace",)
    assert stolen(world.owner, "user:grace", "none").revoked == ("user:heidi",)


def test_a_sole_owner_replaces_a_stolen_key_in_one_write(world):
    good = world.owner.assert_fact(*SLOT, "postgres").fact_id
    world.owner.assert_fact("repo:shop", "registry", "evil.example")
    key = KeySigner.generate()
    assert "no lasting owner" in refusal(stolen, world.owner, "user:owner", good).message

    report = stolen(world.owner, "user:owner", good, new_key=key)

    assert (values(report.quarantined), report.revoked) == (["evil.example"], ())
    assert refusal(world.owner.remember, "again").code == "identity-rejected"
    assert world.owner.signing_with(key).supersede(*SLOT, "mysql").source == "user:owner"
