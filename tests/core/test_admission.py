"""What a write must show before any fact is looked at, and what the fold does with the rest."""

import pytest
from msgspec.structs import replace
from support.forging import RELAY, Forgery
from support.world import START, refusal

from dent8.core import events as ev
from dent8.core.authority import GRANTED_ROOTS, ROOTS, WritePath
from dent8.core.entry import Message, Stamp
from dent8.core.errors import Refusal
from dent8.core.fold import fold_trusted
from dent8.core.notes.admission import admit_note
from dent8.core.notes.alarms import Alarm
from dent8.core.notes.fold import fold
from dent8.core.notes.state import Drafts
from dent8.core.rows import Draft, SortedRows
from dent8.keys import KeySigner
from dent8.log.commit import PlannedWrite
from dent8.memory.api import caller_of
from dent8.memory.govern.found import founding_write

DB = ("repo:shop", "database")
ADA, SPARE = KeySigner.generate(), KeySigner.generate()
FOUNDING = Message.parse(
    founding_write(ADA, "user:ada", START, False, SPARE.public_key).write, None
)
FOUNDED, OWNER, POLICY, RECOVERY = FOUNDING.write.events


def empty():
    return Drafts(SortedRows(), {}, SortedRows())


def folded(drafts, write, signer=ADA, path=WritePath.HUMAN_EDIT):
    envelope = PlannedWrite(write, {}).sealed(signer)
    message = Message.parse(envelope.write, envelope.signature)
    head = drafts.trusted.head
    outcome = fold(drafts, message, Stamp(head.seq + 1 if head else 0, START, "test", path))
    return outcome.code if isinstance(outcome, Refusal) else outcome.verdict.status


@pytest.mark.parametrize(
    ("change", "answer"),
    [
        ({}, "accepted"),
        ({"events": (ev.Founded(GRANTED_ROOTS), OWNER, POLICY)}, "accepted"),
        ({"events": (OWNER, FOUNDED, POLICY)}, "invalid-event"),
        ({"project": "0" * 64}, "invalid-event"),
        ({"prev": "0" * 64}, "invalid-event"),
        ({"events": (FOUNDED, OWNER)}, "invalid-event"),
        ({"events": (FOUNDED, OWNER, POLICY, FOUNDED)}, "identity-rejected"),
        (
            {"events": (ev.Founded((*ROOTS, WritePath.TOOL_RESULT)), OWNER, POLICY)},
            "identity-rejected",
        ),
        ({"source": "user:eve"}, "identity-rejected"),
    ],
)
def test_a_log_starts_with_one_sound_founding(change, answer):
    assert folded(empty(), replace(FOUNDING.write, **change)) == answer


def test_a_state_with_no_founding_has_no_policy_to_give():
    assert refusal(lambda: empty().trusted.policy).code == "chain-broken"


def test_the_recovery_key_changes_grants_and_nothing_beside_them():
    notes = empty()
    folded(notes, FOUNDING.write)
    rotated = ev.Rotated("user:ada", KeySigner.generate().public_key)
    write = replace(FOUNDING.write, source=RECOVERY.source, project=FOUNDING.id, prev=FOUNDING.id)

    for events in ((POLICY,), (rotated, POLICY)):
        assert folded(notes, replace(write, events=events), SPARE) == "identity-rejected"
    by_owner = replace(write, source="user:ada", events=(ev.Revoked(RECOVERY.source),))
    assert folded(notes, by_owner) == "identity-rejected"
    assert folded(notes, replace(write, events=(ev.Revoked(RECOVERY.source),)), SPARE) != "accepted"
    assert folded(notes, replace(write, events=(rotated,)), SPARE) == "accepted"


def test_a_trusted_fact_bears_the_time_that_was_signed(world):
    write = Forgery(world.owner, "user:owner", "high")
    fact = write.asserts("postgres")
    world.wait("1h")

    assert write.send(RELAY) == "accepted"
    assert world.agent.explain(fact).recorded_at == START


def test_a_grant_holds_within_its_scope_and_until_its_last_moment(world):
    ci = world.enrol("ci:tests", scope="build:*", expires_at="+1h")
    gone = world.enrol("user:gone")
    world.owner.revoke("user:gone")

    assert refusal(ci.assert_fact, *DB, "mongo").code == "scope-violation"
    world.wait("1h")
    assert "has expired" in refusal(ci.assert_fact, "build:a", "b", "c").message
    assert "was revoked" in refusal(gone.assert_fact, *DB, "mongo").message


