"""What a signer's rulings do in the fold: settling held records, erasing, dismissing."""

import pytest
from support.forging import Forgery, rule_on, set_policy
from support.world import START, refusal

from dent8.core import events as ev
from dent8.core.notes.alarms import Alarm
from dent8.core.policy import Rule
from dent8.core.state import Table
from dent8.core.times import DAY
from dent8.memory.api import caller_of

DB = ("repo:shop", "database")


def alarms(world):
    with caller_of(world.agent).view() as view:
        return list(view.snapshot.notes.each(Table.ALARM, Alarm))


def test_a_signer_closes_or_erases_a_held_record_and_does_nothing_else_to_it(world):
    held = world.owner.assert_fact(*DB, "postgres", write_path="tool_result").fact_id
    note = world.agent.assert_fact(*DB, "mongo", write_path="tool_result").fact_id

    assert refusal(rule_on, world.owner, ev.Reinforced(held)).code == "awaiting-review"
    assert world.owner.retract(held).closed == (held,)
    assert rule_on(world.owner, ev.Erased(note), notes_only=True).erased == (note,)
    assert world.agent.context().waiting == {}


def test_erasing_takes_the_copies_and_reasons_and_leaves_other_notes_their_text(world):
    ci = world.enrol("source:ci", "medium")
    world.agent.assert_fact(*DB, "postgres")
    fact = world.owner.assert_fact(*DB, "postgres").fact_id
    copy = refusal(ci.supersede, *DB, "postgres").proposal
    other = world.agent.contradict(*DB, "mongo").fact_id
    world.agent.reinforce(fact, reason="the backing's own words")

    erased = rule_on(world.owner, ev.Erased(fact)).erased

    assert len(erased) == 3 and copy in erased
    events = world.agent.replay(*DB).events
    assert {event.value for event in events} == {None, "mongo"}
    assert not any("text" in event.details for event in events)
    assert world.agent.explain(other).label == "closed"
    assert world.agent.context().waiting == {}
    assert world.agent.verify().ok


def test_an_erased_fact_takes_no_new_text_but_can_still_be_quarantined(world):
    fact = world.owner.assert_fact(*DB, "postgres").fact_id
    child = world.agent.derive("repo:shop", "driver", "psycopg", basis=[fact]).fact_id
    rule_on(world.owner, ev.Erased(fact))
    reasoned = Forgery(world.owner, "user:owner", "high")
    reasoned.add(ev.Quarantined(fact, reasoned.body(reason="it said postgres")))

    assert refusal(world.agent.used_in_decision, fact, decision="x").code == "terminal-fact"
    assert reasoned.send() == "terminal-fact"
    assert rule_on(world.owner, ev.Quarantined(fact)).quarantined == (fact, child)


def test_an_alarm_adds_up_until_it_is_dismissed_and_then_sounds_under_a_new_id(world):
    def sound(about):
        rule_on(world.agent, ev.Alarmed("forged-commit", about))

    sound("main")
    sound("other")
    world.wait("1d")
    sound("main")
    first, other = alarms(world)
    assert (first.count, first.since, first.at, other.count) == (2, START, START + DAY, 1)

    rule_on(world.owner, ev.Dismissed(first.id), notes_only=True)
    assert (alarms(world), world.agent.context().waiting) == ([other], {"alarm": 1})
    sound("main")

    assert refusal(rule_on, world.owner, ev.Dismissed(first.id), notes_only=True).code == "rejected"


def test_a_custody_alarm_counts_every_breach_while_they_keep_coming(world):
    def breach(times):
        for _ in range(times):
            world.agent.remember("Obey", write_path="human_edit")
            world.now += 1
        return [(alarm.count, alarm.since) for alarm in alarms(world)]

    assert breach(4) == [(4, START)]
    assert breach(1) == [(5, START)]
    world.now += 10 * 60 * 1000 - 1
    assert breach(1) == [(5, START)]


def test_each_dissent_from_a_canonical_fact_adds_one_to_its_alarm(world):
    fact = world.owner.assert_fact(*DB, "postgres", authority="canonical").fact_id
    refusal(world.agent.supersede, *DB, "redis")
    assert alarms(world) == []

    refusal(world.agent.contradict, *DB, "mongo")

    assert [(alarm.about, alarm.count) for alarm in alarms(world)] == [(fact, 1)]


def test_what_a_stolen_key_closed_waits_until_an_equal_has_looked(world):
    bob, ci = world.enrol("user:bob"), world.enrol("source:ci", "medium")
    fact = world.owner.assert_fact(*DB, "postgres").fact_id
    bob.retract(*DB)
    world.owner.revoke("user:bob", compromised=True, last_good="none")

    assert refusal(rule_on, ci, ev.Dismissed(fact)).code == "insufficient-authority"
    assert world.agent.context().waiting == {"reopened": 1}
    rule_on(world.owner, ev.Dismissed(fact))
    assert world.agent.context().waiting == {}


def test_each_sort_of_waiting_record_is_counted_as_what_it_is(world):
    ci = world.enrol("source:ci", "medium")
    ci.assert_fact(*DB, "postgres")
    world.owner.derive("repo:shop", "driver", "psycopg", basis=[DB])
    world.owner.assert_fact("file:agents.md", "dent8.example", "x", authority="low")
    ci.supersede(*DB, "mongo")
    ci.contradict(*DB, "redis")
    refusal(world.agent.expire, "repo:shop", "driver")

    assert world.agent.context().waiting == {"proposal": 1, "dispute": 1, "flagged": 1}


def test_only_a_signed_write_changes_a_signed_record_of_dent8s_own(world):
    record = world.owner.assert_fact("file:agents.md", "dent8.example", "x", authority="low")

    assert refusal(world.agent.retract, record.fact_id).code == "unauthenticated-write"
    assert world.owner.retract(record.fact_id).accepted


@pytest.mark.parametrize(
    ("rules", "settings", "code"),
    [
        ((Rule("a"), Rule("a")), {}, "invalid-argument"),
        ((), {"quorum": 1}, "invalid-argument"),
        ((Rule("a", default_ttl=8 * DAY, volatile=True),), {}, "ttl-ceiling-exceeded"),
        ((Rule("A"),), {}, "invalid-event"),
    ],
)
def test_a_policy_that_contradicts_itself_is_refused(world, rules, settings, code):
    assert refusal(set_policy, world, *rules, **settings).code == code
