"""Who is calling, and what they may do to the project that the path names."""

import os

from msgspec import Struct
from starlette.requests import Request

from dent8.core.errors import Code, Refused
from dent8.keys.machine import Machine
from dent8.log import personal
from dent8.log.append import Door
from dent8.memory.api import Memory
from dent8.memory.caller import Caller
from dent8.memory.govern.tokens import TOKEN, Token
from dent8.server.projects import Project, Projects


class Access(Struct, frozen=True):
    project: Project
    source: str | None = None  # a token's; a user of the socket names their own
    read_only: bool = False

    def memory(self, door: Door) -> Memory:
        """With no key, so that nothing done through it is above low."""
        return Memory(Caller(self.project.local_log, None, self.source, door))

    def check_writes(self) -> None:
        if self.read_only:
            message = "This token is read-only. An owner can make one that writes notes."
            raise Refused(Code.ACCESS_DENIED, message)


def on_socket(request: Request) -> bool:
    """Then the kernel has named the user, and the connection was let in for them."""
    if (uid := request.scope["state"].get("uid")) is not None:
        request.state.caller = f"uid:{uid}"
    return uid is not None


def need_socket(request: Request, advice: str) -> None:
    if not on_socket(request):
        raise Refused(Code.ACCESS_DENIED, f"No token allows that. {advice}")


async def admit(request: Request) -> Access:
    projects: Projects = request.app.state.projects
    name = request.path_params["project"]
    if on_socket(request):
        access = Access(await projects.get(name))
    else:
        project, token = await _by_token(projects, name, request.headers.get("authorization", ""))
        request.state.caller = f"token:{token.token_id}"
        access = Access(project, token.source, token.read_only)
    request.state.project = name
    if not _is_only_reader(request, name) and await _holds_personal_text(access.project):
        raise Refused(
            Code.ACCESS_DENIED,
            f"{personal.FOUND} It is not served to others until a member runs `{personal.COMMAND}` "
            "on the store itself, or through a socket that lets in no one else.",
        )
    return access


def _is_only_reader(request: Request, project: str) -> bool:
    """The server's own user, or the one person for whom a daemon keeps the store."""
    state, own = request.scope["state"], os.geteuid()
    uid = state.get("uid")
    if uid is None:
        return False
    if uid == own:
        return True
    is_daemon = not Machine(project).has_salt  # its user has sealed no file of their own
    return is_daemon and state["users"] == {own, uid}


async def _holds_personal_text(project: Project) -> bool:
    """A damaged log cannot say, and must stay open to `verify` and `recover`."""
    try:
        return await project.holds_personal_text()
    except Refused as error:
        if error.code not in (Code.CHAIN_BROKEN, Code.CORRUPT_EVENT, Code.CORRUPT_INDEX):
            raise
        return False


async def _by_token(projects: Projects, name: str, header: str) -> tuple[Project, Token]:
    scheme, _, secret = header.partition(" ")
    if scheme.lower() == "bearer" and TOKEN.fullmatch(secret := secret.strip()):
        try:
            project = await projects.get(name)
            if token := await project.token(secret):
                return project, token
        except Refused as error:
            if error.code is not Code.NO_PROJECT:
                # The cause may name paths and hosts, and the caller has proved nothing yet.
                message = "The server cannot check the token against its store. Tell who runs it."
                raise Refused(error.code, message) from None
    raise Refused(
        Code.TOKEN_REJECTED,
        "The token is missing, expired, revoked or another project's. "
        "An owner makes one with `dent8 token create`.",
    )
