"""Grants, delegation, rotation, several owners and the recovery key."""

import pytest
from support.world import refusal

from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.governance import grant_for_key
from dent8.core.times import DAY
from dent8.keys import KeySigner
from dent8.log.commit import PlannedWrite
from dent8.memory.api import caller_of

SLOT = ("repo:shop", "database")


def new_key():
    return KeySigner.generate().public_key


def standing(world):
    return {grant.source: grant.standing for grant in world.agent.grants().grants}


def delegate(member, source, **terms):
    key = KeySigner.generate()
    member.grant(source, key.public_key, **terms)
    return member.signing_with(key)


def dated(memory, at):
    """A write whose signer chose its time."""
    with caller_of(memory).view() as view:
        head, grant = (
            view.snapshot.head,
            grant_for_key(view.snapshot.trusted, memory.signer.public_key),
        )
    fields = (grant.source, grant.ceiling, "human_edit", (ev.Rotated(grant.source, new_key()),))
    write = ev.Write(head.format, "0" * 32, at, *fields, head.project, head.id)
    return PlannedWrite(write, {}).sealed(memory.signer)


@pytest.mark.parametrize(
    ("terms", "authority", "path"),
    [
        ({}, "high", "human_edit"),
        ({"ci": True}, "medium", "tool_result_verified"),
        ({"max_authority": "low"}, "low", "agent_note"),
        ({"owner": True}, "high", "human_edit"),
    ],
)
def test_a_grant_decides_the_level_and_the_write_path(world, terms, authority, path):
    grace = delegate(world.owner, "User:Grace", **terms)

    basis = grace.assert_fact(*SLOT, "postgres").fact_id
    derived = grace.derive("repo:shop", "driver", "psycopg", basis=[basis], write_path="reflection")

    fact = world.agent.explain(*SLOT)
    assert (fact.source, fact.authority, fact.write_path) == ("user:grace", authority, path)
    assert fact.signed and derived.accepted


def test_ci_cannot_pass_for_a_person(world):
    ci = delegate(world.owner, "ci:tests", ci=True)

    assert ci.assert_fact(*SLOT, "mongo", write_path="human_edit").code == "forged-path"
    assert refusal(ci.assert_fact, *SLOT, "mongo", authority="high").code == "authority-ceiling"


def test_a_scope_holds_for_every_verb_and_can_be_widened(world):
    world.owner.assert_fact(*SLOT, "postgres")
    grace = world.enrol("user:grace", scope=["Build:*", "repo:docs"])

    assert grace.assert_fact("build:main", "status", "green").trusted
    assert refusal(grace.supersede, *SLOT, "mongo").code == "scope-violation"
    assert refusal(grace.retract, *SLOT).code == "scope-violation"
    assert refusal(grace.assert_fact, "repo:docs2", "tool", "x").code == "scope-violation"

    assert world.owner.grant("user:grace", scope="*").action == "changed"
    assert grace.supersede(*SLOT, "mongo").trusted


def test_expiry_is_judged_at_the_writes_place_in_the_chain(world):
    grace = world.enrol("user:grace", expires_at="+7d")
    grace.assert_fact(*SLOT, "postgres")
    world.wait("7d")

    assert refusal(grace.supersede, *SLOT, "mongo").code == "identity-rejected"
    assert standing(world)["user:grace"] == "expired"
    assert world.agent.explain(*SLOT).trusted
    assert world.agent.verify(repair=True).ok


def test_an_expired_key_cannot_date_a_write_back(world):
    grace = world.enrol("user:grace", expires_at="+7d")
    before = world.now + DAY
    world.wait("8d")
    assert (
        "clock"
        in refusal(caller_of(grace).log.submit, dated(grace, before), caller_of(grace).door).message
    )

    world.owner.assert_fact(*SLOT, "postgres")

    assert (
        "dated before"
        in refusal(caller_of(grace).log.append_relayed, [dated(grace, before)]).message
    )
    assert (
        "expired" in refusal(caller_of(grace).log.append_relayed, [dated(grace, world.now)]).message
    )


def test_a_member_cannot_walk_the_chains_time_forward(world):
    grace, heidi = world.enrol("user:grace"), world.enrol("user:heidi")
    caller_of(grace).log.submit(dated(grace, world.now + 299_000), caller_of(grace).door)

    further = dated(heidi, world.now + 2 * 299_000)

    assert "clock" in refusal(caller_of(heidi).log.submit, further, caller_of(heidi).door).message
    assert heidi.assert_fact(*SLOT, "postgres").trusted


@pytest.mark.parametrize(
    "more",
    [
        {"max_authority": "high"},
        {"scope": "repo:*"},
        {"scope": ()},
        {"expires_at": "+31d"},
        {"expires_at": None},
        {"ci": True},
        {"owner": True, "scope": ()},
    ],
    ids=str,
)
def test_no_one_grants_more_than_they_hold(world, more):
    held = {"scope": "repo:shop*", "expires_at": "+30d"}
    grace = world.enrol("user:grace", "medium", **held)

    assert refusal(grace.grant, "user:heidi", new_key(), **held | more).code == "authority-ceiling"
    assert grace.grant("user:heidi", new_key(), **held).grant.max_authority == "medium"
    assert grace.grant("agent:codex", new_key(), **held, max_authority="low").grant.delegated


