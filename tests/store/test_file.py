"""What the file store promises beyond the contract: crashes, other processes and erasure."""

import os
import subprocess
import sys

import pytest
from support.backups import erase, files_holding, notes, opened, signs
from support.shell import Repo
from support.world import refusal

from dent8.memory.api import caller_of
from dent8.store import file


@pytest.fixture
def log(home):
    return home / "log.jsonl"


@pytest.fixture
def repo(home, log):
    repo = Repo.made(home / "shop")
    assert repo.signed("init", "--store", f"file:{log}").code == 0
    signs(repo, "database", "postgres")
    return repo


def test_a_backup_opens_as_a_store(repo, home, monkeypatch):
    repo("backup", home / "copy")
    monkeypatch.setenv("DENT8_STORE_URL", f"file:{home / 'copy'}")
    notes(repo, "cache", "redis")

    assert repo.json("verify")["entries"] == 3 and b"redis" in (home / "copy").read_bytes()


def test_a_batch_that_a_crash_cut_anywhere_is_wholly_absent(repo, log):
    before = log.read_bytes()
    with opened(repo, signed=False) as memory, caller_of(memory).log.writing():
        memory.assert_fact("repo:shop", "cache", "redis")
        memory.assert_fact("repo:shop", "queue", "kafka")
    after = log.read_bytes()
    line_ends = [n + 1 for n in range(len(before), len(after) - 1) if after[n] == 10]

    for end in [*range(len(before) + 1, len(after) - 1, 397), *line_ends, len(after) - 2]:
        log.write_bytes(after[:end])
        notes(repo, "runtime", "node")
        report = repo.json("verify")
        assert (report["ok"], report["entries"]) == (True, 3)
        assert b"redis" not in log.read_bytes()


def test_a_commit_that_lacks_only_its_newline_counts(repo, log):
    log.write_bytes(log.read_bytes()[:-1])
    notes(repo, "cache", "redis")

    assert repo.json("verify")["entries"] == 3


def test_damage_before_the_end_is_named_and_never_cut_off(repo, log):
    log.write_bytes(damaged := log.read_bytes().replace(b'"kind":"body"', b'"kind":"bod'))

    assert "line 6" in repo("remember", "Use pnpm").err and log.read_bytes() == damaged


def test_processes_that_write_at_once_lose_nothing(repo):
    script = (
        "import dent8, sys\nm = dent8.open(sys.argv[2] or None)\n"
        "for n in range(15): m.assert_fact('repo:shop', f'{sys.argv[1]}{n}', 'v')"
    )
    writers = [
        subprocess.Popen([sys.executable, "-c", script, name, key], cwd=repo.path)
        for name, key in (("a", repo.key), ("b", repo.key), ("c", ""))
    ]

    assert [writer.wait() for writer in writers] == [0, 0, 0]
    report = repo.json("verify")
    assert (report["ok"], report["entries"]) == (True, 47)


def test_verify_is_right_when_the_indexes_lag_and_when_the_file_was_edited(repo, log):
    with opened(repo) as running:
        running.context()
        notes(repo, "cache", "redis")
        assert running.verify().findings == ()

        log.write_bytes(log.read_bytes().replace(b"postgres", b"postgrez"))
        assert [found.code for found in running.verify().findings] == ["body-tampered"]


def test_erasure_rewrites_the_file_and_other_processes_follow(repo, home, log):
    fact = signs(repo, "contact", "zanzibar")
    (home / "log.jsonl.0123abcd.partial").write_bytes(log.read_bytes())
    with opened(repo, signed=False) as running:
        assert running.search("zanzibar").facts
        erase(repo, fact)
        running.assert_fact("repo:shop", "cache", "redis")

        assert not running.search("zanzibar").facts
    assert not files_holding(home, "zanzibar") and log.stat().st_mode & 0o777 == 0o600
    assert repo("verify").code == 0 and "redis" in repo("facts").out


def test_a_write_that_cannot_be_synced_is_refused_and_absent(repo, log, monkeypatch):
    def full(_):
        raise OSError(28, os.strerror(28))

    before = log.read_bytes()
    with opened(repo) as memory:
        with monkeypatch.context() as patched:
            patched.setattr(file, "sync", full)
            assert refusal(memory.remember, "Use pnpm").code == "commit-failed"

        assert log.read_bytes() == before and not memory.search("pnpm").facts


def test_a_held_lock_is_named(repo, monkeypatch):
    monkeypatch.setattr(file, "WAIT_SECONDS", 0.05)
    with opened(repo) as other, caller_of(other).log.writing():
        assert repo.json("remember", "Use pnpm")["code"] == "store-locked"


def test_init_never_takes_over_a_file(home):
    (home / "mine").write_text("precious")

    assert Repo.made(home / "new").signed("init", "--store", f"file:{home / 'mine'}").code == 1
    assert (home / "mine").read_text() == "precious"
