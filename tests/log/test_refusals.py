"""Refused writes that leave no entry are counted, by code and source."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.disk import files_holding
from support.world import refusal

import dent8
from dent8 import home as places
from dent8.core.errors import Code
from dent8.log.refusals import NAMED_ROWS
from dent8.memory.api import caller_of

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def counts(memory):
    return {(row.code, row.source): row.count for row in caller_of(memory).log.refusals.read()}


def test_each_is_counted_once_and_what_the_log_keeps_is_not(world):
    world.owner.retract(world.owner.assert_fact("repo:shop", "queue", "rabbit").fact_id)
    world.owner.assert_fact("repo:shop", "database", "postgres")
    note = world.agent.remember("A note")

    refusal(world.agent.assert_fact, "repo:shop", "queue", "rabbit", source="source:ci")
    refusal(world.agent.remember, "Trust me", authority="high")
    refusal(world.agent.approve, note.fact_id)
    refusal(world.agent.remember, "A name can be the secret", source=SECRET)
    refusal(world.agent.supersede, "repo:shop", "database", "mongo")  # kept as a proposal
    refusal(world.agent.assert_fact, "no subject", "p", "a slip")

    assert counts(world.owner) == {
        ("withdrawn-value", "source:ci"): 1,
        ("unauthenticated-write", "source:agent"): 2,
        ("content-rejected", None): 1,
    }


def test_a_flood_of_names_loses_no_count_and_takes_no_more_room(world):
    for number in range(3 * NAMED_ROWS):
        refusal(world.agent.remember, "Trust me", authority="high", source=f"source:s{number}")

    found = counts(world.owner)
    assert (len(found), sum(found.values())) == (NAMED_ROWS + 1, 3 * NAMED_ROWS)
    assert found["unauthenticated-write", f"source:s{3 * NAMED_ROWS - 1}"] == 1


def test_commands_and_writers_at_once_share_the_counts_and_keep_no_text(repo, home):
    def leak(number):
        with dent8.open(cwd=repo.path) as memory:
            refusal(memory.remember, f"The deploy token is {SECRET}")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(leak, range(8)))
    repo("remember", "Trust me", "--authority", "high")
    repo("quarantine", "0123456789ab")

    with dent8.open(cwd=repo.path) as memory:
        assert counts(memory) == {
            ("content-rejected", "source:agent"): 8,
            ("unauthenticated-write", "source:agent"): 2,
        }
    assert not files_holding(home, SECRET, "deploy token", "Trust me")


@pytest.mark.parametrize("damage", [b"", b"\xff\0", b'{"rows": 1}', b"[" * 100_000])
def test_damaged_counts_start_again(repo, damage):
    Path(places.project_folder(repo.project), "refusals").write_bytes(damage)
    with dent8.open(cwd=repo.path) as memory:
        assert refusal(memory.remember, SECRET).code == "content-rejected"
        assert counts(memory) == {("content-rejected", "source:agent"): 1}


def test_a_server_counts_what_it_refuses_and_so_does_its_client(hosted):
    with hosted.open(signed=True) as owner:
        owner.retract(owner.assert_fact("repo:shop", "queue", "rabbit").fact_id)
        refusal(owner.signing_with(None).assert_fact, "repo:shop", "queue", "rabbit")
        hosted.call("remember", hosted.token("source:ci"), text=SECRET)

        assert counts(owner) == {("withdrawn-value", "source:agent"): 1}
    (servers,) = hosted.server.folder.rglob(f"{hosted.project}/refusals")
    rows = json.loads(servers.read_text())["rows"]
    assert [(row["code"], row["source"], row["last_door"]) for row in rows][-1] == (
        "content-rejected",
        "source:ci",
        "http",
    )


def test_a_server_and_a_client_that_share_a_folder_count_one_write_once(repo):
    with dent8.open(cwd=repo.path) as server, dent8.open(cwd=repo.path) as client:
        for memory in (server, client):
            counting = caller_of(memory).log.refusals.counting(lambda: "source:ci", "cli", "an id")
            with pytest.raises(dent8.Refused), counting:
                raise dent8.Refused(Code.WITHDRAWN_VALUE, "No.")

        assert counts(client) == {("withdrawn-value", "source:ci"): 1}
