import pytest
from support.world import refusal

from dent8.core.errors import Code
from dent8.keys import KeySigner
from dent8.memory.api import caller_of

PHONE = ("person:ada", "phone")
NUMBER = "555-0142 Quillfeather"


def kept(world, text=NUMBER):
    """How many stored bodies hold the text. The log must verify all the same."""
    assert world.owner.verify().ok
    with caller_of(world.agent).view() as view:
        return sum(text.encode() in body.data for body in view.snapshot.reader.bodies(0, 10**6))


@pytest.mark.parametrize("named", ["trusted", "note", "proposal"])
def test_an_id_erases_every_copy_in_the_slot_and_no_other_value(world, named):
    ids = {"note": world.agent.assert_fact(*PHONE, NUMBER).fact_id}
    ids["trusted"] = world.owner.approve(ids["note"]).fact_id
    world.agent.assert_fact(*PHONE, NUMBER)
    world.enrol("user:bo").assert_fact(*PHONE, NUMBER)
    world.owner.supersede(*PHONE, "555-0199")
    ids["proposal"] = refusal(world.agent.supersede, *PHONE, NUMBER).proposal
    world.agent.contradict(*PHONE, NUMBER)
    world.agent.assert_fact(*PHONE, NUMBER, write_path="human_edit")
    assert kept(world) == 7

    erasure = world.owner.erase(ids[named][:12])

    assert (kept(world), len(erasure.erased), erasure.mentions) == (0, 5, ())
    assert world.believes(*PHONE) == "555-0199"
    assert world.agent.explain(ids[named]).erased
    assert world.agent.inbox().waiting == {}


def test_a_remembered_text_is_erased_under_every_name_it_had(world):
    first = world.agent.remember(NUMBER)
    world.agent.expire(first.fact_id)
    world.agent.remember(NUMBER, write_path="tool_result")
    world.owner.expire(world.owner.remember(NUMBER).fact_id)
    world.agent.remember(NUMBER)

    assert len(world.owner.erase(first.fact_id).erased) == 4
    assert kept(world) == 0


def test_a_slot_loses_every_value_that_it_ever_held(world):
    world.agent.assert_fact(*PHONE, "555-1")
    world.owner.assert_fact(*PHONE, {"home": "555-2"})
    world.owner.supersede(*PHONE, "555-3", reason="was 555-2")
    world.agent.used_in_decision(*PHONE, decision="rang 555-3")
    refusal(world.agent.retract, *PHONE, reason="it is 555-4")
    world.agent.contradict(*PHONE, "555-5")

    world.owner.erase(*PHONE)

    assert (kept(world, "555-"), world.believes(*PHONE)) == (0, None)
    assert world.agent.search("555").facts == ()


def test_it_names_what_rests_on_the_value_and_what_still_holds_the_text(world):
    fact = world.owner.assert_fact(*PHONE, NUMBER)
    world.agent.derive("person:ada", "country", "US", basis=[PHONE])
    world.agent.remember(f"Ring {NUMBER.lower()} first")
    world.owner.assert_fact("team:ops", "pager", "Ada", reason=f"on {NUMBER}")
    world.agent.remember("Nothing to do with it")

    preview = world.agent.erase(fact.fact_id, dry_run=True)
    assert [one.value for one in preview.facts] == [NUMBER] == [world.believes(*PHONE)]
    erasure = world.owner.erase(fact.fact_id)

    assert [one.value for one in erasure.facts] == [None]
    assert [(one.value, bool(one.flag)) for one in erasure.dependants] == [("US", True)]
    assert [one.value for one in erasure.mentions] == [f"Ring {NUMBER.lower()} first", "Ada"]


def test_a_word_of_the_stored_form_is_no_mention(world):
    fact = world.owner.assert_fact(*PHONE, "locator")
    world.agent.remember("Use pnpm")

    assert world.owner.erase(fact.fact_id).mentions == ()


def test_erasing_needs_a_signature_and_the_rank_of_every_copy(world):
    note = world.agent.assert_fact(*PHONE, NUMBER)
    assert refusal(world.agent.erase, note.fact_id).code == "unauthenticated-write"
    world.owner.approve(note.fact_id)

    junior = world.enrol("user:bo", "medium")

    assert refusal(junior.erase, note.fact_id).code == "insufficient-authority"
    assert refusal(world.owner.erase, "person:ada", "fax").code == Code.NOT_FOUND
    assert kept(world) == 2


def test_erasing_notes_alone_stays_out_of_the_chain(world):
    world.owner.erase(world.agent.remember(NUMBER).fact_id)

    assert (kept(world), world.owner.verify().trusted_writes) == (0, 1)


def test_an_erasure_that_is_cut_short_is_finished_by_running_it_again(world):
    class OneTouch:
        instant, touches = False, 1
        public_key = (key := KeySigner.generate()).public_key

        def sign(self, message):
            self.touches -= 1
            if self.touches < 0:
                raise KeyboardInterrupt
            return self.key.sign(message)

    world.owner.grant("user:bo", OneTouch.public_key)
    world.agent.expire(world.agent.remember(NUMBER).fact_id)
    fact = world.owner.remember(NUMBER)
    with pytest.raises(KeyboardInterrupt):
        world.owner.signing_with(OneTouch()).erase(fact.fact_id)

    world.owner.erase(fact.fact_id)

    assert kept(world) == 0


