"""A fact may cite lines of a file. The log keeps their digest, and reads look for them again.

A digest gives a short line away to whoever can guess it, such as a password in `.env`. So the lines
of a file that git ignores are digested under this machine's salt, and are checked here alone.
"""

import hashlib
import os
import re
import time
from binascii import crc32
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, islice

from dent8 import home
from dent8.core.body import Body, Evidence
from dent8.core.errors import Refused, invalid
from dent8.core.events import EvidenceKind
from dent8.core.quoting import quoted
from dent8.core.times import DAY
from dent8.keys.machine import Machine
from dent8.memory.results import Citation, CitationState, CitedLines
from dent8.text_files import read_bytes

FILE_BYTES = 8 * 1024 * 1024
FILE_LINES = 250_000
CHECK_SECONDS = 1.0  # for all the citations of one read, since anyone can edit the files
_SPAN = r"(?s)(.+):L?([0-9]{1,9})(?:-L?([0-9]{1,9}))?"
_DIGEST = r"(lines|own\.[0-9a-f]{16}):([0-9a-f]{8}):[0-9a-f]{64}"
_PLAIN = "lines"
_CANDIDATES = 100  # places whose checksum fits, so that a forged digest cannot stall a read
_SHOWN_LINES = 8
_SHOWN_BYTES = 200  # of a line
_GONE = {
    "text_gone": "cited text is gone",
    "file_gone": "cited file is gone",
    "not_checked": "no time to check the cited file",
}


class _Lines:
    """A file's lines, less what differs between checkouts of the same text."""

    def __init__(self, data: bytes, machine: Machine | None = None) -> None:
        if max(data.count(b"\n"), data.count(b"\r")) > FILE_LINES:
            raise invalid(f"A file of over {FILE_LINES:,} lines cannot be cited.")
        self.lines = [line.rstrip() for line in data.removeprefix(BOM_UTF8).splitlines()]
        self._scheme, self._hashed = _PLAIN, self.lines
        if machine:
            self._scheme = _own_scheme(machine)
            self._hashed = [machine.mark("cited line", line.hex()).encode() for line in self.lines]
        self._sums = list(accumulate(map(crc32, self._hashed), initial=0))

    def digest(self, start: int, count: int) -> str:
        """A checksum that finds the lines in one pass, and the hash that proves them."""
        proof = hashlib.sha256(b"\n".join(self._hashed[start : start + count])).hexdigest()
        checksum = (self._sums[start + count] - self._sums[start]) % 2**32
        return f"{self._scheme}:{checksum:08x}:{proof}"

    def find(self, digest: str, start: int, count: int) -> int | None:
        if start + count <= len(self.lines) and self.digest(start, count) == digest:
            return start
        wanted = int(digest.split(":")[1], 16)
        windows = enumerate(zip(self._sums, self._sums[count:], strict=False))
        likely = (at for at, (before, after) in windows if (after - before) % 2**32 == wanted)
        proved = (at for at in islice(likely, _CANDIDATES) if self.digest(at, count) == digest)
        return next(proved, None)


def cite(root: str | None, given: str | Sequence[str] | None) -> tuple[Evidence, ...]:
    """Evidence for each `FILE:10-12`, `FILE:10`, `FILE` or URL. A path starts at the root."""
    spans = [given] if isinstance(given, str) else given or ()
    if not isinstance(spans, list | tuple) or not all(isinstance(span, str) for span in spans):
        raise invalid('`cite` is a text such as "src/app.py:10-12", or a list of them.')
    return tuple(_evidence(root, span.strip()) for span in dict.fromkeys(spans))


def is_url(cited: str) -> bool:
    return cited.strip().lower().startswith(("http://", "https://"))


