"""What one check found.

A `fail` is a piece that does not work. A `warn` is something that is wrong or unsafe as things
stand here, so a sound setup has none. What a sound setup can do without is a `Suggestion`. That is
no `Check`, since a program would take the level `ok` to mean that the protection holds.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal

from dent8.core.errors import Refused
from dent8.core.hidden import visible
from dent8.memory.results import Result, Summary

NAMED = 20  # of a check's facts, how many a person is shown

Level = Literal["ok", "warn", "fail"]


class Check(Result, frozen=True, kw_only=True):
    name: str
    level: Level
    message: str
    fix: str | None = None
    facts: tuple[Summary, ...] = ()  # all that it is about


class Suggestion(Result, frozen=True, kw_only=True):
    name: str
    message: str
    fix: str


Finding = Check | Suggestion


def ok(name: str, message: str) -> Check:
    return Check(name=name, level="ok", message=visible(message))


def warn(name: str, message: str, fix: str, facts: Iterable[Summary] = ()) -> Check:
    return Check(
        name=name, level="warn", message=visible(message), fix=visible(fix), facts=tuple(facts)
    )


def fail(name: str, message: str, fix: str) -> Check:
    return Check(name=name, level="fail", message=visible(message), fix=visible(fix))


def suggest(name: str, message: str, fix: str) -> Suggestion:
    return Suggestion(name=name, message=visible(message), fix=visible(fix))


def tried(name: str, fix: str, checks: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    """A check that is refused has failed, and the others still run."""
    try:
        yield from checks()
    except Refused as error:
        yield fail(name, error.message, fix)
    except OSError as error:
        yield fail(name, f"{error}.", fix)
