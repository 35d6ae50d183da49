"""Finds the facts that hold a text in a value, a reason or a piece of evidence.

It reads every stored body, since no index is trusted to know, and none covers reasons or seals.
"""

from collections.abc import Iterator

from dent8.core import events as ev
from dent8.core.copies import Texts
from dent8.core.entry import Entry
from dent8.core.fact import Fact
from dent8.log.snapshot import Snapshot
from dent8.proof.canonical import SALT_BYTES
from dent8.store.protocol import PAGE


def facts_holding(snapshot: Snapshot, texts: Texts) -> Iterator[Fact]:
    clues, seen = texts.clues(), set()
    if not clues:
        return
    for start in range(0, snapshot.size, PAGE):
        bodies = snapshot.reader.bodies(start, start + PAGE)
        lowered = [body.data[SALT_BYTES:].lower() for body in bodies]
        page = b"\0".join(lowered)
        present = [clue for clue in clues if clue in page]
        writes: dict[int, ev.Write] = {}
        for body, data in zip(bodies, lowered, strict=True):
            if not any(clue in data for clue in present):
                continue
            if not texts.found_in(data.decode(errors="replace")):
                continue
            if body.position not in writes:
                (stored,) = snapshot.reader.entries(body.position, 1)
                writes[body.position] = Entry.parse(stored.data).message.write
            fact = _owner(snapshot, writes[body.position], body.position, body.event, texts)
            if fact and fact.id not in seen:
                seen.add(fact.id)
                yield fact


def _owner(
    snapshot: Snapshot, write: ev.Write, position: int, index: int, texts: Texts
) -> Fact | None:
    """The fact that a body belongs to, if the text is in its fields and not only their names."""
    if not 0 <= index < len(write.events):
        return None
    event = write.events[index]
    body = snapshot.body_at(position, index, ev.body_of(event))
    if body is None or not any(map(texts.found_in, body.strings())):
        return None
    own = snapshot.notes.fact(ev.fact_id(event, write.nonce, write.source, write.authority))
    return own or snapshot.notes.fact(getattr(event, "fact", ""))
