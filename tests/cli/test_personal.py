"""Personal memory, as a person and their agents meet it in two repositories."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.shell import Repo
from support.terminal import terminal

import dent8
from dent8 import home as places
from dent8.keys import create_key, read_public_key
from dent8.mcp.connection import MCP, Connection
from dent8.project.mine import store_path
from dent8.project.open import open_memory

MINE = "Call me Zanzibar and answer briefly"
PASSPHRASE = "correct horse"


@pytest.fixture
def mine(repo):
    """The id of a personal fact, signed with the project's key."""
    return repo.json("remember", MINE, "--me", "--key", repo.key)["fact_id"]


@pytest.fixture
def blog(home):
    """A second repository, whose key is another."""
    blog = Repo.made(home / "blog")
    assert blog.signed("init").code == 0
    return blog


def texts(found):
    return [fact["value"]["text"] for fact in found["facts"]]


def bytes_below(*folders):
    files = (path for folder in folders for path in Path(folder).rglob("*") if path.is_file())
    return b"".join(path.read_bytes() for path in files)


def on_a_new_machine(home, monkeypatch):
    for kind in ("data", "config", "state"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / "laptop" / kind))


# Making it


@pytest.mark.parametrize(
    "command",
    [
        ("facts",),
        ("search", "tabs"),
        ("verify",),
        ("backup", "copy.jsonl"),
        ("identity", "list"),
        ("policy",),
        ("retract", "repo:shop", "database"),
    ],
)
def test_before_the_first_write_a_command_says_so_and_makes_nothing(repo, home, command):
    before = sorted(home.rglob("*"))

    refusal = repo.json(*command, "--me")

    assert refusal["code"] == "no-project"
    assert "dent8 remember --me" in refusal["message"]
    assert sorted(home.rglob("*")) == before


def test_the_first_write_makes_it_outside_any_project_whatever_the_environment_names(
    home, monkeypatch
):
    create_key(str(home / "key"), None)
    nowhere = Repo(home, home / "key")
    monkeypatch.setenv("DENT8_STORE_URL", f"sqlite:{home}/team.db")
    monkeypatch.setenv("DENT8_PROJECT", "a" * 64)

    first = nowhere.signed("remember", MINE, "--me")
    second = nowhere.signed("assert", "person:me", "editor", "helix", "--me")

    assert first.err.startswith("Started your personal memory") and first.err.count("\n") == 1
    assert "in your personal memory" in first.out
    assert (second.code, second.err) == (0, "")
    assert set(texts(nowhere.json("facts", "--me"))) == {MINE, "helix"}
    assert nowhere.json("policy", "--me")["brief_budget"] == 2700
    assert not (home / "team.db").exists()


def test_writers_that_race_to_make_it_share_one_log(repo):
    command = ["dent8", "remember", "--me", "--key", repo.key]
    racing = [
        subprocess.Popen([*command, f"Rule {number}"], cwd=repo.path, stderr=subprocess.PIPE)
        for number in range(4)
    ]
    said = [process.communicate(timeout=60)[1] for process in racing]

    assert [process.returncode for process in racing] == [0] * 4
    assert sum(b"Started" in text for text in said) == 1
    assert repo.json("facts", "--me")["count"] == 4
    assert len(os.listdir(places.data_folder())) == 2


def test_one_passphrase_makes_it_and_another_repository_finds_the_same_key(home, blog):
    shop = Repo.made(home / "shop")
    typed = PASSPHRASE + "\n"
    terminal(shop, "init", answers=[("New pass", typed), ("again", typed), ("recovery", "n\n")])

    cancelled = terminal(shop, "remember", MINE, "--me", answers=[("Passphrase", "\x03")])
    assert cancelled[0] == 1 and "Nothing was stored" in cancelled[1]
    assert not places.personal_project()

    assert terminal(shop, "remember", MINE, "--me", answers=[("Passphrase", typed)])[0] == 0
    assert terminal(blog, "remember", "Use tabs", "--me", answers=[("Passphrase", typed)])[0] == 0
    assert set(texts(blog.json("facts", "--me"))) == {MINE, "Use tabs"}
    assert shop.json("facts")["count"] == 0


