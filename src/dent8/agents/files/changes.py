"""Instruction files that differ from their seals: finding them, accepting and restoring them."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from dent8 import home
from dent8.agents.files import known, seals
from dent8.agents.files.arrivals import ChangedFile
from dent8.agents.files.block import BEGIN, with_block
from dent8.agents.files.content import (
    Content,
    content_of,
    is_direct,
    is_same_around_block,
    keep_copy,
    put_content,
    read_content,
    spelt,
    unspelt,
)
from dent8.agents.files.first_seen import FirstSeen
from dent8.agents.files.known import client_relative, folders_above, is_moved_memory
from dent8.agents.files.seals import Also, Seal, Sealed
from dent8.agents.files.search import find_instruction_files
from dent8.agents.files.upstream import Checkout
from dent8.core.errors import Code, Refused
from dent8.core.hidden import visible
from dent8.keys.machine import Machine
from dent8.log.same_value import facts_ever_in
from dent8.memory.caller import Caller
from dent8.proof.canonical import digest

if TYPE_CHECKING:
    from dent8.agents.files.block_check import BlockState
    from dent8.memory.review.files import Arrival

# An agent writes both versions of a file, so it could make two that share a short id.
ID_DIGITS = 32


class FileChange(Struct, frozen=True):
    path: str  # absolute
    name: str  # as it is shown
    sealed: Sealed | None
    now: Content | None
    shared: bool  # its new seal would be the team's
    arrived_by: "Arrival | None"  # None is what raises a warning
    sealed_in_worktree: Content | None = None  # if it is another worktree's file

    @property
    def then(self) -> Content | None:
        return self.sealed.seal.content if self.sealed else self.sealed_in_worktree

    @property
    def kind(self) -> Literal["new", "changed", "deleted"]:
        if self.now is None:
            return "deleted"
        return "changed" if self.then else "new"

    @property
    def id(self) -> str:
        """It names these very contents, so a verdict on it can reach no others."""
        digests = (each.digest if each else "" for each in (self.then, self.now))
        parts = "\0".join((self.path, str(self.shared), *digests))
        return digest(b"dent8.file-change.v1", os.fsencode(parts))[:ID_DIGITS]


class FileChanges:
    """The seals of one checkout, read once, to hold its files against."""

    def __init__(self, caller: Caller, worktree: home.Location | None = None) -> None:
        location = worktree or caller.location
        if location is None:
            raise Refused(Code.NO_PROJECT, "This memory has no folder, and so no files.")
        self.location: home.Location = location
        self._caller = caller
        self._worktrees: dict[str, FileChanges] = {}
        self.root = self.location.root
        self.branch = self.location.branch()
        self.checkout = Checkout(self.root)
        self._machine = Machine(caller.project_id)
        self._first_seen = FirstSeen(caller.project_id, self.root, partial(loaded_paths, self.root))
        self._block_state = cache(partial(_block_state, caller))
        with caller.log.snapshot() as snapshot:
            self.seals = seals.read_seals(snapshot, self.root, self._machine)

    def changes(self, files: Sequence[str] | None = None) -> list[FileChange]:
        """Those that raise a warning come first."""
        loaded = loaded_paths(self.root, files)
        paths = loaded | {path for path in self.seals if self._still_matters(path)}
        found = filter(None, map(self.change, sorted(paths)))
        return sorted(found, key=lambda change: change.arrived_by is not None)

    def outdated_blocks(self, changes: Sequence[FileChange]) -> list[str]:
        """The files whose block states what is no longer a decision, and that raise no warning.

        A seal covers a file's block as it was, so such a file may be no change, with nothing to
        approve. It needs exporting again.
        """
        found = [
            change.name
            for change in changes
            if change.arrived_by and self.block_state(change.path, change.now) == "withdrawn"
        ]
        changed = {change.path for change in changes}
        for path, sealed in self.seals.items():
            then = sealed.seal.content
            if path in changed or then is None or BEGIN not in (then.text or ""):
                continue
            # The line of an erased decision cannot be told from one that was made up.
            if self.block_state(path, read_content(path)) in ("withdrawn", "edited"):
                found.append(shown_name(path, self.root))
        return found

    def block_state(self, path: str, content: Content | None) -> "BlockState | None":
        """It takes a whole brief to tell, so only a file with a block asks."""
        if content is None or content.bare is None or content.text is None:
            return None
        return self._block_state(path, content.text)

    def change(self, path: str) -> FileChange | None:
        now, sealed = read_content(path), self.seals.get(path)
        if self.is_sealed(path, now):
            return None
        if now is None and self.checkout.leaves_out(path):
            return None
        if self._is_quiet_in_its_worktree(path):
            return None
        shared = path in self.checkout.tracked if now else bool(sealed and sealed.fact.trusted)
        arrival = self._arrival(path, now, sealed, shared)
        if sealed is None and self._first_seen.holds(path, now):
            arrival = "upgrade"
        if self._is_out_of_date(path, now, sealed.seal.content if sealed else None):
            arrival = "export"
        worktree = self._worktree_of(path)
        there = worktree.seals.get(path) if worktree else None
        name = shown_name(path, self.root)
        return FileChange(path, name, sealed, now, shared, arrival, there and there.seal.content)

    def is_sealed(self, path: str, now: Content | None) -> bool:
        then = self.seals[path].seal.content if path in self.seals else None
        if self._is_same(path, now, then):
            return True
        worktree = self._worktree_of(path)
        return bool(now and worktree and worktree.is_sealed(path, now))

    def _is_same(self, path: str, now: Content | None, then: Content | None) -> bool:
        """A block with today's decisions makes no difference, even as the whole of a file."""
        if (now and now.digest) == (then and then.digest):
            return True
        if now is None or not is_same_around_block(now, then):
            return False
        return self.block_state(path, now) == "current"

    def _is_out_of_date(self, path: str, now: Content | None, then: Content | None) -> bool:
        """Whether all that differs is a block whose every line was once signed."""
        if now is None or not is_same_around_block(now, then):
            return False
        return self.block_state(path, now) in ("behind", "withdrawn")

    def _still_matters(self, path: str) -> bool:
        """A file that nothing imports any more is an ordinary file again."""
        sealed = self.seals[path]
        if not sealed.fact.trusted and sealed.seal.checkout and not self._made_here(sealed):
            return False
        was_link = sealed.seal.content and sealed.seal.content.link
        return bool(was_link) or not os.path.isfile(path) or loads_by_name(path, self.root)

    def _made_here(self, sealed: Sealed) -> bool:
        return sealed.seal.checkout == self._machine.mark(self.root)

    def _worktree_of(self, path: str) -> "FileChanges | None":
        """Agents also load the files of a worktree that lies around this folder, or inside it."""
        if not self.location.git:
            return None
        other = home.locate(os.path.dirname(path))
        if other.git != self.location.git or other.root == self.root:
            return None
        if other.root not in self._worktrees:
            self._worktrees[other.root] = FileChanges(self._caller, other)
        return self._worktrees[other.root]

    def _is_quiet_in_its_worktree(self, path: str) -> bool:
        """It is then listed there, where approving it seals it for the team."""
        worktree = self._worktree_of(path)
        if worktree is None:
            return False
        change = worktree.change(path)
        return change is None or change.arrived_by is not None

    def _arrival(
        self, path: str, now: Content | None, sealed: Sealed | None, shared: bool
    ) -> "Arrival | None":
        if not self.location.git or not (shared or now is None):
            return None
        earlier = []
        if sealed and sealed.fact.trusted:
            with self._caller.log.snapshot() as snapshot:
                earlier = seals.earlier_seals(snapshot, sealed)
        file = ChangedFile(self.checkout, path, now, partial(self._is_same, path), sealed, earlier)
        if not shared:
            return "branch" if file.is_stashed() else None
        return file.arrival(self.branch, bool(sealed and self._made_here(sealed)))


