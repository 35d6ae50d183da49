"""How often PostgreSQL is waited for, and what holds although statements travel together."""

import os
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from support.relay import Relay
from support.witness import wait_until
from support.world import World, refusal

import dent8.store.postgres
from dent8.core.rows import END, GONE
from dent8.memory.api import caller_of
from dent8.store import postgres_search
from dent8.store.postgres_schema import TABLES
from dent8.store.protocol import Document, Tier
from dent8.store.urls import open_store


@pytest.fixture
def relay(postgres):
    with closing(Relay(postgres)) as relay:
        yield relay


@pytest.fixture
def store(relay, database):
    with closing(open_store(relay.url(database), os.urandom(32).hex())) as store:
        wait_until(lambda: backend(store) == backend(store))  # the pool has its connection
        yield store


@pytest.fixture
def world(store):
    world = World(store=store)
    world.agent.assert_fact("repo:shop", "runtime", "node")
    return world


@pytest.fixture
def as_owner(postgres, database):
    name = database.partition("@/")[2].partition("?")[0]
    with psycopg.connect(postgres.url(name)) as connection:
        yield connection
        connection.rollback()


def backend(store):
    with store.reading() as reader:
        return reader.run("SELECT pg_backend_pid()")[0][0]


def test_a_note_takes_three_round_trips_even_as_the_tree_grows(world, relay):
    write = world.agent.assert_fact

    counts = {relay.count(write, "Repo:Shop", f"Queue {n}", "kafka") for n in range(70)}

    assert counts == {3}
    assert world.owner.verify().ok


def test_a_remembered_text_is_stored_in_three_and_then_compared_with_others(world, relay):
    for day in ("Tuesday", "Wednesday", "Thursday", "Friday"):
        world.agent.remember(f"No deploys on {day}")
    before, stored_after = relay.round_trips, []
    log = caller_of(world.agent).log
    log._announce = lambda trusted: stored_after.append(relay.round_trips - before)

    in_all = relay.count(world.agent.remember, "Deploys wait for Monday")

    assert stored_after == [3]
    assert in_all <= 10


def test_a_signed_write_is_also_read_back_and_a_read_asks_little(world, relay):
    assert relay.count(world.owner.assert_fact, "repo:shop", "database", "postgres") == 5
    assert relay.count(world.agent.get, "repo:shop", "database") <= 4
    assert relay.count(world.agent.get, "repo:shop", "runtime") <= 6


def test_what_is_expected_changes_no_answer(store):
    rows = {f"lmany{n:02}": b"1" for n in range(40)} | {"lfew1": b"1", "lfew2": b"2", "lfey": b"3"}
    with store.writing() as writer:
        writer.apply(rows)

    store.expect(["lmany", "lfew", "lnone"])
    with store.writing() as writer:
        assert len(writer.scan("lmany", "lmany" + END, 99)) == 40
        assert writer.scan("lfew", "lfew" + END, 1, reverse=True) == [("lfew2", b"2")]
        assert writer.scan("lfew2", "lg", 9) == [("lfew2", b"2"), ("lfey", b"3")]
        writer.apply({"lfew1": GONE, "lnone": b"now"})
        assert (writer.get("lfew1"), writer.get("lnone")) == (None, b"now")
        assert writer.scan("lfew", "lfew" + END, 9) == [("lfew2", b"2")]
        writer.clear_indexes()
        assert writer.get("lfew2") is None


def test_a_body_that_was_read_and_then_destroyed_is_gone(world, store):
    with store.writing() as writer:
        assert writer.body(1, 0)
        writer.destroy(1, 0)

        assert writer.body(1, 0) is None


def test_work_does_not_grow_with_the_project_under_plans_made_while_it_was_empty(
    postgres, monkeypatch
):
    monkeypatch.setattr(postgres_search, "MOST_RANKED", 20)
    monkeypatch.setattr(postgres_search, "SAMPLE", 40)
    pages_so_far = """SELECT sum(pg_stat_get_xact_blocks_fetched(oid))::bigint FROM pg_class
        WHERE relnamespace = 'dent8'::regnamespace"""

    def pages_read(store, numbers):
        with store.writing() as writer:
            for number in numbers:
                writer.add_document(Tier.NOTES, Document(number, "id", f"port team svc{number}"))
            writer.apply({f"f{number}": bytes(50) for number in numbers})
            ((before,),) = writer.run(pages_so_far)
            writer.match(Tier.NOTES, ["port", "svc7"], 5)
            writer.match(Tier.NOTES, ["port", "team"], 5)
            writer.drop_document(Tier.NOTES, numbers[0])
            writer.apply({f"f{numbers[0]}": GONE})
            return writer.run(pages_so_far)[0][0] - before

    with closing(open_store(postgres.database(), os.urandom(32).hex())) as store:
        wait_until(lambda: backend(store) == backend(store))
        small, large = pages_read(store, range(100)), pages_read(store, range(100, 4000))

    assert 0 < large < 2 * small


