"""What this machine can put in a log that others read, and still tell them nothing.

Everything rests on one random salt in the project's state folder, which no backup carries. A mark
is a keyed hash: without the salt, nobody can test a guess at the path or short text behind it. A
box is a small record encrypted under the same salt, for what this machine must read back.
"""

import hmac
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from dent8 import home
from dent8.disk import sync_name, write_whole

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

_NONCE_BYTES = 12
_PADDING = 512  # a box grows in steps of this, so that its size does not give a path's away


class Machine:
    def __init__(self, project: str, create: bool = False) -> None:
        """Whoever writes a mark or a box to the log passes `create`, or it would have no salt."""
        self.project = project
        path = os.path.join(home.project_folder(project), "seal-salt")
        self._salt = b""
        with suppress(FileNotFoundError), open(path, "rb") as file:
            self._salt = file.read()
        if create and not self._salt:
            self._salt = os.urandom(32)
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            write_whole(path, self._salt)
            sync_name(path)

    @property
    def has_salt(self) -> bool:
        """Whether anything of this project was ever kept private here."""
        return bool(self._salt)

    def mark(self, *parts: str) -> str:
        return hashed(self._salt, *parts)

    def box(self, record: bytes, subject: str) -> str:
        """Encrypts a JSON record, which then opens under this subject alone."""
        padded = record + b" " * (-len(record) % _PADDING)
        nonce = os.urandom(_NONCE_BYTES)
        return (nonce + self._cipher().encrypt(nonce, padded, subject.encode())).hex()

    def unbox(self, box: str, subject: str) -> bytes | None:
        """None for a box that another machine made, or that was changed."""
        if not self.has_salt:
            return None
        from cryptography.exceptions import InvalidTag

        try:
            data = bytes.fromhex(box)
            nonce, encrypted = data[:_NONCE_BYTES], data[_NONCE_BYTES:]
            return self._cipher().decrypt(nonce, encrypted, subject.encode())
        except (ValueError, InvalidTag):
            return None

    def _cipher(self) -> "ChaCha20Poly1305":
        from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305  # slow to import

        # Marks are published. None is of this label, since a mark starts with a path or a name.
        return ChaCha20Poly1305(hmac.digest(self._salt, b"\0dent8.box.v1", "sha256"))


def hashed(salt: bytes, *parts: str) -> str:
    return hmac.digest(salt, os.fsencode("\0".join(parts)), "sha256").hex()[:32]
