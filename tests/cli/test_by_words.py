import os

import pexpect
import pytest
from support.terminal import at_terminal

PNPM = "Use pnpm, never npm"


@pytest.fixture
def shop(repo):
    repo.signed("remember", PNPM)
    return repo


def texts(repo, *options):
    return [fact["value"]["text"] for fact in repo.json("facts", *options)["facts"]]


def test_words_replace_explain_scope_and_forget_a_decision(shop):
    assert shop.signed("remember", "Use bun, never npm", "--replaces", "pnpm").code == 0
    assert shop.signed("scope", "use", "bun", "--always").code == 0
    assert "always" in shop("explain", "use", "bun").out

    forgotten = shop.signed("forget", "bun")

    assert forgotten.out.startswith('Retracted "Use bun, never npm"')
    assert texts(shop) == []


def test_with_nobody_to_ask_words_that_could_mean_two_facts_do_nothing(shop):
    shop("remember", "npm is slow")

    ran = shop.signed("forget", "npm", "--yes")

    assert (ran.code, PNPM in ran.err, "npm is slow" in ran.err) == (1, True, True)
    assert len(texts(shop)) == 2


def test_an_agent_only_proposes_to_forget_a_decision(shop, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")

    assert shop.json("forget", "pnpm")["proposal"]
    assert texts(shop) == [PNPM]


def test_words_find_a_personal_fact_with_or_without_me(shop):
    for text in ("Answer briefly", "Write British English"):
        shop.signed("remember", "--me", text)

    assert shop.signed("forget", "--me", "pnpm").code == 1
    assert "personal memory" in shop.signed("forget", "--me", "briefly").out
    assert "personal memory" in shop.signed("forget", "british").out
    assert (texts(shop, "--me"), texts(shop)) == ([], [PNPM])


@pytest.mark.parametrize("verb", ["erase", "quarantine"])
def test_words_never_erase_or_quarantine_unasked(shop, verb):
    unasked = shop.signed(verb, "pnpm")
    assert (unasked.code, PNPM in unasked.err, texts(shop)) == (2, True, [PNPM])

    assert shop.signed(verb, "pnpm", "--yes").code == 0
    assert texts(shop) == []


def test_a_subject_without_its_predicate_and_a_list_of_ids_are_not_words(shop):
    ids = ("3f9a1c07b2de", "81c44e09aa31")
    shop("remember", f"About repo:shop, see {' '.join(ids)}")

    assert shop.signed("erase", "repo:shop", "--yes").code == 2
    assert shop.signed("forget", *ids).code == 2


def test_a_person_is_shown_the_match_and_may_decline(shop):
    answers = [("Forget it?", "")]

    code, shown = at_terminal(shop, "forget", "pnpm", "--key", shop.key, answers=answers)

    assert (code, PNPM in shown, "Refused" in shown) == (1, True, False)
    assert texts(shop) == [PNPM]


def test_a_person_picks_among_several_and_what_was_shown_is_what_is_forgotten(shop):
    shop("remember", "npm is slow")
    arguments = ["forget", "npm", "--key", shop.key]
    child = pexpect.spawn("dent8", arguments, cwd=shop.path, env=dict(os.environ), encoding="utf-8")
    child.expect(r"2  \[note\] \"npm is slow\".*Forget which\?")

    shop.signed("remember", "Pin npm too")
    child.sendline("2")
    child.expect(pexpect.EOF)

    assert sorted(texts(shop)) == ["Pin npm too", PNPM]
