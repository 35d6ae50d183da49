"""What git can say of an instruction file: whether it is tracked, and what it has held when.

All of this is the word of the `.git` folder, which an agent can forge. So it only ever decides how
loudly a change is shown, and never that a change is sealed.
"""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from dent8.agents.files.content import Content, content_of, link_content
from dent8.core import limits
from dent8.git import run_git

Way = Literal["fetch", "push", "other"]

_MOVES = 1000  # of a default branch, the newest that are looked at
_VERSIONS = 100  # of a file, likewise
_STASHES = 5
_TEAMS_REMOTES = ("origin", "upstream")
_USUAL_DEFAULTS = ("main", "master", "trunk")
# A fetch that names its own target has a colon in its arguments.
_FETCHED = r"(pull|fetch)( [^:]*)?: [a-z -]+|clone: .*"
# How a bare clone, which has no copies of the remote's branches, brings its own up to date.
_PULLED_INTO = r"(pull|fetch)( -\S+)* (origin|upstream) {0}(:{0})?: [Ff]ast-forward"
_LINK_MODE = "120000"
_UNKNOWN = Content("unknown")  # it matches no file


class Version(NamedTuple):
    commit: str  # the one that gave the file this content
    content: Content | None


class _Move(NamedTuple):
    commit: str
    way: Way


class DefaultBranch(NamedTuple):
    """As one of the team's remotes has it."""

    tip: str
    base: str  # its newest commit that this checkout contains
    moves: list[_Move]  # how it came to be where it is, newest first


