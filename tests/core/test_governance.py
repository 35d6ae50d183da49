"""Grants, written by hand as well, so that no operation's manners stand in for a rule."""

import pytest
from msgspec.structs import replace
from support.forging import rule_on
from support.world import refusal

from dent8.core import events as ev
from dent8.core.authority import ROOTS, Authority, WritePath
from dent8.core.governance import grant_for_key
from dent8.core.grants import covers_scope, in_scope
from dent8.core.names import normal_scope
from dent8.keys import KeySigner
from dent8.memory.api import caller_of


def granted(**changes):
    key, paths = KeySigner.generate().public_key, (WritePath.HUMAN_EDIT,)
    return replace(ev.Granted("user:new", key, ev.Role.MEMBER, Authority.HIGH, paths), **changes)


@pytest.mark.parametrize(
    ("event", "code"),
    [
        (granted(source="User:New"), "invalid-event"),
        (granted(scope=("Repo:*",)), "invalid-event"),
        (granted(key=granted().key + " a comment"), "invalid-event"),
        (granted(role=ev.Role.RECOVERY, source="user:gone"), "identity-rejected"),
        (ev.Founded(ROOTS), "identity-rejected"),
        (ev.Rotated("user:nobody", granted().key), "rejected"),
        (ev.Rotated("user:gone", granted().key), "rejected"),
        (ev.Revoked("user:nobody"), "rejected"),
        (ev.Revoked("user:gone"), "rejected"),
    ],
)
def test_not_even_an_owner_can_sign_these(world, event, code):
    world.enrol("user:gone")
    world.owner.revoke("user:gone")

    assert refusal(rule_on, world.owner, event).code == code


def test_a_member_controls_what_it_handed_on_and_nothing_that_another_did(world):
    grace, linus = world.enrol("user:grace"), world.enrol("user:linus")
    grace.grant("user:intern", granted().key)

    assert refusal(linus.revoke, "user:intern").code == "identity-rejected"
    grace.revoke("user:intern")


def test_a_key_that_was_rotated_away_has_no_grant(world):
    old = world.enrol("user:grace").signer.public_key
    world.owner.rotate(new := granted().key, "user:grace")

    with caller_of(world.owner).view() as view:
        assert grant_for_key(view.snapshot.trusted, old) is None
        assert grant_for_key(view.snapshot.trusted, new).seq == 1
        assert view.snapshot.trusted.grant("user:owner").seq == 0


def test_a_scope_is_subjects_and_prefixes():
    assert normal_scope(["repo:a", " * "]) == ()
    assert refusal(normal_scope, ["repo:*a"]).code == "invalid-argument"
    assert in_scope(("repo:ab*",), "repo:abc") and not in_scope(("repo:ab*",), "repo:ac")
    assert not covers_scope(("repo:*",), ("repo:a", "build:a"))
