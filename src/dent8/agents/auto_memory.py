"""Brings in what a client's own memory holds of this project, as `local` notes.

That memory counts as inside, since the client loads it at every start anyway. Its files stay as
they are. A file on one topic becomes one note, and any other gives a note for each of its points.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from dent8.agents.files.cutting import rules_in
from dent8.agents.files.known import is_auto_memory, is_within, user_path
from dent8.agents.files.reading import live_text, read_text
from dent8.agents.files.search import find_instruction_files
from dent8.core.errors import Refused
from dent8.core.origins import NoteOrigin, Session
from dent8.memory.api import Memory, caller_of, in_session

SOURCE = "source:auto-memory"
_LONGEST_TOPIC = 1500  # characters
_POINTER = r"\[[^\]]*\]\([^)]*\.md\)"  # an index's line for a file that is brought in itself


class Remembered(NamedTuple):
    path: str
    text: str


class Brought(NamedTuple):
    notes: int
    refusals: list[str]


def auto_memory(root: str) -> list[Remembered]:
    """Codex keeps one memory for all projects, so that is left out."""
    files = (path for path in find_instruction_files(root) if path.endswith(".md"))
    own = (path for path in files if not is_within(path, user_path(".codex")))
    paths = sorted({path for path in map(os.path.realpath, own) if is_auto_memory(path, root)})
    return [Remembered(path, text) for path in paths for text in _texts(path)]


def bring_in(memory: Memory, found: list[Remembered]) -> Brought:
    """Only for a person to ask. One text that is refused, as for a secret, stops no other."""
    session = Session(NoteOrigin.LOCAL)
    caller = caller_of(memory)
    if caller.watch and caller.watch().origin is NoteOrigin.OUTSIDE:
        session = caller.watch()
    writer, notes, refusals = in_session(memory.signing_with(None), lambda: session), 0, []
    for one in found:
        try:
            notes += writer.remember(one.text, source=SOURCE).accepted
        except Refused as error:
            refusals.append(f"Left out of {os.path.basename(one.path)}: {error.message}")
    return Brought(notes, refusals)


def _texts(path: str) -> list[str]:
    with suppress(Refused):
        name, text = os.path.basename(path), read_text(path)
        live = live_text(name, text)
        whole = "\n".join(live.lines).strip()
        if live.fields and 0 < len(whole) <= _LONGEST_TOPIC:
            return [whole]
        rules = rules_in(name, text)
        return [rule.value for rule in rules if not re.match(_POINTER, rule.own_words)]
    return []