class Checkout:
    """In a plain folder nothing is tracked, and nothing has a history."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._contents: dict[tuple[str, str], Content] = {}

    @cached_property
    def tracked(self) -> set[str]:
        return set(self._index)

    def ignores(self, path: str) -> bool:
        return bool(self._git("check-ignore", "--", path))

    def leaves_out(self, path: str) -> bool:
        """Whether git puts no file here, as in a sparse checkout or beside a bare repository."""
        if self._index.get(path) == "S":
            return self._is_sparse
        return path.startswith(f"{self.root}/") and self._is_bare

    @cached_property
    def is_detached(self) -> bool:
        return not self._text("symbolic-ref", "-q", "HEAD")

    @property
    def base(self) -> str | None:
        """The newest commit of a remote's default branch that this checkout contains."""
        bases = [branch.base for branch in self.default_branches]
        return self._text("merge-base", "--independent", *bases).partition("\n")[0] or None

    @cached_property
    def default_branches(self) -> list[DefaultBranch]:
        """A fork has two: its own, and that of the repository that it was made from."""
        found = []
        for ref, fetched in self._default_refs():
            tip = self._commit(ref)
            base = self._text("merge-base", "HEAD", tip)
            moves = self._moves(ref, fetched) or [_Move(tip, "fetch")]
            if base and moves[0].commit == tip:
                found.append(DefaultBranch(tip, base, moves))
        return found

    def way_onto(self, branch: DefaultBranch, commit: str) -> Way:
        """How a commit first came to be on the branch, as seen from this clone."""
        if all(move.way == "fetch" for move in branch.moves):
            return "fetch"
        later = self._text("rev-list", "--ancestry-path", f"{commit}..{branch.tip}").split()
        holding = {commit, *later}
        ways = (move.way for move in reversed(branch.moves) if move.commit in holding)
        return next(ways, "other")

    def contains(self, commit: str, ancestor: str) -> bool:
        return run_git(self.root, "merge-base", "--is-ancestor", ancestor, commit).ok

    def versions(self, path: str, *revisions: str, most: int = _VERSIONS) -> list[Version]:
        """What the file has held in the history that `revisions` select, newest first."""
        walk = ("rev-list", "--topo-order", f"-n{most}", *revisions)
        commits = self._text(*walk, "--", self._literal(path)).split()
        return [Version(commit, self._content_at(path, commit)) for commit in commits]

    def stashed(self, path: str) -> list[Content]:
        """What the newest stashes hold of the file. Their third parent has the untracked files."""
        commits = (commit for stash in self._stashes for commit in (stash, f"{stash}^3"))
        return [*filter(None, (self._content_at(path, commit) for commit in commits))]

    def merged(self, ours: str, old: str, theirs: str) -> Content | None:
        """What git makes of two changes to the text `old`. None if they conflict."""
        from tempfile import TemporaryDirectory

        with suppress(OSError), TemporaryDirectory() as folder:
            texts = {"ours": ours, "old": old, "theirs": theirs}
            for name, text in texts.items():
                with open(os.path.join(folder, name), "wb") as file:
                    file.write(text.replace("\r\n", "\n").encode())
            done = run_git(folder, "merge-file", "--stdout", *texts)
            if done.ok:
                return content_of(done.out)
        return None

    def _content_at(self, path: str, commit: str) -> Content | None:
        listed = run_git(self.root, "ls-tree", "-z", commit, "--", self._literal(path))
        if not listed.ok:
            return _UNKNOWN
        if not listed.out:
            return None
        mode, _, blob = listed.out.partition(b"\t")[0].decode().split()
        if (mode, blob) not in self._contents:
            self._contents[mode, blob] = self._read(mode, blob)
        return self._contents[mode, blob]

    def _read(self, mode: str, blob: str) -> Content:
        data = run_git(self.root, "cat-file", "blob", blob, largest=limits.FILE_BYTES)
        if not data.ok:
            return _UNKNOWN  # too large, or left out of a partial clone
        if mode == _LINK_MODE:
            return link_content(os.fsdecode(data.out))
        return content_of(data.out)

    @cached_property
    def _stashes(self) -> list[str]:
        return self._text("rev-list", "--walk-reflogs", f"-n{_STASHES}", "refs/stash", "--").split()

    @cached_property
    def _index(self) -> dict[str, str]:
        """By path, git's letter for each tracked file. S is for one that it does not check out."""
        entries = os.fsdecode(self._git("ls-files", "-z", "-t")).split("\0")
        return {os.path.join(self.root, entry[2:]): entry[0] for entry in entries if entry}

    @cached_property
    def _is_sparse(self) -> bool:
        return self._text("config", "--type=bool", "core.sparseCheckout") == "true"

    @cached_property
    def _is_bare(self) -> bool:
        return self._text("rev-parse", "--is-bare-repository") == "true"

    def _default_refs(self) -> list[tuple[str, str]]:
        """Each with the pattern of what its reflog says when a remote's commits have moved it."""
        listed = self._text("for-each-ref", "--format=%(refname) %(symref)", "refs/remotes")
        targets = dict(line.partition(" ")[::2] for line in listed.split("\n") if line)
        if not targets:
            return self._bare_default()
        named = self._named_defaults(targets)
        found = []
        for remote in dict.fromkeys([*named, *_TEAMS_REMOTES]):
            names = (named.get(remote), *named.values(), *_USUAL_DEFAULTS)
            refs = (f"refs/remotes/{remote}/{name}" for name in names if name)
            found += [ref for ref in refs if ref in targets][:1]
        return [(ref, _FETCHED) for ref in found]

    def _named_defaults(self, targets: dict[str, str]) -> dict[str, str]:
        """By remote, for the usual two and for one that the clone gave another name."""
        named = {}
        for ref, target in targets.items():
            remote = ref.removeprefix("refs/remotes/").removesuffix("/HEAD")
            if not (target and ref.endswith("/HEAD")):
                continue
            reasons = self._text("reflog", "show", "--format=%gs", ref, "--")
            is_the_teams = remote in _TEAMS_REMOTES or "clone: " in reasons
            # `git remote set-head` can name any branch as the default.
            if is_the_teams and "set-head" not in reasons:
                named[remote] = target.removeprefix(f"refs/remotes/{remote}/")
        return named

    def _bare_default(self) -> list[tuple[str, str]]:
        if self._text("config", "--type=bool", "core.bare") != "true":
            return []
        ref = self._text("symbolic-ref", "-q", "main-worktree/HEAD")
        if not (ref and self._text("config", "remote.origin.url")):
            return []
        return [(ref, _PULLED_INTO.format(re.escape(ref.removeprefix("refs/heads/"))))]

    def _moves(self, ref: str, fetched: str) -> list[_Move]:
        lines = self._text("reflog", "show", f"-n{_MOVES}", "--format=%H %gs", ref, "--")
        moves = []
        for line in filter(None, lines.split("\n")):
            commit, _, why = line.partition(" ")
            if re.fullmatch(fetched, why):
                moves.append(_Move(commit, "fetch"))
            else:
                moves.append(_Move(commit, "push" if why == "update by push" else "other"))
        # Where it stood before its reflog begins is what a clone brought, or has been there long.
        before = self._commit(f"{ref}@{{{len(moves)}}}") if moves else ""
        if before:
            moves.append(_Move(before, "fetch"))
        return moves

    def _commit(self, revision: str) -> str:
        return self._text("rev-parse", "-q", "--verify", revision)

    def _literal(self, path: str) -> str:
        return f":(literal){os.path.relpath(path, self.root)}"

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).strip()

    def _git(self, *arguments: str) -> bytes:
        """Empty if git fails."""
        done = run_git(self.root, *arguments, seconds=30)
        return done.out if done.ok else b""
