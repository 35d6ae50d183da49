"""JSON whose numbers stay as they were written.

An ordinary parser turns `3.10` into the float 3.1, which is another version of Python, and rounds
what has too many digits. Nothing here lets a number's text be replaced by a float's.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from msgspec import Raw

from dent8.proof.canonical import canonical

_STRING = r'"(?:[^"\\]++|\\.)*+"?'  # in broken JSON, the last may not end
_STRING_OR_SPACE = rf"{_STRING}|[ \t\r\n]+"


class WrittenNumber(float):
    """A float that prints as it was written, such as `3.10` or `1e3`."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = str(text)

    def __repr__(self) -> str:
        return self._text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return WrittenNumber, (self._text,)


def parse(text: str) -> Any:
    """A number is a plain `int` or `float` wherever that prints as the same text."""
    return loads(text, parse_int=_integer, parse_float=_fraction)


def write(given: object) -> str:
    """The inverse of `parse`, without spaces. It raises what `json.dumps` would."""
    if isinstance(given, dict):
        members = (f"{_key(key)}:{write(member)}" for key, member in given.items())
        return "{" + ",".join(members) + "}"
    if isinstance(given, list | tuple):
        return "[" + ",".join(map(write, given)) + "]"
    if isinstance(given, WrittenNumber | Decimal):
        _encode(float(given))  # refuses NaN and the infinities
        return str(given)
    return _encode(given)


def compact(text: str) -> str:
    """Valid JSON without its spaces and needless escapes. All else stays, in its order."""
    return re.sub(_STRING_OR_SPACE, _compact_token, text)


def normal_form(text: str) -> bytes:
    """The same bytes whatever the spacing, the escapes and the order of keys."""
    return canonical(loads(text, parse_int=Raw, parse_float=Raw))


def strings(text: str) -> Iterator[str]:
    """Each whole string, with its escapes undone. The text need not be valid JSON."""
    for token in re.findall(_STRING, text):
        with suppress(ValueError):
            yield loads(token, strict=False)


def _integer(text: str) -> int | float:
    if text == "-0":
        return WrittenNumber(text)
    return int(text)


def _fraction(text: str) -> float:
    number = float(text)
    if repr(number) == text:
        return number
    return WrittenNumber(text)


def _key(key: object) -> str:
    if isinstance(key, str):
        return _encode(key)
    if key is None or isinstance(key, int | float):
        return _encode(write(key))
    raise TypeError(f"a key cannot be a {type(key).__name__}")


def _compact_token(token: re.Match[str]) -> str:
    if token[0].startswith('"'):
        return _encode(loads(token[0]))
    return ""


def loads(text: str, **hooks: Any) -> Any:
    """`json.loads`. Most commands meet no JSON value, so they do not wait for that import."""
    import json

    return json.loads(text, **hooks)


def _encode(value: object) -> str:
    import json

    return json.dumps(value, ensure_ascii=False, allow_nan=False)
