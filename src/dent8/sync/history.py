"""Whether the branch's history, as this clone last fetched it, has the text of some events."""

from collections.abc import Collection

from dent8.core.errors import Refused
from dent8.sync.branch import Branch
from dent8.sync.intake import offered
from dent8.sync.layout import path_of


def may_hold(branch: Branch, events: Collection[tuple[int, int]]) -> bool:
    """Each event is given by its write's place in the chain, and its own place in the write.

    A history that cannot all be read, as in a shallow or partial clone, may hold anything.
    """
    paths = {path_of(seq) for seq, _ in events}
    try:
        tip = branch.tip()
        if tip is None:
            return True
        commits = branch.history(None, tip)
        if any(map(branch.cut_off, commits)):
            return True
        versions = [
            {path: commit.changes[path] for path in commit.changes.keys() & paths}
            for commit in commits
        ]
        writes = offered(branch, versions, 0)
        return any((seq, index) in events for seq, write in writes for index in write.bodies)
    except Refused:
        return True
