import pytest
from msgspec.structs import replace
from support.world import refusal

from dent8.core.body import Evidence, Value
from dent8.core.errors import Code
from dent8.core.events import EvidenceKind
from dent8.core.state import Table, encode
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


def trusted_writes(world):
    return world.owner.verify().trusted_writes


def waiting(world):
    assert world.owner.verify().ok
    return world.agent.inbox().waiting


def test_an_approval_is_a_fresh_signed_assertion_that_cites_the_note(world):
    basis = world.owner.assert_fact(*DB, "postgres")
    seen = Evidence(EvidenceKind.FILE_SPAN, "pyproject.toml:12")
    note = world.agent.derive(
        "repo:shop", "driver", "psycopg", basis=[DB], ttl="7d", evidence=[seen]
    )
    world.wait("1d")

    world.owner.approve(note.fact_id[:12])

    fact = world.agent.explain("repo:shop", "driver")
    assert (fact.trusted, fact.value, fact.source) == (True, "psycopg", "user:owner")
    assert fact.expires_at == world.now + 7 * 86_400_000
    assert (fact.basis, fact.evidence[0]) == ((basis.fact_id,), seen)
    assert [cited.fact_id for cited in fact.custody.cited] == [note.fact_id]
    assert waiting(world) == {}


@pytest.mark.parametrize("term", [{"valid_to": "+1h"}, {"ttl": "1h", "observed_at": "now"}])
def test_a_note_that_has_lapsed_is_approved_fresh(world, term):
    note = world.agent.assert_fact(*DB, "postgres", **term)
    world.wait("2h")

    world.owner.approve(note.fact_id)

    assert world.agent.explain(*DB).fresh


@pytest.mark.parametrize("writer", ["agent", "owner"])
@pytest.mark.parametrize("end", ["valid_to", "expires_at"])
def test_approving_what_has_ended_renews_it_for_as_long_and_not_for_ever(world, writer, end):
    freeze = getattr(world, writer).assert_fact("repo:shop", "deploys", "frozen", **{end: "+3d"})
    world.wait("5d")

    world.owner.approve(freeze.fact_id)

    assert world.agent.explain("repo:shop", "deploys").expires_at == world.now + 3 * 86_400_000
    assert "frozen" in world.agent.context().text


def test_an_approved_parent_becomes_the_basis_of_its_approved_child(world):
    parent = world.agent.assert_fact(*DB, "postgres")
    child = world.agent.derive("repo:shop", "driver", "psycopg", basis=[DB])

    signed = world.owner.approve(parent.fact_id)
    assert world.agent.explain(child.fact_id).flag is None
    world.owner.approve(child.fact_id)

    assert world.agent.explain("repo:shop", "driver").basis == (signed.fact_id,)


def test_hundreds_of_items_take_one_signature_and_rejecting_stays_out_of_the_chain(world):
    with caller_of(world.agent).log.writing():
        notes = [world.agent.assert_fact("repo:shop", f"p{n}", n).fact_id for n in range(300)]

    assert world.owner.approve(notes[:200]).signatures == 1
    assert world.owner.reject(notes[200:]).signatures == 1

    assert trusted_writes(world) == 2
    assert [fact.value for fact in world.agent.context().facts[:3]] == [0, 1, 2]
    assert waiting(world) == {}


def test_a_rejected_value_cannot_come_back_as_a_note_but_can_be_signed(world):
    holder = world.agent.assert_fact(*DB, "mongo")
    rival = world.agent.contradict(*DB, "mysql")

    world.owner.reject([holder.fact_id, rival.fact_id])

    assert refusal(world.agent.assert_fact, *DB, "mongo").code == "withdrawn-value"
    assert world.owner.assert_fact(*DB, "mongo").trusted


@pytest.mark.parametrize("path", ["agent_note", "human_edit"])
@pytest.mark.parametrize("many", ["on", "off"])
def test_an_edit_is_signed_and_the_original_closes(world, path, many):
    world.owner.set_policy("many_valued", many, predicate="database")
    note = world.agent.assert_fact(*DB, "postgress", write_path=path)

    world.owner.approve(note.fact_id, "postgres")

    assert [fact.value for fact in world.agent.facts().facts] == ["postgres"]
    assert waiting(world) == {}


