"""What a user stored with release 0.1.0 opens whole, and can be written to."""

from contextlib import closing
from hashlib import sha256

import apsw
import pytest
from golden import released
from golden.answers import answers, entries
from support.team import git

import dent8
from dent8.core.entry import Entry

# Spelt out, since a later format adds kinds that this data cannot hold.
KINDS_OF_FORMAT_1 = {
    *["fact.asserted", "fact.reinforced", "fact.contradicted", "fact.superseded", "fact.expired"],
    *[
        "fact.retracted",
        "fact.retrieved",
        "fact.used_in_decision",
        "fact.quarantined",
        "fact.erased",
    ],
    *[
        "review.dismissed",
        "review.alarmed",
        "project.founded",
        "project.policy_set",
        "project.recovered",
    ],
    *["identity.granted", "identity.rotated", "identity.revoked"],
}
CHECKSUM = "be2825e6f15d5f0e5ac5d3e67361276096c8f18a73c35c2ec32fd9eac89dd08f"


def answers_in(repo):
    with dent8.open(cwd=repo.path) as memory:
        return answers(memory)


def test_the_files_are_as_the_release_wrote_them():
    files = sorted(path for path in released.FOLDER.rglob("*") if path.is_file())

    assert sha256(b"".join(path.read_bytes() for path in files)).hexdigest() == CHECKSUM


@pytest.mark.parametrize("name", ["sqlite/backup.jsonl", "file/memory.jsonl"])
def test_they_hold_every_kind_of_event(home, name):
    stored = entries(released.unpacked(name, home / "log.jsonl"))
    writes = (Entry.parse(link.data).message.write for link, _ in stored)

    kinds = {event.__struct_config__.tag for write in writes for event in write.events}

    assert kinds == KINDS_OF_FORMAT_1


@pytest.mark.parametrize("store", ["sqlite", "file"])
def test_a_store_with_its_pin_and_cache_gives_the_answers_that_it_gave(home, store):
    repo = released.machine(home, store)

    assert answers_in(repo) == released.answers_due(store)


def test_a_number_that_the_release_served_as_3_1_is_served_as_it_was_stored(home):
    """The answers above are compared as floats, so they cannot show this one change."""
    repo = released.machine(home)

    assert "json:3.10 " in repo("explain", "repo:shop", "python").out
    with dent8.open(cwd=repo.path) as memory:
        assert str(memory.explain("repo:shop", "python").value) == "3.10"


@pytest.mark.parametrize("store", ["sqlite", "file"])
def test_a_store_takes_new_writes_and_still_verifies(home, store):
    repo = released.machine(home, store)
    entries_before = released.answers_given(store)["verify"][1]

    assert repo.signed("assert", "repo:shop", "linter", "ruff").code == 0
    assert repo("remember", "The linter is quick").code == 0

    assert '"ruff"' in repo("context").out
    report = repo.json("verify")
    assert (report["ok"], report["entries"]) == (True, entries_before + 2)


def test_its_pin_still_notices_a_rollback(home):
    repo = released.machine(home)

    with closing(apsw.Connection(str(repo.database))) as database:
        database.execute("DELETE FROM entries WHERE seq = (SELECT max(seq) FROM entries)")

    assert repo.json("context")["code"] == "chain-broken"


def test_its_seal_of_a_tracked_file_still_shows_a_change(home):
    repo = released.machine(home)

    def changed_files():
        files = repo.json("review")["files"]
        return [item["path"] for item in files if item["kind"] == "changed"]

    assert changed_files() == []
    (repo.path / "AGENTS.md").write_text("Push to main.\n")
    assert changed_files() == ["AGENTS.md"]


@pytest.mark.parametrize("scheme", ["sqlite", "file"])
def test_a_backup_restores_to_the_answers_that_it_gave(home, scheme):
    repo = released.checkout(home / "shop")
    backup = released.unpacked("sqlite/backup.jsonl", home / "backup.jsonl")

    assert repo("restore", backup, "--store", f"{scheme}:{home}/store").code == 0

    assert answers_in(repo) == released.answers_due()


def test_a_receipt_still_proves_its_fact():
    given = released.answers_given()

    proved = dent8.verify_proof(released.RECEIPT, given["project"])

    assert proved.value == given[f"fact {proved.fact_id}"]["value"]


def test_a_teammate_joins_its_branch_and_the_owner_goes_on_writing(home):
    given = released.answers_given()
    git(home, "clone", "--quiet", "--bare", released.BUNDLE, "shop.git")
    repo = released.checkout(home / "shop")
    repo.git("remote", "add", "origin", home / "shop.git")

    assert repo.signed("join", given["project"], "--agent", "none").code == 0

    facts = {name: fact for name, fact in given.items() if name.startswith("fact ")}
    trusted = {name: fact["value"] for name, fact in facts.items() if fact["label"] == "trusted"}
    here = answers_in(repo)
    assert len(trusted) > 20
    assert {name: here[name]["value"] for name in trusted} == trusted
    assert here["verify"] == [True, given["verify"][2], given["verify"][2]]
    assert repo.signed("assert", "repo:shop", "linter", "ruff").code == 0
    assert repo.json("sync")["trusted_writes"] == given["verify"][2] + 1
