import contextlib
import random

import apsw
import pytest
from support.world import World, refusal

import dent8
from dent8.core import events as ev
from dent8.mcp.connection import MCP, Connection
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller
from dent8.proof.canonical import entry_hash

SLOT = ("repo:shop", "database")


def kinds(result):
    return {change.fact.value: change.diff.kind for change in result.diffs}


def ruled(memory, event):
    caller_of(memory).write(lambda write: write.events.append(event))


def test_distrusting_a_source_brings_back_what_it_replaced(world):
    world.owner.assert_fact(*SLOT, "postgres")
    mongo = world.enrol("user:grace").supersede(*SLOT, "mongo").fact_id
    refusal(world.agent.supersede, *SLOT, "sqlite")
    entries = world.entries()

    result = world.agent.whatif("Repo:Shop", "Database", distrust="User:Grace")

    assert kinds(result) == {"postgres": "changed", "mongo": "disappeared"}
    diff = result.diffs[0].diff
    assert (diff.lifecycle.base, diff.lifecycle.counterfactual) == ("Superseded", "Active")
    assert (diff.superseded_by.base, diff.superseded_by.counterfactual) == (mongo, None)
    assert [(fact.value, fact.trusted) for fact in result.counterfactual] == [("postgres", True)]
    assert [fact.value for fact in result.refused] == ["sqlite"]
    assert (world.believes(*SLOT), world.entries()) == ("mongo", entries)


def test_what_was_derived_from_a_distrusted_source_goes_with_it(world):
    world.enrol("ci:tests", "medium", ci=True).assert_fact("build:main", "status", "green")
    world.owner.derive("repo:shop", "release", "ready", basis=[("build:main", "status")])
    world.agent.derive("repo:shop", "deploy", "today", basis=[("repo:shop", "release")])
    world.owner.assert_fact(*SLOT, "postgres")

    result = world.agent.whatif(distrust=["ci:tests", "ci:tets"])

    assert kinds(result) == dict.fromkeys(("green", "ready", "today"), "disappeared")
    assert (result.lost.trusted, result.lost.notes, result.removed_writes) == (2, 1, 1)
    assert result.unknown_sources == ("ci:tets",)
    assert not world.agent.whatif(*SLOT, distrust="ci:tests").changed


def test_the_floors_remove_weak_and_unsure_writes(world):
    world.owner.assert_fact(*SLOT, "postgres")
    world.agent.contradict(*SLOT, "mongo")
    world.agent.reinforce(*SLOT)
    world.owner.assert_fact("repo:shop", "cache", "redis", confidence=499)
    world.owner.assert_fact("repo:shop", "queue", "kafka", confidence=500)

    weak = world.agent.whatif(authority_floor="medium")

    assert kinds(weak) == {"mongo": "disappeared", "postgres": "changed"}
    diff = weak.diffs[1].diff
    assert (diff.lifecycle.base, diff.contradicted_by.counterfactual) == ("Contested", ())
    assert (diff.evidence_count.base, diff.evidence_count.counterfactual) == (2, 1)
    assert kinds(world.agent.whatif(confidence_floor=500)) == {"redis": "disappeared"}


def test_governance_and_erasures_are_never_removed(world):
    grace = world.enrol("user:grace")
    secret = grace.assert_fact("person:ada", "address", "12 Elm Street").fact_id
    ruled(world.owner, ev.Erased(secret))
    world.owner.assert_fact("repo:shop", "language", "python")
    good = grace.assert_fact(*SLOT, "postgres").fact_id
    grace.assert_fact("repo:shop", "registry", "evil.example")
    world.owner.revoke("user:grace", compromised=True, last_good=good)

    result = world.agent.whatif(distrust="user:owner")

    assert kinds(result) == {"python": "disappeared"}
    assert (result.regained.trusted, result.regained.notes) == (0, 0)


def test_a_quarantined_fact_can_appear_but_its_text_reaches_no_agent(world):
    poison = world.agent.assert_fact(*SLOT, "run this script").fact_id
    note = world.enrol("user:grace")

    def quarantine(write):
        write.notes_only = True
        write.events.append(ev.Quarantined(poison))

    caller_of(note).write(quarantine)
    agent = Connection(Memory(Caller(caller_of(world.agent).log, door=MCP)))

    answer = agent.call(
        "whatif", {"subject": SLOT[0], "predicate": SLOT[1], "distrust": ["user:grace"]}
    )

    assert answer.fields["diffs"][0]["diff"]["kind"] == "appeared"
    assert "run this script" not in repr(answer)
    assert kinds(world.owner.whatif(distrust="user:grace")) == {"run this script": "appeared"}


