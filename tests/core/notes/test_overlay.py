"""What closing, signing, quarantining or erasing one fact does to those around it."""

import pytest
from support.forging import Forgery, rule_on
from support.world import refusal

from dent8.core import events as ev
from dent8.core.authority import WritePath
from dent8.core.entry import Message, Stamp
from dent8.core.notes.fold import fold
from dent8.memory.api import caller_of

DB, CACHE = ("repo:shop", "database"), ("repo:shop", "cache")


@pytest.fixture
def label(world):
    yield lambda written: world.agent.explain(written.fact_id).label
    assert world.agent.verify().findings == ()


def test_a_holders_equal_closes_the_dissent_by_backing_it_and_a_weaker_signer_does_not(
    world, label
):
    grace, ci = world.enrol("user:grace"), world.enrol("ci:tests", "medium")
    world.owner.assert_fact(*DB, "postgres")
    rival = grace.contradict(*DB, "mysql")
    dissent = world.agent.contradict(*DB, "mongo")

    ci.reinforce(*DB)
    world.owner.reinforce(rival.fact_id)
    ci.contradict(*DB, "sqlite")
    assert label(dissent) == "note"

    grace.reinforce(*DB)
    assert label(dissent) == "closed"


def test_a_rival_that_leaves_takes_no_other_with_it(world, label):
    grace, ci = world.enrol("user:grace"), world.enrol("ci:tests", "medium")
    world.owner.assert_fact(*DB, "postgres")
    first, second = grace.contradict(*DB, "a"), grace.contradict(*DB, "b")
    weaker = ci.contradict(*DB, "c")

    world.owner.retract(first.fact_id)
    world.owner.quarantine(second.fact_id)

    assert label(weaker) == "trusted"


def test_a_holder_in_quarantine_takes_its_weaker_rivals(world, label):
    ci = world.enrol("ci:tests", "medium")
    holder, rival = world.owner.assert_fact(*DB, "postgres"), ci.contradict(*DB, "mongo")

    world.owner.quarantine(holder.fact_id)

    assert label(rival) == "closed"


def test_so_does_a_note_that_falls_with_a_trusted_basis(world, label):
    basis = world.owner.assert_fact(*DB, "postgres").fact_id
    world.agent.derive(*CACHE, "redis", basis=[basis])
    rival = world.agent.contradict(*CACHE, "none", authority="unknown")

    world.owner.quarantine(basis)

    assert label(rival) == "closed"


@pytest.mark.parametrize(("many", "rivals_left"), [("off", 1), ("on", 0)])
def test_one_equal_rival_takes_over_a_slot_and_all_do_in_a_many_valued_one(
    world, many, rivals_left
):
    world.owner.set_policy("many_valued", many, predicate="database")
    holder = world.owner.assert_fact(*DB, "postgres").fact_id
    for value in "ab":
        world.owner.contradict(*DB, value)

    world.owner.retract(holder)

    assert sum(fact.contradicts is not None for fact in world.agent.facts().facts) == rivals_left


def test_a_signed_value_takes_over_what_rested_on_the_note_of_it(world, label):
    note = world.agent.assert_fact(*DB, "postgres").fact_id
    child = world.agent.derive(*CACHE, "redis", basis=[note]).fact_id

    signed = world.owner.assert_fact(*DB, "postgres")

    assert note in signed.closed and world.agent.explain(child).flag is None


def test_erasing_a_trusted_value_erases_a_note_of_it_and_flags_what_rests_on_that(world, label):
    world.owner.set_policy("many_valued", "on", predicate="database")
    fact = world.owner.assert_fact(*DB, "postgres").fact_id
    other = world.owner.assert_fact("repo:shop", "queue", "none").fact_id
    copy = Forgery(world.agent, "source:agent", "low")
    note = copy.asserts("postgres")
    assert copy.send() == "accepted"
    child = world.agent.derive(*CACHE, "redis", basis=[note]).fact_id

    rule_on(world.owner, ev.Reinforced(other), ev.Erased(fact))

    assert world.agent.explain(note).erased
    assert world.agent.explain(child).flag.cause == "basis_withdrawn"


def test_a_stronger_doubt_replaces_a_flag_and_an_equal_one_leaves_it(world):
    ci = world.enrol("ci:tests", "medium")
    bases = [ci.assert_fact("repo:shop", name, "so").fact_id for name in "abcd"]
    child = world.agent.derive(*CACHE, "redis", basis=bases).fact_id

    seen = []
    for writer, basis in zip((ci, ci, world.owner, ci), bases, strict=True):
        writer.retract(basis)
        seen.append(world.agent.explain(child).flag.basis)

    assert seen == [bases[0], bases[0], bases[2], bases[2]]


def test_a_closed_fact_hands_a_doubt_on_to_what_cites_it_later(world):
    basis = world.agent.assert_fact(*DB, "postgres").fact_id
    old = world.agent.derive(*CACHE, "redis", basis=[basis]).fact_id
    world.agent.supersede(*CACHE, "redis")
    world.agent.retract(basis)

    late = world.agent.derive("repo:shop", "queue", "redis too", basis=[old])

    assert world.agent.explain(late.fact_id).flag.basis == basis


def test_reasserting_a_value_lifts_its_bar_and_a_note_cannot_lift_a_signers(world):
    ci = world.enrol("ci:tests", "medium")
    withdrawn = world.owner.assert_fact(*DB, "postgres").fact_id
    world.owner.retract(withdrawn)
    elsewhere = Forgery(world.owner, "user:owner", "high")
    elsewhere.asserts("postgres", "cache", returns=(withdrawn,))
    with caller_of(world.owner).view() as view:
        assert folded(view, elsewhere).code == "fact-shape-mismatch"

    world.owner.assert_fact(*DB, "postgres")
    world.owner.expire(*DB)

    assert ci.assert_fact(*DB, "postgres").accepted


def folded(view, forgery):
    envelope = forgery.envelope()
    message = Message.parse(envelope.write, envelope.signature)
    stamp = Stamp(99, view.snapshot.now, "test", WritePath.HUMAN_EDIT)
    return fold(view.snapshot.draft().drafts, message, stamp)


def test_a_write_cannot_supersede_what_it_asserts_itself(world):
    write = Forgery(world.owner, "user:owner", "high")
    write.supersedes(write.asserts("a"), write.asserts("b"))

    assert write.send() == "invalid-event"


def test_a_held_record_says_how_it_is_held(world):
    held = world.agent.remember("Forged", write_path="human_edit").fact_id

    assert "in quarantine" in refusal(world.agent.reinforce, held).message


def test_only_replacing_a_fact_of_several_signers_is_unearned(world):
    grace, linus = world.enrol("user:grace"), world.enrol("user:linus")
    for slot in (DB, CACHE):
        world.owner.assert_fact(*slot, "first")
    grace.reinforce(*DB)

    linus.supersede(*CACHE, "second")
    world.owner.supersede(*CACHE, "third")
    assert world.agent.verify().advisories == ()

    linus.supersede(*DB, "second")
    assert [found.code for found in world.agent.verify().advisories] == ["unearned-supersession"]


def test_signing_a_note_of_a_many_valued_slot_closes_the_notes_that_disputed_it(world, label):
    world.owner.set_policy("many_valued", "on", predicate="database")
    world.agent.assert_fact(*DB, "postgres")
    rival, other = world.agent.contradict(*DB, "mongo"), world.agent.assert_fact(*DB, "redis")

    world.owner.assert_fact(*DB, "postgres")

    assert (label(rival), label(other)) == ("closed", "note")
