"""What an agent learns from the repository comes back, where and while it is of use."""

import time

import pytest
from support.hooked import Hooked, commit
from support.terminal import at_terminal

from dent8.core.times import DAY
from dent8.delivery import note_uses

LESSON = "The invoice tests need the zeppelin fixture"


def crowd_out(session):
    for number in range(30):
        session.note(f"Filler {number} " + "padding " * 12)


def waiting(repo, *options):
    return [item["value"]["text"] for item in repo.json("review", *options)["items"]]


def test_the_newest_are_given_at_a_start_and_an_older_one_once_when_it_is_related(repo):
    monday = Hooked(repo)
    monday.note(LESSON)
    crowd_out(monday)

    tuesday = Hooked(repo)

    assert "Filler 29" in tuesday.brief and LESSON not in tuesday.brief
    assert tuesday.prompt("Rename the README") == ""
    told = tuesday.prompt("Why do the invoice tests fail?")
    assert LESSON in told and "approved by nobody" in told
    assert tuesday.prompt("Why do the invoice tests fail?") == ""
    assert monday.prompt("Why do the invoice tests fail?") == ""  # it wrote the note
    assert LESSON in repo("context", "--prompt", "Why do the invoice tests fail?").out


def test_a_file_or_a_command_brings_the_notes_about_it(repo):
    commit(repo, "db.py")
    monday = Hooked(repo)
    monday.note("Mind the locks", cite="db.py:1")
    monday.note("Handlers are generated", path="api/**")
    monday.note("Alembic migrations need a snapshot")
    crowd_out(monday)

    tuesday = Hooked(repo)

    assert "Mind the locks" in tuesday.reads("db.py").out
    assert "Handlers are generated" in tuesday.reads("api/orders.py").out
    assert "need a snapshot" in tuesday.runs("alembic migrate").out
    assert tuesday.reads("web/index.ts").out == ""


@pytest.mark.parametrize("verb", ["retract", "quarantine", "erase"])
def test_a_withdrawn_note_is_told_no_more_from_that_moment(repo, home, verb):
    monday = Hooked(repo)
    note = monday.note(LESSON)
    crowd_out(monday)
    tuesday = Hooked(repo)

    assert repo.signed(verb, note).code == 0

    copies = [file for file in (home / "state").rglob("*") if file.is_file()]
    assert verb != "erase" or not any(b"zeppelin" in file.read_bytes() for file in copies)
    assert tuesday.prompt("Why do the invoice tests fail?") == ""


def test_no_note_takes_the_place_of_a_related_decision(repo):
    repo.signed("policy", "set", "brief.budget", "1500")
    repo.signed("remember", "Invoice tests run on staging")
    for number in range(20):
        repo.signed("remember", f"Rule {number} " + "padding " * 12)
    monday = Hooked(repo)
    for number in range(10):
        monday.note(f"Invoice tests hint {number}")
    crowd_out(monday)

    told = Hooked(repo).prompt("The invoice tests")

    assert told.index("run on staging") < told.index("hint") and told.count("hint") == 4


@pytest.fixture
def branched(repo):
    commit(repo)
    Hooked(repo).note("Learnt on main")
    repo.git("checkout", "-qb", "feature")
    commit(repo, "one.txt")
    commit(repo, "two.txt")
    Hooked(repo).note(LESSON)
    assert "Learnt on main" in Hooked(repo).brief and LESSON in Hooked(repo).brief
    repo.git("checkout", "-q", "main")
    commit(repo, "other.txt")
    return repo


@pytest.mark.parametrize("deleted", [False, True])
def test_a_note_stays_on_its_unmerged_branch_and_a_search_says_so(branched, deleted):
    if deleted:
        branched.git("branch", "-D", "feature")

    on_main = Hooked(branched)

    assert LESSON not in on_main.brief + on_main.prompt("The invoice tests")
    assert 'unmerged branch "feature"' in on_main.tool("search", query="invoice").text