def _page(url: str) -> Evidence:
    """It is kept as the writer's word, and is never fetched."""
    found = re.fullmatch(
        r"(?i)(https?://)(?:[^/?#\s]*@)?([\w.-]+(?::\d+)?)(/[^?#\s]*)?(?:[?#]\S*)?", url
    )
    if found is None:
        raise invalid(f"{quoted(url)} is no URL. Give one such as https://example.com/page.")
    # A password or a query may be a secret.
    return Evidence(
        EvidenceKind.EXTERNAL_DOCUMENT, (found[1] + found[2]).lower() + (found[3] or "")
    )


def _evidence(root: str | None, span: str) -> Evidence:
    if is_url(span):
        return _page(span)
    if root is None:
        raise invalid("This memory was opened in no folder, so it has no file to cite.")
    match = re.fullmatch(_SPAN, span)
    path = _inside(root, match[1] if match else span)
    if path is None:
        raise invalid(f"{quoted(span)} is outside the repository. Cite a file in it.")
    name = os.path.relpath(path, root)
    try:
        machine = _machine(root, create=True) if _is_ignored(root, path) else None
        file = _Lines(read_bytes(path, FILE_BYTES), machine)
    except OSError as error:
        advice = "Give FILE:LINES, as in src/app.py:10-12."
        raise invalid(f"{quoted(name)} cannot be cited: {error.strerror}. {advice}") from None
    size = len(file.lines)
    first, last = (int(match[2]), int(match[3] or match[2])) if match else (1, size)
    if not 1 <= first <= last <= size:
        raise invalid(f"{quoted(name)} has {size:,} lines, and no lines {first}-{last}.")
    if not any(file.lines[first - 1 : last]):
        raise invalid(f"Lines {first}-{last} of {quoted(name)} are blank. Cite lines with text.")
    digest = file.digest(first - 1, last - first + 1)
    return Evidence(EvidenceKind.FILE_SPAN, locator(name, first, last), digest)


def imported_files(body: Body) -> dict[str, Evidence]:
    """By name, the files that an import read a value from."""
    spans = (e for e in body.evidence if e.kind is EvidenceKind.FILE_SPAN and not e.digest)
    return {span.locator.rpartition(":")[0]: span for span in spans}


def _is_ignored(root: str, path: str) -> bool:
    from dent8.git import run_git

    done = run_git(root, "check-ignore", "-q", "--", path, seconds=5)
    # To take a file for ignored gives nothing away.
    return done.ok or done.cut_short


def _machine(root: str, create: bool = False) -> Machine | None:
    project = home.locate(root).project
    return Machine(project, create) if project else None


def _own_scheme(machine: Machine) -> str:
    return f"own.{machine.mark('citations')[:16]}"


def locator(name: str, first: int, last: int) -> str:
    return f"{name}:{first}" if first == last else f"{name}:{first}-{last}"


def cited(evidence: Iterable[Evidence]) -> list[Evidence]:
    """A span without such a digest only says where a fact came from, and is never checked."""
    spans = (item for item in evidence if item.kind is EvidenceKind.FILE_SPAN)
    return [item for item in spans if re.fullmatch(_DIGEST, item.digest or "")]


