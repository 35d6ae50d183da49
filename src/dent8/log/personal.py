"""The rule that a log holds no text of a personal file, such as `~/.claude/CLAUDE.md`.

A log gets copied and shared, and a personal file is one person's. No new write may hold such a
text. Release 0.1.0 wrote them, in seals and in proposed edits, so whatever hands a log to others
calls `require_private` first. `dent8.agents.keeping_private` is what takes them out.
"""

from collections.abc import Iterator, Mapping

from dent8.core import events as ev
from dent8.core.body import Body, Value
from dent8.core.entry import Entry
from dent8.core.errors import Code, Refusal, Refused
from dent8.core.fact import Fact
from dent8.core.state import slot_key
from dent8.log.snapshot import Snapshot
from dent8.store.protocol import all_entries
from dent8.trusted.snapshot import TrustedSnapshot

SEAL = "dent8.seal"
SHARED, PERSONAL = "sealed.file:", "sealed.personal:"  # how the subjects of seals and edits start
COMMAND = "dent8 keep-private"
FOUND = "The log holds text from personal instruction files, which dent8 0.1.0 put there."


def is_team_file(snapshot: TrustedSnapshot, subject: str) -> bool:
    """Whether the chain has sealed the file. A log can tell that without a checkout."""
    history = snapshot.trusted.history(slot_key(subject, SEAL))
    facts = (snapshot.trusted.own(event.fact) for event in history)
    return any(fact and fact.trusted for fact in facts)


def holds_personal_text(snapshot: Snapshot, subject: str, predicate: str, value: Value) -> bool:
    if predicate not in (SEAL, ev.EDIT) or not isinstance(value.native, dict):
        return False
    fields = value.native
    if predicate == ev.EDIT:
        has_text = subject.startswith(SHARED) and "new" in fields
        return has_text and not is_team_file(snapshot, subject)
    content = fields.get("content")
    return subject.startswith(PERSONAL) and isinstance(content, dict) and "text" in content


def check_write(snapshot: Snapshot, write: ev.Write, bodies: Mapping[int, Body]) -> Refusal | None:
    """An older client meets this at a server."""
    for index, body in bodies.items():
        event = write.events[index]
        if not (isinstance(event, ev.Asserted) and body.value):
            continue
        if holds_personal_text(snapshot, event.subject, event.predicate, body.value):
            return Refusal(
                Code.CONTENT_REJECTED,
                "The write holds text from a personal instruction file, so nothing was stored. "
                "Upgrade dent8, which now keeps such text on your machine.",
            )
    return None


def records(snapshot: Snapshot) -> Iterator[tuple[Fact, Value]]:
    """Every personal seal and every proposed edit that still has its value, open or closed."""
    for layer in snapshot.notes.layers:
        names = [event.fact for event in layer.history(PERSONAL)]
        for event in layer.history(SHARED):
            if event.predicate == ev.EDIT:
                names.append(event.fact)
        for fact in filter(None, map(layer.own, dict.fromkeys(names))):
            value = snapshot.value(fact)
            if value:
                yield fact, value


def personal_texts(snapshot: Snapshot) -> list[Fact]:
    return [
        fact
        for fact, value in records(snapshot)
        if holds_personal_text(snapshot, fact.subject, fact.predicate, value)
    ]


def entries_hold_personal_text(snapshot: Snapshot) -> bool:
    """Whether `personal_texts` would find any. It reads the whole log, and needs no index."""
    markers = SHARED.encode(), PERSONAL.encode()
    for stored in all_entries(snapshot.reader):
        if not any(marker in stored.data for marker in markers):
            continue
        for index, event in enumerate(Entry.parse(stored.data).message.write.events):
            if not isinstance(event, ev.Asserted):
                continue
            body = snapshot.body_at(stored.position, index, event.body)
            value = body.value if body else None
            if value and holds_personal_text(snapshot, event.subject, event.predicate, value):
                return True
    return False


def require_private(snapshot: Snapshot, command: str = COMMAND) -> None:
    """Refuses to go on while the log holds a personal text. `command` is what takes them out."""
    if personal_texts(snapshot):
        raise Refused(
            Code.PERSONAL_TEXT,
            f"{FOUND} Nothing was copied. To move that text to this machine's state folder and "
            f"sign its erasure from the log: {command}",
        )