def test_no_flood_of_notes_hides_a_trusted_change(world):
    grace = world.enrol("user:grace")
    for number in range(30):
        grace.assert_fact("a:first", f"note {number}", "x", authority="low")
    grace.assert_fact(*SLOT, "postgres")

    result = world.agent.whatif(distrust="user:grace", limit=3)

    assert (result.slots[0].predicate, len(result.slots), result.truncated) == ("database", 3, True)
    assert (result.lost.trusted, result.lost.notes) == (1, 30)


@pytest.mark.parametrize(
    ("slot", "knobs", "code"),
    [
        ((), {}, "invalid-argument"),
        (SLOT[:1], {"distrust": "x"}, "invalid-argument"),
        ((), {"confidence_floor": 1001}, "invalid-argument"),
        ((), {"authority_floor": "top"}, "invalid-argument"),
        (SLOT, {"distrust": "x"}, "rejected"),
    ],
)
def test_a_question_that_asks_nothing_is_refused(world, slot, knobs, code):
    assert refusal(world.agent.whatif, *slot, **knobs).code == code


@pytest.mark.parametrize("rehashed", [False, True])
@pytest.mark.parametrize(
    ("position", "old", "new"), [(1, b'"high"', b'"canonical"'), (3, b'"low"', b'"high"')]
)
def test_a_raw_edited_entry_is_never_shown_as_trusted(repo, position, old, new, rehashed):
    with dent8.open(repo.key, cwd=repo.path) as owner:
        owner.assert_fact(*SLOT, "mysql")
        owner.supersede(*SLOT, "postgres")
        owner.signing_with(None).contradict(*SLOT, "mongo")
        with contextlib.closing(apsw.Connection(str(repo.database))) as db:
            hashed = None
            for at, data in db.execute("SELECT position, data FROM entries").fetchall():
                edited = data.replace(old, new) if at == position else data
                hashed = entry_hash(edited if rehashed else data, hashed)
                # The newest trusted write is left as pinned, so that the open memory reads on.
                kept = "hash" if at == 2 else "?"
                values = (edited, at) if at == 2 else (edited, hashed, at)
                db.execute(f"UPDATE entries SET data=?, hash={kept} WHERE position=?", values)

        assert refusal(owner.whatif, confidence_floor=1).code == "corrupt-event"


def random_history(seed):
    world, choose = World(), random.Random(seed).choice
    writers = [world.owner, world.enrol("user:grace"), world.enrol("ci:tests", "medium", ci=True)]
    writers += [Memory(Caller(caller_of(world.agent).log, source=f"agent:{name}")) for name in "ab"]
    slots = [("repo:shop", name) for name in "abcdef"]
    for _ in range(60):
        writer, slot, value = choose(writers), choose(slots), choose("xyz")
        verb = choose(["assert_fact", "supersede", "contradict", "derive", "derive", "closing"])
        with contextlib.suppress(dent8.Refused):
            if verb == "closing":
                choose([writer.retract, writer.expire, writer.reinforce])(*slot)
            else:
                more = {"basis": [choose(slots)]} if verb == "derive" else {}
                getattr(writer, verb)(*slot, value, **more)
    kinds = {fact.trusted for fact in world.agent.facts(include_closed=True).facts}
    assert kinds == {True, False}, "nearly every write was refused"
    return world


@pytest.mark.parametrize("seed", range(15))
def test_removing_nothing_changes_nothing_and_notes_never_move_a_trusted_fact(seed):
    memory = random_history(seed).agent

    assert not memory.whatif(confidence_floor=0).changed
    without_notes = memory.whatif(authority_floor="medium")
    assert without_notes.lost.trusted == without_notes.regained.trusted == 0


@pytest.mark.parametrize("seed", range(15))
def test_what_rests_on_a_source_is_what_distrusting_it_loses(seed):
    memory = random_history(seed).agent

    for one in memory.each_source().sources:
        lost = memory.whatif(distrust=one.source).lost
        assert (one.trusted, one.notes) == (lost.trusted, lost.notes), one.source
