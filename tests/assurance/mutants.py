"""`make mutants`: breaks the rules in one small way at a time, and sees if a test fails.

The tests are collected once and traced once. Each mutant then runs in a fork, under only the tests
that reach its line, likeliest first, until one fails. One that outlasts its budget has survived.
"""

import argparse
import gc
import os
import pickle
import random
import signal
import sys
import tempfile
import time
import types
from collections import Counter, defaultdict
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from assurance.mutations import mutated_code, mutations

ROOT = Path(__file__).resolve().parents[2]
PARTS = ("core", "proof", "trusted")
SOURCES = sorted(p for part in PARTS for p in ROOT.glob(f"src/dent8/{part}/**/[a-z]*.py"))
# The tests that tell the rules, most of them in memory. The whole suite would cost far more.
STORIES = """test_brief test_custody test_planned_changes test_rulings test_search test_slots
test_time test_values check/test_whatif erasure/test_erase govern/test_identity govern/test_policy
govern/test_revoke govern/test_tokens review/test_cascade review/test_decide review/test_inbox
govern/test_approvals govern/test_grant_terms govern/test_upgrade review/test_undo test_budget
test_local_notes test_origins test_poisoning test_scoping test_tracing"""
TESTS = (
    *("tests/core", "tests/proof", "tests/golden", "tests/test_promises.py"),
    *("tests/evals/test_corpora.py", "tests/log/test_hostile_writes.py", "tests/trusted"),
    *("tests/log/test_clocks.py", "tests/sync/test_post.py", "tests/cli/test_rules.py"),
    *(f"tests/memory/{name}.py" for name in STORIES.split()),
)
NEAR = 12  # lines


def forked(work):
    """What `work` returns in a process of its own, or None if that process dies."""
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        try:
            with open(writing, "wb") as pipe:
                pickle.dump(work(), pipe)
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        data = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(data) if data else None


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def trace(items):
    """For each line, the tests that pass and reach it, each with its time and its route there.

    A route stands for the lines that the test ran nearby. Tests on one route tend to agree.
    """
    files, reaching, lines = set(map(str, SOURCES)), defaultdict(list), set()

    def on_line(frame, event, argument):
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame, event, argument):
        return on_line if frame.f_code.co_filename in files else None

    # A test that meets a warm cache would seem not to reach the lines behind it.
    caches = [one for one in gc.get_objects() if type(one) is type(cache(print))]
    caches = [one for one in caches if one.__module__.startswith("dent8.")]
    for number, item in enumerate(items):
        lines.clear()
        for one in caches:
            one.cache_clear()
        started = time.process_time()
        sys.settrace(on_call)
        passed = passes(item)
        sys.settrace(None)
        cost = time.process_time() - started
        for file, line in lines if passed else ():
            route = sum(1 << n for n in range(2 * NEAR) if (file, line - NEAR + n) in lines)
            reaching[file, line].append((cost, number, route))
    return reaching


def loaded_functions():
    for path in SOURCES:
        import_module(".".join(path.relative_to(ROOT / "src").with_suffix("").parts))
    functions = defaultdict(list)
    for found in (one for one in gc.get_objects() if type(one) is types.FunctionType):
        functions[found.__code__.co_filename, found.__code__.co_firstlineno].append(found)
    return functions


def likeliest_first(tests, kills, own):
    """Quick tests lead, with the module's own, a neighbour's killers, and one for each route."""
    taken, ranked = Counter(), []
    for cost, number, route in sorted(tests):
        taken[route] += 1
        odds = (1 + 100 * kills[number]) * (1000 if number in own else 1) / taken[route]
        ranked.append(((cost + 0.01) / odds, cost, number))
    return [(cost, number) for _, cost, number in sorted(ranked)]


def first_failure(mutation, functions, items, order, budget):
    """The number of the test that kills a mutant, or -1 if it survives."""
    for function in functions[str(mutation.path), mutation.function]:
        function.__code__ = mutated_code(mutation)
    for cost, number in order:
        signal.setitimer(signal.ITIMER_PROF, 2 + 3 * cost)  # ends a mutant that never returns
        if not passes(items[number]):
            return number
        if time.process_time() > budget:
            break
    return -1


class Run:
    """A pytest plugin that takes the place of the usual loop over the tests."""

    def __init__(self, chosen, budget):
        self.chosen, self.budget, self.tally = chosen, budget, Counter()

    def pytest_runtestloop(self, session):
        items, killers = session.items, defaultdict(Counter)
        functions = loaded_functions()
        reaching = forked(partial(trace, items))
        gc.freeze()
        print(f"Traced {len(items):,} tests.", flush=True)
        for number, mutation in enumerate(self.chosen, 1):
            kills = killers[mutation.path]
            tests = reaching.get((str(mutation.path), mutation.line), ())
            own = {n for _, n, _ in tests if items[n].path.name == f"test_{mutation.path.name}"}
            order = likeliest_first(tests, kills, own)
            trial = partial(first_failure, mutation, functions, items, order, self.budget)
            killer = forked(trial) if order else -1
            kills[killer] += 1
            fate = "killed" if killer != -1 else "survived" if order else "not reached"
            self.tally[fate] += 1
            if fate != "killed":
                where = f"{mutation.path.relative_to(ROOT)}:{mutation.line}"
                edit = f"{mutation.before:.70}  ->  {mutation.after[-70:]}"
                print(f"{number} {fate} {where}  {edit}", flush=True)
        return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="a file's name, or NAME:LINE; by default all")
    parser.add_argument("--sample", type=int, help="run this many, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--budget", type=float, default=2, help="seconds of CPU for each mutant")
    parser.add_argument("--tests", nargs="+", default=TESTS)
    options = parser.parse_args()
    every = [mutation for path in SOURCES for mutation in mutations(path)]
    only = set(options.only)
    chosen = [m for m in every if not only or only & {m.path.name, f"{m.path.name}:{m.line}"}]
    if options.sample:
        chosen = random.Random(options.seed).sample(chosen, len(chosen))[: options.sample]
    os.chdir(ROOT)
    run = Run(chosen, options.budget)
    flags = ["-qq", "--tb=no", "--capture=no", "--hypothesis-profile=mutants"]
    with tempfile.TemporaryDirectory() as scratch:
        pytest.main([*options.tests, *flags, f"--basetemp={scratch}/tests"], plugins=[run])
    killed = run.tally["killed"]
    print(
        f"{killed:,} of {len(chosen):,} killed ({killed / len(chosen):.1%}); {len(every):,} exist"
    )
    return killed < 0.95 * len(chosen)


if __name__ == "__main__":
    sys.exit(main())
