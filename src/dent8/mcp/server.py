"""The MCP server, on the official SDK. It holds no rules: each request is one `Connection` call."""

import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from dent8.core.errors import BAD_USAGE, Code, Refused
from dent8.mcp.connection import Connection, ToolAnswer
from dent8.mcp.numbers import lines_keeping_numbers
from dent8.mcp.offers import EVERYTHING, ToolOffer
from dent8.mcp.tools import Tool
from dent8.mcp.workspace import Request as Request
from dent8.mcp.workspace import Workspace
from dent8.render import facts
from dent8.render.payload import refusal_message
from dent8.version import __version__

T = TypeVar("T")
Connect = Callable[[Request], Connection]
Offload = Callable[[Request, Callable[[], Any]], Awaitable[Any]]

_ALWAYS_SHOWN = ("search", "remember")
_RESOURCES_PER_PAGE = 200


async def _in_thread(request: Request, work: Callable[[], T]) -> T:
    return await anyio.to_thread.run_sync(work)


def build_server(
    connect: Connect,
    offload: Offload = _in_thread,
    workspace: Workspace | None = None,
    offer: ToolOffer = EVERYTHING,
    **handlers: Any,
) -> Server[Any]:
    """`connect` gives a request's connection, or raises `Refused`. It blocks, under `offload`."""

    async def using(request: Request, work: Callable[[Connection], T]) -> T:
        if workspace:
            await workspace.find(request)
        done: T = await offload(request, lambda: work(connect(request)))
        return done

    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        if workspace and workspace.waits_for_a_call(request):
            return _listed(offer, workspace.read_only)
        try:
            read_only = await using(request, lambda connection: connection.read_only)
        except Refused as error:
            # A broken store keeps its tools, so that a call can say what is wrong.
            if error.code is Code.NO_PROJECT:
                return types.ListToolsResult(tools=[])
            read_only = False
        return _listed(offer, read_only)

    async def call_tool(
        request: Request, call: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        question = workspace.question(request, call) if workspace else None
        if question:
            return question
        try:
            answer = await using(request, lambda c: c.call(call.name, call.arguments or {}))
        except Refused as error:
            answer = ToolAnswer.refusing(call.name, error)
        content: list[types.ContentBlock] = [types.TextContent(text=answer.text)]
        if offer.only_text:
            return types.CallToolResult(content=content, is_error=answer.failed)
        return types.CallToolResult(
            content=content, structured_content=answer.fields, is_error=answer.failed
        )

    async def list_resources(
        request: Request, page: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        if workspace and workspace.waits_for_a_call(request):
            return types.ListResourcesResult(resources=[])
        after = page.cursor if page else None
        try:
            found = await using(
                request, lambda c: c.memory.facts(limit=_RESOURCES_PER_PAGE, after=after)
            )
        except Refused as error:
            if error.code is Code.NO_PROJECT:
                return types.ListResourcesResult(resources=[])
            raise _protocol_error(error) from None
        holders = {fact.uri: fact for fact in reversed(found.facts) if not fact.contradicts}
        resources = [
            types.Resource(
                uri=uri,
                name=facts.slot_title(fact),
                description=", ".join((fact.label, fact.authority, *facts.marks(fact))),
                mime_type="text/plain",
            )
            for uri, fact in reversed(holders.items())
        ]
        return types.ListResourcesResult(resources=resources, next_cursor=found.next)

    async def list_templates(request: Request, _: object) -> types.ListResourceTemplatesResult:
        form = "dent8://{kind}/{key}/{predicate}"
        template = types.ResourceTemplate(uri_template=form, name="fact", mime_type="text/plain")
        return types.ListResourceTemplatesResult(resource_templates=[template])

    async def read_resource(
        request: Request, wanted: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        question = workspace.question(request, wanted) if workspace else None
        if question:
            return question
        try:
            text = await using(request, lambda connection: connection.read(wanted.uri))
        except Refused as error:
            raise _protocol_error(error) from None
        contents = types.TextResourceContents(uri=wanted.uri, text=text, mime_type="text/plain")
        return types.ReadResourceResult(contents=[contents])

    return Server(
        "dent8",
        version=__version__,
        instructions=offer.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        **handlers,
    )


def serve_stdio(server: Server[Any]) -> None:
    # As the SDK does when it reads for itself: no child process can take a request from the wire.
    requests = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    async def run() -> None:
        lines: Any = lines_keeping_numbers(anyio.wrap_file(requests))
        async with stdio_server(stdin=lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(run)


def _listed(offer: ToolOffer, read_only: bool) -> types.ListToolsResult:
    tools = (tool for tool in offer.tools.values() if not (read_only and tool.writes))
    return types.ListToolsResult(tools=list(map(_described, tools)))


def _described(tool: Tool) -> types.Tool:
    # The log only grows, so no tool destroys anything. Codex runs such tools without asking.
    hints = types.ToolAnnotations(
        read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        annotations=hints,
        _meta={"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_SHOWN else None,
    )


def _protocol_error(error: Refused) -> MCPError:
    asked_wrongly = error.code in BAD_USAGE or error.code is Code.NOT_FOUND
    code = types.INVALID_PARAMS if asked_wrongly else types.INTERNAL_ERROR
    return MCPError(code, refusal_message(error), {"code": error.code.value})
