"""Policy `origin.allow`, the team's and the person's own, as it was copied beside their pins."""

import os

from dent8 import home
from dent8.core.outside_reads import is_allowed


def not_allowed(reads: list[str], place: home.Location) -> list[str]:
    projects = filter(None, (place.bound, home.personal_project()))
    entries = [entry for project in projects for entry in listed(home.allowed_file(project))]
    entries = [_with_links_followed(entry) for entry in entries]
    return [read for read in reads if not is_allowed(read, entries)]


def listed(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return [line for line in file.read().split("\n") if line]
    except OSError:
        return []


def _with_links_followed(entry: str) -> str:
    if entry.startswith(("/", "~/")):
        return os.path.realpath(os.path.expanduser(entry))
    return entry