def test_a_json_value_that_quotes_the_text_is_listed(world):
    text = 'Ask for "Quillfeather"'
    doomed = world.agent.assert_fact(*PHONE, text).fact_id
    quoting = world.agent.assert_fact("team:ops", "contacts", [text]).fact_id

    assert [fact.fact_id for fact in world.owner.erase(doomed).mentions] == [quoting]


def texts(facts):
    return sorted(fact.value for fact in facts)


@pytest.mark.parametrize("named_slot", [False, True])
def test_the_note_that_an_edited_approval_came_from_goes_too(world, named_slot):
    wording = f"ada is on {NUMBER.split()[0]}"
    if named_slot:
        note = world.agent.assert_fact(*PHONE, wording).fact_id
    else:
        world.agent.expire(world.agent.remember(wording).fact_id)
        note = world.agent.remember(wording).fact_id
    fact = world.owner.approve(note, NUMBER).fact_id

    assert wording in texts(world.agent.erase(fact, dry_run=True).facts)
    erasure = world.owner.erase(fact)

    assert (kept(world, "555"), erasure.copies) == (0, ())


def test_every_closed_wording_goes_in_both_directions_and_the_live_one_is_listed(world):
    ids = [world.owner.remember("Ring 555-1").fact_id]
    for wording in ("Ring 555-2", "Ring 555-3", "Ask at the desk"):
        ids.append(world.owner.remember(wording, replaces=ids[-1]).fact_id)
        refusal(world.agent.remember, f"Not {wording[-5:]}!", replaces=ids[-1])

    erasure = world.owner.erase(ids[1])

    assert kept(world, "555-") == 0
    assert texts(erasure.versions) == ["Ask at the desk"] == texts(world.agent.facts().facts)
    assert [copy.command for copy in erasure.copies] == [f"dent8 erase {ids[-1][:12]}"]


def test_erasing_a_proposal_leaves_the_history_of_the_fact_that_it_challenged(world):
    first = world.owner.remember("Use npm").fact_id
    second = world.owner.remember("Use yarn", replaces=first).fact_id
    proposal = refusal(world.agent.remember, NUMBER, replaces=second).proposal
    third = world.owner.remember("Use bun", replaces=second).fact_id
    world.owner.remember("Use pnpm", replaces=third)

    assert world.owner.erase(proposal).erased == (proposal,)


def test_erasing_a_note_leaves_the_live_fact_that_was_edited_from_it(world):
    note = world.agent.remember(NUMBER).fact_id
    world.owner.approve(note, "Ask at the desk")

    erasure = world.owner.erase(note)

    assert (erasure.erased, texts(erasure.versions)) == ((note,), ["Ask at the desk"])


def test_an_earlier_value_of_a_named_slot_is_listed_and_stays(world):
    world.owner.assert_fact(*PHONE, "555-0199")
    fact = world.owner.supersede(*PHONE, NUMBER).fact_id
    refusal(world.agent.retract, *PHONE, reason="0142 is wrong")

    erasure = world.owner.erase(fact)

    assert (texts(erasure.versions), kept(world, "0142")) == (["555-0199"], 0)


def test_a_wording_above_the_signer_is_listed_and_does_not_stop_the_erasure(world):
    first = world.owner.remember("Ring 555-1", authority="canonical").fact_id
    note = world.owner.remember("Ring 555-2", replaces=first, authority="canonical").fact_id
    world.owner.expire(note, authority="canonical")
    again = world.agent.remember("Ring 555-2").fact_id
    junior = world.enrol("user:bo", "medium")
    fact = junior.approve(again, "Ring 555-3").fact_id

    erasure = junior.erase(fact)

    assert set(erasure.erased) == {fact, again}
    (copy,) = erasure.copies
    assert copy.command == f"dent8 erase {note[:12]} --authority canonical"
    assert "This key may not" in copy.detail


def test_an_erasure_reaches_no_further_than_its_preview(world):
    fact = world.owner.remember(NUMBER).fact_id
    preview = world.agent.erase(fact, dry_run=True)
    world.owner.expire(world.owner.remember("Ask Bo", replaces=fact).fact_id)

    assert refusal(world.owner.erase, fact, previewed=preview.erased).code == "write-conflict"
    assert kept(world) == 1


def test_a_short_value_is_looked_for_as_a_whole_word(world):
    fact = world.owner.assert_fact("person:ada", "country", "US").fact_id
    world.agent.remember("Use pnpm, just because")
    world.agent.remember("Ada is in the US.")

    assert texts(world.owner.erase(fact).mentions) == ["Ada is in the US."]


def test_notes_that_were_approved_as_repeats_of_it_go_too(world):
    note = world.agent.remember(NUMBER).fact_id
    world.agent.remember(NUMBER.upper().replace(" ", "  "))

    erasure = world.owner.erase(world.owner.approve(note).fact_id)

    assert (kept(world, "555"), erasure.copies) == (0, ())


def test_a_mention_is_found_however_its_accents_are_composed(world):
    fact = world.owner.remember("Meet at the caf\u00e9").fact_id
    world.agent.remember("We meet at the cafe\u0301 on Mondays")

    assert len(world.owner.erase(fact).mentions) == 1
