"""Windows, as Python shows it: another `sys.platform`, and none of Unix's modules."""

import subprocess
import sys

import pytest

from dent8.platforms import NEEDS_WSL

WINDOWS = """
import sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "termios", "pwd", "grp", "resource"]))
"""


def on_windows(program, *arguments):
    command = [sys.executable, "-c", WINDOWS + program, *arguments]
    return subprocess.run(command, input="{}", capture_output=True, text=True)


@pytest.mark.parametrize(
    ("command", "code"),
    [("--version", 1), ("init", 1), ("hook guard --client=copilot", 0), ("hook session-start", 0)],
)
def test_a_command_says_in_one_line_that_it_needs_wsl_and_no_hook_stops_an_agent(command, code):
    done = on_windows("from dent8.__main__ import main; main()", *command.split())

    assert (done.returncode, done.stdout, done.stderr) == (code, "", f"{NEEDS_WSL}\n")


@pytest.mark.parametrize(
    "use", ["import dent8; dent8.open()", "from dent8 import Memory", "import dent8.adapters.mem0"]
)
def test_the_library_raises_an_import_error_that_says_so(use):
    done = on_windows(f"try: {use}\nexcept ImportError as error: print(error)")

    assert done.stdout == f"{NEEDS_WSL}\n"
