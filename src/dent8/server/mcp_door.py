"""MCP over streamable HTTP. A client that watches resources is told when they change.

Changes are found by looking at the store, so those made through another server are seen too.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import anyio
from mcp import types
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.session import ServerSession
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import ResourcesListChanged, ResourceUpdated, ServerEvent
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from dent8.agents.watch.lookup import session_of_served_call
from dent8.core.errors import Code, Refused
from dent8.mcp.connection import MCP, Connection
from dent8.mcp.numbers import keep_numbers
from dent8.mcp.server import Request as Call
from dent8.mcp.server import build_server
from dent8.net.serving import read_body
from dent8.server import limits
from dent8.server.access import Access, admit
from dent8.server.watching import Watch

T = TypeVar("T")
POLL_SECONDS = 0.5
_SESSION = "mcp-session-id"


class McpDoor:
    def __init__(self) -> None:
        server = build_server(
            _connect,
            offload=_in_lane,
            on_subscriptions_listen=self._listen,
            on_subscribe_resource=self._subscribe,
            on_unsubscribe_resource=self._unsubscribe,
        )
        self.manager = StreamableHTTPSessionManager(server, max_sessions=limits.MCP_SESSIONS)
        self._sessions: dict[str, tuple[ServerSession, Watch]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        request.state.access = access = await admit(request)
        # The SDK lets a session be used only by the caller that opened it.
        owner = f"{access.project.id} {request.state.credential}"
        scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=owner, scopes=[]))
        body = await read_body(request, limits.LARGEST_REQUEST)
        unread: list[Message] = [{"type": "http.request", "body": keep_numbers(body)}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        async with anyio.create_task_group() as tasks:
            if request.method == "GET":
                tasks.start_soon(self._tell_session, request)
            await self.manager.handle_request(scope, again, send)
            tasks.cancel_scope.cancel()
        if request.method == "DELETE":
            self._sessions.pop(_session_key(request), None)

    async def _listen(
        self, call: Call, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        bus, watch = InMemorySubscriptionBus(), Watch(_access(call).project)
        await _add(watch, params.notifications.resource_subscriptions or ())
        listen = ListenHandler(bus)

        async def tell() -> None:
            await _follow(_request(call), watch, bus.publish)
            listen.close()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(tell)
            result = await listen(call, params)
            tasks.cancel_scope.cancel()
        return result

    # Before the protocol of 2026-07-28, a session subscribes, and listens with a GET.

    async def _subscribe(
        self, call: Call, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        key = _session_key(_request(call))
        held = self._sessions.pop(key, None) or (call.session, Watch(_access(call).project))
        self._sessions[key] = held
        if len(self._sessions) > limits.MCP_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        await _add(held[1], [params.uri])
        return types.EmptyResult()

    async def _unsubscribe(
        self, call: Call, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if held := self._sessions.get(_session_key(_request(call))):
            held[1].remove(params.uri)
        return types.EmptyResult()

    async def _tell_session(self, request: Request) -> None:
        while not (held := self._sessions.get(_session_key(request))):
            await anyio.sleep(POLL_SECONDS)
        session, watch = held

        async def tell(event: ServerEvent) -> None:
            if isinstance(event, ResourceUpdated):
                await session.send_resource_updated(event.uri)

        await _follow(request, watch, tell)


async def _follow(
    request: Request, watch: Watch, tell: Callable[[ServerEvent], Awaitable[None]]
) -> None:
    """Returns when the caller's token no longer holds. It waits out an outage of the store."""
    while True:
        await anyio.sleep(POLL_SECONDS)
        try:
            await admit(request)
            changed, listed = await watch.project.run(watch.changes)
        except Refused as error:
            if error.code is Code.TOKEN_REJECTED:
                return
            continue
        for uri in changed:
            await tell(ResourceUpdated(uri=uri))
        if listed:
            await tell(ResourcesListChanged())


async def _add(watch: Watch, uris: Iterable[str]) -> None:
    try:
        await watch.project.run(lambda: watch.add(uris))
    except Refused as error:
        raise MCPError(types.INVALID_PARAMS, error.message, {"code": error.code.value}) from None


def _connect(call: Call) -> Connection:
    access = _access(call)
    return Connection(
        access.memory(MCP), read_only=access.read_only, session_of=session_of_served_call
    )


async def _in_lane(call: Call, work: Callable[[], T]) -> T:
    return await _access(call).project.run(work)


def _request(call: Any) -> Request:
    request: Request = call.request
    return request


def _access(call: Call) -> Access:
    access: Access = _request(call).state.access
    return access


def _session_key(request: Request) -> str:
    project, session = request.path_params["project"], request.headers.get(_SESSION)
    return f"{project} {request.state.credential} {session}"
