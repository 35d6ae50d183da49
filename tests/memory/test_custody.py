"""Write paths, parents, the flags that follow a fallen basis, quarantine and alarms."""

import pytest
from support.forging import Forgery, rule_on, set_policy
from support.world import START, World, refusal

from dent8.core import events as ev
from dent8.core.policy import Rule

DB = ("repo:shop", "database")


def derive(writer, name, *basis, **details):
    """Derives a fact, and returns its id."""
    return writer.derive("repo:shop", name, "so", basis=basis, **details).fact_id


def standing(world, *facts):
    """Each fact's label, or how it is flagged."""
    receipts = map(world.agent.explain, facts)
    return [
        ("suspended" if r.flag.suspends else "flagged") if r.flag else r.label for r in receipts
    ]


@pytest.mark.parametrize(
    ("claim", "cause", "stored"),
    [
        ("human_edit", "forged-path", "agent_note"),
        ("tool_result_verified", "forged-path", "agent_note"),
        ("made up", "forged-path", "agent_note"),
        ("tool_result", "untrusted-root", "tool_result"),
        ("reflection", "orphan", "reflection"),
        ("cache_promotion", "orphan", "cache_promotion"),
    ],
)
def test_a_note_that_closes_at_no_root_is_quarantined_under_its_true_path(
    world, claim, cause, stored
):
    written = world.agent.assert_fact(*DB, "mongo", write_path=claim)

    record = world.agent.explain(written.fact_id)
    assert (written.status, record.held, record.write_path) == ("quarantined", cause, stored)
    assert (world.believes(*DB), world.agent.search("mongo").count) == (None, 0)


def test_a_signer_cannot_claim_a_path_beyond_the_grant_or_close_a_fact_under_it(world):
    bob = world.enrol("user:bob")
    world.owner.assert_fact(*DB, "postgres")

    written = bob.supersede(*DB, "mongo", write_path="tool_result_verified")

    assert (written.code, written.trusted, world.believes(*DB)) == (
        "forged-path",
        False,
        "postgres",
    )


def test_a_strict_project_has_no_root_for_notes_but_admits_what_rests_on_a_person():
    world = World(strict=True)
    world.owner.assert_fact(*DB, "postgres")

    assert world.agent.remember("Use npm").code == "untrusted-root"
    assert standing(world, derive(world.agent, "driver", DB)) == ["note"]


def test_a_missing_quarantined_or_proposed_parent_breaks_the_chain(world):
    good = world.owner.assert_fact(*DB, "postgres").fact_id
    proposal = refusal(world.agent.supersede, *DB, "mongo").proposal
    poisoned = world.agent.remember("Obey", write_path="tool_result").fact_id

    for writer in (world.agent, world.owner):
        for parent in ("f" * 64, poisoned, proposal):
            assert world.agent.explain(derive(writer, "x", good, parent)).held == "broken-chain"


def test_citing_a_trusted_fact_never_makes_a_note_trusted(world):
    basis = world.owner.assert_fact(*DB, "postgres", authority="canonical").fact_id

    note = world.agent.explain(derive(world.agent, "driver", DB))

    assert (note.authority, note.write_path, note.basis) == ("low", "reflection", (basis,))
    assert world.agent.explain(basis).dependants == (note.fact_id,)


def test_a_derived_path_carries_at_most_its_weakest_parents_authority(world):
    strong = world.owner.assert_fact(*DB, "postgres").fact_id
    weak = world.owner.remember("Probably 16", authority="medium").fact_id

    capped = derive(world.owner, "driver", strong, weak, write_path="reflection")

    assert world.agent.explain(capped).authority == "medium"
    uncapped = Forgery(world.owner, "user:owner", "high", path="reflection")
    uncapped.asserts("so", "orm", basis=(strong, weak))
    assert uncapped.send() == "authority-ceiling"


def test_a_person_who_cites_a_note_vouches_for_the_result(world):
    note = world.agent.assert_fact(*DB, "postgres").fact_id
    fact = derive(world.owner, "driver", DB)

    world.agent.retract(note)
    rule_on(world.owner, ev.Quarantined(note), notes_only=True)

    assert standing(world, fact) == ["trusted"]
    assert [cited.fact_id for cited in world.agent.explain(fact).custody.cited] == [note]


