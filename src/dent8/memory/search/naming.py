"""What a search can name outright: a fact's id, a subject, or a path in the repository."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from dent8.core.body import Body
from dent8.core.errors import Code, Refused, invalid
from dent8.core.fact import Fact
from dent8.core.globs import folder_matches, path_matches
from dent8.core.names import normal_subject
from dent8.core.quoting import quoted
from dent8.core.state import SEP, State
from dent8.log.snapshot import is_id
from dent8.memory.as_of import AsOf
from dent8.memory.citations import cited, imported_files

_MOST_NOTES = 10_000  # that are looked through for a path
_LOOKS_LIKE_A_PATH = r"[^\s:]*(?:/|\.[A-Za-z])[^\s:]*"


class RepositoryPath:
    """A file or a folder, from the root. It need not exist."""

    def __init__(self, typed: str, root: str | None) -> None:
        if "\0" in typed:
            raise invalid(f"{quoted(typed)} is no path: it holds a NUL character.")
        path = os.path.normpath(typed.strip())
        if root and os.path.isabs(path):
            path = os.path.relpath(os.path.realpath(path), root)
        self.name = path.strip("/")
        if self.name in ("", ".") or self.name.partition("/")[0] == "..":
            raise invalid(f"{quoted(typed)} is no path inside the repository. Give one like api/.")
        exists_as_folder = bool(root) and os.path.isdir(os.path.join(root or "", self.name))
        self._is_folder = exists_as_folder or typed.endswith("/")

    def is_in_scope(self, fact: Fact) -> bool:
        """Whether a fact applies here, as one with no paths does."""
        globs = fact.scope.paths
        if not globs or path_matches(globs, self.name, self._is_folder):
            return True
        return self._is_folder and folder_matches(globs, self.name)

    def is_named_by(self, view: AsOf, fact: Fact) -> bool:
        """Whether a fact is scoped to this path, cites it, or was imported from it."""
        if fact.scope.paths and self.is_in_scope(fact):
            return True
        if fact.evidence < 2 and not fact.imported:
            return False  # a citation comes after the door's own evidence
        body = view.snapshot.verified_body(fact) or Body()
        files = [span.locator.rpartition(":")[0] for span in cited(body.evidence)]
        return any(f"{x}/".startswith(f"{self.name}/") for x in (*files, *imported_files(body)))

    def facts(self, view: AsOf, layer: State) -> Iterator[Fact]:
        listed = islice(view.listing(layer), None if layer.is_trusted else _MOST_NOTES)
        return (fact for fact in listed if self.is_named_by(view, fact))


def with_subject(view: AsOf, layer: State, subject: str) -> Iterator[Fact]:
    return view.listing(layer, subject + SEP)


def with_id(view: AsOf, query: str) -> Fact | None:
    """The fact whose id the query is, believed or not."""
    if not is_id(query):
        return None
    try:
        return view.then(view.snapshot.resolve(query))
    except Refused as error:
        if error.code is not Code.NOT_FOUND:
            raise
        return None  # it may be a commit's hash


def named_by(view: AsOf, layer: State, query: str) -> Iterator[Fact]:
    """If the whole query is a subject or a path, its facts."""
    query, root = query.strip(), view.location.root if view.location else None
    found: Iterator[Fact] = iter(())
    with suppress(Refused):
        from_here = os.path.join(view.location.start, query) if view.location else ""
        if os.path.lexists(from_here):
            found = RepositoryPath(from_here, root).facts(view, layer)
        elif re.fullmatch(_LOOKS_LIKE_A_PATH, query):
            found = RepositoryPath(query, root).facts(view, layer)
        elif re.fullmatch(r"\S+:\S+", query):
            found = with_subject(view, layer, normal_subject(query))
    return found
