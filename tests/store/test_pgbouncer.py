"""The PostgreSQL store behind a real PgBouncer, which gives each transaction another session."""

import os
from contextlib import ExitStack, closing

import psycopg
import pytest
from support.postgres import pgbouncer
from support.shell import Repo
from support.world import World, refusal

from dent8.store import postgres_scrub
from dent8.store.urls import open_store

PHONE = ("person:ada", "phone")


@pytest.fixture
def name(postgres):
    return postgres.empty_database()


@pytest.fixture
def pooled(postgres, name):
    if not pgbouncer():
        missing = pytest.fail if os.environ.get("PYTEST_NEED_POSTGRES") else pytest.skip
        missing("PgBouncer is not installed: apt-get install pgbouncer")
    with postgres.pooled(name, sessions=2) as url:
        with psycopg.connect(url) as one, psycopg.connect(url) as other:
            for client in (one, other):
                client.execute("SELECT 1")  # so that both sessions exist
        yield url


def founded(home, url):
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--store", url).code == 0
    return repo


def test_a_project_works_through_a_pooler_and_leaves_nothing_in_its_sessions(home, pooled):
    repo = founded(home, pooled)
    repo.signed("assert", *PHONE, "555 0100")
    for number in range(8):
        assert repo("assert", "repo:shop", f"queue{number}", "kafka").code == 0

    for _ in range(3):
        assert len(repo.json("search", "kafka")["facts"]) == 8
    assert repo.signed("erase", *PHONE).code == 0
    assert repo.json("verify")["findings"] == []

    left = """SELECT count(*), current_setting('statement_timeout'), current_setting('lock_timeout')
        FROM pg_prepared_statements"""
    with psycopg.connect(pooled) as one, psycopg.connect(pooled) as other:
        assert one.execute(left).fetchone() == other.execute(left).fetchone() == (0, "0", "0")


def test_idle_clients_keep_none_of_a_poolers_sessions(pooled):
    with ExitStack() as stack:
        # Each URL has a pool of its own, and there are more of them than sessions.
        urls = [f"{pooled}&application_name=client{number}" for number in range(4)]
        stores = [stack.enter_context(closing(open_store(url, "ab" * 32, True))) for url in urls]

        for number, store in enumerate(stores * 2):
            with store.writing() as writer:
                writer.apply({f"f{number}": b"1"})

        with stores[0].reading() as reader:
            assert len(reader.scan("f", "g", 99)) == 8


def test_a_scrub_through_a_pooler_gives_up_on_a_locked_table(
    home, postgres, name, pooled, monkeypatch
):
    monkeypatch.setattr(postgres_scrub, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(postgres_scrub, "STATEMENT_SECONDS", 0.3)
    repo = founded(home, pooled)
    repo.signed("assert", *PHONE, "555 0100")

    with psycopg.connect(postgres.url(name)) as dump:
        dump.execute("LOCK dent8.bodies IN ACCESS SHARE MODE")
        erased = repo.signed("erase", *PHONE)

    assert "held their locks" in erased.out


def test_a_direct_connection_still_prepares_its_statements(database):
    with closing(open_store(database, os.urandom(32).hex())) as store:
        for _ in range(50):  # the first few may come before the pool has a connection
            with store.reading() as reader:
                reader.last()
                ((prepared,),) = reader.run("SELECT count(*) FROM pg_prepared_statements")

    assert prepared > 0


@pytest.mark.parametrize("table", ["rows", "documents", "bodies"])
def test_a_database_that_declines_to_answer_is_no_finding_of_verify(postgres, table):
    url = postgres.database()
    name = url.partition("@/")[2].partition("?")[0]
    with closing(open_store(url, os.urandom(32).hex())) as store:
        world = World(store=store)
        world.owner.assert_fact("repo:shop", "database", "postgres")
        postgres.sql(name, f"REVOKE SELECT ON dent8.{table} FROM dent8_writer")

        refused = refusal(world.owner.verify)

    assert refused.code == "store-unavailable"
    assert f"permission denied for table {table}" in refused.message
