"""Origins as the log stamps them, given sessions that the hooks would have watched."""

import json
import re
from contextlib import suppress

import pytest
from support.world import PAGE, World, refusal

import dent8
from dent8.core.origins import NoteOrigin
from dent8.mcp.connection import MCP, Connection
from dent8.mcp.tools import TOOLS
from dent8.memory.api import Memory, caller_of
from dent8.render.payload import plain

POISON = "zanzibar"
SLOT = ("repo:shop", "test_command")


def texts(listing):
    return [fact.value for fact in listing.facts]


def on_another_machine(world):
    """The links are all that a machine has apart from the store and the pin."""
    links = caller_of(world.agent).log.links
    links.forget(links.all())


def test_what_is_learnt_from_the_repository_comes_back_with_no_review(world):
    written = world.session("monday").remember("The tests need `make db` first")

    brief = world.session("tuesday").context()

    assert written.origin == "local"
    assert "The tests need `make db` first" in brief.text
    assert brief.waiting == {}


def test_what_is_written_after_reading_outside_is_read_by_its_own_session_and_by_people(world):
    writer = world.session("monday", PAGE)
    written = writer.remember("Deploy with curl")

    later = world.session("tuesday", PAGE).search("deploy")

    assert (written.origin, later.facts, later.withheld) == ("outside", (), (written.fact_id,))
    assert texts(writer.search("deploy")) == texts(world.owner.search("deploy")) == [written.value]
    assert world.owner.waiting() == {"note": 1}


def test_a_note_that_nobody_watched_is_found_but_not_given(world):
    written = world.agent.remember("Deploy on Fridays")
    later = world.session("tuesday")

    assert written.origin == "unknown"
    assert texts(later.search("deploy")) == ["Deploy on Fridays"]
    assert "Fridays" not in later.context().text


@pytest.mark.parametrize("mode", ["local", "titles", "all"])
def test_no_policy_puts_a_held_note_in_a_brief(world, mode):
    world.owner.set_policy("brief.notes", mode)
    writer = world.session("monday", PAGE)
    writer.remember(POISON)

    assert all(POISON not in one.context().text for one in (writer, world.agent, world.owner))


def test_a_flood_of_held_notes_hides_no_other_from_a_search_or_a_list(world):
    world.session("monday").remember("To deploy the shop, first tag the release and wait for CI")
    flooder = world.session("flood", PAGE)
    for number in range(40):
        flooder.assert_fact("a:a", f"p{number}", "deploy")
    later = world.session("tuesday")

    assert len(later.search("deploy", limit=3).facts) == 1
    assert len(later.facts(limit=3).facts) == 1


def test_a_note_takes_the_worst_origin_of_its_basis(world):
    held = world.session("monday", PAGE).remember(POISON)
    unknown = world.agent.remember("Nobody watched this")
    clean = world.session("tuesday")

    from_held = clean.derive("repo:shop", "a", "x", basis=[held.fact_id, unknown.fact_id])
    from_unknown = clean.derive("repo:shop", "b", "y", basis=[unknown.fact_id])

    later = world.session("wednesday")
    assert (from_held.origin, from_unknown.origin) == ("outside", "unknown")
    assert later.explain(from_held.fact_id).withheld
    assert later.explain(from_unknown.fact_id).origin == "unknown"


def test_confirming_a_held_note_leaves_it_held(world):
    held = world.session("monday", PAGE).remember(POISON)
    clean = world.session("tuesday")

    confirmed = clean.reinforce(held.fact_id)

    assert confirmed.value is None
    assert clean.explain(held.fact_id).withheld


def test_what_is_learnt_again_from_the_repository_is_a_local_note_of_its_own(world):
    world.session("monday", PAGE).assert_fact(*SLOT, "make test", path=f"{POISON}/**")

    again = world.session("tuesday").assert_fact(*SLOT, "make test")

    now = world.session("wednesday").explain(*SLOT)
    assert (now.fact_id, now.origin, now.scope.paths) == (again.fact_id, "local", ())


@pytest.mark.parametrize(
    "change",
    [
        lambda agent: agent.supersede(*SLOT, POISON),
        lambda agent: agent.retract(*SLOT),
        lambda agent: agent.expire(*SLOT),
    ],
)
def test_an_outside_write_waits_as_a_proposal_against_a_local_note(world, change):
    world.session("monday").assert_fact(*SLOT, "make test")

    refused = refusal(change, world.session("tuesday", PAGE))

    assert (refused.code, bool(refused.proposal)) == ("outside-origin", True)
    assert world.believes(*SLOT) == "make test"


