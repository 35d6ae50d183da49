"""Whether git's everyday work explains why a file differs from its seal, so that it need not warn.

There are two explanations. By `pull`, the text is the team's: it is on a remote's default branch,
and this clone did not put it there. By `branch`, the checkout is simply older than the seal. A
text that was written here has neither, nor has the undoing here of a change that was approved.
"""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from dent8.agents.files.content import Content
from dent8.agents.files.seals import Sealed
from dent8.agents.files.upstream import Checkout, DefaultBranch, Version

if TYPE_CHECKING:
    from dent8.memory.review.files import Arrival

IsSame = Callable[[Content | None, Content | None], bool]
_NEVER_THERE = Version("", None)


class ChangedFile:
    def __init__(
        self,
        checkout: Checkout,
        path: str,
        now: Content | None,
        is_same: IsSame,
        sealed: Sealed | None,
        earlier: list[Sealed],
    ) -> None:
        """`earlier` are the seals that `sealed` has replaced, newest first."""
        self._checkout = checkout
        self._path = path
        self._now = now
        self._is_same = is_same
        self._sealed = sealed
        self._earlier = earlier
        self._versions: dict[str, Version] = {}

    def arrival(self, branch: str | None, sealed_in_this_checkout: bool) -> "Arrival | None":
        # Where the seal was made, an older text undoes it, unless git has only put it aside.
        is_at_the_seal = (
            sealed_in_this_checkout
            and self._sealed is not None
            and self._sealed.branch == branch
            and not (branch and self._checkout.is_detached)  # as in the middle of a rebase
            and not self.is_stashed()
        )
        for default in self._checkout.default_branches:
            if self._was_pulled(default, is_at_the_seal) or self._was_merged_with(default):
                return "pull"
        if self._sealed is None or is_at_the_seal:
            return None
        return "branch" if self._is_older() or self._was_sealed_on(branch) else None

    def is_stashed(self) -> bool:
        """Whether the sealed text is in a stash, and the file is as that left it."""
        stashed = self._checkout.stashed(self._path)
        return any(map(self._is_sealed, stashed)) and self._is_now(self._version_at("HEAD").content)

    def _was_pulled(self, default: DefaultBranch, is_at_the_seal: bool) -> bool:
        since = self._upstream_when_sealed if is_at_the_seal else None
        for commit, content in self._on_default(default):
            if not self._is_now(content):
                continue
            if since and self._checkout.contains(since, commit):
                continue
            if not commit:
                return not is_at_the_seal  # the branch has never had the file
            way = self._checkout.way_onto(default, commit)
            is_a_pushed_revert = way == "push" and self._undoes_a_seal(commit)
            if way == "fetch" or is_a_pushed_revert:
                return True
        return False

    def _undoes_a_seal(self, commit: str) -> bool:
        """Whether a commit that follows the sealed text goes back to one that was sealed before."""
        before = self._checkout.versions(self._path, f"{commit}^@")
        follows = any(self._is_sealed(one.content) for one in before)
        return follows and self._was_ever_sealed(self._now)

    def _on_default(self, default: DefaultBranch) -> Iterator[Version]:
        """Where this checkout left the branch, and since: a squash or a cherry-pick takes those."""
        own = self._checkout.versions(self._path, f"{default.base}..HEAD")
        has_had_the_seal = any(
            self._is_sealed(one.content) for one in (self._version_at("HEAD"), *own)
        )
        if not has_had_the_seal:
            yield self._version_at(default.base)
        if default.tip != default.base:
            since = f"{default.base}..{default.tip}"
            for merge in self._checkout.versions(self._path, "--first-parent", since):
                if self._is_now(merge.content):
                    yield self._version_at(merge.commit)

    def _was_merged_with(self, default: DefaultBranch) -> bool:
        """Whether it is the sealed text with what the default branch has changed since."""
        if not (self._sealed and self._upstream_when_sealed and self._now):
            return False
        old = self._version_at(self._upstream_when_sealed)
        for commit in dict.fromkeys((default.base, default.tip)):
            new = self._version_at(commit)
            sides = (self._sealed.seal.content, old.content, new.content)
            texts = [side.text for side in sides if side and side.text is not None]
            if len(texts) < len(sides) or self._checkout.contains(old.commit, new.commit):
                continue
            merged = self._checkout.merged(*texts)
            if merged and self._is_now(merged):
                return self._checkout.way_onto(default, new.commit) == "fetch"
        return False

    def _is_older(self) -> bool:
        """Whether it is as committed, from before the seal, and not put back afterwards."""
        newest = self._version_at("HEAD")
        if not self._is_now(newest.content):
            return False
        before = self._committed[1:]
        sealed_at = [at for at, one in enumerate(before) if self._is_sealed(one.content)]
        if sealed_at and any(self._is_now(one.content) for one in before[sealed_at[0] :]):
            return False
        if not newest.commit or self._was_ever_sealed(newest.content):
            return True
        everywhere = self._checkout.versions(self._path, "--branches", "--remotes")
        approved = [one for one in everywhere if self._was_ever_sealed(one.content)]
        return bool(approved) and self._checkout.contains(approved[-1].commit, newest.commit)

    def _was_sealed_on(self, branch: str | None) -> bool:
        """As last approved on this branch, committed or not, and the newer text has not come."""
        last = next((one for one in self._earlier if branch and one.branch == branch), None)
        if last is None or not self._is_now(last.seal.content):
            return False
        return not any(self._is_sealed(one.content) for one in self._committed if one.commit)

    @cached_property
    def _committed(self) -> list[Version]:
        """Its history in this checkout, newest first, back to before it was there."""
        return [*self._checkout.versions(self._path, "HEAD"), _NEVER_THERE]

    @property
    def _upstream_when_sealed(self) -> str | None:
        commit = self._sealed.seal.upstream if self._sealed else None
        return commit if commit and re.fullmatch("[0-9a-f]{40,64}", commit) else None

    def _version_at(self, commit: str) -> Version:
        if commit not in self._versions:
            found = self._checkout.versions(self._path, commit, most=1)
            self._versions[commit] = found[0] if found else _NEVER_THERE
        return self._versions[commit]

    def _is_now(self, content: Content | None) -> bool:
        return self._is_same(self._now, content)

    def _is_sealed(self, content: Content | None) -> bool:
        return self._sealed is not None and self._is_same(content, self._sealed.seal.content)

    def _was_ever_sealed(self, content: Content | None) -> bool:
        contents = (one.seal.content for one in self._earlier)
        return self._is_sealed(content) or any(self._is_same(content, one) for one in contents)
