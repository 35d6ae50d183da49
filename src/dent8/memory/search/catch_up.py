"""Gives a search its vectors. No write makes one: they catch up here, from the search index.

Texts are read in one snapshot, and the model runs after it has closed, so no lock waits for it.
"""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from dent8.core.body import Value
from dent8.core.errors import Refused
from dent8.core.fact import Fact
from dent8.log.snapshot import Snapshot
from dent8.meaning import choice
from dent8.memory.caller import Caller
from dent8.store.protocol import PAGE, Tier

if TYPE_CHECKING:
    from dent8.meaning.vector_file import Progress
    from dent8.meaning.vectors import Vectors

PER_SEARCH = 1000  # texts
_SECONDS = 10  # that one search gives them
_STEP = 100  # texts that are stored together
_opening = threading.Lock()


class _Text(NamedTuple):
    fact: Fact
    text: str


def opened_vectors(caller: Caller) -> "Vectors | str | None":
    """None if the user wants no model, and a sentence if they do and it cannot be had."""
    chosen = choice.chosen()
    if chosen is None:
        return choice.NO_MODEL if choice.has_extra() else None
    if chosen.model is None:
        return None
    try:
        from dent8.meaning.model import Unusable, load
        from dent8.meaning.vectors import Vectors
    except ImportError:
        return "The `semantic` extra is not installed, or does not load."
    try:
        model = load(chosen.model, chosen)
    except Unusable as error:
        return str(error)
    log = caller.log
    with _opening:
        if log.vectors is None or log.vectors.key != chosen.key:
            log.vectors = Vectors(model, chosen.key, log.vectors_file)
        return log.vectors


def ready_vectors(
    caller: Caller, most: int = PER_SEARCH, with_notes: bool = True
) -> "Vectors | None":
    """After up to `most` more have been made. None if search goes by words."""
    vectors = opened_vectors(caller)
    if vectors is None or isinstance(vectors, str):
        return None
    deadline = time.monotonic() + _SECONDS
    # Whatever is wrong with the log, the read that follows will say.
    with suppress(Refused):
        while True:
            made = catch_up(caller, vectors, min(most, _STEP), with_notes)
            most -= made
            if not made:
                break
            if time.monotonic() > deadline:
                most = 0
    return vectors


def notices(caller: Caller) -> list[str]:
    """What the user should hear of the model, each only once."""
    vectors = opened_vectors(caller)
    if isinstance(vectors, str):
        notice = choice.notice_of(vectors)
        return [notice] if choice.is_first_notice(notice) else []
    if vectors is not None and vectors.was_damaged:
        vectors.was_damaged = False
        return ["The cache of vectors was damaged or changed, and is being made again."]
    return []


def catch_up(caller: Caller, vectors: "Vectors", most: int, with_notes: bool = True) -> int:
    """Makes up to `most` vectors, decisions first, and counts them.

    It first destroys those of erased facts. So call it until it makes none, since an erasure may
    land while the model runs.
    """
    vectors.follow()
    with caller.log.snapshot() as snapshot:
        last = snapshot.reader.last()
        since = vectors.progress
        state = (last.hash if last else b"", len(vectors), since)
        if vectors.checked_at in ((state, with_notes), (state, True)):
            return 0
        erased = {name for _, _, name in snapshot.erased_bodies() if vectors.has(name)}
        texts, progress = _lacking(snapshot, vectors, since, most, with_notes)
    caller.log.forget_vectors(erased)
    records = [vectors.record(one.fact.id, one.fact.trusted, one.text) for one in texts]
    if records or _numbers(progress) != _numbers(since):
        vectors.add(records, since, progress)
    elif most:
        vectors.checked_at = state, with_notes
    return len(records)


def text_of(fact: Fact, value: Value) -> str:
    """What the model is given for a fact."""
    if fact.memo:
        return value.text
    names = f"{fact.subject.partition(':')[2]} {fact.predicate}".replace("_", " ")
    return f"{names}: {value.text}"


def _lacking(
    snapshot: Snapshot, vectors: "Vectors", progress: "Progress", most: int, with_notes: bool
) -> tuple[list[_Text], "Progress"]:
    """The next texts that have no vector, and how far the vectors reach once those are added."""
    reader = snapshot.reader
    then = reader.entries(progress.position, 1)
    if not then or then[0].hash != progress.entry_hash:
        progress = replace(progress, next_trusted=0, next_notes=0)
    texts: list[_Text] = []
    next_trusted = _gather(snapshot, vectors, Tier.TRUSTED, progress.next_trusted, most, texts)
    next_notes = progress.next_notes
    if with_notes:
        next_notes = _gather(snapshot, vectors, Tier.NOTES, next_notes, most, texts)
    progress = replace(progress, next_trusted=next_trusted, next_notes=next_notes)
    last = reader.last()
    if last:
        progress = replace(progress, position=last.position, entry_hash=last.hash)
    return texts, progress


def _gather(
    snapshot: Snapshot, vectors: "Vectors", tier: Tier, start: int, most: int, texts: list[_Text]
) -> int:
    """Adds to `texts`, and returns the number of the first document that it has not seen."""
    while len(texts) < most:
        page = snapshot.reader.documents(tier, start, PAGE)
        for document in page:
            if len(texts) == most:
                return start
            start = document.number + 1
            fact = snapshot.notes.fact(document.fact_id)
            if fact and fact.believed and not vectors.has(fact.id):
                value = snapshot.value(fact)
                if value:
                    texts.append(_Text(fact, text_of(fact, value)))
        if len(page) < PAGE:
            break
    return start


def _numbers(progress: "Progress") -> tuple[int, int]:
    return progress.next_trusted, progress.next_notes