def parsed(forgery):
    envelope = forgery.envelope()
    return Message.parse(envelope.write, envelope.signature)


def test_no_stamp_gives_an_unsigned_write_a_granted_path_or_a_place_in_the_chain(world):
    note = Forgery(world.agent, "source:agent", "low")
    note.asserts("mongo")
    stamp = Stamp(1, START, "test", WritePath.AGENT_NOTE)

    with caller_of(world.agent).view() as view:
        trusted = view.snapshot.trusted
        granted = replace(stamp, path=WritePath.HUMAN_EDIT)
        assert admit_note(trusted, parsed(note).write, False, granted).code
        assert fold_trusted(Draft(trusted.rows), parsed(note)).code == "invalid-event"


def test_an_own_predicate_cannot_hide_among_notes(world):
    write = Forgery(world.agent, "source:agent", "low")
    write.asserts("a note")
    write.asserts("a seal", "dent8.seal")

    assert write.send() == "unauthenticated-write"


def test_a_link_with_one_bad_event_is_refused_whole(world):
    write = Forgery(world.owner, "user:owner", "high")
    write.asserts("postgres")
    write.retracts("0" * 64)

    with caller_of(world.agent).view() as view:
        draft = Draft(view.snapshot.trusted.rows)
        refused = fold_trusted(draft, parsed(write))
        assert (refused.code, dict(draft.changes)) == ("missing-initial-assertion", {})


def test_a_refused_link_leaves_the_links_before_it_as_they_were():
    notes = empty()
    folded(notes, FOUNDING.write)
    bad = replace(FOUNDING.write, project=FOUNDING.id, prev=FOUNDING.id)

    assert folded(notes, replace(bad, events=(ev.Revoked("user:nobody"),))) == "rejected"
    assert notes.trusted.head.id == FOUNDING.id


def test_custody_is_asked_of_any_write_that_states_something(world):
    held = world.owner.assert_fact(*DB, "postgres").fact_id
    audit = Forgery(world.agent, "source:agent", "low", path="human_edit")
    audit.add(ev.Retrieved(held, audit.body(reason="a read")))
    mixed = Forgery(world.agent, "source:agent", "low", path="human_edit")
    mixed.add(ev.Retrieved(held, mixed.body(reason="a read"))).asserts("redis", "cache")

    assert (audit.send(), mixed.send()) == ("accepted", "invalid-event")


def test_a_logs_own_scanner_raises_an_alarm_and_flags_no_trusted_fact(world):
    write = Forgery(world.owner, "user:owner", "high")
    fact = write.asserts("postgres")
    stamp = Stamp(1, START, "test", WritePath.HUMAN_EDIT, tainted=(0,))

    with caller_of(world.agent).view() as view:
        drafts = view.snapshot.draft().drafts
        notes = drafts.notes
        fold(drafts, parsed(write), stamp)
        assert (notes.fact(fact).flag, notes.waiting()) == (None, {"alarm": 1})
        [alarm] = notes.each("a", Alarm)
        assert (alarm.about, alarm.count) == (fact, 1)


def test_a_proposal_is_held_to_its_writers_scope_and_cannot_repeat_itself(world):
    ci = world.enrol("ci:tests", scope="build:*")
    write = Forgery(ci, "ci:tests", "high", prev=None, proposed=True)
    write.asserts("inside", subject="build:main")
    write.asserts("outside")

    assert write.send() == "scope-violation"


def test_a_write_below_a_floor_is_kept_and_challenges_nobody(world):
    world.owner.set_policy("floor", "high", predicate="database")

    assert refusal(world.agent.assert_fact, *DB, "mongo").proposal
    assert world.history() == ["fact.proposed"]


def test_what_a_proposal_rests_on_is_remembered(world):
    basis = world.agent.assert_fact("repo:shop", "page", "a page").fact_id
    world.owner.assert_fact(*DB, "postgres")
    proposal = refusal(world.agent.derive, *DB, "mongo", basis=[basis]).proposal
    unknown = world.agent.derive("repo:shop", "cache", "redis", basis=["0" * 64])

    world.owner.quarantine(basis)

    assert world.agent.explain(proposal).label == "quarantined"
    with caller_of(world.agent).view() as view:
        assert unknown.code == "broken-chain" and not list(view.snapshot.notes.dependants("0" * 64))
