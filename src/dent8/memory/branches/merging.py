"""Whether work that was done on some branch has reached the one that is checked out.

A note that was written on a branch stays there until then. The branch may have been merged,
squashed or rebased, and deleted since: its last commit is then found in the checkout's reflog. An
answer for given commits never changes, so it is kept in the state folder.
"""

import os
import re
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

import msgspec

from dent8 import home
from dent8.disk import write_whole
from dent8.git import run_git
from dent8.memory.branches.refs import GitFailed, Refs, head_moves

_SECONDS = 3
_MOST_COMMITS = 500  # of the default branch, that are compared with a branch's changes
_MOST_PATHS = 20
_MOST_KEPT = 1000


class Reach:
    def __init__(self, location: home.Location, project: str) -> None:
        self._location = location
        self._current = location.branch()
        self._path = os.path.join(home.project_folder(project), "merged")
        self._answers: dict[str, bool] = {}

    def has(self, branch: str | None) -> bool:
        # Release 0.1.0 gave `NO_BRANCH` to every write in a repository with reftables.
        if branch is None or branch in (self._current, home.NO_BRANCH) or not self._location.git:
            return True
        if branch not in self._answers:
            self._answers[branch] = False
            with suppress(GitFailed):
                self._answers[branch] = self._has_arrived(branch)
        return self._answers[branch]

    def _has_arrived(self, branch: str) -> bool:
        refs = self._refs
        if branch in refs.defaults:
            return True
        if branch not in refs.branches:
            tip = self._left_at.get(branch)
            return tip is not None and self._is_in(tip)
        if not refs.tips_ahead(branch):
            return refs.had_own_commits(branch, ())  # or else its work is not committed yet
        return any(map(self._is_in, refs.tips_ahead(branch)))

    @cached_property
    def _refs(self) -> Refs:
        return Refs(self._location.root)

    @cached_property
    def _left_at(self) -> dict[str, str]:
        """By branch, the commit at which this checkout last left it."""
        left_at = {}
        for (commit, _), (_, why) in pairwise(head_moves(self._location.root)):
            switched = re.match(r"checkout: moving from (\S+) to ", why)
            if switched:
                left_at[switched[1]] = commit
        return left_at

    def _is_in(self, tip: str) -> bool:
        targets = self._targets
        known = self._known.get(tip)
        if known is None or known not in ("", " ".join(targets)):
            is_in = any(self._holds(target, tip) for target in targets)
            is_for_good = is_in and any(self._holds(one, tip) for one in self._refs.default_tips)
            if is_in and not is_for_good:
                return True  # on this branch alone
            known = self._known[tip] = "" if is_in else " ".join(targets)
            with suppress(OSError):
                kept = dict(list(self._known.items())[-_MOST_KEPT:])
                write_whole(self._path, msgspec.json.encode(kept))
        return known == ""

    @cached_property
    def _targets(self) -> list[str]:
        head = self._git("rev-parse", "--revs-only", "HEAD").decode().split()
        return sorted({*head, *self._refs.default_tips})

    @cached_property
    def _known(self) -> dict[str, str]:
        """By a commit: nothing if it has been merged, or else the commits that lacked it."""
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            return msgspec.json.decode(file.read(), type=dict[str, str])
        return {}

    def _holds(self, target: str, tip: str) -> bool:
        base = self._git("merge-base", target, tip).decode().strip()
        if base == tip:
            return True
        if base == target:
            return False
        plain = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
        names = self._git("diff", *plain, "--name-only", "-z", base, tip).split(b"\0")[:-1]
        paths = [os.fsdecode(name) for name in names[:_MOST_PATHS]]
        log = ("--literal-pathspecs", "log", *plain, "-p", "--full-diff", "--format=commit %H")
        since = self._git(*log, f"-{_MOST_COMMITS}", f"{base}..{target}", "--", *paths)
        theirs = self._patch_ids(since)
        squashed = self._patch_ids(self._git("diff", *plain, base, tip))
        rebased = self._patch_ids(self._git(*log, f"{base}..{tip}"))
        return any(own and own <= theirs for own in (squashed, rebased))

    def _patch_ids(self, patches: bytes) -> set[bytes]:
        return set(self._git("patch-id", "--stable", given=patches).split()[::2])

    def _git(self, *arguments: str, given: bytes = b"") -> bytes:
        done = run_git(self._location.root, *arguments, given=given, seconds=_SECONDS)
        if not done.ok:
            raise GitFailed(done.said)
        return done.out
