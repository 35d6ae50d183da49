"""Everything that reads the whole log meets the same damage, and says the same of it."""

import json
from contextlib import closing

import pytest
from support.backups import notes, opened, rewrite, signs, sql
from support.world import refusal

from dent8.log.catch_up import IndexBuilder
from dent8.memory.api import caller_of
from dent8.store.urls import open_store

TRUSTED, NOTE, LAST_NOTE = 1, 3, 5


@pytest.fixture
def memory(repo):
    """It is opened before the damage is done, as a server's would be."""
    signs(repo, "database", "postgres")
    signs(repo, "runner", "pnpm")
    for predicate in ("cache", "queue", "editor"):
        notes(repo, predicate, "redis")
    with opened(repo) as memory:
        memory.facts()
        yield memory


WALKERS = {
    "backup": lambda memory, folder: memory.backup(folder / "copy"),
    "export": lambda memory, folder: memory.export(folder / "copy", "jsonl"),
    "whatif": lambda memory, folder: memory.whatif(confidence_floor=1),
    "rebuild": lambda memory, folder: caller_of(memory).log.rebuild_indexes(),
}
DAMAGE = {
    "gone": ("DELETE FROM entries WHERE position = ?", "entry-missing"),
    "hash": ("UPDATE entries SET hash = zeroblob(32) WHERE position = ?", "hash-mismatch"),
    "id": ("UPDATE entries SET write_id = zeroblob(32) WHERE position = ?", "entry-refused"),
    "format": (
        """UPDATE entries SET data = CAST(replace(data, '"v":2', '"v":9') AS BLOB)
        WHERE position = ?""",
        "hash-mismatch",
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_every_walk_stops_at_the_entry_that_verify_names(repo, memory, tmp_path, damage):
    statement, code = DAMAGE[damage]
    sql(repo, statement, NOTE)

    first = memory.verify().findings[0]

    assert (first.code, first.position) == (code, NOTE)
    for walker in WALKERS.values():
        refused = refusal(walker, memory, tmp_path)
        assert refused.code == "corrupt-event" and f"Entry {NOTE} is damaged" in refused.message
    assert not (tmp_path / "copy").exists()


def test_verify_goes_on_and_reports_each_fault_once(repo, memory):
    sql(repo, "UPDATE entries SET write_id = zeroblob(32) WHERE position = ?", NOTE)
    sql(repo, "UPDATE bodies SET data = zeroblob(40) WHERE position = ?", NOTE + 1)
    sql(repo, "DELETE FROM bodies WHERE position = ?", LAST_NOTE)

    found = [(finding.code, finding.position) for finding in memory.verify().findings]

    assert found == [
        ("entry-refused", NOTE),
        ("body-tampered", NOTE + 1),
        ("body-missing", LAST_NOTE),
    ]


@pytest.mark.parametrize("walker", [*WALKERS.values(), lambda memory, folder: memory.verify()])
def test_an_entry_of_a_later_format_asks_for_an_upgrade(repo, memory, tmp_path, walker):
    rewrite(repo, NOTE, b'"v":2', b'"v":9')

    refused = refusal(walker, memory, tmp_path)

    assert refused.code == "upgrade-required" and "damage" not in refused.message


def signature_at(repo, position):
    ((data,),) = sql(repo, "SELECT data FROM entries WHERE position = ?", position)
    return json.dumps(json.loads(data)["signature"]).encode()


def test_an_index_is_not_built_on_a_trusted_write_that_the_rules_refuse(repo, memory):
    rewrite(repo, TRUSTED, signature_at(repo, TRUSTED), signature_at(repo, TRUSTED + 1))

    builder = IndexBuilder(caller_of(memory).log.chain)
    store = open_store(f"sqlite:{repo.database}", memory.project_id)
    with closing(store), store.writing() as writer:
        assert refusal(builder.step, writer, NOTE, follows_chain=False).code == "chain-broken"
