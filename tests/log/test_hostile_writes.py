"""Writes that the library would never compose. The log judges them all the same."""

import pytest
from msgspec.structs import replace
from support.forging import RELAY, Forgery, send
from support.world import START, World

from dent8.core import events as ev
from dent8.core.times import DAY

DB = ("repo:shop", "database")
MINUTE = 60 * 1000


@pytest.fixture
def held(world):
    """The id of the owner's fact. No test here may change what the brief says of it."""
    fact = world.owner.assert_fact(*DB, "postgres").fact_id
    before = world.agent.context(predicate="database").trusted_text
    yield fact
    assert world.agent.context(predicate="database").trusted_text == before
    assert world.agent.verify().ok


def owners(world, **fields):
    return Forgery(world.owner, "user:owner", "high", **fields)


def agents(world, **fields):
    return Forgery(world.agent, "source:agent", "low", **fields)


def test_a_high_label_cannot_launder_a_note_into_a_slot(world, held):
    note = world.agent.contradict(*DB, "mongo").fact_id

    assert owners(world).supersedes(held, note).send() == "unbacked-supersession"


def test_a_high_label_cannot_launder_a_medium_fact_into_a_slot(world, held):
    weak = world.enrol("source:ci", "medium").assert_fact("repo:shop", "cache", "redis").fact_id

    assert owners(world).supersedes(held, weak).send() == "laundered-authority"


def test_a_successor_comes_from_the_same_write_and_the_same_slot(world):
    held = world.owner.assert_fact(*DB, "postgres").fact_id
    earlier = world.owner.contradict(*DB, "mongo").fact_id
    elsewhere = owners(world)
    elsewhere.supersedes(held, elsewhere.asserts("redis", "cache"))

    assert elsewhere.send() == "fact-shape-mismatch"
    assert owners(world).supersedes(held, earlier).send() == "invalid-event"


def test_a_bare_assertion_cannot_plant_a_twin_beside_the_holder(world, held):
    for write, code in ((agents(world), "insufficient"), (owners(world), "uniqueness")):
        write.asserts("mongo")
        assert write.send().startswith(code)


def test_a_write_applies_whole_or_not_at_all(world, held):
    write = owners(world)
    write.asserts("redis", "cache")
    write.asserts("memcached", "cache")

    assert write.send() == "uniqueness-violation"
    assert world.believes("repo:shop", "cache") is None


def test_a_write_cannot_open_one_fact_twice(world, held):
    write = agents(world)
    write.asserts("redis", "cache")
    write.add(write.events[0]).bodies[1] = write.bodies[0]

    assert write.send() == "duplicate-assertion"
    write.write = replace(write.write, path="tool_result")
    assert write.send() == "duplicate-assertion"


def test_a_rival_must_exist_and_be_no_stronger_than_what_it_disputes(world, held):
    stronger = Forgery(world.owner, "user:owner", "canonical")
    stronger.contradicts(held, stronger.asserts("mongo"))

    assert stronger.send() == "invalid-event"
    assert agents(world).contradicts(held, "f" * 64).send() == "invalid-event"


@pytest.mark.parametrize(("value", "claim"), [("mongo", True), ("postgres", False)])
def test_a_write_cannot_lie_about_whether_the_value_is_the_same(world, held, value, claim):
    write = owners(world)
    write.supersedes(held, write.asserts(value), same_value=claim)

    assert write.send() == "write-conflict"


def test_a_write_cannot_hide_or_invent_the_return_of_a_withdrawn_value(world, held):
    withdrawn = world.owner.assert_fact("repo:shop", "cache", "redis").fact_id
    world.owner.retract(withdrawn)
    hiding, lifting, honest = agents(world), owners(world), agents(world)
    hiding.asserts("redis", "cache")
    lifting.asserts("memcached", "cache", returns=(withdrawn,))
    honest.asserts("redis", "cache", returns=(withdrawn,))

    assert [hiding.send(), lifting.send()] == ["write-conflict"] * 2
    assert honest.send() == "withdrawn-value"


def test_only_an_assertion_brings_a_value(world, held):
    backing, closing = owners(world), agents(world)
    backing.add(ev.Reinforced(held, backing.body("mongo")))
    closing.add(ev.Retracted(held, "user_deleted", closing.body("mongo")))

    assert backing.send() == "reinforcement-value-mismatch"
    assert closing.send() == "invalid-event"


def test_a_signed_write_outside_the_chain_cannot_touch_a_trusted_fact(world, held):
    events = (
        ev.Retracted(held, "user_deleted"),
        ev.Expired(held, "ttl_elapsed"),
        ev.Quarantined(held),
        ev.Erased(held),
        ev.Reinforced(held, term=ev.Term(ttl=1)),
    )
    stating = owners(world, prev=None)
    stating.asserts("redis", "cache")

    assert {owners(world, prev=None).add(event).send() for event in events} == {"invalid-event"}
    assert stating.send() == "invalid-event"