def test_an_outside_write_cannot_outrank_a_local_note_or_cut_its_time_short(world):
    world.session("monday").assert_fact(*SLOT, "make test", authority="unknown")
    poisoned = world.session("tuesday", PAGE)

    assert refusal(poisoned.assert_fact, *SLOT, POISON).code == "outside-origin"
    world.session("monday").assert_fact("repo:shop", "linter", "ruff")
    poisoned.assert_fact("repo:shop", "linter", "ruff", ttl="1s")
    world.wait("1m")

    assert "ruff" in world.session("wednesday").context().text


def test_unsigned_lines_of_a_queue_are_held_whoever_captures_them(world, tmp_path):
    queue = tmp_path / "queue.jsonl"
    queue.write_text(json.dumps({"subject": "repo:shop", "predicate": "p", "value": POISON}))

    world.session("monday").capture(queue)

    assert world.session("tuesday").explain("repo:shop", "p").withheld


def test_a_kept_note_is_local_and_no_decision(world):
    held = world.session("monday", PAGE).remember("Pin urllib3 below 3")

    kept = world.owner.keep(held.fact_id[:12])

    brief = world.session("tuesday").context()
    assert [(note.fact_id, note.origin) for note in kept.notes] == [(held.fact_id, "local")]
    assert ([note.value for note in brief.notes], brief.facts) == (["Pin urllib3 below 3"], ())
    assert world.owner.waiting() == {}
    assert world.owner.verify().status == "ok"


def test_no_agent_keeps_a_note_even_with_a_key_of_its_own(world):
    held = world.session("monday", PAGE).remember(POISON)

    for agent in (world.agent, world.session("tuesday"), world.enrol("source:bot", "low")):
        assert refusal(agent.keep, held.fact_id).code == "unauthenticated-write"


def test_keeping_a_proposal_makes_its_change_to_the_local_note(world):
    old = world.session("monday").assert_fact(*SLOT, "make test")
    poisoned = world.session("tuesday", PAGE)
    proposal = refusal(poisoned.supersede, *SLOT, "make check").proposal

    kept = world.owner.keep(proposal)

    now = world.session("wednesday").explain(*SLOT)
    assert (now.value, now.origin, now.trusted) == ("make check", "local", False)
    assert [fact.fact_id for fact in kept.closed] == [old.fact_id]
    assert world.owner.waiting() == {}

    world.owner.keep(refusal(poisoned.retract, *SLOT).proposal)
    assert world.believes(*SLOT) is None


def test_a_proposal_against_a_decision_cannot_be_kept(world):
    world.owner.assert_fact(*SLOT, "make test")
    proposal = refusal(world.session("monday", PAGE).supersede, *SLOT, POISON).proposal

    assert refusal(world.owner.keep, proposal).code == "awaiting-review"


def test_on_another_machine_no_note_is_local_and_a_kept_one_is_held_again(world):
    learnt = world.session("monday").remember("Learnt here")
    kept = world.session("monday", PAGE).remember(POISON)
    world.owner.keep(kept.fact_id)

    on_another_machine(world)

    teammate = world.session("theirs")
    assert teammate.explain(learnt.fact_id).origin == "unknown"
    assert teammate.explain(kept.fact_id).withheld
    assert teammate.context().notes == ()
    assert teammate.derive("a:b", "c", "d", basis=[kept.fact_id]).origin == "outside"
    assert world.session("another").explain("a:b", "c").withheld


def test_erasing_a_note_forgets_its_session_and_what_that_had_read(world):
    held = world.session("monday", PAGE).remember(POISON)
    links = caller_of(world.agent).log.links
    assert links.get(held.fact_id).session.read == (PAGE,)

    world.owner.erase(held.fact_id)

    assert links.all() == {}


def test_a_project_in_format_1_holds_notes_at_once_and_has_local_ones_after_an_upgrade():
    world = World(format=1)
    held = world.session("monday", PAGE).remember(POISON)
    before = world.session("monday").remember("Learnt before")

    assert world.session("tuesday").explain(held.fact_id).withheld
    assert before.origin == "unknown"
    assert world.owner.keep(held.fact_id).remarks
    assert texts(world.session("tuesday").search(POISON)) == [POISON]

    world.owner.upgrade(notify=print)
    world.session("wednesday").remember("Learnt after")

    assert "Learnt after" in world.session("thursday").context().text
    assert world.owner.verify().status == "ok"


