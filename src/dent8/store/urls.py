"""Opens the store that a URL names."""

import os
import re
from contextlib import suppress

from dent8 import home
from dent8.core.errors import Code, Refused, invalid
from dent8.extras import needing
from dent8.store.postgres_url import is_database
from dent8.store.protocol import Store


def default_url(project: str) -> str:
    return "sqlite:" + os.path.join(home.data_folder(), project, "memory.db")


def has_default_store(project: str) -> bool:
    return not _is_gone(default_url(project).removeprefix("sqlite:"))


def is_server(url: str) -> bool:
    return url.startswith(("unix:", "http:", "https:"))


def absolute_url(url: str) -> str:
    """The same store from any working folder."""
    scheme, _, rest = url.partition(":")
    if is_database(url) and not re.fullmatch("//([^@/]*@)?[^@]*", rest):
        # The rest of such a password would be taken for a host, and quoted by errors.
        raise invalid(
            "A database's URL is like postgresql://user@host:5432/name. "
            "In a password, write @ as %40 and / as %2F."
        )
    if scheme not in ("sqlite", "file", "unix"):
        return url
    if not (path := rest.removeprefix("//")):
        raise invalid(f"The store URL {scheme}: names no file. Give one, as in {scheme}:/a/path.")
    return f"{scheme}:{os.path.abspath(os.path.expanduser(path))}"


def open_store(
    url: str, project: str, create: bool = False, wait_seconds: int | None = None
) -> Store:
    scheme, _, path = absolute_url(url).partition(":")
    if scheme in ("sqlite", "file") and not create and _is_gone(path):
        raise Refused(
            Code.STORE_UNAVAILABLE,
            f"The store {path} is gone. If it has moved, name it with `dent8 init --store URL`. "
            f"Else bring it back with `dent8 restore FILE` or, in a team, `dent8 join {project}`. "
            "In a container, mount its folder.",
        )
    if scheme == "sqlite":
        from dent8.store.sqlite import SqliteStore

        return SqliteStore(path, create, wait_seconds)
    if scheme == "file":
        from dent8.store.file import FileStore

        return FileStore(path, create, wait_seconds)
    if is_database(url):
        with needing("postgres"):
            from dent8.store.postgres import PostgresStore
        return PostgresStore(url, project, create, wait_seconds)
    if is_server(url):
        raise invalid("This works on a store, and that is a server. Run it where the store is.")
    # It is not repeated, since it may hold a password.
    raise invalid("A store's URL starts with sqlite:, file:, postgresql://, unix: or http(s)://.")


def _is_gone(path: str) -> bool:
    """Unlike one that a sandbox hides."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def open_or_create_store(url: str, project: str) -> Store:
    if not is_database(url):  # which opens whether or not it has the tables
        with suppress(Refused):
            return open_store(url, project)
    return open_store(url, project, create=True)
