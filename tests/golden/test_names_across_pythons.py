"""What release 0.1.0 stored on one Python verifies, restores and is served on every other."""

import gzip
import json
from hashlib import sha256
from pathlib import Path

import pytest
from golden import released
from support.team import git

import dent8

FOLDER = Path(__file__).with_name("v0_1_0_names")
CHECKSUM = "686fa743d36d4bc7b4c08a9280395ba9a618e3b193dae46c41acb4a4343e6bb1"


@pytest.fixture(params=["python3.11", "python3.13", "python3.15"])
def made(request):
    return FOLDER / request.param


def unpack(made, name, target):
    target.write_bytes(gzip.decompress((made / f"{name}.gz").read_bytes()))
    return target


def restored(home, made, *options):
    repo = released.checkout(home / "shop")
    backup = unpack(made, "backup.jsonl", home / "backup.jsonl")
    assert repo("restore", backup, *options).code == 0
    return repo


def facts_of(made, label=None):
    facts = json.loads((made / "facts.json").read_text())
    return [fact for fact in facts if label in (None, fact[-1])]


def assert_serves(repo, facts):
    assert len(facts) >= 30
    assert repo.json("verify")["findings"] == []
    with dent8.open(cwd=repo.path) as memory:
        for fact_id, subject, predicate, value, label in facts:
            by_id, by_slot = memory.explain(fact_id), memory.explain(subject, predicate)
            assert (by_id.value, by_id.label) == (value, label)
            assert by_slot.fact_id == fact_id
            assert fact_id in [found.fact_id for found in memory.search(value).facts]
    assert repo.json("verify")["findings"] == []


def test_the_files_are_as_the_release_wrote_them():
    files = sorted(path for path in FOLDER.rglob("*") if path.is_file())

    assert sha256(b"".join(path.read_bytes() for path in files)).hexdigest() == CHECKSUM


@pytest.mark.parametrize("scheme", ["sqlite", "file"])
def test_a_backup_restores_and_each_fact_is_found_by_id_slot_and_words(home, made, scheme):
    repo = restored(home, made, "--store", f"{scheme}:{home}/store")

    assert_serves(repo, facts_of(made))


def test_a_database_with_that_pythons_indexes_serves_each_fact(home, made):
    repo = restored(home, made)

    unpack(made, "memory.db", repo.database)

    assert_serves(repo, facts_of(made))
    brief = repo("context").out
    assert all(value in brief for _, _, _, value, _ in facts_of(made, "trusted"))


def test_each_slot_can_still_be_written_to(home, made):
    repo = restored(home, made)

    for _, subject, predicate, value, _ in facts_of(made):
        if value.startswith("signed"):
            assert repo.signed("supersede", subject, predicate, "anew").code == 0
            assert repo.json("explain", subject, predicate)["value"]["text"] == "anew"

    # A change of policy states every earlier rule again, with its names.
    assert repo.signed("policy", "set", "brief-notes", "all").code == 0
    assert repo.json("verify")["findings"] == []


def test_a_teammate_takes_the_trusted_writes_in_through_git(home, made, monkeypatch):
    git(home, "init", "--quiet", "--bare", "shop.git")
    ada = restored(home, made)
    ada.git("remote", "add", "origin", home / "shop.git")
    assert ada.signed("sync", "--yes").code == 0

    for kind in ("data", "state"):
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(home / "bob" / kind))
    bob = released.checkout(home / "bob/shop")
    bob.git("remote", "add", "origin", home / "shop.git")
    assert bob.signed("join", ada.project, "--agent", "none").code == 0

    assert_serves(bob, facts_of(made, "trusted"))
