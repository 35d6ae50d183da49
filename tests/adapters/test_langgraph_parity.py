"""The same seeded operations on dent8's store and on LangGraph's own two."""

import asyncio
import random

import pytest
from langgraph.store.base import GetOp, ListNamespacesOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore
from support.embedding import DIMENSIONS, bag_of_words

import dent8
from dent8.adapters.langgraph import Dent8Store

# Names that dent8 would fold together, or that are prefixes of each other.
LABELS = ["users", "user", "Users", "a-b", "a_b", "a b", "_a", "a:b", "%41", "A", "記憶", "Пока"]
KEYS = ["k", "K", "k-1", "k_1", "k 1", "", "%", "memo.1", "dent8.seal", "/a/B.md", "é", "e\u0301"]
ALL = 10_000
SEEDS = range(6)


class Script:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.labels = self.random.sample(LABELS, 4)

    def namespace(self, least=1):
        return tuple(self.random.choices(self.labels, k=self.random.randint(least, 2 + least)))

    def value(self):
        pick = self.random.choice
        return {
            "n": pick([0, 1, 2, 2.5, -3]),
            "tag": pick(["red", "Red", "blue", None]),
            "done": pick([True, False]),
            "deep": {"level": pick([1, 2]), "list": pick([[], [1, "x"]])},
        }

    def filter(self):
        pick = self.random.choice
        order = pick(["$gt", "$gte", "$lt", "$lte", "$eq", "$ne"])
        clauses = {"n": pick([1, 2.5, {order: 1}]), "tag": pick(["red", None]), "done": True}
        return dict(self.random.sample(sorted(clauses.items()), self.random.randint(0, 2)))

    def pattern(self):
        return tuple(self.random.choice([label, "*"]) for label in self.namespace(0)) or None

    def steps(self, count):
        written = [(self.namespace(), "k")]
        for _ in range(count):
            new = self.namespace(), self.random.choice(KEYS)
            slot = self.random.choice([new, self.random.choice(written)])
            verb = self.random.choice(["put"] * 3 + ["get", "delete", "search", "list_namespaces"])
            if verb == "put":
                written.append(slot)
                yield verb, (*slot, self.value()), {}
            elif verb == "search":
                yield verb, (self.namespace(0),), {"filter": self.filter(), "limit": ALL}
            elif verb == "list_namespaces":
                depth = self.random.choice([None, 1, 2])
                asked = {"prefix": self.pattern(), "suffix": self.pattern(), "max_depth": depth}
                yield verb, (), {**asked, "limit": ALL}
            else:
                yield verb, slot, {}


def comparable(answer):
    """LangGraph's own stores differ in their order and in their clocks."""
    if isinstance(answer, list):
        return sorted(map(comparable, answer), key=repr)
    return (answer.namespace, answer.key, answer.value) if hasattr(answer, "key") else answer


@pytest.fixture
def sqlite():
    with SqliteStore.from_conn_string(":memory:") as store:
        yield store


@pytest.mark.parametrize("seed", SEEDS)
def test_every_answer_is_the_one_that_langgraphs_own_stores_give(seed, repo, sqlite):
    memory, found = InMemoryStore(), 0
    with dent8.open(cwd=repo.path) as project:
        ours = Dent8Store(project)
        for verb, arguments, options in Script(seed).steps(300):
            answers = [
                comparable(getattr(store, verb)(*arguments, **options))
                for store in (ours, sqlite, memory)
            ]
            assert answers[0] == answers[1], (verb, arguments, options)
            # InMemoryStore goes on listing a namespace that was emptied, or only looked into.
            assert verb == "list_namespaces" or answers[0] == answers[2], (verb, arguments)
            found += bool(answers[0])

        assert found > 30
        assert project.verify().status == "ok"


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_the_async_methods_answer_alike_and_so_does_a_signed_store(seed, world, sqlite):
    ours = Dent8Store(world.owner if seed else world.agent)

    async def compare():
        for verb, arguments, options in Script(seed).steps(300):
            answer = await getattr(ours, f"a{verb}")(*arguments, **options)
            assert comparable(answer) == comparable(getattr(sqlite, verb)(*arguments, **options))

    asyncio.run(compare())


def test_pages_join_up_to_the_whole_answer(world):
    ours, theirs = Dent8Store(world.agent), InMemoryStore()
    for verb, arguments, _ in Script(0).steps(150):
        if verb == "put":
            ours.put(*arguments)
            theirs.put(*arguments)

    for offset in range(0, 70, 7):
        page = {"limit": 7, "offset": offset}
        assert ours.list_namespaces(**page) == theirs.list_namespaces(**page)
        whole = ours.search((), filter={"done": True}, limit=ALL)
        assert ours.search((), filter={"done": True}, **page) == whole[offset : offset + 7]
    assert len(ours.search(())) == len(theirs.search(())) == 10


def test_a_batch_reads_what_was_there_before_it_and_its_last_put_wins(world, sqlite):
    ops = [
        PutOp(("a",), "k", {"n": 2}),
        GetOp(("a",), "k"),
        PutOp(("a",), "k", {"n": 3}),
        PutOp(("b",), "k", {"n": 4}),
        SearchOp(()),
        PutOp(("a",), "gone", None),
        ListNamespacesOp(),
    ]
    answers = []
    for store in (Dent8Store(world.agent), InMemoryStore(), sqlite):
        store.put(("a",), "k", {"n": 1})
        store.put(("a",), "gone", {"n": 0})
        answers.append([*map(comparable, store.batch(iter(ops))), comparable(store.search(()))])

    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize(
    ("wanted", "like"),
    [
        ({"deep": {"level": 2}}, "memory"),
        ({"deep": {"level": {"$gt": 1}, "list": [1, "x"]}}, "memory"),
        ({"absent": {"$ne": 1}}, "memory"),
        ({"deep.level": 2}, "sqlite"),
        ({"tag": {"$gte": "c"}}, "sqlite"),
    ],
)
def test_a_filter_that_only_one_of_langgraphs_stores_has_works_too(world, sqlite, wanted, like):
    stores = Dent8Store(world.agent), sqlite if like == "sqlite" else InMemoryStore()
    script = Script(0)
    for number in range(30):
        value = script.value()
        for store in stores:
            store.put(("a",), str(number), value)

    ours, theirs = (comparable(store.search((), filter=wanted, limit=ALL)) for store in stores)

    assert ours == theirs != []


def test_semantic_search_scores_as_langgraphs_does(world):
    def embed(texts):
        return [bag_of_words(text) for text in texts]

    index = {"embed": embed, "dims": DIMENSIONS, "fields": ["text"]}
    answers = []
    for store in (Dent8Store(world.agent, index=index), InMemoryStore(index=index)):
        store.put(("m",), "pizza", {"text": "Ada likes pizza with olives"})
        store.put(("m",), "rust", {"text": "Ada writes Rust"})
        store.put(("m",), "titled", {"text": "pizza", "title": "likes tea"}, index=["title"])
        store.put(("m",), "hidden", {"text": "likes pizza"}, index=False)
        store.put(("other",), "pizza", {"text": "likes pizza"})
        hits = store.search(("m",), query="Ada likes pizza")
        answers.append([(hit.key, hit.score and round(hit.score, 4)) for hit in hits])

    assert answers[0] == answers[1]
    assert [key for key, _ in answers[0]] == ["pizza", "titled", "rust", "hidden"]
