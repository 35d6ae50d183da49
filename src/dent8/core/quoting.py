"""Repeating someone's input in a message, without leaking it or being steered by it."""

from dent8.core.hidden import visible
from dent8.core.secrets import find_secret

_LONGEST = 60


def quoted(text: str) -> str:
    """The start of the text in quotes, with nothing hidden in it and never a secret."""
    if secret := find_secret(text):
        return f"(text that holds {secret})"
    shown = visible(text[: _LONGEST + 1])
    return f"'{shown}'" if len(shown) <= _LONGEST else f"'{shown[:_LONGEST]}...'"
