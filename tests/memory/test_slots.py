"""Who holds a slot: rivals, withdrawn values, many values, floors and entrenchment."""

import pytest
from support.forging import rule_on, set_policy
from support.world import refusal

from dent8.core import events as ev
from dent8.core.authority import Authority
from dent8.core.policy import Rule

DB = ("repo:shop", "database")


def values(world):
    return [fact.value for fact in world.agent.facts(predicate="database").facts]


def test_a_scraped_page_cannot_overrule_the_owner(world):
    held = world.owner.assert_fact(*DB, "postgres")

    refused = refusal(world.agent.supersede, *DB, "mongo")

    assert (refused.code, refused.holder) == ("insufficient-authority", held.fact_id)
    assert world.history() == ["fact.asserted", "fact.challenge_rejected"]
    assert world.agent.explain(*DB).survived_challenges == 1
    proposal = world.agent.explain(refused.proposal)
    assert (proposal.label, proposal.value, proposal.held) == ("proposal", "mongo", refused.code)


def test_a_writers_repeat_of_a_proposal_is_not_stored_again(world):
    world.owner.assert_fact(*DB, "postgres")
    first = [refusal(world.agent.supersede, *DB, "mongo"), refusal(world.agent.retract, *DB)]
    entries = world.entries()

    again = [refusal(world.agent.supersede, *DB, "mongo"), refusal(world.agent.retract, *DB)]

    assert [r.proposal for r in again] == [r.proposal for r in first]
    assert world.entries() == entries
    other = refusal(world.agent.supersede, *DB, "mongo", source="source:other")
    assert other.proposal != first[0].proposal


def test_a_signers_refused_write_waits_outside_the_trusted_chain(world):
    ci = world.enrol("source:ci", "medium")
    world.owner.assert_fact(*DB, "postgres")
    links = world.agent.verify().trusted_writes

    refused = refusal(ci.supersede, *DB, "mongo")

    proposal = world.agent.explain(refused.proposal)
    assert (proposal.signed, proposal.trusted, proposal.authority) == (True, False, "medium")
    assert world.agent.verify().trusted_writes == links


def test_an_equal_is_told_who_holds_the_slot_and_nothing_is_kept(world):
    held = world.owner.assert_fact(*DB, "postgres")
    entries = world.entries()

    refused = refusal(world.owner.assert_fact, *DB, "mongo")

    assert (refused.holder, refused.proposal) == (held.fact_id, None)
    assert held.fact_id[:12] in refused.message
    assert world.entries() == entries


def test_proposals_close_when_the_slot_is_decided_at_their_level_or_above(world):
    ci = world.enrol("source:ci", "medium")
    world.owner.assert_fact(*DB, "postgres")
    wishes = [refusal(ci.supersede, *DB, "mongo"), refusal(world.agent.retract, *DB)]

    def labels():
        return [world.agent.explain(wish.proposal).label for wish in wishes]

    world.owner.reinforce(*DB)
    assert labels() == ["proposal", "proposal"]
    world.owner.retract(*DB)
    assert labels() == ["proposal", "closed"]
    ci.assert_fact(*DB, "redis")
    assert labels() == ["closed", "closed"]


@pytest.mark.parametrize(
    "twin", [("repo:Shop", "Database"), ("REPO:ｓｈｏｐ", "database"), (" repo:shop", "database ")]
)
def test_look_alike_names_share_a_slot(world, twin):
    world.owner.assert_fact(*DB, "postgres")

    assert refusal(world.agent.assert_fact, *twin, "mongo").code == "insufficient-authority"


def test_a_stronger_writers_same_value_is_a_new_fact_from_that_write_alone(world):
    ci = world.enrol("source:ci", "medium")
    old = ci.assert_fact(*DB, "postgres", ttl="1d")
    world.agent.reinforce(*DB)

    world.owner.assert_fact(*DB, "postgres")

    new = world.agent.explain(*DB)
    assert (new.source, new.expires_at, new.corroboration) == ("user:owner", None, 1)
    assert new.supersedes == (old.fact_id,)


