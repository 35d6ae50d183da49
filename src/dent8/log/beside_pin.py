"""What a log keeps on this machine beside the pin: the hooks' files, erasures, the last verdict.

They are outside the store on purpose. The guard must not open a store before each tool call, and a
restore from an old backup must not bring erased text back.
"""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from dent8 import home, rules_file
from dent8.core.errors import Refused
from dent8.core.fact import Fact
from dent8.core.fact_text import clipped, statement
from dent8.core.times import MAX_TIME
from dent8.disk import write_whole
from dent8.trusted.pin import PinFile, Pins
from dent8.trusted.rules import ruling_facts
from dent8.trusted.snapshot import TrustedSnapshot

_QUOTED_CHARACTERS = 1000
AT_A_START, AT_A_SYNC = CHANNELS = ("start", "sync")  # where a person is told the news


def path_beside(pins: Pins, name: str) -> str | None:
    """None under a pin that lasts only as long as its process."""
    if not isinstance(pins, PinFile):
        return None
    return os.path.join(home.project_folder(pins.project), name)


class HookFiles:
    """Keeps the files that the hooks read in step with verified state."""

    def __init__(self, pins: PinFile) -> None:
        self._pins = pins
        self._project = pins.project
        self._has_looked_for_told = False
        self._written: dict[str, str] = {}  # by path
        self._notes_sign = home.notes_sign_file(pins.project)

    def follow(self, snapshot: TrustedSnapshot) -> None:
        project, state = self._project, snapshot.trusted
        drop_catalogs(project, apart_from=snapshot.head.id)
        with suppress(OSError):  # a sandbox may forbid it
            self._write_rules(snapshot)
        if not self._has_looked_for_told:
            self._has_looked_for_told = True
            for channel in CHANNELS:
                ToldFile(project, channel).begin(Told(snapshot.head.seq, 0))
        self._copy(home.guard_mode_file(project), state.policy.guard)
        self._copy(home.allowed_file(project), "\n".join(state.policy.origin_allow))
        members = sorted({grant.source for grant in state.grants() if not grant.revoked})
        self._copy(home.members_file(project), "\n".join(members))

    def outdate_notes(self) -> None:
        now = time.time_ns()  # the file system's own clock ticks too slowly
        with suppress(OSError):  # it is there only once a hook has made a copy
            os.utime(self._notes_sign, ns=(now, now))

    def drop(self) -> None:
        drop_catalogs(self._project)

    def _write_rules(self, snapshot: TrustedSnapshot) -> None:
        saved = rules_file.load(self._project)
        facts = ruling_facts(snapshot.trusted, snapshot.now)
        if saved == [] and not facts:
            return
        # A fact's id is a hash that covers its text, and a server is slow to ask for each.
        texts = {rule.id: rule.text for rule in saved or ()}
        rows = [_rule_fields(fact, texts.get(fact.id) or _text(snapshot, fact)) for fact in facts]
        path, data = home.rules_file(self._project), rules_file.packed(rows)
        with suppress(FileNotFoundError), open(path, "rb") as file:
            if file.read() == data:
                return
        if rows:
            os.makedirs(home.stops_folder(self._project), exist_ok=True)
        write_whole(path, data)
        if self._pins.read().head != snapshot.head.id:
            os.remove(path)  # another process is ahead of this one, so the guard is to ask again

    def _copy(self, path: str, text: str) -> None:
        if text == self._written.get(path):
            return
        self._written[path] = text
        with suppress(OSError), open(path, "rb") as file:
            if file.read() == text.encode():
                return
        with suppress(OSError):  # a sandbox may forbid it
            if text or os.path.exists(path):
                write_whole(path, text.encode())


def _rule_fields(fact: Fact, text: str) -> list[object]:
    """As `rules_file.Rule` reads them."""
    from dent8.core.patterns import ASK, DENY, clue

    lists = ((DENY, fact.scope.deny), (ASK, fact.scope.ask))
    patterns = [[how, *one.split(":", 1), clue(one)] for how, listed in lists for one in listed]
    starts, ends = fact.term.valid_from or 0, fact.expires_at or MAX_TIME
    return [fact.id, text, fact.origin.source, starts, ends, bool(fact.scope.when), patterns]


def _text(snapshot: TrustedSnapshot, fact: Fact) -> str:
    """A decision whose text is damaged or out of reach is enforced even so."""
    with suppress(Refused):
        value = snapshot.value(fact)
        if value:
            return statement(fact, clipped(value, _QUOTED_CHARACTERS))
    return ""


def drop_catalogs(project: str, apart_from: str | None = None) -> None:
    """Deletes the hooks' copies of the decisions, but for those made at one trusted write."""
    folder = home.catalog_folder(project)
    with suppress(OSError):  # there may be none, or a sandbox may forbid it
        for name in os.listdir(folder):
            if name.partition(".")[0] != apart_from:
                with suppress(FileNotFoundError):
                    os.remove(os.path.join(folder, name))


class Told(NamedTuple):
    seq: int  # the newest trusted write that the person has been told of
    position: int  # how many entries the log had then


class ToldFile:
    """How far the person has been told what teammates changed. It begins where the machine did."""

    def __init__(self, project: str, channel: str) -> None:
        self._path = os.path.join(home.project_folder(project), f"told-at-{channel}")

    def read(self) -> Told | None:
        with suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
            return Told(*map(int, file.read().split()))
        return None

    def write(self, told: Told) -> None:
        if told != self.read():
            with suppress(OSError):  # a sandbox may forbid it
                write_whole(self._path, b"%d %d" % told)

    def begin(self, told: Told) -> None:
        if not os.path.exists(self._path):
            self.write(told)


class Erasures:
    """The commitment of each body that this machine has destroyed, with its fact's id.

    Under a pin that lasts only as long as its process, so does this list.
    """

    def __init__(self, pins: Pins) -> None:
        self._in_memory: dict[str, str] = {}
        self._path = path_beside(pins, "erased")

    def add(self, bodies: Mapping[str, str]) -> None:
        if self._path is None:
            self._in_memory.update(bodies)
            return
        with open(self._path, "ab") as file:
            file.write("".join(f"\n{body} {fact}" for body, fact in bodies.items()).encode())
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> dict[str, str]:
        if self._path is None or not os.path.exists(self._path):
            return dict(self._in_memory)
        with open(self._path, encoding="ascii", errors="replace") as file:
            return {pair[0]: pair[1] for pair in map(str.split, file) if len(pair) == 2}

    def obstacle(self) -> str | None:
        """Why no erasure could be listed now."""
        try:
            self.add({})
        except OSError as error:
            return f"The list of erasures {self._path} cannot be written ({error.strerror})"
        return None


class LastVerdict:
    """What `dent8 review --undo` would take back. It lasts as long as the pin does."""

    def __init__(self, pins: Pins) -> None:
        self._in_memory = b""
        self._path = path_beside(pins, "last-verdict")

    def write(self, data: bytes) -> None:
        if self._path is None:
            self._in_memory = data
            return
        with suppress(OSError):  # a sandbox may forbid it
            write_whole(self._path, data)

    def read(self) -> bytes:
        if self._path is not None:
            with suppress(OSError), open(self._path, "rb") as file:
                return file.read()
        return self._in_memory
