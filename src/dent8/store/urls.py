"""Opens the store that a URL names."""

import os

from dent8 import home
from dent8.core.errors import Refused, invalid
from dent8.store.protocol import Store


def default_url(project: str) -> str:
    return "sqlite:" + os.path.join(home.data_folder(), project, "memory.db")


def absolute_url(url: str) -> str:
    """The same store from any working folder."""
    scheme, _, rest = url.partition(":")
    if scheme not in ("sqlite", "file", "unix"):
        return url
    if not (path := rest.removeprefix("//")):
        raise invalid(f"The store URL {scheme}: names no file. Give one, as in {scheme}:/a/path.")
    return f"{scheme}:{os.path.abspath(os.path.expanduser(path))}"


def open_store(url: str, project: str, create: bool = False) -> Store:
    scheme, _, path = absolute_url(url).partition(":")
    if scheme == "sqlite":
        from dent8.store.sqlite import SqliteStore

        return SqliteStore(path, create)
    if scheme == "file":
        from dent8.store.file import FileStore

        return FileStore(path, create)
    raise invalid(f"No store has the scheme {scheme!a:.40}. Give a URL such as sqlite:/a/path.")


def open_or_create_store(url: str, project: str) -> Store:
    try:
        return open_store(url, project)
    except Refused:
        return open_store(url, project, create=True)