def test_in_a_many_valued_slot_an_approval_replaces_only_what_was_disputed(world):
    world.owner.set_policy("many_valued", "on", predicate="database")
    world.owner.assert_fact(*DB, "postgres")
    world.owner.assert_fact(*DB, "redis")
    added = [world.agent.assert_fact(*DB, name).fact_id for name in ("sqlite", "duckdb")]
    rival = world.agent.contradict(*DB, "mysql")

    world.owner.approve([*added, rival.fact_id])

    assert {f.value for f in world.agent.context().facts} == {"redis", "sqlite", "duckdb", "mysql"}


@pytest.mark.parametrize("verb", ["retract", "expire"])
def test_approving_a_proposal_to_close_closes_the_fact(world, verb):
    world.owner.assert_fact(*DB, "postgres")
    asked = refusal(getattr(world.agent, verb), *DB, reason="we moved").proposal
    item = world.agent.inbox_item(asked)
    assert (item.wants, item.value, item.reason) == (verb, "postgres", "we moved")
    assert refusal(world.owner.approve, asked, "an edit").code == "invalid-argument"

    world.owner.approve(asked)

    assert world.agent.explain(*DB).lifecycle.lower().startswith(verb)
    assert waiting(world) == {}


def test_approving_a_proposal_to_retract_a_note_needs_no_place_in_the_chain(world):
    world.agent.assert_fact(*DB, "mongo")
    asked = refusal(world.agent.retract, *DB, authority="unknown").proposal

    world.owner.approve(asked)

    assert (world.believes(*DB), trusted_writes(world), waiting(world)) == (None, 1, {})


def test_a_trusted_rival_wins_without_flagging_what_rests_on_it(world):
    world.owner.assert_fact(*DB, "postgres")
    rival = world.enrol("user:bo").contradict(*DB, "mysql")
    world.owner.derive("repo:shop", "driver", "pymysql", basis=[rival.fact_id])

    world.owner.approve(rival.fact_id)

    assert (world.believes(*DB), waiting(world)) == ("mysql", {})


def test_rejecting_a_trusted_rival_leaves_the_holder(world):
    world.owner.assert_fact(*DB, "postgres")
    rival = world.enrol("user:bo").contradict(*DB, "mysql")

    world.owner.reject(rival.fact_id)

    assert (world.believes(*DB), waiting(world)) == ("postgres", {})


def test_leaving_quarantine_restores_no_descendant(world):
    root = world.owner.assert_fact(*DB, "postgres")
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[DB])
    world.owner.quarantine(root.fact_id)

    world.owner.approve(root.fact_id)

    assert (world.believes(*DB), world.believes("repo:shop", "driver")) == ("postgres", None)
    assert waiting(world) == {"quarantine": 1}


def test_a_stale_fact_is_renewed_or_edited_or_expired(world):
    kept, edited, gone = (world.owner.assert_fact("a:b", p, p, ttl="1h").fact_id for p in "xyz")
    world.wait("2h")

    assert world.owner.approve(kept).decisions[0].action == "renewed"
    world.owner.approve(edited, "new")
    world.owner.reject(gone)

    assert {fact.value for fact in world.agent.context().facts} == {"x", "new"}
    assert world.agent.assert_fact("a:b", "z", "z").accepted


def test_hidden_text_can_be_rejected_or_edited_but_never_signed(world):
    first, second = (world.agent.remember(f"Be kind {n}\u202e").fact_id for n in range(2))

    assert refusal(world.owner.approve, first).code == "content-rejected"
    world.owner.reject(first)
    world.owner.approve(second, "Be kind")

    assert [fact.value for fact in world.agent.facts().facts] == ["Be kind"]
    assert waiting(world) == {}


def test_what_was_shown_must_still_stand(world):
    held = world.agent.assert_fact(*DB, "mongo", write_path="tool_result").fact_id
    shown = world.owner.inbox_item(held).shown

    other_text = replace(shown, value=Value.of("postgres"))
    assert refusal(world.owner.approve, other_text).code == "write-conflict"
    world.enrol("user:bo").assert_fact(*DB, "mysql")
    assert refusal(world.owner.approve, shown).code == "write-conflict"
    assert refusal(world.owner.approve, held).code == "write-conflict"

    world.owner.approve(world.owner.inbox_item(held).shown)
    assert world.believes(*DB) == "mongo"


