"""What this machine keeps in order to have one project's log witnessed.

The log's key and the accepted witnesses are in the config folder, so that losing the pin or the
store does not lose them. What each witness last cosigned and said is beside the pin.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from dent8 import home
from dent8.core.errors import Code, Refused
from dent8.disk import lock, whole_file
from dent8.keys import Signer, create_key, load_signer, read_public_key
from dent8.proof.checkpoint import Checkpoint
from dent8.proof.note import Role, SignedNote, VerifierKey

T = TypeVar("T")


class Heard(msgspec.Struct, frozen=True):
    """A witness's last answer, and the largest checkpoint that it has cosigned."""

    status: str = "ok"
    message: str = ""
    cosigned: str | None = None
    time: int | None = None  # of the cosignature, in Unix seconds

    def __post_init__(self) -> None:
        if self.cosigned:  # so that a damaged file is refused where it is read
            Checkpoint.parse(SignedNote.parse(self.cosigned.encode()).text)

    @property
    def note(self) -> SignedNote | None:
        return SignedNote.parse(self.cosigned.encode()) if self.cosigned else None

    @property
    def checkpoint(self) -> Checkpoint | None:
        return Checkpoint.parse(note.text) if (note := self.note) else None

    @property
    def size(self) -> int:
        return checkpoint.size if (checkpoint := self.checkpoint) else 0


class OwnLog:
    def __init__(self, project: str) -> None:
        self.project = project
        self._folder = Path(home.witnessing_folder(project))
        self._accepted = self._folder / "witnesses.json"
        self._monitors = self._folder / "monitors.json"
        self._heard = Path(home.witnessed_file(project))

    def signer(self) -> Signer:
        """Signs checkpoints and nothing else, so it has no grant and no passphrase."""
        return load_signer(str(self._newest_key()))

    def key(self) -> VerifierKey:
        """Its name is the log's origin, so that no two keys, or clones, share one."""
        public_key = read_public_key(f"{self._newest_key()}.pub")
        mark = hashlib.sha256(public_key.encode()).hexdigest()[:16]
        return VerifierKey.of(f"{origin_of(self.project)}/{mark}", Role.LOG, public_key)

    def public_keys(self) -> list[str]:
        """Of every origin that the log has had here."""
        return [read_public_key(f"{path}.pub") for path in self._keys()]

    def start_anew(self) -> VerifierKey:
        """After lost history: the old origin must never sign a log that does not extend it."""
        with self._locked():
            self._add_key()
            self._heard.unlink(missing_ok=True)
        return self.key()

    def accepted(self) -> dict[str, str]:
        """The URLs that may be contacted, each with the key that it had when accepted."""
        return _read(self._accepted, dict[str, str]) or {}

    def monitors(self) -> dict[str, str]:
        """Of the witnesses that show their checkpoints under another URL: that URL."""
        return _read(self._monitors, dict[str, str]) or {}

    def accept(self, url: str, key: str | None, monitor: str | None = None) -> None:
        """With no key, takes the acceptance back. What the witness has cosigned is kept."""
        with self._locked():
            monitors = self.monitors()
            if monitor:
                _write(self._monitors, {**monitors, url: monitor})
            elif key is None and url in monitors:
                del monitors[url]
                _write(self._monitors, monitors)
            _write(self._accepted, {u: k for u, k in {**self.accepted(), url: key}.items() if k})

    def heard(self) -> dict[str, Heard]:
        return _read(self._heard, dict[str, Heard]) or {}

    def hear(self, url: str, news: Heard) -> Heard:
        """Keeps an answer, and returns the one before. The kept checkpoint never goes back."""
        with self._locked():
            heard = self.heard()
            before = heard.get(url, Heard())
            if news.size < before.size:
                news = msgspec.structs.replace(news, cosigned=before.cosigned, time=before.time)
            if news != before:
                _write(self._heard, {**heard, url: news})
        return before

    def _keys(self) -> list[Path]:
        return sorted(path.with_suffix("") for path in self._folder.glob("key-*.pub"))

    def _newest_key(self) -> Path:
        if not self._keys():
            with self._locked():
                if not self._keys():
                    self._add_key()
        return self._keys()[-1]

    def _add_key(self) -> None:
        create_key(str(self._folder / f"key-{len(self._keys()) + 1:04}"), None)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        os.makedirs(home.config_folder(), mode=0o700, exist_ok=True)
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        folder = os.open(self._folder, os.O_RDONLY)
        try:
            lock(folder)
            yield
        finally:
            os.close(folder)


def origin_of(project: str) -> str:
    """What the origins of all of a project's logs start with."""
    return f"dent8/{project}"


def _read(path: Path, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as fault:
        message = f"{path} cannot be read ({fault}). Delete it, then run `dent8 witness status`."
        raise Refused(Code.INVALID_CONFIG, message) from None


def _write(path: Path, value: object) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with whole_file(str(path), overwrite=True) as file:
        file.write(msgspec.json.encode(value) + b"\n")
