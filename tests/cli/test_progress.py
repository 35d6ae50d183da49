import sys

import pexpect

LONG_JOB = """
from dent8.cli.output import progress_bar
with progress_bar("Verifying") as advance:
    advance(1000, 4000)
"""


def test_at_a_terminal_a_long_job_shows_how_far_it_is(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")

    shown = pexpect.spawn(sys.executable, ["-c", LONG_JOB], encoding="utf-8").read()

    assert "Verifying" in shown and "25%" in shown
