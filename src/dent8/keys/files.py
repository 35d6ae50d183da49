"""Key files on disk: reading one, and writing a new pair that only its owner can read."""

import os
import stat
from contextlib import ExitStack

from dent8.core.errors import Code, Refused
from dent8.disk import sync_name

_LARGEST = 64 * 1024  # the largest RSA key that ssh-keygen makes is under 13 KiB


def read(path: str) -> tuple[str, bool]:
    """The file's text, and whether it is open to other users."""
    try:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            data = file.read(_LARGEST + 1)
    except FileNotFoundError:
        raise Refused(Code.KEY_UNUSABLE, f"there is no key at {path}; check the path") from None
    except OSError as error:
        raise Refused(
            Code.KEY_UNUSABLE, f"cannot read the key {path}: {error.strerror}; check the path"
        ) from None
    if len(data) > _LARGEST:
        raise Refused(Code.KEY_UNUSABLE, f"{path} is too large to be a key; check the path")
    # Like ssh, leave another owner's file alone: a container's mounted secret belongs to root.
    ours = stat.S_ISREG(status.st_mode) and status.st_uid == os.getuid()
    return data.decode("utf-8-sig", "replace"), ours and bool(status.st_mode & 0o077)


def write_pair(name: str, private_text: str, public_key: str) -> None:
    """Write both files durably, or neither."""
    from pathlib import Path  # slow to import, and only a new key needs it

    path = Path(name)
    pair = ((path, private_text, 0o600), (Path(f"{path}.pub"), f"{public_key} dent8\n", 0o644))
    try:
        missing = [folder for folder in reversed(path.parents) if not folder.exists()]
        for folder in missing:
            folder.mkdir(0o700, exist_ok=True)
        with ExitStack() as undo:
            for target, text, mode in pair:
                descriptor = os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
                undo.callback(target.unlink)
                with open(descriptor, "wb") as file:
                    file.write(text.encode())
                    file.flush()
                    os.fsync(descriptor)
            for entry in (path, *missing):
                sync_name(entry)
            undo.pop_all()
    except FileExistsError as error:
        raise Refused(
            Code.KEY_UNUSABLE,
            f"{error.filename} already exists; use that key, or choose another path",
        ) from None
    except OSError as error:
        raise Refused(
            Code.KEY_UNUSABLE, f"cannot write the key {path}: {error.strerror}; choose another path"
        ) from None
