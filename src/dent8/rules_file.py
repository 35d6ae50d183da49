"""The file from which the guard enforces decisions' patterns, and the count of what each stopped.

It lies beside the project's pin, and is written whenever verified trusted state has moved on
(`log/beside_pin.py`). Each rule has the times between which it holds, so an expiry needs no write.
The file is JSON behind a checksum. A project with no rules has one too, so that a file which has
been lost is not taken for no rules.
"""

import os

from dent8 import home, quick_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NO_RULES = b"none\n"


class Rule:
    """A decision that has patterns."""

    __slots__ = ("ends", "id", "only_outside", "patterns", "project", "signer", "starts", "text")

    def __init__(self, project: str, fields: "list[Any]") -> None:
        self.project = project
        self.id: str = fields[0]
        self.text: str = fields[1]  # on one line and in quotes; empty if it could not be read
        self.signer: str = fields[2]
        self.starts: int = fields[3]  # Unix milliseconds
        self.ends: int = fields[4]
        self.only_outside: bool = fields[5]
        self.patterns: list[list[str]] = fields[6]  # each is its verdict, kind, glob and clue


def packed(rules: "list[list[Any]]") -> bytes:
    if not rules:
        return _NO_RULES
    data = quick_json.dumps(rules).encode()
    return b"%b\n%b" % (_checksum(data), data)


def load(project: str) -> list[Rule] | None:
    """None if the file is missing or damaged."""
    try:
        with open(home.rules_file(project), "rb") as file:
            first_line, data = file.readline(), file.read()
        if first_line + data == _NO_RULES:
            return []
        if first_line.rstrip() != _checksum(data):
            return None
        return [Rule(project, fields) for fields in quick_json.loads(data)]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _checksum(data: bytes) -> bytes:
    from binascii import crc32  # a project with no rules does without

    return b"%08x" % crc32(data)


def count_stop(rule: Rule, verdict: str) -> None:
    """A count is the length of a file, so that parallel hooks need no lock."""
    try:
        os.makedirs(home.stops_folder(rule.project), exist_ok=True)
        with open(_count_file(rule.project, rule.id, verdict), "ab") as file:
            file.write(b".")
    except OSError:
        return  # the call is stopped even so


def stops(project: str, fact_id: str, verdict: str) -> tuple[int, int | None]:
    """How often a decision has given a verdict on this machine, and when it last did."""
    try:
        status = os.stat(_count_file(project, fact_id, verdict))
    except OSError:
        return 0, None
    return status.st_size, status.st_mtime_ns // 1_000_000


def _count_file(project: str, fact_id: str, verdict: str) -> str:
    return os.path.join(home.stops_folder(project), f"{fact_id}.{verdict}")
