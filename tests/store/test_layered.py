"""A layer answers as the store would if it had taken the writes, and leaves the store alone."""

import pytest

from dent8.core.rows import END
from dent8.store.in_memory import MemoryStore
from dent8.store.layered import LayeredStore
from dent8.store.protocol import Document, Stored, Tier


def entry(position, seq):
    return Stored(position, b"hash", b"id %d" % position, seq, b"data")


def earlier(writer):
    writer.append(entry(0, 0), {0: b"postgres", 1: b"pnpm"})
    writer.append(entry(1, None), {0: b"a note"})
    writer.apply({"fa": b"1", "fb": b"2", "fd": b"4"})
    writer.add_document(Tier.TRUSTED, Document(1, "a", "database postgres"))
    writer.add_document(Tier.TRUSTED, Document(2, "b", "runner pnpm"))


def later(writer):
    writer.append(entry(2, 1), {0: b"mysql"})
    writer.destroy(0, 0)
    writer.apply({"fa": b"", "fb": b"changed", "fc": b"3"})
    writer.drop_document(Tier.TRUSTED, 1)
    writer.add_document(Tier.PAST, Document(1, "a", "database postgres"))
    writer.add_document(Tier.TRUSTED, Document(3, "c", "database mysql"))


def written(store, *steps):
    for step in steps:
        with store.writing() as writer:
            step(writer)
    return store


def answers(reader):
    return [
        reader.last(),
        [reader.entries(start, 2) for start in range(4)],
        [reader.chain(start, 2) for start in range(3)],
        [reader.find(b"id %d" % position) for position in range(4)],
        [reader.body(position, 0) for position in range(4)],
        [reader.bodies(0, stop) for stop in range(4)],
        [reader.get(key) for key in ("fa", "fb", "fc", "fd")],
        [reader.scan("f", "f" + END, 2, reverse) for reverse in (False, True)],
        [sorted(reader.match(tier, ["database", "pnpm"], 2)) for tier in Tier],
        [reader.documents(tier, 0, 2) for tier in Tier],
    ]


def test_it_answers_as_a_store_that_took_the_writes():
    below = written(MemoryStore(), earlier)
    before = answers(below)

    layer = written(LayeredStore(below), later)

    assert answers(layer) == answers(written(MemoryStore(), earlier, later))
    assert answers(below) == before


def test_a_write_that_fails_leaves_nothing_in_the_layer():
    below = written(MemoryStore(), earlier)
    layer = LayeredStore(below)

    with pytest.raises(KeyError), layer.writing() as writer:
        later(writer)
        raise KeyError

    assert answers(layer) == answers(below)
