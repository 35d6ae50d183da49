"""What `gh` and `glab` show of others' text. To write, or to ask for a status, is inside."""

import re

from dent8.agents.guard.shell import WILD, operands, option_values
from dent8.core.outside_reads import FORGE, spelt
from dent8.git import run_git

HOSTS = {"gh": "github.com", "hub": "github.com", "glab": "gitlab.com", "tea": "gitea.com"}
_INSIDE_GROUPS = "alias auth cache completion config gpg-key help secret ssh-key variable version"
_INSIDE_VERBS = """
    add approve archive cancel checks close comment create delete delete-asset disable edit enable
    lock merge note pin ready rename reopen rerun review run set-default sync transfer unlock unpin
    update update-branch upload watch
"""
# Fields of `--json` that hold no text of anybody's choosing.
_STATUS_FIELDS = """
    additions attempt changedFiles closed closedAt conclusion createdAt databaseId deletions event
    headRefOid headSha id isDraft isPrivate mergeCommit mergeStateStatus mergeable mergedAt number
    reviewDecision startedAt state status statusCheckRollup updatedAt url visibility
    defaultBranchRef nameWithOwner
"""
_REPOSITORY = (
    r"(?:[a-z+]+://)?(?:[^@/\s]+@)?([\w.-]+)(?::\d+)?[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:/.*)?"
)


def outside_reads(name: str, arguments: list[str], folder: str) -> list[str]:
    arguments = [word.replace(WILD, "") for word in arguments]
    repositories = option_values(arguments, "-R", "--repo")
    given = [word for word in operands(arguments) if word not in repositories]
    if not given or "--help" in arguments or not _shows_text(given, arguments):
        return []
    return [spelt(FORGE, _repository(HOSTS[name], given, repositories, folder).lower()[:200])]


def _shows_text(given: list[str], arguments: list[str]) -> bool:
    group, verb = (*given, "")[:2]
    if group == "api":
        return _api_reads(given, arguments)
    if group in _INSIDE_GROUPS.split() or verb in _INSIDE_VERBS.split():
        return False
    if {"-w", "--web"}.intersection(arguments):
        return False
    fields = ",".join(option_values(arguments, "", "--json")).split(",")
    if set(fields) <= set(_STATUS_FIELDS.split()):
        return False
    if (group, verb) in (("run", "view"), ("ci", "status"), ("workflow", "list")):
        return any(word.startswith(("--log", "--json")) for word in arguments)
    return True


def _api_reads(given: list[str], arguments: list[str]) -> bool:
    methods = [method.upper() for method in option_values(arguments, "-X", "--method")]
    if methods:
        return methods == ["GET"] or "graphql" in given
    posts = any(
        word.startswith(("-f", "-F", "--field", "--raw-field", "--input")) for word in arguments
    )
    return "graphql" in given or not posts


def _repository(host: str, given: list[str], named: list[str], folder: str) -> str:
    """Such as `github.com/acme/shop`, or the host alone where it may be any."""
    for url in (word for word in given if "://" in word):
        return _at(url) or host
    if given[0] in ("search", "gist", "status", "repo") and not named:
        return host
    if given[0] == "api":
        path = re.search(r"(?:^| )/?repos/([^/ ]+/[^/ ?]+)", " ".join(given))
        if path is None or ".." in "".join(given):
            return host
        named = [] if "{owner}" in path[1] else [path[1]]
    if named:
        return named[0] if named[0].count("/") > 1 else f"{host}/{named[0]}"
    remotes = run_git(folder, "config", "--get-regexp", r"^remote\..*\.url$", seconds=3)
    found = {_at(url) for url in remotes.out.decode(errors="replace").split()[1::2]}
    return (found.pop() if len(found) == 1 else "") or host


def _at(url: str) -> str:
    found = re.fullmatch(_REPOSITORY, url)
    return f"{found[1]}/{found[2]}" if found else ""
