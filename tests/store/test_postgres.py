import json
import os
import random
import sys
import time
from contextlib import ExitStack, closing

import psycopg
import pytest
from support.postgres import PASSWORD
from support.shell import Repo
from support.witness import wait_until
from support.world import World, refusal

import dent8.store.postgres
from dent8.memory.api import caller_of
from dent8.store import postgres_pool
from dent8.store.postgres_search import MOST_RANKED
from dent8.store.postgres_url import without_password
from dent8.store.protocol import Document, Tier
from dent8.store.sqlite import SqliteStore
from dent8.store.urls import open_store


@pytest.fixture
def opened(database):
    stores = []
    yield (
        lambda project=None: (
            stores.append(open_store(database, project or os.urandom(32).hex())) or stores[-1]
        )
    )
    for store in stores:
        store.close()


def founded(path, url):
    repo = Repo.made(path)
    assert repo.signed("init", "--store", url).code == 0
    return repo


def name_of(url):
    return url.partition("@/")[2].partition("?")[0]


def test_projects_in_one_database_see_nothing_of_each_other(opened):
    shop, blog = World(store=opened()), World(store=opened())
    shop.owner.assert_fact("repo:x", "database", "postgres")
    blog.agent.assert_fact("repo:x", "database", "sqlite")

    assert blog.owner.verify(repair=True).ok and shop.owner.verify().ok
    assert [fact.value for fact in shop.agent.search("database").facts] == ["postgres"]
    assert [fact.value for fact in blog.agent.facts().facts] == ["sqlite"]


def test_only_writes_to_one_project_wait_for_each_other(opened, monkeypatch):
    monkeypatch.setattr(dent8.store.postgres, "WAIT_SECONDS", 0.1)
    project = os.urandom(32).hex()
    locked, other = World(store=opened(project)), World(store=opened())

    with opened(project).writing():
        assert refusal(locked.agent.remember, "Waits").code == "store-locked"
        assert locked.agent.facts().count == 0
        assert other.agent.remember("Does not wait").accepted

    assert locked.agent.remember("Its turn").accepted


def test_a_reader_keeps_its_snapshot_while_another_writes(opened):
    world = World(store=opened(project := os.urandom(32).hex()))

    with opened(project).reading() as reader:
        before = reader.last()
        world.agent.remember("Later")
        assert reader.last() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE dent8.entries SET hash = hash",
        "DELETE FROM dent8.entries",
        "TRUNCATE dent8.entries CASCADE",
        "UPDATE dent8.bodies SET data = data",
        "DROP TABLE dent8.entries CASCADE",
        "ALTER TABLE dent8.entries DROP CONSTRAINT required_fields",
        "DROP FUNCTION dent8.complete CASCADE",
    ],
)
def test_the_writer_role_cannot_change_the_log(database, statement):
    with psycopg.connect(database) as link, pytest.raises(psycopg.errors.InsufficientPrivilege):
        link.execute(statement)


@pytest.mark.parametrize(
    "path",
    [
        *("write.source", "write.authority", "write.at", "write.events"),
        *("stamp.path", "stamp.position", "stamp.recorded_at", "verdict.status"),
        *(f"write.events.0.{field}" for field in ("subject", "predicate", "body", "evidence")),
    ],
)
def test_an_entry_that_lacks_a_required_field_is_not_stored(opened, world, path):
    world.agent.assert_fact("repo:shop", "runtime", "node")
    with caller_of(world.agent).view() as view:
        entry = view.snapshot.reader.last()
    part = whole = json.loads(entry.data)
    *parents, field = path.split(".")
    for step in parents:
        part = part[int(step) if step.isdigit() else step]
    del part[field]

    def append(entry):
        with opened().writing() as writer:
            writer.append(entry, {})

    append(entry)
    lacking = refusal(append, entry._replace(data=json.dumps(whole).encode()))
    assert "required_fields" in lacking.message


