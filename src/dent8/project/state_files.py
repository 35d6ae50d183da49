"""Writes and removes the small files of the state folder, which only its user may enter."""

import os
from contextlib import suppress

from dent8 import home
from dent8.disk import write_whole


def write_state(path: str, text: str) -> None:
    os.makedirs(home.state_folder(), mode=0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    write_whole(path, os.fsencode(text))


def remove_state(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(path)
