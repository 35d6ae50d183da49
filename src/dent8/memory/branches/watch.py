"""Which decisions have outlived their branches, by what this clone has been seen to have.

The branches are looked at when a decision for one is signed, when an agent starts, and in review.
Each that a decision names gets a number when it is first seen, and a new one if it is made again
after it has gone. A decision waits when each of its globs matches a branch that has ended, none
matches one that lives, and the person has not answered for all of those numbers.

A record that is lost or damaged is begun again, which costs a question at most.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dent8 import home
from dent8.core import events as ev
from dent8.core.errors import Code, Refused
from dent8.core.fact import Fact, Freshness
from dent8.core.globs import branch_matches
from dent8.core.state import TrustedState
from dent8.disk import lock_beside, write_whole
from dent8.memory.branches.refs import GitFailed, Refs
from dent8.memory.builder import WriteBuilder
from dent8.memory.results import EndedBranch, Endings
from dent8.trusted.snapshot import TrustedSnapshot

_LOCK_SECONDS = 1
_MOST_GONE = 1000  # deleted branches that are remembered


class Watched(NamedTuple):
    """A decision for some branches."""

    id: str
    key: str  # its replacement has the same one, so a new wording is not asked about again
    globs: tuple[str, ...]


class _Branch(Struct, frozen=True, array_like=True):
    number: int
    state: Literal["live", "merged", "gone"] = "live"
    tips: list[str] = []
    ahead: list[str] = []  # its tips, when the default branch last lacked them


class _Record(Struct):
    branches: dict[str, _Branch] = {}
    default_tips: list[str] = []
    answered: dict[str, list[int]] = {}  # by a decision's key: numbers of branches
    numbered: int = 0


def endings(location: home.Location, snapshot: TrustedSnapshot, facts: Iterable[Fact]) -> Endings:
    """`facts` hold their slots and have branches. A stale or flagged one waits as that instead."""
    trusted, now = snapshot.trusted, snapshot.now
    facts = [fact for fact in facts if fact.superseded_by is None]
    sound = {fact.id for fact in facts if fact.freshness(now) is Freshness.FRESH and not fact.flag}
    watched = [_watched(trusted, fact.id, fact.slot, fact.scope.branches) for fact in facts]
    try:
        refs = Refs(location.root)
        record = _looked(_path(location, snapshot.head.project), refs, watched)
    except GitFailed:
        return {}
    living = {name for name, branch in record.branches.items() if branch.state == "live"}
    living.update(refs.defaults)
    current = location.branch()
    if current and current not in refs.branches:
        living.add(current)  # it has no commit yet
    ended = {globs: _ended(record, living, globs) for globs in {one.globs for one in watched}}
    found = {}
    for one in watched:
        answered = record.answered[one.key]
        unanswered = [(name, b) for name, b in ended[one.globs] if b.number not in answered]
        if unanswered and one.id in sound:
            found[one.id] = tuple(_described(*pair) for pair in unanswered)
    return found


def watched_in(builder: WriteBuilder) -> Iterator[Watched]:
    """The decisions to which a write gives branches."""
    trusted = builder.snapshot.trusted
    for event in builder.events:
        if isinstance(event, ev.Asserted) and event.scope and event.scope.branches:
            slot = event.subject, event.predicate
            yield _watched(trusted, builder.id_of(event), slot, event.scope.branches)
        elif isinstance(event, ev.Scoped) and event.scope.branches:
            fact = builder.snapshot.require_fact(event.fact)
            yield _watched(trusted, fact.id, fact.slot, event.scope.branches)


def begin_watching(location: home.Location, project: str, watched: Sequence[Watched]) -> None:
    """A branch may be deleted before anything else has looked."""
    with suppress(GitFailed):
        _looked(_path(location, project), Refs(location.root), watched)


def note_answered(
    location: home.Location, snapshot: TrustedSnapshot, facts: Iterable[Fact]
) -> None:
    """These decisions wait no more, until another of their branches has come and ended."""
    path = _path(location, snapshot.head.project)
    try:
        with lock_beside(path, _LOCK_SECONDS):
            record = _read(path)
            for fact in facts:
                one = _watched(snapshot.trusted, fact.id, fact.slot, fact.scope.branches)
                record.answered[one.key] = [b.number for _, b in _matching(record, one.globs)]
            write_whole(path, msgspec.json.encode(record))
    except OSError as error:
        message = f"The answer was not kept, since {path} cannot be written: {error.strerror}."
        raise Refused(Code.COMMIT_FAILED, f"{message} Check its folder and the disk.") from None


def _watched(
    trusted: TrustedState, fact_id: str, slot: tuple[str, str], globs: tuple[str, ...]
) -> Watched:
    parts = [*slot, *globs]
    if trusted.policy.rule(*slot).many_valued:
        parts.append(fact_id)
    return Watched(fact_id, _digest("\0".join(parts)), globs)


def _ended(record: _Record, living: set[str], globs: Sequence[str]) -> list[tuple[str, _Branch]]:
    """Empty unless all of the globs are done with."""
    if any(branch_matches(globs, name) for name in living):
        return []
    if not all(_matching(record, [glob]) for glob in globs):
        return []
    return sorted(_matching(record, globs), key=lambda pair: -pair[1].number)


def _matching(record: _Record, globs: Sequence[str]) -> list[tuple[str, _Branch]]:
    return [pair for pair in record.branches.items() if branch_matches(globs, pair[0])]


def _described(name: str, branch: _Branch) -> EndedBranch:
    return EndedBranch(name=name, merged=branch.state == "merged")


def _looked(path: str, refs: Refs, watched: Sequence[Watched]) -> _Record:
    """The record, brought up to date. A sandbox may forbid keeping that."""
    old = _read(path)
    new = _updated(old, refs, watched)
    if new != old:
        with suppress(OSError), lock_beside(path, _LOCK_SECONDS):
            latest = _read(path)
            if latest != old:
                new = _updated(latest, refs, watched)
            write_whole(path, msgspec.json.encode(new))
    return new


def _updated(old: _Record, refs: Refs, watched: Sequence[Watched]) -> _Record:
    new = _Record({}, refs.default_tips, dict(old.answered), old.numbered)
    globs = list({glob for one in watched for glob in one.globs})
    default_moved = old.default_tips != refs.default_tips
    for name in refs.branches:
        kept_as = _printable(name)
        branch = old.branches.get(kept_as)
        if name in refs.defaults or not (branch or branch_matches(globs, name)):
            continue
        if branch is None or branch.state == "gone":
            new.numbered += 1
            branch = _Branch(new.numbered)
        if default_moved or branch.tips != refs.tips(name):
            branch = _judged(branch, name, refs)
        new.branches[kept_as] = branch

    missing = old.branches.keys() - new.branches.keys() - set(refs.defaults)
    for name in sorted(missing, key=lambda name: old.branches[name].number)[-_MOST_GONE:]:
        new.branches[name] = _Branch(old.branches[name].number, "gone")
    for one in watched:
        if one.key not in new.answered:
            # A branch that had gone before the decision came is not the one that it was made for.
            matching = (branch for _, branch in _matching(new, one.globs))
            new.answered[one.key] = [b.number for b in matching if b.state == "gone"]
    return new


def _judged(branch: _Branch, name: str, refs: Refs) -> _Branch:
    tips, ahead = refs.tips(name), refs.tips_ahead(name)
    if ahead:
        return _Branch(branch.number, "live", tips, ahead)
    if branch.tips == tips and not branch.ahead:
        return branch  # the default branch held it then too, so nothing has been merged since
    if branch.state == "merged" or refs.had_own_commits(name, branch.ahead):
        return _Branch(branch.number, "merged", tips)
    return replace(branch, tips=tips, ahead=[])


def _printable(name: str) -> str:
    """Git allows a name that is not UTF-8, and JSON does not."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _read(path: str) -> _Record:
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=_Record)
    return _Record()


def _path(location: home.Location, project: str) -> str:
    """Each clone has branches of its own, and its worktrees share them."""
    return os.path.join(home.project_folder(project), f"branches-{_digest(location.git or '')}")


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
