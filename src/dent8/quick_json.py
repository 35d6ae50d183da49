"""JSON for the hooks that run at every tool call: the `json` package's own C code, called directly.

Importing that package loads `re` and `enum`, which takes longer than all the guard's work. These
give the same results as its `loads` and `dumps`, and `tests/test_quick_json.py` holds them to that.
"""

from _json import encode_basestring_ascii, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BLANK = " \t\n\r"


class _Defaults:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


_scan = make_scanner(_Defaults)  # type: ignore[arg-type]


def loads(data: str | bytes) -> "Any":
    """Raises `ValueError` for what is not JSON in UTF-8."""
    text = (data.decode() if isinstance(data, bytes) else data).strip(_BLANK)
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # the second is its error while `json` is not loaded
        raise ValueError("it is not JSON") from None
    if end < len(text):
        raise ValueError("it is not JSON")
    return value


def dumps(value: object) -> str:
    encode = make_encoder({}, repr, encode_basestring_ascii, None, ": ", ", ", False, False, True)
    return "".join(encode(value, 0))
