"""Folded state: its lists, its counts, and its distrust of the notes' index."""

import pytest
from msgspec.structs import replace
from support.world import refusal

from dent8.core.authority import Authority
from dent8.core.fact import Tally
from dent8.core.state import Table, encode, live_key, order_key, order_of
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


@pytest.mark.parametrize("claim", [{"seq": 5}, {"position": None}, {"authority": Authority.HIGH}])
def test_a_row_of_the_notes_that_passes_for_trusted_is_damage(world, claim):
    name = world.agent.assert_fact(*DB, "mongo").fact_id

    with caller_of(world.agent).view() as view:
        drafts = view.snapshot.draft().drafts
        notes, note = drafts.notes, drafts.notes.own(name)
        posing = replace(note, origin=replace(note.origin, **claim))
        drafts.note_rows.put(Table.FACT + name, encode(posing))
        assert refusal(notes.own, name).code == "corrupt-index"


def test_a_slot_that_lists_another_slots_note_or_no_fact_is_damage(world):
    name = world.agent.assert_fact(*DB, "mongo").fact_id
    other = world.agent.assert_fact("repo:shop", "cache", "redis").fact_id

    for listed in (other, "0" * 64):
        with caller_of(world.agent).view() as view:
            drafts = view.snapshot.draft().drafts
            notes = drafts.notes
            drafts.note_rows.put(live_key(notes.own(name)), encode(listed))
            assert refusal(list, notes.live(*DB)).code == "corrupt-index"


def test_only_what_waits_is_listed_as_a_proposal_and_only_trusted_values_as_barred(world):
    world.owner.assert_fact(*DB, "postgres")
    waits, rejected = (refusal(world.agent.supersede, *DB, v).proposal for v in ("a", "b"))
    world.agent.remember("A note")
    world.agent.remember("In quarantine", write_path="human_edit")
    world.owner.reject(rejected)

    with caller_of(world.agent).view() as view:
        notes = view.snapshot.notes
        assert [fact.id for fact in notes.listed(Table.PROPOSAL)] == [waits]
        assert not any(list(layer.listed(Table.BARRED)) for layer in notes.layers)


def test_a_receipt_counts_each_backer_once_and_names_its_rivals(world):
    world.owner.assert_fact(*DB, "postgres")
    for source in ("source:a", "source:a", "source:b"):
        world.agent.reinforce(*DB, source=source)
    rival = world.agent.contradict(*DB, "mongo", source="source:c").fact_id
    world.agent.reinforce(*DB, source="source:c")

    receipt = world.agent.explain(*DB)

    assert (receipt.corroboration, receipt.contradicted_by) == (4, (rival,))
    assert Tally(1, 2, 3, 4, 9) + Tally(10, 20, 30, 40, 5) == Tally(11, 22, 33, 44, 9)


def test_a_stream_runs_from_the_assertion_to_the_last_event(world):
    name = world.agent.assert_fact(*DB, "mongo").fact_id
    world.agent.retract(name, reason="wrong")

    with caller_of(world.agent).view() as view:
        notes, trusted = view.snapshot.notes, view.snapshot.trusted
        fact = notes.own(name)
        assert [event.kind for event in notes.stream(fact)] == ["fact.asserted", "fact.retracted"]
        assert [place[:2] for place in notes.bodies(fact)] == [(1, 0), (2, 0)]
        assert list(trusted.bodies(fact)) == []
    assert world.agent.explain(name).freshness == "no_longer_believed"


def test_an_age_reads_back():
    assert order_of(order_key(0xABCDEF0123, 0xFEDCBA)) == (0xABCDEF0123, 0xFEDCBA)