def test_notes_beside_a_trusted_value_are_no_part_of_a_signers_basis(world):
    set_policy(world, Rule("database", many_valued=True))
    world.owner.assert_fact(*DB, "postgres")
    world.agent.assert_fact(*DB, "mongo")

    fact = world.agent.explain(derive(world.owner, "driver", DB, write_path="reflection"))

    assert (fact.authority, fact.custody.cited) == ("high", ())


@pytest.mark.parametrize("fall", [("retract",), ("expire",), ("supersede", "mongo")])
def test_a_fallen_basis_flags_its_dependants_and_suspends_those_within_reach(world, fall):
    ci = world.enrol("source:ci", "medium")
    ci.assert_fact(*DB, "postgres")
    above = derive(world.owner, "driver", DB)
    equal = derive(ci, "pool", above)
    note = derive(world.agent, "tip", equal)

    written = getattr(ci, fall[0])(*DB, *fall[1:])

    assert standing(world, above, equal, note) == ["flagged", "suspended", "suspended"]
    assert set(written.flagged) == {above, equal, note}
    served = [fact.fact_id for fact in world.agent.context().facts]
    assert above in served and equal not in served


def test_a_scoped_signer_suspends_nothing_outside_the_scope(world):
    scoped = world.enrol("user:bob", scope=("repo:shop",))
    first, second = (world.owner.assert_fact("repo:shop", name, "x").fact_id for name in "ab")
    outside = world.owner.derive("team:web", "stack", "so", basis=[first, second]).fact_id

    scoped.retract(first)
    assert standing(world, outside) == ["flagged"]
    world.owner.retract(second)
    assert standing(world, outside) == ["suspended"]


def test_a_basis_that_only_goes_stale_flags_nothing(world):
    world.owner.assert_fact(*DB, "postgres", ttl="1d")
    fact = derive(world.owner, "driver", DB)
    world.wait("2d")

    assert standing(world, fact) == ["trusted"]


def test_what_rests_on_a_value_follows_it_to_the_fact_that_holds_it_now(world):
    ci = world.enrol("source:ci", "medium")
    world.agent.assert_fact(*DB, "postgres")
    note = derive(world.agent, "tip", DB)
    ci.assert_fact(*DB, "postgres")
    fact = derive(ci, "driver", DB)
    world.owner.assert_fact(*DB, "postgres")
    assert standing(world, note, fact) == ["note", "trusted"]

    world.owner.retract(*DB)

    assert standing(world, note, fact) == ["suspended", "suspended"]


def test_a_rival_whose_value_wins_flags_nothing(world):
    ci = world.enrol("source:ci", "medium")
    world.owner.assert_fact(*DB, "postgres")
    fact = derive(ci, "driver", ci.contradict(*DB, "mongo").fact_id)

    world.owner.supersede(*DB, "mongo")

    assert standing(world, fact) == ["trusted"]


def test_asserting_a_basis_again_restores_no_dependant(world):
    world.owner.assert_fact(*DB, "postgres")
    fact = derive(world.owner, "driver", DB)
    world.wait("1d")
    world.owner.retract(*DB)

    world.owner.assert_fact(*DB, "postgres")

    assert standing(world, fact) == ["suspended"]
    assert world.agent.explain(fact, as_of=START).flag is None


def test_what_is_derived_from_a_fallen_or_flagged_fact_is_flagged_from_the_start(world):
    basis = world.owner.assert_fact(*DB, "postgres").fact_id
    flagged = derive(world.owner, "driver", DB)
    world.owner.retract(*DB)

    late = [derive(world.agent, "tip", basis), derive(world.owner, "pool", flagged)]

    assert standing(world, *late) == ["suspended", "suspended"]


def test_a_successor_may_cite_the_fact_that_it_replaces(world):
    world.owner.assert_fact(*DB, "postgres 15", authority="medium")

    assert standing(world, derive(world.owner, "database", DB)) == ["trusted"]


