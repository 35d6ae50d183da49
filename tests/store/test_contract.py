"""What every store must do. A new store is one more row of STORES."""

from os import urandom

import pytest
from support.world import World, refusal

from dent8 import Refused
from dent8.core.rows import END, GONE, walk
from dent8.memory.api import caller_of
from dent8.store.file import FileStore
from dent8.store.in_memory import MemoryStore
from dent8.store.protocol import (
    Document,
    Stored,
    StoredBody,
    Tier,
    all_documents,
    all_entries,
    rows_under,
)
from dent8.store.sqlite import SqliteStore
from dent8.store.urls import open_store

# Each makes an empty store, given pytest's `request`.
STORES = {
    "memory": lambda request: MemoryStore(),
    "file": lambda request: FileStore(str(request.getfixturevalue("tmp_path") / "m.jsonl"), True),
    "sqlite": lambda request: SqliteStore(str(request.getfixturevalue("tmp_path") / "m.db"), True),
    "postgres": lambda request: open_store(request.getfixturevalue("database"), urandom(32).hex()),
}


@pytest.fixture(params=STORES)
def store(request):
    store = STORES[request.param](request)
    yield store
    store.close()


@pytest.fixture(scope="module")
def log():
    """Real entries, since a store may hold them to the format: trusted, note, trusted, note."""
    world = World()
    world.agent.assert_fact("repo:shop", "runtime", "node \u2028 20")
    world.owner.assert_fact("repo:shop", "database", "postgres")
    world.agent.remember("日本語のメモ")
    with caller_of(world.owner).view() as view:
        reader = view.snapshot.reader
        return [
            (entry, {b.event: b.data for b in reader.bodies(entry.position, entry.position + 1)})
            for entry in all_entries(reader)
        ]


def filled(store, log):
    with store.writing() as writer:
        for entry, bodies in log:
            writer.append(entry, bodies)
    return [entry for entry, _ in log]


def test_an_empty_store_holds_nothing(store):
    with store.reading() as reader:
        assert reader.last() is None
        assert reader.entries(0, 9) == reader.chain(0, 9) == reader.bodies(0, 9) == []
        assert reader.find(bytes(32)) is reader.body(0, 0) is reader.get("f1") is None
        assert reader.damage() == []


def test_entries_come_back_byte_for_byte_by_position_place_and_id(store, log):
    entries = filled(store, log)

    with store.reading() as reader:
        assert reader.entries(0, 9) == entries
        assert reader.entries(1, 2) == entries[1:3]
        assert reader.last() == entries[-1]
        assert reader.chain(0, 9) == [entries[0], entries[2]]
        assert reader.chain(1, 1) == [entries[2]]
        assert reader.find(entries[3].write_id) == entries[3]
        assert reader.body(1, 0) == log[1][1][0]
        assert reader.bodies(2, 4) == [StoredBody(p, 0, log[p][1][0]) for p in (2, 3)]


@pytest.mark.parametrize("taken", ["position", "write_id", "seq"])
def test_no_two_entries_share_a_position_an_id_or_a_place(store, log, taken):
    entries = filled(store, log[:2])
    clash = Stored(*log[2][0])._replace(**{taken: getattr(entries[0], taken)})

    with pytest.raises(Refused), store.writing() as writer:
        writer.append(clash, {})

    with store.reading() as reader:
        assert reader.entries(0, 9) == entries


def test_many_prefixes_are_looked_up_at_once_as_they_would_be_in_turn(store):
    with store.writing() as writer:
        writer.apply({"la1": b"1", "la2": b"2", "la3": b"3", "lb": b"4", "lé1": b"5"})
        writer.apply({"la1": GONE})
        assert rows_under(writer, ["la"], 1) == [[("la2", b"2")]]

    with store.reading() as reader:
        assert rows_under(reader, [], 2) == []
        assert rows_under(reader, ["lé", "lc", "l", "lb", "lb"], 2) == [
            [("lé1", b"5")],
            [],
            [("la2", b"2"), ("la3", b"3")],
            [("lb", b"4")],
            [("lb", b"4")],
        ]


def test_a_write_that_fails_leaves_nothing(store, log):
    entries = filled(store, log[:2])
    with store.writing() as writer:
        writer.apply({"fkept": b"1"})
        writer.add_document(Tier.NOTES, Document(1, "kept", "node"))

    with pytest.raises(ZeroDivisionError), store.writing() as writer:
        writer.append(*log[2])
        writer.destroy(1, 0)
        writer.apply({"fkept": GONE, "fnew": b"2"})
        writer.add_document(Tier.NOTES, Document(2, "new", "node"))
        writer.clear_indexes()
        raise ZeroDivisionError

    with store.reading() as reader:
        assert reader.entries(0, 9) == entries
        assert reader.body(1, 0) == log[1][1][0]
        assert reader.scan("f", "f" + END, 9) == [("fkept", b"1")]
        assert reader.match(Tier.NOTES, ["node"], 9) == ["kept"]


