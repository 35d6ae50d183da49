"""Finds the branch, and the project on it, for a clone that does not sync yet."""

import os
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from dent8 import home
from dent8.core import events as ev
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused, invalid
from dent8.core.quoting import quoted
from dent8.sync.branch import Branch
from dent8.sync.git import Git
from dent8.sync.intake import offered
from dent8.sync.layout import path_of
from dent8.sync.record import RecordFile, SyncRecord


class Founding(NamedTuple):
    """A first write as a branch offers it. Only the id that an owner gave you vouches for it."""

    envelope: Envelope
    project: str
    owners: tuple[ev.Granted, ...]


def remotes(git: Git) -> list[str]:
    return os.fsdecode(git("remote")).splitlines()


def branch_of(location: home.Location, remote: str | None, online: bool) -> Branch:
    """On the remote that is named; or else on `origin`, or on the only one."""
    if not location.git:
        raise invalid("Memory is shared through a git remote, and this is no git repository.")
    git = Git(location.root, online)
    names = remotes(git)
    chosen = remote or (names[0] if len(names) == 1 else "origin")
    if not names:
        raise invalid("This repository has no remote. Add one with `git remote add origin URL`.")
    if chosen not in names:
        known = ", ".join(map(quoted, names))
        raise invalid(f"No remote is named {quoted(chosen)}. Give --remote one of {known}.")
    return Branch(git, chosen)


def founding_at(branch: Branch, tip: str) -> Founding | None:
    blob = branch.git.run("rev-parse", "--quiet", "--verify", f"{tip}:{path_of(0)}")
    versions = [{path_of(0): blob.out.decode().strip() or None}]
    for _, envelope in offered(branch, versions, 0):
        try:
            message = Message.parse(envelope.write, envelope.signature)
        except Refused as error:
            if error.code is Code.UPGRADE_REQUIRED:
                raise
            return None
        grants = (event for event in message.write.events if isinstance(event, ev.Granted))
        return Founding(envelope, message.id, tuple(g for g in grants if g.role is ev.Role.OWNER))
    return None


def fetched_project(location: home.Location) -> tuple[Branch, Founding] | None:
    """The project that this clone's last fetch brought, from whichever remote has one."""
    git = Git(location.root, online=False)
    with suppress(Refused):
        for name in sorted(remotes(git) if location.git else (), key="origin".__ne__):
            branch = Branch(git, name)
            if (tip := branch.tip()) and (founding := founding_at(branch, tip)):
                return branch, founding
    return None


def start_syncing(branch: Branch, project: str) -> None:
    """From now on this machine pushes each trusted write before it commits it."""
    file = RecordFile(project)
    with file.turn():
        try:
            record = replace(file.read(), remote=branch.remote)
        except Refused:
            record = SyncRecord(branch.remote, branch.git.folder)
        _follow(branch)
        file.write(record)


def _follow(branch: Branch) -> None:
    """Has an ordinary `git fetch` bring the branch, in a clone that was made of one branch too."""
    key = f"remote.{branch.remote}.fetch"
    refspecs = os.fsdecode(branch.git.run("config", "--get-all", key).out).split()
    if not any("refs/heads/*:" in refspec or refspec == branch.refspec for refspec in refspecs):
        branch.git("config", "--local", "--add", key, branch.refspec)
