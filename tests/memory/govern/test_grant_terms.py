"""Changing one term of a grant leaves the others, and a widening is shown before it is signed."""

import pytest
from msgspec.structs import asdict
from support.world import refusal

from dent8.keys import KeySigner

CI = {"ci": True, "scope": "build:*", "expires_at": "+90d"}


def grant_of(world, source):
    return next(grant for grant in world.agent.grants().grants if grant.source == source)


def changed_terms(before, after):
    return {name for name, value in asdict(after).items() if value != getattr(before, name)}


def widened(result):
    return [widening.term for widening in result.widened]


@pytest.mark.parametrize(
    ("named", "changes", "widens"),
    [
        ({}, set(), []),
        ({"expires_at": "+180d"}, {"expires_at"}, ["expiry"]),
        ({"expires_at": "never"}, {"expires_at"}, ["expiry"]),
        ({"expires_at": "+1d"}, {"expires_at"}, []),
        ({"scope": "build:main"}, {"scope"}, []),
        ({"scope": "repo:*"}, {"scope"}, ["scope"]),
        ({"scope": "*"}, {"scope"}, ["scope"]),
        ({"max_authority": "high"}, {"max_authority"}, ["level"]),
        ({"ci": False}, {"write_paths"}, ["write path"]),
    ],
    ids=str,
)
def test_only_the_named_term_changes(world, named, changes, widens):
    world.enrol("ci:tests", "medium", **CI)
    before = grant_of(world, "ci:tests")

    result = world.owner.grant("ci:tests", **named)

    assert changed_terms(before, grant_of(world, "ci:tests")) == changes
    assert widened(result) == widens


def test_an_owner_stays_one_until_told_otherwise(world):
    world.enrol("user:grace", "high", owner=True, expires_at="+7d")

    renewed = world.owner.grant("user:grace", expires_at="+30d").grant

    assert (renewed.role, renewed.max_authority) == ("owner", "high")
    assert world.owner.grant("user:grace", owner=False).grant.role == "member"


def test_making_an_owner_lifts_no_limit_that_is_not_named(world):
    world.enrol("ci:tests", "medium", **CI)
    assert "--scope '*'" in refusal(world.owner.grant, "ci:tests", owner=True).message
    assert "--no-ci" in refusal(world.owner.grant, "ci:tests", owner=True, scope="*").message

    result = world.owner.grant("ci:tests", owner=True, scope="*", ci=False)

    assert widened(result) == ["role", "write path", "scope"]


def test_an_expired_grant_needs_a_new_expiry_and_keeps_the_rest(world):
    world.enrol("ci:tests", "medium", **CI)
    before, key = grant_of(world, "ci:tests"), KeySigner.generate().public_key
    world.wait("91d")
    assert "--expires-at" in refusal(world.owner.grant, "ci:tests", key).message

    after = world.owner.grant("ci:tests", key, expires_at="+90d").grant

    assert changed_terms(before, after) == {"expires_at", "public_key", "fingerprint"}


def test_a_revoked_source_comes_back_with_its_limits(world):
    ci = world.enrol("ci:tests", "medium", **CI)
    before = grant_of(world, "ci:tests")
    world.owner.revoke("ci:tests")

    result = world.owner.grant("ci:tests", ci.signer.public_key)

    assert (result.grant, widened(result)) == (before, ["standing"])


def test_a_revoked_owner_comes_back_as_a_member(world):
    grace = world.enrol("user:grace", "canonical", owner=True)
    world.owner.revoke("user:grace")

    back = world.owner.grant("user:grace", grace.signer.public_key).grant

    assert (back.role, back.max_authority) == ("member", "high")


def test_ci_that_was_lowered_to_notes_is_still_ci_when_it_is_raised(world):
    world.enrol("ci:tests", "medium", **CI)
    before = grant_of(world, "ci:tests")
    world.owner.grant("ci:tests", max_authority="low")

    assert world.owner.grant("ci:tests", max_authority="medium").grant == before


def test_a_new_key_changes_no_term(world):
    world.enrol("ci:tests", "medium", **CI)
    before, keys = grant_of(world, "ci:tests"), [KeySigner.generate().public_key for _ in "ab"]

    world.owner.rotate(keys[0], "ci:tests")
    world.owner.revoke("ci:tests", compromised=True, last_good="none", new_key=keys[1])

    assert changed_terms(before, grant_of(world, "ci:tests")) == {"public_key", "fingerprint"}


def test_an_owner_is_told_that_a_grant_will_outlive_the_member_who_gave_it(world):
    world.enrol("user:grace").grant("user:intern", KeySigner.generate().public_key)

    assert widened(world.owner.grant("user:intern", max_authority="medium")) == ["ends with"]


def test_a_widening_that_is_declined_signs_nothing(world):
    world.enrol("ci:tests", "medium", **CI)
    entries = world.entries()

    declined = refusal(world.owner.grant, "ci:tests", scope="*", confirm=lambda planned: False)

    assert (declined.code, world.entries()) == ("signing-cancelled", entries)
    assert world.owner.grant("ci:tests", scope="build:main", confirm=lambda planned: False).accepted


def test_a_grant_that_is_narrowed_while_the_person_reads_is_shown_again(world):
    world.enrol("ci:tests", "medium", **CI)
    shown = []

    def confirm(planned):
        shown.append(widened(planned))
        if len(shown) == 1:
            world.owner.grant("ci:tests", scope="build:main")
        world.wait("1m")
        return True

    world.owner.grant("ci:tests", scope="build:*", expires_at="+180d", confirm=confirm)

    assert shown == [["expiry"], ["scope", "expiry"]]
