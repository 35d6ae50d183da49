"""The fold lets a look-alike through, so no door may: not even the one for a teammate's writes."""

import pytest
from msgspec.structs import replace
from support.forging import RELAY, WIRE, Forgery, send

from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.policy import DEFAULT_POLICY, Rule
from dent8.keys import KeySigner


def granted(source="user:bob", scope=()):
    key = KeySigner.generate().public_key
    return ev.Granted(
        source, key, ev.Role.MEMBER, Authority.HIGH, (WritePath.HUMAN_EDIT,), scope=scope
    )


def policy_set(rule):
    return ev.PolicySet(replace(DEFAULT_POLICY, rules=(rule,)))


PLACES = {
    "predicate": lambda write, name: write.asserts("mongo", name),
    "grantee": lambda write, name: write.events.append(granted(f"user:{name}")),
    "scope": lambda write, name: write.events.append(granted(scope=(f"repo:{name}",))),
    "rule": lambda write, name: write.events.append(policy_set(Rule(name))),
    "kind": lambda write, name: write.events.append(policy_set(Rule("port", kind=name))),
}


@pytest.mark.parametrize("door", [WIRE, RELAY], ids=["wire", "relay"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("name", "answer"),
    [("café", "accepted"), ("cafe\u0301", "invalid-event"), ("cаfé", "invalid-event")],
    ids=["normal", "decomposed", "cyrillic"],
)
def test_only_the_normal_spelling_of_a_name_is_appended(world, door, place, name, answer):
    write = Forgery(world.owner, "user:owner", "high")
    PLACES[place](write, name)

    assert send(world.owner, write.envelope(), door) == answer


def test_a_note_cannot_come_from_a_look_alike_of_the_owner(world):
    write = Forgery(world.agent, "user:ｏwner", "low")
    write.asserts("mongo")

    assert write.send() == "invalid-event"
