"""Runs commands on a log of notes at two sizes a factor of ten apart, in a scratch HOME."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_MEGABYTES = 300
MOST_GROWTH = 1.5  # of the processor time for each entry, from the small log to the large
# In a process of its own, since a child's peak memory starts at its parent's.
FILL = """
import sys, dent8
start, stop = map(int, sys.argv[1:])
with dent8.open() as memory:
    for first in range(start, stop, 2000):
        with memory.log.writing():
            for n in range(first, min(first + 2000, stop)):
                memory.assert_fact(f"service:s{n // 50:06}", f"p{n % 50}", f"Listens on port {n}")
"""


def measure(command: str) -> tuple[float, float]:
    """Seconds of processor time, and megabytes."""
    process = subprocess.Popen(["dent8", *command.split()], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`dent8 {command}` failed")
    Path("out").unlink(missing_ok=True)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def within_targets(commands: list[str], size: int) -> bool:
    subprocess.run(["dent8", "init", "--no-passphrase"], check=True, stdout=subprocess.DEVNULL)
    runs = []
    for start, stop in ((1, size // 10), (size // 10, size)):
        subprocess.run([sys.executable, "-c", FILL, str(start), str(stop)], check=True)
        runs.append(list(map(measure, commands)))
    met = True
    for command, (small, _), (seconds, megabytes) in zip(commands, *runs, strict=True):
        growth = seconds / small / 10
        print(f"{command:32} {seconds:6.1f} s {megabytes:5.0f} MB  growth {growth:.2f}")
        met &= megabytes < MOST_MEGABYTES and growth < MOST_GROWTH
    return met


def main(commands: list[str]) -> None:
    """A command may write the file `out`."""
    with tempfile.TemporaryDirectory() as folder:
        path = f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(HOME=folder, PATH=path)
        os.mkdir(work := os.path.join(folder, "work"))
        os.chdir(work)
        sys.exit(not within_targets(commands, int(sys.argv[1]) if sys.argv[1:] else 1_000_000))
