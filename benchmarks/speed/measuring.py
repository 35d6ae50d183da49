"""Timing things in turn, so that a busy machine slows them alike, and saying how they compare."""

import statistics
import subprocess
import time


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def medians(rounds, **cases):
    """Each case is called with the number of the round, and the cases take ten turns each.

    A turn is several rounds, or a case would pay for the disk writes and garbage of the one before.
    """
    turn, taken = max(rounds // 10, 1), {name: [] for name in cases}
    for first in range(0, turn + rounds, turn):
        for name, case in cases.items():
            taken[name] += (seconds(case, number) for number in range(first, first + turn))
    return {name: statistics.median(times[turn:]) for name, times in taken.items()}


def process(*command, cwd=None, given=b""):
    subprocess.run(command, cwd=cwd, input=given, capture_output=True, check=True)


def shown(time_taken):
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if time_taken >= pair[1])
    return f"{time_taken / (size or 1e-6):.3g} {unit}"


def compare(work, ours, theirs, most=None):
    """`most` is the target for our time over theirs."""
    ratio = ours / theirs
    verdict = f"{'met' if ratio <= most else 'MISSED'} (at most {most:.3g})" if most else ""
    print(
        f"  {work:52} {shown(ours):>9} / {shown(theirs):<9} = {ratio:<7.3g} {verdict}", flush=True
    )
