"""Whether `git fetch` has brought something that this machine has not looked at, without git.

Every read asks, so the usual answer costs only a `stat` of the files that git keeps the branch's
ref in. When one of them has changed, the ref is read from them and compared with the record.
"""

import hashlib
import mmap
import os
from contextlib import suppress

from dent8 import home
from dent8.sync.layout import BRANCH
from dent8.sync.record import RecordFile, SyncRecord, look, signature
from dent8.trusted.pin import Pins


class TrackingRef:
    """A clone's copy of the branch. All of the clone's worktrees share it."""

    def __init__(self, git_folder: str, remote: str) -> None:
        self.git_folder = git_folder
        self._name = f"refs/remotes/{remote}/{BRANCH}"
        self._loose = os.path.join(git_folder, self._name)
        self._packed = os.path.join(git_folder, "packed-refs")
        self._tables = os.path.join(git_folder, "reftable", "tables.list")

    def files(self) -> list[str]:
        return [self._loose, self._packed, self._tables]

    def signatures(self) -> object:
        # A loose ref overrules a packed one, and a repository with a reftable has none.
        return signature(self._loose) or (signature(self._packed), signature(self._tables))

    def state(self) -> str | None:
        """A text that changes whenever the ref does: its commit, where a file simply names it."""
        with suppress(FileNotFoundError, NotADirectoryError), open(self._tables, "rb") as file:
            # Git names a new table in this list at each update of any ref.
            return f"reftable {hashlib.sha256(file.read()).hexdigest()}"
        # Git packs a ref before it deletes the loose one, so in this order none is missed.
        absent = FileNotFoundError, NotADirectoryError, IsADirectoryError
        with suppress(*absent), open(self._loose, "rb") as file:
            return file.read(256).decode(errors="replace").strip()
        return self._packed_commit()

    def _packed_commit(self) -> str | None:
        with (
            suppress(FileNotFoundError, ValueError),  # an empty file cannot be mapped
            open(self._packed, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as lines,
        ):
            end = lines.find(b" %b\n" % os.fsencode(self._name))
            if end >= 0:
                return lines[lines.rfind(b"\n", 0, end) + 1 : end].decode(errors="replace")
        return None


class FetchWatch:
    def __init__(self, file: RecordFile, clone: str | None) -> None:
        """With no `clone`, it watches the one that synced last."""
        self._file = file
        self._clone = clone
        # The files as they were when there last was no news.
        self._quiet: tuple[object, TrackingRef | None, object] = (None, None, None)

    def files(self) -> list[str]:
        """Those that a fetch of the branch would change."""
        record = self._file.read()
        git_folder = home.locate(self._clone or record.clone).git
        return TrackingRef(git_folder, record.remote).files() if git_folder else []

    def news(self, noted: object, pins: Pins) -> tuple[str, str] | None:
        """The git folder and the state of its ref, if there may be writes to take in.

        `noted` is the record's signature.
        """
        was_noted, ref, signatures = self._quiet
        if noted == was_noted and ref and ref.signatures() == signatures:
            return None
        record = self._file.read()
        git_folder = home.locate(self._clone or record.clone).git
        if git_folder is None:
            return None
        ref = TrackingRef(git_folder, record.remote)
        # Taken before the ref is read, so that a fetch in between shows at the next call.
        signatures = ref.signatures()
        state = ref.state()
        if state is not None and _is_new(record, pins, git_folder, state):
            return git_folder, state
        self._quiet = noted, ref, signatures
        return None


def _is_new(record: SyncRecord, pins: Pins, git_folder: str, state: str) -> bool:
    if record.count > pins.read().seq + 1:
        return True  # a write was pushed, and its process has not stored it
    return not record.has_judged(state) and record.looked_at.get(git_folder) != look(state)
