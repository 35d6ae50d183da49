"""Erasing on PostgreSQL, judged by the bytes in the server's own files."""

import os
import subprocess
from pathlib import Path

import psycopg
import pytest
from support.disk import files_holding
from support.postgres import Postgres, programs
from support.server import Hosted, Server
from support.shell import Repo

from dent8.store import postgres_scrub
from dent8.store.postgres_schema import TEXT_COLUMNS

PHONE = ("person:ada", "phone")


@pytest.fixture(scope="module")
def cluster(postgres):
    """One of its own, since these tests overwrite its log and search all of its files."""
    running = Postgres()
    yield running
    running.remove()


@pytest.fixture
def word():
    """A word that no other test has stored, and that stemming leaves alone."""
    return f"quill{os.urandom(4).hex()}7"


def name_of(url):
    return url.partition("@/")[2].partition("?")[0]


def founded(home, url):
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--store", url).code == 0
    return repo


def holding(cluster, word, part=""):
    cluster.sql("postgres", "CHECKPOINT")
    return files_holding(Path(cluster.folder, "data", part), word)


def erase(repo):
    return repo.signed("erase", *PHONE, "-o", "json").json["copies"]


def run_commands(copies):
    path = f"{programs()}{os.pathsep}{os.environ['PATH']}"
    for command in filter(None, (copy["command"] for copy in copies)):
        subprocess.run(["sh", "-c", command], check=True, env={**os.environ, "PATH": path})


def says(copies, text):
    return any(text in copy["detail"] for copy in copies)


def test_the_tables_owner_clears_their_files_and_one_command_clears_the_log(cluster, home, word):
    name = cluster.empty_database()
    repo = founded(home, cluster.url(name))
    repo.signed("assert", *PHONE, f"Ring {word}")
    repo.signed("supersede", *PHONE, f"{word} {os.urandom(8000).hex()}")  # stored apart, in TOAST
    repo.signed("remember", "Use pnpm")
    cluster.sql(name, "ANALYZE")
    assert len(holding(cluster, word, "base")) >= 5

    copies = erase(repo)

    assert holding(cluster, word, "base") == []
    assert not says(copies, "table files") and holding(cluster, word, "pg_wal")
    run_commands(copies)
    assert holding(cluster, word) == []
    assert repo("verify").code == 0 and "pnpm" in repo("search", "pnpm").out


@pytest.mark.parametrize("user", ["owner", "writer"])
def test_samples_that_older_tables_let_into_the_statistics_go_too(cluster, home, word, user):
    url = cluster.database()
    name = name_of(url)
    for table, (column, _) in TEXT_COLUMNS.items():
        cluster.sql(name, f"ALTER TABLE {table} ALTER {column} SET STATISTICS -1")
    repo = founded(home, cluster.url(name) if user == "owner" else url)
    repo.signed("assert", *PHONE, f"Ring {word}")
    repo.signed("supersede", *PHONE, f"Call {word}")
    cluster.sql(name, "ANALYZE")
    assert cluster.sql(name, f"SELECT FROM pg_stats s WHERE s::text LIKE '%{word}%'") != []

    copies = erase(repo)

    assert says(copies, "statistics") is (user == "writer")
    run_commands(copies)
    assert holding(cluster, word) == []
    assert not says(erase(repo), "statistics")


def test_an_open_snapshot_keeps_the_rows_and_the_erasure_says_so(cluster, home, word, monkeypatch):
    monkeypatch.setattr(postgres_scrub, "PATIENCE_SECONDS", 0)
    url = cluster.url(cluster.empty_database())
    repo = founded(home, url)
    repo.signed("assert", *PHONE, word)
    with psycopg.connect(url, autocommit=True) as report:
        report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

        assert says(erase(repo), "an older transaction")
        assert holding(cluster, word, "base")

    assert not says(erase(repo), "table files")
    assert holding(cluster, word, "base") == []


def test_a_short_read_is_waited_for(cluster, home, word, monkeypatch):
    monkeypatch.setattr(postgres_scrub, "PATIENCE_SECONDS", 60)
    url = cluster.url(cluster.empty_database())
    repo = founded(home, url)
    repo.signed("assert", *PHONE, word)
    with psycopg.connect(url, autocommit=True) as report:
        report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE dent8.bodies")
        # The read ends only once the scrub has begun to wait for it.
        monkeypatch.setattr(postgres_scrub.time, "sleep", lambda _: report.rollback())

        assert not says(erase(repo), "table files")
    assert holding(cluster, word, "base") == []


def test_a_locked_table_is_left_to_an_operator(cluster, home, word, monkeypatch):
    monkeypatch.setattr(postgres_scrub, "PATIENCE_SECONDS", 0)
    url = cluster.url(cluster.empty_database())
    repo = founded(home, url)
    repo.signed("assert", *PHONE, word)
    with psycopg.connect(url) as dump:
        dump.execute("LOCK dent8.bodies IN ACCESS SHARE MODE")

        copies = erase(repo)

    assert says(copies, "held their locks") and word not in repo("context").out
    run_commands(copies)
    assert holding(cluster, word) == []


def test_a_large_table_is_left_to_an_operator(cluster, home, word, monkeypatch):
    monkeypatch.setattr(postgres_scrub, "LARGEST_BYTES", 0)
    repo = founded(home, cluster.url(cluster.empty_database()))
    repo.signed("assert", *PHONE, word)

    assert says(erase(repo), "they are large")


@pytest.mark.parametrize("user", ["owner", "writer"])
def test_through_a_server_it_is_the_same_and_the_databases_address_stays_there(
    cluster, home, word, user, monkeypatch
):
    url = cluster.database()
    ((version,),) = cluster.sql("postgres", "SELECT current_setting('server_version_num')::int")
    with Server("--store", cluster.url(name_of(url)) if user == "owner" else url) as server:
        repo = Hosted(server, home / "shop").repo
        repo.signed("assert", *PHONE, word)

        copies = erase(repo)

        may_rewrite = user == "owner" or version >= 170000
        assert says(copies, "may not rewrite") is not may_rewrite
        assert bool(holding(cluster, word, "base")) is not may_rewrite
        assert cluster.folder not in str(copies)
        monkeypatch.setenv("PGHOST", cluster.folder)
        monkeypatch.setenv("PGUSER", "owner")
        run_commands(copies)
        assert holding(cluster, word) == []
        assert repo("verify").code == 0