def test_the_longest_names_and_words_and_a_nul_are_stored(opened):
    rare = random.Random(1)
    name = "".join(chr(rare.randrange(0x20000, 0x2A000)) for _ in range(254))
    word = "".join(rare.choices("abcdefghijklmnopqrstuvwxyz", k=9000))
    world = World(store=opened())

    world.agent.assert_fact(f"k:{name}", name, {"text": f"{word} short"})
    world.agent.assert_fact("repo:shop", "nul", "a\0b")

    assert world.agent.search(word[:8000] + " short").count == 1
    assert world.owner.verify().ok


def test_search_ranks_as_sqlite_does(opened):
    rare = random.Random(7)
    words = [f"w{number}" for number in range(30)]
    texts = [
        " ".join(rare.choices(words, range(30, 0, -1), k=rare.randint(1, 9))) for _ in words * 5
    ]
    queries = [[rare.choice(words)] for _ in range(10)] + [rare.sample(words, 2) for _ in range(10)]

    def ranks(store):
        with store.writing() as writer:
            for number, text in enumerate(texts):
                writer.add_document(Tier.NOTES, Document(number, str(number), text))
            return [writer.match(Tier.NOTES, query, 10) for query in queries]

    with closing(SqliteStore("", create=True)) as sqlite:
        assert ranks(opened()) == ranks(sqlite)


def test_words_that_very_many_facts_have_rank_as_in_sqlite(opened):
    texts = ["kafka billing", "kafka quota", "quota cache", "billing kafka authent"]
    texts += ["kafka topic", "billing run"] * (MOST_RANKED + 10)
    queries = ["kafka", "kafka billing", "billing kafk*", "quota kafka", "auth* run", "topic run"]

    def ranks(store):
        with store.writing() as writer:
            for number, text in enumerate(texts):
                writer.add_document(Tier.NOTES, Document(number, str(number), text))
            return [writer.match(Tier.NOTES, query.split(), 5) for query in queries]

    with closing(SqliteStore("", create=True)) as sqlite:
        found = ranks(opened())
        assert found == ranks(sqlite)
    assert found[1][:2] == ["3", "0"]  # the oldest of all, and alone in having both words


def test_verify_finds_words_missing_from_the_search_index(opened, postgres, database):
    world = World(store=opened())
    world.agent.remember("The zebrafish tank")
    postgres.sql(name_of(database), "DELETE FROM dent8.postings WHERE word = 'zebrafish'")

    assert not world.owner.verify().ok
    assert world.owner.verify(repair=True).ok
    assert world.agent.search("zebrafish").count == 1


def test_an_outage_fails_fast_and_ends_without_a_restart(opened, postgres):
    world = World(store=opened())
    postgres.crash()
    try:
        began = time.monotonic()
        down = refusal(world.agent.remember, "While it is down")
        waited = time.monotonic() - began
    finally:
        postgres.start()

    assert down.code == "store-unreachable" and PASSWORD not in down.message
    assert waited < dent8.store.postgres.WAIT_SECONDS
    assert world.agent.remember("Once it is back").accepted


def test_a_connection_that_died_while_idle_is_replaced_unseen(opened, postgres):
    world = World(store=opened())
    postgres.sql(
        "postgres",
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'writer'",
    )

    assert world.agent.remember("Still works").accepted


def test_the_password_stays_out_of_the_git_config(home, database):
    repo = founded(home / "shop", database)

    assert PASSWORD not in (repo.path / ".git/config").read_text()
    assert repo("remember", "It still connects").code == 0


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ada:s3cret@/none?host=/nowhere",
        "postgresql://ada@/none?host=/nowhere&password=s3cret",
        "postgresql://ada@/none?host=/nowhere&pass%77ord=s3cret",
        "postgresql://ada:s3cret@/none?host=/nowhere&bogus=1",
        "postgresql://ada:s3cret%zz@/none?host=/nowhere",
        "postgresql://ada:a@s3cret@/none?host=/nowhere",
        "postgresql://ada:s3cret/a@/none?host=/nowhere",
        "postgresql://ada:s3cret?a@/none?host=/nowhere",
        "postgres://ada:s3cret@[/none",
        "postgresql:ada:s3cret@none",
    ],
)
def test_no_message_holds_the_password(home, url):
    ran = Repo.made(home / "shop").signed("init", "--store", url)

    assert ran.code in (1, 2) and ran.err.startswith(("Refused", "Error"))
    assert "s3cret" not in ran.out + ran.err


