"""What one more trusted write costs to share, on a branch of 10,000 one-write commits.

The yardstick is a bare `git fetch` of one commit, a bare `git push` of one, and `dent8 --version`.
Whole processes, started in turn so that a busy machine slows them alike, compared by medians.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

from speed.measuring import compare, shown

import dent8
from dent8.memory.api import caller_of
from dent8.sync.layout import BRANCH, files

WRITES = 10_000
ROUNDS = 30
DENT8 = str(Path(sys.executable).with_name("dent8"))


class Clone:
    def __init__(self, remote: Path, name: str) -> None:
        self.home = remote.parent / name
        self.path = self.home / "shop"
        self.path.mkdir(parents=True)
        self.run("git", "clone", "--quiet", remote.as_uri(), ".")

    def run(self, *command: str, given: bytes = b"") -> float:
        environment = {"HOME": str(self.home), "PATH": os.environ["PATH"]}
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.path, env=environment, input=given, capture_output=True
        )
        if done.returncode:
            sys.exit(f"{command} failed: {done.stdout + done.stderr!r}")
        self.said = done.stdout.decode()
        return time.perf_counter() - start


def commit(ref: str, path: str, data: bytes, start: str = "") -> bytes:
    head = f"commit {ref}\ncommitter a <a@example.com> 0 +0000\ndata 0\n{start}"
    return f"{head}M 100644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n"


def long_history(ada: Clone, key: str) -> str:
    """Signs the writes, and lays down the commits that pushing each of them would have made."""
    ada.run(DENT8, "init", "--key", key, "--agent", "none")
    with mock.patch.dict(os.environ, HOME=str(ada.home)), dent8.open(key, cwd=ada.path) as memory:
        with caller_of(memory).log.batch(memory.signer):
            for number in range(1, WRITES):
                memory.assert_fact(f"service:s{number}", "owner", f"Team {number} answers for it")
        with caller_of(memory).log.snapshot() as snapshot:
            project, written = snapshot.head.project, files(snapshot, range(WRITES))
    stream = b"".join(commit(f"refs/heads/{BRANCH}", *file) for file in written.items())
    ada.run("git", "fast-import", "--quiet", given=stream)
    ada.run("git", "push", "--quiet", "origin", BRANCH, f"{BRANCH}:plain")
    ada.run(DENT8, "sync")
    return project


def one_round(ada: Clone, bob: Clone, key: str, number: int) -> dict[str, float]:
    change = commit("refs/heads/plain", f"001/00/{number}", os.urandom(600), "from origin/plain\n")
    ada.run("git", "fast-import", "--quiet", given=change)
    taken = {
        "git push": ada.run("git", "push", "--quiet", "origin", "plain"),
        "git fetch": bob.run("git", "fetch", "--quiet", "origin", "plain"),
        "dent8 --version": bob.run(DENT8, "--version"),
        "dent8 assert": ada.run(DENT8, "assert", f"new:s{number}", "owner", "Ada", "--key", key),
        "dent8 sync": bob.run(DENT8, "sync"),
    }
    if "Brought in 1 trusted write" not in bob.said:
        sys.exit("The write did not arrive, so its time would mean nothing.")
    return taken


def run(logs):
    remote, key = logs.folder() / "shop.git", logs.key
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    project = long_history(ada := Clone(remote, "ada"), key)
    bob = Clone(remote, "bob")
    print(f"  dent8 join: {shown(bob.run(DENT8, 'join', project, '--agent', 'none'))}")
    rounds = [one_round(ada, bob, key, number) for number in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    yardstick = sum(medians[name] for name in ("git push", "git fetch", "dent8 --version"))
    for name in ("dent8 assert", "dent8 sync"):
        compare(f"{name}, against a push, a fetch and a start", medians[name], yardstick, 2)
