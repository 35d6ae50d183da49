import pytest
from support.world import World

from dent8.memory.api import caller_of
from dent8.store.in_memory import MemoryStore
from dent8.store.sqlite import SqliteStore

KNOWN = [
    "The integration tests need Docker running",
    "Call getUserById instead of querying the users table",
    "Set MAX_RETRY_COUNT in config/settings.py",
    "本番環境のデータベースは東京にあります",
    "我们使用缓存来加速查询",
    "Deploys go out on Tuesdays, after the tests pass",
    "The parser is written in C++",
]


@pytest.fixture(params=[MemoryStore, lambda: SqliteStore("", True)], ids=["memory", "sqlite"])
def world(request):
    world = World(store=request.param())
    for text in KNOWN:
        world.agent.remember(text)
    return world


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("What do I need to run the integration test?", 0),
        ("get_user_by_id", 1),
        ("max retry", 2),
        ("settings.py", 2),
        ("東京", 3),
        ("缓存", 4),
        ("when do we deploy?", 5),
        ("c++", 6),
    ],
)
def test_the_best_match_comes_first(world, query, best):
    assert world.agent.search(query).facts[0].value == KNOWN[best]


@pytest.mark.parametrize("query", ['"docker', "docker AND NOT docker", "words:docker*", "(docker^"])
def test_a_query_is_never_syntax(world, query):
    assert world.agent.search(query).facts[0].value == KNOWN[0]


@pytest.mark.parametrize("query", ["*", "'; --", "\0", "\ud800"])
def test_a_query_with_no_words_finds_nothing(world, query):
    assert world.agent.search(query).count == 0


def test_a_flood_of_notes_cannot_crowd_out_a_trusted_fact(world):
    world.owner.assert_fact(
        "repo:shop", "database", "postgres, as agreed at the long spring meeting"
    )
    for number in range(30):
        world.agent.remember(f"database database mongo {number}")

    found = world.agent.search("database", limit=3).facts

    assert [fact.label for fact in found] == ["trusted", "note", "note", "note"]


def test_search_finds_what_is_believed_now_or_was_then(world):
    world.owner.assert_fact("repo:shop", "queue", "rabbitmq")
    world.wait("2d")
    world.owner.supersede("repo:shop", "queue", "kafka")

    assert [fact.value for fact in world.agent.search("queue").facts] == ["kafka"]
    assert [fact.value for fact in world.agent.search("queue", as_of="-1d").facts] == ["rabbitmq"]


def test_a_word_that_most_facts_have_ranks_the_others_and_still_finds_the_newest(world):
    with caller_of(world.agent).log.writing():
        for number in range(600):
            world.agent.assert_fact(f"service:s{number}", "address", "Listens on a port")
    world.agent.remember("Billing listens")
    world.agent.remember("Billing runs at night, on the batch host")

    assert world.agent.search("billing listens").facts[0].value == "Billing listens"
    assert world.agent.search("port", limit=1).facts[0].subject == "service:s599"
    assert world.agent.search("which port listens", limit=1).facts[0].subject == "service:s599"
