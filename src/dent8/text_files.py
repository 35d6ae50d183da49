"""Reads a file that a user or a log has named, which may be anything at all."""

import os
import stat

from dent8.core.errors import invalid
from dent8.core.quoting import quoted


def read_bytes(path: str, limit: int) -> bytes:
    """A regular file of at most `limit` bytes. A pipe or a device is never opened."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise invalid(f"{_name(path)} is not a regular file. Name a file of text.")
    # The path may have become a pipe since that look.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        data = (file.read(limit + 1) or b"") if os.fstat(file.fileno()).st_size <= limit else None
    if data is None or len(data) > limit:
        raise invalid(f"{_name(path)} is over the limit of {limit:,} bytes. Split it.")
    return data


def as_text(data: bytes, path: str) -> str:
    """The text with its BOM, if it has one."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise invalid(f"{_name(path)} is not UTF-8 (line {line}). Save it as UTF-8.") from None
    if "\0" in text:
        raise invalid(f"{_name(path)} holds NUL bytes, as UTF-16 does. Save it as UTF-8.")
    return text


def _name(path: str) -> str:
    return quoted(os.path.basename(path.rstrip("/")))
