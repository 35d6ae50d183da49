import pytest
from support.world import refusal

from dent8.core.times import DAY
from dent8.memory.api import caller_of
from dent8.memory.govern.tokens import TOKEN, _subject, recognise
from dent8.store.protocol import entries_with_bodies


def known(world, token):
    with caller_of(world.agent).view() as view:
        return recognise(view.snapshot, token)


def test_the_log_recognises_a_token_that_it_does_not_hold(world):
    made = world.owner.create_token("source:CI")

    assert TOKEN.fullmatch(made.token)
    assert (known(world, made.token).source, known(world, "dent8_" + "a" * 43)) == (
        "source:ci",
        None,
    )
    with caller_of(world.agent).view() as view:
        assert made.token[6:] not in repr(list(entries_with_bodies(view.snapshot.reader)))
    assert world.agent.facts().count == 0 and "token" not in str(world.agent.context())


def test_a_token_outlives_a_repair_and_the_ttl_ceiling(world):
    made = world.owner.create_token("source:ci")
    world.wait("400d")

    assert world.owner.verify(repair=True).ok
    assert known(world, made.token)


def test_a_token_ends_with_its_term(world):
    made = world.owner.create_token("source:ci", ttl="1d")
    world.wait("2d")

    assert known(world, made.token) is None
    assert world.agent.list_tokens().tokens == ()
    assert "Waiting for review: nothing" in str(world.agent.context())


def test_tokens_are_revoked_by_id_or_by_source(world):
    first, second, third, other = map(world.owner.create_token, ["source:ci"] * 3 + ["source:x"])

    world.owner.revoke_token(first.token_id.upper())
    assert not known(world, first.token) and known(world, second.token)

    world.owner.revoke_token("Source:CI")
    assert not known(world, third.token)
    assert [token.token_id for token in world.agent.list_tokens().tokens] == [other.token_id]
    assert refusal(world.owner.revoke_token, "source:ci").code == "rejected"


@pytest.mark.parametrize("level", ["high", "canonical"])
def test_only_an_owner_makes_a_token(world, level):
    member, guess = world.enrol("user:bob", level), "dent8_" + "b" * 43

    assert refusal(world.agent.create_token, "source:ci").code == "unauthenticated-write"
    assert refusal(member.create_token, "source:ci").code == "identity-rejected"
    member.assert_fact(_subject(guess), "dent8.token", {"source": "source:ci", "read_only": False})
    assert known(world, guess) is None


def test_a_token_cannot_write_under_an_enrolled_name(world):
    assert refusal(world.owner.create_token, "user:owner").code == "invalid-argument"


@pytest.mark.parametrize("fate", ["in force", "expired", "revoked"])
def test_a_sources_next_token_keeps_the_terms_of_its_last(world, fate):
    world.owner.create_token("source:board", read_only=True, ttl="30d")
    world.owner.create_token("source:other")
    world.wait("31d" if fate == "expired" else "1d")
    if fate == "revoked":
        world.owner.revoke_token("source:board")

    renewed = known(world, world.owner.create_token("source:board").token)

    assert (renewed.read_only, renewed.expires_at) == (True, world.now + 30 * DAY)


def test_a_tokens_terms_are_widened_by_naming_them(world):
    world.owner.create_token("source:board", read_only=True, ttl="30d")

    made = world.owner.create_token("source:board", read_only=False, ttl="never")

    token = known(world, made.token)
    assert (token.read_only, token.expires_at) == (False, None)
