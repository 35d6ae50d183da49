"""Saves a session's start from ranking every decision again.

The ranking changes only when the chain moves, or when a fact's time begins or ends. So a start
leaves a *shortlist*: the candidates that can have a part in a brief, and the ids of the rest, which
are only counted. It lies beside the pin, and is as safe as the pin is.

It stands in for the ranking and for nothing else. The chain is held against the store first, and a
shortlist is used only under the very write that it was made at. It holds no text, so each text is
still fetched and checked, and `team_decisions` still chooses what fits.
"""

import hashlib
import os
from contextlib import suppress

import msgspec

from dent8 import home
from dent8.core.fact import Fact, short
from dent8.core.state import ROWS_VERSION
from dent8.core.timeline import Timeline
from dent8.core.times import MAX_TIME
from dent8.disk import write_whole
from dent8.trusted.decisions import (
    MISSES,
    Candidates,
    Decisions,
    Wanted,
    candidates,
    team_decisions,
)
from dent8.trusted.passages import Candidate
from dent8.trusted.snapshot import TrustedSnapshot
from dent8.version import __version__

_CHECKSUM_BYTES = 32


class _Shortlist(msgspec.Struct, array_like=True):
    since: int  # it holds from this time, and before the next
    until: int
    in_order: list[tuple[Fact, bool]]
    omitted: dict[str, int]
    stale: int
    rest: list[str]


def decisions_at_a_start(snapshot: TrustedSnapshot, wanted: Wanted) -> Decisions:
    """The same section as `team_decisions` gives, though most that are left out may be `rest`."""
    if wanted != Wanted(client=wanted.client, most_bytes=wanted.most_bytes):
        return team_decisions(snapshot, wanted)
    file = _ShortlistFile(snapshot, wanted)
    saved = file.load()
    if saved and saved.since <= snapshot.now < saved.until:
        in_order = [Candidate(*one) for one in saved.in_order]
        found = Candidates(in_order, saved.omitted, saved.stale, saved.rest)
        return team_decisions(snapshot, wanted, found)
    found = candidates(Timeline(snapshot.trusted, snapshot.now), wanted)
    decisions = team_decisions(snapshot, wanted, found)
    rest = _only_counted(decisions)
    if rest:
        kept = [(fact, disputed) for fact, disputed in found.in_order if fact.id not in rest]
        times = snapshot.now, next_change(snapshot)
        file.save(_Shortlist(*times, kept, found.omitted, found.stale, list(map(short, rest))))
    return decisions


def next_change(snapshot: TrustedSnapshot) -> int:
    """When the clock alone may next change what is told."""
    times: list[int | None] = []
    for fact in snapshot.trusted.facts():
        times += (fact.term.valid_from, fact.expires_at)
    return min((time for time in times if time and time > snapshot.now), default=MAX_TIME)


def _only_counted(decisions: Decisions) -> set[str]:
    """Past the first few, those that are left out neither move the cut nor give it their topics.

    An imported rule is never among them, since whether it is counted depends on the client's files.
    """
    written = [fact.id for fact, _ in decisions.left_out if not fact.imported]
    return set(written[MISSES + 1 :])


class _ShortlistFile:
    """It is named as the hooks' catalogs are, and so is deleted with them when the chain moves."""

    def __init__(self, snapshot: TrustedSnapshot, wanted: Wanted) -> None:
        head = snapshot.head
        made_for = __version__, ROWS_VERSION, head.id, wanted.client, wanted.most_bytes
        self._made_for = msgspec.msgpack.encode(made_for)
        name = f"{head.id}.shortlist-{hashlib.sha256(self._made_for).hexdigest()[:8]}"
        self._path = os.path.join(home.catalog_folder(head.project), name)

    def load(self) -> _Shortlist | None:
        with suppress(OSError, ValueError), open(self._path, "rb") as file:
            checksum, data = file.read(_CHECKSUM_BYTES), file.read()
            if checksum == self._checksum(data):
                return msgspec.msgpack.decode(data, type=_Shortlist)
        return None

    def save(self, shortlist: _Shortlist) -> None:
        data = msgspec.msgpack.encode(shortlist)
        with suppress(OSError):  # a sandbox may forbid it
            write_whole(self._path, self._checksum(data) + data)

    def _checksum(self, data: bytes) -> bytes:
        return hashlib.sha256(self._made_for + data).digest()
