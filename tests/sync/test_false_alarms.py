"""What one machine's check for secrets let in, a teammate's must not refuse."""

from unittest import mock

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