def _block_state(caller: Caller, path: str, text: str) -> "BlockState | None":
    """None while a trusted value is damaged: files are still judged, and no block passes."""
    from dent8.agents.files.block_check import block_state  # it loads the Markdown parser

    try:
        return block_state(caller, path, text)
    except Refused as error:
        if error.code is not Code.CORRUPT_EVENT:
            raise
        return None


def loaded_paths(root: str, files: Sequence[str] | None = None) -> set[str]:
    """Each instruction file where it really lies, and each link on the way to it."""
    found = find_instruction_files(root) if files is None else files
    return {each for path in found for each in (os.path.realpath(path), *_links_to(path, root))}


def _links_to(path: str, root: str) -> Iterator[str]:
    """Outside the project, linked folders are how a person keeps their home."""
    in_project = (folder for folder in folders_above(path) if folder.startswith(f"{root}/"))
    for step in (path, *in_project):
        if os.path.islink(step):
            yield os.path.join(os.path.realpath(os.path.dirname(step)), os.path.basename(step))


def loads_by_name(path: str, root: str) -> bool:
    by_name = known.loads_by_name(path, client_relative(path, root) or "")
    return by_name or is_moved_memory(path, root)


def shown_name(path: str, root: str) -> str:
    user = os.path.realpath(os.path.expanduser("~")) + "/"
    if path.startswith(f"{root}/"):
        return visible(path.removeprefix(f"{root}/"))
    return visible(f"~/{path.removeprefix(user)}" if path.startswith(user) else path)


