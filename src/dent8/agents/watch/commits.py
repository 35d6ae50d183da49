"""Whether a checkout has commits that are neither on the default branch nor by a member.

It looks at where the checkout stands, at every commit that it has passed through since the last
look, and at those that a command is about to show. A commit's author is only its own word, so this
tells a stranger's branch, and not one that poses as a teammate's.
"""

import os
from contextlib import suppress

from dent8 import home
from dent8.agents.watch.allowed import listed
from dent8.agents.watch.reading import CHECKED, MOVES, READ, Reading
from dent8.core.outside_reads import COMMITS, DOUBT, spelt
from dent8.git import run_git
from dent8.memory.branches.refs import GitFailed, Refs, head_moves

_SECONDS = 3
_TEAMS_REFS = ("refs/remotes/origin/", "refs/remotes/upstream/")  # and no fork's


def check(reading: Reading, place: home.Location, state: str, shown: list[str]) -> None:
    """`state` is the checkout's, as `reading.state_of` gives it."""
    try:
        if state not in reading.of(CHECKED):
            _check_checkout(reading, place)
        if shown and _by_a_stranger(place, shown):
            reading.add(READ, spelt(COMMITS, " or ".join(shown)[:100]))
    except GitFailed:
        reading.add(READ, spelt(DOUBT, "git could not say whose commits the checkout has"))
    with suppress(OSError):  # it is then only looked at again
        reading.add(CHECKED, state)


def _check_checkout(reading: Reading, place: home.Location) -> None:
    moves = [commit for commit, _ in head_moves(place.root)]
    looks = (look.partition(" ") for look in reading.of(MOVES))
    seen = [int(count) for count, _, root in looks if root == place.root]
    passed_through = moves[seen[-1] :] if seen else []
    if _by_a_stranger(place, ["HEAD", *passed_through]):
        reading.add(READ, spelt(COMMITS, place.branch() or "a detached HEAD"))
    if seen[-1:] != [len(moves)]:
        with suppress(OSError):
            reading.append(MOVES, f"{len(moves)} {place.root}")


def _by_a_stranger(place: home.Location, revisions: list[str]) -> bool:
    refs = Refs(place.root)
    tips = {ref: commit for name in refs.defaults for ref, commit in refs.branches[name].items()}
    # What has only been merged on this machine is not the team's yet.
    default = [commit for ref, commit in tips.items() if ref.startswith(_TEAMS_REFS)]
    default = default or [commit for ref, commit in tips.items() if ref.startswith("refs/heads/")]
    named = [revision for revision in revisions if not revision.startswith("-")]
    if "--all" in revisions:
        named += (
            tip for name in refs.branches if name != home.MEMORY_BRANCH for tip in refs.tips(name)
        )
    asked = ("log", "--ignore-missing", "--format=%an%x00%ae", "--stdin")
    given = "".join(f"{one}\n" for one in (*named, *(f"^{commit}" for commit in default)))
    done = run_git(place.root, *asked, given=os.fsencode(given), seconds=_SECONDS)
    if not done.ok:
        raise GitFailed(done.said)
    authors = set(done.out.decode(errors="replace").split("\n")[:-1])
    return bool(authors) and not _are_members(place, authors)


def _are_members(place: home.Location, authors: set[str]) -> bool:
    """A member is known by the name in their source, as `user:ada` is by "Ada" or `ada@`."""
    identity = run_git(place.root, "var", "GIT_AUTHOR_IDENT", seconds=_SECONDS)
    own = identity.out.decode(errors="replace")
    sources = listed(home.members_file(place.bound))
    members = {_plain(source.partition(":")[2]) for source in sources} - {""}
    for author in authors:
        name, _, email = author.partition("\0")
        is_named = not members.isdisjoint((_plain(name), _plain(email.partition("@")[0])))
        if not (is_named or f"<{email.lower()}>" in own.lower()):
            return False
    return True


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))
