"""Edits JSON that may hold comments and trailing commas, leaving every other byte as it is.

`remove` undoes `add` exactly, except in a container that was empty: see `source` and `rewrite`.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_SPACE = " \t\r\n"  # JSON's own; Python's is wider
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENTS = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/|^\ufeff", re.DOTALL)
_TRAILING_COMMAS = re.compile(rf"({_STRING}|[{{\[]\s*,)|,(?=\s*[}}\]])", re.DOTALL)
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Item(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


def loads(text: str) -> Any:
    return json.loads(_plain(text))


def source(text: str, path: Path) -> str:
    """The value at `path` as it is written."""
    item = _find(_plain(text), path)
    return text[item.value : item.end]


def rewrite(text: str, path: Path, written: str) -> str:
    item = _find(_plain(text), path)
    return text[: item.value] + written + text[item.end :]


def replace(text: str, path: Path, value: object) -> str:
    item = _find(_plain(text), path)
    return rewrite(text, path, _dumps(value, text, _margin(text, item.start)))


def add(text: str, path: Path, key: str | None, value: object) -> str:
    """Put a value last in the object or, with no key, the array at `path`."""
    plain = _plain(text)
    parent = _find(plain, path)
    items = _items(plain, parent.value)
    close = parent.end - 1
    at = len(text[:close].rstrip(_SPACE))
    outer = _margin(text, parent.start)
    margin = _margin(text, items[-1].start) if items else outer + _indent(text)
    label = "" if key is None else f"{json.dumps(key)}: "
    entry = _newline(text) + margin + label + _dumps(value, text, margin)
    if not items:
        return text[:at] + entry + _newline(text) + outer + text[close:]
    last = items[-1].end
    if "\n" not in text[parent.value : close]:
        entry = " " + label + json.dumps(value, ensure_ascii=False)
    if "," in _blank(_COMMENTS, text[last:close]):
        return text[:at] + entry + "," + text[at:]
    return text[:last] + "," + text[last:at] + entry + text[at:]


def remove(text: str, path: Path) -> str:
    plain, uncommented = _plain(text), _blank(_COMMENTS, text)
    item = _find(plain, path)
    start, end = len(text[: item.start].rstrip(_SPACE)), item.end
    before = len(uncommented[: item.start].rstrip()) - 1
    after = len(text) - len(uncommented[end:].lstrip())
    if uncommented[after] == ",":
        rest = text[end:after] + text[after + 1 :]
        kept = text[:start]
    else:
        rest = text[end:]
        kept = text[:before] + text[before + 1 : start] if text[before] == "," else text[:start]
    # A line comment before the item must not swallow what followed it on its line.
    followed = rest.lstrip(" \t")[0] not in "\r\n"
    if followed and _blank(_COMMENTS, text[before + 1 : start] + "x")[-1] != "x":
        kept += _newline(text)
    return kept + rest


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)


def _plain(text: str) -> str:
    """Strict JSON in which every value stands at the same offset."""
    return _blank(_TRAILING_COMMAS, _blank(_COMMENTS, text))


def _skip(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at


def _items(plain: str, opening: int) -> list[_Item]:
    items: list[_Item] = []
    at = _skip(plain, opening + 1)
    while plain[at] not in "}]":
        key, value = len(items), at
        if plain[opening] == "{":
            key, end = _DECODER.raw_decode(plain, at)
            value = _skip(plain, end)
        end = _DECODER.raw_decode(plain, value)[1]
        items.append(_Item(key, at, value, end))
        at = _skip(plain, end)
    return items


def _find(plain: str, path: Path) -> _Item:
    start = _skip(plain, 0)
    item = _Item("", start, start, len(plain.rstrip()))
    for key in path:
        item = {each.key: each for each in _items(plain, item.value)}[key]
    return item


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _indent(text: str) -> str:
    first = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return first[1] if first else "  "


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _dumps(value: object, text: str, margin: str) -> str:
    written = json.dumps(value, indent=_indent(text), ensure_ascii=False)
    return written.replace("\n", _newline(text) + margin)
