"""A trusted write in a project that syncs: pushed first, and only then acknowledged."""

import contextlib
import os
import subprocess
from unittest import mock

import pexpect
import pytest
from support.team import SLOT, TRACKED, all_objects, around_the_push, hung_up

from dent8.core.errors import Code, Refused
from dent8.store.sqlite import SqliteStore
from dent8.sync import git


def test_the_loser_of_a_race_signs_again_on_the_new_head(team):
    with around_the_push(before=lambda: team.cai.decides("linter", "ruff")):
        team.bob.decides("runner", "pnpm")

    brief = team.converges()
    assert "ruff" in brief
    assert "pnpm" in brief


def test_processes_that_sign_at_once_are_all_acknowledged(team):
    signers = [
        subprocess.Popen(
            ["dent8", "remember", f"Rule {number}", "--key", member.key],
            cwd=member.path,
            env=os.environ | member.environment,
        )
        for number, member in enumerate([*team.members, team.bob])
    ]

    assert [signer.wait() for signer in signers] == [0] * 4
    assert team.converges().count("Rule") == 4


@pytest.mark.parametrize(
    "mine",
    [
        ("supersede", *SLOT, "mysql"),
        ("retract", *SLOT),
        ("reinforce", *SLOT),
        ("derive", "repo:shop", "driver", "psycopg", "--basis", *SLOT),
    ],
)
def test_a_signer_never_acts_on_a_decision_that_they_have_not_seen(team, mine):
    with around_the_push(before=lambda: team.cai.signs("supersede", *SLOT, "sqlite")):
        told = team.bob.signs(*mine)

    assert told["code"] == "write-conflict"
    assert "user:cai has changed repo:shop database" in told["message"]
    assert "sqlite" in team.bob.brief()
    assert team.bob.signs(*mine)["status"] == "accepted"


def test_a_remembered_decision_that_a_teammate_has_changed_is_named_by_its_text(team):
    fact = team.bob.signs("remember", "Deploy on Mondays")["fact_id"]
    team.cai.json("sync")
    team.cai.signs("scope", fact, "--always")

    told = team.bob.signs("retract", fact)["message"]

    assert f'user:cai has changed "Deploy on Mondays" ({fact[:12]})' in told
    assert "memo." not in told


def test_a_signer_who_is_merely_behind_is_told_too_unless_they_agree(team):
    team.cai.signs("retract", *SLOT)
    assert team.bob.signs("supersede", *SLOT, "mysql")["code"] == "write-conflict"

    team.cai.decides("runner", "pnpm")
    assert team.bob.signs("assert", "repo:shop", "runner", "pnpm")["action"] == "reinforced"


def test_a_key_that_was_enrolled_or_revoked_elsewhere_counts_at_once(team):
    dan = team.joined("dan")
    team.ada.enrols(dan)
    dan.decides("runner", "pnpm")

    with around_the_push(before=lambda: team.ada.revokes(dan)):
        assert dan.signs("remember", "too late")["code"] == "identity-rejected"
    assert b"too late" not in all_objects(team.remote)


def test_offline_a_write_waits_in_review(team):
    with team.bob.offline():
        waiting = team.bob.signs("supersede", *SLOT, "mysql")
        again = team.bob.signs("supersede", *SLOT, "mysql")
        closing = team.bob.signs("retract", *SLOT)
        note = team.bob.json("remember", "notes need no network")

    assert (waiting["code"], closing["code"]) == ("awaiting-review", "awaiting-review")
    assert "origin cannot be reached" in waiting["message"]
    assert again["proposal"] == waiting["proposal"]
    assert note["status"] == "accepted"
    assert "mysql" not in team.converges()
    assert team.bob.json("sync")["unpushed"] == 2

    assert team.bob.signed("approve", waiting["proposal"]).code == 0
    assert "mysql" in team.converges()


def test_an_approval_made_offline_can_be_made_again_later(team):
    note = team.bob.json("remember", "Use pnpm")["fact_id"]
    with team.bob.offline():
        waiting = team.bob.signs("approve", note)
        assert waiting["code"] == "awaiting-review"
        assert team.bob.signs("approve", waiting["proposal"])["code"] == "awaiting-review"
        assert team.bob.proposals() == ["Use pnpm"]

    assert team.bob.signed("approve", note).code == 0
    assert "Use pnpm" in team.converges()
    assert team.bob.proposals() == []