def test_a_key_that_is_not_enrolled_is_told_the_right_one_and_how_to_join(repo, mine, blog):
    refusal = blog.json("remember", "Use tabs", "--me", "--key", blog.key)
    assert refusal["code"] == "identity-rejected"
    assert repo.key in refusal["message"] and "dent8 identity grant --me" in refusal["message"]

    repo.signed("identity", "grant", "--me", "user:laptop", read_public_key(blog.key))
    assert blog.signed("remember", "Use tabs", "--me").code == 0
    assert len(repo.json("identity", "list")["grants"]) == 1


def test_its_key_is_rotated_apart_from_the_projects(repo, mine, home):
    create_key(new := str(home / "new.key"), None)

    assert "Run this again with --me" in repo.signed("identity", "rotate", new).err
    assert repo.signed("identity", "rotate", new, "--me").code == 0

    assert repo.signed("remember", "Use tabs", "--me").code == 1
    status, shown = terminal(repo, "remember", "Use tabs", "--me", answers=[("new.key", "y\n")])
    assert status == 0, shown


# It takes no notes


@pytest.mark.parametrize("founded", [False, True])
def test_an_unsigned_write_is_refused_by_name_and_stored_nowhere(repo, founded):
    if founded:
        repo.signed("remember", MINE, "--me")
    (repo.path / "rules.md").write_text("- Quokka rule\n")
    line = json.dumps({"subject": "repo:shop", "predicate": "pet", "value": "Quokka"})

    for command in (
        ("remember", "Quokka"),
        ("assert", "repo:shop", "pet", "Quokka"),
        ("remember", "Quokka", "--authority", "low", "--key", repo.key),
        ("import", "rules.md"),
        ("capture",),
    ):
        refusal = repo.json(*command, "--me", stdin=line)
        assert refusal["code"] == "unauthenticated-write"
        assert "personal memory" in refusal["message"]

    assert b"Quokka" not in bytes_below(places.data_folder())
    assert bool(places.personal_project()) is founded


def test_the_library_makes_it_with_a_key_and_only_reads_it_without(repo):
    with pytest.raises(dent8.Refused, match="no-project"):
        dent8.open(me=True)
    with dent8.open(repo.key, me=True) as ada, dent8.open(me=True) as agent:
        written = ada.assert_fact("person:me", "editor", "helix")
        for attempt in (
            lambda: agent.remember("Quokka"),
            lambda: agent.supersede("person:me", "editor", "Quokka"),
            lambda: agent.retract(written.fact_id),
            lambda: ada.remember("Quokka", authority="low"),
        ):
            with pytest.raises(dent8.Refused, match="unauthenticated-write"):
                attempt()

        assert written.personal and agent.get("person:me", "editor").value == "helix"
        assert agent.verify().ok and agent.inbox().count == 0
    assert b"Quokka" not in bytes_below(places.data_folder())


# Finding it


def test_search_puts_it_after_the_teams_decisions_and_before_notes_in_any_project(repo, blog):
    blog("remember", "Somebody likes tabs")
    repo.signed("remember", "I like tabs", "--me")
    blog.signed("remember", "Never use tabs")

    found = blog.json("search", "tabs")
    with open_memory(MCP, cwd=str(blog.path)) as memory:
        told = Connection(memory).call("search", {"query": "tabs"})

    assert texts(found) == ["Never use tabs", "I like tabs", "Somebody likes tabs"]
    assert [fact["personal"] for fact in found["facts"]] == [False, True, False]
    labels = [line.split()[0] for line in told.text.splitlines()[:3]]
    assert labels == ["[trusted]", "[personal]", "[note]"]
    assert "A team decision wins" in told.fields["notice"]
    assert texts(blog.json("search", "tabs", "--me")) == ["I like tabs"]


