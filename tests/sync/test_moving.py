"""A team leaves the branch for a server."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
from support.backups import rewrite, sql
from support.server import Server
from support.shell import Repo
from support.witness import serving

from dent8.core.errors import Refused


@pytest.fixture
def server(team):
    """It holds a backup of the team's project."""
    team.ada("backup", backup := team.folder / "backup.jsonl")
    with Server() as server:
        (folder := server.folder / "shop").mkdir()
        restore = ["env", "-i", f"HOME={server.folder}", shutil.which("dent8"), "restore", backup]
        subprocess.run(restore, cwd=folder, check=True, capture_output=True)
        yield server


def deletes_the_branch(member):
    member.git("push", "--quiet", "origin", "--delete", "dent8-memory")


def findings(member):
    return [found["code"] for found in member.json("verify")["findings"]]


def rewrites_a_note(database):
    """The note that `has_a_pinned_note` wrote is made to have come by another door."""
    store = SimpleNamespace(database=database)
    ((position,),) = sql(store, "SELECT max(position) FROM entries WHERE seq IS NULL")
    rewrite(store, position, b'"door":"cli"', b'"door":"mcp"')


def has_a_pinned_note(team, member):
    member("remember", "The cache is flaky")
    member.decides("cache", "redis")
    team.converges()


def own_store(member):
    (path,) = member.home.glob("data/dent8/*/memory.db")
    return path


def copy_of_the_log(team, member):
    """A SQLite store that holds a member's backup."""
    member("backup", backup := team.folder / "copy.jsonl")
    assert team.clone("host")("restore", backup, "--store", f"sqlite:{team.folder}/c.db").code == 0
    return team.folder / "c.db"


def test_nobody_moves_while_teammates_can_still_sign_on_the_branch(team, server, monkeypatch):
    assert "would split your team" in team.ada("init", "--store", server.unix).err

    team.ada.decides("runner", "pnpm")
    assert "pnpm" in team.converges()
    monkeypatch.setenv("DENT8_STORE_URL", server.unix)
    assert "would split your team" in team.ada.signed("remember", "Use yarn").err


def test_the_team_follows_once_the_branch_is_gone(team, server):
    deletes_the_branch(team.ada)

    for member in (team.ada, team.bob):
        assert "no erasure reaches it" in member("init", "--store", server.unix).out
    team.bob.decides("runner", "pnpm")

    assert "pnpm" in team.ada.brief()
    assert findings(team.ada) == findings(team.bob) == []
    assert team.cai.signs("assert", "repo:shop", "runner", "yarn")["code"] == "awaiting-review"


def test_a_checkout_that_was_left_behind_is_sent_after_the_project(team, server):
    team.ada.git("clone", "--quiet", team.remote, path := team.ada.home / "second")
    with team.ada.at_home():
        second = Repo(path, team.ada.key)
        assert second("join", team.project, "--agent", "none").code == 0
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)
        team.ada.decides("runner", "pnpm")

        for refused in (second("context"), second.signed("recover")):
            assert f"dent8 init --store {server.unix}" in refused.err
        assert second("init", "--store", server.unix).code == 0
        assert "pnpm" in second("context").out


def test_a_program_that_was_running_at_the_move_stops_using_the_old_store(team, server):
    with team.ada.memory() as memory:
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)

        for use in (memory.context, lambda: memory.remember("Use pnpm")):
            with pytest.raises(Refused, match=f"moved to {server.unix}"):
                use()

    team.ada.decides("runner", "yarn")


def test_a_checkout_that_was_left_behind_takes_no_write(team, server):
    team.ada.git("clone", "--quiet", team.remote, path := team.ada.home / "second")
    with team.ada.at_home():
        second = Repo(path, team.ada.key)
        assert second("join", team.project, "--agent", "none").code == 0
        deletes_the_branch(team.ada)
        team.ada("init", "--store", server.unix)

        for refused in (second("remember", "a note"), second.signed("remember", "Use pnpm")):
            assert f"dent8 init --store {server.unix}" in refused.err

    team.ada.decides("runner", "yarn")


@pytest.fixture
def database(team, postgres):
    """A database that holds a backup of the team's project."""
    url = postgres.database()
    team.ada("backup", backup := team.folder / "backup.jsonl")
    assert team.ada("restore", backup, "--store", url).code == 0
    return url


def test_the_team_follows_to_a_database_and_leaves_git_for_good(team, database):
    deletes_the_branch(team.ada)

    for member in (team.ada, team.bob):
        assert "no longer go through git" in member("init", "--store", database).out
    team.bob.decides("runner", "pnpm")

    assert "pnpm" in team.ada.brief()
    assert team.ada.alarms() == []
    assert team.ada.git("ls-remote", "origin", "dent8-memory") == ""


@pytest.mark.parametrize("whose", ["ada", "bob"])
def test_everyone_verifies_after_a_move_whoever_made_the_backup(team, postgres, whose):
    has_a_pinned_note(team, team.bob)
    url = postgres.database()
    getattr(team, whose)("backup", backup := team.folder / "backup.jsonl")
    assert team.clone("host")("restore", backup, "--store", url).code == 0
    deletes_the_branch(team.ada)
    shutil.rmtree(team.cai.home / "data")

    for member in team.members:
        assert member("init", "--store", url).code == 0
    team.bob.decides("runner", "pnpm")

    assert list(map(findings, team.members)) == [[], [], []]


