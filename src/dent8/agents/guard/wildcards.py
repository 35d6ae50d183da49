"""Expands the braces and wildcards of a shell word."""

import os

from dent8.agents.guard.shell import WILD

MOST_MATCHES = 2000  # of one wildcard that are looked at


def matches(word: str, folder: str, most: int) -> list[str]:
    """The paths that a word stands for. A pattern with no match stands for itself."""
    paths = []
    for pattern in _without_braces(word, most):
        literal = os.path.join(folder, pattern.replace(WILD, ""))
        found = ["/" if pattern.startswith("/") else folder]
        for part in pattern.split("/"):
            found = [path for parent in found for path in _children(parent, part)][:most]
        paths += found or [literal]
    return paths


def _without_braces(word: str, most: int) -> list[str]:
    done, waiting = list[str](), [word]
    while waiting and len(done) < most:
        before, opened, rest = waiting.pop().rpartition(WILD + "{")
        inside, closed, after = rest.partition("}")
        if not opened:
            done.append(rest)
        elif closed and "," in inside:
            waiting += [before + choice + after for choice in reversed(inside.split(","))]
        else:
            waiting.append(before + "{" + rest)
    return done


def _children(parent: str, part: str) -> list[str]:
    if WILD not in part:
        return [os.path.join(parent, part)]
    from fnmatch import filter as matching

    try:
        names = matching(os.listdir(parent), part.replace(WILD, ""))
    except OSError:
        return []
    names.sort(key=lambda name: not name.endswith(".md"))  # these must not be the ones cut off
    hidden = part.startswith(".")
    return [os.path.join(parent, name) for name in names if hidden or not name.startswith(".")]