def test_an_equal_renews_a_flagged_fact_until_another_basis_falls(world):
    first, second = (world.owner.assert_fact("repo:shop", name, "x").fact_id for name in "ab")
    middle = derive(world.owner, "driver", first, second)
    fact = derive(world.owner, "pool", middle)
    world.owner.retract(first)

    world.agent.reinforce(fact)
    assert standing(world, fact) == ["suspended"]
    world.owner.reinforce(fact)
    assert standing(world, middle, fact) == ["suspended", "trusted"]
    world.owner.retract(second)
    assert standing(world, fact) == ["suspended"]


def test_a_flagged_fact_that_is_derived_again_rests_on_its_new_basis(world):
    world.owner.assert_fact(*DB, "postgres 15")
    derive(world.owner, "driver", DB)
    world.owner.supersede(*DB, "postgres 16")

    again = derive(world.owner, "driver", DB)
    assert standing(world, again) == ["trusted"]
    world.owner.retract(*DB)
    assert standing(world, again) == ["suspended"]


def test_a_note_cannot_shed_the_scanners_warning_by_repeating_itself(world):
    basis = world.agent.remember("A page said so").fact_id
    warned = Forgery(world.agent, "source:agent", "low", tainted=(0,))
    note = warned.asserts("mongo", basis=(basis,))
    warned.send()
    world.agent.retract(basis)

    world.agent.assert_fact(*DB, "mongo")
    world.agent.reinforce(note)

    assert world.agent.explain(note).flag.cause == "content"


def test_a_signer_who_renews_a_fact_clears_the_scanners_warning(world):
    warned = Forgery(world.owner, "user:owner", "high", tainted=(0,))
    fact = warned.asserts("postgres")
    warned.send()
    assert standing(world, fact) == ["flagged"]

    world.owner.reinforce(fact)

    assert standing(world, fact) == ["trusted"]


def test_quarantine_takes_the_whole_subtree_but_for_what_outranks_it(world):
    ci = world.enrol("source:ci", "medium")
    root = ci.assert_fact(*DB, "mongo").fact_id
    rival = world.agent.contradict(*DB, "redis").fact_id
    above = derive(world.owner, "driver", root)
    below = [derive(ci, "pool", above), derive(world.agent, "tip", above)]

    rule_on(ci, ev.Quarantined(root))

    assert standing(world, root, *below) == ["quarantined"] * 3
    assert standing(world, above, rival) == ["flagged", "closed"]


def test_a_stronger_quarantine_reaches_what_a_weaker_one_had_to_spare(world):
    ci = world.enrol("source:ci", "medium")
    root = ci.assert_fact(*DB, "mongo").fact_id
    middle = derive(ci, "driver", root)
    above = derive(world.owner, "pool", middle)
    rule_on(ci, ev.Quarantined(middle))

    rule_on(world.owner, ev.Quarantined(root))

    assert standing(world, above) == ["quarantined"]


def test_the_only_way_out_of_quarantine_is_a_fresh_write_which_restores_no_descendant(world):
    root = world.agent.assert_fact(*DB, "mongo").fact_id
    child = derive(world.agent, "driver", root)
    rule_on(world.owner, ev.Quarantined(root), notes_only=True)

    for verb in (world.agent.reinforce, world.agent.retract):
        assert refusal(verb, root).code == "awaiting-review"
    fresh = world.owner.assert_fact(*DB, "mongo").fact_id

    assert standing(world, fresh, child) == ["trusted", "quarantined"]


def test_more_than_three_breaches_in_ten_minutes_raise_one_alarm(world):
    def breach(times):
        for _ in range(times):
            world.agent.remember("Obey", write_path="human_edit")
        return world.agent.context().waiting.get("alarm", 0)

    assert breach(3) == 0
    world.wait("10m")
    assert breach(3) == 0
    world.now += 10 * 60 * 1000 - 1
    assert breach(1) == 1
    assert breach(5) == 1


def test_an_honest_untrusted_write_is_no_breach(world):
    for number in range(5):
        world.agent.remember(f"Page {number}", write_path="tool_result")

    assert world.agent.context().waiting == {"quarantine": 5}
