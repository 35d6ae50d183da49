import pexpect


def test_at_a_terminal_verify_shows_a_bar_and_then_its_result(repo, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")

    shown, code = pexpect.run("dent8 verify", cwd=repo.path, withexitstatus=True, encoding="utf-8")

    assert code == 0
    assert "\N{BOX DRAWINGS HEAVY HORIZONTAL}" in shown and "Verified 1 entries" in shown
