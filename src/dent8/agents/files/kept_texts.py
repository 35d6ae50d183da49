"""The texts of personal files, kept on this machine because the log must not hold them.

A log gets backed up, exported and moved to where a team reads it. So a personal seal or proposed
edit holds only the name of its text, and the text lies in `sealed/` in the project's state folder,
in one folder for each subject. The name is this machine's mark of the text. That makes it the
digest that every read checks, and useless to anyone else.
"""

import hashlib
import os
import re
from contextlib import suppress

from dent8 import home
from dent8.core import limits
from dent8.core.errors import Code, Refused
from dent8.disk import sync_name, write_whole
from dent8.keys.machine import Machine, hashed


def folder(project: str) -> str:
    return os.path.join(home.project_folder(project), "sealed")


def keep(machine: Machine, subject: str, text: str) -> str:
    """Returns the text's name, once the text is safely on disk."""
    data = text.encode()
    name = _name_of(machine, subject, data)
    own_folder = _folder_of(machine.project, subject)
    path = os.path.join(own_folder, name)
    try:
        for each in (folder(machine.project), own_folder):
            os.makedirs(each, mode=0o700, exist_ok=True)
            sync_name(each)
        write_whole(path, data)
        sync_name(path)
    except OSError as error:
        raise Refused(
            Code.COMMIT_FAILED,
            f"A personal file's text cannot be kept in {folder(machine.project)}: "
            f"{error.strerror}. Check that folder and the disk.",
        ) from None
    return name


def read(machine: Machine, subject: str, name: str) -> str | None:
    """None if the text is gone, or is not the one that the name was made from."""
    if not re.fullmatch("[0-9a-f]{32}", name):
        return None
    path = os.path.join(_folder_of(machine.project, subject), name)
    if not os.path.isfile(path):  # a pipe would stall the read
        return None
    try:
        with open(path, "rb") as file:
            data = file.read(limits.BODY_BYTES)
    except OSError:
        return None
    if _name_of(machine, subject, data) != name:
        return None
    return data.decode()


def paths(project: str, subject: str | None = None) -> list[str]:
    """The files that hold the kept texts of one subject, or of all."""
    top = _folder_of(project, subject) if subject else folder(project)
    return sorted(os.path.join(at, name) for at, _, names in os.walk(top) for name in names)


def forget(project: str, subject: str) -> None:
    """Deletes every text that is kept for a subject."""
    import shutil

    with suppress(FileNotFoundError):
        shutil.rmtree(_folder_of(project, subject))


def _folder_of(project: str, subject: str) -> str:
    """Hashed, since a subject comes from the log and could spell any path."""
    return os.path.join(folder(project), hashed(b"", subject))


def _name_of(machine: Machine, subject: str, data: bytes) -> str:
    return machine.mark("kept text", subject, hashlib.sha256(data).hexdigest())
