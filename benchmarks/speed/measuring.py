"""Timing things in turn, so that a busy machine slows them alike, and saying how they compare."""

import statistics
import subprocess
import time


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def medians(rounds, **cases):
    """Each case is called with the number of the round. The first rounds only warm up."""
    warming = max(rounds // 10, 1)
    taken = [[seconds(case, n) for case in cases.values()] for n in range(warming + rounds)]
    columns = zip(*taken[warming:], strict=True)
    return dict(zip(cases, map(statistics.median, columns), strict=True))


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