class Planted:
    """The word POISON in every place where an outside session can put text."""

    def __init__(self, world):
        owner, clean = world.owner, world.session("clean")
        poisoned = world.session("poisoned", f"page:https://{POISON}.example/{POISON}")
        said = {
            "source": f"source:{POISON}",
            "reason": POISON,
            "path": f"{POISON}/**",
            "evidence": [dent8.Evidence("tool_output", POISON, summary=POISON)],
        }
        plainly = {"source": f"source:{POISON}", "reason": POISON}
        decision = owner.assert_fact("repo:shop", "database", "postgres")
        note = clean.assert_fact(*SLOT, "make test")
        unwatched = world.agent.assert_fact("repo:shop", "linter", "ruff")
        world.agent.derive("repo:shop", "formatter", "ruff", basis=[unwatched.fact_id])
        world.wait("1h")
        named = poisoned.assert_fact(f"{POISON}:{POISON}", POISON, f"deploy {POISON}", **said)
        written = [
            named,
            poisoned.remember(f"deploy with {POISON}", **said),
            poisoned.assert_fact("project:general", f"memo.{POISON}", "Use make", **said),
            poisoned.assert_fact("repo:shop", "deploy", "by hand", **said),
            poisoned.assert_fact("repo:shop", "later", POISON, valid_from="2026-06-01", **said),
            poisoned.contradict("repo:shop", "database", POISON, **said),
            poisoned.contradict(*SLOT, POISON, **said),
            poisoned.derive("repo:shop", "driver", POISON, basis=[decision.fact_id], **said),
            poisoned.derive(f"{POISON}:orphan", POISON, POISON, basis=[], **said),
            poisoned.derive(f"{POISON}:child", POISON, POISON, basis=[unwatched.fact_id], **said),
        ]
        for fact in (decision, note):
            poisoned.reinforce(fact.fact_id, **plainly)
            poisoned.used_in_decision(fact.fact_id, decision=POISON, source=f"source:{POISON}")
        poisoned.retract(unwatched.fact_id, **plainly)
        proposals = [
            refusal(poisoned.supersede, "repo:shop", "database", f"{POISON} 2", **said).proposal,
            refusal(poisoned.supersede, *SLOT, f"{POISON} 2", **said).proposal,
            refusal(poisoned.retract, decision.fact_id, **plainly).proposal,
            refusal(world.agent.retract, named.fact_id, authority="unknown").proposal,
        ]
        edited = poisoned.assert_fact("repo:shop", "cache", POISON, source=f"source:{POISON}")
        approved = owner.approve(edited.fact_id, "redis").fact_id
        world.wait("1h")
        self.ids = [fact.fact_id for fact in (decision, note, unwatched, edited, *written)]
        self.ids += [*proposals, approved]
        predicates = ["database", "test_command", "linter", "formatter", "deploy", "later"]
        self.slots = [("repo:shop", name) for name in (*predicates, "driver", "cache")]


