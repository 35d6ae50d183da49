"""A write outside the trusted chain can be checked long after its signer's grant has changed."""

import pytest
from support.forging import Forgery

from dent8.core.admission import was_signed
from dent8.core.entry import Message
from dent8.keys import KeySigner
from dent8.memory.api import caller_of

DAY = 24 * 60 * 60 * 1000


def message_of(memory, source, authority="low"):
    forgery = Forgery(memory, source, authority)
    forgery.asserts("postgres")
    envelope = forgery.envelope()
    return Message.parse(envelope.write, envelope.signature)


def now(world):
    return caller_of(world.owner).log.clock()


def counts(world, message, later=0):
    with caller_of(world.owner).log.snapshot() as snapshot:
        return was_signed(snapshot.trusted, message, message.write.at + later)


@pytest.fixture
def bob(world):
    key = KeySigner.generate()
    world.owner.grant(
        "user:bob", key.public_key, max_authority="medium", expires_at=now(world) + 2 * DAY
    )
    return world.owner.signing_with(key)


def test_a_signature_outlasts_its_key_unless_that_was_stolen(world, bob):
    message = message_of(bob, "user:bob")

    world.owner.rotate(KeySigner.generate().public_key, source="user:bob")
    assert counts(world, message)

    world.owner.revoke("user:bob", compromised=True, last_good="none")
    assert not counts(world, message)


def test_a_signature_counts_only_within_its_grant(world, bob):
    assert counts(world, message_of(bob, "user:bob"), later=DAY)

    assert not counts(world, message_of(bob, "user:bob"), later=3 * DAY)
    assert not counts(world, message_of(bob, "user:bob", "high"))
    assert not counts(world, message_of(world.owner, "user:bob"))
