"""One session's record of what it has read: a file of JSON lines, each a kind and some text.

Lines are only ever added, each in one write, so parallel hooks need no lock, and no resume or
compaction can take one back. The first line says how the session began. A record that is missing,
lacks that line, or has one that cannot be read is not whole, and its session counts as `outside`.
"""

import os

from dent8 import home, quick_json

BEGAN = "began"  # then the client's name
READ = "read"  # something from outside, as `core/outside_reads.py` spells it
KIN = "kin"  # a session that this one started, or was started by
SPAWNED = "spawned"  # it ran a client from its shell
TRANSCRIPT = "transcript"  # one in which a tool that no hook sees would show
OWN = "own"  # the mark of a file beyond the repository that it wrote, or that the person attached
SHOWN = "shown"  # a revision that it was shown in the call that fetched it
CHECKED = "checked"  # a state of a checkout whose commits have been looked at
MOVES = "moves"  # how long a checkout's reflog was by then, and its root

# Files beside the record, whose times say when the session last did these.
SHELL, SPAWN, PLAN = "shell", "spawn", "plan"

_MOST_OF_A_KIND = 5000
_HOSTED_SEARCH = b'"web_search_call"'  # a text that only mentions it has its quotes escaped


class Reading:
    __slots__ = ("_path", "client", "exists", "folder", "is_whole", "lines", "session")

    def __init__(self, session: str) -> None:
        self.session = session
        self.folder = home.session_folder(session)
        self._path = os.path.join(self.folder, "read")
        self.lines: dict[str, list[str]] = {}
        self.exists, self.is_whole = True, False
        try:
            with open(self._path, "rb") as file:
                text = file.read()
            for kind, what in quick_json.loads(b"[%s]" % text.rstrip(b"\n").replace(b"\n", b",")):
                self.lines.setdefault(kind, []).append(what + "")
            self.is_whole = text.startswith(b'["began"') and text.endswith(b"\n")
        except FileNotFoundError:
            self.exists = False
        except (OSError, ValueError, TypeError, RecursionError):
            self.lines = {}
        self.client = next(iter(self.of(BEGAN)), "")

    def of(self, kind: str) -> list[str]:
        return self.lines.get(kind, [])

    def begin(self, client: str, doubt: str | None = None) -> None:
        """A record that is there already stays as it is."""
        lines = [(BEGAN, client)]
        if doubt:
            lines.append((READ, doubt))
        home.make_private(self.folder)
        # It appears whole, since another hook may be reading.
        draft = f"{self._path}.{os.getpid()}"
        _write(draft, os.O_CREAT | os.O_TRUNC, lines)
        try:
            os.link(draft, self._path)
        except FileExistsError:
            pass
        finally:
            os.remove(draft)
        Reading.__init__(self, self.session)

    def add(self, kind: str, *texts: str) -> None:
        """Those that it has already are not added again."""
        known = self.of(kind)
        if len(known) < _MOST_OF_A_KIND:
            self.append(kind, *(text for text in dict.fromkeys(texts) if text not in known))

    def append(self, kind: str, *texts: str) -> None:
        if texts and self.is_whole:
            _write(self._path, os.O_APPEND, [(kind, text) for text in texts])
            self.lines.setdefault(kind, []).extend(texts)

    def stamp(self, what: str) -> None:
        os.close(os.open(os.path.join(self.folder, what), os.O_CREAT | os.O_WRONLY, 0o600))
        os.utime(os.path.join(self.folder, what))

    def stamped_at(self, what: str) -> float:
        """0 if it never was."""
        try:
            return os.stat(os.path.join(self.folder, what)).st_mtime
        except OSError:
            return 0


def state_of(place: home.Location) -> str:
    """It changes whenever the checkout moves to another commit."""
    signs = []
    for path in place.moving_files:
        try:
            status = os.stat(path)
        except OSError:
            continue
        signs.append(f"{status.st_size}:{status.st_mtime_ns}")
    return f"{','.join(signs)} {place.branch()} {place.root}"


def has_searched(transcript: str) -> bool | None:
    """Codex searches the web at its provider, so no hook fires. None if there is no telling."""
    import mmap

    try:
        with open(transcript, "rb") as file:
            whole = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    except (OSError, ValueError):
        return None
    with whole:
        return whole.find(_HOSTED_SEARCH) >= 0


def _write(path: str, flags: int, lines: list[tuple[str, str]]) -> None:
    data = "".join(quick_json.dumps(line) + "\n" for line in lines).encode()
    file = os.open(path, os.O_WRONLY | flags, 0o600)
    try:
        os.write(file, data)
    finally:
        os.close(file)
