"""The commands that read a whole log: time for each entry at two sizes, and peak memory."""

import subprocess
import sys

from speed.logs import TRUSTED
from speed.measuring import compare

MOST_MEGABYTES = 300
COMMANDS = (
    "verify",
    "backup --force {out}",
    "export --format jsonl --force {out}",
    "whatif --confidence-floor 1",  # it removes no write, so it folds them all
)
# A child's peak memory starts at its parent's, so a small parent stands between.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3))
"""


def run(logs):
    small, large = logs.largest // 10, logs.largest
    for command in COMMANDS:
        words = [word.format(out=logs.scratch / "out") for word in command.split()]
        meter = [sys.executable, "-c", METER, "dent8", *words]
        (short, _), (long, megabytes) = (
            map(float, subprocess.check_output(meter, cwd=logs.of(size - TRUSTED)).split())
            for size in (small, large)
        )
        compare(f"{words[0]} at {large:,}, against 10 times {small:,}", long, 10 * short, 1.5)
        verdict = "met" if megabytes < MOST_MEGABYTES else "MISSED"
        print(f"    {megabytes:.0f} MB at its peak: {verdict} (under {MOST_MEGABYTES})")
