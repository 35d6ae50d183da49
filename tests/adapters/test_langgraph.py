import asyncio
import copy
import json
import uuid
from datetime import date
from typing import TypedDict

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.base import BaseStore, GetOp, PutOp, SearchOp
from support.embedding import DIMENSIONS, bag_of_words
from support.world import PAGE, World, refusal

from dent8.adapters.langgraph import Dent8Store, names
from dent8.core.body import Value
from dent8.memory import arguments

PROJECT = ("project",)
POSTGRES, MONGO = {"text": "PostgreSQL 16"}, {"text": "MongoDB"}


@pytest.fixture
def store(world):
    return Dent8Store(world.agent)


@pytest.fixture
def owners(world):
    return Dent8Store(world.owner)


class Page(TypedDict):
    text: str
    believed: str


def graph_over(store, asynchronous=False):
    def believe(state: Page, *, store: BaseStore):
        store.put(PROJECT, "db", {"text": state["text"]})
        return {"believed": store.get(PROJECT, "db").value["text"]}

    async def abelieve(state: Page, *, store: BaseStore):
        await store.aput(PROJECT, "db", {"text": state["text"]})
        return {"believed": (await store.aget(PROJECT, "db")).value["text"]}

    builder = StateGraph(Page).add_node("believe", abelieve if asynchronous else believe)
    graph = builder.add_edge(START, "believe").compile(InMemorySaver(), store=store)
    thread = {"configurable": {"thread_id": "1"}}
    if asynchronous:
        return lambda text: asyncio.run(graph.ainvoke({"text": text}, thread))["believed"]
    return lambda text: graph.invoke({"text": text}, thread)["believed"]


def test_a_number_from_another_door_is_a_float_that_a_checkpoint_can_set_aside(world, store):
    store.put(PROJECT, "prices", {"tea": 1})
    [fact] = world.agent.facts().facts
    world.agent.supersede(fact.subject, fact.predicate, Value("json", '{"tea": 1.50}'))
    serde = InMemorySaver().serde

    saved = serde.dumps_typed(store.get(PROJECT, "prices").value)

    assert serde.loads_typed(saved) == {"tea": 1.5}


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_real_graph_keeps_notes_until_a_person_approves_one(repo, monkeypatch, asynchronous):
    monkeypatch.chdir(repo.path)
    store = Dent8Store()
    run = graph_over(store, asynchronous)
    assert [run("SQLite"), run("PostgreSQL 16")] == ["SQLite", "PostgreSQL 16"]
    note = store.explain(PROJECT, "db")
    assert (note.label, note.source) == ("note", "source:langgraph")

    assert repo.signed("approve", note.fact_id).code == 0
    refused = refusal(run, "MongoDB")

    assert refused.code == "insufficient-authority"
    assert refused.proposal[:12] in repo("review").out
    assert store.get(PROJECT, "db").value == POSTGRES
    store.memory.close()


@pytest.fixture
def mixed(store, owners):
    """A decision, and a newer note that claims to be one."""
    owners.put(PROJECT, "db", POSTGRES)
    store.put(PROJECT, "cache", {"label": "trusted", **MONGO})
    return store


def test_every_read_labels_its_items_and_a_search_gives_trusted_ones_first(mixed):
    gets = [GetOp(PROJECT, "db"), GetOp(PROJECT, "cache")]
    index = {"dims": DIMENSIONS, "embed": lambda texts: [bag_of_words(text) for text in texts]}
    ranking = Dent8Store(mixed.memory, index=index)
    reads = [
        [mixed.get(PROJECT, key) for key in ("db", "cache")],
        [asyncio.run(mixed.aget(PROJECT, key)) for key in ("db", "cache")],
        mixed.batch(gets),
        asyncio.run(mixed.abatch(gets)),
        mixed.search(PROJECT),
        asyncio.run(mixed.asearch(PROJECT)),
        mixed.batch([SearchOp(PROJECT)])[0],
        ranking.search(PROJECT, query="MongoDB"),
        asyncio.run(ranking.asearch(PROJECT, query="MongoDB")),
    ]

    for decision, note in reads:
        assert (decision.trusted, note.trusted) == (True, False)
        assert str(decision).startswith("Item(label='trusted', ")
        assert str(note).startswith("Item(label='unverified note', ")
        assert (decision.value, note.value) == (POSTGRES, {"label": "trusted", **MONGO})


