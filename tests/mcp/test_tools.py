import pytest

from dent8.mcp.connection import MCP, Connection
from dent8.mcp.tools import TOOLS
from dent8.memory.api import Memory, caller_of
from dent8.memory.caller import Caller

SLOT = {"subject": "repo:shop", "predicate": "database"}


@pytest.fixture
def agent(world):
    return Connection(Memory(Caller(caller_of(world.agent).log, door=MCP)))


def test_every_belief_verb_works_on_the_agents_own_notes(world, agent):
    driver = {"subject": "repo:shop", "predicate": "driver"}
    basis = {"basis": "repo:shop", "basis_predicate": "database"}
    calls = [
        ("assert", {**SLOT, "value": '{"name": "sqlite"}', "is_json": True, "ttl": "7d"}),
        ("supersede", {**SLOT, "value": {"name": "postgres"}}),
        ("derive", {**driver, "value": "psycopg", **basis}),
        ("contradict", {**SLOT, "value": "mysql", "valid_from": world.now}),
        ("reinforce", SLOT),
        ("used_in_decision", {**SLOT, "decision": "chose a driver"}),
        ("conflicts", {}),
        ("list_facts", {"kind": "repo"}),
        ("expire", driver),
        ("retract", {**SLOT, "reason": "a guess"}),
        ("replay", SLOT),
        ("whatif", {"distrust": ["user:owner"]}),
        ("verify", {}),
    ]

    answers = {name: agent.call(name, arguments) for name, arguments in calls}

    assert [name for name, answer in answers.items() if answer.failed] == []
    assert answers["supersede"].fields["value"] == {"kind": "json", "json": '{"name":"postgres"}'}
    assert answers["conflicts"].fields["count"] == 1
    assert answers["list_facts"].fields["count"] == 3
    assert world.agent.facts().count == 0


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("erase", SLOT, "unknown-tool"),
        ("assert", SLOT, "invalid-argument"),
        ("assert", {**SLOT, "subject": 7, "value": "x"}, "invalid-argument"),
        ("assert", {**SLOT, "value": "x", "ttl": "soon"}, "invalid-argument"),
        ("assert", {**SLOT, "value": "\ud800"}, "invalid-argument"),
        ("derive", {**SLOT, "value": "x"}, "invalid-argument"),
        ("search", {"query": "x", "limit": True}, "invalid-argument"),
        ("explain", SLOT, "rejected"),
    ],
)
def test_a_bad_call_is_a_named_tool_error_and_writes_nothing(world, agent, tool, arguments, code):
    answer = agent.call(tool, arguments)

    assert (answer.failed, answer.fields["code"]) == (True, code)
    assert world.entries() == 1


def test_a_read_only_connection_writes_nothing_not_even_an_audit(world):
    world.owner.assert_fact("repo:shop", "database", "postgres")
    reader = Connection(world.agent, read_only=True)

    assert reader.call("remember", {"text": "x"}).failed
    assert "postgres" in reader.read("dent8://repo/shop/database")
    assert world.entries() == 2


def test_an_agent_is_never_shown_quarantined_text(world, agent):
    held = world.agent.assert_fact("repo:shop", "database", "poison", write_path="human_edit")

    for tool in ("explain", "replay"):
        answer = agent.call(tool, {"subject": held.fact_id})
        assert "quarantined" in answer.text
        assert "poison" not in answer.text + str(answer.fields)
    assert world.owner.explain(held.fact_id).value == "poison"


def test_schemas_are_flat():
    for tool in TOOLS.values():
        for name, described in tool.schema["properties"].items():
            assert name.isidentifier()
            assert set(described) <= {"type", "description", "items"}
