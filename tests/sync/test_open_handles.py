"""A program that has memory open follows what is done to the project while it runs."""

import os
import threading

import pytest
from support.server import Server
from support.team import SLOT

from dent8.core.errors import Refused
from dent8.keys import load_signer
from dent8.memory.api import caller_of


def test_a_handle_opened_before_the_first_sync_pushes_what_it_signs(unshared):
    with unshared.ada.memory() as memory:
        unshared.published()
        memory.assert_fact("repo:shop", "runner", "pnpm")

    assert "pnpm" in unshared.joined("bob").brief()


def test_it_sees_what_a_pull_brings_too(unshared):
    with unshared.ada.memory(signed=False) as memory:
        assert memory.get(*SLOT)
        team = unshared.shared()
        team.bob.signs("retract", *SLOT)
        team.ada.git("fetch", "--quiet")

        assert memory.get(*SLOT) is None


def test_a_server_started_before_the_first_sync_pushes_and_serves_what_is_pulled(unshared):
    ada, dan = unshared.ada, unshared.clone("dan")
    ada.enrols(dan)
    with Server(env=ada.environment | {"PATH": os.environ["PATH"]}) as server:
        through_it = ("--project", unshared.project, "--store", server.unix, "--agent", "none")
        assert dan("init", *through_it).code == 0
        team = unshared.shared()

        dan.decides("runner", "pnpm")
        assert "pnpm" in team.converges()

        team.bob.signs("retract", *SLOT)
        ada.git("fetch", "--quiet")
        assert "postgres" not in dan.brief()


def test_a_write_whose_signer_was_still_being_asked_at_the_first_sync_is_pushed(unshared):
    key = load_signer(unshared.ada.key)

    class Slow:
        instant, public_key = False, key.public_key

        def sign(self, data):
            unshared.published()
            return key.sign(data)

    with unshared.ada.memory() as memory:
        memory.signing_with(Slow()).assert_fact("repo:shop", "runner", "pnpm")

    assert "pnpm" in unshared.joined("bob").brief()


def test_the_first_sync_publishes_a_write_that_was_being_stored_as_it_began(unshared):
    ada = unshared.ada
    syncing = threading.Thread(target=ada.process, args=("sync", "--yes"))

    with ada.memory() as memory:
        with caller_of(memory).log.batch(memory.signer):
            memory.assert_fact("repo:shop", "runner", "pnpm")
            syncing.start()
            while syncing.is_alive() and not caller_of(memory).log.in_git:
                syncing.join(0.01)
        syncing.join()

    assert "pnpm" in unshared.joined("bob").brief()


def test_after_a_first_sync_that_failed_a_handle_signs_as_before(unshared):
    unshared.hook("pre-receive", "exit 1")
    with unshared.ada.memory() as memory:
        assert unshared.ada("sync", "--yes").code == 1

        assert memory.assert_fact("repo:shop", "runner", "pnpm").status == "accepted"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_handle_on_a_store_that_a_restore_has_replaced_acknowledges_nothing(team, elsewhere):
    team.ada("backup", backup := team.folder / "backup.jsonl")
    store = ["--store", f"sqlite:{team.folder}/new.db"] if elsewhere else []

    with team.ada.memory() as memory:
        assert team.ada("restore", backup, *store).code == 0

        for use in (memory.context, lambda: memory.remember("Use pnpm")):
            with pytest.raises(Refused, match="Restart this program"):
                use()
    assert "pnpm" not in team.converges()


def restored_to_before_a_decision(team):
    team.ada("backup", backup := team.folder / "backup.jsonl")
    team.bob.decides("runner", "pnpm")
    team.ada("sync")
    team.ada("restore", backup)


@pytest.mark.parametrize("still_fetched", [True, False])
def test_recover_takes_back_what_the_branch_holds_and_signs_no_loss(team, still_fetched):
    restored_to_before_a_decision(team)
    if not still_fetched:
        team.ada.git("update-ref", "-d", "refs/remotes/origin/dent8-memory")
    tip = team.tip

    with team.ada.memory() as memory:
        done = memory.recover()
        assert (done.refilled, done.accepted_by) == (1, None)
        assert memory.get("repo:shop", "runner").value == "pnpm"
        with pytest.raises(Refused, match="Nothing is lost"):
            memory.recover()

    assert team.tip == tip


def test_the_recover_command_says_how_many_writes_came_back(team):
    restored_to_before_a_decision(team)

    done = team.ada.signed("recover")

    assert done.code == 0
    assert "1 trusted write came back from your team's branch" in done.out


def test_recover_signs_no_loss_while_the_branch_cannot_be_asked(team):
    restored_to_before_a_decision(team)
    team.ada.git("update-ref", "-d", "refs/remotes/origin/dent8-memory")

    with team.ada.offline():
        assert team.ada.signs("recover")["code"] == "remote-unavailable"

    assert "pnpm" in team.converges()
    assert team.ada.json("verify")["advisories"] == []


def test_a_restored_store_is_refilled_from_the_last_fetch_of_a_branch_since_cut_back(team):
    restored_to_before_a_decision(team)
    team.cut_back()

    assert team.ada.signs("sync", "--repair")["status"] == "ok"

    assert "pnpm" in team.converges()
