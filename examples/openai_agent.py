"""An agent of the OpenAI Agents SDK, with dent8 as its memory. Run it in a dent8 project:

python openai_agent.py "Which database do we use?"
"""

import asyncio
import os
import sys

from agents import Agent, Model, Runner
from agents.mcp import MCPServerStdio

import dent8

SERVER = {
    "command": "dent8",
    "args": ["mcp", "serve", "--source", "source:openai-agent"],
    # An MCP client hands its server few variables, and these say where dent8's files are.
    "env": {name: value for name, value in os.environ.items() if name.startswith("XDG_")},
}


async def ask(question: str, model: Model | None = None) -> str:
    with dent8.open() as memory:
        brief = memory.context().text
    async with MCPServerStdio(SERVER, client_session_timeout_seconds=30) as server:
        agent = Agent("Assistant", instructions=brief, mcp_servers=[server], model=model)
        return (await Runner.run(agent, question)).final_output


if __name__ == "__main__":
    print(asyncio.run(ask(sys.argv[1])))
