"""The branch as git objects. Nothing here touches the work tree, the index or HEAD."""

import hashlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from dent8.core.errors import Code, Refused
from dent8.sync.git import Git, Ran
from dent8.sync.layout import BRANCH, FILE_BYTES

_LISTING_BYTES = 256 * 1024 * 1024  # about two million files
_RAW = ("--raw", "-r", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_HEAD = f"refs/heads/{BRANCH}"
NOT_A_FILE = "not a file"  # in place of an object id: a link, a submodule or a program

Changes = dict[str, str | None]  # by path: the object that is there now, or None if it is gone


class BranchCommit(NamedTuple):
    id: str
    parents: list[str]
    changes: Changes


class Branch:
    def __init__(self, git: Git, remote: str) -> None:
        self.git = git
        self.remote = remote
        self.name = f"{remote}/{BRANCH}"
        # As a pattern it also fetches when the branch is gone, and then prunes it.
        self.refspec = f"+{_HEAD}*:refs/remotes/{self.name}*"

    def tip(self) -> str | None:
        """Where the last fetch left the branch."""
        ref = f"refs/remotes/{self.name}"
        rows = self.git("for-each-ref", "--format=%(refname) %(objectname)", ref)
        return dict(row.split(" ") for row in os.fsdecode(rows).splitlines()).get(ref)

    def fetch(self) -> str | None:
        self.fetch_refs(self.refspec)
        return self.tip()

    def fetch_refs(self, refspec: str) -> None:
        quiet = ("--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        only = ("--no-tags", "--prune", "--no-prune-tags", "--no-filter", "--refmap=")
        for _ in range(3):
            ran = self.git.run("fetch", *quiet, *only, "--", self.remote, refspec)
            if ran.ok:
                return
            if not contended(ran):
                break
        message = f"{self.remote} cannot be reached ({ran.why})."
        if not self.git.run("remote", "get-url", "--", self.remote).ok:
            message = f"No remote is named {self.remote} now. Run `dent8 sync --remote NAME`."
        raise Refused(Code.REMOTE_UNAVAILABLE, message)

    def push(self, commit: str, over: str | None, ref: str = _HEAD) -> Ran:
        """Moves the branch only if it is still at `over`. The hooks for code do not run."""
        return self.git.run(
            *("-c", f"remote.{self.remote}.fetch={self.refspec}", "push", "--quiet", "--no-verify"),
            *("--no-follow-tags", "--recurse-submodules=no"),
            f"--force-with-lease={ref}:{over or ''}",
            *("--", self.remote, f"{commit}:{ref}"),
        )

    def commit(
        self, files: Mapping[str, bytes], message: str, parent: str | None, whole: bool = False
    ) -> str:
        """With `whole`, the commit holds these files alone. No ref is left pointing at it."""
        ref, text = b"refs/dent8/outgoing", message.encode()
        stream = [
            b"commit %b\nmark :1\n" % ref,
            b"committer %b %d +0000\n" % (self._committer(), time.time()),
            b"data %d\n%b\n" % (len(text), text),
            b"from %b\n" % parent.encode() if parent else b"",
            b"deleteall\n" if whole else b"",
            *(
                b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(data), data)
                for path, data in files.items()
            ),
            b"\nget-mark :1\nreset %b\n\ndone\n" % ref,
        ]
        return self.git("fast-import", "--quiet", "--done", given=b"".join(stream)).decode().strip()

    def _committer(self) -> bytes:
        """The person's own, since some hosts refuse any other. A CI job may have none."""
        known = self.git.run("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        name, bracket, _ = known.out.rpartition(b">")
        return name + bracket if known.ok and bracket else b"dent8 <dent8@localhost>"

    def has(self, commit: str) -> bool:
        return self.git.run("cat-file", "-e", commit).ok

    def changes(self, base: str | None, tip: str) -> Changes | None:
        """What differs at the tip, or None if that is too much to list."""
        empty = object_id("tree", b"", like=tip)
        ran = self.git.run("diff-tree", *_RAW, base or empty, tip, limit=_LISTING_BYTES)
        if not ran.ok and not ran.cut_short:
            raise Refused(Code.OPERATION_FAILED, f"{self.name} cannot be read: {ran.why}.")
        return dict(map(_change, os.fsdecode(ran.out).split("\n")[:-1])) if ran.ok else None

    def history(self, base: str | None, tip: str) -> list[BranchCommit]:
        """The commits after `base`, oldest first, with all of their changes that can be listed."""
        listed = self.git("rev-list", "--topo-order", "--reverse", "--parents", *_span(base, tip))
        commits = {
            name: BranchCommit(name, parents, {})
            for name, *parents in map(str.split, listed.decode().splitlines())
        }
        names = "".join(f"{name}\n" for name in commits).encode()
        every = ("--stdin", "--root", "-m")
        ran = self.git.run("diff-tree", *_RAW, *every, given=names, limit=_LISTING_BYTES)
        changes: Changes = {}
        for line in os.fsdecode(ran.out).split("\n")[:-1]:
            if line in commits:
                changes = commits[line].changes
            else:
                changes.update([_change(line)])
        return list(commits.values())

    def versions(self, base: str | None, tip: str) -> list[Changes]:
        """Every file that the commits after `base` have held, oldest first."""
        history = [commit.changes for commit in self.history(base, tip)]
        return [*history, self.changes(base, tip) or {}]

    def lines(self, base: str | None, tip: str, start: str) -> list[str]:
        """The lines with this start in the messages of the commits after `base`, newest first."""
        asked = ("--format=%b", "--fixed-strings", f"--grep={start}", *_span(base, tip))
        ran = self.git.run("rev-list", *asked, limit=FILE_BYTES)
        return [line for line in os.fsdecode(ran.out).split("\n") if line.startswith(start)]

    def cut_off(self, commit: BranchCommit) -> bool:
        """Whether a shallow fetch has hidden the commit's parents."""
        if commit.parents:
            return False
        header = self.git.run("cat-file", "commit", commit.id, limit=1024).out
        return header.partition(b"\n")[2].startswith(b"parent ")

    def sizes(self, blobs: Iterable[str | None]) -> dict[str, int]:
        names = "".join(f"{blob}\n" for blob in set(blobs) if blob and blob != NOT_A_FILE)
        if not names:
            return {}
        ran = self.git.run("cat-file", "--batch-check", given=names.encode())
        rows = ran.out.decode().splitlines()
        # Some versions of git stop at the first object that they may not fetch.
        if "lazy fetching disabled" in ran.said or any(row.endswith(" missing") for row in rows):
            message = f"This partial clone lacks the files of {self.name}. Run `dent8 sync`."
            raise Refused(Code.REMOTE_UNAVAILABLE, message)
        if not ran.ok:
            raise Refused(Code.OPERATION_FAILED, f"{self.name} cannot be read: {ran.why}.")
        return {name: int(size) for name, _, size in map(str.split, rows)}

    def read(self, blobs: Sequence[str], sizes: Mapping[str, int]) -> Iterator[bytes]:
        """Each blob in turn, and no more of them in memory than the largest file allowed."""
        start = 0
        while start < len(blobs):
            stop, total = start + 1, sizes[blobs[start]]
            while stop < len(blobs) and (total := total + sizes[blobs[stop]]) <= FILE_BYTES:
                stop += 1
            page = blobs[start:stop]
            out, at = self.git("cat-file", "--batch", given="\n".join([*page, ""]).encode()), 0
            for blob in page:
                at = out.index(b"\n", at) + 1
                yield out[at : at + sizes[blob]]
                at += sizes[blob] + 1
            start = stop


def contended(ran: Ran) -> bool:
    """Whether another git was moving the same ref at that moment."""
    return any(sign in ran.said for sign in ("cannot lock ref", "failed to update ref"))


def object_id(kind: str, data: bytes, like: str) -> str:
    """The id that git gives an object, in a repository whose ids look like this one."""
    framed = b"%b %d\0%b" % (kind.encode(), len(data), data)
    return hashlib.new("sha1" if len(like) == 40 else "sha256", framed).hexdigest()


def _span(base: str | None, tip: str) -> list[str]:
    return [tip, f"^{base}", "--"] if base else [tip, "--"]


def _change(line: str) -> tuple[str, str | None]:
    fields, _, path = line.partition("\t")
    _, mode, _, blob, _ = fields.split(" ")
    return path, {"100644": blob, "000000": None}.get(mode, NOT_A_FILE)