def test_a_slot_is_explained_by_the_team_then_by_the_person_and_last_by_a_note(repo):
    slot = ("tool:editor", "indent")
    repo("assert", *slot, "eight")
    repo.signed("assert", *slot, "tabs", "--me")
    assert repo("explain", *slot).out.startswith('[personal] tool:editor indent = "tabs"')

    repo.signed("assert", *slot, "two")
    assert repo.json("explain", *slot)["value"]["text"] == "two"
    assert repo.json("explain", *slot, "--me")["value"]["text"] == "tabs"


def test_a_running_server_finds_a_personal_memory_that_was_made_after_it_started(repo):
    with open_memory(MCP, cwd=str(repo.path)) as memory:
        assert memory.search("Zanzibar").count == 0
        repo.signed("remember", MINE, "--me")
        assert memory.search("Zanzibar").count == 1


def test_a_personal_id_needs_no_flag(repo, mine):
    assert repo.json("explain", mine[:12])["personal"]
    assert repo.json("replay", mine)["event_count"] == 1
    assert repo.json("retract", mine[:12])["code"] == "unauthenticated-write"

    newer = repo.json("remember", "Call me Ada", "--replaces", mine[:12], "--key", repo.key)
    assert texts(repo.json("facts", "--me")) == ["Call me Ada"]
    assert repo.signed("expire", newer["fact_id"]).code == 0
    assert repo.signed("erase", mine[:12]).code == 0

    assert b"Zanzibar" not in bytes_below(places.data_folder(), places.state_folder())
    assert repo("verify", "--me").code == 0
    assert repo.json("facts", "--all")["count"] == 0


def test_a_slot_is_closed_only_in_the_log_that_is_named(repo):
    repo.signed("assert", "person:me", "editor", "helix", "--me")

    assert "add --me" in repo.signed("retract", "person:me", "editor").err
    assert repo.signed("retract", "person:me", "editor", "--me").code == 0


def test_an_erasure_lists_the_backups_exports_and_files_that_still_hold_the_text(repo, home):
    (home / "rules.md").write_text(f"- {MINE}\n")
    repo.signed("import", home / "rules.md", "--me")
    repo("backup", "--me", home / "mine.jsonl")
    repo("export", "--me", "--format", "jsonl")
    (fact,) = repo.json("facts", "--me")["facts"]

    erased = repo.signed("erase", fact["fact_id"]).out

    for name in ("mine.jsonl", "dent8-personal-events.jsonl", "rules.md"):
        assert name in erased


@pytest.mark.parametrize("harm", ["garbage", "gone", "pin", "edited"])
def test_damage_to_it_costs_the_team_nothing_and_doctor_says_so(repo, mine, harm):
    team = repo.json("remember", "Answer in English", "--key", repo.key)["fact_id"]
    store = Path(store_path(places.personal_project()))
    assert "[ok]   personal" in repo("doctor", "--all").out
    if harm == "garbage":
        store.write_bytes(b"junk" * 4000)
    elif harm == "gone":
        store.unlink()
    elif harm == "pin":
        Path(places.project_folder(places.personal_project()), "pin.json").write_text("{")
    else:
        store.write_bytes(store.read_bytes().replace(b"Zanzibar", b"Mallory!"))

    found = repo("search", "answer")

    assert found.code == 0 and "Answer in English" in found.out
    assert "dent8 verify --me" in found.out and "Mallory" not in found.out
    assert repo("explain", team).code == 0
    assert "Answer in English" in repo("context").out
    assert "[fail] personal" in repo("doctor").out
    assert repo.signed("retract", team).code == 0


# Nothing crosses