def test_a_witness_does_not_take_a_teammates_log_for_a_fork(team, tmp_path):
    with serving(tmp_path / "witness") as served:
        served.watches(team.ada)
        has_a_pinned_note(team, team.bob)
        assert team.ada.json("witness", "send")["witnesses"][0]["lag"] == 0

        team.ada("init", "--store", f"sqlite:{copy_of_the_log(team, team.bob)}")

        assert team.ada("verify").code == 0
        assert "witness add-log" in team.ada("witness", "status").out
        served("add-log", team.ada.json("witness", "status")["log_key"])
        (witness,) = team.ada.json("witness", "send")["witnesses"]
        assert (witness["status"], witness["lag"]) == ("ok", 0)


def test_a_member_restores_a_teammates_backup_and_has_lost_nothing(team):
    has_a_pinned_note(team, team.bob)
    team.ada("backup", backup := team.folder / "backup.jsonl")

    assert team.bob.json("restore", backup)["needs_recovery"] is False
    assert findings(team.bob) == []
    assert "redis" in team.bob.brief()


def test_after_a_move_the_pin_covers_the_new_stores_notes(team):
    has_a_pinned_note(team, team.ada)
    copy = copy_of_the_log(team, team.ada)
    team.bob("init", "--store", f"sqlite:{copy}")
    assert findings(team.bob) == []

    rewrites_a_note(copy)

    assert team.bob("init", "--store", f"sqlite:{copy}").code == 0
    assert findings(team.bob) == ["pin-mismatch"]


def test_a_move_to_a_rewritten_copy_of_ones_own_log_is_seen(team):
    has_a_pinned_note(team, team.bob)
    rewrites_a_note(copy := copy_of_the_log(team, team.bob))

    assert team.bob("init", "--store", f"sqlite:{copy}").code == 0
    assert findings(team.bob) == ["pin-mismatch"]


def test_moving_away_and_back_hides_no_rewrite(team):
    has_a_pinned_note(team, team.bob)
    rewrites_a_note(own_store(team.bob))

    for store in (copy_of_the_log(team, team.ada), own_store(team.bob)):
        assert team.bob("init", "--store", f"sqlite:{store}").code == 0
        assert findings(team.bob) == ["pin-mismatch"]


def test_a_routine_sync_after_the_move_says_where_the_project_lives(team, database):
    deletes_the_branch(team.ada)
    team.bob("init", "--store", database)
    dan = team.clone("dan")
    assert dan("init", "--project", team.project, "--store", database, "--agent", "none").code == 0

    for refused in (team.bob("sync"), team.bob("sync", "--yes"), dan("sync", "--yes")):
        assert "now lives in the database" in refused.err
    assert "Only an owner" in team.bob.signed("sync", "--repair", "--yes").err
    assert team.ada.git("ls-remote", "origin", "dent8-memory") == ""


def test_an_owner_can_take_the_project_back_to_git(team, database):
    deletes_the_branch(team.ada)
    for member in (team.ada, team.bob):
        member("init", "--store", database)

    assert "Published" in team.ada.signed("sync", "--repair", "--yes").out
    assert team.bob("sync").code == 0


def test_a_second_checkouts_old_copy_of_the_branch_does_not_start_the_syncing_again(team, database):
    team.ada.git("clone", "--quiet", team.remote, path := team.ada.home / "second")
    deletes_the_branch(team.ada)
    team.ada("init", "--store", database)

    with team.ada.at_home():
        second = Repo(path, team.ada.key)
        assert second("init", "--project", team.project, "--agent", "none").code == 0

    team.ada.decides("runner", "pnpm")


def test_a_database_beside_the_branch_is_one_members_own_store(team, database):
    assert "still go through git" in team.ada("init", "--store", database).out
    with team.ada.offline():
        assert "still go through git" in team.ada("init", "--store", database).out

    team.ada.decides("runner", "pnpm")

    assert "pnpm" in team.converges()


def test_a_move_that_fails_leaves_the_machine_syncing(team):
    deletes_the_branch(team.ada)

    assert team.bob("init", "--store", f"unix:{team.folder}/absent").code == 1

    assert team.bob.signs("assert", "repo:shop", "runner", "yarn")["code"] == "awaiting-review"


def goes_back_to_git(team, server):
    """Bob uses the server, and Ada, who never left, publishes the branch again."""
    deletes_the_branch(team.ada)
    assert team.bob("init", "--store", server.unix).code == 0
    assert team.ada.signed("sync", "--repair").code == 0


@pytest.mark.parametrize("had_a_store", [True, False])
def test_a_folder_that_used_a_server_joins_the_branch(team, server, had_a_store):
    goes_back_to_git(team, server)
    if not had_a_store:
        shutil.rmtree(team.bob.home / "data")
    team.ada.decides("runner", "pnpm")

    joined = team.bob("join", team.project, "--agent", "none")

    assert f"It used {server.unix} before" in joined.out
    team.bob.decides("queue", "nats")
    assert all(word in team.converges() for word in ("pnpm", "nats"))
    assert findings(team.bob) == []


def test_it_stays_with_a_server_that_holds_decisions_which_the_branch_lacks(team, server):
    goes_back_to_git(team, server)
    team.bob.decides("queue", "nats")

    refused = team.bob("join", team.project, "--agent", "none")

    assert "lacks signed writes" in refused.err
    assert "nats" in team.bob.brief()


def test_join_names_the_variable_that_keeps_a_folder_on_a_server(team, monkeypatch):
    monkeypatch.setenv("DENT8_STORE_URL", f"unix:{team.folder}/absent")

    assert "Unset it" in team.bob("join", team.project, "--agent", "none").err
