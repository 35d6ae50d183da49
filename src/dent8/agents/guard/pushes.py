"""Where a `git push` goes, and whether a command would change the branch that memory is shared on.

Only dent8 writes to that branch. A teammate's dent8 would refuse a forged write, but a push can
still rewind the branch or delete it, and so withhold a retraction from the whole team.
"""

import os

from dent8 import home
from dent8.agents.guard.effects import SHARED_BRANCH, Run
from dent8.agents.guard.shell import (
    UNKNOWN,
    WILD,
    has_flag,
    operands,
    option_values,
    without_values,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dent8.agents.guard.protocol import Shell

_VALUED = ("-o", "--push-option", "--repo", "--receive-pack", "--exec")


def follow_branches(shell: "Shell", run: Run, verb: str, arguments: list[str]) -> None:
    """For a git command that pushes, or that changes a ref or the branch that is checked out."""
    if verb in ("checkout", "switch"):
        shell.branch = _switched_to(arguments, shell.folder) or shell.branch
    elif verb == "push":
        place = home.locate(shell.folder)
        run.pushes = _destinations(arguments, shell.branch or place.branch())
        if not {"--all", "--branches", "--mirror"}.isdisjoint(arguments):
            remote = (operands(arguments) or ["origin"])[0]
            run.pushes = [(remote, branch) for branch in _local_branches(place)]
        if _pushes_to_shared(arguments, [branch for _, branch in run.pushes], place):
            shell.effects.append((SHARED_BRANCH, "That push"))
    elif _changes_shared_ref(verb, arguments):
        shell.effects.append((SHARED_BRANCH, f"That `git {verb}`"))


def _switched_to(arguments: list[str], folder: str) -> str | None:
    made = [name for flag in "bBcC" for name in option_values(arguments, f"-{flag}", "--create")]
    if made:
        return made[0]
    if arguments == ["-"]:
        return UNKNOWN
    given = operands(arguments)
    if len(given) != 1 or "--" in arguments or os.path.lexists(os.path.join(folder, given[0])):
        return None  # it takes files, and stays on its branch
    return given[0]


def _destinations(arguments: list[str], branch: str | None) -> list[tuple[str, str]]:
    """Each remote and branch that a push names. `branch` is the one that is checked out."""
    words = [word.replace(WILD, "") for word in without_values(arguments, _VALUED)]
    remote, *refspecs = operands(words) or ["origin"]
    if not refspecs and "--tags" not in words:
        refspecs = ["HEAD"]
    found = []
    for refspec in refspecs:
        name = refspec.removeprefix("+").rpartition(":")[2]
        name = name.removeprefix("refs/").removeprefix("heads/")
        target = branch if name in ("HEAD", "@") else name
        if target:
            found.append((remote, target))
    return found


def _local_branches(place: home.Location) -> list[str]:
    """All that `git push --all` would send."""
    from dent8.git import run_git

    listed = run_git(place.root, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    return os.fsdecode(listed.out).split()


def _pushes_to_shared(arguments: list[str], branches: list[str], place: home.Location) -> bool:
    if not set(home.SHARED_BRANCHES).isdisjoint(branches):
        return True
    project = place.bound or place.project
    if not (project and os.path.exists(home.sync_file(project))):
        return False
    # These delete each branch of the remote that the clone has no local copy of.
    prunes = "--prune" in arguments and any("*" in branch for branch in branches)
    return prunes or "--mirror" in arguments


def _changes_shared_ref(verb: str, arguments: list[str]) -> bool:
    """By another way than `git push`. Every read takes in what the clone's copy of it says."""
    if not any(map(_names_shared, operands(arguments))):
        return False
    if verb == "branch":
        return has_flag(arguments, "dDmMf", "--delete") or "--force" in arguments
    return verb in ("update-ref", "send-pack")


def changes_shared_by_api(arguments: list[str]) -> bool:
    """For `gh api` and the like."""
    writes = ("-X", "--method", "-f", "-F", "--field", "--raw-field", "--input")
    is_write = any(word.startswith(writes) for word in arguments) and "GET" not in arguments
    return "api" in arguments[:3] and is_write and any(map(_names_shared, arguments))


def _names_shared(word: str) -> bool:
    path = "/" + word.replace("=", "/").replace(":", "/")
    return any(path.endswith(f"/{name}") for name in home.SHARED_BRANCHES)
