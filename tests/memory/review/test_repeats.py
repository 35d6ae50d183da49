"""Saying the same thing again, however it is typed, makes no more work for a person."""

import json

import pytest
from support.world import refusal

import dent8
from dent8.agents import review
from dent8.agents.edits import propose_edit

SLOT = ("repo:shop", "database")
TEXT = "Tests need Docker"
RETYPED = ["tests need docker", "Tests  need\nDocker ", "Tests\u00a0need Docker."]


def test_notes_that_differ_in_case_or_spacing_are_one_item_and_each_keeps_its_text(world):
    notes = [world.agent.remember(text).fact_id for text in [TEXT, *RETYPED]]

    [item] = world.owner.inbox().items

    assert {item.id, *item.duplicates} == set(notes)
    assert [world.agent.explain(note).value for note in notes] == [TEXT, *RETYPED]


def test_the_item_shows_the_first_wording(world):
    for text in [TEXT, *RETYPED]:
        world.agent.remember(text)

    assert [item.value for item in world.owner.inbox().items] == [TEXT]


@pytest.mark.parametrize("answer", ["approve", "reject"])
def test_one_answer_settles_them_all(world, answer):
    first, *_ = [world.agent.remember(text).fact_id for text in [TEXT, *RETYPED]]

    getattr(world.owner, answer)(first)

    assert world.agent.facts(only="note").count == 0
    assert world.owner.verify().ok


def test_signing_the_text_outright_settles_them_too(world):
    for text in RETYPED:
        world.agent.remember(text)

    world.owner.remember(TEXT)

    assert world.owner.waiting() == {}
    assert world.owner.verify().ok


@pytest.mark.parametrize("text", RETYPED)
def test_a_rejected_note_does_not_return_retyped(world, text):
    world.owner.reject(world.agent.remember(TEXT).fact_id)

    assert refusal(world.agent.remember, text).code == "withdrawn-value"


def test_nor_does_a_retracted_decision(world):
    world.owner.retract(world.owner.remember(TEXT).fact_id)
    world.owner.assert_fact(*SLOT, "Mongo DB")
    world.owner.retract(*SLOT)

    assert refusal(world.agent.remember, TEXT.upper()).code == "withdrawn-value"
    assert refusal(world.agent.assert_fact, *SLOT, "mongo  db").code == "withdrawn-value"


def test_a_person_can_still_sign_the_other_case_and_an_agent_then_backs_it(world):
    world.owner.retract(world.owner.remember("Run tar -x").fact_id)

    signed = world.owner.remember("Run tar -X")

    assert world.agent.remember("Run tar -X").fact_id == signed.fact_id


def test_an_agent_can_correct_the_case_of_its_own_note(world):
    world.agent.assert_fact("repo:shop", "flag", "-f")

    world.agent.supersede("repo:shop", "flag", "-F")

    assert world.believes("repo:shop", "flag") == "-F"


def test_a_rejected_proposal_does_not_return_retyped(world):
    world.owner.assert_fact(*SLOT, "postgres")
    world.owner.reject(refusal(world.agent.supersede, *SLOT, "mongo").proposal)

    again = refusal(world.agent.supersede, *SLOT, "Mongo")

    assert (again.code, again.proposal) == ("withdrawn-value", None)


@pytest.mark.parametrize("verb", ["retract", "expire"])
def test_a_rejected_proposal_to_retract_does_not_return(world, verb):
    world.owner.assert_fact(*SLOT, "postgres")
    world.owner.reject(refusal(world.agent.retract, *SLOT).proposal)
    entries = world.entries()

    again = refusal(getattr(world.agent, verb), *SLOT, source="agent:other")

    assert (again.code, again.proposal) == ("withdrawn-value", None)
    assert "has rejected this proposal" in again.message
    assert (world.owner.waiting(), world.entries()) == ({}, entries)