def test_nothing_of_it_reaches_anything_of_the_teams(repo, mine, home):
    subprocess.run(["git", "init", "-q", "--bare", str(home / "origin")], check=True)
    repo.git("remote", "add", "origin", home / "origin")
    team = repo.json("remember", "Answer in English", "--key", repo.key)["fact_id"]
    assert repo.signed("sync", "--yes").code == 0
    slot = repo.json("explain", mine)

    with open_memory(MCP, cwd=str(repo.path)) as memory:
        agent = Connection(memory)
        listed = agent.call("search", {"query": "Zanzibar"})
        assert MINE in agent.call("explain", {"subject": mine}).text
        assert MINE in agent.read(slot["uri"])
        memory.record_retrieval([mine, team], "a prompt")
        stating = {"subject": "repo:shop", "predicate": "tone", "value": "short"}
        for tool, given in (
            ("used_in_decision", {"subject": mine, "decision": "kept it short"}),
            ("retract", {"subject": mine}),
            ("reinforce", {"subject": mine[:12]}),
            ("remember", {"text": "Be wordy", "replaces": mine}),
            ("derive", {**stating, "basis_ids": [mine]}),
        ):
            refusal = agent.call(tool, given)
            assert refusal.failed and "is in personal memory" in refusal.text
        for copy in (listed.text, json.dumps(listed.fields["facts"])):
            assert agent.call("remember", {"text": copy}).failed
    for command in (
        ("context", "--record-retrieval"),
        ("backup", "backup.jsonl"),
        ("export", "events.jsonl"),
        ("export", "--target", "AGENTS.md"),
        ("prove", team),
        ("sync",),
    ):
        assert repo(*command).code == 0, command
    assert repo("prove", mine).code == 1

    branch = subprocess.check_output(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=home / "origin"
    )
    folders = (repo.path, repo.database.parent, places.project_folder(repo.project))
    everything = branch + bytes_below(*folders)
    assert b"Answer in English" in branch
    assert repo.json("explain", team)["retrievals"] == 2
    for trace in ("Zanzibar", "zanzibar", mine[:12], slot["predicate"], places.personal_project()):
        assert trace.encode() not in everything


def test_nothing_of_the_project_reaches_it(repo, mine):
    repo.git("checkout", "-q", "-b", "secret-merger")
    (repo.path / "deal.txt").write_text("terms\n")
    team = repo.json("assert", "repo:shop", "database", "postgres", "--key", repo.key)["fact_id"]
    stating = ("person:me", "client", "psql", "--me")

    assert "cites no file" in repo.signed("assert", *stating, "--cite", "deal.txt:1").err
    assert repo.signed("derive", *stating, "--basis-id", team).code == 1
    assert repo.signed("derive", *stating, "--basis", "repo:shop", "database").code == 1
    assert repo.signed("derive", *stating, "--basis-id", mine).code == 0

    personal = bytes_below(Path(store_path(places.personal_project())).parent)
    for trace in ("secret-merger", "deal.txt", team[:12], repo.project):
        assert trace.encode() not in personal


def test_no_folder_can_take_it_for_its_project(repo, mine, home, monkeypatch):
    personal, fresh = places.personal_project(), Repo.made(home / "fresh")
    repo("backup", "--me", home / "mine.jsonl")

    assert "personal memory" in fresh("init", "--project", personal).err
    assert repo("export", "--me", "--target", "AGENTS.md").code == 2
    fresh.git("config", "dent8.project", personal)
    for command in ("facts", "sync", "context"):
        assert "personal memory" in fresh(command).err

    on_a_new_machine(home, monkeypatch)
    other = Repo.made(home / "other")
    attached = other("init", "--project", personal, "--store", f"file:{home}/mine.jsonl")
    assert "personal memory" in attached.err


def test_a_server_over_the_same_data_folder_does_not_hold_it(repo, mine):
    import anyio

    from dent8.server.projects import Projects

    async def ask():
        projects = Projects()
        try:
            assert (await projects.get(repo.project)).id == repo.project
            with pytest.raises(dent8.Refused, match="holds no such project"):
                await projects.get(places.personal_project())
        finally:
            projects.close()

    anyio.run(ask)


# Files and backups


