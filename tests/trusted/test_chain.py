"""Only the chain's own fold changes trusted state."""

import pytest

import dent8
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.log.append import WriteTransaction
from dent8.memory.api import caller_of
from dent8.trusted import chain

SLOT = ("repo:shop", "database")


def test_readers_and_writers_are_given_no_way_to_change_a_row(world):
    layers = []
    with caller_of(world.agent).view() as view:
        layers += view.snapshot.notes.layers

    def build(builder):
        layers.extend(builder.snapshot.notes.layers)
        raise LookupError

    with pytest.raises(LookupError):
        caller_of(world.owner).write(build)

    for layer in (*layers, caller_of(world.owner).log.chain.state):
        assert {name for name in dir(layer.rows) if name[0] != "_"} == {"get", "scan"}


def test_what_a_faulty_writer_does_to_its_draft_never_reaches_trusted_state(world, monkeypatch):
    world.owner.assert_fact(*SLOT, "postgres")
    finish = WriteTransaction.finish

    def dropping_every_fact(transaction):
        draft = transaction._drafts.trusted_rows
        for key, _ in list(walk(draft, Table.LIVE)):
            draft.drop(key)
        finish(transaction)

    monkeypatch.setattr(WriteTransaction, "finish", dropping_every_fact)
    world.owner.remember("Use pnpm")

    assert [fact.value for fact in world.agent.context().facts] == ["Use pnpm", "postgres"]


def test_a_long_fold_that_is_cut_short_goes_on_from_where_it_was_saved(repo, home, monkeypatch):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        for number in range(10):
            owner.remember(f"Rule {number}")
    for cache in home.rglob("fold.cache"):
        cache.unlink()
    fold, folded = chain.fold_trusted, []

    def six_at_most(draft, message):
        if len(folded) == 6:
            folded.clear()
            raise TimeoutError
        folded.append(message)
        return fold(draft, message)

    monkeypatch.setattr(chain, "_SAVE_MIDWAY", 5)
    monkeypatch.setattr(chain, "fold_trusted", six_at_most)
    with pytest.raises(TimeoutError), dent8.open(cwd=repo.path) as memory:
        memory.context()

    with dent8.open(cwd=repo.path) as memory:
        assert memory.context().count == 10
    assert len(folded) == 6
