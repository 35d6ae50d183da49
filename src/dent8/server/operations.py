"""The operations as JSON: the MCP table of tools, answered as `--output json` would."""

from typing import Any

from msgspec import Raw
from starlette.requests import Request
from starlette.responses import Response

from dent8.log.append import Door
from dent8.mcp.tools import TOOLS, Tool
from dent8.net.serving import read_body
from dent8.render.payload import payload
from dent8.server.access import admit
from dent8.server.endpoints import PROJECT, Endpoint
from dent8.server.limits import LARGEST_REQUEST
from dent8.server.replies import decoded, reply

_HTTP = Door("http", for_agents=True)
_RESULT = {
    "type": "object",
    "description": "What the command prints with `--output json`.",
    "properties": {
        "schema_version": {"type": "integer"},
        "status": {"type": "string"},
        "tool": {"type": "string"},
    },
    "required": ["schema_version", "status", "tool"],
}


def _arguments(body: bytes) -> dict[str, Any]:
    """A `value` that is JSON is passed on unparsed, so that its numbers stay as written."""
    arguments = decoded(body, dict[str, Any])
    if not isinstance(arguments.get("value"), str | None):
        arguments["value"] = decoded(body, dict[str, Raw])["value"]
    return arguments


def _endpoint(tool: Tool) -> Endpoint:
    async def handle(request: Request) -> Response:
        access = await admit(request)
        if tool.writes:
            access.check_writes()
        given = tool.parse(_arguments(await read_body(request, LARGEST_REQUEST)))

        def work() -> Response:
            result = tool.run(access.memory(_HTTP), **given)
            fields = payload(tool.name, result, tool.text(result))
            request.state.outcome = fields.get("code")
            return reply(fields)

        return await access.project.run(work)

    path = f"{PROJECT}/{tool.name}"
    return Endpoint(tool.name, "POST", path, tool.description, handle, tool.schema, _RESULT)


OPERATIONS = [_endpoint(tool) for tool in TOOLS.values()]