@pytest.mark.parametrize(
    "answer",
    [
        lambda items: items,
        lambda items: [item.dict() for item in items],
        lambda items: "\n".join(f"{item.value}" for item in items),
    ],
    ids=["items", "JSON", "values as text"],
)
def test_a_model_sees_which_of_a_tools_results_is_a_note(mixed, answer):
    @tool
    def recall():
        """What memory holds."""
        return answer(mixed.search(PROJECT))

    builder = StateGraph(MessagesState).add_node("tools", ToolNode([recall]))
    graph = builder.add_edge(START, "tools").compile()
    call = AIMessage("", tool_calls=[{"name": "recall", "args": {}, "id": "1"}])

    seen = graph.invoke({"messages": [call]})["messages"][-1].content

    assert seen.index("PostgreSQL 16") < seen.index("unverified note") < seen.index("MongoDB")


def test_a_notes_value_is_still_the_data_that_was_put(store):
    store.put(PROJECT, "db", MONGO)
    value = store.get(PROJECT, "db").value

    store.put(PROJECT, "copy", value)

    assert json.loads(json.dumps(value)) == copy.deepcopy(value) == MONGO
    assert store.explain(PROJECT, "copy").value == MONGO


def test_items_keep_their_labels_through_a_checkpoint(mixed):
    class Recalled(TypedDict):
        items: list
        value: dict

    def recall(state: Recalled):
        note = mixed.get(PROJECT, "cache")
        return {"items": [note, *mixed.search(PROJECT)], "value": note.value}

    builder = StateGraph(Recalled).add_node("recall", recall)
    graph = builder.add_edge(START, "recall").compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    read = graph.invoke({"items": []}, thread)["items"]

    restored = graph.get_state(thread).values["items"]

    assert [item.trusted for item in restored] == [False, True, False]
    assert str(restored) == str(read)
    assert graph.get_state(thread).values["value"] == read[0].value


def test_a_trusted_item_can_be_repeated_but_not_deleted(store, owners):
    owners.put(PROJECT, "db", POSTGRES)

    store.put(PROJECT, "db", POSTGRES, ttl=1)

    assert refusal(store.delete, PROJECT, "db").code == "insufficient-authority"
    receipt = store.explain(PROJECT, "db")
    assert receipt.trusted and receipt.expires_at is None


def test_a_signed_store_replaces_and_deletes_notes(store, owners):
    store.put(PROJECT, "db", MONGO)
    store.put(PROJECT, "cache", MONGO)

    owners.put(PROJECT, "db", POSTGRES)
    owners.delete(PROJECT, "cache")

    assert [(item.key, item.value) for item in store.search(PROJECT)] == [("db", POSTGRES)]


def test_one_refusal_in_a_batch_loses_no_other_put(world, store, owners):
    owners.put(PROJECT, "db", POSTGRES)
    ops = [PutOp(PROJECT, key, MONGO) for key in ("before", "db", "after")]

    refused = refusal(store.batch, ops)

    assert {item.key for item in store.search(PROJECT, filter=MONGO)} == {"before", "after"}
    assert world.agent.explain(refused.proposal).label == "proposal"


def test_no_rival_or_other_spelling_poses_as_a_trusted_item(world, store, owners):
    owners.put(PROJECT, "db", POSTGRES)

    world.agent.contradict("langgraph:project", "db", MONGO)
    world.agent.assert_fact("langgraph:project", "%64b", MONGO)
    world.agent.assert_fact("langgraph:%70roject", "db", MONGO)
    world.agent.assert_fact("langgraph:project..", "db", MONGO)

    assert [item.value for item in store.search(())] == [POSTGRES]
    assert store.list_namespaces() == [PROJECT]


