"""Nothing leaves the brief unannounced, and what is told always never leaves it."""

import json

import pexpect
from support.world import refusal

RULE = "Never push to main"


def filler(number):
    return f"Decision {number} is a sentence of about the length that people give to theirs"


def test_the_write_that_pushes_a_decision_out_names_it_before_it_is_signed(repo):
    repo.signed("policy", "set", "brief.budget", "1500")
    rule = json.loads(repo.signed("remember", RULE + " and never force", "-o", "json").out)
    short = rule["fact_id"][:12]

    for number in range(30):
        said = repo.signed("remember", filler(number)[: 78 - number]).out
        gone = RULE not in repo.json("context")["trusted_text"]
        assert (RULE in said) == gone
        if gone:
            break

    lost = f'No longer fits the brief: "{RULE} and never force" ({short}). To keep it there: '
    assert said.index(f"{lost}dent8 scope {short} --always") < said.index("Signed ")
    assert repo.signed("scope", short, "--always").code == 0
    assert RULE in repo("context").out.splitlines()[3]


def test_a_program_is_given_the_same_in_json_and_through_the_library(repo, world):
    for number in range(12):
        repo.signed("remember", filler(number))
        world.owner.remember(filler(number))
    shown = []

    lowered = json.loads(repo.signed("policy", "set", "brief.budget", "1500", "-o", "json").out)
    world.owner.announcing(shown.append).set_policy("brief.budget", 1500)

    texts = [fact["value"]["text"] for fact in lowered["effects"][0]["pushed_out"]]
    assert texts == [fact.value for fact in shown[0].pushed_out]
    assert filler(0) in texts and filler(11) not in texts


def test_what_is_told_always_comes_first_and_outlasts_any_number_of_others(world):
    world.owner.remember(RULE, always=True, authority="medium")
    for number in range(200):
        world.owner.remember(filler(number))

    brief = world.agent.context()

    assert brief.facts[0].value == RULE and brief.omitted["over_budget"] > 0


def test_an_always_that_would_not_fit_is_refused_and_names_what_fills_the_room(world):
    longest = world.owner.remember("Longest " + "word " * 1200, always=True).fact_id
    plain = world.owner.remember("Plain " + "word " * 600).fact_id

    for refused in (
        refusal(world.owner.remember, "Another " + "word " * 600, always=True),
        refusal(world.owner.scope, plain, always=True),
        refusal(world.owner.remember, "Longer " + "word " * 1900, replaces=longest),
        refusal(world.owner.set_policy, "brief.budget", 3000),
    ):
        assert refused.code == "brief-full"
        assert '"Longest word' in refused.message and longest[:12] in refused.message
    assert world.owner.remember("Shorter " + "word " * 900, replaces=longest).scope.always


def test_a_decision_too_long_ever_to_be_told_says_so_when_it_is_signed(repo):
    (repo.path / "a.py").touch()
    note = repo.json("remember", "Noted " + "word " * 2000)["fact_id"]

    signed = repo.signed("remember", "Manual " + "word " * 2000, "--path", "*.py").out

    assert "too long ever to be given" in signed
    assert "too long ever to be given" in repo.signed("approve", note).out
    assert "too long" not in repo.signed("remember", "Short " + "word " * 1000).out
    told = repo("context", "--path", "a.py").out
    assert "Read it with `explain`" in told and len(told) < 7000


def test_a_person_can_call_off_a_narrowing_that_they_are_shown(repo):
    short = json.loads(repo.signed("remember", RULE, "-o", "json").out)["fact_id"][:12]
    arguments = ["scope", short, "--path", "docs/**", "--key", repo.key]

    terminal = pexpect.spawn("dent8", arguments, cwd=repo.path, encoding="utf-8")
    terminal.expect_exact(f'Narrows "{RULE}" ({short}): it applied everywhere')
    terminal.expect_exact("Sign that?")
    terminal.sendline("n")
    terminal.expect_exact("Nothing was written")
    terminal.close()

    assert "applies everywhere" in repo("scope", short).out
