"""The official client, in both eras of the protocol."""

from contextlib import asynccontextmanager

import anyio
import httpx2
import pytest
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.subscriptions import ResourcesListChanged, ResourceUpdated

DATABASE = "dent8://repo/shop/database"


@asynccontextmanager
async def connected(hosted, token, **options):
    headers, url = {"authorization": f"Bearer {token}"}, f"{hosted.server.http}{hosted.path}/mcp"
    with anyio.fail_after(30):
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=30) as http,
            Client(streamable_http_client(url, http_client=http), **options) as client,
        ):
            yield client


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_writes_a_note_under_its_token_and_a_reader_cannot(hosted, mode):
    async def story():
        async with connected(hosted, hosted.token("source:ci"), mode=mode) as agent:
            written = await agent.call_tool("remember", {"text": "The tests need Docker"})
            assert written.structured_content["source"] == "source:ci"
        async with connected(hosted, hosted.token("source:x", "--read-only"), mode=mode) as reader:
            assert "remember" not in [tool.name for tool in (await reader.list_tools()).tools]
            assert (await reader.call_tool("remember", {"text": "More"})).is_error
            assert (
                "Docker" in (await reader.call_tool("search", {"query": "tests"})).content[0].text
            )

    anyio.run(story)


def test_a_listener_is_told_of_changes_until_its_token_is_revoked(hosted):
    hosted.repo.signed("assert", "repo:shop", "database", "mysql")
    wanted = {"resources_list_changed": True, "resource_subscriptions": [DATABASE]}

    async def story():
        async with connected(hosted, hosted.token()) as client, client.listen(**wanted) as events:
            hosted.repo("assert", "repo:shop", "cache", "redis")
            assert await anext(events) == ResourcesListChanged()

            hosted.repo.signed("supersede", "repo:shop", "database", "postgres")
            assert await anext(events) == ResourceUpdated(uri=DATABASE)
            assert await anext(events) == ResourcesListChanged()

            assert "postgres" in (await client.read_resource(DATABASE)).contents[0].text
            await anyio.sleep(0.7)
            hosted.repo.signed("token", "revoke", "source:ci")
            assert [event async for event in events] == []

    anyio.run(story)


@pytest.mark.filterwarnings("ignore:.*subscribe")
def test_a_session_of_the_earlier_protocol_is_told_too(hosted):
    async def story():
        told, heard = anyio.create_memory_object_stream(9)
        options = {"mode": "legacy", "message_handler": told.send}
        async with told, heard, connected(hosted, hosted.token(), **options) as client:
            await client.subscribe_resource(DATABASE)
            hosted.repo.signed("assert", "repo:shop", "database", "postgres")

            event = await heard.receive()
            assert isinstance(event, types.ResourceUpdatedNotification)
            assert event.params.uri == DATABASE

    anyio.run(story)
