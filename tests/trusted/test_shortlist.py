"""A start that reuses the last one's ranking says what a start that ranks afresh would say."""

from contextlib import closing
from pathlib import Path
from unittest import mock

import apsw
import pytest
from support.hooked import Hooked

import dent8
from dent8 import home
from dent8.memory.api import caller_of
from dent8.trusted import shortlist
from dent8.trusted.decisions import Wanted, team_decisions

WANTED = Wanted(client="codex")


def crowd(memory):
    memory.set_policy("brief.budget", "1500")
    with caller_of(memory).log.batch(memory.signer):
        memory.remember("Never push to main", always=True)
        memory.remember("Handlers return JSON", path="api/**")
        for number in range(90):
            memory.remember(f"Rule {number} " + "is long " * (number % 7))


def at_a_start(world):
    with caller_of(world.owner).log.trusted_snapshot() as snapshot:
        quick = shortlist.decisions_at_a_start(snapshot, WANTED)
        whole = team_decisions(snapshot, WANTED)
    for field in ("text", "served", "omitted", "passed_over", "scoped", "stale"):
        assert getattr(quick, field) == getattr(whole, field)
    return quick


def shortlists():
    return list(Path(home.state_folder()).rglob("*.shortlist-*"))


def test_a_second_start_ranks_nothing_and_says_the_same(world):
    crowd(world.owner)
    at_a_start(world)

    with mock.patch.object(shortlist, "candidates", side_effect=AssertionError):
        assert at_a_start(world).rest


def test_a_new_decision_and_the_clock_each_end_a_shortlist(world):
    crowd(world.owner)
    at_a_start(world)

    world.owner.remember("The freeze is on", ttl="1d")
    assert "The freeze is on" in at_a_start(world).text
    world.wait("2d")
    assert "The freeze is on" not in at_a_start(world).text


def test_a_damaged_shortlist_is_not_used(world):
    crowd(world.owner)
    at_a_start(world)

    [file] = shortlists()
    file.write_bytes(file.read_bytes().replace(b"user:owner", b"user:other"))

    assert "user:owner" in at_a_start(world).text


@pytest.mark.parametrize(
    "edit",
    [
        "DELETE FROM bodies WHERE position = (SELECT max(position) FROM entries)",
        "DELETE FROM entries WHERE position = (SELECT max(position) FROM entries)",
        "UPDATE entries SET data = replace(data, 'high', 'hugh') WHERE seq = 5",
    ],
)
def test_a_raw_edit_is_seen_at_the_next_start(repo, edit):
    with dent8.open(repo.key, cwd=repo.path) as memory:
        crowd(memory)
    assert Hooked(repo).brief == Hooked(repo).brief
    assert shortlists()

    with closing(apsw.Connection(str(repo.database))) as database:
        database.execute(edit)

    brief = Hooked(repo).brief
    assert "dent8 has no brief" in brief
    assert "Rule 89" not in brief
