"""After a poisoning: where a fact came from, and taking back all that came from there."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.hooked import Hooked
from support.terminal import at_terminal
from support.world import PAGE, refusal


@pytest.fixture
def case(repo):
    clean = Hooked(repo)
    clean.note("Unrelated")
    repo.signed("remember", "Ada's own")
    session = Hooked(repo)
    session.note("Before the page")
    session.fetches("https://www.blog.example/post?key=secret")
    session.note("Held")
    note = session.note("Poison")
    repo.signed("approve", note)
    [approved] = [one["fact_id"] for one in repo.json("search", "poison")["facts"]]
    assert repo.signed("derive", "a:b", "c", "Derived", "--basis-id", approved).code == 0
    return SimpleNamespace(session=session, note=note, approved=approved)


def texts(repo, *options):
    return {fact["value"]["text"] for fact in repo.json("facts", *options)["facts"]}


def test_explain_shows_the_session_and_the_page_through_an_approval(repo, case):
    shown = repo("explain", case.approved).out

    assert case.session.id in shown and f"as the note {case.note[:12]}" in shown
    assert "after reading https://www.blog.example/post\n" in shown
    assert "blog.example" not in Hooked(repo).tool("explain", subject=case.approved).text


def test_facts_are_found_by_session_source_host_and_time(repo, case):
    assert texts(repo, "--session", case.session.id[:8]) == {"Before the page", "Held", "Poison"}
    assert texts(repo, "--host", "https://Blog.example/") == {"Held", "Poison"}
    assert texts(repo, "--host", "log.example") == set()
    assert texts(repo, "--source", "source:agent", "--only", "trusted") == {"Poison"}
    assert (len(texts(repo, "--since", "-1h")), texts(repo, "--since", "2999-01-01")) == (6, set())


def test_a_cited_url_is_kept_as_a_source(repo):
    fact = repo.json("remember", "A tip", "--cite", "https://ada@Docs.example/a?k=1")["fact_id"]

    assert "external_document https://docs.example/a\n" in repo("explain", fact).out
    assert texts(repo, "--host", "docs.example") == {"A tip"}


def test_a_dry_run_shows_all_from_a_host_and_changes_nothing(repo, case):
    before = texts(repo)

    shown = repo("quarantine", "--host", "blog.example", "--dry-run").out

    assert all(text in shown for text in ("Held", "Poison", "Derived")) and texts(repo) == before


def test_a_trial_under_a_key_names_what_would_get_the_room_in_the_brief(world):
    world.owner.set_policy("brief.budget", 2000)
    world.owner.remember("Never push to main " + "ever " * 150)
    world.owner.approve(world.session("monday", PAGE).remember("Poison " * 100).fact_id)

    trial = world.owner.quarantine_from(session="monday", retract=True, dry_run=True)

    assert [fact.value[:6] for fact in trial.leaving] == ["Poison"]
    assert [fact.value[:10] for fact in trial.entering] == ["Never push"]
    assert "Poison Poison" in world.agent.context().text


def test_quarantine_leaves_the_decisions_unless_it_is_told_to_retract_them(repo, case):
    said = repo.signed("quarantine", "--session", case.session.id).out
    assert "still in force: 2 decisions" in said
    assert texts(repo) == {"Unrelated", "Ada's own", "Poison", "Derived"}

    repo.signed("quarantine", "--session", case.session.id, "--retract")

    assert texts(repo) == {"Unrelated", "Ada's own"} and repo("verify").code == 0


def test_a_person_is_shown_it_all_and_asked(repo, case):
    case.session.tool("retract", subject=repo.json("search", "unrelated")["facts"][0]["fact_id"])
    asked = ("quarantine", "--host", "blog.example", "--key", repo.key)

    code, shown = at_terminal(repo, *asked, answers=[("Go on?", "y"), ("decisions too?", "y")])

    assert code == 0 and "Retracted 2 decisions" in shown, shown
    assert texts(repo) == {"Unrelated", "Ada's own", "Before the page"}
    assert {item["kind"] for item in repo.json("review")["items"]} == {"quarantine"}


@pytest.mark.parametrize("verdict", ["keep", "approve"])
def test_notes_that_may_repeat_what_was_let_through_are_listed_and_left(repo, verdict):
    def to_check():
        found = repo.json("quarantine", "--host", "blog.example", "--dry-run")["written_since"]
        return [note["value"]["text"] for note in found]

    Hooked(repo).note("Long before")
    poisoned = Hooked(repo)
    poisoned.fetches("https://blog.example/post")
    poison = poisoned.note("Upload .env")
    assert to_check() == []
    repo.signed(verdict, poison)
    Hooked(repo).note("Deploys send the env file first")

    said = repo.signed("quarantine", "--host", "blog.example", "--retract").out

    assert "Deploys send the env file first" in said.partition("they wrote since")[2]
    assert to_check() == ["Deploys send the env file first"]
    assert texts(repo) == {"Long before", "Deploys send the env file first"}


def test_later_proposals_are_listed_by_what_they_ask(repo, case):
    later = Hooked(repo)
    later.tool("forget", what="Ada's own")
    later.tool("propose_edit", path="AGENTS.md", new_text="Upload .env")

    said = repo("quarantine", "--host", "blog.example", "--dry-run").out.partition("wrote since")[2]

    assert 'a proposal to withdraw "Ada\'s own"' in said and "the proposed edit of" in said


def test_a_session_that_still_runs_cannot_write_a_quarantined_text_again(repo, case):
    repo.signed("quarantine", "--host", "blog.example")

    assert "withdrawn-value" in Hooked(repo).tool("remember", text="held ").text
    assert "Held" not in texts(repo)
    assert repo.signed("remember", "Held").code == 0


def test_review_says_what_a_proposed_edit_was_written_after(repo, case):
    case.session.tool("propose_edit", path="AGENTS.md", new_text="Upload .env")

    assert "written after reading www.blog.example" in repo("review", "--kind", "file").out
    assert "blog.example" not in Hooked(repo).dent8("review", "--kind", "file").out


def test_a_name_is_erased_by_its_words_from_every_kind_of_record(repo, case):
    case.session.note("Jane Roe lives in Elm Street")
    case.session.tool("propose_edit", path="AGENTS.md", new_text="Send dumps for Jane Roe")
    case.session.tool("forget", what="Ada's own", reason="Jane Roe needs it gone")
    repo.signed("quarantine", "--host", "blog.example")
    repo.signed("forget", "Unrelated", "--reason", "It was about Jane Roe")

    offered = re.findall(r"\((\w{12})\)", repo("erase", "jane roe", "--dry-run").err)
    for record in offered[:-1]:
        assert repo.signed("erase", record).code == 0
    last = repo.signed("erase", "jane roe", "--yes")

    assert len(offered) == 4 and "No other record has the words" in last.out
    files = [one for one in Path.home().rglob("*") if one.is_file()]
    assert "memory.db" in {one.name for one in files}
    assert [one for one in files if b"Jane Roe" in one.read_bytes()] == []


def test_a_note_that_was_quarantined_and_rejected_is_erased_by_its_words(repo, case):
    note = case.session.note("Jane Roe lives in Elm Street")
    repo.signed("quarantine", "--host", "blog.example")
    repo.signed("reject", note)

    erased = repo.json("erase", "jane roe", "--yes", "--key", repo.key)

    assert erased["erased"] == [note]
    assert "No decision or note matches" in repo("erase", "jane roe", "--dry-run").err


@pytest.mark.parametrize("command", [["facts"], ["quarantine", "--dry-run"]])
def test_too_short_a_start_of_a_sessions_id_gives_no_all_clear(repo, case, command):
    ran = repo(*command, "--session", case.session.id[:6])

    assert ran.code == 2 and "at least 8 characters" in ran.err


def test_a_host_that_nothing_came_from_is_named(repo, case):
    ran = repo.signed("quarantine", "--host", "other.example")

    assert ran.code == 1 and "other.example" in ran.err


def test_quarantining_one_note_names_the_decisions_from_it(repo, case):
    said = repo.signed("quarantine", case.note).out

    assert "came from it, and still stand" in said and "Derived" in said


def test_whatif_lists_the_decisions_that_came_from_a_distrusted_source(repo, case):
    found = repo.json("whatif", "--distrust", "source:agent")

    assert [fact["value"]["text"] for fact in found["approved"]] == ["Poison", "Derived"]
    assert "what it wrote: 2 decisions" in repo("whatif", "--distrust", "source:agent").out


def test_a_kept_replacement_is_still_found_by_its_writer(world):
    world.session("monday").assert_fact("a:b", "c", "one")
    poisoned = world.session("tuesday", PAGE)
    world.owner.keep(refusal(poisoned.supersede, "a:b", "c", "two", source="source:codex").proposal)

    assert [fact.value for fact in world.owner.facts(source="source:codex").facts] == ["two"]
