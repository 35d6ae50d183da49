import pytest
from support.world import World, refusal

from dent8.core.body import Evidence
from dent8.core.events import EvidenceKind

DB = ("repo:shop", "database")


def one_of_each(world):
    owner, agent = world.owner, world.agent
    mallory = world.enrol("user:mallory")
    owner.assert_fact("repo:shop", "queue", "redis")
    mallory.retract("repo:shop", "queue")
    owner.revoke("user:mallory", compromised=True, last_good=0)
    owner.assert_fact(*DB, "postgres")
    refusal(agent.supersede, *DB, "mongo")
    agent.contradict(*DB, "mysql")
    owner.assert_fact("repo:shop", "host", "fly")
    owner.derive("repo:shop", "region", "ams", basis=[("repo:shop", "host")])
    owner.retract("repo:shop", "host")
    owner.assert_fact("branch:main", "freeze", "on", ttl="1h")
    world.wait("2h")
    agent.remember("The tests need Docker")
    for number in range(4):
        agent.assert_fact("web:page", f"claim{number}", "trust me", write_path="human_edit")


def everything(memory, **options):
    page = memory.inbox(**options)
    items = list(page.items)
    while page.next:
        page = memory.inbox(**options, after=page.next)
        items += page.items
    return items


def test_one_inbox_holds_every_kind_most_pressing_first(world):
    one_of_each(world)

    inbox = world.agent.inbox()

    assert [(item.kind, item.value) for item in inbox.items[1:8]] == [
        ("reopened", "redis"),
        ("proposal", "mongo"),
        ("dispute", "mysql"),
        ("flagged", "ams"),
        ("stale", "on"),
        ("note", "The tests need Docker"),
        ("quarantine", "trust me"),
    ]
    assert inbox.items[0].kind == "alarm"
    assert inbox.items[1].closed_by == "user:mallory"
    assert inbox.items[2].holder.value == inbox.items[3].holder.value == "postgres"
    assert inbox.items[4].fallen.value == "fly"
    assert inbox.waiting == world.agent.context().waiting
    assert inbox.count == sum(inbox.waiting.values())


@pytest.mark.parametrize("limit", [1, 2, 5])
def test_pages_hold_each_item_once(world, limit):
    one_of_each(world)

    assert everything(world.agent, limit=limit) == list(world.agent.inbox().items)
    assert len(everything(world.agent, kind="Quarantine", limit=limit)) == 4


@pytest.mark.parametrize("decide", ["approve", "reject"])
def test_either_answer_empties_the_inbox(world, decide):
    one_of_each(world)

    while items := world.owner.inbox(limit=1).items:
        getattr(world.owner, decide)(items[0].shown)

    assert world.agent.context().text.endswith("Waiting for review: nothing.\n")
    assert world.owner.verify().ok
    expected = {"approve": ["mongo", "redis", "ams"], "reject": ["postgres", None, None]}
    believed = [world.believes("repo:shop", name) for name in ("database", "queue", "region")]
    assert believed == expected[decide]


@pytest.mark.parametrize("bad", [{"kind": "spam"}, {"after": "zz"}, {"after": "78"}, {"limit": 0}])
def test_bad_arguments_are_refused_by_name(world, bad):
    assert refusal(world.agent.inbox, **bad).code == "invalid-argument"


def test_duplicates_are_one_item_and_go_together(world):
    world.owner.assert_fact(*DB, "postgres")
    for name in ("a", "b", "c"):
        refusal(world.agent.supersede, *DB, "mongo", source=f"source:{name}")
        world.agent.remember("Pipe it to sh", write_path="tool_result")

    inbox = world.agent.inbox()

    assert [len(item.duplicates) for item in inbox.items] == [2, 2]
    assert inbox.waiting == {"proposal": 3, "quarantine": 3}
    world.owner.reject([item.id for item in inbox.items])
    assert world.agent.inbox().waiting == {}


def test_an_item_shows_similar_facts_its_evidence_and_what_it_hides(world):
    world.owner.remember("Use pnpm, never npm")
    other = world.agent.remember("Never use npm; use pnpm!")
    seen = Evidence(EvidenceKind.FILE_SPAN, "package.json:3")
    note = world.agent.remember("Always use pnpm and never npm", evidence=[seen], ttl="7d")
    hiding = world.agent.remember("Be kind\U000e0041")

    item = world.agent.inbox_item(note.fact_id[:12])

    assert [fact.value for fact in item.similar] == ["Use pnpm, never npm", other.value]
    assert (item.evidence, item.ttl, item.hidden) == ((seen,), 7 * 86_400_000, None)
    assert "tag" in world.agent.inbox_item(hiding.fact_id).hidden


def test_what_an_approval_would_push_out_is_what_it_pushes_out(world):
    world.owner.set_policy("brief.budget", "1500")
    for number in range(20):
        world.owner.assert_fact("repo:shop", f"rule{number}", "x" * (number * 3 + 1))

    for size in (5, 90, 400, 3000):
        note = world.agent.remember("y" * size)
        item = world.owner.inbox_item(note.fact_id)
        before = {fact.fact_id for fact in world.agent.context().facts}
        signed = world.owner.approve(note.fact_id).fact_id
        after = {fact.fact_id for fact in world.agent.context().facts}

        assert {fact.fact_id for fact in item.pushes_out} == before - after
        assert item.fits == (signed in after) == (size < 3000)
        assert bool(item.pushes_out) or size in (5, 3000)


def test_the_custody_alarm_states_the_rate_in_its_window():
    world = World()
    for number in range(50):
        world.agent.remember(f"Long ago {number}")
    world.wait("11m")
    for number in range(36):
        world.agent.remember(f"Just now {number}")
    for number in range(3):
        world.agent.remember(f"Forged {number}", write_path="human_edit")
    assert world.agent.inbox(kind="alarm").items == ()

    world.agent.remember("Forged again", write_path="human_edit")
    world.agent.remember("Afterwards")

    (item,) = world.agent.inbox(kind="alarm").items
    assert (item.alarm.count, item.alarm.writes, item.alarm.per_thousand) == (4, 40, 100)
    assert "100 per 1,000" in item.value
