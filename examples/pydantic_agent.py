"""A Pydantic AI agent, with dent8 as its memory. Run it in a dent8 project:

python pydantic_agent.py "Which database do we use?" openai:gpt-5
"""

import asyncio
import os
import sys

from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models import Model

import dent8


async def ask(question: str, model: Model | str) -> str:
    with dent8.open() as memory:
        brief = memory.context().text
    # An MCP client hands its server few variables, and these say where dent8's files are.
    folders = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    arguments = ["mcp", "serve", "--source", "source:pydantic-agent"]
    server = StdioTransport("dent8", arguments, env=folders, keep_alive=False)
    # A refusal is an answer for the model to read, and no reason to try again.
    tools = MCPToolset(server, tool_error_behavior="failed", init_timeout=30)
    return (await Agent(model, instructions=brief, toolsets=[tools]).run(question)).output


if __name__ == "__main__":
    print(asyncio.run(ask(*sys.argv[1:3])))