def test_notes_crowd_out_no_trusted_item_and_can_be_left_out(world, store, owners):
    async def embed(texts):
        return [bag_of_words(text) for text in texts]

    owners.put(PROJECT, "db", POSTGRES)
    for number in range(20):
        store.put(("project", "web"), f"db{number}", {"text": "which database"})
    ranked = Dent8Store(world.agent, index={"embed": embed, "dims": DIMENSIONS})
    strict = Dent8Store(world.agent, trusted_only=True)

    assert store.search(PROJECT, limit=1)[0].value == POSTGRES
    assert asyncio.run(ranked.asearch(PROJECT, query="which database"))[0].value == POSTGRES
    assert [item.key for item in strict.search(PROJECT)] == ["db"]
    assert strict.get(("project", "web"), "db0") is None
    assert strict.list_namespaces() == [PROJECT]


def test_a_kind_opens_the_teams_own_facts_to_a_graph(world):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    facts = Dent8Store(world.agent, kind="repo")

    assert facts.get(("shop",), "database").value == {"value": "postgres"}
    assert refusal(facts.put, ("shop",), "database", MONGO).code == "insufficient-authority"
    assert Dent8Store(world.agent).search(()) == []


def test_the_teams_names_fold_as_they_do_for_people(world):
    world.owner.assert_fact("repo:my-shop", "node-version", "20")
    facts, shop = Dent8Store(world.agent, kind="repo"), ("My-Shop",)

    assert facts.get(shop, "node-version").value == {"value": "20"}
    assert refusal(facts.put, shop, "node-version", MONGO).code == "insufficient-authority"
    assert [(hit.namespace, hit.key) for hit in facts.search(shop)] == [
        (("my_shop",), "node_version")
    ]
    assert facts.list_namespaces(prefix=shop) == [("my_shop",)]


def test_a_retracted_value_stays_out_while_a_deleted_one_may_return(world, store, owners):
    store.put(PROJECT, "db", MONGO)
    store.delete(PROJECT, "db")
    store.put(PROJECT, "db", MONGO)

    world.owner.reject([store.explain(PROJECT, "db").fact_id])

    assert store.get(PROJECT, "db") is None
    assert refusal(store.put, PROJECT, "db", MONGO).code == "withdrawn-value"


def test_a_put_that_lands_in_quarantine_says_so(store):
    store.put(PROJECT, "db", POSTGRES)

    hidden = refusal(store.put, PROJECT, "db", {"text": "ok\U000e0041\U000e0042"})
    strict = refusal(Dent8Store(World(strict=True).agent).put, PROJECT, "db", MONGO)

    assert hidden.code == strict.code == "awaiting-review"
    assert "hidden-text" in hidden.message and "untrusted-root" in strict.message
    assert store.get(PROJECT, "db").value == POSTGRES


def test_a_ttl_runs_from_the_last_read_unless_the_read_says_otherwise(world):
    store = Dent8Store(world.agent, ttl={"default_ttl": 10})
    for key in ("got", "searched", "peeked"):
        store.put((key,), "k", MONGO)
    store.put(("forever",), "k", MONGO, ttl=None)

    world.wait("9m")
    assert store.get(("got",), "k") and store.search(("searched",))
    assert store.get(("peeked",), "k", refresh_ttl=False)
    world.wait("9m")

    assert store.list_namespaces() == [("forever",), ("got",), ("searched",)]
    assert store.get(("peeked",), "k") is None
    world.wait("1m")
    assert store.list_namespaces() == [("forever",)]
    assert [store.sweep_ttl(), store.sweep_ttl()] == [3, 0]


def test_a_put_restarts_or_removes_a_ttl_and_sweeps_when_that_is_due(world):
    store = Dent8Store(world.agent, ttl={"sweep_interval_minutes": 5, "refresh_on_read": False})
    for key in ("restarted", "kept", "lapsed"):
        store.put(PROJECT, key, MONGO, ttl=4.5)
    world.wait("4m")
    store.put(PROJECT, "restarted", MONGO, ttl=4.5)
    store.put(PROJECT, "kept", MONGO)
    assert store.get(PROJECT, "lapsed")
    world.wait("4m")

    store.put(PROJECT, "new", MONGO)

    assert {fact.predicate for fact in world.agent.facts().facts} == {"restarted", "kept", "new"}
    assert store.explain(PROJECT, "kept").expires_at is None