def accept(
    caller: Caller, survey: FileChanges, changes: Sequence[FileChange], also: Also | None = None
) -> int:
    """Signs the contents that `changes` hold, whatever the files hold by now.

    `also` adds to the team's write. Returns how many signatures it took: the team's seals are one
    write, and this machine's are another.
    """
    team, own = ([change for change in changes if change.shared is side] for side in (True, False))
    upstream = survey.checkout.base if team else None
    new = [Seal(each.path, seals.storable(each.now), upstream=upstream) for each in team]
    seals.sign_seals(caller, survey.root, new, shared=True, also=also)
    wrote_apart = False
    if also and not team:
        wrote_apart = caller.write_if_any(also)[1] is not None
    new = [Seal(each.path, seals.storable(each.now)) for each in own]
    seals.sign_seals(caller, survey.root, new, shared=False)
    return bool(team) + wrote_apart + bool(own)


def seal_all(caller: Caller) -> list[FileChange]:
    """For a new project: signs the files as they stand."""
    survey = FileChanges(caller)
    changes = survey.changes()
    accept(caller, survey, changes)
    return changes


def seal_slot(caller: Caller, file: str) -> tuple[str, str]:
    """The slot of a file's seals, for `erase`: the team's until that is erased, then yours."""
    survey = FileChanges(caller)
    path = os.path.realpath(file)
    subject = seals.shared_subject(spelt(os.path.relpath(path, survey.root)))
    with caller.log.snapshot() as snapshot:
        if any(not fact.erased for fact in facts_ever_in(snapshot, subject, seals.PREDICATE)):
            return subject, seals.PREDICATE
    if path not in survey.seals:
        raise Refused(Code.NOT_FOUND, f"{shown_name(path, survey.root)} has no seal.")
    return survey.seals[path].fact.subject, seals.PREDICATE


def why_not_restorable(change: FileChange, root: str) -> str | None:
    """As the rest of a sentence about the file."""
    then = change.then
    if then is None:
        if loads_by_name(change.path, root) or os.path.islink(change.path):
            return None
        return "loads only because another file or a setting names it. Take the name out of that"
    if then.withheld == seals.TEXT_LOST:
        return "has no sealed text left on this machine. Put it back by hand"
    if then.withheld:
        return f"was sealed by its digest alone, as it {then.withheld}. Put it back by hand"
    if then.link and change.sealed and change.sealed.fact.trusted:
        target = os.path.realpath(os.path.join(os.path.dirname(change.path), unspelt(then.link)))
        if not target.startswith(f"{root}/"):
            return "was a link that leads out of the repository. Put it back with git"
    return None


def restore(caller: Caller, survey: FileChanges, change: FileChange) -> str | None:
    """Puts back what was sealed, or removes a new file. Returns the copy of what was there."""
    obstacle = why_not_restorable(change, survey.root)
    if not is_direct(change.path):
        obstacle = "now lies behind a link. Remove the link first"
    if obstacle:
        raise Refused(Code.OPERATION_FAILED, f"{change.name} {obstacle}.")
    content = change.then
    had_block = any(survey.block_state(change.path, each) for each in (content, change.now))
    if content and content.text is not None and had_block:
        from dent8.agents.files.block_content import block_content

        block = block_content(caller, change.path, content.text)
        content = content_of(with_block(content.text, block.text).encode())
    copy = keep_copy(change.path, caller.project_id)
    put_content(change.path, content)
    return copy
