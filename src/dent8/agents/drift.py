"""How a checkout's instruction files stand to memory: what an import would take, or change."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Literal, NamedTuple

from dent8.agents.files.changes import FileChanges
from dent8.agents.files.reading import NotFollowed, RuleReader
from dent8.agents.files.rule_scope import is_beyond_root
from dent8.agents.files.sealed_text import sealed_text
from dent8.agents.importing import Imports
from dent8.core.errors import Refused
from dent8.memory.caller import Caller
from dent8.memory.transfer.import_run import would_change

_NO_INSTRUCTIONS = (".jsonl", ".ndjson", ".json")


class Drift(NamedTuple):
    name: str
    cause: Literal["differs", "no_outline", "deleted"]
    imported_through: str  # itself, or the file that includes it
    keeps_removed: bool


def drifted(caller: Caller, survey: FileChanges) -> Iterator[Drift]:
    """The imported files whose signed rules are not what the file says, as it was last sealed."""
    imports = Imports.of(caller)
    for name, earlier in imports.by_name.items():
        if not earlier.trusted or is_beyond_root(name):
            continue
        path, outline = imports.path_of(name), earlier.outline
        sealed = survey.seals.get(os.path.realpath(path))
        keeps_removed = outline is not None and outline.keeps_removed
        drift = partial(Drift, name, imported_through=imports.outermost(name))
        if sealed and sealed.seal.content is None:
            if not (keeps_removed or os.path.exists(path)) and (outline is None or outline.rows):
                yield drift("deleted", keeps_removed=False)
        elif outline is None:
            if os.path.isfile(path) and not name.lower().endswith(_NO_INSTRUCTIONS):
                yield drift("no_outline", keeps_removed=False)
        elif is_in_step(caller, imports, name, partial(sealed_text, survey)) is False:
            yield drift("differs", keeps_removed=keeps_removed)


def is_in_step(
    caller: Caller, imports: Imports, name: str, text_of: Callable[[str], str]
) -> bool | None:
    """Whether importing a file would change nothing. None if it cannot be read."""
    reader = RuleReader(imports.root, imports.has_scopes, text_of)
    outermost = imports.outermost(name)
    with suppress(Refused, NotFollowed), caller.log.snapshot() as snapshot:
        reader.read(outermost, text_of(imports.path_of(outermost)))
        for one in imports.requests(reader.sources):
            if one.name == name:
                return not would_change(snapshot, imports.as_last_time(one))
    return None