def test_more_changes_than_a_socket_holds_go_in_one_transaction(store):
    with store.writing() as writer:
        writer.apply({"fbig": bytes(3_000_000)})
        for number in range(300):
            writer.add_document(Tier.NOTES, Document(number % 200, str(number), "word"))

    with store.reading() as reader:
        assert len(reader.get("fbig")) == 3_000_000
        assert len(reader.documents(Tier.NOTES, 0, 999)) == 200
        assert reader.damage() == []


def test_a_commit_that_gets_no_answer_may_have_been_stored(world, relay):
    relay.cut_after = b"unanswered"  # a text first travels with its commit
    unknown = refusal(world.agent.assert_fact, "repo:shop", "cache", "unanswered")
    relay.cut_after = None

    assert unknown.code == "commit-failed" and "may have been stored" in unknown.message
    assert world.believes("repo:shop", "cache") == "unanswered"


def test_a_connection_that_is_lost_before_the_commit_has_stored_nothing(store, as_owner):
    def write():
        with store.writing() as writer:
            ((pid,),) = writer.run("SELECT pg_backend_pid()")
            writer.apply({"fnew": b"1"})
            as_owner.execute("SELECT pg_terminate_backend(%s, 5000)", [pid])

    assert refusal(write).code == "store-unreachable"
    with store.reading() as reader:
        assert reader.get("fnew") is None


def test_a_change_that_waits_too_long_for_a_table_is_not_committed(database, as_owner, monkeypatch):
    monkeypatch.setattr(dent8.store.postgres, "WAIT_SECONDS", 0.1)
    with closing(open_store(database, os.urandom(32).hex())) as store:
        world = World(store=store)
        as_owner.execute("LOCK dent8.postings")
        locked = refusal(world.agent.assert_fact, "repo:shop", "cache", "redis")
        as_owner.rollback()

        assert locked.code == "store-locked"
        assert world.agent.facts().count == 0
        assert world.agent.assert_fact("repo:shop", "cache", "redis").accepted


def test_an_error_that_a_writer_lets_pass_still_undoes_its_changes(store):
    def write():
        with store.writing() as writer:
            writer.apply({"fnew": b"1"})
            refusal(writer.run, "SELECT 1 / 0")

    assert "undid the write" in refusal(write).message
    with store.reading() as reader:
        assert reader.get("fnew") is None


def test_decisions_are_read_without_touching_the_index(world, as_owner):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    as_owner.execute("LOCK dent8.rows")

    with caller_of(world.agent).log.trusted_snapshot() as snapshot:
        (fact,) = snapshot.trusted.live("repo:shop", "database")
        assert snapshot.value(fact).text == "postgres"


def test_tables_that_0_1_0_made_take_notes_in_as_few_round_trips(postgres, relay):
    name = postgres.empty_database()
    postgres.sql(name, Path(__file__).with_name("postgres_0_1_0.sql").read_text())
    with closing(open_store(relay.url(postgres.url(name)), os.urandom(32).hex())) as store:
        world = World(store=store)
        wait_until(lambda: backend(store) == backend(store))
        world.agent.assert_fact("repo:shop", "queue", "kafka")

        assert relay.count(world.agent.assert_fact, "repo:shop", "cache", "redis") == 3
        postgres.sql(name, TABLES)  # as the upgrade step says
        assert world.agent.supersede("repo:shop", "queue", "nats").accepted
        assert world.agent.search("redis").count == 1
        assert world.owner.verify().ok


def test_no_text_is_in_a_statement_where_the_servers_log_could_keep_it(store, as_owner):
    with store.writing() as writer:
        ((pid,),) = writer.run("SELECT pg_backend_pid()")
        writer.get("fzebrafish")
        asked = "SELECT query FROM pg_stat_activity WHERE pid = %s"
        (query,) = as_owner.execute(asked, [pid]).fetchone()

    assert "$2" in query and "zebrafish" not in query
