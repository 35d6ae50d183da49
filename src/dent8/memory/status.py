"""Small questions about a log as a whole, which a door asks before it prompts or draws a page."""

from itertools import islice

from msgspec import Struct

from dent8.core.governance import grant_for_key
from dent8.log import personal
from dent8.memory.caller import Caller


class LogStatus(Struct, frozen=True, kw_only=True):
    project_id: str
    format: int
    now: int
    trusted_writes: int
    last_trusted_at: int


def log_status(caller: Caller) -> LogStatus:
    """It is refused if the log cannot be reached, or does not verify."""
    with caller.log.snapshot() as snapshot:
        head = snapshot.head
        return LogStatus(
            project_id=head.project,
            format=head.format,
            now=snapshot.now,
            trusted_writes=head.seq + 1,
            last_trusted_at=head.at,
        )


def count_facts(caller: Caller, most_notes: int) -> tuple[int, int]:
    """How many decisions and notes are in use. Those that are held from the caller count too."""
    with caller.view() as view:
        decisions = (fact for fact in view.listing(view.snapshot.trusted) if not fact.internal)
        notes = (fact for fact in view.listing(view.snapshot.notes) if not fact.internal)
        return sum(1 for _ in decisions), sum(1 for _ in islice(notes, most_notes))


def now(caller: Caller) -> int:
    """The time by the log's clock, which a log that cannot be read still has."""
    return caller.log.clock()


def source_of_key(caller: Caller, public_key: str) -> str | None:
    """Whose key it is, if its grant is in force."""
    with caller.log.snapshot() as snapshot:
        grant = grant_for_key(snapshot.trusted, public_key)
        if grant and grant.active(snapshot.now):
            return grant.source
        return None


def holds_personal_text(caller: Caller) -> bool:
    """Whether the log holds the text of someone's personal file, as release 0.1.0 wrote it."""
    with caller.log.snapshot() as snapshot:
        return bool(personal.personal_texts(snapshot))


def require_private(caller: Caller, command: str) -> None:
    """Refuses if it does, and names `command` as the way on."""
    with caller.log.snapshot() as snapshot:
        personal.require_private(snapshot, command)
