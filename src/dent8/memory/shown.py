"""What a person saw of an item in review, so that their verdict can be held to it."""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from dent8.core.body import Value
from dent8.core.scope import Scope


class About(StrEnum):
    RECORD = "record"  # a fact, a request about one, or an alarm
    EDIT = "edit"  # a proposed edit of an instruction file
    CHANGED_FILE = "changed_file"
    LETTER = "letter"  # what a teammate has sent


class Shown(Struct, frozen=True):
    """What a person saw of an item. A decision that names it fails if any part has changed."""

    id: str
    value: Value | None = None
    holder: str | None = None
    about: About = About.RECORD
    scope: Scope | None = None  # that an approval would sign


def each_of(ids: str | Shown | Iterable[str | Shown]) -> list[str | Shown]:
    """A verdict takes one item or several."""
    return [ids] if isinstance(ids, str | Shown) else list(ids)


def id_in(given: str | Shown) -> str:
    return given.id if isinstance(given, Shown) else given
