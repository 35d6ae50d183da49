import pytest
from support.world import refusal

from dent8.core.errors import Code
from dent8.keys import KeySigner

PHONE = ("person:ada", "phone")
NUMBER = "555-0142 Quillfeather"


def kept(world, text=NUMBER):
    """How many stored bodies hold the text. The log must verify all the same."""
    assert world.owner.verify().ok
    with world.agent.looking() as lens:
        return sum(text.encode() in body.data for body in lens.view.reader.bodies(0, 10**6))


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
