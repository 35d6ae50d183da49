"""What PostgreSQL still holds of erased text, and the SQL with which an operator clears it.

A server reports a `Residue`, which holds no command. The client words the commands itself, so that
no server can put one in front of a person to paste.
"""

from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from dent8.core.copies import Copy
from dent8.shell_quoting import shell
from dent8.store.postgres_schema import DROP_SAMPLES, NO_SAMPLES, STATISTICS, TEXT_COLUMNS

Obstacle = Literal["not_allowed", "too_large", "held_back", "busy", "no_room", "cut_short"]

_WHY: dict[Obstacle, str] = {
    "not_allowed": "dent8's role may not rewrite them. A superuser can",
    "too_large": "they are large, and a rewrite stops every project. Pick a quiet time",
    "held_back": "an older transaction, a replication slot or a standby still needs the deleted "
    "rows. Rewrite them once that has ended",
    "busy": "other work held their locks, or the rewrite was too slow. Pick a quiet time",
    "no_room": "the disk has no room for a second copy of a table. Make room, then rewrite them",
    "cut_short": "the rewrite was cut short. Run it again",
}
# A checkpoint keeps old segments for reuse, with their bytes. A switch fills one with zeros.
_OVERWRITE_LOG = (
    "SELECT pg_switch_wal()",
    "CHECKPOINT",
    "SELECT pg_logical_emit_message(false, 'dent8', ''), pg_switch_wal() FROM pg_ls_waldir()",
    "CHECKPOINT",
)


class Residue(Struct, frozen=True):
    database: str
    obstacle: Obstacle | None  # why the tables' files hold the text, if they do
    sampled: bool  # the planner's statistics may hold it
    address: str | None = None  # how a superuser connects. A server keeps that to itself.


@runtime_checkable
class Operated(Protocol):
    """A store whose files only an operator can clear altogether."""

    def residue(self) -> Residue:
        """Where the text of destroyed bodies outlasts `scrub`."""
        ...


def copies_in(residue: Residue) -> list[Copy]:
    """In the order in which to clear them."""

    def copy(detail: str, *statements: str) -> Copy:
        options = [word for statement in statements for word in ("-c", statement)]
        target = residue.address or residue.database
        command = shell("psql", "-v", "ON_ERROR_STOP=1", "-d", target, *options)
        return Copy("database", residue.database, detail, command)

    left = []
    if residue.obstacle:
        detail = f"PostgreSQL's table files hold it: {_WHY[residue.obstacle]}."
        left.append(copy(detail, f"VACUUM FULL {', '.join(TEXT_COLUMNS)}"))
    if residue.sampled:
        detail = "PostgreSQL's statistics may hold a sample of it. A superuser drops them for good."
        left.append(copy(detail, *DROP_SAMPLES, f"VACUUM FULL {STATISTICS}", *NO_SAMPLES))
    detail = "PostgreSQL's write-ahead log holds it until it is reused. A superuser overwrites it."
    left.append(copy(detail, *_OVERWRITE_LOG))
    detail = (
        "PostgreSQL's backups, its WAL archive, each replica's WAL, and WAL that a slot or "
        "wal_keep_size retains hold it until their operator deletes them."
    )
    return [*left, Copy("database", residue.database, detail)]
