"""`dent8 mcp serve`."""

import os
import threading
import time
from contextlib import ExitStack
from functools import partial

import click

from dent8 import fetch_record, home
from dent8.cli import options
from dent8.cli.output import group
from dent8.core.admission import needs_signature
from dent8.core.authority import Authority
from dent8.core.errors import Refused, invalid
from dent8.core.quoting import quoted
from dent8.keys import load_signer
from dent8.memory import arguments
from dent8.memory.api import caller_of
from dent8.project.open import open_memory

_FIRST_FETCH_SECONDS = 5


@group("mcp", example="dent8 mcp serve")
@click.pass_context
def mcp(ctx: click.Context) -> None:
    """Offer memory to an agent over the Model Context Protocol."""
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


@mcp.command("serve", example="dent8 mcp serve --source source:codex")
@click.option("-s", "--source", metavar="ID", help="The name that the agent's notes carry.")
@click.option("--folder", metavar="PATH", help="Serve the project there, not the one here.")
@click.option("--everyday", is_flag=True, help="Offer only the few tools that `init` wires in.")
@click.option("--read-only", is_flag=True, help="Offer no tool that writes.")
@click.option("--key", metavar="PATH", help="Sign the agent's writes with a key enrolled for it.")
@click.option("-a", "--authority", type=options.LEVEL, default="low", help="Above low, with --key.")
def serve(
    source: str | None,
    folder: str | None,
    everyday: bool,
    read_only: bool,
    key: str | None,
    authority: str,
) -> None:
    """Serve on standard input and output.

    Started in the home folder, or in no project, it asks the client which folder is open.
    DENT8_KEY is ignored here: an agent's server inherits a person's environment.
    """
    from dent8.agents.clients.table import starts_server_in_place
    from dent8.agents.watch.lookup import session_of_call
    from dent8.mcp.connection import MCP, Connection
    from dent8.mcp.offers import offer_for
    from dent8.mcp.resident import resident
    from dent8.mcp.server import build_server, serve_stdio
    from dent8.mcp.workspace import Workspace

    name, signer = arguments.source(source), load_signer(key) if key else None
    if Authority(authority).trusted and signer is None:
        raise Refused.of(needs_signature(f"Serving at {authority}"))
    if folder and folder.startswith("${"):
        folder = None  # an editor with no folder open may leave its variable as it is
    if folder:
        _enter(folder)
    offer = offer_for(source, everyday, read_only)
    connections: list[Connection] = []
    opening = threading.Lock()

    def connect(request: object) -> Connection:
        # Opened on first use, so that a store that was down at the start is tried again.
        with opening:
            if not connections:
                memory = stack.enter_context(open_memory(MCP, signer, name))
                session_of = partial(session_of_call, place=home.locate())
                connections.append(
                    Connection(memory, authority, read_only, session_of, offer.tools)
                )
        return connections[0]

    def begin_background_work() -> None:
        place = home.locate()
        stack.enter_context(resident(place.bound, lambda: caller_of(connect(None).memory)))
        threading.Thread(target=_keep_fetching, args=(place,), daemon=True).start()

    with ExitStack() as stack:
        is_chosen = bool(folder) or starts_server_in_place(source)
        workspace = Workspace(begin_background_work, read_only, is_chosen)
        serve_stdio(build_server(connect, workspace=workspace, offer=offer))


def _enter(folder: str) -> None:
    try:
        os.chdir(os.path.expanduser(folder))
    except OSError as error:
        raise invalid(f"--folder {quoted(folder)} cannot be used: {error.strerror}.") from error


def _keep_fetching(place: home.Location) -> None:
    """The hooks do this too, but only while the agent works, and some clients have none."""
    time.sleep(_FIRST_FETCH_SECONDS)  # `doctor` starts a server only to try it
    while True:
        process = fetch_record.start_if_due(place)
        if process:
            os.waitpid(process, 0)
        time.sleep(fetch_record.EVERY / 6)