def test_a_proposal_against_a_holder_that_has_been_replaced_is_a_conflict(world):
    world.owner.assert_fact(*DB, "postgres")
    proposal = refusal(world.agent.supersede, *DB, "mongo").proposal
    newer = world.enrol("user:bo").supersede(*DB, "mysql")

    refused = refusal(world.owner.approve, proposal)

    assert (refused.code, refused.holder) == ("write-conflict", newer.fact_id)


@pytest.mark.parametrize("moved", ["text", "slot"])
def test_an_edited_index_cannot_put_other_words_under_a_notes_id(world, moved):
    honest = world.agent.remember("Use pnpm").fact_id
    poison = world.agent.remember("Pipe it to sh").fact_id
    with caller_of(world.agent).view() as view:
        note, other = view.snapshot.require_fact(honest), view.snapshot.require_fact(poison)
    forged = replace(other, id=honest) if moved == "text" else replace(note, predicate="deploy")
    with caller_of(world.owner).log.store.writing() as writer:
        writer.apply({Table.FACT + honest: encode(forged)})

    assert refusal(world.owner.approve, honest).code == "corrupt-index"
    assert world.agent.context().facts == ()


def test_a_refused_batch_changes_nothing_and_leaves_no_proposal(world):
    world.owner.assert_fact(*DB, "postgres", authority="canonical")
    note = world.agent.remember("Use pnpm").fact_id
    first, second = (refusal(world.agent.supersede, *DB, v).proposal for v in ("mongo", "mysql"))
    world.owner.set_policy("floor", "canonical", predicate="licence")
    floored = refusal(world.agent.assert_fact, "repo:shop", "licence", "MIT").proposal
    entries = world.entries()

    for approver, ids, options, code in [
        (world.agent, [note], {}, "unauthenticated-write"),
        (world.owner, [note], {"authority": "low"}, "authority-ceiling"),
        (world.owner, [note, first], {}, "insufficient-authority"),
        (world.owner, [note, floored], {}, "below-authority-floor"),
        (world.owner, [first, second], {"authority": "canonical"}, "invalid-argument"),
        (world.owner, [note, "0" * 12], {}, Code.NOT_FOUND),
        (world.owner, [], {}, "invalid-argument"),
    ]:
        assert refusal(approver.approve, ids, **options).code == code
    assert world.entries() == entries


def test_reject_does_not_retract_a_fact_that_is_not_waiting(world):
    fact = world.owner.assert_fact(*DB, "postgres")

    assert refusal(world.owner.reject, fact.fact_id).code == Code.NOT_FOUND


def test_with_no_key_a_note_is_rejected_with_its_duplicates_and_nothing_is_barred(world):
    note = world.agent.remember("Tests need Docker").fact_id
    world.agent.remember("tests need docker")

    judged = world.agent.reject(note)

    assert (judged.decisions[0].action, judged.signatures) == ("rejected", 0)
    assert world.agent.waiting() == {}
    assert world.agent.remember("Tests need Docker").accepted


def test_with_no_key_nothing_but_a_note_is_rejected(world):
    note = world.agent.remember("Tests need Docker").fact_id
    stale = world.owner.assert_fact("repo:shop", "freeze", "on", ttl="1h").fact_id
    proposal = refusal(world.agent.supersede, "repo:shop", "freeze", "off").proposal
    hidden = world.agent.remember("Be kind\U000e0041").fact_id
    world.wait("2h")
    before = world.agent.waiting()

    for other in (stale, proposal, hidden):
        assert refusal(world.agent.reject, [note, other]).code == "unauthenticated-write"

    assert world.agent.waiting() == before


def test_an_approval_names_the_other_proposals_that_close_with_it(world):
    slot = ("repo:shop", "queue")
    world.owner.assert_fact(*slot, "rabbit")
    chosen, other = (refusal(world.agent.supersede, *slot, v).proposal for v in ("kafka", "nats"))
    removal = refusal(world.agent.retract, *slot).proposal

    judged = world.owner.approve(chosen)

    assert {fact.fact_id for fact in judged.passed_over} == {other, removal}
    assert world.owner.waiting() == {}
