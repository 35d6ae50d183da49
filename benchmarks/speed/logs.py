"""Projects of a given size, on SQLite, under a HOME that is not the user's."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import dent8
from dent8.keys import create_key
from dent8.memory.api import caller_of
from dent8.memory.search.catch_up import catch_up, opened_vectors

TRUSTED = 1000
_BATCH = 2000


def slot(number, kind="service"):
    return f"{kind}:svc{number:05}", "port"


def sentence(number):
    port, team = 10000 + number, number % 37
    return f"Service svc{number:05} listens on port {port} and is owned by team {team}."


def unused():
    """A number that no log has a fact for yet."""
    return random.randrange(10**8, 10**9)


class Logs:
    def __init__(self, scratch, kept, largest):
        self.scratch, self.kept, self.largest = scratch, kept, largest
        self.key = str(kept / "key")
        for name in [name for name in os.environ if name.startswith(("XDG_", "DENT8_"))]:
            del os.environ[name]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        os.environ.update(HOME=str(kept), PATH=path)
        kept.mkdir(exist_ok=True)
        if not os.path.exists(self.key):
            create_key(self.key, None)

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def empty(self, *options, folder=None):
        folder = folder or self.folder()
        for command in (
            ["git", "init"],
            ["dent8", "init", "--key", self.key, "--agent", "none", "--model", "none", *options],
        ):
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return folder

    def of(self, notes, trusted=TRUSTED):
        """A small log is made afresh each time, since a benchmark's own writes would swell it."""
        if notes + trusted < 100_000:
            return self._filled(self.empty(), notes, trusted)
        folder = self.kept / f"{notes}-{trusted}"
        if not (folder / "filled").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (self._filled(self.empty(folder=folder), notes, trusted) / "filled").touch()
        return folder

    def open(self, folder):
        return dent8.open(self.key, cwd=folder)

    def _filled(self, folder, notes, trusted):
        with self.open(folder) as owner:
            fill(owner, trusted, lambda n: owner.assert_fact(*slot(n, "team"), sentence(n)))
            agent = owner.signing_with(None)
            fill(agent, notes, lambda n: agent.assert_fact(*slot(n), sentence(n)))
        return folder


def use_model(folder):
    """Until the next project is made. Returns once every fact has its vector."""
    command = ["dent8", "init", "--agent", "none", "--model", "default"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    with dent8.open(cwd=folder) as memory:
        make_vectors(memory)


def make_vectors(memory):
    vectors = opened_vectors(caller_of(memory))
    if isinstance(vectors, str | None):
        sys.exit(f"There is no model. {vectors}")
    while catch_up(caller_of(memory), vectors, 1000):
        pass


def fill(memory, count, write):
    for first in range(0, count, _BATCH):
        with caller_of(memory).log.batch(memory.signer):
            for number in range(first, min(first + _BATCH, count)):
                write(number)
