"""An owner moves a project from format 1 to format 2: who may, and what is under way meanwhile."""

import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
from support.forging import Forgery, send
from support.shell import Repo
from support.team import Team, around_the_push, hung_up
from support.world import World, refusal

import dent8
from dent8.core import events as ev
from dent8.core.entry import Entry
from dent8.memory.api import caller_of
from dent8.store.protocol import all_entries
from dent8.sync.layout import path_of

DB = ("repo:shop", "database")
VERIFIER = Path(__file__).parents[3] / "examples/verify_backup.py"


@pytest.fixture
def old():
    world = World(format=1)
    world.owner.assert_fact(*DB, "postgres")
    world.agent.remember("The tests need Docker")
    return world


@pytest.fixture
def repo(home):
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--format", 1).code == 0
    return repo


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, format=1).shared()


def stored(memory):
    with caller_of(memory).log.snapshot() as snapshot:
        return list(all_entries(snapshot.reader))


def formats_of(memory):
    return [Entry.parse(entry.data).message.write.v for entry in stored(memory)]


def test_a_new_project_is_in_format_2_and_needs_no_upgrade(world):
    assert formats_of(world.owner) == [2]
    assert not world.agent.upgrade().upgraded
    assert formats_of(world.owner) == [2]


def test_an_upgrade_adds_one_write_and_changes_no_entry_and_no_decision(old):
    before, brief = stored(old.owner), old.agent.context().text

    assert old.owner.upgrade().upgraded

    assert stored(old.owner)[:-1] == before
    assert old.agent.context().text == brief
    old.owner.supersede(*DB, "mongo")
    old.agent.remember("The linter is ruff")
    assert formats_of(old.owner) == [1, 1, 1, 2, 2, 2]
    assert old.owner.verify().ok


def test_the_second_upgrade_says_nothing_and_writes_nothing(old):
    notices = []

    first, second = (old.owner.upgrade(notify=notices.append) for _ in range(2))

    assert (first.upgraded, second.upgraded, second.format) == (True, False, 2)
    assert len(notices) == 1 and "every teammate and server must upgrade" in notices[0]
    assert formats_of(old.owner).count(2) == 1


def test_an_owner_who_is_overtaken_by_another_upgrade_writes_nothing(old):
    done = old.owner.upgrade(notify=lambda notice: old.owner.upgrade())

    assert not done.upgraded
    assert formats_of(old.owner).count(2) == 1


def test_only_an_owner_upgrades_and_nobody_else_is_asked(old):
    member, notices = old.enrol("user:bob"), []

    assert refusal(member.upgrade, notify=notices.append).code == "identity-rejected"
    assert refusal(old.agent.upgrade, notify=notices.append).code == "unauthenticated-write"
    assert Forgery(member, "user:bob", "high", v=2).add(ev.Upgraded()).send() == "identity-rejected"
    assert Forgery(old.agent, "source:a", "low", v=2).add(ev.Upgraded()).send() != "accepted"
    assert notices == [] and set(formats_of(old.owner)) == {1}


def test_an_upgrade_is_alone_in_its_write_and_in_the_format_that_it_moves_to(old):
    def owners(v):
        return Forgery(old.owner, "user:owner", "high", v=v).add(ev.Upgraded())

    smuggling = owners(2)
    smuggling.asserts("redis", "cache")

    assert smuggling.send() == "invalid-event"
    assert owners(1).send() == "invalid-event"
    assert owners(2).send() == "accepted"
    assert owners(2).send() == "invalid-event"


@pytest.mark.parametrize("level", ["low", "high"])
def test_no_writer_chooses_another_format_than_the_projects(old, level):
    def verdict(v):
        write = Forgery(old.owner, "user:owner", level, v=v)
        write.asserts("redis", "cache")
        return write.send()

    assert verdict(2) == "invalid-event"
    old.owner.upgrade()
    assert verdict(1) == "write-conflict"
    assert verdict(2) == "accepted"


def test_a_note_that_the_upgrade_overtakes_is_made_again_in_the_new_format(old):
    class UpgradesMeanwhile:
        def scan(self, request):
            old.owner.upgrade()

    caller_of(old.agent).log.scanner = UpgradesMeanwhile()

    note = old.agent.remember("The linter is ruff")

    assert old.agent.explain(note.fact_id).value == "The linter is ruff"
    assert formats_of(old.owner) == [1, 1, 1, 2, 2]


def test_a_note_that_was_stored_before_the_upgrade_may_be_sent_again(old):
    write = Forgery(old.agent, "source:agent", "low")
    write.asserts("redis", "cache")
    assert write.send() == "accepted"
    old.owner.upgrade()

    assert send(old.agent, write.envelope()) == "accepted"
    assert formats_of(old.owner) == [1, 1, 1, 1, 2]


def test_a_proposal_made_offline_before_the_upgrade_is_approved_after_it(team):
    with team.bob.offline():
        proposal = team.bob.signs("assert", "repo:shop", "cache", "redis")["proposal"]
    assert team.ada.signs("upgrade")["upgraded"]

    assert team.bob.signed("approve", proposal).code == 0

    assert "redis" in team.converges()
    assert all(member("verify").code == 0 and not member.alarms() for member in team.members)


