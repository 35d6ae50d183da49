"""Repeating someone's input in a message, without leaking it or being steered by it."""

import os
import shlex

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


def shell(*words: str) -> str:
    """A command on one line, which a shell splits into these very words."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if not is_printable(word) or visible(word) != word:
        # Spelt out, since a terminal would not show it, and a copy would lose it.
        return "$'" + "".join(map(_shell_byte, os.fsencode(word))) + "'"
    if "'" in word and set(word).isdisjoint('"$`\\!'):
        return f'"{word}"'
    return shlex.quote(word)


def _shell_byte(byte: int) -> str:
    is_plain = 0x20 <= byte < 0x7F and chr(byte) not in "'\\!"
    return chr(byte) if is_plain else f"\\{byte:03o}"
