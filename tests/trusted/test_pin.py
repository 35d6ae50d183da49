"""A pin that cannot be written: nothing is signed past it, and reads go on."""

import contextlib
import errno
import os
from pathlib import Path
from unittest import mock

import pytest
from support.team import Team

import dent8
from dent8.home import project_folder

DEPLOY = ("repo:shop", "deploy")


@contextlib.contextmanager
def stuck_pin(cause=errno.EACCES):
    """The system call fails, since file modes do not bind a test that runs as root."""
    with mock.patch("os.pwrite", side_effect=OSError(cause, os.strerror(cause))):
        yield


def codes(found):
    return [each["code"] for each in found]


def pin_check(repo):
    return next(check for check in repo.json("doctor")["checks"] if check["name"] == "pin")


@pytest.fixture
def decided(repo):
    repo.signed("assert", *DEPLOY, "on Fridays")
    return repo


@pytest.mark.parametrize("cause", [errno.EACCES, errno.EROFS, errno.ENOSPC])
def test_a_retraction_that_could_not_be_pinned_is_refused_with_the_cause(decided, cause):
    with stuck_pin(cause):
        refused = decided.json("retract", *DEPLOY, "--key", decided.key)

    assert refused["code"] == "commit-failed"
    assert "pin.json" in refused["message"] and os.strerror(cause) in refused["message"]
    assert "on Fridays" in decided("context").out
    assert decided.signed("retract", *DEPLOY).code == 0


def test_an_agent_that_cannot_write_the_pin_gets_its_brief_and_keeps_notes(decided):
    with stuck_pin():
        assert decided("remember", "The tests need Redis").code == 0
        brief = decided("context").out

    assert "on Fridays" in brief and "1 note" in brief


def test_a_stuck_pin_that_is_up_to_date_fails_doctor_and_is_an_advisory(decided):
    with stuck_pin():
        report, check = decided.json("verify"), pin_check(decided)

    assert report["ok"] and codes(report["advisories"]) == ["pin-unwritable"]
    assert check["level"] == "fail"
    assert pin_check(decided)["level"] == "ok"


def test_an_erasure_that_a_restore_would_not_know_of_is_refused(decided):
    erasures = Path(project_folder(decided.project), "erased")
    erasures.mkdir()

    refused = decided.signed("erase", *DEPLOY, "--yes")

    assert refused.code == 1 and str(erasures) in refused.err
    assert pin_check(decided)["level"] == "fail"


def test_a_write_that_could_not_be_pinned_is_not_pushed(tmp_path):
    team = Team(tmp_path).published()
    tip = team.tip

    with stuck_pin():
        assert team.ada.signs("assert", *DEPLOY, "on Fridays")["code"] == "commit-failed"

    assert team.tip == tip


def test_a_teammates_retraction_arrives_past_a_stuck_pin_and_verify_says_so(tmp_path, caplog):
    team = Team(tmp_path).published()
    bob = team.joined("bob")
    team.ada.signs("retract", "repo:shop", "database")

    with stuck_pin():
        bob("sync")
        assert "pin cannot be moved" in caplog.text
        assert "postgres" not in bob.brief()
        assert codes(bob.json("verify")["findings"]) == ["pin-unwritable"]

    assert bob.json("verify")["ok"]


def test_a_write_that_could_not_be_pinned_is_not_sent_to_a_server(hosted):
    with stuck_pin():
        refused = hosted.repo.signed("assert", *DEPLOY, "on Fridays")

    assert refused.code == 1 and "pin.json" in refused.err
    assert "on Fridays" not in hosted.repo("context").out


def test_a_pin_that_goes_missing_under_an_open_memory_stops_its_writes(decided):
    with dent8.open(decided.key, cwd=decided.path) as memory:
        memory.get(*DEPLOY)
        Path(project_folder(decided.project), "pin.json").unlink()

        with pytest.raises(dent8.Refused, match=r"pin\.json cannot be read"):
            memory.retract(*DEPLOY)

    for ran in (decided("verify"), decided("doctor")):
        assert ran.code != 0 and f"dent8 init --project {decided.project}" in ran.out + ran.err


def test_a_restore_that_the_pin_could_not_record_leaves_the_store_alone(decided, home):
    decided("backup", home / "backup")
    decided.signed("retract", *DEPLOY)

    with stuck_pin():
        assert "pin.json" in decided("restore", home / "backup").err

    assert decided("verify").code == 0