def test_so_it_does_while_the_branch_has_no_commit_of_its_own(repo):
    commit(repo)
    repo.git("checkout", "-qb", "feature")
    Hooked(repo).note(LESSON)
    repo.git("checkout", "-q", "main")

    assert LESSON not in Hooked(repo).brief


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("how", ["merge", "squash", "rebase"])
def test_it_comes_along_once_its_branch_is_merged(branched, how, deleted):
    assert LESSON not in Hooked(branched).brief
    if how == "merge":
        branched.git("merge", "-q", "--no-edit", "feature")
    elif how == "squash":
        branched.git("merge", "-q", "--squash", "feature")
        branched.git("commit", "-qm", "Squashed")
    else:
        branched.git("cherry-pick", "feature~1", "feature")
    commit(branched, "one.txt")
    if deleted:
        branched.git("branch", "-D", "feature")

    assert LESSON in Hooked(branched).brief


def test_a_note_that_goes_unused_for_30_days_is_given_no_more_but_is_still_found(world):
    world.session("monday").remember(LESSON)
    world.wait("29d")
    assert LESSON in world.session("later").context().text

    world.wait("2d")

    assert LESSON not in world.session("later").context(prompt="invoice tests").text
    assert world.session("later").search("invoice").count == 1


def test_a_use_gives_it_30_days_more(repo, monkeypatch):
    now = time.time_ns()

    def days_later(days):
        monkeypatch.setattr(time, "time_ns", lambda: now + days * DAY * 1_000_000)

    monday = Hooked(repo)
    monday.note(LESSON)
    monday.note("Nobody asks for this")
    days_later(20)
    Hooked(repo).tool("search", query="invoice")
    days_later(40)

    brief = repo("context").out

    assert LESSON in brief and "Nobody asks" not in brief


def test_review_lists_only_what_needs_a_person(repo):
    session = Hooked(repo)
    session.note("Plain")
    useful = session.note("Useful")
    session.fetches().note("Held")
    repo("remember", "Unknown")
    assert waiting(repo) == ["Held", "Unknown"]

    for day in (1, 2, 3):
        note_uses.add(repo.project, [useful[:12]], int(time.time() * 1000) + day * DAY)

    assert waiting(repo) == ["Useful", "Held", "Unknown"]
    assert waiting(repo, "--kind", "note") == ["Plain", "Useful", "Held", "Unknown"]
    listed = repo("review").out
    assert "written after reading blog.example" in listed and "used it on 3 days" in listed
    assert "Waiting for review: 3 notes" in listed
    repo.signed("keep", useful)
    assert waiting(repo) == ["Held", "Unknown"]


def test_review_has_a_key_that_keeps_a_note_and_shows_all_of_it(repo):
    held = Hooked(repo).fetches().note("Start " + "middle " * 300 + "the end")

    code, shown = at_terminal(repo, "review", "--key", repo.key, answers=[("eep as a note", "k")])

    assert code == 0 and "the end" in shown and "1 kept" in shown
    assert repo.json("explain", held)["origin"] == "local"


def test_init_offers_to_bring_in_auto_memory_as_notes(repo, home):
    name = "".join(c if c.isalnum() else "-" for c in str(repo.path))
    folder = home / ".claude/projects" / name / "memory"
    folder.mkdir(parents=True)
    index = "\ufeff# Memory\r\n- [Tests](tests.md) — how to run\r\n- Staging is slow\r\n"
    (folder / "MEMORY.md").write_bytes(index.encode())
    (folder / "tests.md").write_text("---\nname: tests\n---\nRun make db.\n\n**Why:** fixtures\n")

    code, shown = at_terminal(repo, "init", answers=[("without asking", "n"), ("Bring it in", "y")])

    assert code == 0 and "takes the place of your agents' auto-memory" in shown
    assert "Brought in 2 notes" in repo("init", "--auto-memory").out
    notes = repo.json("context")["notes"]
    assert sorted(note["value"]["text"] for note in notes) == [
        "Memory: Staging is slow",
        "Run make db.\n\n**Why:** fixtures",
    ]


def test_doctor_names_what_holds_notes_back_but_not_to_an_agent(repo):
    session = Hooked(repo).fetches()
    session.note()

    assert "1 after reading blog.example" in repo("doctor", "--all").out
    assert "blog.example" not in session.dent8("doctor", "--all").out
