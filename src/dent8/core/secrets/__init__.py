"""Finds a credential that was pasted by mistake. It does not find one in disguise.

A credential shows itself in one of two ways. A vendor's token has a format of its own
(`formats.py`). Any other stands in a place that is meant for one, such as after `password=`
(`places.py`), and counts if the value there is real and no stand-in (`values.py`).

The search is linear in the text. Each repeat in a pattern is bounded, or ends its pattern, or
cannot start again inside what it has read, and a value is judged by its first characters only.
"""

from dent8.core.hidden import without_invisible
from dent8.core.secrets.formats import find_format
from dent8.core.secrets.places import find_in_place

_SHORTEST = len("pw=123456")


def find_secret(text: str) -> str | None:
    """Name the kind of secret that the text holds, if it holds one. Never any of the text."""
    if len(text) < _SHORTEST:
        return None
    joined = without_invisible(text)
    if joined != text:
        # Both readings count: an invisible character can split a token, or part it from a word.
        text = f"{joined}\n.\n{text}"
    return find_format(text) or find_in_place(text)
