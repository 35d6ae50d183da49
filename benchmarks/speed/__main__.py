"""`make bench`: the speed targets, each as a ratio of two things measured in turn in one run."""

import argparse
import compileall
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from speed.logs import Logs

import dent8

PARTS = (
    "library scale custody mcp search recall resident processes guard hooks session capture verify "
    "bulk postgres shapes sync console"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {PARTS}; by default all")
parser.add_argument("--largest", type=int, default=1_000_000, help="entries in the largest log")
parser.add_argument(
    "--keep", type=Path, help="keep the large logs in this folder, for the next run"
)
options = parser.parse_args()
if unknown := set(options.parts) - set(PARTS.split()):
    parser.error(f"there is no part {min(unknown)}")

# An installed dent8 is compiled, and a checkout may not be.
compileall.compile_dir(Path(dent8.__file__).parent, quiet=1)
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
with tempfile.TemporaryDirectory() as scratch:
    logs = Logs(Path(scratch), (options.keep or Path(scratch)).resolve(), options.largest)
    for part in options.parts or PARTS.split():
        print(f"\n{part}", flush=True)
        import_module(f"speed.{part}").run(logs)
