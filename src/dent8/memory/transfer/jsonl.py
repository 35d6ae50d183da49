"""Reads JSON Lines as people save them. A bad line is named, and the rest go on."""

import os
import sys
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO, TypeVar

import msgspec

from dent8.core.errors import Code, Refusal, invalid
from dent8.core.hidden import visible
from dent8.core.secrets import find_secret

T = TypeVar("T")
Input = str | os.PathLike[str] | BinaryIO  # a path, `-` for standard input, or an open file

LINE_BYTES = 8 * 1024 * 1024
FILE_BYTES = 2 * 1024 * 1024 * 1024


def read_records(given: Input, kind: type[T]) -> Iterator[tuple[int, T | Refusal]]:
    """Each line that is not blank, with its number: as a `kind`, or as the reason it is not one."""
    decoder = msgspec.json.Decoder(kind)
    for number, line in _lines(given):
        try:
            if line is None:
                yield number, _bad(number, f"is over {LINE_BYTES:,} bytes. Shorten it")
            elif text := line.decode("utf-8-sig").strip():
                yield number, decoder.decode(text)
        except UnicodeDecodeError:
            yield number, _bad(number, "is not UTF-8. Save the file as UTF-8")
        except RecursionError:
            yield number, _bad(number, "is nested too deep. Flatten it")
        except msgspec.ValidationError as error:
            yield number, _bad(number, f"is not a record: {_said(error)}")
        except msgspec.DecodeError as error:
            yield number, _bad(number, f"is not JSON: {_said(error)}. Put one object on each line")


def _lines(given: Input) -> Iterator[tuple[int, bytes | None]]:
    if not isinstance(given, str | os.PathLike):
        yield from _split(given)
    elif given == "-":
        yield from _split(sys.stdin.buffer)
    else:
        try:
            with open(given, "rb") as file:
                yield from _split(file)
        except OSError as error:
            name = visible(os.fsdecode(given))
            raise invalid(f"Cannot read {name}: {error.strerror}. Check the path.") from None


def _split(file: BinaryIO) -> Iterator[tuple[int, bytes | None]]:
    """At LF alone, since JSON text may hold U+2028 as it is. A line past the limit is None."""
    total = 0

    def piece() -> bytes:
        nonlocal total
        data = file.readline(LINE_BYTES + 1)
        if (total := total + len(data)) > FILE_BYTES:
            raise invalid(f"The file is over {FILE_BYTES:,} bytes. Split it.")
        return data

    for number in count(1):
        if not (line := piece()):
            return
        fits = len(line.removesuffix(b"\n")) <= LINE_BYTES
        yield number, line if fits else None
        while not fits and line and not line.endswith(b"\n"):
            line = piece()


def _said(error: Exception) -> str:
    """The decoder repeats a wrong field's name or value, which may be long, hostile or secret."""
    secret = find_secret(str(error))
    return f"a field holds {secret}" if secret else visible(str(error)[:200])


def _bad(number: int, fault: str) -> Refusal:
    return Refusal(Code.INVALID_ARGUMENT, f"Line {number} {fault}.")
