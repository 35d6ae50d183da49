"""A note's origin: whether the session that wrote it had read anything from outside the repository.

A poisoned agent does not label itself, so the origin is not the writer's word. The hooks see each
tool call and keep a record of the session (`agents/sessions`). A door looks that record up, and the
log puts its one word in the write's stamp. A note takes the worst origin of what it rests on.

    local     The hooks watched the session from its start, and it had read nothing from outside.
    unknown   There was no session to watch.
    outside   It had read outside content, or may have. Agents see no text of it.

A stamp is shared with whoever shares the store, and any of them can write `local` in one. So it
only counts as `local` on the machine that has its own `Link` for that note.
"""

from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct


class NoteOrigin(StrEnum):
    """Best first."""

    LOCAL = "local"
    UNKNOWN = "unknown"
    OUTSIDE = "outside"


_RANKS = {origin: rank for rank, origin in enumerate(NoteOrigin)}


def worst(origins: Iterable[NoteOrigin]) -> NoteOrigin:
    return max(origins, key=_RANKS.__getitem__)


class Session(Struct, frozen=True):
    """What the hooks know of the agent that is using a door, at one moment."""

    origin: NoteOrigin = NoteOrigin.UNKNOWN
    ids: tuple[str, ...] = ()  # its own; or, if it cannot be told, each that it may be
    client: str = ""
    read: tuple[str, ...] = ()  # what made it `outside`, as `core/outside_reads.py` spells it

    @property
    def id(self) -> str | None:
        """Only if it is certain."""
        if len(self.ids) == 1:
            return self.ids[0]
        return None


class Link(Struct, frozen=True):
    """What this machine alone knows of one record."""

    session: Session  # as it was when it wrote. Its origin is the worse for the record's basis.
    kept: bool = False  # a person here has seen the whole text, and let it through


def origin_here(stamped: NoteOrigin, link: Link | None) -> NoteOrigin:
    """What a note counts as on this machine."""
    if link is None:
        return worst((stamped, NoteOrigin.UNKNOWN))
    if link.kept:
        return NoteOrigin.LOCAL
    return worst((stamped, link.session.origin))
