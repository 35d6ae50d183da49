"""What git says of a clone's branches.

A branch goes by its name, and its local and remote-tracking refs count together. It is merged when
a default branch holds all of their tips, and some of those commits were its own. A branch that was
only just made is held by the default branch too, and git does not store which of the two it is. The
reflog says so for local work, and for a teammate's the shape of the history does.
"""

import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property

from dent8.git import run_git

_USUAL_DEFAULTS = ("main", "master", "trunk")
_LOCAL = "refs/heads/"
_SECONDS = 3
_MAINLINE = 20_000  # commits. A branch that points at an older one is done with in any case.
_MADE_A_COMMIT = r"(commit|cherry-pick|revert|am)\b.*"
_REBASED = r".*finish.*: refs/heads/\S+ onto (\w+)"


class GitFailed(Exception):
    """Nothing may be concluded, least of all that a branch has gone."""


class Refs:
    """One reading of the branches. It runs git once, and again only when it is asked of merges."""

    def __init__(self, root: str) -> None:
        self._root = root
        self.branches: dict[str, dict[str, str]] = {}  # by name: the commit of each of its refs
        defaults = set(_USUAL_DEFAULTS)
        layout = "--format=%(refname) %(objectname) %(symref)"
        for line in self._lines("for-each-ref", layout, "refs/heads", "refs/remotes"):
            ref, commit, target = line.split(" ")
            if not target:
                self.branches.setdefault(_name(ref), {})[ref] = commit
            elif ref.endswith("/HEAD"):
                defaults.add(_name(target))
        if defaults.isdisjoint(self.branches):
            defaults.update(self._lines("config", "--default=develop", "init.defaultBranch"))
        self.defaults = sorted(defaults.intersection(self.branches))
        self.default_tips = sorted({tip for name in self.defaults for tip in self.tips(name)})

    def tips(self, name: str) -> list[str]:
        return sorted(set(self.branches[name].values()))

    def tips_ahead(self, name: str) -> list[str]:
        """Those that no default branch holds."""
        return [tip for tip in self.tips(name) if tip not in self._held_by_default]

    def had_own_commits(self, name: str, seen_ahead: Collection[str]) -> bool:
        """For a branch that is not ahead now. `seen_ahead` are its tips from when it last was."""
        tips = self.tips(name)
        committed = set(self._committed_on(name))
        if not committed and self._committed_anywhere.issuperset(tips):
            return False  # it was made from another branch's work
        own = committed.union(seen_ahead)
        if own.intersection(tips):
            return True
        # A commit that was reset away, or pruned since, is none of the branch's any more.
        if own and self._holds_any(tips, own):
            return True
        if self.branches[name].keys() == {_LOCAL + name} and self._reflogs.get(name):
            return False
        # A merge commit leaves the tip to one side of the default branch's first parents.
        return not self._mainline.issuperset(tips)

    def _committed_on(self, name: str) -> Iterable[str]:
        for commit, what in self._reflogs.get(name, ()):
            rebased = re.fullmatch(_REBASED, what)
            if re.fullmatch(_MADE_A_COMMIT, what) or (rebased and rebased[1] != commit):
                yield commit

    @cached_property
    def _committed_anywhere(self) -> set[str]:
        return {commit for name in self._reflogs for commit in self._committed_on(name)}

    def _holds_any(self, tips: list[str], commits: set[str]) -> bool:
        asked = ("rev-list", "--ignore-missing")
        known = self._lines(*asked, "--no-walk", *commits)
        if not known:
            return False
        return not set(self._lines(*asked, *known, "--not", *tips)).issuperset(known)

    @cached_property
    def _held_by_default(self) -> set[str]:
        if not self.default_tips:
            return set()
        merged = (f"--merged={tip}" for tip in self.default_tips)
        layout = "--format=%(objectname)"
        return set(self._lines("for-each-ref", layout, *merged, "refs/heads", "refs/remotes"))

    @cached_property
    def _reflogs(self) -> dict[str, list[tuple[str, str]]]:
        """Each move of each local branch but the default ones: to which commit, and why."""
        names = (name for name in self.branches if name not in self.defaults)
        refs = [_LOCAL + name for name in names if _LOCAL + name in self.branches[name]]
        if not refs:
            return {}
        moves: dict[str, list[tuple[str, str]]] = {}
        for line in self._lines("log", "--walk-reflogs", "--format=%gD %H %gs", *refs, "--"):
            place, commit, what = line.split(" ", 2)
            moves.setdefault(_name(place.rpartition("@{")[0]), []).append((commit, what))
        return moves

    @cached_property
    def _mainline(self) -> set[str]:
        most = f"--max-count={_MAINLINE}"
        return set(self._lines("rev-list", "--first-parent", most, *self.default_tips))

    def _lines(self, *arguments: str) -> list[str]:
        done = run_git(self._root, *arguments, seconds=_SECONDS)
        if not done.ok:
            raise GitFailed(done.said)
        return os.fsdecode(done.out).split("\n")[:-1]


def head_moves(root: str) -> list[tuple[str, str]]:
    """Each commit that a checkout has been at, oldest first, and why it went there."""
    walk = ("log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", "HEAD", "--")
    done = run_git(root, *walk, seconds=_SECONDS)
    if done.cut_short:
        raise GitFailed(done.said)
    lines = os.fsdecode(done.out).split("\n")[:-1]  # there are none before the first commit
    return [(commit, why) for commit, _, why in (line.partition(" ") for line in reversed(lines))]


def _name(ref: str) -> str:
    """A remote-tracking ref goes without its remote's name."""
    if ref.startswith(_LOCAL):
        return ref.removeprefix(_LOCAL)
    return ref.split("/", 3)[-1]
