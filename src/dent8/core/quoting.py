"""Repeating someone's input in a message, without leaking it or being steered by it."""

from dent8.core.hidden import escaped, visible
from dent8.core.secrets import find_secret
from dent8.core.unicode14 import is_printable

_LONGEST = 60


def quoted(text: str) -> str:
    """The start of the text in quotes, with nothing hidden in it and never a secret."""
    secret = find_secret(text)
    if secret:
        return f"(text that holds {secret})"
    # Stricter than a brief: the one odd character may be the very thing that is refused.
    start = visible(text[: _LONGEST + 1])
    shown = "".join(char if is_printable(char) else escaped(char) for char in start)
    if len(shown) > _LONGEST:
        return f"'{shown[:_LONGEST]}...'"
    return f"'{shown}'"
