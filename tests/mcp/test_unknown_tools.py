"""An unknown tool is a tool error, as release 0.1.0 documented, and not a protocol error."""

import anyio
from mcp import Client
from mcp.server.mcpserver import MCPServer

from dent8.mcp.connection import Connection
from dent8.mcp.server import build_server


def calling_erase(server):
    async def call():
        async with Client(server) as client:
            return await client.call_tool("erase", {})

    return anyio.run(call)


def test_an_unknown_tool_is_a_tool_error_as_from_the_sdks_own_server(world):
    ours = calling_erase(build_server(lambda request: Connection(world.agent)))

    assert (ours.is_error, ours.structured_content["code"]) == (True, "unknown-tool")
    assert calling_erase(MCPServer("reference")).is_error