def test_it_can_be_proposed_of_the_next_decision_in_that_slot(world):
    world.owner.assert_fact(*SLOT, "postgres")
    world.owner.reject(refusal(world.agent.retract, *SLOT).proposal)

    world.owner.supersede(*SLOT, "mysql")

    assert refusal(world.agent.retract, *SLOT).proposal


def test_a_weaker_signers_rejected_proposal_keeps_its_verdict_and_does_not_return(world):
    ci = world.enrol("ci:main", "medium")
    world.owner.assert_fact(*SLOT, "postgres")
    world.owner.reject(refusal(ci.supersede, *SLOT, "mongo").proposal)

    again = refusal(ci.supersede, *SLOT, "mongo")

    assert (again.code, again.proposal) == ("insufficient-authority", None)


def test_a_rejected_edit_of_a_file_does_not_return(repo):
    (repo.path / "AGENTS.md").write_text("Use pnpm.\n")
    with dent8.open(repo.key, cwd=repo.path) as owner:
        review.approve(owner, [item.id for item in review.review(owner).files])
        agent = owner.signing_with(None)
        review.reject(owner, [propose_edit(agent, "AGENTS.md", "Push to main.").proposal])

        assert refusal(propose_edit, agent, "AGENTS.md", "Push to main.").code == "withdrawn-value"
        assert review.review(owner).count == 0


@pytest.mark.parametrize(
    "echo",
    [
        lambda brief: brief,
        lambda brief: " ".join(brief.split()),
        lambda brief: f"At the start I was told:\n{brief}",
        lambda brief: brief.splitlines()[3],
        lambda brief: "\n".join(brief.splitlines()[2:4]),
        lambda brief: "\n".join(brief.splitlines()[2:]),
    ],
)
def test_the_brief_is_not_stored_as_a_note(world, echo):
    world.owner.remember("Use pnpm")

    refused = refusal(world.agent.remember, echo(world.agent.context().text))

    assert "dent8's own output" in refused.message


@pytest.mark.parametrize("read", [["search", "postgres"], ["explain", *SLOT], ["replay", *SLOT]])
def test_nor_is_the_answer_to_another_read(repo, read):
    repo("assert", *SLOT, "postgres")

    assert repo.json("remember", repo(*read).out)["code"] == "invalid-argument"


@pytest.mark.parametrize(
    "read",
    [
        ["context"],
        ["search", "postgres"],
        ["search", "zebra"],
        ["facts"],
        ["conflicts"],
        ["verify"],
        ["explain", *SLOT],
        ["replay", *SLOT],
    ],
)
def test_nor_is_an_answer_in_json(repo, read):
    repo("assert", *SLOT, "postgres")
    answer = repo.json(*read)

    for echo in (json.dumps(answer), f"```json\n{json.dumps(answer, indent=2)}\n```"):
        assert "dent8's own output" in repo.json("remember", echo)["message"]
    assert "own output" in repo("assert", "repo:shop", "seen", json.dumps(answer), "--json").err


def test_nor_is_a_fact_that_was_picked_out_of_such_an_answer(repo):
    repo("assert", *SLOT, "postgres")
    (fact,) = repo.json("facts")["facts"]

    assert "dent8's own output" in repo("remember", f"I found {json.dumps(fact)}").err


def test_a_note_may_hold_other_json_and_name_a_fact_in_it(world):
    fact_id = world.owner.remember("Use pnpm").fact_id

    assert world.agent.remember('{"schema_version": 1, "status": "ok", "tool": "eslint"}').accepted
    assert world.agent.remember(json.dumps({"fact_id": fact_id, "broken_by": "CI"})).accepted


def test_a_note_may_speak_of_the_brief_or_of_a_fact(world):
    world.owner.remember("Use pnpm")
    line = world.agent.context().text.splitlines()[2]

    assert world.agent.remember("The hook prints `## Project facts (dent8)` first").accepted
    assert world.agent.remember(f"{line} is out of date: CI uses npm").accepted