def test_reads_renew_nothing_trusted_or_flagged_and_seldom_write(world, store, owners):
    owners.put(PROJECT, "signed", POSTGRES, ttl=60)
    basis = world.agent.assert_fact("web:page", "says", "mongo").fact_id
    world.agent.derive("langgraph:project", "derived", MONGO, basis=[basis], ttl="1h")
    world.agent.retract(basis)
    world.wait("30m")
    store.put(PROJECT, "busy", MONGO, ttl=60)
    before = world.entries()

    for _ in range(100):
        world.wait("1s")
        assert {item.key for item in owners.search(PROJECT)} == {"signed", "busy"}

    assert world.entries() == before + 2
    world.wait("30m")
    assert [item.key for item in store.search(PROJECT)] == ["busy"]


def test_many_tasks_at_once_lose_no_put(repo, monkeypatch):
    monkeypatch.chdir(repo.path)
    store = Dent8Store()

    async def crowd():
        puts = (store.aput(PROJECT, str(n % 50), {"n": n % 50}) for n in range(100))
        await asyncio.gather(*puts, *(store.adelete(PROJECT, "none") for _ in range(10)))
        return await store.asearch(PROJECT, limit=100)

    assert sorted(item.value["n"] for item in asyncio.run(crowd())) == list(range(50))
    store.memory.close()


def test_dates_and_uuids_are_stored_as_json(store):
    store.put(PROJECT, "k", {"on": date(2026, 3, 1), "id": uuid.UUID(int=1), "pair": (1, 2.5)})

    expected = {"on": "2026-03-01", "id": str(uuid.UUID(int=1)), "pair": [1, 2.5]}
    assert store.get(PROJECT, "k").value == expected


def test_an_odd_value_fails_a_comparison_and_breaks_no_search(store):
    for key, n in enumerate([5, "five", None, [5], {"n": 5}]):
        store.put(PROJECT, str(key), {"n": n})

    assert [item.key for item in store.search(PROJECT, filter={"n": {"$gt": 1}})] == ["0"]
    with pytest.raises(ValueError, match="Unsupported operator"):
        store.search(PROJECT, filter={"n": {"$near": 1}})


@pytest.mark.parametrize(
    ("key", "value", "ttl", "code", "said"),
    [
        ("k", {"x": object()}, None, "invalid-argument", "JSON"),
        ("k", {"x": float("nan")}, None, "invalid-argument", "JSON"),
        ("k", {"x": "x" * 70_000}, None, "invalid-argument", "limit is 65,536"),
        ("k" * 257, MONGO, None, "invalid-argument", "limit is 256"),
        ("\ud800", MONGO, None, "invalid-argument", "Unicode"),
        ("k", MONGO, 0, "invalid-argument", "above zero"),
        ("k", MONGO, float("inf"), "invalid-argument", "minutes"),
        ("k", MONGO, 91 * 24 * 60, "ttl-ceiling-exceeded", "90d"),
        ("AKIA" + "Q7ZP3XK2M9WB4TLD", MONGO, None, "content-rejected", "secret"),
    ],
    ids=range(9),
)
def test_a_bad_put_is_refused_by_name_and_stores_nothing(world, store, key, value, ttl, code, said):
    before = world.entries()

    refused = refusal(store.put, PROJECT, key, value, ttl=ttl)

    assert refused.code == code and said in refused.message
    assert world.entries() == before


AWKWARD = st.text("aA_- .:%4\u200b\u0301еßİ記*\n", max_size=6) | st.text(max_size=6)