def test_without_the_right_to_push_a_write_waits_and_a_grant_is_refused(team):
    team.hook("pre-receive", "echo 'you may only read' >&2; exit 1")

    waiting = team.ada.signs("remember", "Use pnpm")
    with pytest.raises(Refused, match=r"identity\.granted cannot wait in review") as refused:
        team.ada.enrols(team.clone("dan"))

    assert waiting["code"] == "awaiting-review"
    assert "you may only read" in waiting["message"]
    assert refused.value.code is Code.REMOTE_UNAVAILABLE
    assert team.ada.proposals() == ["Use pnpm"]
    assert "pnpm" not in team.converges()


@pytest.mark.parametrize("built_on", [False, True])
def test_a_push_whose_answer_was_lost_is_found_on_the_branch(team, built_on):
    def after(ran):
        if built_on:
            team.cai.decides("linter", "ruff")
        return hung_up(ran)

    with around_the_push(after=after):
        team.bob.decides("runner", "pnpm")

    assert team.bob.json("replay", "repo:shop", "runner")["event_count"] == 1
    assert "pnpm" in team.converges()


def test_a_push_that_cannot_be_confirmed_says_so_and_arrives_once(team):
    with contextlib.ExitStack() as lost:

        def after(ran):
            # With no answer, git would not have moved its own copy of the branch either.
            team.bob.git("update-ref", f"refs/remotes/{TRACKED}", f"{TRACKED}~")
            lost.enter_context(team.bob.offline())
            return hung_up(ran)

        with around_the_push(after=after):
            unsure = team.bob.signs("remember", "Use pnpm")

    assert unsure["code"] == "push-unconfirmed"
    assert team.bob.proposals() == ["Use pnpm"]
    assert team.converges().count("Use pnpm") == 1
    assert team.bob.proposals() == []


def test_a_process_that_is_killed_after_its_push_loses_nothing(team):
    bob, pid = team.bob, team.folder / "pid"
    hook = team.hook("post-receive", f"kill -9 $(cat {pid})")
    script = f"echo $$ > {pid}; exec dent8 remember 'Use pnpm' --key {bob.key}"
    killed = subprocess.run(["sh", "-c", script], cwd=bob.path, env=os.environ | bob.environment)
    hook.unlink()

    assert killed.returncode == -9
    assert b"pnpm" not in bob.stored_bytes()
    assert team.converges().count("Use pnpm") == 1


def test_a_store_that_fails_after_the_push_says_not_to_repeat_the_write(team):
    error = Refused(Code.COMMIT_FAILED, "The disk is full.")
    full = mock.patch.object(SqliteStore, "writing", side_effect=error)
    with contextlib.ExitStack() as disk, around_the_push(before=lambda: disk.enter_context(full)):
        failed = team.bob.signs("remember", "Use pnpm")

    assert "do not repeat it" in failed["message"]
    assert team.converges().count("Use pnpm") == 1


def test_what_the_local_log_would_refuse_is_never_pushed(team):
    with team.ada.memory() as memory:
        memory.set_policy("require_scanner", "on")
    tip = team.tip

    assert team.bob.signs("remember", "unscanned")["code"] == "content-rejected"
    assert team.tip == tip


def test_an_agent_writes_notes_while_a_push_is_under_way(team):
    noted = []
    with around_the_push(before=lambda: noted.append(team.bob.process("remember", "a note"))):
        team.bob.decides("runner", "pnpm")

    assert noted[0].code == 0


def test_a_remote_that_never_answers_meets_the_time_limit(team, monkeypatch):
    monkeypatch.setattr(git, "SECONDS", 2)
    team.bob.git("config", "remote.origin.uploadpack", "sleep 60; git-upload-pack")

    waiting = team.bob.signs("remember", "Use pnpm")

    assert waiting["code"] == "awaiting-review"
    assert "took too long" in waiting["message"]


def test_under_an_agent_git_has_no_terminal_to_ask_for_a_password_at(team):
    asks = 'read password < /dev/tty && test "$GIT_TERMINAL_PROMPT" != 0 && git-upload-pack'
    team.bob.git("config", "remote.origin.uploadpack", asks)
    environment = os.environ | team.bob.environment

    agent = pexpect.spawn("dent8 sync", cwd=team.bob.path, env=environment | {"CLAUDECODE": "1"})
    agent.expect("origin cannot be reached")
    person = pexpect.spawn("dent8 sync", cwd=team.bob.path, env=environment)
    person.send("secret\n" * 2)  # for the branch, and for the proposals
    person.expect("Up to date")
