"""Writes and removes the small files of the state folder, where only its user may look."""

import os
from contextlib import suppress

from dent8 import home
from dent8.disk import write_whole


def write_state(path: str, text: str) -> None:
    os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    _close_off(path)
    write_whole(path, os.fsencode(text))


def _close_off(path: str) -> None:
    """The names under `folders` and `projects` tell what the user works on.

    The state folder above them may be open, since it can hold a socket that others use.
    """
    branch = os.path.relpath(path, home.state_folder()).partition(os.sep)[0]
    top = os.path.join(home.state_folder(), branch)
    if branch != os.pardir and os.path.isdir(top):
        with suppress(PermissionError):  # a container may have it mounted from another user
            os.chmod(top, 0o700)


def remove_state(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)