def test_a_personal_file_is_imported_with_no_share_and_a_dry_run_makes_nothing(repo):
    (repo.path / "CLAUDE.local.md").write_text(f"- {MINE}\n")

    assert MINE in repo.signed("import", "CLAUDE.local.md", "--me", "--dry-run").out
    assert not places.personal_project()
    assert repo.signed("import", "CLAUDE.local.md", "--me").code == 0
    line = json.dumps({"subject": "person:me", "predicate": "editor", "value": "helix"})
    assert repo.signed("capture", "--me", stdin=line).code == 0

    assert set(texts(repo.json("facts", "--me"))) == {MINE, "helix"}
    assert repo.json("facts")["count"] == 0
    assert repo("export", "--me", "mine.jsonl").code == 0
    assert MINE in (repo.path / "mine.jsonl").read_text()


def test_a_backup_restores_on_a_new_machine_as_personal_only(repo, mine, home, monkeypatch):
    repo("backup", "--me", home / "mine.jsonl")
    repo("backup", home / "team.jsonl")
    on_a_new_machine(home, monkeypatch)
    laptop = Repo.made(home / "fresh")

    assert "Restore it with --me" in laptop("restore", home / "mine.jsonl").err
    assert "without --me" in laptop("restore", home / "team.jsonl", "--me").err
    assert not (home / "laptop").exists()

    assert "dent8 init --me --key PATH" in laptop("restore", home / "mine.jsonl", "--me").out
    assert laptop("init", "--me", "--key", laptop.key).code == 1
    assert laptop("init", "--me", "--key", repo.key).code == 0
    assert terminal(laptop, "remember", "Use tabs", "--me", answers=[("shop.key", "y\n")])[0] == 0
    assert set(texts(laptop.json("facts", "--me"))) == {MINE, "Use tabs"}
    assert laptop.json("facts")["code"] == "no-project"


def test_an_older_backup_needs_a_recovery_and_each_next_step_says_me(repo, mine, home):
    repo("backup", "--me", home / "mine.jsonl")
    repo.signed("remember", "Use tabs", "--me")

    assert "dent8 recover --me" in repo("restore", home / "mine.jsonl", "--me").out
    assert "dent8 recover --me" in repo("facts", "--me").err
    assert repo.signed("recover", "--me").code == 0
    assert texts(repo.json("facts", "--me")) == [MINE]


def test_a_restore_displaces_another_personal_memory_only_when_told_and_keeps_it(repo, mine, home):
    repo("backup", "--me", home / "mine.jsonl")
    repo.signed("init", "--me", "--new")
    repo.signed("remember", "Use tabs", "--me")
    second = places.personal_project()

    assert "--replace" in repo("restore", home / "mine.jsonl", "--me").err
    assert second in repo("restore", home / "mine.jsonl", "--me", "--replace").out
    assert texts(repo.json("facts", "--me")) == [MINE]

    repo("init", "--me", "--project", second)
    assert texts(repo.json("facts", "--me")) == ["Use tabs"]


def test_a_lost_state_folder_does_not_start_a_second_one_unnoticed(repo, mine):
    personal = places.personal_project()
    shutil.rmtree(places.state_folder())

    assert f"dent8 init --me --project {personal}" in repo.signed("remember", "Tabs", "--me").err
    assert repo.signed("init", "--me", "--project", personal).code == 0
    assert texts(repo.json("facts", "--me")) == [MINE]


def test_uninstall_keeps_it_and_says_where(repo, mine):
    assert f"{places.personal_project()}/memory.db" in repo("uninstall").out
    assert repo.json("facts", "--me")["count"] == 1


# Moving a text across


def test_approving_a_note_as_personal_signs_it_there_and_closes_it_here(repo, blog):
    note = blog.json("remember", "Ada likes tabs", "--ttl", "7d")["fact_id"]
    assert blog.json("approve", note, "--me")["code"] == "unauthenticated-write"
    repo.signed("remember", MINE, "--me")

    approved = blog("approve", note, "--me", "--value", "I like tabs", "--key", repo.key)

    assert approved.code == 0 and f"dent8 erase {note[:12]}" in approved.out
    (fact,) = repo.json("search", "tabs")["facts"]
    assert (fact["value"]["text"], fact["personal"]) == ("I like tabs", True)
    assert fact["expires_at"] is not None
    assert blog.json("facts")["count"] == blog.json("review")["count"] == 0
    assert b"I like tabs" not in bytes_below(blog.database.parent)


