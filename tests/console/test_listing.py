"""Pages of facts, of the log and of a slot's events, each at a bounded cost."""

import pytest
from support.backups import notes, rewrite
from support.world import START, refusal

import dent8
from dent8.console import activity, browsing
from dent8.core.typed_times import parse_time_through
from dent8.memory.api import caller_of

SLOT = ("repo:shop", "database")


def pages(read, cursor, **options):
    found = [read(**options)]
    while found[-1].next:
        found.append(read(**options, **{cursor: found[-1].next}))
    return found


def shelf(world, label, **options):
    def read(**more):
        return browsing.browse(caller_of(world.owner), label, limit=2, **more)

    return sorted(fact.value for page in pages(read, "after", **options) for fact in page.facts)


@pytest.fixture
def filled(world):
    for n in range(3):
        world.owner.assert_fact(f"repo:r{n}", "p", f"trusted {n}")
        world.agent.assert_fact(f"note:n{n}", "p", f"note {n}", source=f"source:s{n}")
        refusal(world.agent.supersede, f"repo:r{n}", "p", f"proposal {n}")
        world.agent.assert_fact(f"note:q{n}", "p", f"quarantined {n}", write_path="human_edit")
        world.agent.retract(world.agent.assert_fact(f"note:c{n}", "p", f"closed {n}").fact_id)
    return world


@pytest.mark.parametrize("label", ["trusted", "note", "proposal", "quarantined", "closed"])
def test_each_label_is_paged_whole_now_and_in_the_past(filled, label):
    expected, then = [f"{label} {n}" for n in range(3)], filled.now
    assert shelf(filled, label) == expected

    filled.wait("1d")
    filled.owner.supersede("repo:r0", "p", "later")
    filled.agent.supersede("note:n0", "p", "later")

    assert shelf(filled, label, as_of=then) == expected


def test_a_filter_that_matches_little_still_gives_short_pages(filled, monkeypatch):
    monkeypatch.setattr(browsing, "EXAMINED", 2)

    first = browsing.browse(caller_of(filled.owner), "note", source="source:s2", limit=2)

    assert (first.count, bool(first.next)) == (0, True)
    assert shelf(filled, "note", source="source:s2") == ["note 2"]
    assert shelf(filled, "closed", subject="note:c1") == ["closed 1"]


def test_activity_goes_back_through_the_whole_log(filled):
    def positions(**options):
        read = pages(
            lambda **more: activity.activity(caller_of(filled.owner), limit=4, **more),
            "before",
            **options,
        )
        return [write.position for page in read for write in page.writes]

    assert positions() == list(reversed(range(filled.entries())))
    assert positions(only="signed") == [13, 7, 1, 0]
    assert positions(only="refused") == [16, 15, 10, 9, 4, 3]


def test_a_timeline_is_the_replay_newest_first(world):
    first = world.owner.assert_fact(*SLOT, "postgres")
    for n in range(3):
        refusal(world.agent.supersede, *SLOT, f"mongo {n}")
        world.owner.supersede(*SLOT, f"postgres {n}")

    read = pages(
        lambda **more: activity.timeline(caller_of(world.owner), first.fact_id, limit=2, **more),
        "before",
    )

    kinds = [moment.kind for page in read for moment in page.moments]
    assert [kind for kind in kinds if kind != "fact.superseded"] == [
        kind for kind in reversed(world.history()) if kind != "fact.superseded"
    ]


def test_a_verdict_outside_the_chain_is_called_signed_only_if_its_signature_holds(repo):
    note = notes(repo, "queue", "rabbit")
    assert repo.signed("reject", note).code == 0

    def newest():
        with dent8.open(cwd=repo.path) as memory:
            return activity.activity(caller_of(memory), limit=1).writes[0]

    assert (newest().signed, newest().acts[0].verdict) == (True, "rejected")
    rewrite(repo, newest().position, b"user_deleted", b"source_invalidated")
    assert (newest().signed, newest().acts[0].verdict) == (False, None)


@pytest.mark.parametrize(
    ("typed", "last"),
    [
        ("2026-03-01T00:01", 119_999),
        ("2026-03-01 00:01:05 UTC", 65_999),
        ("2026-03-01T00:01:05.250", 65_250),
        ("2026-03-01T01:01+01:00", 119_999),
        ("2026-03-01", 0),
    ],
)
def test_a_chosen_time_takes_in_all_of_the_minute_or_second_that_it_names(typed, last):
    assert parse_time_through(typed, 0) == START + last
