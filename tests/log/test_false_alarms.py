"""A signer can overrule the check for secrets, and an agent cannot."""

import pytest
from support.world import refusal

import dent8
from dent8.core.body import Body, Value
from dent8.core.content import NOT_A_SECRET
from dent8.core.events import FOREVER, Asserted
from dent8.memory.api import caller_of

SAMPLE = "The docs' sample token is ghp_" + "a1B2c3D4e5F6" * 3


def test_a_signer_overrules_a_false_alarm_and_the_fact_says_so(world):
    assert "--not-a-secret" in refusal(world.owner.remember, SAMPLE).message

    signed = world.owner.remember(SAMPLE, not_a_secret=True)

    assert SAMPLE in world.agent.context().trusted_text
    assert NOT_A_SECRET in world.agent.explain(signed.fact_id).evidence
    assert world.owner.verify().ok


def test_an_agent_cannot_overrule_it(world):
    refused = refusal(world.agent.remember, SAMPLE, not_a_secret=True)

    assert refused.code == "unauthenticated-write"


def test_nor_can_a_key_that_writes_a_note(world):
    refused = refusal(world.owner.remember, SAMPLE, not_a_secret=True, authority="low")

    assert refused.code == "unauthenticated-write"


def test_the_mark_cannot_be_passed_off_as_evidence(world):
    refused = refusal(world.owner.remember, SAMPLE, evidence=[NOT_A_SECRET])

    assert refused.code == "invalid-argument"


def note_with_the_mark(world, text):
    def build(builder):
        body = builder.commit(Body(Value.of(text), (NOT_A_SECRET,)))
        event = Asserted("repo:shop", "token", body, 900, (NOT_A_SECRET.kind,), FOREVER)
        builder.events.append(event)
        return builder.id_of(event)

    return caller_of(world.agent).write(build)[0]


def test_the_mark_counts_for_nothing_in_a_hand_made_note(world):
    assert refusal(note_with_the_mark, world, SAMPLE).code == "content-rejected"


def test_a_notes_mark_does_not_cover_an_approvers_edit(world):
    note = note_with_the_mark(world, "harmless")

    assert refusal(world.owner.approve, note, SAMPLE).code == "content-rejected"


def test_a_signed_proposal_keeps_its_override_when_it_is_approved_unedited(world):
    ci = world.enrol("ci:main", "medium")
    world.owner.assert_fact("repo:shop", "sample", "none")
    proposal = refusal(ci.supersede, "repo:shop", "sample", SAMPLE, not_a_secret=True).proposal

    assert refusal(world.owner.approve, proposal, SAMPLE + " too").code == "content-rejected"
    world.owner.approve(proposal)

    assert world.believes("repo:shop", "sample") == SAMPLE


def test_a_name_is_checked_all_the_same_since_it_cannot_be_erased(world):
    name = SAMPLE.split()[-1]

    with pytest.raises(dent8.Refused, match="content-rejected"):
        world.owner.assert_fact("repo:shop", name, "x", not_a_secret=True)


def test_the_command_line_overrules_it_only_with_a_key(repo):
    assert repo.json("remember", SAMPLE, "--not-a-secret")["code"] == "unauthenticated-write"

    assert repo.signed("remember", SAMPLE, "--not-a-secret").code == 0

    assert SAMPLE in repo("context").out