def test_a_proposal_against_a_team_decision_cannot_be_approved_as_personal(repo):
    repo.signed("assert", "repo:shop", "database", "postgres")
    proposal = repo.json("supersede", "repo:shop", "database", "mongo")["proposal"]

    assert "is no note" in repo.signed("approve", proposal, "--me").err
    assert not places.personal_project()


def test_review_has_a_key_for_it_and_asks_for_no_second_unlock(repo):
    repo("remember", "Ada likes tabs")

    answers = [("Sign with", "y\n"), ("y personal memory", "m")]
    status, shown = terminal(repo, "review", answers=answers)

    assert status == 0 and "1 made personal" in shown
    assert texts(repo.json("facts", "--me")) == ["Ada likes tabs"]
    assert repo.json("facts")["count"] == 0
    assert terminal(repo, "remember", MINE, "--me", answers=[("shop.key", "y\n")])[0] == 0


def test_a_decision_moves_to_personal_memory_and_back_with_its_scope(repo, blog):
    signing = ("--key", repo.key)
    team = repo.json("remember", MINE, "--path", "api/**", *signing)["fact_id"]
    scope = repo.json("explain", team)["scope"]
    assert repo.json("scope", team, "--me")["code"] == "unauthenticated-write"

    assert "history still holds the text" in repo.signed("scope", team[:12], "--me").out
    (fact,) = blog.json("search", "Zanzibar")["facts"]
    assert fact["personal"] and fact["scope"] == scope
    assert repo.json("facts")["count"] == 0
    assert MINE in blog("context", "--path", "api/app.py").out
    assert MINE not in blog("context").out

    assert repo.signed("scope", fact["fact_id"], "--always").code == 0
    back = repo.json("scope", fact["fact_id"], "--team", *signing)
    assert repo.json("explain", back["fact_id"])["scope"]["always"] and not back["personal"]
    assert repo.json("facts", "--me")["count"] == 0
    assert fact["fact_id"].encode() not in bytes_below(repo.database.parent)


def test_a_move_between_logs_with_different_keys_asks_the_person_for_each(repo, mine, blog):
    refusal = blog.json("scope", mine, "--team", "--key", blog.key)
    assert refusal["code"] == "identity-rejected" and blog.json("facts")["count"] == 0

    answers = [("blog.key", "y\n"), ("shop.key", "y\n")]
    assert terminal(blog, "scope", mine, "--team", answers=answers)[0] == 0
    assert texts(blog.json("facts")) == [MINE]


def test_a_move_that_cannot_be_finished_changes_neither_log(repo, home):
    slot = ("tool:editor", "indent")
    team = repo.json("assert", *slot, "two", "--key", repo.key)["fact_id"]
    create_key(junior := str(home / "junior.key"), None)
    repo.signed("identity", "grant", "user:junior", read_public_key(junior), "--max", "medium")
    repo("assert", *slot, "tabs", "--me", "--key", junior)
    own = repo.json("explain", *slot, "--me")["fact_id"]

    assert repo.json("scope", team, "--me", "--key", junior)["code"] == "insufficient-authority"
    assert repo.json("scope", own, "--team", "--key", junior)["code"] == "insufficient-authority"

    assert texts(repo.json("facts")) == ["two"]
    assert texts(repo.json("facts", "--me")) == ["tabs"]
    assert b'"tabs"' not in bytes_below(repo.database.parent)


def test_a_note_approved_as_personal_keeps_the_scope_that_it_suggests_unless_told_another(repo):
    first, second = (
        repo.json("remember", text, "--path", "api/**")["fact_id"] for text in ("Tabs", "Commas")
    )

    repo.signed("approve", first, "--me")
    repo.signed("approve", second, "--me", "--always")

    assert "Commas" in repo("context").out and "Tabs" not in repo("context").out
    assert "Tabs" in repo("context", "--path", "api/app.py").out
