"""A bare repository and its clones, each under a HOME of its own, as on separate machines."""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

from support.shell import Repo

import dent8
from dent8.core.formats import LATEST
from dent8.core.notes.alarms import Alarm
from dent8.core.state import Table
from dent8.keys import create_key, read_public_key
from dent8.memory.api import caller_of
from dent8.sync.branch import Branch
from dent8.sync.layout import BRANCH

SLOT = ("repo:shop", "database")
TRACKED = f"origin/{BRANCH}"


def git(folder, *arguments, given=None):
    identity = ["-c", "user.name=Someone", "-c", "user.email=someone@example.com"]
    command = ["git", *identity, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def all_objects(repository):
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, cwd=repository, capture_output=True, check=True).stdout


@contextlib.contextmanager
def around_the_push(before=None, after=None):
    """Has something happen just before or after the next push. `after` may change its report."""
    real = Branch.push

    def push(*arguments):
        patch.stop()
        if before:
            before()
        ran = real(*arguments)
        return after(ran) if after else ran

    patch = mock.patch.object(Branch, "push", push)
    patch.start()
    try:
        yield
    finally:
        patch.stop()


def hung_up(ran):
    return ran._replace(ok=False, said="fatal: the remote end hung up unexpectedly")


class Member(Repo):
    def __init__(self, home):
        super().__init__(home / "shop", home / "key")
        self.home = home
        self.source = f"user:{home.name}"
        self.environment = {"HOME": str(home)} | {
            f"XDG_{kind.upper()}_HOME": str(home / kind) for kind in ("data", "config", "state")
        }

    def at_home(self):
        return mock.patch.dict(os.environ, self.environment)

    def __call__(self, *arguments, **options):
        with self.at_home():
            return super().__call__(*arguments, **options)

    def process(self, *arguments, **options):
        with self.at_home():
            return super().process(*arguments, **options)

    def git(self, *arguments):
        return git(self.path, *arguments)

    @contextlib.contextmanager
    def memory(self, signed=True):
        with self.at_home(), dent8.open(self.key if signed else None, cwd=self.path) as memory:
            yield memory

    def signs(self, *arguments):
        """A signed command's answer, in JSON."""
        return self.json(*arguments, "--key", self.key)

    def decides(self, predicate, value):
        answer = self.signs("assert", "repo:shop", predicate, value)
        assert answer["status"] == "accepted", answer
        return answer["fact_id"]

    def enrols(self, member, **terms):
        with self.memory() as memory:
            memory.grant(member.source, read_public_key(member.key), **terms)

    def revokes(self, member):
        with self.memory() as memory:
            memory.revoke(member.source)

    def brief(self):
        with self.memory(signed=False) as memory:
            return memory.context().trusted_text

    def alarms(self):
        with self.memory(signed=False) as memory, caller_of(memory).view() as view:
            return [(a.cause, a.count) for a in view.snapshot.notes.each(Table.ALARM, Alarm)]

    def proposals(self):
        with self.memory(signed=False) as memory, caller_of(memory).view() as view:
            waiting = view.snapshot.notes.listed(Table.PROPOSAL)
            return [value.text if (value := view.snapshot.value(f)) else None for f in waiting]

    def stored_bytes(self):
        return b"".join(path.read_bytes() for path in self.home.glob("data/**/*") if path.is_file())

    @contextlib.contextmanager
    def offline(self):
        url = self.git("remote", "get-url", "origin")
        self.git("remote", "set-url", "origin", self.home / "nowhere")
        try:
            yield
        finally:
            self.git("remote", "set-url", "origin", url)


class Team:
    """Ada has founded a project and signed one decision. Nothing is published yet."""

    def __init__(self, folder, format=LATEST, founder=Member):
        """A `format` of None is for a founder whose dent8 has no such option."""
        self.folder = Path(folder)
        self.remote = self.folder / "shop.git"
        git(
            self.folder,
            "init",
            "--quiet",
            "--bare",
            "--template=",
            "--initial-branch=main",
            self.remote,
        )
        self.ada = founder(self.clone("ada").home)
        self.ada.git("checkout", "--quiet", "-B", "main")
        self.ada.git("commit", "--quiet", "--allow-empty", "-m", "Start")
        self.ada.git("push", "--quiet", "origin", "main")
        in_format = ("--format", format) if format else ()
        founded = self.ada.signs("init", "--source", self.ada.source, "--agent", "none", *in_format)
        self.project = founded["project_id"]
        self.ada.decides("database", "postgres")

    def clone(self, name, *options):
        (home := self.folder / name).mkdir()
        git(home, "clone", "--quiet", "--template=", *options, self.remote.as_uri(), "shop")
        create_key(str(home / "key"), None)
        return Member(home)

    def joined(self, name):
        member = self.clone(name)
        assert member("join", self.project, "--agent", "none").code == 0
        return member

    def published(self):
        assert self.ada("sync", "--yes").code == 0
        return self

    def shared(self):
        """Bob and Cai are enrolled, and have joined."""
        self.published()
        self.bob, self.cai = self.joined("bob"), self.joined("cai")
        self.members = (self.ada, self.bob, self.cai)
        for member in self.members[1:]:
            self.ada.enrols(member)
        self.converges()
        return self

    def converges(self):
        """After a sync each, the one brief that all serve."""
        for member in self.members:
            assert (synced := member.json("sync"))["status"] == "ok", synced
        (brief,) = {member.brief() for member in self.members}
        return brief

    @property
    def tip(self):
        return git(self.remote, "rev-parse", BRANCH)

    def hook(self, name, script):
        (self.remote / "hooks").mkdir(exist_ok=True)
        (path := self.remote / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    @contextlib.contextmanager
    def by_hand(self):
        """A checkout of the branch. What the block leaves in it is committed and pushed."""
        folder = self.folder / f"by-hand-{os.urandom(4).hex()}"
        git(self.folder, "clone", "--quiet", "--template=", "--branch", BRANCH, self.remote, folder)
        yield folder
        git(folder, "add", "--all")
        git(folder, "commit", "--quiet", "--allow-empty", "-m", "Tidy up")
        git(folder, "push", "--quiet", "--force", "origin", f"HEAD:{BRANCH}")

    def cut_back(self, commits=1):
        git(self.remote, "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~{commits}")