def test_a_write_in_the_chain_cannot_name_a_note_or_be_a_low_one(world, held):
    note = world.agent.remember("Use npm").fact_id
    low = Forgery(world.owner, "user:owner", "low", prev=owners(world).write.prev)
    low.asserts("redis", "cache")

    assert owners(world).retracts(note).send() == "missing-initial-assertion"
    assert low.send() == "authority-ceiling"


def test_a_note_cannot_renew_end_or_rule_on_a_trusted_fact(world, held):
    assert agents(world).add(ev.Reinforced(held, term=ev.Term(expires_at=1))).send() == "accepted"
    assert agents(world).add(ev.Quarantined(held)).send() == "authority-ceiling"
    assert agents(world).add(ev.Erased(held)).send() == "unauthenticated-write"


def test_a_write_cannot_rest_on_a_fact_that_it_quarantines(world, held):
    root = world.owner.remember("Use npm").fact_id
    write = owners(world).add(ev.Quarantined(root))
    write.asserts("so", "lockfile", basis=(root,))

    assert write.send() == "invalid-event"


def test_a_proposal_asks_for_review_and_has_no_effect(world, held):
    write = owners(world, prev=None, proposed=True).retracts(held)

    assert write.send() == "awaiting-review"
    assert owners(world, proposed=True).retracts(held).send() == "invalid-event"


def test_the_same_message_sent_twice_is_stored_once_and_revives_nothing(world, held):
    write = owners(world)
    write.asserts("redis", "cache")
    envelope = write.envelope()
    send(world.owner, envelope)
    world.owner.expire("repo:shop", "cache")
    entries = world.entries()

    assert send(world.agent, envelope) == "accepted"
    assert (world.entries(), world.believes("repo:shop", "cache")) == (entries, None)


def test_a_signed_write_is_good_for_one_place_in_one_project(world, held):
    late = owners(world).retracts(held)
    world.owner.remember("Use pnpm")

    assert late.send() == "write-conflict"
    assert send(World(owner=world.owner.signer).owner, late.envelope()) == "invalid-event"


def test_no_write_founds_the_project_again(world, held):
    founding = ev.Founded(("human_edit", "tool_result_verified"))

    assert owners(world, project=None, prev=None).add(founding).send() == "invalid-event"
    assert owners(world).add(founding).send() == "identity-rejected"


def test_a_signer_cannot_move_the_chains_time_away_from_the_clock(world, held):
    def at(minutes, *door):
        write = owners(world, at=START + minutes * MINUTE)
        return write.add(ev.Reinforced(held)).send(*door)

    assert [at(6), at(5), at(10), at(4), at(5)] == [
        "invalid-event",
        "accepted",
        "invalid-event",
        "invalid-event",
        "accepted",
    ]
    world.now += DAY
    assert [at(6), at(6, RELAY)] == ["invalid-event", "accepted"]


def test_a_notes_time_is_the_logs_and_not_its_writers(world, held):
    write = agents(world, at=0)
    note = write.asserts("redis", "cache")
    write.send()

    assert world.agent.explain(note).recorded_at == START


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (b"fact.retracted", b"fact.teleported", "upgrade-required"),
        (b'"v":2', b'"v":3', "upgrade-required"),
        (b'"v":2', b'"v":3,"w":0', "upgrade-required"),
        (b'"v":2', b'"v":2,"w":0', "upgrade-required"),
        (b'"v":2', b'"v":1,"w":0', "invalid-event"),
        (b'"v":2', b'"v":0', "invalid-event"),
        (b"user_deleted", b"user_forgot", "upgrade-required"),
        (b'"v":2', b'"v": 2', "invalid-event"),
        (b'"v":2', b'"v":2,"v":2', "invalid-event"),
        (b'"user:owner"', b'"User:Owner"', "invalid-event"),
        (b"{", b"[", "invalid-event"),
    ],
)
def test_bytes_that_this_release_would_not_write_are_never_guessed_at(world, held, old, new, code):
    envelope = owners(world).retracts(held).envelope(lambda data: data.replace(old, new))

    assert send(world.owner, envelope) == code


@pytest.mark.parametrize("predicate", ["Database", "data\u200bbase", "dаtabase", "a\nb", ""])
def test_a_name_must_arrive_in_its_normal_form(world, held, predicate):
    write = agents(world)
    write.asserts("mongo", predicate)

    assert write.send() == "invalid-event"


def test_an_assertion_needs_the_very_body_that_it_commits_to(world, held):
    write, other, empty = agents(world), agents(world), agents(world)
    write.asserts("redis", "cache")
    other.asserts("memcached", "cache")
    empty.asserts(None, "cache")

    for bodies in ({}, other.bodies, {**write.bodies, 1: other.bodies[0]}):
        assert send(world.agent, replace(write.envelope(), bodies=bodies)) == "invalid-event"
    assert empty.send() == "invalid-event"


def test_a_scope_binds_every_verb_and_what_is_only_held(world, held):
    scoped = world.enrol("user:bob", scope=("team:*",))
    writes = [Forgery(scoped, "user:bob", "high", path=p) for p in ("human_edit", "tool_result")]
    for write in writes:
        write.asserts("redis", "cache")
    writes.append(Forgery(scoped, "user:bob", "high").retracts(held))

    assert {write.send() for write in writes} == {"scope-violation"}