def test_a_signer_whose_push_the_upgrade_overtakes_signs_again(team):
    with around_the_push(before=lambda: team.ada.signs("upgrade")):
        team.bob.decides("cache", "redis")

    assert "redis" in team.converges()


def test_a_push_in_doubt_waits_in_review_though_the_upgrade_has_arrived(team):
    def then_the_upgrade_arrives(ran):
        team.bob.git("fetch", "--quiet")
        away.__enter__()
        return hung_up(ran)

    away = team.bob.offline()
    with around_the_push(lambda: team.ada.signs("upgrade"), then_the_upgrade_arrives):
        answer = team.bob.signs("assert", "repo:shop", "cache", "redis")
    away.__exit__(None, None, None)

    assert answer["code"] in ("push-unconfirmed", "awaiting-review")
    assert team.bob.proposals() == ["redis"]


def test_offline_an_upgrade_does_nothing(team):
    with team.ada.offline():
        assert "nothing was done" in team.ada.signs("upgrade")["message"]

    assert "log format 1" in team.ada("doctor").out


@pytest.mark.parametrize("upgraded_side", ["chosen", "given up"])
def test_notes_follow_a_machine_across_a_fork_of_which_one_side_is_upgraded(team, upgraded_side):
    ada, cai = team.ada, team.cai
    cai("remember", "an early hunch")
    rejected = cai.json("remember", "a wrong hunch")["fact_id"]
    assert cai.signed("reject", rejected).code == 0
    ada.enrols(cai, owner=True)
    team.converges()
    if upgraded_side == "chosen":
        ada.signs("upgrade")
    else:
        ada.decides("runner", "pnpm")
    team.cut_back()
    cai.decides("linter", "ruff")
    if upgraded_side == "given up":
        assert cai.signs("upgrade")["upgraded"]
    cai("remember", "a late hunch")
    ada.signs("sync", "--repair")

    assert cai.json("sync", "--rejoin")["status"] == "ok"

    found = cai("search", "hunch").out
    assert "an early hunch" in found and "a late hunch" in found and "wrong" not in found
    assert cai("verify").code == 0


def test_the_command_asks_at_a_terminal_and_needs_no_key_the_second_time(repo):
    with mock.patch("dent8.cli.upgrade.why_no_person", lambda: None):
        declined = repo.signed("upgrade", stdin="n\n")
        assert declined.code == 1 and "must upgrade" in declined.err
        assert "log format 1" in repo("doctor").out

        assert "now in log format 2" in repo.signed("upgrade", stdin="y\n").out

    assert "log format 2, the newest" in repo("doctor", "--all").out
    again = repo("upgrade")
    assert (again.code, again.err) == (0, "") and "Nothing was written" in again.out


def test_init_takes_only_a_format_that_exists_and_only_for_a_new_project(repo, home):
    assert "dent8 upgrade" in repo.signed("init", "--format", 2).err
    assert Repo.made(home / "other").signed("init", "--format", 3).code == 2
    assert refusal(dent8.temporary, format=0).code == "invalid-argument"


def test_receipts_and_backups_hold_across_the_upgrade(repo, home):
    def proves(receipt):
        return repo("verify", "--proof", home / receipt, "--project", repo.project).code == 0

    early = repo.json("assert", *DB, "postgres", "--key", repo.key)["fact_id"]
    repo("prove", early, home / "made before")
    repo.signed("upgrade")
    late = repo.json("assert", "repo:shop", "cache", "redis", "--key", repo.key)["fact_id"]
    repo("prove", late, home / "of a later fact")
    repo.signed("policy", "set", "brief.notes", "all")
    repo("prove", early, home / "of an earlier fact")

    assert proves("made before") and proves("of a later fact") and proves("of an earlier fact")
    assert repo("backup", home / "backup").code == 0
    assert repo("restore", home / "backup").code == 0
    subprocess.run([sys.executable, VERIFIER, home / "backup", repo.project], check=True)


def test_a_recovery_to_before_the_upgrade_is_in_format_1_and_says_so(repo, home):
    repo("backup", home / "backup")
    repo.signed("upgrade")
    repo("restore", home / "backup")

    recovered = repo.signed("recover")

    assert recovered.code == 0 and "run `dent8 upgrade` again" in recovered.out
    with dent8.open(repo.key, cwd=repo.path) as owner:
        assert set(formats_of(owner)) == {1}
        assert owner.upgrade().upgraded and owner.verify().ok


def test_a_forged_upgrade_on_the_branch_is_a_forgery_and_withholds_nothing(team):
    brief = team.bob.brief()
    with team.by_hand() as folder:
        (folder / path_of(4)).write_text('{"signature":null,"write":{"v":3}}\n')

    assert team.bob.json("sync")["alarm"] == "branch-forged"
    assert team.bob.brief() == brief
    assert team.clone("dan").json("join", team.project, "--agent", "none")["trusted_writes"] == 4
