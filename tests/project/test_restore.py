"""Backing up, restoring and recovering, through the command line."""

import shutil
import subprocess
import sys

import pytest
from support.backups import (
    erase,
    files_holding,
    notes,
    on_a_new_laptop,
    opened,
    rewrite,
    signs,
    sql,
)
from support.shell import Repo
from support.world import refusal

from dent8.core import events as ev
from dent8.core.authority import Authority, WritePath
from dent8.core.errors import Refused
from dent8.keys import create_key
from dent8.memory.api import caller_of
from dent8.trusted.pin import PinFile


@pytest.fixture
def backup(repo, home):
    signs(repo, "database", "postgres")
    notes(repo, "runtime", "node \u2028 二十")
    assert repo("backup", home / "b.jsonl").code == 0
    return home / "b.jsonl"


def enrol(repo, key):
    paths = (WritePath.HUMAN_EDIT,)
    public = create_key(str(key), None).public_key
    grant = ev.Granted("user:bo", public, ev.Role.MEMBER, Authority.HIGH, paths)
    with opened(repo) as memory:
        caller_of(memory).write(lambda builder: builder.events.append(grant))


@pytest.mark.parametrize("store", [None, "file:log.jsonl"])
def test_a_new_laptop_gets_the_same_bytes_and_a_pin(repo, backup, home, monkeypatch, store):
    on_a_new_laptop(monkeypatch, home)
    laptop = Repo.made(home / "clone")

    done = laptop.json("restore", backup, *(["--store", store] if store else []))

    assert (done["attached"], done["needs_recovery"], done["entries"]) == (True, False, 3)
    assert laptop.project == repo.project and PinFile(repo.project).read().seq == 1
    assert "postgres" in laptop("context").out and "二十" in laptop("search", "node").out
    assert laptop("verify").code == laptop("backup", home / "again").code == 0
    assert (home / "again").read_bytes() == backup.read_bytes()


def test_a_backup_is_private_and_overwrites_nothing_unasked(repo, backup):
    before = backup.read_bytes()
    notes(repo, "cache", "redis")

    assert backup.stat().st_mode & 0o777 == 0o600
    assert "--force" in repo("backup", backup).err and backup.read_bytes() == before
    assert "store itself" in repo("backup", repo.database, "--force").err
    assert repo("backup", backup, "--force").code == 0 and b"redis" in backup.read_bytes()


@pytest.mark.parametrize("side", ["", "-wal"])
def test_the_library_writes_no_file_over_the_store(repo, side):
    path = f"{repo.database}{side}"
    with opened(repo) as memory:
        fact = memory.remember("Use pnpm").fact_id

        for write in (
            lambda: memory.backup(path, overwrite=True),
            lambda: memory.export(path, "jsonl", overwrite=True),
            lambda: memory.prove(fact, path, overwrite=True),
        ):
            with pytest.raises(Refused, match="the store itself"):
                write()

    assert repo("verify").code == 0


@pytest.mark.parametrize(
    "damage", ["UPDATE bodies SET data = data || ' '", "DELETE FROM bodies WHERE position = 2"]
)
def test_a_damaged_store_never_replaces_a_good_backup(repo, backup, home, damage):
    before = backup.read_bytes()
    sql(repo, damage)

    assert repo.json("backup", backup, "--force")["code"] == "corrupt-event"
    assert backup.read_bytes() == before and not list(home.glob("*.partial"))


def test_backups_taken_beside_a_busy_writer_all_restore(repo, home, monkeypatch):
    script = (
        "import dent8\nm = dent8.open()\nprint(flush=True)\n"
        "for n in range(150): m.assert_fact('repo:shop', f'p{n}', 'v')"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=repo.path, stdout=-1) as writer:
        writer.stdout.readline()
        sizes = [repo.json("backup", home / f"{n}.jsonl")["entries"] for n in range(4)]
    on_a_new_laptop(monkeypatch, home)
    laptop = Repo.made(home / "clone")

    assert writer.returncode == 0
    assert [laptop.json("restore", home / f"{n}.jsonl")["entries"] for n in range(4)] == sizes


def test_a_cut_or_edited_backup_is_refused_and_changes_nothing(repo, backup, home):
    whole, stored = backup.read_bytes(), repo.database.stat().st_ino
    lines = whole.splitlines(keepends=True)
    cut = [b"".join(lines[:n]) for n in range(len(lines))] + [whole[:-3], whole[:900]]
    without = [b"".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines))]
    edits = [(b"postgres", b"mongodb"), (b'"database"', b'"databasf"'), (b'"seq":1', b'"seq":0')]

    for bad in [*cut, *without, *(whole.replace(*edit) for edit in edits), b"[" * 9999, whole * 2]:
        (home / "bad").write_bytes(bad)
        assert repo.json("restore", home / "bad")["code"] == "bad-backup"

    assert repo.database.stat().st_ino == stored and repo("verify").code == 0


def test_a_backup_that_an_editor_saved_still_restores(repo, backup):
    text = backup.read_bytes().replace(b"\n", b" \r\n\r\n").rstrip()
    backup.write_bytes(b"\xef\xbb\xbf" + text)

    assert repo.json("restore", backup)["entries"] == 3


def test_another_projects_backup_is_refused(backup, home):
    other = Repo.made(home / "other")
    other.signed("init")

    assert "is of project" in other("restore", backup).err


