"""The log itself, for dent8's own client, which prepares and signs writes and checks the chain."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response

from dent8.core.authority import UNSIGNED_PATHS
from dent8.core.entry import Envelope, Message
from dent8.core.errors import Code, Refused, invalid
from dent8.log.append import Appended, Door
from dent8.memory import arguments
from dent8.net.serving import read_body
from dent8.remote import wire
from dent8.server import first_rows
from dent8.server.access import Access, admit, need_socket, on_socket
from dent8.server.endpoints import PROJECT, Endpoint
from dent8.server.limits import LARGE_WRITES, LARGEST_REQUEST
from dent8.server.replies import decoded, parsed, reply
from dent8.server.snapshots import OpenRead, Snapshots
from dent8.store.protocol import Reader

_SMALL_REPLY = 1024 * 1024


async def _begin(request: Request) -> Response:
    access = await admit(request)
    snapshot = OpenRead(access.project, request.state.credential, request.state.caller)
    begin = await parsed(request, wire.Begin)
    return reply(await _snapshots(request).begin(snapshot, begin, access.source))


async def _ask(request: Request) -> Response:
    snapshot = _own_snapshot(request)
    ask = await parsed(request, wire.Asked)
    return await _snapshots(request).use(snapshot, lambda: _answers(snapshot.reader, ask))


def _answers(reader: Reader, ask: wire.Ask) -> Response:
    answers: list[msgspec.Raw] = []
    size = 0
    for query in ask.queries:
        if ask.rows_version == 1:
            answer = msgspec.json.encode(first_rows.answer(query, reader))
        else:
            answer = msgspec.json.encode(query.answer(reader))
        size += len(answer)
        if answers and size > _SMALL_REPLY:
            break
        if size > wire.LARGEST_REPLY - 64:
            raise Refused(Code.TOO_LARGE, "That page does not fit one reply. Ask for less.")
        answers.append(msgspec.Raw(answer))
    return reply({"answers": answers})


async def _end(request: Request) -> Response:
    await _snapshots(request).end(_own_snapshot(request))
    return reply(wire.Done())


async def _submit(request: Request) -> Response:
    access = await _writer(request)
    name = _door_name(request)

    def work(body: bytes) -> Appended:
        submit = decoded(body, wire.Submit)
        if not set(submit.paths) <= set(UNSIGNED_PATHS):
            raise invalid(f"The paths of a door are among {', '.join(UNSIGNED_PATHS)}.")
        door = Door(name, tuple(submit.paths) or UNSIGNED_PATHS, origin=submit.origin)
        log, envelope = access.project.local_log, submit.envelope
        message = Message.parse(envelope.write, envelope.signature)
        with log.refusals.counting(lambda: _name_to_count(access, message), name, message.id):
            _check_source(access, envelope)
            return log.submit(envelope, door)

    with _room_for(request):
        body = await read_body(request, wire.LARGEST_WRITE)
        appended = await access.project.run(lambda: work(body))
    request.state.outcome = appended.verdict.code
    return reply(appended)


@contextmanager
def _room_for(request: Request) -> Iterator[None]:
    size = int(request.headers.get("content-length", 0))
    large = size > LARGEST_REQUEST or "transfer-encoding" in request.headers
    if large and request.app.state.large_writes >= LARGE_WRITES:
        raise Refused(Code.SERVER_BUSY, "The server is taking other large writes. Try again.")
    request.app.state.large_writes += large
    try:
        yield
    finally:
        request.app.state.large_writes -= large


def _name_to_count(access: Access, message: Message) -> str | None:
    """A name that has not been screened may be of any length, or be the secret itself."""
    with suppress(Refused):
        return access.source or arguments.source(message.write.source)
    return None


def _check_source(access: Access, envelope: Envelope) -> None:
    """A signature speaks for itself, and the fold checks it. All else is the token's word."""
    if access.source is None or envelope.signature is not None:
        return
    if Message.parse(envelope.write, None).write.source != access.source:
        message = f"This token writes as {access.source} alone. Leave out the source."
        raise Refused(Code.ACCESS_DENIED, message)


async def _found(request: Request) -> Response:
    need_socket(request, "Found the project on the server's socket, or on its database.")
    envelope, door = await parsed(request, Envelope), Door(_door_name(request))
    await request.app.state.projects.found(request.path_params["project"], envelope, door)
    return reply(wire.Done())


async def _repair(request: Request) -> Response:
    project = (await _writer(request)).project
    await project.run(project.local_log.rebuild_indexes)
    return reply(wire.Done())


async def _scrub(request: Request) -> Response:
    project = (await _writer(request)).project
    await project.run(project.local_log.scrub)
    return reply(wire.Done())


async def _residue(request: Request) -> Response:
    project = (await admit(request)).project
    residue = await project.run(project.local_log.residue)
    return reply(wire.Left(residue and replace(residue, address=None)))


async def _writer(request: Request) -> Access:
    access = await admit(request)
    access.check_writes()
    return access


def _door_name(request: Request) -> str:
    return "daemon" if on_socket(request) else "http"


def _snapshots(request: Request) -> Snapshots:
    snapshots: Snapshots = request.app.state.snapshots
    return snapshots


def _own_snapshot(request: Request) -> OpenRead:
    """Its caller was admitted when it began, and it shows nothing that was written since."""
    read, project = request.path_params["read"], request.path_params["project"]
    snapshot = _snapshots(request).find(read, project, request.state.credential)
    request.state.caller, request.state.project = snapshot.caller, project
    return snapshot


LOG_ENDPOINTS = [
    Endpoint(f"log_{name}", method, f"{PROJECT}/log/{path}", summary, handle, takes, gives)
    for name, method, path, summary, handle, takes, gives in (
        ("begin", "POST", "reads", "Open a snapshot.", _begin, wire.Begin, wire.Begun),
        ("ask", "POST", "reads/{read}", "Read a snapshot.", _ask, wire.Ask, wire.Answers),
        ("end", "DELETE", "reads/{read}", "Close a snapshot.", _end, None, wire.Done),
        ("submit", "POST", "writes", "Arbitrate a write.", _submit, wire.Submit, Appended),
        ("found", "POST", "founding", "Found a project.", _found, Envelope, wire.Done),
        ("repair", "POST", "repair", "Rebuild the indexes.", _repair, None, wire.Done),
        ("scrub", "POST", "scrub", "Clear out erased text.", _scrub, None, wire.Done),
        ("residue", "GET", "residue", "What a scrub has left.", _residue, None, wire.Left),
    )
]
