"""`dent8 serve`, and `dent8 schema`, which prepares a database for it."""

import os
from contextlib import ExitStack

import click

from dent8 import home
from dent8.cli.keep_private import erasing_key_option, keep_private_first
from dent8.cli.output import answer, command
from dent8.cli.signing import opened
from dent8.core.errors import Code, Refused, invalid
from dent8.core.quoting import quoted
from dent8.memory.api import caller_of
from dent8.memory.results import Result
from dent8.memory.status import log_status
from dent8.project.binding import pinned_project, store_url
from dent8.store.urls import absolute_url, default_url, is_server

_POSITIVE = click.IntRange(1)


class Serving(Result, frozen=True, kw_only=True):
    urls: tuple[str, ...]


class Schema(Result, frozen=True, kw_only=True):
    sql: str


@command("serve", example="dent8 serve --socket /run/dent8/dent8.sock --allow-user ada")
@click.option("--socket", "path", metavar="PATH", help="Listen on this Unix socket.")
@click.option("--allow-user", "users", metavar="NAME", multiple=True, help="Let in this user too.")
@click.option("--port", type=click.IntRange(0, 65535), help="Listen on TCP, and ask for tokens.")
@click.option("--host", metavar="ADDRESS", help="With --port. By default 127.0.0.1.")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="Answer to this name.")
@click.option("--store", metavar="URL", help="Serve this database. Also DENT8_STORE_URL.")
@click.option("--rate", type=_POSITIVE, metavar="N", help="Requests a second, for each caller.")
@click.option("--connections", type=_POSITIVE, metavar="N", help="Connections open at once.")
@erasing_key_option
def serve(
    path: str | None,
    users: tuple[str, ...],
    port: int | None,
    host: str | None,
    names: tuple[str, ...],
    store: str | None,
    key: str | None,
    **limits: int | None,
) -> None:
    """Serve memory on a Unix socket or TCP, so that agents never open the store.

    With no --socket and no --port, it listens on a socket in your state folder.
    """
    from dent8.net.serving import listen_tcp
    from dent8.server.app import application
    from dent8.server.limits import Limits
    from dent8.server.projects import Projects
    from dent8.server.records import log_to_stderr, record
    from dent8.server.running import listen_unix, run

    if host and port is None:
        raise invalid("--host needs --port.")
    if users and not path:
        raise invalid("--allow-user needs --socket, at a path that those users can reach.")
    if port is None:
        path = path or os.path.join(home.state_folder(), "dent8.sock")
    allowed, projects = [_uid(user) for user in users], Projects(_store(store))
    chosen = Limits(**{name: limit for name, limit in limits.items() if limit})
    if users or port is not None:
        _before_sharing(_store(store), key)
    log_to_stderr()
    try:
        projects.check_store()
    except Refused as error:
        if error.code is not Code.STORE_UNREACHABLE:
            raise
        record("store-unreachable", cause=error.message)
    with ExitStack() as stack:
        listeners = {}
        if path:
            url = absolute_url(f"unix:{path}")
            listening = listen_unix(url.removeprefix("unix:"), shared=bool(users))
            listeners[url] = stack.enter_context(listening)
        if port is not None:
            listener, url = listen_tcp(host or "127.0.0.1", port)
            listeners[url] = stack.enter_context(listener)
            names += (url.removeprefix("http://"),)
        app = application(projects, chosen, names)
        answer(Serving(urls=tuple(listeners)), f"Serving on {' and '.join(listeners)}.")
        run(app, list(listeners.values()), chosen, allowed)


def _before_sharing(store: str | None, key: str | None) -> None:
    """Asks about this folder's project. The server itself holds back any other that needs it."""
    location = home.locate()
    try:
        project = pinned_project(location)
        if store_url(location, project) != (store or default_url(project)):
            return
        memory = opened()
        log_status(caller_of(memory))
    except Refused:  # a server starts without a project here, and while its database is down
        return
    keep_private_first(memory, key)


def _store(given: str | None) -> str | None:
    url = given or os.environ.get("DENT8_STORE_URL")
    if url and is_server(url):
        raise invalid("--store or DENT8_STORE_URL names another server. Give a database.")
    if url and url.startswith("file:"):
        raise invalid(
            "A file: store cannot be read while it is written. Serve SQLite or PostgreSQL."
        )
    return absolute_url(url) if url else None


def _uid(user: str) -> int:
    import pwd

    try:
        return int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
    except (KeyError, ValueError):
        raise invalid(f"This machine has no user {quoted(user)}. Give a name or a uid.") from None


@command("schema", example="dent8 schema postgres | psql dent8")
@click.argument("store", type=click.Choice(["postgres"], case_sensitive=False))
def schema(store: str) -> None:
    """Print PostgreSQL's tables, and a role that cannot change entries."""
    from dent8.store.postgres_schema import TABLES, WRITER_ROLE

    sql = f"BEGIN;\n{TABLES}{WRITER_ROLE}COMMIT;\n"
    answer(Schema(sql=sql), sql)
