"""The tools that `dent8 init` wires in."""

import json
import re

import anyio
import pytest
from mcp import Client
from support.hooked import PAGE, Hooked

from dent8.agents.clients.table import CLIENTS
from dent8.agents.guard.hook import REASONS
from dent8.mcp.connection import MCP, Connection
from dent8.mcp.offers import offer_for
from dent8.mcp.server import build_server
from dent8.mcp.tools import TOOLS
from dent8.memory.api import Memory, caller_of

PORT = {"subject": "repo:shop", "predicate": "port"}
FIVE = ["search", "remember", "forget", "explain", "propose_edit"]
OFFER = offer_for("source:codex", everyday=True)


@pytest.fixture
def call(world):
    connection = Connection(Memory(caller_of(world.agent).through(MCP)), tools=OFFER.tools)
    return lambda tool, **arguments: connection.call(tool, arguments)


def asking(world, offer, question):
    async def ask():
        connection = Connection(world.agent, tools=offer.tools)
        async with Client(build_server(lambda request: connection, offer=offer)) as client:
            return await question(client)

    return anyio.run(ask)


def believed(world):
    return sorted(fact.value for fact in world.owner.facts().facts)


def tools_not_offered(text):
    return set(re.findall(r"`(\w+)`", text)) & set(TOOLS) - set(FIVE)


@pytest.mark.parametrize("client", CLIENTS, ids=lambda client: client.name)
def test_a_client_gets_at_most_six_tools_in_3500_bytes(world, client):
    offer = offer_for(client.source, everyday=True)

    tools = asking(world, offer, lambda session: session.list_tools()).tools

    needs_context = client.name == "windsurf"
    assert [tool.name for tool in tools] == FIVE + ["context"] * needs_context
    assert ("`context`" in offer.instructions) == needs_context
    sent = [tool.model_dump(by_alias=True, exclude_none=True, mode="json") for tool in tools]
    assert len(json.dumps({"tools": sent}, separators=(",", ":")).encode()) <= 3500


def test_an_answer_is_sent_once_as_text(world):
    answer = asking(world, OFFER, lambda session: session.call_tool("remember", {"text": "Hi"}))

    assert answer.structured_content is None
    assert '"Hi"' in answer.content[0].text


def test_a_tool_that_is_not_offered_cannot_be_called_and_is_never_advised(call):
    assert call("assert", **PORT, value="80").fields["code"] == "unknown-tool"
    assert not tools_not_offered(" ".join([OFFER.instructions, *REASONS.values()]))
    assert "remember" not in offer_for(None, everyday=True, read_only=True).instructions


def test_a_second_value_is_refused_with_the_call_that_replaces_the_first(world, call):
    first = call("remember", **PORT, text="80").fields["fact_id"][:12]

    refused = call("remember", **PORT, text="8080")

    assert refused.fields["code"] == "uniqueness-violation"
    assert f'`replaces` set to "{first}"' in refused.text and '"80"' in refused.text
    assert not tools_not_offered(refused.text)
    assert not call("remember", **PORT, text="8080", replaces=first).failed
    assert believed(world) == ["8080"]
    assert call("remember", subject="repo:shop", text="80").fields["code"] == "invalid-argument"


def test_a_sentence_can_rest_on_a_fact_and_replace_another_by_its_words(world, call):
    port = call("remember", **PORT, text="80").fields["fact_id"]
    call("remember", text="Anyone can start the server")

    new = call("remember", text="Only root can bind", basis=[port[:12]], replaces="start server")

    assert world.owner.explain(new.fields["fact_id"]).basis == (port,)
    assert believed(world) == ["80", "Only root can bind"]


def test_words_that_fit_two_notes_change_neither_and_list_both(world, call):
    notes = ["The tests need Docker", "The tests need Redis"]
    for text in notes:
        call("remember", text=text)

    for refused in (call("forget", what="tests"), call("remember", text="No", replaces="tests")):
        assert refused.failed and all(text in refused.text for text in notes)
    assert believed(world) == notes
    assert not call("forget", what="redis").failed
    assert believed(world) == notes[:1]


def test_against_a_decision_each_write_is_a_proposal(world, call):
    world.owner.assert_fact("repo:shop", "port", "80")

    for refused in (
        call("remember", **PORT, text="81"),
        call("remember", text="82", replaces="shop port"),
        call("forget", what="shop port"),
    ):
        assert refused.fields["proposal"][:12] in refused.text
        assert not tools_not_offered(refused.text)
    assert believed(world) == ["80"]


@pytest.mark.parametrize("client", ["claude-code", "gemini", "copilot", "cursor"])
def test_forget_is_known_to_the_guard_as_dent8s_own(repo, client):
    session = Hooked(repo, client)
    session.note("The tests need Redis")

    assert not session.tool("forget", what="redis").failed
    assert session.has_read() == []


def test_after_a_page_a_session_forgets_only_its_own_note_and_others_see_none_of_it(repo):
    Hooked(repo).note("The tests need Redis")
    outside, other = Hooked(repo).fetches(PAGE), Hooked(repo)
    outside.note("zanzibar", **PORT)

    assert outside.tool("forget", what="redis").failed
    for refused in (other.tool("forget", what="port"), other.tool("remember", **PORT, text="80")):
        assert "zanzibar" not in repr(refused)
    assert not outside.tool("forget", what="zanzibar").failed