def test_a_url_without_its_password_is_otherwise_whole():
    shown = without_password("postgresql://ada:pw@db:5432/x?sslpassword=a&sslmode=require")

    assert shown == "postgresql://ada@db:5432/x?sslmode=require"


def test_init_makes_the_tables_if_it_may_and_otherwise_names_the_schema(home, postgres):
    name = postgres.empty_database()
    refused = Repo.made(home / "a").signed(
        "init", "--store", postgres.url(name, f"writer:{PASSWORD}")
    )

    assert "dent8 schema postgres" in refused.err
    assert founded(home / "b", postgres.url(name))("verify").code == 0


def test_the_printed_schema_can_be_run_twice_and_is_enough(repo, home, postgres):
    name = postgres.empty_database()
    for _ in range(2):
        postgres.sql(name, repo("schema", "postgres").out)
    postgres.sql(name, "GRANT dent8_writer TO writer")

    assert founded(home / "b", postgres.url(name, f"writer:{PASSWORD}"))("verify").code == 0


def test_without_the_extra_the_refusal_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "dent8.store.postgres")

    missing = refusal(open_store, "postgresql:///dent8", "0" * 64)

    assert missing.code == "missing-extra" and "psycopg[binary]" in missing.message


def test_backup_and_restore_move_a_project_between_any_two_stores(repo, home, postgres):
    repo.signed("assert", "repo:shop", "database", "postgres")
    repo("supersede", "repo:shop", "database", "mongo")
    repo("remember", "日本語のメモ about the cache")
    kinds = ["pg", "pg", "file", "pg", "sqlite", "file", "sqlite"]
    repo("backup", first := home / "first.jsonl")
    backup, brief = first, repo("context").out

    for step, kind in enumerate(kinds):
        url = postgres.database() if kind == "pg" else f"{kind}:{home}/store{step}"
        restored = repo("restore", backup, "--store", url)
        assert restored.code == 0, restored
        repo("backup", backup := home / f"{step}.jsonl")

        assert repo.git("config", "dent8.store").strip() == without_password(url)
        assert backup.read_bytes() == first.read_bytes()
        assert (repo("verify").code, repo("context").out) == (0, brief)
        assert repo.json("search", "cache")["count"] == 1


def connections(postgres, database):
    asked = f"SELECT pid FROM pg_stat_activity WHERE datname = '{name_of(database)}'"
    return {pid for (pid,) in postgres.sql("postgres", asked)}


def test_idle_projects_hold_no_connection_and_the_pool_lets_go_of_its_own(
    opened, postgres, database, monkeypatch
):
    monkeypatch.setattr(postgres_pool, "IDLE_SECONDS", 0.2)
    worlds = [World(store=opened()) for _ in range(postgres_pool.POOLED + 4)]

    assert len(connections(postgres, database)) <= postgres_pool.POOLED
    wait_until(lambda: not connections(postgres, database))
    assert all(world.agent.remember("After a rest").accepted for world in worlds)


def test_more_transactions_than_the_pool_holds_do_not_wait_for_each_other(opened):
    World(store=(store := opened()))

    with ExitStack() as stack:
        readers = [stack.enter_context(store.reading()) for _ in range(postgres_pool.POOLED + 2)]

        assert {reader.last().position for reader in readers} == {0}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_neither_uses_nor_closes_its_parents_connection(opened):
    store = opened()

    def backend():
        with store.reading() as reader:
            return reader.run("SELECT pg_backend_pid()")

    wait_until(lambda: backend() == backend())
    parents = backend()
    child = os.fork()
    if child == 0:
        try:
            own = backend()
            store.close()
            os._exit(int(own == parents))
        finally:
            os._exit(2)

    assert os.waitpid(child, 0)[1] == 0
    assert parents in [backend() for _ in range(postgres_pool.POOLED)]


def test_a_wrong_password_is_named_and_the_pool_adds_no_noise(home, database):
    repo = Repo.made(home / "shop")

    ran = repo.process("init", "--key", repo.key, "--store", database.replace(PASSWORD, "wrong"))

    assert ran.code == 1 and "turned this user away" in ran.err
    assert len(ran.err.strip().splitlines()) == 1