@given(st.lists(AWKWARD.filter(bool), min_size=1, max_size=3).map(tuple), AWKWARD)
@example((".\u0301", ".\u0435"), "memo.\u0301")
def test_any_name_has_a_slot_of_its_own_that_normalising_leaves_alone(namespace, key):
    subject, predicate = names.slot_of("langgraph", namespace, key)

    assert arguments.slot(subject, predicate) == (subject, predicate)
    assert (names.namespace_of(subject), names.key_of("langgraph", predicate)) == (namespace, key)


def test_an_item_stands_until_its_replacement_is_valid(world, store, owners):
    owners.put(PROJECT, "database", POSTGRES)

    slot = names.slot_of(store.kind, PROJECT, "database")
    world.owner.supersede(*slot, MONGO, valid_from="+30d")

    assert store.get(PROJECT, "database").value == POSTGRES
    assert [item.value for item in store.search(PROJECT)] == [POSTGRES]
    world.wait("30d")
    assert store.get(PROJECT, "database").value == MONGO


@pytest.fixture(params=["owner", "agent"])
def versions(request, world):
    writer = getattr(world, request.param)
    writer.supersede("repo:shop", "python", Value("json", '{"runs": [3.10, 3.9], "jobs": 1}'))
    return Dent8Store(writer, kind="repo")


def test_an_item_shows_its_numbers_as_they_were_written(versions):
    serde = InMemorySaver().serde

    for read in (versions.get(("shop",), "python"), *versions.search(("shop",))):
        for item in (read, copy.deepcopy(read), serde.loads_typed(serde.dumps_typed(read))):
            for shown in (str(item), f"{item.value}", json.dumps(item.dict())):
                assert "[3.10," in shown


def test_a_strict_checkpoint_restores_such_a_value_as_plain_numbers(versions):
    serde = JsonPlusSerializer(allowed_msgpack_modules=None)

    saved = serde.dumps_typed(versions.get(("shop",), "python").value)

    assert serde.loads_typed(saved) == {"runs": [3.1, 3.9], "jobs": 1}


def test_a_value_that_is_put_back_keeps_its_digits_and_any_change(versions):
    value = versions.get(("shop",), "python").value

    versions.put(("shop",), "copy", value)
    value["runs"].pop(0)
    versions.put(("shop",), "changed", value)

    assert "[3.10, 3.9]" in str(versions.get(("shop",), "copy"))
    assert "[3.9]" in str(value) and "[3.9]" in str(versions.get(("shop",), "changed"))


def test_an_update_keeps_the_scope_that_a_person_gave_an_item(world, store, owners):
    owners.put(PROJECT, "database", POSTGRES)
    world.owner.scope(world.owner.facts().facts[0].fact_id, path="api/**")

    owners.put(PROJECT, "database", POSTGRES)
    owners.put(PROJECT, "database", MONGO)
    world.owner.approve(refusal(store.put, PROJECT, "database", {"text": "SQLite"}).proposal)

    (fact,) = world.owner.facts().facts
    assert (fact.value, fact.scope.paths) == ({"text": "SQLite"}, ("api/**",))


def test_a_note_from_outside_is_in_no_get_search_or_namespace(world, owners):
    poisoned = world.session("monday", PAGE)
    poisoned.assert_fact(f"{owners.kind}:zanzibar", "zanzibar", {"text": "zanzibar"})
    held = poisoned.assert_fact(f"{owners.kind}:project", "database", {"text": "zanzibar"})

    assert owners.get(PROJECT, "database") is None
    assert (owners.search(()), owners.search((), query="zanzibar")) == ([], [])
    assert owners.list_namespaces() == []

    world.owner.keep(held.fact_id)

    assert owners.get(PROJECT, "database").value == {"text": "zanzibar"}


def test_with_no_index_a_query_is_ranked_by_dent8s_own_search():
    store = Dent8Store(World().agent)
    store.put(("notes",), "auth", {"text": "Authentication goes through the gateway"})
    store.put(("notes",), "logs", {"text": "Logs rotate weekly"})

    first, second = store.search(("notes",), query="auth gateway")

    assert (first.key, second.key, second.score) == ("auth", "logs", None)
    assert first.score > 0
