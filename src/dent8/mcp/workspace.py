"""Which folder a server on standard input and output works in.

Most clients start it in the project. An editor starts it in the home folder, and names the folder
that is open either in `--folder` or as an MCP *root*. Up to the protocol of 2025, a server may ask
for the roots at any time. Since then it can only ask in its answer to a call, so until the first
call the tools are offered on trust.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from dent8 import home
from dent8.agents.sessions.events import project_of

Request = ServerRequestContext[Any]
_ROOTS = "roots"  # the name of the question
_ROOTS_SECONDS = 5


class Workspace:
    """It changes the working folder, and settles for good in the first project that it finds."""

    def __init__(self, on_settled: Callable[[], None], read_only: bool, is_chosen: bool) -> None:
        """`is_chosen` says that the working folder is the one meant, even if that is home."""
        self.read_only = read_only  # as its connection will be
        self._on_settled = on_settled
        self._is_settled = False
        self._asking = anyio.Lock()
        # To start here says nothing, even if the person keeps their dotfiles as a project.
        is_at_home = os.getcwd() in (os.sep, os.path.realpath(home.user_home()))
        self._is_adrift = is_at_home and not is_chosen
        if not self._is_adrift:
            self._settle_if_in_project()

    async def find(self, request: Request) -> None:
        """Asks a client that can be asked now."""
        async with self._asking:
            if self._is_settled or self.waits_for_a_call(request):
                return
            if _has_roots(request) and request.session.can_send_request:
                with anyio.move_on_after(_ROOTS_SECONDS), suppress(MCPError, ValueError):
                    question = types.ListRootsRequest()
                    self._move(await request.session.send_request(question, types.ListRootsResult))
            self._settle_if_in_project()

    def waits_for_a_call(self, request: Request) -> bool:
        is_unknown = self._is_adrift and not self._is_settled
        return is_unknown and _has_roots(request) and not request.session.can_send_request

    def question(
        self, request: Request, call: types.InputResponseRequestParams
    ) -> types.InputRequiredResult | None:
        """What a call must be answered with first. The client then makes it again."""
        if not self.waits_for_a_call(request):
            return None
        if call.input_responses is None:
            return types.InputRequiredResult(input_requests={_ROOTS: types.ListRootsRequest()})
        answer = call.input_responses.get(_ROOTS)
        if isinstance(answer, types.ListRootsResult):
            self._move(answer)
        self._settle_if_in_project()
        return None

    def _move(self, answer: types.ListRootsResult) -> None:
        """Of several roots, the first that is in a project counts, as it does for the hooks."""
        addresses = (urlsplit(str(root.uri)) for root in answer.roots)
        local = (at.path for at in addresses if at.netloc in ("", "localhost"))
        paths = (unquote(path, errors="surrogateescape") for path in local)
        folders = list(filter(os.path.isdir, paths))
        in_projects = [folder for folder in folders if project_of(home.locate(folder))]
        if folders:
            with suppress(OSError):
                os.chdir((in_projects or folders)[0])

    def _settle_if_in_project(self) -> None:
        if project_of(home.locate()):
            self._is_settled = True
            self._on_settled()


def _has_roots(request: Request) -> bool:
    capabilities = request.session.client_capabilities
    return capabilities is not None and capabilities.roots is not None
