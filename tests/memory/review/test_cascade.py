import sys

import pytest
from support.world import refusal

from dent8.core import limits
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


def derive(writer, name, *parents):
    return writer.derive("repo:shop", name, name, basis=list(parents)).fact_id


def believed(world):
    assert world.owner.verify().ok
    return {fact.value for fact in world.agent.facts(limit=10_000).facts}


@pytest.fixture
def family(world):
    """A junior's fact, under it one of each rank, and under the owner's an agent's note."""
    world.junior = world.enrol("user:bo", "medium")
    root = world.junior.assert_fact(*DB, "postgres").fact_id
    ids = {"root": root, "equal": derive(world.junior, "equal", root)}
    ids["senior"] = derive(world.owner, "senior", root)
    ids["note"] = derive(world.agent, "note", ids["senior"], ids["equal"])
    world.agent.remember("unrelated")
    return ids


def test_a_cascade_does_what_its_preview_said_and_only_flags_what_outranks_it(world, family):
    preview = world.junior.retract_cascade(*DB, dry_run=True)
    assert len(believed(world)) == 5

    done = world.junior.retract_cascade(*DB, previewed=preview.retracted, reason="never agreed")

    assert set(preview.retracted) == {family[name] for name in ("root", "equal", "note")}
    assert (done.retracted, done.flagged) == (preview.retracted, (family["senior"],))
    assert believed(world) == {"senior", "unrelated"}
    assert [fact.value for fact in world.agent.context().facts] == ["senior"]
    assert world.agent.inbox().waiting == {"flagged": 1, "note": 1}


def test_a_cascade_is_refused_if_it_has_grown_since_the_preview(world, family):
    preview = world.owner.retract_cascade(*DB, dry_run=True)
    derive(world.junior, "late", family["root"])

    refused = refusal(world.owner.retract_cascade, *DB, previewed=preview.retracted)

    assert (refused.code, len(believed(world))) == ("write-conflict", 6)


def test_an_agent_cannot_start_a_cascade_from_a_trusted_fact(world, family):
    assert refusal(world.agent.retract_cascade, *DB).code == "insufficient-authority"
    assert len(believed(world)) == 5


def test_a_cascade_can_follow_a_plain_retraction(world, family):
    world.owner.retract(*DB)

    world.owner.retract_cascade(*DB)

    assert believed(world) == {"unrelated"}
    assert refusal(world.owner.retract_cascade, *DB).code == "terminal-fact"


def test_a_cascade_reaches_what_rested_on_the_note_before_it_was_approved(world):
    note = world.agent.assert_fact(*DB, "postgres").fact_id
    derive(world.agent, "driver", note)
    world.owner.approve(note)

    world.owner.retract_cascade(*DB)

    assert believed(world) == set()


def test_a_cascade_of_more_facts_than_one_write_holds_takes_several(world, monkeypatch):
    last = world.owner.assert_fact(*DB, "postgres").fact_id
    for number in range(7):
        last = derive(world.owner, f"step{number}", last)
    monkeypatch.setattr(limits, "EVENTS_PER_WRITE", 3)

    world.owner.retract_cascade(*DB)

    assert believed(world) == set()


def test_the_graph_of_dependants_has_edges_and_fates_and_a_bound(world, family):
    graph = world.junior.dependants(*DB)

    nodes = {node.fact.value: (node.parents, node.fate) for node in graph.nodes}
    assert nodes == {
        "postgres": ((), "retracted"),
        "equal": ((family["root"],), "retracted"),
        "senior": ((family["root"],), "flagged"),
        "note": ((family["senior"], family["equal"]), "retracted"),
    }
    few = world.agent.dependants(*DB, limit=2)
    assert (graph.truncated, few.truncated, few.count) == (False, True, 2)


def test_quarantine_goes_past_a_fact_that_outranks_it(world, family):
    below = derive(world.agent, "below", family["senior"])

    done = world.junior.quarantine(family["root"][:12], reason="a poisoned page")

    assert set(done.quarantined) == {family["root"], family["equal"], family["note"], below}
    assert (done.flagged, believed(world)) == ((family["senior"],), {"senior", "unrelated"})


def test_only_a_signer_orders_a_quarantine(world, family):
    assert refusal(world.agent.quarantine, family["note"]).code == "unauthenticated-write"
    assert refusal(world.junior.quarantine, family["senior"]).code == "insufficient-authority"


def test_stacked_diamonds_deeper_than_the_recursion_limit(world):
    diamonds = sys.getrecursionlimit() // 2 + 1
    with caller_of(world.agent).log.writing():
        root = top = world.agent.assert_fact(*DB, "postgres").fact_id
        for n in range(diamonds):
            sides = derive(world.agent, f"left{n}", top), derive(world.agent, f"right{n}", top)
            top = derive(world.agent, f"top{n}", *sides)
    assert world.agent.explain(top).custody.truncated

    assert len(world.owner.retract(root).flagged) == 3 * diamonds
    assert len(world.owner.retract_cascade(root).retracted) == 3 * diamonds
    assert len(world.owner.quarantine(root).quarantined) == 3 * diamonds + 1
    assert world.agent.explain(top).held == "quarantined-ancestor"
