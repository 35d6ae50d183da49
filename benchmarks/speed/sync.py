"""What it costs to join a branch of 10,000 one-write commits, and to share one more write there.

A join is held against release 0.1.0's, of a branch of the same facts that it made itself. For
a write, the yardstick is a bare `git fetch` of one commit, a bare `git push` of one, and
`dent8 --version`.

Whole processes, started in turn so that a busy machine slows them alike, compared by medians.
"""

import json
import os
import re
import statistics
import sys
from unittest import mock

from speed.clones import Clone, bare_remote, released
from speed.measuring import compare

import dent8
from dent8.memory.api import caller_of
from dent8.sync.layout import BRANCH, files

WRITES = 10_000
ROUNDS = 30
JOINS = 3
NO_MODEL = ("--model", "none")  # or a join would download one, which release 0.1.0 never does
FACTS = [(f"service:s{n}", "owner", f"Team {n} answers for it") for n in range(1, WRITES)]


def commit(ref: str, path: str, data: bytes, start: str = "") -> bytes:
    head = f"commit {ref}\ncommitter a <a@example.com> 0 +0000\ndata 0\n{start}"
    return f"{head}M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"


def long_history(ada: Clone, key: str) -> str:
    """Signs the writes, and lays down the commits that pushing each of them would have made."""
    ada.dent8("init", "--key", key, "--agent", "none", *NO_MODEL)
    with mock.patch.dict(os.environ, HOME=str(ada.home)), dent8.open(key, cwd=ada.path) as memory:
        with caller_of(memory).log.batch(memory.signer):
            for fact in FACTS:
                memory.assert_fact(*fact)
        with caller_of(memory).log.snapshot() as snapshot:
            project, written = snapshot.head.project, files(snapshot, range(WRITES))
    publish(ada, written)
    return project


def long_history_as_released(ada: Clone, key: str) -> str:
    ada.dent8("init", "--key", key, "--agent", "none")
    ada.fill_as_released(FACTS, key)
    project, written = json.loads(ada.said)
    publish(ada, {path: text.encode() for path, text in written.items()})
    return project


def publish(ada: Clone, written: dict[str, bytes]) -> None:
    stream = b"".join(commit(f"refs/heads/{BRANCH}", *file) for file in written.items())
    ada.run("git", "fast-import", "--quiet", given=stream)
    ada.run("git", "push", "--quiet", "origin", BRANCH, f"{BRANCH}:plain")
    ada.dent8("sync")


def join(newcomer: Clone, project: str, *options: str) -> float:
    taken = newcomer.dent8("join", project, "--agent", "none", *options)
    if not re.search(rf"Joined project \w+: {WRITES:,} ", newcomer.said):
        sys.exit("Not every write arrived, so the join's time would mean nothing.")
    return taken


def one_round(ada: Clone, bob: Clone, key: str, number: int) -> dict[str, float]:
    change = commit("refs/heads/plain", f"001/00/{number}", os.urandom(600), "from origin/plain\n")
    ada.run("git", "fast-import", "--quiet", given=change)
    taken = {
        "git push": ada.run("git", "push", "--quiet", "origin", "plain"),
        "git fetch": bob.run("git", "fetch", "--quiet", "origin", "plain"),
        "dent8 --version": bob.dent8("--version"),
        "dent8 assert": ada.dent8("assert", f"new:s{number}", "owner", "Ada", "--key", key),
        "dent8 sync": bob.dent8("sync"),
    }
    if "Brought in 1 " not in bob.said:
        sys.exit("The write did not arrive, so its time would mean nothing.")
    return taken


def run(logs):
    remote, old_remote, key = bare_remote(logs.folder()), bare_remote(logs.folder()), logs.key
    project = long_history(ada := Clone(remote, "ada"), key)
    old_project = long_history_as_released(Clone(old_remote, "ada", released()), key)
    ours, theirs = [], []
    for number in range(JOINS):
        ours.append(join(bob := Clone(remote, f"bob{number}"), project, *NO_MODEL))
        theirs.append(join(Clone(old_remote, f"bob{number}", released()), old_project))
    work = f"dent8 join of {WRITES:,} writes, against release 0.1.0"
    compare(work, statistics.median(ours), statistics.median(theirs), 1 / 3)
    rounds = [one_round(ada, bob, key, number) for number in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    yardstick = sum(medians[name] for name in ("git push", "git fetch", "dent8 --version"))
    for name in ("dent8 assert", "dent8 sync"):
        compare(f"{name}, against a push, a fetch and a start", medians[name], yardstick, 2)