class CitedFiles:
    """The repository as one operation sees it: each file is read once, and only if it is cited."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._files: dict[tuple[str, str], _Lines | CitationState] = {}
        self._found: dict[Evidence, tuple[CitationState, int | None]] = {}
        self._seconds_left = CHECK_SECONDS

    def check(self, evidence: Iterable[Evidence], age: int) -> tuple[Citation, ...]:
        here = (item for item in cited(evidence) if self._can_check(item))
        found = ((item, *self._state(item)) for item in here if not self._is_left_out(item))
        return tuple(
            Citation(locator=item.locator, state=state, line=line, age_days=max(age, 0) // DAY)
            for item, state, line in found
        )

    def lines(self, evidence: Iterable[Evidence]) -> Iterator[CitedLines]:
        """Those that still hold. A file that git ignores may be secret, and is never shown."""
        for item in cited(evidence):
            match = re.fullmatch(_SPAN, item.locator)
            first = self._state(item)[1] if _scheme(item) == _PLAIN else None
            if not (match and first):
                continue
            file = self._files.get((_inside(self._root, match[1]) or "", _PLAIN))
            if isinstance(file, _Lines):
                count = int(match[3] or match[2]) - int(match[2]) + 1
                shown = file.lines[first - 1 : first - 1 + min(count, _SHOWN_LINES)]
                lines = tuple(map(_as_text, shown))
                yield CitedLines(file=match[1], first=first, lines=lines, more=count - len(lines))

    @cached_property
    def _machine(self) -> Machine | None:
        return _machine(self._root)

    def _can_check(self, item: Evidence) -> bool:
        """Another machine's ignored file is not this checkout's, so it casts no doubt here."""
        if _scheme(item) == _PLAIN:
            return True
        return self._machine is not None and _scheme(item) == _own_scheme(self._machine)

    def _is_left_out(self, item: Evidence) -> bool:
        """Nor does a file that a sparse checkout has not asked for."""
        if self._state(item)[0] != "file_gone":
            return False
        return item.locator.rpartition(":")[0] in self._left_out

    @cached_property
    def _left_out(self) -> set[str]:
        if not os.path.exists(f"{home.locate(self._root).own_git}/info/sparse-checkout"):
            return set()
        from dent8.git import run_git

        listed = run_git(self._root, "ls-files", "-z", "-t", seconds=CHECK_SECONDS)
        entries = os.fsdecode(listed.out).split("\0")
        return {entry[2:] for entry in entries if entry.startswith("S ")}

    def _state(self, item: Evidence) -> tuple[CitationState, int | None]:
        if item not in self._found:
            if self._seconds_left <= 0:
                return "not_checked", None
            started = time.monotonic()
            self._found[item] = self._look(item)
            self._seconds_left -= time.monotonic() - started
        return self._found[item]

    def _look(self, item: Evidence) -> tuple[CitationState, int | None]:
        """A locator is another writer's word, so it is checked like one that was just typed."""
        match = re.fullmatch(_SPAN, item.locator)
        path = match and not os.path.isabs(match[1]) and _inside(self._root, match[1])
        if not (match and path and 1 <= int(match[2]) <= int(match[3] or match[2])):
            return "unreadable", None
        scheme = _scheme(item)
        if (path, scheme) not in self._files:
            self._files[path, scheme] = _read(path, None if scheme == _PLAIN else self._machine)
        if isinstance(file := self._files[path, scheme], str):
            return file, None
        first, last = int(match[2]), int(match[3] or match[2])
        start = file.find(item.digest or "", first - 1, last - first + 1)
        return ("text_gone", None) if start is None else ("holds", start + 1)


def doubt(citations: Iterable[Citation]) -> str | None:
    """What a reader must be told of a fact's citations. It repeats no writer's text."""
    lost = next((citation for citation in citations if citation.state != "holds"), None)
    if lost is None:
        return None
    days = lost.age_days
    age = f"{days:,} day{'s' * (days > 1)} old" if days else "under a day old"
    return f"unverified: {_GONE.get(lost.state, 'cited file cannot be read')}, {age}"


def _as_text(line: bytes) -> str:
    text = line[:_SHOWN_BYTES].decode(errors="replace").expandtabs(4)
    return text + "…" * (len(line) > _SHOWN_BYTES)


def _inside(root: str, name: str) -> str | None:
    try:
        path = os.path.realpath(os.path.join(root, name))
    except (ValueError, OSError):
        return None
    return path if os.path.commonpath([root, path]) == root else None


def _scheme(item: Evidence) -> str:
    return (item.digest or "").partition(":")[0]


def _read(path: str, machine: Machine | None) -> _Lines | CitationState:
    try:
        return _Lines(read_bytes(path, FILE_BYTES), machine)
    except (FileNotFoundError, NotADirectoryError):
        return "file_gone"
    except (OSError, Refused):
        return "unreadable"