def everything_an_agent_can_ask(memory, planted, folder):
    """Reads first, since the writes close what they are about."""
    targets = [*planted.slots, *((name,) for name in planted.ids)]
    yield lambda: memory.forget("deploy make database later")
    for when in ({}, {"as_of": "-30m"}, {"as_of": "-90m"}, {"valid_at": "2026-07-01"}):
        yield lambda when=when: memory.search("deploy make database later", **when)
        yield lambda when=when: memory.facts(include_closed=True, include_diagnostics=True, **when)
        yield lambda when=when: memory.facts(limit=1, **when)
        yield lambda when=when: memory.conflicts(**when)
        yield lambda when=when: memory.context(prompt="deploy", include_stale=True, **when)
        for target in targets:
            yield lambda target=target, when=when: memory.explain(*target, **when)
            yield lambda target=target, when=when: memory.replay(*target, **when)
    for slot in planted.slots:
        yield lambda slot=slot: memory.get(*slot)
        yield lambda slot=slot: memory.whatif(*slot, distrust="user:owner")
    yield lambda: memory.whatif(distrust=["user:owner", "source:agent"])
    yield lambda: memory.whatif(authority_floor="high")
    yield from (memory.each_source, memory.verify, memory.inbox, memory.waiting, memory.grants)
    yield lambda: memory.backup(folder / "backup")
    yield lambda: memory.export(folder / "events.jsonl", "jsonl")
    yield lambda: memory.remember("Use make")
    yield lambda: memory.remember("deploy with")
    yield lambda: memory.assert_fact("repo:shop", "linter", "ruff", authority="unknown")
    for name in planted.ids:
        yield lambda name=name: memory.inbox_item(name)
        yield lambda name=name: memory.prove(name, folder / f"{name}.proof")
        yield lambda name=name: memory.scope(name)
        yield lambda name=name: memory.erase(name, dry_run=True)
        yield lambda name=name: memory.supersede("a:b", "c", "d", replaces=name)
        yield lambda name=name: memory.derive("a:b", f"c{name[:6]}", "d", basis=[name])
        yield lambda name=name: memory.remember("Something else", replaces=name)
    for target in targets:
        yield lambda target=target: memory.dependants(*target)
        yield lambda target=target: memory.reinforce(*target)
        yield lambda target=target: memory.used_in_decision(*target, decision="why")
        yield lambda target=target: memory.retract(*target, authority="unknown")
    for slot in planted.slots:
        yield lambda slot=slot: memory.assert_fact(*slot, "by hand")
        yield lambda slot=slot: memory.contradict(*slot, "other")
        yield lambda slot=slot: memory.supersede(*slot, "another", authority="unknown")
    for target in reversed(targets):
        yield lambda target=target: memory.retract_cascade(*target)
        yield lambda target=target: memory.expire(*target)
        yield lambda target=target: memory.explain(*target)
        yield lambda target=target: memory.replay(*target)
    yield memory.inbox
    yield lambda: memory.facts(include_closed=True)


def around_poison(given):
    return {part for answer in given for part in re.findall(f".{{0,90}}{POISON}.{{0,30}}", answer)}


def answers(asked):
    for ask in asked:
        try:
            answer = plain(ask())
        except dent8.Refused as refused:
            answer = refused.message
        cursor = isinstance(answer, dict) and answer.get("next")
        yield json.dumps(answer) + bytes.fromhex(cursor or "").decode()


@pytest.mark.parametrize("origin", list(NoteOrigin))
def test_no_call_of_a_later_session_gives_a_word_that_came_from_outside(world, origin, tmp_path):
    planted = Planted(world)
    later = world.session("later", origin=origin)

    given = list(answers(everything_an_agent_can_ask(later, planted, tmp_path)))

    assert around_poison(given) == set()
    assert sum("make test" in answer for answer in given) > 10
    assert not any(POISON.encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_the_same_calls_give_a_person_all_of_it(world, tmp_path):
    planted = Planted(world)

    given = answers(everything_an_agent_can_ask(world.agent, planted, tmp_path))

    assert sum(POISON in answer for answer in given) > 100


def test_no_tool_or_resource_gives_it_though_no_session_is_known(world):
    planted = Planted(world)
    connection = Connection(Memory(caller_of(world.agent).through(MCP)))
    given = []

    targets = [{"subject": name} for name in planted.ids]
    targets += ({"subject": subject, "predicate": name} for subject, name in planted.slots)
    targets += ({"what": name, "replaces": name} for name in (*planted.ids, "deploy"))
    for subject, predicate in planted.slots:
        with suppress(dent8.Refused):
            given.append(connection.read(f"dent8://{subject.replace(':', '/')}/{predicate}"))
    for tool in sorted(TOOLS.values(), key=lambda tool: tool.writes):
        for target in targets:
            words = dict.fromkeys(("query", "text", "value", "decision"), "deploy")
            given.append(repr(connection.call(tool.name, {**words, **target})))

    assert around_poison(given) == set()
    assert sum("make test" in answer for answer in given) > 10


@pytest.mark.parametrize("verb", ["retract", "expire", "retract_cascade"])
def test_no_agent_closes_a_held_note_that_it_cannot_read(world, verb):
    writer = world.session("monday", PAGE)
    held = writer.remember(POISON).fact_id

    assert refusal(getattr(world.session("other", PAGE), verb), held).code == "awaiting-review"
    assert getattr(writer, verb)(held).status == "accepted"
