"""What one machine's check for secrets let in, a teammate's must not refuse."""

import json
from unittest import mock

import pytest
from support.team import SLOT

from dent8 import home

SAMPLE = "The docs' sample token is ghp_" + "a1B2c3D4e5F6" * 3


def test_a_text_signed_as_no_secret_reaches_a_teammate(team):
    assert team.ada.signs("remember", SAMPLE, "--not-a-secret")["status"] == "accepted"

    assert team.bob("sync").code == 0

    assert SAMPLE in team.bob.brief()


def test_so_does_one_that_an_older_check_let_in(team):
    with mock.patch("dent8.core.content.find_secret", return_value=None):
        assert team.ada.signs("remember", SAMPLE)["status"] == "accepted"

    assert team.bob("sync").code == 0

    assert SAMPLE in team.bob.brief()
    assert team.bob.alarms() == []


def judged_by(member, project, release):
    """Leaves the member's record of the branch as that release would have. 0.1.0 named none."""
    with member.at_home(), open(home.sync_file(project), "r+") as file:
        record = json.load(file)
        del record["alarmed_by"], record["looked_at"]
        if release:
            looked_at = {str(member.path / ".git"): f"{record['alarmed']} by {release}"}
            record |= {"alarmed_by": release, "looked_at": looked_at}
        file.seek(0)
        file.truncate()
        json.dump(record, file)


@pytest.mark.parametrize("release", [None, "0.0.9"])
def test_the_first_read_after_an_upgrade_takes_in_what_the_older_release_refused(team, release):
    team.ada.signs("retract", *SLOT)
    with mock.patch("dent8.sync.intake._first_sound", return_value=None):
        assert team.bob.json("sync")["alarm"] == "branch-forged"
    judged_by(team.bob, team.project, release)

    with team.bob.offline():
        assert "postgres" not in team.bob.brief()
        assert team.bob.alarms() == []


def test_an_upgrade_neither_closes_nor_repeats_a_true_alarm(team):
    with team.by_hand() as folder:
        (folder / "planted").write_text("x")
    team.bob("sync")
    judged_by(team.bob, team.project, None)

    assert team.bob.alarms() == [("branch-forged", 1)]
