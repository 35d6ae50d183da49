"""The original dent8's Python client, unchanged, drives this command line.

Here `dent8` is that client. `make test-original` gives it an environment of its own.
"""

import os
import subprocess

import pytest
from dent8.langchain import dent8_tools

from dent8 import Dent8, Dent8Invalid, Dent8Rejected

PROGRAM, PATH = os.environ["DENT8_BIN"], os.environ["PATH"]
SLOT = ("repo:shop", "database")


@pytest.fixture
def agent(tmp_path, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", PATH)
    (shop := tmp_path / "shop").mkdir()
    for command in (
        ["git", "init"],
        ["ssh-keygen", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"],
        [PROGRAM, "init", "--key", tmp_path / "key", "--source", "source:alice"],
    ):
        subprocess.run(command, cwd=shop, check=True, capture_output=True)
    return Dent8(PROGRAM, cwd=str(shop))


@pytest.fixture
def alice(agent, tmp_path):
    alice = Dent8(PROGRAM, cwd=agent.cwd, env={"DENT8_KEY": str(tmp_path / "key")})
    written = alice.assert_fact(*SLOT, "postgres", authority="high", source="source:alice")
    assert (written["schema_version"], written["status"]) == (1, "accepted")
    return alice


def test_a_receipt_has_the_originals_fields(alice):
    fact = alice.explain(*SLOT, as_of="now", valid_at="+1d")

    assert fact["subject"] == {"kind": "repo", "key": "shop"}
    assert (fact["status"], fact["value"]["text"], fact["lifecycle"]) == (
        "ok",
        "postgres",
        "Active",
    )
    assert fact["authority"] == "high" and fact["fresh"] and fact["chain_verified"]
    assert {"corroboration", "survived_challenges", "replay_position", "event_hash"} <= set(fact)


def test_refusals_and_bad_usage_raise_the_clients_own_errors(alice, agent):
    with pytest.raises(Dent8Rejected) as refused:
        agent.supersede(*SLOT, "mongo", authority="low", source="source:scraper")
    with pytest.raises(Dent8Rejected) as missing:
        agent.explain("repo:shop", "cache")
    with pytest.raises(Dent8Invalid) as invalid:
        agent.assert_fact("no colon", "p", "v")

    codes = [error.value.code for error in (refused, missing, invalid)]
    assert codes == ["insufficient-authority", "rejected", "invalid-argument"]
    kinds = [event["kind"] for event in agent.replay(*SLOT)["events"]]
    assert kinds == ["fact.asserted", "fact.challenge_rejected"]


def test_every_other_verb_works(alice, agent):
    assert agent.reinforce(*SLOT, source="source:bob")["accepted"]
    assert agent.contradict(*SLOT, "mysql", ttl="1d")["status"] == "contested"
    [conflict] = agent.conflicts()["conflicts"]
    assert [rival["value"]["text"] for rival in conflict["rivals"]] == ["postgres", "mysql"]
    assert alice.supersede(*SLOT, "postgres 17", valid_from="-1d", valid_to="+9d")["accepted"]
    assert alice.derive("repo:shop", "driver", "psycopg", basis=SLOT)["accepted"]
    uris = [fact["uri"] for fact in agent.facts(include_diagnostics=True)["facts"]]
    assert uris == ["dent8://repo/shop/database", "dent8://repo/shop/driver"]
    assert agent.verify()["status"] == "ok"

    alice.retract(*SLOT)
    assert [found["code"] for found in agent.verify()["advisories"]] == ["tainted"]
    alice.expire("repo:shop", "driver")
    assert agent.explain("repo:shop", "driver")["lifecycle"] == "Expired"


def test_its_langchain_tools_work(alice, agent):
    tools = {tool.name: tool for tool in dent8_tools(agent, source="source:lc", authority="low")}
    slot = {"subject": SLOT[0], "predicate": SLOT[1]}

    assert "insufficient-authority" in tools["dent8_revise_fact"].invoke({**slot, "value": "mongo"})
    assert "postgres" in tools["dent8_explain_fact"].invoke(slot)
    tools["dent8_record_fact"].invoke({**slot, "predicate": "cache", "value": "redis"})
    assert "cache" in tools["dent8_list_facts"].invoke({})
