"""The SQLite store under contention, damage and a full disk."""

import contextlib
import resource
import signal
import subprocess
import sys

import apsw
import pytest

import dent8
from dent8.memory.api import caller_of
from dent8.store import sqlite, sqlite_search
from dent8.store.protocol import Document, Tier
from dent8.store.sqlite import SqliteStore

WRITER = """
import sys, dent8
name, key = sys.argv[1:]
with dent8.open(key) as signed:
    notes = signed.signing_with(None)
    for number in range(25):
        memory = signed if number % 2 else notes
        print(memory.assert_fact(f"writer:{name}", f"fact {number}", number).fact_id)
        memory.supersede("repo:shop", f"shared {number % 2}", f"{name} {number}")
"""


def test_eight_processes_writing_at_once_lose_nothing(repo):
    before = repo.json("verify")["entries"]
    writers = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, str(name), repo.key],
            cwd=repo.path,
            stdout=subprocess.PIPE,
            text=True,
        )
        for name in range(8)
    ]
    acknowledged = {line for writer in writers for line in writer.communicate()[0].split()}

    with dent8.open(cwd=repo.path) as memory:
        assert len(acknowledged) == 200
        assert {fact.fact_id for fact in memory.facts(kind="writer").facts} == acknowledged
        assert memory.facts(kind="repo").count == 2
        report = memory.verify()
        assert (report.findings, report.entries) == ((), before + 400)


def test_a_locked_store_is_refused_by_name_and_can_still_be_read(repo, monkeypatch):
    monkeypatch.setattr(sqlite, "WAIT_SECONDS", 0)
    with contextlib.closing(apsw.Connection(str(repo.database))) as other:
        other.execute("BEGIN IMMEDIATE")

        assert repo.json("remember", "x")["code"] == "store-locked"
        assert repo("context").code == 0

    assert repo.json("facts")["count"] == 0


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:5000], None])
def test_a_damaged_or_missing_store_is_refused_by_name_and_left_alone(repo, damage):
    repo.signed("remember", "x")
    for sidecar in repo.database.parent.glob("*.db-*"):
        sidecar.unlink()
    left = damage and damage(repo.database.read_bytes())
    repo.database.write_bytes(left) if left else repo.database.unlink()

    for command in (("context",), ("remember", "y"), ("verify",)):
        ran = repo(*command, "-o", "json")
        assert (ran.code, ran.json["code"]) == (1, "store-unavailable")
        assert str(repo.database) in ran.json["message"]
    assert (repo.database.read_bytes() if repo.database.exists() else None) == left


def test_a_full_disk_is_refused_by_name_and_writes_nothing(repo, monkeypatch):
    # Under the limit, Python would leave cut-off bytecode for every later run to fail on.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def no_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))

    ran = repo.process("remember", "word " * 12_000, "-o", "json", preexec_fn=no_room)

    assert (ran.code, ran.json["code"]) == (1, "commit-failed")
    assert repo.json("facts")["count"] == 0
    assert repo("verify").code == 0


def test_the_store_is_private_and_durable(repo):
    store = sqlite.SqliteStore(str(repo.database))

    assert (store._db.pragma("journal_mode"), store._db.pragma("synchronous")) == ("wal", 2)
    assert {path.stat().st_mode & 0o077 for path in repo.database.parent.iterdir()} == {0}


def test_a_write_and_a_slot_read_do_no_more_work_in_a_longer_log(repo):
    def steps():
        counted = []
        caller_of(memory).log.store._db.set_progress_handler(lambda: bool(counted.append(1)), 10)
        memory.supersede("repo:shop", "database", str(len(filled)))
        memory.explain("repo:shop", "database")
        return len(counted)

    with dent8.open(cwd=repo.path) as memory:
        filled = [memory.assert_fact("repo:shop", "database", "first")]
        short = min(steps() for _ in range(3))
        with caller_of(memory).log.writing():
            filled += (memory.assert_fact(f"svc:{n}", "port", n) for n in range(1000))

        assert min(steps() for _ in range(3)) < 1.5 * short


def test_words_that_very_many_facts_have_break_ties_and_still_find_the_newest(monkeypatch):
    monkeypatch.setattr(sqlite_search, "_MOST_RANKED", 3)
    texts = ["port docker", "team docker", "port team", "port", "port", "port", "team", "team"]
    with SqliteStore("", create=True).writing() as store:
        for number, text in enumerate(texts):
            store.add_document(Tier.NOTES, Document(number, str(number), text))

        assert store.match(Tier.NOTES, ["docker", "port"], 3) == ["0", "1"]
        assert store.match(Tier.NOTES, ["port", "team"], 3) == ["2", "7", "6"]


def test_longer_forms_are_looked_for_until_very_many_facts_have_the_word_itself(monkeypatch):
    monkeypatch.setattr(sqlite_search, "_MOST_EXTENDED", 3)
    texts = ["port team", "port team", "port team", "port", "portal teamwork"]
    with SqliteStore("", create=True).writing() as store:
        for number, text in enumerate(texts):
            store.add_document(Tier.NOTES, Document(number, str(number), text))

        assert "4" in store.match(Tier.NOTES, ["team*"], 3)
        assert "4" not in store.match(Tier.NOTES, ["port*"], 3)
        assert "4" in store.match(Tier.NOTES, ["port*"], 5)


def test_a_common_word_with_any_ending_is_found_without_reading_all_that_have_it(tmp_path):
    def pages_read(facts):
        path = str(tmp_path / f"{facts}.db")
        with SqliteStore(path, create=True).writing() as store:
            for number in range(facts):
                store.add_document(Tier.NOTES, Document(number, str(number), "port portal"))
        fresh = SqliteStore(path)
        with fresh.reading() as store:
            assert store.match(Tier.NOTES, ["port*"], 1) == [str(facts - 1)]
        return fresh._db.status(apsw.SQLITE_DBSTATUS_CACHE_MISS)[0]

    assert pages_read(60_000) < 2 * pages_read(6000)
