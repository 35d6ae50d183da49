"""What the model adds to search, to review and to the hooks."""

import json
import subprocess
import time

import pytest
from support.hooked import Hooked
from support.shell import Repo
from support.world import PAGE, World

from dent8 import home as places
from dent8.delivery.nearby import ask_server
from dent8.memory.api import caller_of
from dent8.memory.search.catch_up import ready_vectors

PNPM, MAIN = "Use pnpm, never npm", "Never push to main"
UTC = "Timestamps are stored in UTC"
INSTALL = "How do I install packages"


def values(found):
    return [fact.value for fact in found.facts]


@pytest.fixture
def world():
    world = World()
    for text in (PNPM, MAIN, UTC):
        world.owner.remember(text)
    return world


def test_a_question_finds_a_decision_that_shares_no_word_with_it(world):
    assert values(world.agent.search(INSTALL))[0] == PNPM
    assert values(world.agent.search("purple giraffe recipes")) == []


@pytest.mark.parametrize("store", ["file", "postgres", "server"])
def test_it_does_so_on_every_store(store, home, request):
    if store == "server":
        repo = request.getfixturevalue("hosted").repo
    else:
        repo = Repo.made(home / "shop")
        url = f"file:{home}/log" if store == "file" else request.getfixturevalue("database")
        assert repo.signed("init", "--store", url).code == 0
    repo.signed("remember", PNPM)

    assert PNPM in repo("search", INSTALL).out


def test_an_identifier_beats_what_only_reads_alike(world):
    for number in range(60):
        world.agent.remember(f"Which port a service uses is listed under svc{number:03}.")
    world.agent.remember("svc731 was renamed.")

    assert values(world.agent.search("Which port does svc731 use?"))[0] == "svc731 was renamed."


def test_no_write_makes_a_vector_and_a_fact_without_one_is_found_by_its_words(world):
    caller = caller_of(world.agent)
    vectors = ready_vectors(caller)
    with caller.log.batch(None):
        for number in range(1001):
            world.agent.remember(f"Job {number}")
    world.agent.remember("The zebrafish cluster is down")
    assert len(vectors) == 3

    assert values(world.agent.search("zebrafish"))[0] == "The zebrafish cluster is down"
    assert len(vectors) == 1003
    world.agent.search("anything")
    assert len(vectors) == 1005


def test_a_held_note_and_a_withdrawn_decision_are_not_found_by_meaning(world):
    world.agent.search(INSTALL)
    world.owner.retract(world.agent.search("pnpm").facts[0].fact_id)
    held = world.session("one", PAGE).remember("Install dependencies with yarn").fact_id

    found = world.session("two").search(INSTALL)

    assert (values(found), found.withheld) == ([], (held,))


@pytest.mark.parametrize(
    ("note", "decision"),
    [
        ("Install dependencies with yarn", PNPM),
        ("Commit straight to the master branch", MAIN),
        ("Save dates in the user's local time zone", UTC),
    ],
)
def test_review_and_remember_show_the_decision_that_other_words_touch(world, note, decision):
    written = world.agent.remember(note, related=True)

    assert written.related[0].fact.value == decision
    assert world.owner.inbox().items[0].related[0].fact.value == decision


def test_related_notes_follow_one_another_and_close_decisions_are_paired(world):
    texts = ["The tests need Docker", "Logs are kept for a week", "Start containers before testing"]
    for text in texts:
        world.agent.remember(text)
    world.owner.remember("Dates are saved in local time")

    assert [item.value for item in world.owner.inbox(grouped=True).items] == [
        texts[0],
        texts[2],
        texts[1],
    ]
    (pair,) = world.agent.close_pairs().pairs
    assert (pair.older.value, pair.newer.value) == (UTC, "Dates are saved in local time")


def test_the_prompt_hook_uses_meaning_only_through_a_running_server(repo):
    lesson = "Timestamps are stored in UTC"
    Hooked(repo).note(lesson)
    writer = Hooked(repo)
    for number in range(40):
        writer.note(f"Job {number} " + "of the nightly batch " * 5)
    prompt = "which time zone do we save dates with?"
    assert lesson not in Hooked(repo).prompt(prompt)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["dent8", "mcp", "serve"], cwd=repo.path, **pipes) as server:
        project, deadline = places.locate(str(repo.path)).bound, time.monotonic() + 60
        while not ask_server(project, prompt) and time.monotonic() < deadline:
            time.sleep(0.1)
        session = Hooked(repo)
        assert session.prompt("thanks, that looks right") == ""
        assert lesson in json.dumps(session.prompt(prompt))
        server.kill()

    assert lesson not in Hooked(repo).prompt(prompt)


@pytest.mark.parametrize("query", ["релиз", "ffffffffffff", "5bda2803", "😀"])
def test_what_the_model_cannot_read_is_near_nothing(world, query):
    for text in (
        "Запускай миграцию перед тестами",
        "数据库每天备份",
        "Die Straße und Größe prüfen",
    ):
        world.owner.remember(text)

    assert values(world.agent.search(query)) == []


def test_texts_that_it_cannot_read_are_still_found_and_paired_by_words(world):
    texts = ["Запускай миграцию перед тестами", "Запускай миграцию после тестов"]
    for text in texts:
        world.owner.remember(text)

    assert sorted(values(world.agent.search("миграции"))) == texts
    assert [pair.older.value for pair in world.agent.close_pairs().pairs] == texts[:1]