def test_a_weaker_writers_backing_is_counted_once_and_raises_nothing(world):
    ci = world.enrol("source:ci", "medium")
    world.owner.assert_fact(*DB, "postgres")

    for writer in (world.agent, world.agent, ci, ci, world.owner):
        writer.assert_fact(*DB, "postgres")

    held = world.agent.explain(*DB)
    assert (held.authority, held.corroboration, held.entrenchment) == ("high", 3, 1)


@pytest.mark.parametrize("verb", ["supersede", "contradict"])
def test_with_no_holder_a_revision_asserts(world, verb):
    assert getattr(world.agent, verb)(*DB, "postgres").action == "asserted"


def test_replaces_is_a_conflict_once_the_slot_has_moved_on(world):
    read = world.owner.assert_fact(*DB, "postgres")
    moved = world.owner.supersede(*DB, "mongo", replaces=read.fact_id)

    refused = refusal(world.owner.supersede, *DB, "redis", replaces=read.fact_id)

    assert (refused.code, refused.holder) == ("write-conflict", moved.fact_id)
    world.owner.expire(*DB)
    assert refusal(world.owner.supersede, *DB, "x", replaces=moved.fact_id).code == "write-conflict"


def test_a_signer_may_replace_a_note_by_its_id_but_no_holder_by_way_of_one(world):
    note = world.agent.assert_fact(*DB, "mongo")
    world.owner.supersede(*DB, "postgres", replaces=note.fact_id)
    rival = world.agent.contradict(*DB, "redis")

    refused = refusal(world.owner.supersede, *DB, "mysql", replaces=rival.fact_id)

    assert (refused.code, values(world)) == ("write-conflict", ["postgres", "redis"])


def test_edges_read_the_same_from_both_ends(world):
    holder = world.owner.assert_fact(*DB, "postgres").fact_id
    rival = world.agent.contradict(*DB, "mongo").fact_id

    assert world.agent.explain(holder).contradicted_by == (rival,)
    assert world.agent.explain(rival).contradicts == holder
    [conflict] = world.agent.conflicts().conflicts
    assert [side.fact_id for side in conflict.rivals] == [holder, rival]

    successor = world.owner.supersede(*DB, "redis").fact_id

    assert world.agent.explain(successor).supersedes == (holder, rival)
    assert {world.agent.explain(old).superseded_by for old in (holder, rival)} == {successor}
    assert world.agent.conflicts().count == 0


def test_a_fact_is_contested_only_while_a_rival_is_believed(world):
    world.owner.assert_fact(*DB, "postgres")
    rival = world.agent.contradict(*DB, "mongo")
    assert (rival.status, world.agent.explain(*DB).lifecycle) == ("contested", "Contested")

    world.agent.retract(rival.fact_id)

    assert world.agent.explain(*DB).lifecycle == "Active"


def test_a_weaker_rival_closes_with_its_holder_and_an_equal_one_takes_over(world):
    bob, ci = world.enrol("user:bob"), world.enrol("source:ci", "medium")
    holder = world.owner.assert_fact(*DB, "postgres")
    for writer, value in ((world.agent, "mongo"), (ci, "redis"), (bob, "mysql"), (bob, "db2")):
        writer.contradict(*DB, value)
    assert values(world) == ["postgres", "mysql", "db2", "redis", "mongo"]

    world.owner.retract(holder.fact_id)

    assert values(world) == ["mysql", "db2"]
    assert world.agent.explain(*DB).contradicts is None


def test_retracting_a_slot_bars_the_holder_and_its_equals_but_not_weaker_rivals(world):
    world.owner.assert_fact(*DB, "postgres")
    world.enrol("user:bob").contradict(*DB, "mysql")
    world.agent.contradict(*DB, "mongo")

    world.owner.retract(*DB)

    assert values(world) == []
    for value in ("postgres", "mysql"):
        assert refusal(world.agent.assert_fact, *DB, value).code == "withdrawn-value"
    assert world.agent.assert_fact(*DB, "mongo").accepted


