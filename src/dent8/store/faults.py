"""Why a store's file cannot be read or written, in words that name the file and the remedy.

An error from SQLite or the system often says only that something failed. So the files themselves
are asked: who owns them, what their modes allow, and how their file system is mounted. None is
opened, since closing a file would drop the locks that this process holds on it.
"""

import errno
import os
import stat

from dent8.core.errors import Code, Refused
from dent8.shell_quoting import shell

_NO_ROOM = {
    errno.ENOSPC: "the disk is full. Free some space and try again.",
    errno.EDQUOT: "your disk quota is used up. Free some space and try again.",
    errno.EFBIG: "the file is as large as this process may make one. Raise `ulimit -f`.",
}
_OTHERS = {
    errno.EIO: "the disk reports an input/output error. Check the disk.",
    errno.EMFILE: "this process has too many files open. Raise `ulimit -n`.",
    errno.ENOLCK: "its file system cannot lock files. Move the store to a local disk.",
}
_DENIED = (errno.EACCES, errno.EPERM, errno.EROFS)
SANDBOX = "From a sandbox, use dent8's MCP tools."


class Damaged(Refused):
    """What a store holds is broken. Its other refusals say nothing of what it holds."""


def damaged(message: str) -> Damaged:
    return Damaged(Code.STORE_UNAVAILABLE, message)


def cause(number: int | None, *paths: str, writing: bool = True) -> str:
    """The end of a sentence on a failed system call, and the next step. It used these paths."""
    if number in _DENIED:
        return denial(*paths, writing=writing) or f"the system forbids it. {SANDBOX}"
    if not number:
        return "the system gives no reason. Check the disk."
    return {**_NO_ROOM, **_OTHERS}.get(number) or f"{os.strerror(number)}. Check the path."


def is_lack_of_room(number: int | None) -> bool:
    return number in _NO_ROOM


def denial(*paths: str, writing: bool = True) -> str | None:
    """What keeps this user from the first of these files or folders that is out of reach."""
    return next(filter(None, (_denial(path, writing) for path in paths)), None)


def _denial(path: str, writing: bool) -> str | None:
    if not os.path.exists(path):
        # It may lie behind a closed folder, or have to be made in one.
        folder = os.path.dirname(path)
        return _denial(folder, writing) if folder != path else None
    status = os.stat(path)
    is_folder = stat.S_ISDIR(status.st_mode)
    needed = os.X_OK if is_folder else os.R_OK
    if os.access(path, needed | os.W_OK if writing else needed):
        return None
    if writing and os.statvfs(path).f_flag & os.ST_RDONLY:
        return f"{path} is on a read-only file system. {SANDBOX}"
    mode, quoted = stat.S_IMODE(status.st_mode), shell(path)
    if status.st_uid != os.getuid():
        return (
            f"{path} belongs to user {status.st_uid}, with mode {mode:03o}. "
            f"Run dent8 as that user, or take it over: `sudo chown {os.getuid()} {quoted}`."
        )
    letters, bits = ("rwx", 0o700) if is_folder else ("rw", 0o600)
    if mode & bits == bits:
        return f"the system forbids changes to {path}, though its mode allows them. {SANDBOX}"
    return f"{path} has mode {mode:03o}. Run `chmod u+{letters} {quoted}`."
