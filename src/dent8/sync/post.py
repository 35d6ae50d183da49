"""Carries letters between clones, on a ref of their own (`memory/post/`).

The ref is one commit with no history, and holds a file for each letter that still matters. Anyone
who can push can fill it or empty it, so nothing relies on it. A file is read only if it is small,
and kept only if its signature and its text pass. Whoever sends next leaves the rest out, and puts
back what has been lost of their own. The trusted chain never waits for any of this.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from dent8 import home
from dent8.core import letters
from dent8.core.errors import Code, Refused
from dent8.core.letters import Letter
from dent8.disk import write_whole
from dent8.log.base import Log
from dent8.memory.post import box, sending
from dent8.sync.branch import Branch, object_id

REF = f"refs/{home.PROPOSALS_REF}"
_COPY = "refs/dent8/fetched/proposals"  # git keeps no reflog here, so no old text either
_MESSAGE = "Proposals that wait for review [skip ci]\n"
_FILE = re.compile(r"100644 blob ([0-9a-f]+) +(\d+)\t([0-9a-f]{64})\.json")
_LISTING_BYTES = 1024 * 1024  # about 8,000 files
_MOST_BYTES = 64 * 1024 * 1024  # that one turn reads
MOST_KEPT = {"open": 200, "verdicts": 500, "joins": 20}  # the first two for each sender
_PUSHES = 5


def exchange_letters(log: Log, branch: Branch, sends: bool = True) -> None:
    """Takes in what teammates have sent, and then sends this machine's."""
    for _ in range(_PUSHES):
        tip = _fetch(branch)
        offered, is_tidy = _offered(branch, tip)
        received = _Received(log.chain.pins.read().project)
        _take_in(log, offered, received)
        if not sends:
            return
        files = _to_be_held(log, offered, received)
        if is_tidy and files.keys() == offered.keys():
            return
        commit = branch.commit(files, _MESSAGE, parent=None) if files else ""
        ran = branch.push(commit, tip, REF)
        if ran.ok:
            branch.git.run("update-ref", *((_COPY, commit) if commit else ("-d", _COPY)))
            return
        if _fetch(branch) == tip:
            break
    raise Refused(Code.REMOTE_UNAVAILABLE, f"{branch.remote} did not take {REF} ({ran.why}).")


class _Received:
    """The names of the letters that came from others. A machine only ever puts back its own."""

    def __init__(self, project: str) -> None:
        self._path = os.path.join(home.project_folder(project), "received")
        self.names: set[str] = set()
        with suppress(OSError), open(self._path, encoding="ascii", errors="replace") as file:
            self.names = set(file.read().split())

    def add(self, name: str) -> None:
        self.names.add(name)
        write_whole(self._path, " ".join(sorted(self.names)).encode())


def _fetch(branch: Branch) -> str | None:
    # As a pattern it also fetches when the ref is gone, and then prunes the copy.
    branch.fetch_refs(f"+{REF}*:{_COPY}*")
    found = branch.git.run("rev-parse", "--quiet", "--verify", _COPY)
    return found.out.decode().strip() or None


def _offered(branch: Branch, tip: str | None) -> tuple[dict[str, bytes], bool]:
    """The ref's files by path, and whether that is all that it holds."""
    if tip is None:
        return {}, True
    listed = branch.git.run("ls-tree", "--long", tip, limit=_LISTING_BYTES)
    rows = os.fsdecode(listed.out).split("\n")[:-1]
    found = [file for file in map(_FILE.fullmatch, rows) if file]
    sizes: dict[str, int] = {}
    total = 0
    for file in sorted(found, key=lambda file: int(file[2])):
        total += int(file[2])
        if int(file[2]) <= letters.MOST_BYTES and total <= _MOST_BYTES:
            sizes[file[1]] = int(file[2])
    texts = {f"{letters.name_of(data)}.json": data for data in branch.read(list(sizes), sizes)}
    named = {f"{file[3]}.json": file[1] for file in found}
    files = {
        path: data
        for path, data in texts.items()
        if named.get(path) == object_id("blob", data, tip)
    }
    return files, listed.ok and len(files) == len(rows) > 0


def _take_in(log: Log, offered: dict[str, bytes], received: _Received) -> None:
    with log.snapshot() as snapshot:
        unknown = (data for data in offered.values() if not box.has_record_of(snapshot, data))
        new = [
            letter
            for letter in _parsed(unknown)
            if letters.is_genuine(snapshot.trusted, letter, snapshot.now)
            and not box.is_expired(letter, snapshot.now)
        ]
        if not new:
            return
        held = box.Box(snapshot)
        verdicts = (one for one in held.kept if one.letter.is_verdict)
        counts = Counter(_sender(one.letter) for one in (*held.open(), *verdicts))
    # A verdict is kept without its letter too, since its sender may not have had it yet.
    for letter in sorted(new, key=lambda letter: (letter.is_verdict, letter.at)):
        sender = _sender(letter)
        counts[sender] += 1
        if counts[sender] <= MOST_KEPT[sender[0]]:
            _keep(log, letter, received)


def _keep(log: Log, letter: Letter, received: _Received) -> None:
    received.add(letter.name)
    try:
        box.keep(log, letter)
    except Refused as error:
        if error.code not in (Code.CONTENT_REJECTED, Code.INVALID_EVENT, Code.INVALID_ARGUMENT):
            raise


def _sender(letter: Letter) -> tuple[str, str]:
    """Anyone can ask to join, under any name, so all of those count together."""
    if letter.kind == "join":
        return "joins", ""
    return "verdicts" if letter.is_verdict else "open", letter.source


def _parsed(files: Iterator[bytes]) -> Iterator[Letter]:
    for data in files:
        with suppress(Refused):
            yield letters.parse(data)


def _to_be_held(log: Log, offered: dict[str, bytes], received: _Received) -> dict[str, bytes]:
    """The open letters and the verdicts: those that the ref has, and this machine's own."""
    with log.snapshot() as snapshot:
        proposals = [letter for _, letter in sending.own_proposals(snapshot)]
        unsent = [one for one in proposals if not box.has_record_of(snapshot, one.data)]
    for letter in unsent:
        box.keep(log, letter)
    with log.snapshot() as snapshot:
        held = box.Box(snapshot)
        verdicts = (one for one in held.kept if one.letter.is_verdict)
        recent = (one for one in verdicts if not box.is_expired(one.letter, snapshot.now))
        current = [one.letter for one in (*held.open(), *recent)]
    files = {f"{letter.name}.json": letter for letter in current}
    return {
        path: letter.data
        for path, letter in files.items()
        if path in offered or letter.name not in received.names
    }
