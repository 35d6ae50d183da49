"""A write's arguments are declared once, and each door takes those that are offered to it."""

import inspect
import io
import json

import pytest

import dent8
from dent8.cli import writes
from dent8.home import Location
from dent8.mcp.connection import Connection
from dent8.mcp.tools import TOOLS
from dent8.memory.api import caller_of
from dent8.memory.details import OFFERS, Details

SLOT = {"subject": "repo:shop", "predicate": "port"}
NOT_FOR_AGENTS = {"authority", "source", "not_a_secret", "evidence", "provenance", "write_path"}


def captured(memory, **fields):
    line = json.dumps({**SLOT, **fields}).encode()
    return memory.capture(io.BytesIO(line)).results[0]


@pytest.mark.parametrize("command", [writes.remember, writes.assert_, writes.derive])
def test_a_command_that_states_a_value_has_an_option_for_each_detail_that_declares_one(command):
    declared = {name for name, offer in OFFERS.items() if offer.option}

    assert {parameter.name for parameter in command.params} & set(
        Details.__annotations__
    ) == declared


def test_no_tool_offers_what_an_agent_may_not_give():
    assert set(Details.__annotations__) >= NOT_FOR_AGENTS
    for tool in TOOLS.values():
        assert not NOT_FOR_AGENTS & set(tool.schema["properties"]), tool.name


def test_an_agent_that_gives_it_all_the_same_writes_a_plain_note(world):
    claims = {"authority": "high", "source": "user:owner", "not_a_secret": True, "evidence": []}

    Connection(world.agent).call("assert", {**SLOT, "value": "5432", **claims})

    note = world.agent.explain(*SLOT.values())
    assert (note.authority, note.source, note.evidence_count) == ("low", "source:agent", 1)


@pytest.mark.parametrize(
    ("tool", "arguments", "says"),
    [
        ("search", {"query": "port", "limit": True}, "`limit` must be of type integer."),
        ("search", {"query": "port", "limit": "3"}, "`limit` must be of type integer."),
        ("search", {"query": "port", "as_of": 1.5}, "`as_of` must be of type string."),
        ("remember", {"text": "Hello", "ttl": 7}, "`ttl` must be of type string."),
        ("whatif", {"distrust": ["source:a", 7]}, "`distrust` must be of type array."),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(world, tool, arguments, says):
    assert Connection(world.agent).call(tool, arguments).fields["message"] == says


def test_every_argument_of_a_tool_that_is_a_method_is_one_that_the_method_takes():
    methods = [tool for tool in TOOLS.values() if tool.run in vars(dent8.Memory).values()]

    assert len(methods) > 5
    for tool in methods:
        inspect.signature(tool.run).bind(None, **dict.fromkeys(tool.parameters))


@pytest.mark.parametrize("cite", ["db.py:2", ["db.py:2"]])
def test_a_captured_line_can_cite_a_file(world, home, cite):
    (home / "db.py").write_text("import os\nPORT = 5432\n")
    caller_of(world.agent).location = Location(str(home), None)

    line = captured(world.agent, value="5432", cite=cite)

    [citation] = world.agent.explain(line.fact_id).citations
    assert (citation.state, citation.line) == ("holds", 2)


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"value": "5432", "not_a_secret": True}, "unknown field `not_a_secret`"),
        ({"value": "5432", "cite": 7}, "`$.cite`"),
        ({"value": "5432", "cite": "../elsewhere.py:1"}, "outside the repository"),
        ({"op": "retract", "cite": "db.py:2"}, "`retract` takes no `cite`"),
    ],
)
def test_a_captured_line_with_a_detail_that_it_may_not_give_is_invalid(world, home, fields, says):
    caller_of(world.agent).location = Location(str(home), None)

    line = captured(world.agent, **fields)

    assert line.status == "invalid"
    assert says in line.message
