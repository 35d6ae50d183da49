"""The real release 0.1.0 as a teammate of today's code. `make test-released` installs it."""

import json
import subprocess
from pathlib import Path

import pytest
from support.release import RELEASED, OnTheRelease, succeeds
from support.server import Server
from support.shell import Repo
from support.team import Member, Team

from dent8.agents.clients.table import client_named

GOLDEN = Path(__file__).parents[1] / "golden"
DB = ("repo:shop", "database")


def newcomer(team, name):
    return OnTheRelease(team.clone(name).home)


def believed(member):
    facts = member.json("facts")["facts"]
    return {(fact["predicate"], json.dumps(fact["value"]), fact["authority"]) for fact in facts}


def does_a_bit_of_everything(ada):
    """Most ways of writing that today's code has."""

    def signs(*arguments):
        return json.loads(succeeds(ada.signed(*arguments, "--output", "json")))

    (ada.path / "db.py").write_text("PORT = 5432\n")
    signs("remember", "Never push to main")
    signs("assert", "repo:shop", "port", "5432", "--cite", "db.py:1", "--ttl", "30d")
    signs("supersede", *DB, "mongo")
    signs("derive", "repo:shop", "driver", "motor", "--basis", *DB)
    signs("reinforce", *DB)
    signs("assert", "repo:shop", "queue", "rabbit")
    signs("contradict", "repo:shop", "queue", "kafka")
    for verb in ("retract", "expire", "erase"):
        signs("assert", "repo:shop", verb, f"soon to {verb}")
        signs(verb, "repo:shop", verb)
    signs("policy", "set", "brief.notes", "all")
    signs("approve", ada.json("remember", "The tests need Docker")["fact_id"])
    signs("reject", ada.json("remember", "The tests need nothing")["fact_id"])
    succeeds(ada("remember", "The linter is ruff"))
    assert ada.json("supersede", *DB, "redis")["code"] == "insufficient-authority"


@pytest.fixture
def team(tmp_path):
    """Ada founded and published a project with 0.1.0, and now has today's code. Bob has not."""
    team = Team(tmp_path, format=None, founder=OnTheRelease).published()
    team.ada = team.ada.upgrades_dent8()
    team.bob = newcomer(team, "bob")
    team.ada.enrols(team.bob)
    succeeds(team.bob("join", team.project, "--agent", "none"))
    return team


def test_the_list_of_what_format_1_holds_is_that_of_the_release():
    listed = subprocess.check_output([RELEASED / "python", GOLDEN / "wire_names.py"], text=True)

    assert listed == (GOLDEN / "format_1.txt").read_text()


def test_over_git_it_takes_in_all_that_is_written_in_format_1_and_writes_back(team):
    ada, bob = team.ada, team.bob
    does_a_bit_of_everything(ada)

    assert bob.json("sync")["status"] == "ok"
    bob.decides("cache", "redis")

    assert ada.json("sync")["status"] == "ok"
    assert believed(bob) == {fact for fact in believed(ada) if fact[2] != "low"}
    assert bob.json("verify")["ok"] and ada.json("verify")["ok"]


def test_it_restores_a_backup_in_format_1_with_closed_alarms_and_marked_proposals(team, tmp_path):
    ada, backup = team.ada, tmp_path / "backup.jsonl"
    does_a_bit_of_everything(ada)
    with ada.memory() as memory:
        memory.set_policy("many_valued", "true", predicate="tag")
    replaced = ada.decides("tag", "web")
    with ada.offline():
        ada.signed("supersede", "repo:shop", "tag", "shop", "--replaces", replaced)
    team.cut_back()
    assert ada.json("sync")["alarm"] == "branch-rewritten"
    succeeds(ada.signed("sync", "--repair"))
    succeeds(ada("backup", backup))
    assert "branch-sound" in backup.read_text() and "dent8:replaces:" in backup.read_text()

    cai = newcomer(team, "cai")
    succeeds(cai("restore", backup))

    assert cai.json("verify")["ok"]
    assert believed(cai) == believed(ada)


def test_it_checks_a_receipt_in_format_1_and_asks_for_an_upgrade_at_a_later_one(team, tmp_path):
    def checked(predicate):
        fact, receipt = team.ada.decides(predicate, "on"), tmp_path / predicate
        succeeds(team.ada("prove", fact, receipt))
        return team.bob.json("verify", "--proof", receipt, "--project", team.project)

    assert checked("before")["status"] == "ok"
    succeeds(team.ada.signed("upgrade"))
    assert checked("after")["code"] == "upgrade-required"


def test_over_git_an_upgrade_tells_it_to_upgrade_and_then_it_carries_on(team):
    ada, bob = team.ada, team.bob
    succeeds(ada.signed("upgrade"))
    ada.decides("cache", "redis")

    joined = newcomer(team, "cai").json("join", team.project, "--agent", "none")
    for told in (bob.json("sync"), joined):
        assert told["alarm"] == "branch-newer" and "Upgrade dent8" in told["message"]
    assert "Upgrade dent8" in bob.signs("assert", "repo:shop", "queue", "rabbit")["message"]
    assert bob.signs("sync", "--repair")["status"] != "ok"
    assert "postgres" in succeeds(bob("context")) and bob.json("verify")["ok"]

    bob = bob.upgrades_dent8()
    assert bob.json("sync")["status"] == "ok"
    assert bob.brief() == ada.brief() and bob.alarms() == []
    assert bob.proposals() == ["rabbit"]