def test_a_writer_sees_its_own_changes(store, log):
    with store.writing() as writer:
        writer.append(*log[0])
        writer.append(*log[1])
        writer.apply({"f1": b"x"})

        assert writer.last() == log[1][0]
        assert writer.body(1, 0) == log[1][1][0]
        assert writer.get("f1") == b"x"


def test_a_destroyed_body_is_gone_and_its_entry_stays(store, log):
    entries = filled(store, log)

    with store.writing() as writer:
        writer.destroy(2, 0)
        writer.destroy(2, 0)
    store.scrub()

    with store.reading() as reader:
        assert [body.position for body in reader.bodies(0, 9)] == [1, 3]
        assert reader.entries(0, 9) == entries


def test_rows_are_ordered_by_code_point(store):
    keys = ["lB", "la", "la\x1fb", "la b", "la_b", "lé", "l日", "l\uffee", "l😀"]
    with store.writing() as writer:
        writer.apply(dict.fromkeys([*reversed(keys), "k", "m", "lgone"], b"\0\xff"))
        writer.apply({"lgone": GONE, "lnever": GONE, "la": b"new"})

    with store.reading() as reader:
        assert [key for key, _ in walk(reader, "l")] == keys
        assert [key for key, _ in walk(reader, "l", reverse=True)] == keys[::-1]
        assert reader.scan("la", "la b", 9) == [("la", b"new"), ("la\x1fb", b"\0\xff")]
        assert len(reader.scan("l", "l" + END, 3)) == 3


def test_search_ranks_rare_words_first_and_keeps_tiers_apart(store):
    texts = ["port servic one", "port servic kafka", "port servic three", "port four", "東京 京都"]
    with store.writing() as writer:
        for number, words in enumerate(texts):
            writer.add_document(Tier.NOTES, Document(number, f"note{number}", words))
        writer.add_document(Tier.TRUSTED, Document(9, "signed", "kafka"))
        writer.drop_document(Tier.NOTES, 3)

    with store.reading() as reader:
        assert reader.match(Tier.NOTES, ["port", "kafka"], 9)[0] == "note1"
        assert reader.match(Tier.NOTES, ["port"], 2) == ["note2", "note1"]
        assert reader.match(Tier.NOTES, ["京都"], 9) == ["note4"]
        assert reader.match(Tier.TRUSTED, ["kafka", "port"], 9) == ["signed"]
        assert reader.match(Tier.NOTES, ["four", "and", "not", "near"], 9) == []
        assert reader.match(Tier.NOTES, [], 9) == []
        assert [found.number for found in all_documents(reader, Tier.NOTES)] == [0, 1, 2, 4]


def test_clearing_the_indexes_keeps_the_log(store, log):
    entries = filled(store, log)
    with store.writing() as writer:
        writer.apply({"f1": b"x"})
        writer.add_document(Tier.PAST, Document(1, "old", "node"))

    with store.writing() as writer:
        writer.clear_indexes()

    with store.reading() as reader:
        assert reader.get("f1") is None
        assert reader.documents(Tier.PAST, 0, 9) == []
        assert reader.entries(0, 9) == entries


def test_the_firewall_holds_on_it(store):
    world = World(store=store)
    world.owner.assert_fact("repo:shop", "database", "postgres")
    for number in range(20):
        world.agent.assert_fact("repo:shop", f"note {number}", f"the cache is warm {number}")

    assert refusal(world.agent.supersede, "repo:shop", "database", "mongo").proposal
    assert world.believes("repo:shop", "database") == "postgres"
    assert world.agent.search("which database?").facts[0].value == "postgres"
    assert world.owner.verify().findings == ()
    assert world.owner.verify(repair=True).findings == ()


def test_a_word_with_any_ending_finds_all_that_begin_so(store):
    with store.writing() as writer:
        for number, words in enumerate(["authent gate", "auth author", "aut", "миграцию"]):
            writer.add_document(Tier.NOTES, Document(number, f"note{number}", words))

    with store.reading() as reader:
        assert reader.match(Tier.NOTES, ["auth*"], 9) == ["note1", "note0"]
        assert reader.match(Tier.NOTES, ["auth"], 9) == ["note1"]
        assert reader.match(Tier.NOTES, ["мигр*"], 9) == ["note3"]
