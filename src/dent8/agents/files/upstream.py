"""What git can say of an instruction file: whether it is tracked, and whether a pull brought it.

All of this is the word of the `.git` folder, which an agent can forge. So it only ever decides how
loudly a change is shown, and never that a change is sealed.
"""

import os
import re
from functools import cached_property
from typing import NamedTuple

from dent8.agents.files.content import Content, content_of, link_content
from dent8.core import limits
from dent8.git import run_git

_MOVES = 200  # of the default branch, the newest that are looked at
# A push logs "update by push", and a fetch that names its own target has a colon in its arguments.
_FETCHED = r"(pull|fetch)( [^:]*)?: [a-z -]+|clone: .*"
_REMOTE = "refs/remotes/origin/"


class _Move(NamedTuple):
    commit: str
    fetched: bool


class Checkout:
    """In a plain folder nothing is tracked, and nothing was pulled."""

    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def tracked(self) -> set[str]:
        names = os.fsdecode(self._git("ls-files", "-z")).split("\0")
        return {os.path.join(self.root, name) for name in names if name}

    def ignores(self, path: str) -> bool:
        return bool(self._git("check-ignore", "--", path))

    @cached_property
    def base(self) -> str | None:
        """The newest commit of the remote's default branch that this checkout contains."""
        if not self._moves:
            return None
        return self._text("merge-base", "HEAD", self._moves[0].commit) or None

    def pulled(self, path: str, since: str | None) -> list[Content | None]:
        """What the file holds at `base`, read as a file and as a link, if a fetch brought that.

        With `since`, the default branch must have changed the file after that commit.
        """
        name = os.path.relpath(path, self.root)
        if not self.base or "\n" in name:
            return []
        blob, *history = self._blobs([self.base, *(move.commit for move in self._moves)], name)
        older = [*history[1:], "none"]
        arrivals = [
            move.fetched
            for move, now, before in zip(self._moves, history, older, strict=False)
            if now == blob and before != blob
        ]
        if not (arrivals and all(arrivals)) or (since and not self._changed(since, name, blob)):
            return []
        if not blob:
            return [None]
        blob_id, _, size = blob.split()
        if int(size) > limits.FILE_BYTES:
            return []
        data = self._git("cat-file", "blob", blob_id)
        return [content_of(data), link_content(os.fsdecode(data))]

    def _changed(self, since: str, name: str, blob: str) -> bool:
        if not re.fullmatch("[0-9a-f]{40,64}", since):
            return False
        ahead = self._text("merge-base", since, self.base or "HEAD") == since
        return ahead and self._blobs([since], name) != [blob]

    def _blobs(self, commits: list[str], name: str) -> list[str]:
        asked = "".join(f"{commit}:{name}\n" for commit in commits)
        lines = os.fsdecode(self._git("cat-file", "--batch-check", feed=asked)).split("\n")[:-1]
        return [line if re.fullmatch(r"\w+ blob \d+", line) else "" for line in lines] or [""]

    @cached_property
    def _moves(self) -> list[_Move]:
        """How the default branch came to be where it is, newest first."""
        cloned = self._log(f"{_REMOTE}HEAD")
        # `git remote set-head` can name any branch as the default, so only a clone's word counts.
        named = self._text("symbolic-ref", "-q", f"{_REMOTE}HEAD")
        chosen = [named] if named and not self._was_repointed() else []
        for ref in (*chosen, f"{_REMOTE}main", f"{_REMOTE}master"):
            if tip := self._text("rev-parse", "-q", "--verify", ref):
                moves = self._log(ref) + [move for move in cloned[-1:] if move.fetched]
                return moves if moves and moves[0].commit == tip else []
        return []

    def _was_repointed(self) -> bool:
        return "set-head" in self._text("reflog", "show", "--format=%gs", f"{_REMOTE}HEAD", "--")

    def _log(self, ref: str) -> list[_Move]:
        lines = self._text("reflog", "show", f"-n{_MOVES}", "--format=%H %gs", ref, "--")
        entries = (line.partition(" ") for line in lines.split("\n") if line)
        return [_Move(commit, bool(re.fullmatch(_FETCHED, why))) for commit, _, why in entries]

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._git(*arguments)).strip()

    def _git(self, *arguments: str, feed: str = "") -> bytes:
        """Empty if git fails."""
        done = run_git(self.root, *arguments, given=os.fsencode(feed), seconds=30)
        return done.out if done.ok else b""
