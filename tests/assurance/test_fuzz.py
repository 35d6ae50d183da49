"""A short, seeded run of `make fuzz`."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not find_spec("atheris"), reason="atheris has no build for here")


def python(*arguments):
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_no_parser_crashes_on_what_the_fuzzer_makes():
    done = python("-m", "assurance.fuzz", "--runs", "1500")

    assert done.returncode == 0, done.stdout + done.stderr
    assert ": 0 inputs" not in done.stdout


BROKEN = """
from assurance import fuzz
fuzz.load()
from assurance.targets import text
text.parse_time = lambda typed, now: int(typed[0] in "12m") or 1 // 0
print(fuzz.fuzz("times", 1500, 1)[1])
"""


def test_a_parser_that_crashes_is_caught():
    assert "The input: [b" in python("-c", BROKEN).stdout
