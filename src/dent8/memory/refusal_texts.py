"""Puts a fact's text beside its id in a refusal.

A rule has no bodies, and what the log stores must hold no value, or it could not be erased. So a
rule's message names a fact by its short id, and the text is added here, on the way to the door.
"""

import re
from contextlib import suppress

from dent8.core import limits
from dent8.core.body import Value
from dent8.core.errors import Code, Refused
from dent8.core.fact import WITHHELD, Fact, Freshness, short
from dent8.core.hidden import visible
from dent8.core.secrets import find_secret
from dent8.core.times import show_time
from dent8.log.snapshot import Snapshot
from dent8.memory.as_of import AsOf

_LONGEST = 80
_NAMED = (
    # A command to type and a text in quotes are passed over, whatever ids they hold.
    r'`[^`]*`|"(?:[^"\\]|\\.)*"'
    # An id as a word of its own, and what `Fact.describe` adds to it. A writer knows
    # the text of its own proposal.
    rf"|(?<!\S)(?<!proposal )(?P<id>[0-9a-f]{{{limits.SHORT_ID}}})(?![\w-])"
    r"(?: \((?P<who>\w+, [^()]*)\))?"
)


def names_a_fact(message: str) -> bool:
    return any(match["id"] for match in re.finditer(_NAMED, message))


def ids_named(message: str) -> list[str]:
    """As they were typed, which may be short or in full."""
    return re.findall(rf"(?<!\S)[0-9a-f]{{{limits.SHORT_ID},64}}\b", message)


def without_held_names(shown: Snapshot, error: Refused) -> str | None:
    """What to say instead, if the message has names that were written after reading outside."""
    for name in filter(None, (error.holder, *ids_named(error.message))):
        with suppress(Refused):
            fact = shown.resolve(name)
            if fact.withheld and error.code is Code.UNIQUENESS_VIOLATION:
                return f"{waits(fact)} To put yours in its place, use `supersede`."
            if fact.withheld:
                return f"Nothing was changed. {waits(fact)}"
            if fact.closed_by and fact.closed_by.source == WITHHELD:
                return f"Nothing was changed, since an agent has closed {short(fact.id)}."
    return None


def waits(held: Fact) -> str:
    state = "waits for a person" if held.open else "has been closed"
    return f"The note {short(held.id)} may rest on outside content, and {state}."


def with_texts(snapshot: Snapshot, message: str) -> str:
    def named(match: re.Match[str]) -> str:
        if not match["id"]:
            return match[0]
        text = safe_text(snapshot, match["id"])
        if text is None:
            why = _why_unshown(snapshot, match["id"], message)
            details = ", ".join(filter(None, (match["who"], why)))
            return f"{match['id']} ({details})" if why else match[0]
        parts = (match["id"], match["who"], _not_valid_yet(snapshot, match["id"]))
        return f"{text} ({', '.join(filter(None, parts))})"

    return re.sub(_NAMED, named, message)


def safe_text(snapshot: Snapshot, name: str) -> str | None:
    """None for text that a refusal must not show. An agent with a shell can use any door."""
    with suppress(Refused):
        fact = snapshot.resolve(name)
        value = snapshot.value(fact)
        if value and not (fact.quarantined or fact.internal) and not _holds_secret(value):
            return _shortened(value.text)
    return None


def _why_unshown(snapshot: Snapshot, name: str, message: str) -> str | None:
    """None if the message says so already."""
    with suppress(Refused):
        fact = snapshot.resolve(name)
        if fact.erased and "erased" not in message:
            return "its text is erased"
        if fact.quarantined and "quarantine" not in message:
            return "its text is in quarantine"
    return None


def _not_valid_yet(snapshot: Snapshot, name: str) -> str | None:
    """A planned value holds its slot already, and must not be taken for today's."""
    fact = snapshot.resolve(name)
    if fact.freshness(snapshot.now) is not Freshness.NOT_YET_VALID:
        return None
    said = f"valid only from {show_time(fact.term.valid_from or 0)}"
    for old in AsOf(snapshot).stand_ins(fact)[:1]:
        said += f"; until then {safe_text(snapshot, old.id) or short(old.id)} stands"
    return said


def _holds_secret(value: Value) -> bool:
    return any(map(find_secret, value.strings()))


def _shortened(text: str) -> str:
    """On one line and between quotes, as in a brief."""
    start = text[:_LONGEST].replace("\\", "\\\\").replace('"', '\\"')
    dots = "..." if len(text) > _LONGEST else ""
    return f'"{visible(start)}{dots}"'