@pytest.mark.parametrize("fate", ["garbled", "deleted"])
def test_it_restores_over_a_store_that_cannot_be_opened(repo, backup, fate):
    shutil.rmtree(repo.database.parent)
    if fate == "garbled":
        repo.database.parent.mkdir()
        repo.database.write_bytes(b"garbage" * 999)

    done = repo.json("restore", backup)

    assert "postgres" in repo("context").out and repo("verify").code == 0
    assert bool(done["replaced"]) == (fate == "garbled")


def test_an_old_backup_restores_and_reads_refuse_until_an_owner_recovers(repo, backup, home):
    enrol(repo, home / "bo")
    repo("backup", backup, "--force")
    signs(repo, "queue", "kafka")
    signs(repo, "cache", "redis")

    done = repo.json("restore", backup)

    assert done["needs_recovery"] and repo.json("context")["code"] == "chain-broken"
    assert repo.json("recover")["code"] == "unauthenticated-write"
    assert repo.json("recover", "--key", home / "bo")["code"] == "identity-rejected"
    assert repo.json("context")["code"] == "chain-broken"
    assert repo.signed("recover").code == 0
    assert "postgres" in repo("context").out and "kafka" not in repo("context").out
    assert [a["code"] for a in repo.json("verify")["advisories"]] == ["history-lost"]
    assert "Nothing is lost" in repo.signed("recover").err


def test_no_read_or_write_hides_rewritten_notes_from_the_pin(repo):
    notes(repo, "runtime", "node")
    signs(repo, "database", "postgres")
    rewrite(repo, 1, b'"door":"cli"', b'"door":"mcp"')

    assert "postgres" in repo("context").out
    signs(repo, "queue", "kafka")
    assert [found["code"] for found in repo.json("verify")["findings"]] == ["pin-mismatch"]
    assert repo.signed("recover").code == repo("verify").code == 0


def test_a_member_follows_the_owners_recovery(repo, backup, home):
    enrol(repo, home / "bo")
    repo("backup", backup, "--force")
    signs(repo, "queue", "kafka")
    members_pin = PinFile(repo.project).read()
    repo("restore", backup)
    repo.signed("recover")
    PinFile(repo.project).move(members_pin, back=True)

    assert repo.json("context")["code"] == "chain-broken"
    assert repo.json("recover", "--key", home / "bo")["accepted_by"] == "user:ada"
    assert repo("context").code == 0


def test_the_replaced_store_is_whole_and_takes_no_more_writes(repo, backup, monkeypatch):
    with opened(repo, signed=False) as running:
        running.assert_fact("repo:shop", "cache", "redis")
        aside = repo.json("restore", backup)["replaced"]

        assert "Restart" in refusal(running.remember, "too late").message
    assert "redis" not in repo("facts").out
    monkeypatch.setenv("DENT8_STORE_URL", f"sqlite:{aside}")
    assert "redis" in repo("facts").out and repo("verify").code == 0


def test_a_newer_backup_undoes_the_restore_of_an_older_one(repo, backup, home):
    signs(repo, "queue", "kafka")
    repo("backup", home / "newer")
    repo("restore", backup)

    assert not repo.json("restore", home / "newer")["needs_recovery"]
    assert "kafka" in repo("context").out


@pytest.mark.parametrize("write", [signs, notes])
@pytest.mark.parametrize("lost", ["the store", "this machine's record"])
def test_text_erased_since_the_backup_does_not_come_back(repo, home, write, lost):
    fact = write(repo, "contact", "zanzibar")
    repo("backup", home / "b.jsonl")
    erase(repo, fact)
    if lost == "the store":
        shutil.rmtree(repo.database.parent)
    else:
        next((home / "state").rglob("erased")).unlink()

    assert repo.json("restore", home / "b.jsonl")["withheld"] == [fact]
    assert repo.json("facts")["code"] == "chain-broken"
    assert repo.signed("recover", "-o", "json").json["erased"] == [fact]
    assert repo("verify").code == 0 and repo.json("explain", fact)["erased"]
    assert files_holding(home, "zanzibar") == [home / "b.jsonl"]


@pytest.mark.parametrize("change", ["revoke", "rotate", "narrow"])
def test_recovering_gives_no_key_back_what_the_lost_writes_took_from_it(repo, home, change):
    bob, cy, spare = (Repo.made(home / name).key for name in ("bob", "cy", "spare"))
    repo.signed("identity", "grant", "user:bob", f"{bob}.pub")
    repo.signed("identity", "grant", "user:cy", f"{cy}.pub")
    repo("backup", home / "backup.jsonl")
    command = {
        "revoke": ("revoke", "user:bob"),
        "rotate": ("rotate", "--source", "user:bob", f"{spare}.pub"),
        "narrow": ("grant", "user:bob", "--scope", "build:*"),
    }[change]
    assert repo.signed("identity", *command).code == 0
    repo.database.unlink()
    assert repo("restore", home / "backup.jsonl").code == 0

    recovered = repo.signed("recover", "-o", "json").json

    assert (recovered["revoked"], recovered["unrevoked"]) == (["user:bob"], [])
    assert repo.json("assert", "repo:shop", "a", "b", "--key", bob)["code"] == "identity-rejected"
    assert repo("assert", "repo:shop", "a", "b", "--key", cy).code == 0