def test_it_goes_on_working_while_teammates_send_letters(team):
    cai = team.joined("cai")
    team.ada.enrols(cai, max_authority="medium")
    assert "has been sent" in cai.signed("supersede", *DB, "mongo").err
    succeeds(team.ada("sync"))
    succeeds(team.ada.signed("approve", team.ada.json("review")["team"][0]["id"]))
    assert "dent8 upgrade" in team.ada.signed("policy", "set", "approvals", "2").err
    assert "dent8 upgrade" in team.ada.signed("identity", "add-recovery", team.folder / "r").err

    assert team.bob.json("sync")["status"] == "ok"
    assert "mongo" in succeeds(team.bob("context"))
    team.bob.decides("cache", "redis")


def test_after_the_upgrade_an_approved_erasure_is_no_forgery_to_it_either(team):
    cai = team.joined("cai")
    team.ada.enrols(cai)
    succeeds(team.ada.signed("upgrade"))
    succeeds(team.ada.signed("policy", "set", "approvals", "2"))
    request = team.ada.signs("erase", *DB)["proposal"]
    succeeds(cai("sync"))
    succeeds(cai.signed("approve", request))

    joined = newcomer(team, "dev").json("join", team.project, "--agent", "none")
    for told in (team.bob.json("sync"), joined):
        assert told["alarm"] == "branch-newer" and "Upgrade dent8" in told["message"]
    assert team.joined("eve").json("sync")["status"] == team.ada.json("sync")["status"] == "ok"

    bob = team.bob.upgrades_dent8()

    assert bob.json("sync")["status"] == "ok"
    assert "postgres" not in bob.brief() and bob.alarms() == []


def test_it_cannot_join_a_project_that_was_founded_in_format_2(tmp_path):
    team = Team(tmp_path).published()

    assert newcomer(team, "bob").json("join", team.project)["code"] == "upgrade-required"


def test_it_asks_for_an_upgrade_at_an_upgraded_backup_or_store(team, tmp_path):
    succeeds(team.ada.signed("upgrade"))
    succeeds(team.ada("backup", tmp_path / "backup.jsonl"))

    restored = newcomer(team, "cai").json("restore", tmp_path / "backup.jsonl")

    assert restored["code"] == "upgrade-required"
    for command in ("sync", "context", "verify"):
        assert OnTheRelease(team.ada.home).json(command)["code"] == "upgrade-required"


def hosted(server, folder, founder, guest):
    """Two people with a machine each, and a project in format 1 on a server."""
    people = []
    for name, kind in (("ada", founder), ("bob", guest)):
        Repo.made(folder / name / "shop")
        (folder / name / "shop.key").rename(folder / name / "key")
        people.append(kind(folder / name))
    ada, bob = people
    where = ("--store", server.unix, "--agent", "none")
    succeeds(ada.signed("init", "--source", ada.source, "--format", 1, *where))
    ada.decides("database", "postgres")
    ada.enrols(bob)
    succeeds(bob("init", "--project", ada.project, *where))
    return ada, bob


def test_through_a_server_it_reads_writes_and_reviews_until_the_upgrade(server, tmp_path):
    ada, bob = hosted(server, tmp_path, Member, OnTheRelease)
    does_a_bit_of_everything(ada)

    assert believed(bob) == believed(ada)
    assert "Never push to main" in succeeds(bob("context"))
    assert "mongo" in succeeds(bob("replay", *DB))
    assert "ruff" in succeeds(bob("review", "--list"))
    assert bob.json("remember", "The tests need nothing")["code"] == "withdrawn-value"
    note = bob.json("remember", "The linter is ruff")["fact_id"]
    succeeds(bob.signed("approve", note))
    succeeds(bob.signed("supersede", *DB, "sqlite"))
    assert bob.json("verify")["ok"] and ada.json("verify")["ok"]

    succeeds(ada.signed("upgrade"))

    for command in (["context"], ["verify"], ["remember", "a hunch"], ["review", "--list"]):
        assert bob.json(*command)["code"] == "upgrade-required"
    assert bob.signs("remember", "a decision")["code"] == "upgrade-required"


def test_as_a_server_it_takes_format_1_and_refuses_the_upgrade(tmp_path):
    with Server("--rate", "100000", command=[RELEASED / "dent8"]) as server:
        ada, bob = hosted(server, tmp_path, Member, OnTheRelease)
        does_a_bit_of_everything(ada)
        assert "ruff" in succeeds(ada("review", "--list"))
        assert ada.json("verify")["ok"] and bob.json("verify")["ok"]

        assert ada.signs("upgrade")["code"] == "upgrade-required"

        ada.decides("cache", "redis")
        assert believed(bob) == believed(ada)


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini", "copilot"])
def test_its_wiring_goes_on_working_and_is_added_to_and_taken_out_byte_for_byte(tmp_path, client):
    old = OnTheRelease(Team(tmp_path).clone("bob").home)
    hook_file = old.home / client_named(client).hook_file
    hook_file.parent.mkdir(parents=True)
    hook_file.write_bytes(before := b'{\r\n\t"theme": "dark"\r\n}')
    succeeds(old.signed("init", "--agent", client))
    succeeds(old.signed("remember", "Use pnpm"))
    new = old.upgrades_dent8()

    def start(session):
        payload = json.dumps({"session_id": session, "source": "startup"})
        return succeeds(new("hook", "session-start", "--client", client, stdin=payload))

    first, second = start("one"), start("two")
    assert "Use pnpm" in first and "Use pnpm" in second
    assert "`dent8 init` to add new hooks" in first and "dent8 init" not in second

    succeeds(new("init", "--agent", client))
    wired = hook_file.read_text()
    assert (wired.count("hook guard"), wired.count("hook prompt")) == (1, 1)
    succeeds(new("uninstall"))
    assert hook_file.read_bytes() == before
