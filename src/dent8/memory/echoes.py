"""Tells dent8's own output from something learnt, so that agents do not store the one as the other.

The brief and the lists name ids and counts, which change with every note. Stored, each copy would
be a new note, and would bring back decisions that have since been withdrawn.
"""

import re

from dent8.core.errors import Refused, invalid
from dent8.core.limits import SHORT_ID
from dent8.core.rows import walk
from dent8.core.state import Table
from dent8.log.snapshot import Snapshot

# Both of a pair must be there, so that a note can still mention one.
_FRAMES = (
    ("Team decisions (dent8)", "Signed by the team, strongest first."),
    ("## Team decisions that apply now (dent8)", "igned by "),
    ("Project facts (dent8)", "Signed by the team, strongest first."),
    ("record what you learn with", "Waiting for review:"),
)
# Patterns stay strings until they are used, since every command loads this file.
_LABEL = rf"\((?:[a-z]+, [^\s,]+, )?([0-9a-f]{{{SHORT_ID}}})(?:, [^()]*)?\)\Z"
# The caution under a list, the rows that `explain` indents, and the events that `replay` lists.
_DETAIL = r"A \[note\] is an agent's word|  \S|[\d :-]+UTC  fact\.[a-z_]+ "
_DETAIL += r"|>(?: |\Z)|.*[Ss]igned by \S+ \([a-z]+\):\Z"  # and the heading of a group of decisions
# JSON is known by its fields and not parsed, since it may have been cut short or put in a fence.
_READS = "context|search|facts|explain|replay|conflicts|whatif|review|verify"
_JSON_ANSWER = (
    r'\s*(?:```\w*\s*)?\{\s*"schema_version":\s*\d+,\s*"status":\s*"\w+",'
    rf'\s*"tool":\s*"(?:{_READS})\b'
)
_JSON_FACT_ID = r'"fact_id":\s*"([0-9a-f]{64})"'
_JSON_FACT_FIELDS = ('"predicate":', '"authority":', '"source":')


def check_not_echo(snapshot: Snapshot, text: str) -> None:
    if _describes_personal_fact(text):
        raise _echo()
    if _is_brief(text) or _is_list_of_facts(snapshot, text) or _is_json_answer(snapshot, text):
        raise _echo()


def _describes_personal_fact(text: str) -> bool:
    """Known by its form, since its id is in another log. As a note it could reach the team."""
    if "personal" not in text:
        return False
    if re.search(r'"personal":\s*true', text) and re.search(_JSON_FACT_ID, text):
        return True
    lines = (line.strip() for line in text.splitlines())
    return any(line.startswith("[personal] ") and re.search(_LABEL, line[-600:]) for line in lines)


def _is_brief(text: str) -> bool:
    return any(first in text and second in text for first, second in _FRAMES)


def _is_list_of_facts(snapshot: Snapshot, text: str) -> bool:
    """Whether every line ends in the label of a fact that the log has, or is a detail of one."""
    if " (" not in text:
        return False
    lines = [line.rstrip() for line in text.strip().splitlines()]
    lines = [line for line in lines if line and not re.match(_DETAIL, line)]
    return bool(lines) and all(_names_a_fact(snapshot, line) for line in lines)


def _names_a_fact(snapshot: Snapshot, line: str) -> bool:
    label = re.search(_LABEL, line[-600:])
    return label is not None and _is_known(snapshot, label[1])


def _is_json_answer(snapshot: Snapshot, text: str) -> bool:
    """Whether it is a read's whole answer, or holds the description of a fact that the log has."""
    if '":' not in text:
        return False
    if re.match(_JSON_ANSWER, text):
        return True
    if not all(field in text for field in _JSON_FACT_FIELDS):
        return False
    return any(_is_known(snapshot, fact_id) for fact_id in re.findall(_JSON_FACT_ID, text))


def _is_known(snapshot: Snapshot, fact_id: str) -> bool:
    prefix = Table.FACT + fact_id
    return any(any(walk(layer.rows, prefix)) for layer in snapshot.notes.layers)


def _echo() -> Refused:
    return invalid(
        "That is dent8's own output, which memory already holds, so nothing was stored. "
        "Record only what is new, one sentence to a note."
    )