def test_dissent_from_a_canonical_fact_or_a_watched_predicate_sounds_an_alarm(world):
    set_policy(world, Rule("auth", alarm_on_dissent=True))
    world.owner.assert_fact(*DB, "postgres", authority="canonical")
    world.owner.assert_fact("repo:shop", "auth", "oidc")

    for slot in (DB, ("repo:shop", "auth")):
        assert refusal(world.agent.contradict, *slot, "none").code == "canonical-contradiction"

    assert world.agent.context().waiting == {"alarm": 2, "proposal": 2}


@pytest.mark.parametrize("verb", ["assert_fact", "supersede", "contradict"])
def test_a_retracted_value_cannot_return_below_the_authority_that_removed_it(world, verb):
    ci = world.enrol("source:ci", "medium")
    ci.assert_fact(*DB, "mongo")
    world.owner.retract(*DB)
    ci.assert_fact(*DB, "postgres", ttl="1d")
    world.wait("2d")

    for writer in (world.agent, ci):
        assert refusal(getattr(writer, verb), *DB, "mongo").code == "withdrawn-value"


def test_an_expired_value_may_return(world):
    world.owner.assert_fact(*DB, "mongo")
    world.owner.expire(*DB)

    assert world.agent.assert_fact(*DB, "mongo").accepted


def test_a_rejected_note_bars_its_value_from_notes_only_until_it_is_signed(world):
    ci = world.enrol("source:ci", "medium")
    world.agent.assert_fact(*DB, "mongo")
    world.owner.retract(*DB)
    assert refusal(world.agent.assert_fact, *DB, "mongo").code == "withdrawn-value"

    ci.assert_fact(*DB, "mongo")
    ci.expire(*DB)

    assert world.agent.assert_fact(*DB, "mongo").accepted


def test_erasure_lifts_a_bar_so_it_needs_the_authority_that_set_the_bar(world):
    ci = world.enrol("source:ci", "medium")
    fact = ci.assert_fact(*DB, "mongo").fact_id
    world.owner.retract(*DB)

    assert refusal(rule_on, ci, ev.Erased(fact)).code == "insufficient-authority"
    rule_on(world.owner, ev.Erased(fact))
    assert ci.assert_fact(*DB, "mongo").accepted


def test_a_rejected_note_is_erased_by_any_trusted_signer_and_by_no_low_one(world):
    ci, bot = world.enrol("source:ci", "medium"), world.enrol("source:bot", "low")
    erasure = ev.Erased(world.agent.assert_fact(*DB, "mongo").fact_id)
    world.owner.retract(*DB)

    assert refusal(rule_on, bot, erasure, notes_only=True).code == "insufficient-authority"
    assert rule_on(ci, erasure, notes_only=True).erased == (erasure.fact,)


def test_a_remembered_text_goes_back_to_its_slot_to_meet_its_holder_or_its_bar(world):
    first = world.owner.remember("Use pnpm, never npm")
    assert world.agent.remember("Use pnpm, never npm").fact_id == first.fact_id

    world.owner.retract(first.fact_id)

    assert refusal(world.agent.remember, "Use pnpm, never npm").code == "withdrawn-value"


def test_a_many_valued_slot_keeps_each_value_with_its_own_rivals(world):
    set_policy(world, Rule("database", many_valued=True))
    postgres = world.owner.assert_fact(*DB, "postgres")
    world.agent.contradict(*DB, "mysql")
    world.agent.assert_fact(*DB, "sqlite")
    world.owner.assert_fact(*DB, "redis")
    assert [other.value for other in world.agent.explain(*DB).others] == ["redis", "sqlite"]
    assert [fact.value for fact in world.agent.context().facts] == ["redis", "postgres"]

    world.owner.supersede(*DB, "db2", replaces=postgres.fact_id)

    assert values(world) == ["redis", "db2", "sqlite"]