def test_what_a_member_handed_on_ends_with_its_grant(world):
    grace = world.enrol("user:grace")
    heidi = delegate(grace, "user:heidi")
    delegate(heidi, "user:ivan", max_authority="medium")
    delegate(grace, "user:judy", max_authority="medium")

    narrowed = world.owner.grant("user:grace", max_authority="medium")

    assert narrowed.revoked == ("user:heidi", "user:ivan")
    assert refusal(heidi.assert_fact, *SLOT, "mongo").code == "identity-rejected"
    assert world.owner.revoke("user:grace").revoked == ("user:grace", "user:judy")


def test_a_member_cannot_leave_a_grant_behind_as_it_goes(world):
    grace = world.enrol("user:grace")
    heir = ev.Granted(
        "user:heir", new_key(), ev.Role.MEMBER, Authority.HIGH, (WritePath.HUMAN_EDIT,)
    )

    refusal(
        caller_of(grace).write, lambda write: write.events.extend([ev.Revoked("user:grace"), heir])
    )

    assert "user:heir" not in standing(world)


@pytest.mark.parametrize("victim", ["user:owner", "user:heidi"])
def test_a_member_has_no_say_over_others(world, victim):
    grace = world.enrol("user:grace", "canonical")
    world.enrol("user:heidi", "medium")

    assert refusal(grace.revoke, victim).code == "identity-rejected"
    assert refusal(grace.rotate, new_key(), victim).code == "identity-rejected"
    assert refusal(grace.grant, victim, max_authority="low").code == "identity-rejected"


def test_a_stand_in_owner_cannot_take_over_a_lasting_grant(world):
    world.enrol("user:grace")
    stand_in = delegate(world.owner, "user:temp", owner=True, expires_at="+7d")

    assert refusal(stand_in.rotate, new_key(), "user:owner").code == "identity-rejected"
    assert refusal(stand_in.rotate, new_key(), "user:grace").code == "authority-ceiling"
    assert refusal(stand_in.grant, "user:temp", expires_at="never").code == "authority-ceiling"
    assert stand_in.revoke("user:grace").revoked == ("user:grace",)


def test_the_last_lasting_owner_cannot_leave(world):
    delegate(world.owner, "user:temp", owner=True, expires_at="+7d")
    assert "no lasting owner" in refusal(world.owner.revoke, "user:owner").message
    assert "no lasting owner" in refusal(world.owner.grant, "user:owner", owner=False).message

    grace = delegate(world.owner, "user:grace", owner=True)
    grace.revoke("user:owner")

    assert refusal(world.owner.assert_fact, *SLOT, "x").code == "identity-rejected"
    assert grace.grant("ci:tests", new_key(), ci=True).accepted


def test_rotation_keeps_the_source_and_retires_the_old_key(world):
    grace, key = world.enrol("user:grace"), KeySigner.generate()
    grace.assert_fact(*SLOT, "postgres")

    grace.rotate(key)

    assert refusal(grace.supersede, *SLOT, "mongo").code == "identity-rejected"
    assert world.agent.explain(*SLOT).trusted
    assert grace.signing_with(key).supersede(*SLOT, "mysql").source == "user:grace"
    assert "already speaks" in refusal(world.owner.grant, "user:x", grace.signer.public_key).message


def test_ones_own_key_moves_only_to_a_key_that_has_signed(world):
    class Mismatched:
        public_key, instant, sign = new_key(), True, KeySigner.generate().sign

    assert "lock you out" in refusal(world.owner.rotate, new_key()).message
    assert refusal(world.owner.rotate, Mismatched()).code == "key-unusable"
    assert "rotate" in refusal(world.owner.grant, "user:owner", new_key(), owner=True).message
    assert world.entries() == 1


@pytest.mark.parametrize(
    ("source", "terms", "code"),
    [
        ("source:agent", {}, "identity-rejected"),
        (" ", {}, "invalid-argument"),
        ("user:x", {"public_key": "ssh-ed25519 AAAA"}, "key-unusable"),
        ("user:x", {"public_key": None}, "invalid-argument"),
        ("user:x", {"expires_at": "-1d"}, "invalid-argument"),
        ("user:x", {"scope": "re*po:shop"}, "invalid-argument"),
        ("user:x", {"scope": [f"repo:{n}" for n in range(101)]}, "invalid-argument"),
        ("user:x", {"scope": "repo:ghp_" + "aB3xK9mQ2" * 4}, "content-rejected"),
        ("user:x", {"owner": True, "ci": True}, "invalid-argument"),
        ("user:x", {"owner": True, "max_authority": "low"}, "identity-rejected"),
    ],
)
def test_a_bad_grant_is_refused_by_name_and_writes_nothing(world, source, terms, code):
    assert refusal(world.owner.grant, source, **{"public_key": new_key()} | terms).code == code
    assert world.entries() == 1


def test_an_agent_governs_nothing(world):
    agent = world.agent
    attempts = [
        refusal(agent.grant, "user:me", new_key()),
        refusal(agent.rotate, new_key(), "user:owner"),
        refusal(agent.revoke, "user:owner"),
        refusal(agent.set_policy, "guard", "watch"),
    ]

    assert {attempt.code for attempt in attempts} == {"unauthenticated-write"}
