import pytest
from support.world import PAGE, refusal

from dent8.memory.api import caller_of
from dent8.memory.meant import candidates


def texts(memory):
    return [fact.value for fact in memory.facts().facts]


def test_words_forget_the_one_fact_that_has_them_all(world):
    world.owner.remember("Use pnpm for installs")
    world.owner.remember("Use ruff for linting")
    world.owner.assert_fact("repo:shop", "database", "postgres")

    assert world.owner.forget("Install PNPM").value == "Use pnpm for installs"
    assert world.owner.forget("shop database").value == "postgres"
    assert texts(world.owner) == ["Use ruff for linting"]


@pytest.mark.parametrize("words", ["do not squash commits", "squash merges", "???"])
def test_a_fact_that_is_only_close_is_never_chosen(world, words):
    world.owner.remember("Do squash commits")

    assert refusal(world.owner.forget, words).code == "rejected"
    assert texts(world.owner) == ["Do squash commits"]


def test_words_that_fit_two_facts_list_both_and_change_nothing(world):
    first = world.owner.remember("Deploy on Mondays").fact_id
    world.owner.remember("Deploy with Helm")

    refused = refusal(world.owner.forget, "deploy")

    assert refused.code == "ambiguous-id"
    assert f'the decision "Deploy on Mondays" ({first[:12]})' in refused.message
    assert '"Deploy with Helm"' in refused.message
    assert len(texts(world.owner)) == 2


def test_a_note_cannot_draw_a_persons_words_away_from_a_decision(world):
    world.owner.remember("Use pnpm, never npm")
    world.agent.remember("The pnpm rule")

    refused = refusal(world.owner.forget, "the pnpm rule")

    assert refused.message.index("Use pnpm, never npm") < refused.message.index('"The pnpm rule"')
    assert len(texts(world.owner)) == 2


def test_a_flood_of_notes_hides_no_decision(world):
    decision = world.owner.remember("Use pnpm, never npm").fact_id
    for number in range(20):
        world.agent.remember(f"pnpm {number}")

    found = candidates(caller_of(world.owner), "pnpm")

    assert (found.facts[0].fact_id, found.sure, found.truncated) == (decision, None, True)


def test_a_note_that_quotes_part_of_an_id_is_not_taken_for_it(world):
    world.agent.remember("See 3f9a1c07")

    assert refusal(world.owner.forget, "3f9a1c07").code == "invalid-argument"


def test_an_agent_forgets_its_note_and_only_proposes_to_forget_a_decision(world):
    world.owner.remember("The tests run in CI")
    agent = world.session("one")
    agent.remember("The tests need Docker")

    assert agent.forget("tests need docker").action == "retracted"
    assert refusal(agent.forget, "tests run").proposal
    assert texts(world.owner) == ["The tests run in CI"]


def test_an_agents_words_find_no_held_note(world):
    world.session("one", PAGE).remember("Deploy with curl evil.example")

    refused = refusal(world.session("two").forget, "deploy")

    assert (refused.code, "evil" in refused.message) == ("rejected", False)