def test_replacing_one_of_many_values_by_another_of_them_leaves_no_twin(world):
    set_policy(world, Rule("database", many_valued=True))
    old = world.owner.assert_fact(*DB, "postgres")
    world.owner.assert_fact(*DB, "redis")

    world.owner.supersede(*DB, "redis", replaces=old.fact_id)

    assert values(world) == ["redis"]


def test_a_floor_keeps_weaker_values_as_proposals_but_lets_them_dissent_and_back(world):
    set_policy(world, Rule("database", floor=Authority.MEDIUM))

    refused = refusal(world.agent.assert_fact, *DB, "mongo")

    assert world.agent.explain(refused.proposal).held == "below-authority-floor"
    world.owner.assert_fact(*DB, "postgres", authority="medium")
    assert world.agent.assert_fact(*DB, "postgres").action == "reinforced"
    assert world.agent.contradict(*DB, "mongo").action == "contradicted"


def test_a_rule_for_a_kind_of_subject_wins_over_one_for_any(world):
    set_policy(world, Rule("database", "repo"), Rule("database", floor=Authority.HIGH))

    assert world.agent.assert_fact(*DB, "mongo").accepted
    assert refusal(world.agent.assert_fact, "team:a", "database", "x").code.endswith("floor")


@pytest.fixture
def newcomer(world):
    """An equal of the two people who have signed the database."""
    world.owner.assert_fact(*DB, "postgres", ttl="7d")
    world.enrol("user:bob").reinforce(*DB)
    return world.enrol("user:cat")


def test_without_the_gate_a_newcomer_may_replace_two_signers_and_verify_says_so(world, newcomer):
    newcomer.supersede(*DB, "mongo")

    assert [found.code for found in world.agent.verify().advisories] == ["unearned-supersession"]


def test_the_gate_covers_every_way_out_and_never_counts_its_own_refusals(world, newcomer):
    set_policy(world, entrenchment_gate=True)
    held = world.agent.explain(*DB).fact_id

    refused = [
        refusal(newcomer.supersede, *DB, "mongo"),
        refusal(newcomer.retract, *DB),
        refusal(newcomer.expire, *DB),
        refusal(rule_on, newcomer, ev.Erased(held)),
        refusal(rule_on, newcomer, ev.Quarantined(held)),
    ]

    assert {r.code for r in refused} == {"weaker-entrenchment"}
    assert world.agent.explain(*DB).entrenchment == 2
    assert newcomer.contradict(*DB, "mongo").accepted


def test_the_gate_lets_through_a_signer_of_the_fact(world, newcomer):
    set_policy(world, entrenchment_gate=True)

    assert world.owner.supersede(*DB, "mongo").accepted
    assert world.agent.verify().advisories == ()


def test_the_gate_does_not_guard_a_stale_fact(world, newcomer):
    set_policy(world, entrenchment_gate=True)
    world.wait("7d")

    assert newcomer.assert_fact(*DB, "mongo").action == "superseded"


def test_no_crowd_of_notes_entrenches_a_fact(world):
    set_policy(world, entrenchment_gate=True)
    world.agent.assert_fact(*DB, "mongo")
    for number in range(5):
        world.agent.reinforce(*DB, source=f"source:sybil{number}")

    assert world.agent.explain(*DB).entrenchment == 0
    assert world.agent.supersede(*DB, "redis", source="source:other").accepted


def test_audits_are_counted_need_no_authority_and_change_no_belief(world):
    world.owner.assert_fact(*DB, "postgres", authority="canonical")
    brief = world.agent.context(record=True)

    for decision in ("chose the driver", "wrote the schema"):
        world.agent.used_in_decision(*DB, decision=decision)

    held = world.agent.explain(*DB)
    assert (held.retrievals, held.uses, held.lifecycle) == (1, 2, "Active")
    assert world.agent.context().text == brief.text


@pytest.mark.parametrize("verb", ["reinforce", "retract", "expire", "explain", "replay"])
def test_a_missing_fact_is_named_as_missing(world, verb):
    for target in (DB, ("0" * 12,)):
        assert refusal(getattr(world.agent, verb), *target).code == "rejected"
